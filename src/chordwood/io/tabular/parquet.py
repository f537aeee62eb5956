"""Reading Parquet files."""

import pyarrow as pa
lazy import pandas
lazy from pyarrow.parquet import ParquetFile

from chordwood.io.files.input import wrap_parser_errors


def is_parquet(data: bytes) -> bool:
    """Return whether `data` has the Parquet signature and is not text whose first column is named PAR1."""
    return data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:64])


def read_parquet(data: bytes) -> pandas.DataFrame:
    """Return the table with its stored column types."""
    with wrap_parser_errors("invalid Parquet file"):
        return ParquetFile(pa.BufferReader(data)).read().to_pandas()
