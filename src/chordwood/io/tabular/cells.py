"""The untyped string cells of a delimited file or a worksheet."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from chordwood.io.tabular.arrow import Column, create_string_array, create_string_scalar, from_numpy, to_numpy
from chordwood.io.tabular.rows import PREVIEW_ROW_COUNT, Row
from chordwood.utils.typing import BoolArray, IntArray

# Maps the preview rows of a file to the index of the row at which its table starts.
type FirstRowFinder = Callable[[Sequence[Row]], int]

PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Cells:
    """Equal-length columns of trimmed strings, without empty rows. A worksheet has no `delimiter`."""

    columns: Sequence[Column]
    # Maps a row index to its one-based line in the file. It may parse the file again.
    get_line_number: Callable[[int], int]
    delimiter: str = ""

    def __len__(self) -> int:
        return len(self.columns[0])

    def format_location(self, row_index: int) -> str:
        """Format the line or worksheet row of `row_index` for a message."""
        return f"{'line' if self.delimiter else 'row'} {self.get_line_number(row_index)}"

    def get_row(self, row_index: int) -> Row:
        return [column[row_index].as_py() for column in self.columns]

    def get_preview(self) -> list[Row]:
        columns = (column[:PREVIEW_ROW_COUNT].to_pylist() for column in self.columns)
        return [list(row) for row in zip(*columns, strict=True)]

    def slice_rows(self, start: int, stop: int | None = None) -> Cells:
        columns = [column[start:stop] for column in self.columns]
        return Cells(columns, lambda index: self.get_line_number(index + start), self.delimiter)

    def take_rows(self, row_indices: IntArray) -> Cells:
        columns = [column.take(from_numpy(row_indices)) for column in self.columns]
        return Cells(columns, lambda index: self.get_line_number(int(row_indices[index])), self.delimiter)

    def drop_rows(self, row_indices: IntArray) -> Cells:
        if len(row_indices) == 1 and row_indices[0] == 0:
            return self.slice_rows(1)
        return self.take_rows(np.delete(np.arange(len(self)), row_indices)) if len(row_indices) else self

    def find_rows(self, row: Row) -> IntArray:
        """Return the indices of the rows that equal `row`, such as the headers of concatenated files."""
        row_indices = np.flatnonzero(_is_equal(self.columns[0], row[0]))
        for cell, column in zip(row[1:], self.columns[1:], strict=True):
            if len(row_indices):
                row_indices = row_indices[_is_equal(column.take(from_numpy(row_indices)), cell)]
        return row_indices

    def has_row_numbers(self) -> bool:
        """Return whether the first column is unnamed and counts from 0 or 1, as pandas and R write it."""
        (corner, *names), *body = self.get_preview()
        sequences = (list(map(str, range(start, start + len(body)))) for start in (0, 1))
        return not corner and all(names) and len(body) > 1 and [row[0] for row in body] in sequences

    def drop_column(self, index: int) -> Cells:
        return copy.replace(self, columns=[*self.columns[:index], *self.columns[index + 1 :]])

    def drop_empty_columns(self) -> Cells:
        """Drop columns with no name and no values, which trailing delimiters produce."""
        columns = [column for column in self.columns if column[0].as_py() or not is_empty(column).all()]
        return copy.replace(self, columns=columns)


def _is_equal(column: Column, cell: str) -> BoolArray:
    return to_numpy(pc.equal(column, create_string_scalar(cell)), bool)


def is_empty(column: Column) -> BoolArray:
    return to_numpy(pc.binary_length(column), np.int32) == 0


def contains_any_cell(column: Column, cells: Row) -> bool:
    """Return whether `column` contains any non-empty element of `cells`."""
    return bool(pc.any(pc.is_in(column, create_string_array(filter(None, cells)))).as_py())


def transpose_rows(rows: Sequence[Row]) -> list[Column]:
    return [create_string_array(column) for column in zip(*rows, strict=True)]
