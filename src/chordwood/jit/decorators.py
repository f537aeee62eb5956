"""Decorators that compile Python functions with Numba.

| Decorator | Called from | Notes |
| --- | --- | --- |
| `jit_kernel` | Python | Cached on disk; releases the GIL. |
| `jit_vector_kernel` | Python | The same, and floating-point sums may be reassociated. |
| `jit_callee` | Kernels | Compiled into its callers. Runs uncompiled when called from Python. |
| `jit_inline` | Kernels | A callee that is always inlined. |

Reference counting is disabled, so named tuples of arrays are passed at no cost. Consequently compiled
code cannot allocate, return an array or assign one array slice to another.
"""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numba
from numba.extending import overload, register_jitable

from chordwood.jit.cache import compute_source_digest

_OPTIONS = frozendict(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)


def _compile_kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # Numba's cache detects changes in the kernel's own file only. It names cache files by
    # __qualname__, so appending the digest also invalidates them when a callee changes.
    function.__qualname__ += "_" + compute_source_digest(Path(function.__code__.co_filename))
    compiled_function = numba.njit(function, nogil=True, **_OPTIONS, **options)
    if compiled_function is not function:
        with contextlib.suppress(RuntimeError):  # No cache directory is writable: compile in each process.
            compiled_function.enable_caching()
    return compiled_function


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point."""
    return _compile_kernel(function)


def jit_vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point whose reductions may be reassociated, so that they vectorize."""
    return _compile_kernel(function, fastmath={"reassoc", "contract"})


def jit_callee[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function callable from kernels."""
    return register_jitable(**_OPTIONS)(function)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function callable from kernels, and inline every call."""
    return register_jitable(**_OPTIONS, forceinline=True)(function)


def dispatch_by_type(implementations: Mapping[type, Any]) -> Callable[..., Any]:
    """Return a callee that selects its implementation at compile time.

    The key is the class of the first argument: a named tuple, or a `pass_by_reference` pointer to one.
    """

    def dispatch_call(receiver: Any, *args: Any) -> Any:
        return implementations[type(receiver)](receiver, *args)

    overload(dispatch_call, strict=False, jit_options=dict(_OPTIONS))(
        lambda *numba_types: implementations[numba_types[0].instance_class]
    )
    return dispatch_call
