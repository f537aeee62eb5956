"""The key of Numba's on-disk cache, and notification of cache misses."""

import functools
import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core import event

_SOURCE_ROOT = Path(__file__).parents[2]
# The only import form that modules reachable from a kernel may use for this package; a test enforces it.
_IMPORT_PATTERN = re.compile(rb"^from (chordwood[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def list_imported_files(source: bytes) -> Iterator[Path]:
    """Yield the Chordwood modules that `source` imports."""
    for module, names in _IMPORT_PATTERN.findall(source):
        path = _SOURCE_ROOT.joinpath(*module.decode().split("."))
        stems = [path / name for name in re.findall(r"\w+", names.decode())] if path.is_dir() else [path]
        yield from filter(Path.exists, (stem.with_suffix(".py") for stem in stems))


@functools.cache
def compute_source_digest(path: Path) -> str:
    """Hash the module at `path` and, transitively, the Chordwood modules that it imports."""
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    for imported_file in list_imported_files(source):
        digest.update(compute_source_digest(imported_file).encode())
    return digest.hexdigest()[:12]


@contextmanager
def listen_for_compilation(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` whenever Numba starts to compile a function that is not in its cache."""

    class CompileListener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            callback()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", CompileListener()):
        yield
