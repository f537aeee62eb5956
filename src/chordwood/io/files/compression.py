"""The compression formats, keyed by file name suffix."""

from collections.abc import Callable
from typing import IO, Any, NamedTuple
lazy from compression.bz2 import BZ2File
lazy from compression.gzip import GzipFile
lazy from compression.lzma import LZMAFile
lazy from compression.zstd import CompressionParameter, ZstdFile


class Codec(NamedTuple):
    """A compression format. `signature` matches its magic bytes, and both functions wrap an open file."""

    name: str
    signature: bytes
    open_reader: Callable[[IO[bytes]], Any]
    open_writer: Callable[[IO[bytes]], Any]


# The lambdas defer each import to its first use. Low compression levels keep pace with the samplers.
CODECS = frozendict(
    {
        ".gz": Codec(
            "gzip",
            rb"\x1f\x8b",
            lambda file: GzipFile(fileobj=file, mode="rb"),
            # The header has no file name and no timestamp, so the output is reproducible.
            lambda file: GzipFile("", "wb", 4, file, mtime=0),
        ),
        ".bz2": Codec(
            "bzip2",
            rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",  # With the block marker, since text can start with BZh.
            lambda file: BZ2File(file),
            lambda file: BZ2File(file, "wb"),
        ),
        ".xz": Codec(
            "xz", rb"\xfd7zXZ\x00", lambda file: LZMAFile(file), lambda file: LZMAFile(file, "wb", preset=1)
        ),
        ".zst": Codec(
            "Zstandard",
            rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # A data frame or a skippable frame.
            lambda file: ZstdFile(file),
            lambda file: ZstdFile(file, "wb", options={CompressionParameter.checksum_flag: 1}),
        ),
    }
)
