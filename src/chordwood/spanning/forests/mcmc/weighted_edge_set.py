"""A dynamic set of edges that supports sampling in proportion to 1 + 1/w (composition-rejection).

Within a bucket, 1 + 1/w varies by at most a factor of 2. A bucket's weight is its size times its largest
value, and rejection corrects for each edge's own value. Only integers are ever subtracted, so the weights
may have any range.
"""

from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray


class WeightBuckets(NamedTuple):
    """The bucket of each edge, and each bucket's largest value and offset in `WeightedEdgeSet.edge_ids`."""

    edge_buckets: IntArray
    bounds: FloatArray
    offsets: IntArray


class WeightedEdgeSet(NamedTuple):
    """The edges of the forest, grouped by bucket."""

    buckets: WeightBuckets
    edge_ids: IntArray
    slots: IntArray  # Each edge's index in `edge_ids`, or NO_INDEX if it is not in the forest.
    bucket_sizes: IntArray
    last_bucket: IntArray  # One element: the highest nonempty bucket, or 0.


def assign_buckets(resistances: FloatArray) -> WeightBuckets:
    _, exponents = np.frexp(1 + resistances)
    capacities = np.bincount(exponents)
    edge_buckets = (np.cumsum(capacities > 0) - 1).astype(np.int32)[exponents]
    capacities = capacities[capacities > 0]
    bounds = np.zeros(len(capacities))
    np.maximum.at(bounds, edge_buckets, 1 + resistances)
    return WeightBuckets(edge_buckets, bounds, np.cumsum(capacities) - capacities)


def create_edge_set(buckets: WeightBuckets) -> WeightedEdgeSet:
    """Allocate a set, which is uninitialized until `reset_edge_set`."""
    edge_ids, slots = np.empty((2, len(buckets.edge_buckets)), np.int32)
    return WeightedEdgeSet(buckets, edge_ids, slots, np.empty_like(buckets.offsets), np.zeros(1, np.int64))


@jit_inline
def reset_edge_set(edge_set: WeightedEdgeSet, row: IntArray) -> None:
    edge_set.slots[:], edge_set.bucket_sizes[:], edge_set.last_bucket[0] = NO_INDEX, 0, 0
    for edge in row:
        if edge != NO_INDEX:
            insert_edge(edge_set, edge)


@jit_inline
def insert_edge(edge_set: WeightedEdgeSet, edge: int) -> None:
    buckets, edge_ids, slots, bucket_sizes, last_bucket = edge_set
    bucket = assume_nonnegative_index(buckets.edge_buckets[edge])
    slot = assume_nonnegative_index(buckets.offsets[bucket] + bucket_sizes[bucket])
    edge_ids[slot], slots[edge] = edge, slot
    bucket_sizes[bucket] += 1
    last_bucket[0] = max(last_bucket[0], bucket)


@jit_inline
def delete_edge(edge_set: WeightedEdgeSet, edge: int) -> None:
    buckets, edge_ids, slots, bucket_sizes, last_bucket = edge_set
    bucket = assume_nonnegative_index(buckets.edge_buckets[edge])
    bucket_sizes[bucket] -= 1
    last_slot = assume_nonnegative_index(buckets.offsets[bucket] + bucket_sizes[bucket])
    last_edge = assume_nonnegative_index(edge_ids[last_slot])
    edge_ids[assume_nonnegative_index(slots[edge])], slots[last_edge] = last_edge, slots[edge]
    slots[edge] = NO_INDEX
    while last_bucket[0] and not bucket_sizes[last_bucket[0]]:
        last_bucket[0] -= 1


@jit_inline
def compute_total_bound(edge_set: WeightedEdgeSet) -> float:
    """Return at least the sum of 1 + 1/w over the set, and at most twice that sum."""
    total = 0.0
    for bucket in range(edge_set.last_bucket[0] + 1):
        total += edge_set.bucket_sizes[bucket] * edge_set.buckets.bounds[bucket]
    return total


@jit_inline
def find_edge(edge_set: WeightedEdgeSet, target: float) -> tuple[int, float]:
    """Return the edge at cumulative bound `target`, which is below the total, and its bucket's bound."""
    buckets, edge_ids, _, bucket_sizes, last_bucket = edge_set
    bucket, bucket_start, total = 0, 0.0, 0.0
    for index in range(last_bucket[0]):
        total += bucket_sizes[index] * buckets.bounds[index]
        is_skipped = total <= target
        bucket, bucket_start = bucket + is_skipped, total if is_skipped else bucket_start
    bound = buckets.bounds[bucket]
    rank = min(int((target - bucket_start) / bound), bucket_sizes[bucket] - 1)
    return assume_nonnegative_index(edge_ids[assume_nonnegative_index(buckets.offsets[bucket] + rank)]), bound
