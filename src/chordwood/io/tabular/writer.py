"""Vectorized writing of label and number columns as delimited text."""

import re
from collections.abc import Sequence
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chordwood.graph.labels import Labels
from chordwood.io.labels import escape_formula
from chordwood.io.tabular import arrow
from chordwood.utils.typing import FloatArray, IntArray

_ROWS_PER_CHUNK = 1 << 15
# Every common delimiter is quoted, because a spreadsheet may split on a different one.
_REQUIRES_QUOTES = re.compile(r'[",;|\t\r\n]|^[#%]')


class DictionaryColumn(NamedTuple):
    """A dictionary-encoded column: row `i` is `dictionary[indices[i]]`."""

    dictionary: arrow.Column
    indices: IntArray


# A string is a constant column.
type OutputColumn = DictionaryColumn | IntArray | FloatArray | str


def _escape_cell(text: str, delimiter: str) -> str:
    text = escape_formula(text)
    return '"' + text.replace('"', '""') + '"' if _REQUIRES_QUOTES.search(text) or delimiter in text else text


def format_labels(labels: Labels, delimiter: str) -> arrow.Column:
    """Return an escaped cell for each label, followed by one empty cell."""
    if isinstance(labels, range):
        cells = arrow.from_numpy(np.arange(labels.start, labels.stop, labels.step)).cast(pa.string())
        return pa.concat_arrays([cells, arrow.create_string_array([""])])
    return arrow.create_string_array([*(_escape_cell(str(label), delimiter) for label in labels), ""])


def write_header(file: IO[bytes], delimiter: str, names: Sequence[str]) -> None:
    file.write((delimiter.join(_escape_cell(name, delimiter) for name in names) + "\n").encode())


def write_rows(
    file: IO[bytes], delimiter: str, columns: Sequence[OutputColumn], terminator: str = "\n"
) -> None:
    """Write columns of equal length. A float has the shortest representation that round-trips."""
    column = next(column for column in columns if not isinstance(column, str))
    row_count = len(column.indices if isinstance(column, DictionaryColumn) else column)
    separator, line_end, empty_string = map(arrow.create_string_scalar, (delimiter, terminator, ""))
    for start in range(0, row_count, _ROWS_PER_CHUNK):
        cells = [_format_chunk(column, slice(start, start + _ROWS_PER_CHUNK)) for column in columns]
        rows = pc.binary_join_element_wise(*cells, separator)
        file.write(arrow.get_string_bytes(pc.binary_join_element_wise(rows, empty_string, line_end)))


def _format_chunk(column: OutputColumn, chunk: slice) -> arrow.Column:
    if isinstance(column, str):
        return arrow.create_string_scalar(column)
    if isinstance(column, DictionaryColumn):
        return column.dictionary.take(arrow.from_numpy(column.indices[chunk]))
    return arrow.from_numpy(column[chunk]).cast(pa.string())
