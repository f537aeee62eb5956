"""Atomic file output through a temporary file and a rename."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from chordwood.errors import InputError
from chordwood.io.files.compression import CODECS
from chordwood.io.files.input import FilePath, validate_path

# These can resolve to a regular file, as after `>> all.csv`, which must be appended to and not replaced.
_DESCRIPTOR_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_TEMPORARY_SUFFIX = ".part"

_temporary_paths: set[Path] = set()


def check_writable_path(path: FilePath) -> None:
    """Raise `InputError` if `path` cannot be written. Call it before computing the contents."""
    target = Path(os.path.realpath(validate_path(path)))
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"cannot write {path}: it is a directory")
    if _is_device(validate_path(path)):
        return
    if os.path.islink(target):
        raise InputError(f"cannot write {path}: symbolic link loop")
    if not os.path.isdir(target.parent):
        raise InputError(f"cannot write {path}: the directory {target.parent} does not exist")
    if not all(os.access(entry, os.W_OK) for entry in (target.parent, target) if os.path.exists(entry)):
        raise InputError(f"cannot write {path}: permission denied")


def _is_device(path: Path) -> bool:
    return os.path.exists(path) and (not path.is_file() or str(path).startswith(_DESCRIPTOR_PATHS))


@contextmanager
def annotate_os_errors(name: FilePath) -> Iterator[None]:
    """Set the `filename` of an `OSError` to `name`, if it is unset or names a temporary file."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(_TEMPORARY_SUFFIX)):
            error.filename = os.fspath(name)
        raise


@contextmanager
def open_atomic_file(path: FilePath) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces `path` if the block succeeds. The suffix selects the compression."""
    check_writable_path(path)
    target = validate_path(path)
    with annotate_os_errors(path), ExitStack() as stack:
        file = stack.enter_context(target.open("ab") if _is_device(target) else _open_temporary_file(target))
        codec = CODECS.get(target.suffix.lower())
        yield stack.enter_context(codec.open_writer(file)) if codec else file


@contextmanager
def _open_temporary_file(path: Path) -> Iterator[IO[bytes]]:
    target = path.resolve()  # Replace the target of a symbolic link, not the link.
    temporary_path = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}{_TEMPORARY_SUFFIX}")
    _temporary_paths.add(temporary_path)
    try:
        with temporary_path.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary_path)
            yield file
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
        _temporary_paths.discard(temporary_path)


def remove_temporary_files() -> None:
    """Remove all incomplete output files, before the process exits without unwinding the stack."""
    for temporary_path in list(_temporary_paths):
        with suppress(OSError):
            temporary_path.unlink()
