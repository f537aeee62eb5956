"""Ctrl-C inside kernels.

A kernel calls `check_interrupt` every few milliseconds. The call acquires the GIL and runs a Python
function, so the interpreter handles pending signals and the exception unwinds the kernel. Algorithms
therefore need not be resumable, and no extra thread is required.
"""

import threading
from concurrent.futures import CancelledError
from typing import Any

from numba import types
from numba.core import cgutils

from chordwood.jit.decorators import jit_inline
from chordwood.jit.intrinsics import register_intrinsic

_POLL_MASK = (1 << 20) - 1
_thread_state = threading.local()


def set_cancel_event(cancel_event: threading.Event) -> None:
    """Make `check_interrupt` raise on the calling thread once `cancel_event` is set."""
    _thread_state.cancel_event = cancel_event


def _emit_check_interrupt(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    python_api = context.get_python_api(builder)
    gil_state = python_api.gil_ensure()
    function = python_api.unserialize(python_api.serialize_object(check_interrupt))
    with builder.if_then(cgutils.is_not_null(builder, function)):
        python_api.decref(python_api.call_function_objargs(function, []))
        python_api.decref(function)
    has_exception = cgutils.is_not_null(builder, python_api.err_occurred())
    python_api.gil_release(gil_state)
    with builder.if_then(has_exception, likely=False):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()


@register_intrinsic(lambda: types.none(), _emit_check_interrupt)
def check_interrupt() -> None:
    """Raise on a pending Ctrl-C or cancellation. Takes about a microsecond."""
    cancel_event = getattr(_thread_state, "cancel_event", None)
    if cancel_event is not None and cancel_event.is_set():
        raise CancelledError


@jit_inline
def poll_interrupt(counter: int, increment: int) -> int:
    """Return `counter + increment`, and check for an interrupt whenever it passes a multiple of 2²⁰."""
    if (counter & _POLL_MASK) + increment > _POLL_MASK:
        check_interrupt()
    return counter + increment
