"""Exact counts, partition functions, edge probabilities and samples, by passes over a decision diagram."""

import math
from itertools import pairwise
from typing import NamedTuple, override

import numpy as np

from chordwood.core.sampler import Sampler
from chordwood.core.streams import (
    Stream,
    advance_xoshiro,
    begin_draw,
    bits_to_uniform,
    load_state,
    record_work,
)
from chordwood.graph.graph import Graph
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.numeric.extended_float import (
    EXTENDED_ONE,
    EXTENDED_ZERO,
    ExtendedArray,
    add_extended,
    compute_log_product,
    create_extended_zeros,
    divide_extended,
    exp_extended,
    extended_to_float,
    load_extended,
    multiply_extended,
    normalize_extended,
    store_extended,
)
from chordwood.spanning.forests.frontier.decision_diagram import DecisionDiagram, require_diagram
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray, UInt64Array, to_int64

SAMPLE_NS_PER_EDGE = 4.0

_LIMB_BITS = 56
_LAYERS_PER_FACTOR = 500
_OPERATIONS_PER_STATE = 16


class WeightedDiagram(NamedTuple):
    """A diagram with each state's probability of including its layer's edge."""

    diagram: DecisionDiagram
    branch_probabilities: FloatArray
    log_partition: float


def _compute_max_layer_size(diagram: DecisionDiagram) -> int:
    return int(np.diff(diagram.indptr).max())


@jit_inline
def _visit_layer(diagram: DecisionDiagram, layer: int) -> tuple[int, int]:
    """Return the first state and the size of `layer`, and poll for an interrupt."""
    start, end = diagram.indptr[layer], diagram.indptr[layer + 1]
    poll_interrupt(_OPERATIONS_PER_STATE * start, _OPERATIONS_PER_STATE * (end - start))
    return assume_nonnegative_index(start), end - start


def run_backward_pass(graph: Graph) -> WeightedDiagram:
    diagram = require_diagram(graph.topology, "use method='auto' or method='add-drop'")
    branch_probabilities = np.empty(len(diagram.children))
    totals = create_extended_zeros(2 * _compute_max_layer_size(diagram))
    _sum_path_weights(diagram, exp_extended(graph.log_weights), totals, branch_probabilities)
    root_total = ExtendedArray(totals.mantissa[:1], totals.exponent[:1])
    return WeightedDiagram(diagram, branch_probabilities, compute_log_product(root_total))


@jit_kernel
def _sum_path_weights(
    diagram: DecisionDiagram, weights: ExtendedArray, totals: ExtendedArray, branch_probabilities: FloatArray
) -> None:
    """The two halves of `totals` alternately hold the total weight of the paths from each state."""
    half_length = len(totals.mantissa) // 2
    store_extended(totals, len(diagram.edge_ids) % 2 * half_length, EXTENDED_ONE)
    for layer in range(len(diagram.edge_ids) - 1, -1, -1):
        start, layer_size = _visit_layer(diagram, layer)
        offset, child_offset = layer % 2 * half_length, (layer + 1) % 2 * half_length
        weight = load_extended(weights, diagram.edge_ids[layer])
        for index in range(layer_size):
            low_child, high_child = diagram.children[start + index, 0], diagram.children[start + index, 1]
            high_total = EXTENDED_ZERO
            if high_child != NO_INDEX:
                high_total = multiply_extended(weight, load_extended(totals, child_offset + high_child))
            low_total = load_extended(totals, child_offset + low_child)
            total = normalize_extended(add_extended(low_total, high_total))
            store_extended(totals, offset + index, total)
            branch_probabilities[start + index] = extended_to_float(divide_extended(high_total, total))


def run_forward_pass(graph: Graph) -> FloatArray:
    """Return the probability of each edge."""
    diagram, branch_probabilities, _ = graph.get_cached_value(run_backward_pass)
    probabilities, masses = np.zeros(graph.edge_count), np.ones((2, _compute_max_layer_size(diagram) + 1))
    _propagate_masses(diagram, branch_probabilities, masses, probabilities)
    return probabilities.clip(max=1.0)


@jit_kernel
def _propagate_masses(
    diagram: DecisionDiagram, branch_probabilities: FloatArray, masses: FloatArray, probabilities: FloatArray
) -> None:
    for layer in range(len(diagram.edge_ids)):
        start, layer_size = _visit_layer(diagram, layer)
        layer_masses, child_masses = masses[layer % 2], masses[(layer + 1) % 2]
        child_masses[: diagram.indptr[layer + 2] - diagram.indptr[layer + 1]] = 0.0
        for index in range(layer_size):
            high_mass = layer_masses[index] * branch_probabilities[start + index]
            child_masses[diagram.children[start + index, 0]] += layer_masses[index] - high_mass
            child_masses[diagram.children[start + index, 1]] += high_mass  # NO_INDEX adds 0 to a spare slot.
            probabilities[diagram.edge_ids[layer]] += high_mass


def count_paths(diagram: DecisionDiagram) -> int:
    """Return the number of forests. It factors at layers with one state, which keeps the integers short."""
    layer_sizes = np.diff(diagram.indptr)
    cut_layers = np.flatnonzero(layer_sizes == 1)
    starts_factor = np.diff(cut_layers // _LAYERS_PER_FACTOR, prepend=-1) > 0
    factors = []
    for start, end in pairwise(np.union1d(cut_layers[starts_factor], cut_layers[-1:]).tolist()):
        limb_count = (end - start) // _LIMB_BITS + 1
        limbs = np.zeros((2, layer_sizes[start : end + 1].max() + 1, limb_count), np.uint64)
        _sum_path_counts(diagram, start, end, limbs)
        digits = limbs[start % 2, 0].astype("<u8").view(np.uint8).reshape(-1, 8)[:, : _LIMB_BITS // 8]
        factors.append(int.from_bytes(digits.tobytes(), "little"))
    return math.prod(factors)


@jit_kernel
def _sum_path_counts(diagram: DecisionDiagram, first_layer: int, end_layer: int, limbs: UInt64Array) -> None:
    limbs[end_layer % 2, 0, 0] = 1
    for layer in range(end_layer - 1, first_layer - 1, -1):
        start, layer_size = _visit_layer(diagram, layer)
        counts, child_counts = limbs[layer % 2], limbs[(layer + 1) % 2]
        for index in range(layer_size):
            # NO_INDEX reads the spare last row, which stays 0.
            low_child, high_child = diagram.children[start + index, 0], diagram.children[start + index, 1]
            carry = np.uint64(0)
            for limb in range((end_layer - layer) // _LIMB_BITS + 1):
                carry += child_counts[low_child, limb] + child_counts[high_child, limb]
                counts[index, limb] = carry & np.uint64((1 << _LIMB_BITS) - 1)
                carry >>= np.uint64(_LIMB_BITS)


@jit_kernel
def _sample_forests(
    diagram: DecisionDiagram, branch_probabilities: FloatArray, buffer: IntArray, stream: Stream
) -> None:
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        row, rng_state, index, edge_count = buffer[sample_index], load_state(stream), 0, 0
        for layer in range(len(diagram.edge_ids)):
            word, rng_state = advance_xoshiro(rng_state)
            state = assume_nonnegative_index(diagram.indptr[layer] + index)
            branch = to_int64(bits_to_uniform(word) < branch_probabilities[state])
            row[edge_count] = diagram.edge_ids[layer]
            index, edge_count = diagram.children[state, branch], assume_nonnegative_index(edge_count + branch)
        row[edge_count:] = NO_INDEX
        record_work(stream, len(diagram.edge_ids) + len(row))


class FrontierSampler(Sampler):
    method = "frontier"

    def __init__(self, graph: Graph) -> None:
        self._diagram, self._branch_probabilities, _ = graph.get_cached_value(run_backward_pass)
        self.width, self.cost = graph.vertex_count, SAMPLE_NS_PER_EDGE * graph.edge_count

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        _sample_forests(self._diagram, self._branch_probabilities, buffer, stream)
