"""Dynamic connectivity for edges whose deletion time is known on insertion.

It is a union-find structure whose links expire. Two vertices are connected at time t if they reach the same
vertex along links that expire after t. A link always points to a vertex of higher pseudorandom rank, so
paths have logarithmic length, and a deletion costs nothing.
"""

import numpy as np

from chordwood.core.streams import GOLDEN_GAMMA
from chordwood.jit.decorators import jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index, select_integer
from chordwood.utils.typing import IntArray, to_int64

# Row v holds v's parent and the expiry time of that link.
type Links = IntArray
EXPIRED_TIME = -1


def create_links(vertex_count: int, max_time: int) -> Links:
    """Use 32-bit links if `max_time` allows, which keeps more of the paths in the CPU cache."""
    return np.zeros((vertex_count, 2), np.int32 if max_time < 1 << 31 else np.int64)


@jit_inline
def _sort_by_rank(u: int, v: int) -> tuple[int, int]:
    is_sorted = np.uint64(u) * GOLDEN_GAMMA < np.uint64(v) * GOLDEN_GAMMA
    low_vertex, high_vertex = select_integer(is_sorted, u, v), select_integer(is_sorted, v, u)
    return assume_nonnegative_index(low_vertex), assume_nonnegative_index(high_vertex)


@jit_inline
def is_connected_at(links: Links, u: int, v: int, time: int) -> bool:
    """Return whether edges that expire after `time` connect `u` and `v`."""
    while u != v:
        low_vertex, v = _sort_by_rank(u, v)
        if links[low_vertex, 1] <= time:
            return False
        u = assume_nonnegative_index(links[low_vertex, 0])
    return True


@jit_inline
def connect_vertices(links: Links, u: int, v: int, expiry: int, time: int) -> None:
    """Add an edge. The endpoint of lower rank keeps its link or the edge, whichever expires later.

    The one that expires first then connects their opposite endpoints, and is added in the same way.
    """
    while (expiry > time) & (u != v):
        low_vertex, v = _sort_by_rank(u, v)
        u, old_expiry = assume_nonnegative_index(links[low_vertex, 0]), to_int64(links[low_vertex, 1])
        links[low_vertex, 0], links[low_vertex, 1] = (
            select_integer(old_expiry < expiry, v, u),
            max(old_expiry, expiry),
        )
        expiry = min(old_expiry, expiry)
