"""Reading edge lists from delimited text and worksheets."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from chordwood.errors import DataWarning, InputError, emit_warning
from chordwood.graph.edge_columns import EdgeColumns, check_single_sample, normalize_name, select_edge_columns
from chordwood.graph.graph import Graph
from chordwood.io.edge_list.adjacency_matrix import try_convert_matrix
from chordwood.io.edge_list.endpoints import convert_endpoints
from chordwood.io.edge_list.header import find_first_row, has_header, is_standard_header
from chordwood.io.files.input import decode_text
from chordwood.io.tabular.arrow import Column, concatenate_columns, to_numpy
from chordwood.io.tabular.cells import Cells, contains_any_cell, is_empty
from chordwood.io.tabular.delimited import split_cells
from chordwood.io.tabular.numbers import DecimalSeparator, check_numeric_cells, parse_numbers
from chordwood.io.tabular.rows import COMMENT_PREFIXES, PREVIEW_ROW_COUNT, Row, is_number
from chordwood.utils.typing import FloatArray

# A smaller multigraph can list every edge in both directions by coincidence.
_MIN_RECIPROCAL_EDGE_COUNT = 6

_QUOTED_CELL_OR_COMMENT = re.compile(
    r'(?<![^\s,;|])("(?:[^"]|"")*+")|(?<![^\r\n]) *+[#%]++(?![^ \t\r\n])[^\r\n]*'
)
_LEADING_COMMENTS = re.compile(r"(?:\s*+[#%]++(?![^ \t\r\n])[^\r\n]*+)*+")
# In a .txt file, `write_graph` stores the header and the vertex rows as comments, which other readers skip.
_COMMENTED_HEADER = re.compile(r"# (source target( (?:log_)?weight)?)(?=\r?\n)")
_COMMENTED_VERTEX = re.compile(r"\n# vertex ([^\r\n]+)")
_NETWORKX_ATTRIBUTES = re.compile(r" \{('[^\r\n]*)?\}(?=[\r\n]|\Z)")


class ReadOptions(NamedTuple):
    """The arguments of `read_graph` that control parsing."""

    weight: str | None
    header: bool | None
    decimal: DecimalSeparator | None


def read_delimited(data: bytes, options: ReadOptions) -> Graph:
    """Read an edge list or an adjacency matrix from delimited text."""
    text, delimiter = decode_text(data), None
    if header := _COMMENTED_HEADER.match(text):
        vertex_row = r'\n\1 "" ""' if header[2] else r'\n\1 ""'
        text, delimiter = _COMMENTED_VERTEX.sub(vertex_row, text[header.start(1) :]), " "
    text = _strip_comments(text)
    if _NETWORKX_ATTRIBUTES.search(text[:4096].lstrip().partition("\n")[0]):
        text = _NETWORKX_ATTRIBUTES.sub(partial(_extract_networkx_weight, options.weight), text)
        options, delimiter = options._replace(weight=options.weight and "weight", header=False), " "
    return convert_cells(split_cells(text, find_first_row, delimiter), options)


def _strip_comments(text: str) -> str:
    """Blank the lines that start with `#` or `%` and a space, which preserves line numbers."""
    # Most files have comments only at the start, so the slow substitution can skip the remainder.
    stop = match.end() if (match := _LEADING_COMMENTS.match(text)) else 0
    if any(text.find(prefix, stop) >= 0 for prefix in COMMENT_PREFIXES):
        stop = len(text)
    return _QUOTED_CELL_OR_COMMENT.sub(r"\1", text[:stop]) + text[stop:]


def _extract_networkx_weight(weight: str | None, attributes: re.Match[str]) -> str:
    """Return the weight cell for attributes that `networkx.write_edgelist` wrote, such as `{'weight': 3}`."""
    match = re.search(rf"'{re.escape(weight or '')}': (?:np\.\w+\()?'?([^,')}}]*)", attributes[0])
    return f" {match[1] if match else 1}"


def convert_cells(cells: Cells, options: ReadOptions) -> Graph:
    """Convert an edge list or an adjacency matrix."""
    first_row = cells.get_row(0)
    if options.header is None and not is_standard_header(first_row):
        graph = try_convert_matrix(cells, options.weight is not None, options.decimal)
        if graph is not None:
            return graph
    if len(first_row) < 2:
        raise InputError(
            f"{cells.format_location(0)} has only {first_row[0]!r:.60}, but an edge requires two vertices, "
            "separated by a comma, a semicolon, a tab or spaces"
        )
    if has_header(cells) if options.header is None else options.header:
        names, body = first_row, _drop_header_rows(cells)
        columns = select_edge_columns(names, options.weight, lambda index: _has_numbers(body.columns[index]))
        _check_single_undirected_graph(names, body)
    else:
        names, body = [str(index + 1) for index in range(len(first_row))], _drop_comment_rows(cells)
        columns = _select_columns_by_position(len(names), options.weight)
        if options.header is None and not all(first_edge := body.get_row(0)[:2]):
            raise InputError(
                f"{body.format_location(0)} ({''.join(first_edge)!r:.60}) may be a title or an "
                "isolated vertex; add the header source,target above the first edge or vertex"
            )
    graph = _create_graph(body, names, columns, options.decimal)
    if _has_only_reciprocal_edges(graph):
        message = "every edge is listed in both directions, and each pair is read as two parallel edges"
        emit_warning(DataWarning(f"{message}; list one direction for a simple graph"))
    return graph


def _has_numbers(column: Column) -> bool:
    return any(map(is_number, column[:PREVIEW_ROW_COUNT].to_pylist()))


def _select_columns_by_position(column_count: int, weight: str | None) -> EdgeColumns:
    """Select source, target and weight without a header. `weight` may be a one-based column number."""
    if weight is None or (weight == "weight" and column_count == 2):
        return EdgeColumns(0, 1)
    if weight == "weight" and column_count == 3:
        return EdgeColumns(0, 1, 2)
    if weight in map(str, range(3, column_count + 1)):
        return EdgeColumns(0, 1, int(weight) - 1)
    raise InputError(
        f"the file has {column_count} columns and no header; select the weight column by number, as in "
        "weight=3, or pass weight=None to ignore weights"
    )


def _drop_header_rows(cells: Cells) -> Cells:
    """Drop the header, and its repetitions between data rows unless its names also occur in other edges."""
    names, body = cells.get_row(0), cells.slice_rows(1)
    repetitions = body.find_rows(names)
    if not len(repetitions) or repetitions[0] == 0 or repetitions[-1] == len(body) - 1:
        return body
    data_rows = body.drop_rows(repetitions)
    return body if contains_any_cell(concatenate_columns(*data_rows.columns), names) else data_rows


def _drop_comment_rows(cells: Cells) -> Cells:
    """Drop rows such as `#1 2`, unless labels in the second column have the prefix too, as hashtags do."""
    for prefix in COMMENT_PREFIXES:
        has_prefix = to_numpy(pc.starts_with(cells.columns[0], prefix), bool)
        if has_prefix.any() and not pc.any(pc.starts_with(cells.columns[1], prefix)).as_py():
            if has_prefix.all():
                raise InputError(
                    f"every line starts with {prefix!r}; if they are edges, add the header source,target"
                )
            cells = cells.drop_rows(np.flatnonzero(has_prefix))
    return cells


def _check_single_undirected_graph(names: Row, body: Cells) -> None:
    check_single_sample(names, lambda index: pc.count_distinct(body.columns[index]).as_py())
    for key, column in zip(map(normalize_name, names), body.columns, strict=True):
        if key == "type" and "Directed" in (edge_types := column.to_pylist()):
            location = body.format_location(edge_types.index("Directed"))
            raise InputError(f"{location} is a directed edge; the graph must be undirected")


def _create_graph(body: Cells, names: Row, columns: EdgeColumns, decimal: DecimalSeparator | None) -> Graph:
    sources, targets = body.columns[columns.source], body.columns[columns.target]
    lacks_source, lacks_target = is_empty(sources), is_empty(targets)
    if lacks_source.any() or lacks_target.any():
        has_weight = columns.weight is not None and ~is_empty(body.columns[columns.weight])
        if (is_invalid := (lacks_source & ~lacks_target) | (lacks_target & has_weight)).any():
            row_index = int(is_invalid.argmax())
            location, row = body.format_location(row_index), body.get_row(row_index)
            raise InputError(f"{location} has an edge with a missing endpoint: {row!r:.80}")
        if lacks_source.any():
            return _create_graph(body.take_rows(np.flatnonzero(~lacks_source)), names, columns, decimal)
        targets = pc.if_else(pc.cast(pc.binary_length(targets), "bool"), targets, sources)
        body = body.take_rows(np.flatnonzero(~lacks_target))
    graph = convert_endpoints(sources, targets, lacks_target) if len(sources) else Graph([])
    if columns.weight is None:
        return graph
    index, name = columns.weight, names[columns.weight]
    values = parse_numbers(body, {index: name}, decimal)[index].values
    _check_weights(body, index, name, values, columns.is_log_weight)
    return graph.with_weights(log_weights=values) if columns.is_log_weight else graph.with_weights(values)


def _check_weights(body: Cells, index: int, name: str, values: FloatArray, is_log_weight: bool) -> None:
    check_numeric_cells(body, index, name, np.isnan(values))
    is_invalid = values == np.inf
    if not is_log_weight:
        is_invalid |= values < 0
        # A weight such as 1e-400 must not underflow to an absent edge.
        if len(zero_rows := np.flatnonzero(values == 0)):
            zero_cells = body.take_rows(zero_rows).columns[index]
            is_invalid[zero_rows] = to_numpy(pc.match_substring_regex(zero_cells, "^[^eE]*[1-9]"), bool)
    if is_invalid.any():
        row_index = int(is_invalid.argmax())
        range_error = "is outside the float64 range; use a log_weight column"
        cause = "is negative" if values[row_index] < 0 else range_error
        cell = body.get_row(row_index)[index]
        raise InputError(f"{body.format_location(row_index)}, column {name!r}: {cell:.40} {cause}")


def _has_only_reciprocal_edges(graph: Graph) -> bool:
    """Return whether every edge is listed in both directions, as some graph collections do."""
    sources, targets = graph.topology.endpoints.T
    # Comparing the sums rejects most graphs without a sort.
    has_equal_sums = sources.sum(dtype=np.int32) == targets.sum(dtype=np.int32)
    if len(sources) < _MIN_RECIPROCAL_EDGE_COUNT or not has_equal_sums:
        return False
    forward_keys = np.sort(sources.astype(np.int64) << 32 | targets)
    backward_keys = np.sort(targets.astype(np.int64) << 32 | sources)
    return np.array_equal(forward_keys, backward_keys) and not (sources == targets).all()
