"""A direct-mapped hash table of scores, with the counters of the work that one thread has done."""

from typing import NamedTuple

import numpy as np

from chordwood.core.streams import CACHE_LINE_PADDING, Stream, record_work, splitmix64
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index, multiply_high
from chordwood.utils.typing import IntArray, UInt64Array

# Indices into `ScoreCache.counters`. The cost is estimated from operation counts and never measured, so
# runs are reproducible. A change to any `_NS` constant therefore changes seeded output.
PROPOSAL_COUNT, COST_NS = range(2)


class ScoreCache(NamedTuple):
    """One thread's state for scoring.

    Attributes:
        zobrist_keys: A random word per vertex.
        hash_table: A key and the bits of a float in each slot. A new entry evicts the old one.
        vertices: The vertex set to score.
    """

    zobrist_keys: UInt64Array
    hash_table: UInt64Array
    vertices: IntArray
    counters: IntArray
    stream: Stream


def create_score_cache(vertex_count: int, max_slot_count: int, stream: Stream) -> ScoreCache:
    """Return an empty cache with a copy of `stream`. The padding is inside the arrays, so copies keep it."""
    return ScoreCache(
        splitmix64(splitmix64(np.arange(1, vertex_count + 1, dtype=np.uint64))),
        np.zeros(2 * min(max_slot_count, 8 * vertex_count**3), np.uint64),
        np.zeros(vertex_count + CACHE_LINE_PADDING, np.int64),
        np.zeros(CACHE_LINE_PADDING, np.int64),
        np.pad(stream, (0, CACHE_LINE_PADDING)),
    )


@jit_kernel
def clear_score_cache(cache: ScoreCache) -> None:
    """Invalidate every entry in O(p), by replacing the keys. Call it when the data change."""
    for vertex in range(len(cache.zobrist_keys)):
        cache.zobrist_keys[vertex] = splitmix64(cache.zobrist_keys[vertex])


@jit_inline
def get_slot(cache: ScoreCache, key: np.uint64) -> int:
    return assume_nonnegative_index(2 * multiply_high(key, np.uint64(len(cache.hash_table) >> 1)))


@jit_inline
def record_scoring_cost(cache: ScoreCache, cost_ns: int) -> None:
    cache.counters[COST_NS] += cost_ns
    record_work(cache.stream, cost_ns)
