"""Array type aliases, the null index and read-only views."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

type IntArray = NDArray[np.signedinteger[Any]]
type UInt64Array = NDArray[np.uint64]
type FloatArray = NDArray[np.float64]
type BoolArray = NDArray[np.bool_]

# The parent of a root, or an unused slot.
NO_INDEX = -1

# In a kernel, `int` keeps the width and sign of its argument; this converts to int64.
to_int64 = cast(Callable[[Any], int], np.int64)


def make_array_read_only[Array: np.ndarray](array: Array) -> Array:
    """Return a read-only view of `array`."""
    view = array.view()
    view.flags.writeable = False
    return view
