"""The parallel tempering kernel. A round sweeps every replica, then proposes replica swaps."""

from typing import NamedTuple

import numpy as np

from chordwood.chordal.bit_graph import BitGraph, list_edges
from chordwood.core.streams import Stream, uniform
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.tuple_reference import pass_by_reference
from chordwood.learning.inference.tempering.moves import MoveContext, Replica, is_accepted, sweep_replica
from chordwood.utils.typing import FloatArray, IntArray, UInt64Array

# The direction of a replica on its round trip, which starts at the cold chain.
NO_DIRECTION, UP_DIRECTION, DOWN_DIRECTION = range(3)
# The columns of `Accumulators.sums`. Only the cold chain's row counts rounds and round trips.
SUM_COLUMNS = range(7)
SCORE, SQUARED_SCORE, EDGE_COUNT, SQUARED_EDGE_COUNT = SUM_COLUMNS[:4]
SWAP_REJECTIONS, ROUND_COUNT, ROUND_TRIP_COUNT = SUM_COLUMNS[4:]


class ReplicaStates(NamedTuple):
    """The first three arrays are indexed by temperature, from the cold chain up; the others by replica."""

    inverse_temperatures: FloatArray  # The factor on the score. It is 1 for the cold chain.
    edge_offsets: FloatArray  # The term added to the log odds of every edge. It is 0 for the cold chain.
    replica_indices: IntArray
    adjacency: UInt64Array
    totals: np.ndarray
    directions: IntArray


class Accumulators(NamedTuple):
    """Sums over rounds."""

    edge_occurrences: IntArray  # For the coldest and the hottest chain, how often each u < v was an edge.
    sums: FloatArray  # For each temperature, its moments and its rejected swaps with the next.


class MapEstimate(NamedTuple):
    """The highest score after any sweep, as an array of one element, and its graph."""

    score: FloatArray
    adjacency: UInt64Array


@jit_kernel
def run_rounds(
    states: ReplicaStates,
    context: MoveContext,
    workspace: BitGraph,
    accumulators: Accumulators,
    map_estimate: MapEstimate,
    round_count: int,
    adaptation_rate: float,
    target_edge_count: float,
) -> None:
    """Run rounds. A positive `adaptation_rate` adjusts each offset to reach `target_edge_count` edges."""
    vertex_count, offsets = len(workspace.adjacency), states.edge_offsets
    for _ in range(round_count):
        for temperature_index in range(len(offsets)):
            index = states.replica_indices[temperature_index]
            graph = BitGraph(states.adjacency[index], *workspace[1:])
            beta, offset = states.inverse_temperatures[temperature_index], offsets[temperature_index]
            replica = pass_by_reference(Replica(graph, states.totals[index], beta, offset, context))
            sweep_replica(replica)
            _record_state(replica, temperature_index, accumulators, map_estimate)
            edge_deficit = target_edge_count - replica.totals.edge_count
            offsets[temperature_index] += adaptation_rate * edge_deficit / vertex_count
        _swap_replicas(states, accumulators.sums, context.cache.stream)
        accumulators.sums[0, ROUND_COUNT] += 1


@jit_inline
def _record_state(
    replica: Replica, temperature_index: int, accumulators: Accumulators, map_estimate: MapEstimate
) -> None:
    score, edge_count, sums = replica.totals.score, replica.totals.edge_count, accumulators.sums
    sums[temperature_index, SCORE] += score
    sums[temperature_index, SQUARED_SCORE] += score * score
    sums[temperature_index, EDGE_COUNT] += edge_count
    sums[temperature_index, SQUARED_EDGE_COUNT] += edge_count * edge_count
    if temperature_index == 0 or temperature_index == len(sums) - 1:
        endpoints, occurrences = replica.context.endpoints, accumulators.edge_occurrences
        for edge in range(list_edges(replica.graph, endpoints)):
            occurrences[min(temperature_index, 1), endpoints[edge, 0], endpoints[edge, 1]] += 1
    if score > map_estimate.score[0]:
        map_estimate.score[0] = score
        for index in range(map_estimate.adjacency.size):
            map_estimate.adjacency.flat[index] = replica.graph.adjacency.flat[index]


@jit_inline
def _swap_replicas(states: ReplicaStates, sums: FloatArray, stream: Stream) -> None:
    """Alternate even and odd pairs, so that a replica keeps its direction until a swap is rejected."""
    betas, offsets, replica_indices, _, totals, directions = states
    for index in range(int(sums[0, ROUND_COUNT]) & 1, len(betas) - 1, 2):
        colder_index, hotter_index = replica_indices[index], replica_indices[index + 1]
        score_term = (betas[index] - betas[index + 1]) * (
            totals[hotter_index].score - totals[colder_index].score
        )
        edge_difference = totals[hotter_index].edge_count - totals[colder_index].edge_count
        if is_accepted(uniform(stream), score_term + (offsets[index] - offsets[index + 1]) * edge_difference):
            replica_indices[index], replica_indices[index + 1] = hotter_index, colder_index
        else:
            sums[index, SWAP_REJECTIONS] += 2  # Each pair is proposed in every second round.
    coldest_index, hottest_index = replica_indices[0], replica_indices[len(betas) - 1]
    sums[0, ROUND_TRIP_COUNT] += directions[coldest_index] == DOWN_DIRECTION
    directions[coldest_index] = UP_DIRECTION
    if directions[hottest_index] == UP_DIRECTION:
        directions[hottest_index] = DOWN_DIRECTION
