"""Reading, decompressing and decoding input files."""

import io
import math
import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

lazy import charset_normalizer

from chordwood.errors import InputError, InputFileNotFoundError, InputTypeError, LimitError
from chordwood.io.files.compression import CODECS, Codec

type FilePath = str | os.PathLike[str]

MAX_FILE_BYTES = 2 << 30
_CHUNK_BYTES = 1 << 26
_END_SENTINEL = b"\0end of the compressed input\0"


def validate_path(path: FilePath) -> Path:
    """Return the argument `path` as a `Path`, with `~` expanded."""
    if not isinstance(path, str | os.PathLike) or not isinstance(name := os.fspath(path), str):
        raise InputTypeError(f"path must be a str or an os.PathLike, not {path!r:.60}")
    if not name or "\0" in name:
        raise InputError(f"path must be a non-empty file name without NUL characters, not {name!r:.60}")
    return Path(os.path.expanduser(name))


def get_extension(path: FilePath) -> str:
    """Return the lowercase extension before any compression suffix: `csv` for `Edges.CSV.gz`."""
    name = Path(validate_path(path).name.lower())
    return Path(name.stem if name.suffix in CODECS else name).suffix.lstrip(".")


@contextmanager
def prefix_errors_with_path(path: FilePath) -> Iterator[None]:
    """Validate `path`, and prefix it to the message of any `InputError` or `LimitError`."""
    validate_path(path)
    try:
        yield
    except (InputError, LimitError) as error:
        error.args = (f"{'standard input' if path == '-' else os.fspath(path)}: {error}",)
        raise


@contextmanager
def wrap_parser_errors(message: str) -> Iterator[None]:
    """Convert any exception from a third-party parser to an `InputError` that starts with `message`."""
    try:
        yield
    except InputError, LimitError, MemoryError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A panic in a Rust extension does not derive from Exception.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{message} ({cause:.200})") from error


def read_bytes(path: FilePath) -> bytes:
    """Return the decompressed contents of a file, or of standard input if `path` is `-`."""
    try:
        if path == "-":
            data = _read_bounded_bytes(sys.stdin.buffer, MAX_FILE_BYTES)
        else:
            with validate_path(path).open("rb") as file:
                data = _read_bounded_bytes(file, MAX_FILE_BYTES, os.fstat(file.fileno()).st_size)
    except OSError as error:
        # With a single argument, an OSError prints that argument instead of "[Errno 2] ...".
        error_class = InputFileNotFoundError if isinstance(error, FileNotFoundError) else InputError
        raise error_class(f"cannot read the file: {error.strerror}") from None
    if codec := next((codec for codec in CODECS.values() if re.match(codec.signature, data)), None):
        data = _decompress_bytes(data, codec)
    if not data or data.isspace():
        raise InputError("the file is empty")
    return data


def _decompress_bytes(data: bytes, codec: Codec) -> bytes:
    # The bzip2 and xz readers silently stop at a corrupt stream that follows a valid one.
    # An appended stream with a sentinel shows whether the reader reached the end.
    archive = io.BytesIO()
    archive.write(data)
    with codec.open_writer(archive) as file:
        file.write(_END_SENTINEL)
    archive.seek(0)
    with wrap_parser_errors(f"corrupt or truncated {codec.name} data"), codec.open_reader(archive) as file:
        data = _read_bounded_bytes(file, MAX_FILE_BYTES + len(_END_SENTINEL))
        if not data.endswith(_END_SENTINEL):
            raise EOFError("the last stream is invalid")
    return data.removesuffix(_END_SENTINEL)


def _read_bounded_bytes(file: IO[bytes], max_bytes: int, expected_bytes: int = 0) -> bytes:
    chunks: list[bytes] = []
    byte_count = 0
    while max(byte_count, expected_bytes) <= max_bytes:
        chunk_bytes = expected_bytes - byte_count if byte_count < expected_bytes else _CHUNK_BYTES
        if not (chunk := file.read(chunk_bytes)):
            return b"".join(chunks)
        chunks.append(chunk)
        byte_count += len(chunk)
    raise LimitError(
        f"the decompressed file size exceeds the limit of {MAX_FILE_BYTES >> 30} GiB; "
        "load the data with another library and pass the arrays"
    )


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, and normalize the text to NFC."""
    encodings = ["utf_8", "utf_16", "cp1252"]
    # Labels need not resemble a natural language, so the language heuristics are disabled.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    # Binary data also decodes, but has several NUL bytes near its start.
    if match is None or str(match)[:64].rstrip("\0").count("\0") > 1:
        raise InputError("the file is not text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252")
    return unicodedata.normalize("NFC", str(match))
