"""Seeds, workers, progress bars and the compilation notice."""

import functools
import secrets
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

lazy import distributed

from chordwood.cli.output.messages import print_info
from chordwood.errors import InputError
lazy from chordwood.jit.cache import listen_for_compilation

_CONNECT_TIMEOUT_SECONDS = 10
# Short enough to retype.
_SEED_BITS = 48


def resolve_seed(seed: int | None) -> int:
    return secrets.randbits(_SEED_BITS) if seed is None else seed


def is_progress_enabled(progress: bool | None) -> bool:
    return sys.stderr.isatty() if progress is None else progress


@contextmanager
def report_compilation() -> Iterator[None]:
    """Print one notice on the first miss in Numba's cache. Usable as a decorator."""
    notice = "Compiling for first use. This takes a few seconds, and later runs skip it."
    with listen_for_compilation(functools.cache(lambda: print_info(notice))):
        yield


@contextmanager
def open_workers(thread_count: int | None, scheduler: str | None) -> Iterator[int | Executor | None]:
    """Yield the library's `workers` argument: `thread_count`, or the executor of a Dask cluster."""
    if scheduler is None:
        yield thread_count
        return
    if thread_count is not None:
        raise InputError(f"pass --workers or --scheduler, not both; got {thread_count} and {scheduler!r}")
    if not scheduler.strip():
        raise InputError(f"--scheduler requires an address, such as tcp://host:8786, not {scheduler!r}")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler requires Dask: pip install 'chordwood[dask]'") from None
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot connect to a Dask scheduler at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            print_info(f"Waiting for a worker to join {scheduler}.")
        try:
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, CancelledError, ImportError) as error:
            raise OSError(0, f"the cluster failed ({type(error).__name__}: {error})", scheduler) from None
