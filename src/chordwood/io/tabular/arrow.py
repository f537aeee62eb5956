"""Conversion between Arrow, NumPy and Python through buffers.

Arrow's own conversions import pandas, which would add a third to the run time of a small command.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

# An Arrow array or chunked array. A column that is read from a file has strings and no nulls.
type Column = Any


def create_string_array(strings: Iterable[str]) -> Column:
    encoded_strings = [string.encode(errors="replace") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded_strings)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(encoded_strings), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded_strings))
    )


def create_string_scalar(string: str) -> Any:
    return create_string_array([string])[0]


def from_numpy(values: Any) -> Column:
    """Wrap a numeric NumPy array, without a copy if it is contiguous."""
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def get_chunks(column: Column) -> list[Column]:
    """Return the contiguous arrays of a column."""
    return column.chunks if isinstance(column, pa.ChunkedArray) else [column]


def concatenate_columns(*columns: Column) -> Column:
    """Concatenate columns without a copy."""
    return pa.chunked_array([*get_chunks(column) for column in columns], columns[0].type)


def to_numpy(column: Column, dtype: Any) -> Any:
    """Cast a column without nulls to `dtype`. A string that cannot be parsed raises `ArrowInvalid`."""
    storage_dtype = np.dtype(np.uint8 if dtype is bool else dtype)
    arrays = [
        np.frombuffer(chunk.buffers()[1], storage_dtype, len(chunk), chunk.offset * storage_dtype.itemsize)
        for chunk in get_chunks(column.cast(pa.from_numpy_dtype(storage_dtype)))
        if len(chunk)
    ]
    return np.concatenate([np.empty(0, storage_dtype), *arrays]).view(dtype)


def get_string_bytes(strings: Column) -> memoryview:
    """Return the concatenated bytes of a contiguous string array."""
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)
    return memoryview(data or b"")[offsets[strings.offset] : offsets[strings.offset + len(strings)]]
