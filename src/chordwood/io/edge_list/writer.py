"""Writing graphs, samples, edge values and cliques as delimited text."""

import unicodedata
from collections.abc import Mapping
from typing import IO

import numpy as np

from chordwood.errors import InputError
from chordwood.graph.graph import Graph
from chordwood.graph.labels import Labels
from chordwood.io.edge_list.endpoints import compute_appearance_order
from chordwood.io.labels import check_label_round_trip, escape_formula, get_weight_columns, unescape_formula
from chordwood.io.tabular.arrow import Column
from chordwood.io.tabular.cells import PADDING
from chordwood.io.tabular.writer import DictionaryColumn, format_labels, write_header, write_rows
from chordwood.utils.typing import FloatArray, IntArray
lazy from chordwood.chordal.clique_tree import CliqueTree
lazy from chordwood.core.samples import Samples


def write_edge_list(graph: Graph, file: IO[bytes], delimiter: str, *, keep_order: bool = True) -> None:
    """Write a header, a row per edge, and a row without a target for each isolated vertex.

    `keep_order` adds such vertex rows if the edges alone would give a different vertex order.
    With `delimiter=" "`, the header and the vertex rows are comments, which other readers skip.
    """
    uses_comments = delimiter == " "
    for label in graph.vertices if uses_comments else ():
        if {"\n", "\r"} & set(str(label)):
            raise InputError(f"the label {label!r:.60} contains a line break; use .csv or .graphml")
    _check_labels(graph.vertices)
    labels, weights = format_labels(graph.vertices, delimiter), get_weight_columns(graph)
    leading_vertices, trailing_vertices = _select_vertex_rows(graph, keep_order)

    def write_vertices(vertices: IntArray) -> None:
        prefix = ["# vertex"] if uses_comments else []
        terminator = "\n" if uses_comments else delimiter * (1 + len(weights)) + "\n"
        write_rows(file, delimiter, [*prefix, DictionaryColumn(labels, vertices)], terminator)

    file.write(b"# " if uses_comments else b"")
    write_header(file, delimiter, ["source", "target", *weights])
    write_vertices(leading_vertices)
    endpoint_columns = _create_endpoint_columns(labels, graph.topology.endpoints)
    write_rows(file, delimiter, [*endpoint_columns, *weights.values()])
    write_vertices(trailing_vertices)


def _check_labels(labels: Labels) -> None:
    """Warn if a label does not round-trip, and raise `InputError` if one is blank or two collide."""
    if isinstance(labels, range):
        return
    cells = (escape_formula(str(label)).strip(PADDING) for label in labels)
    strings = [unicodedata.normalize("NFC", unescape_formula(cell)) for cell in cells]
    if not all(strings):
        raise InputError(f"an edge list cannot store the blank label {labels[strings.index('')]!r}")
    check_label_round_trip(labels, strings, "an edge list")


def _select_vertex_rows(graph: Graph, keep_order: bool) -> tuple[IntArray, IntArray]:
    """Return the fewest vertices to list before and after the edges so that reading restores their order."""
    vertex_count, labels = graph.vertex_count, graph.vertices
    appearance_order = compute_appearance_order(graph.topology.endpoints, vertex_count)
    isolated_vertices = np.setdiff1d(np.arange(vertex_count), appearance_order, assume_unique=True)
    if not keep_order or labels == range(vertex_count):
        return isolated_vertices[:0], isolated_vertices
    if set(map(str, labels)) == set(map(str, range(vertex_count))):
        return np.arange(vertex_count), isolated_vertices[:0]
    ranks = np.argsort(np.concatenate([appearance_order, isolated_vertices]))
    leading_count = int(np.flatnonzero(np.diff(ranks) < 0).max(initial=-1)) + 1
    return np.arange(leading_count), isolated_vertices[isolated_vertices >= leading_count]


def _create_endpoint_columns(labels: Column, endpoints: IntArray) -> list[DictionaryColumn]:
    return [DictionaryColumn(labels, endpoints[:, 0]), DictionaryColumn(labels, endpoints[:, 1])]


class SampleRowWriter:
    """Streams `sample,source,target` rows. A sample without edges has one row with empty endpoints."""

    def __init__(self, file: IO[bytes], delimiter: str) -> None:
        self._file, self._delimiter = file, delimiter
        self._labels: Column = None
        write_header(file, delimiter, ["sample", "source", "target"])

    def __call__(self, samples: Samples, start_index: int = 0) -> None:
        """Write a batch of samples, numbered from `start_index`."""
        if self._labels is None:
            self._labels = format_labels(samples.vertices, self._delimiter)
        for chunk in samples.pieces():
            # `edge_list()` would copy the endpoints to int64.
            edge_counts, endpoints = chunk.edge_counts, chunk._unpack_endpoints()
            if not edge_counts.all():
                empty_offsets = np.cumsum(edge_counts)[edge_counts == 0]
                endpoints = np.insert(endpoints, empty_offsets, len(samples.vertices), axis=0)
            sample_column = DictionaryColumn(
                format_labels(range(start_index, start_index + len(chunk)), self._delimiter),
                np.repeat(np.arange(len(chunk), dtype=np.int32), np.maximum(edge_counts, 1)),
            )
            endpoint_columns = _create_endpoint_columns(self._labels, endpoints)
            write_rows(self._file, self._delimiter, [sample_column, *endpoint_columns])
            start_index += len(chunk)


def write_edge_values(
    vertices: Labels, endpoints: IntArray, values: Mapping[str, FloatArray], file: IO[bytes], delimiter: str
) -> None:
    """Write a row per edge, with its endpoints and a column for each entry of `values`."""
    write_header(file, delimiter, ["source", "target", *values])
    endpoint_columns = _create_endpoint_columns(format_labels(vertices, delimiter), endpoints)
    write_rows(file, delimiter, [*endpoint_columns, *values.values()])


def write_cliques(tree: CliqueTree, file: IO[bytes], delimiter: str) -> None:
    """Write a `clique,parent,vertex` row for each vertex of each clique. The parent of a root is empty."""
    clique_labels = format_labels(range(len(tree)), delimiter)
    cliques = np.repeat(np.arange(len(tree)), np.diff(tree.offsets))
    parents = np.where(tree.parents < 0, len(tree), tree.parents)[cliques]
    vertex_column = DictionaryColumn(format_labels(tree.vertices, delimiter), tree.members)
    clique_columns = [DictionaryColumn(clique_labels, indices) for indices in (cliques, parents)]
    write_header(file, delimiter, ["clique", "parent", "vertex"])
    write_rows(file, delimiter, [*clique_columns, vertex_column])
