"""Restricting BLAS to one thread."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_get_controller = functools.cache(ThreadpoolController)
_lock = threading.Lock()
_holders: list[None] = []
_active_limit = ExitStack()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run BLAS on the calling thread. The setting is process-wide, so the last thread to exit restores it."""
    with _lock:
        if not _holders:
            _active_limit.enter_context(_get_controller().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _active_limit.close()
