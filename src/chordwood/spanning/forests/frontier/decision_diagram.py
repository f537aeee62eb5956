"""The forests of a graph as the paths through a decision diagram with one layer for each edge.

A state is the partition of the frontier that the selected edges induce. Each frontier vertex occupies one
of 16 slots, and a state is a 64-bit word whose nibble i is the lowest slot connected to slot i.
"""

from typing import NamedTuple

import numpy as np

from chordwood.core.streams import GOLDEN_GAMMA
from chordwood.errors import LimitError
from chordwood.graph.topology import Topology
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index, count_trailing_zeros
from chordwood.spanning.forests.frontier.edge_order import search_best_order
from chordwood.utils.typing import NO_INDEX, BoolArray, IntArray, UInt64Array, to_int64

MAX_STATES = 60_000_000
# One layer may hold at most the state limit divided by this.
_LAYER_LIMIT_DIVISOR = 4
_HASH_SLOTS_PER_STATE = 3

_SINGLETON_PARTITION = np.uint64(0xFEDCBA9876543210)
_NIBBLE_LOW_BITS = np.uint64(0x1111111111111111)
_NIBBLE_MASK = np.uint64(15)
# The number of partitions of a frontier of each width (the Bell numbers), up to the limit for one layer.
_BELL_NUMBERS = 1, 1, 2, 5, 15, 52, 203, 877, 4140, 21147, 115975, 678570, 4213597
_MAX_LAYER_SIZES = *_BELL_NUMBERS, MAX_STATES // _LAYER_LIMIT_DIVISOR


class DecisionDiagram(NamedTuple):
    """The layers and their states.

    Attributes:
        edge_ids: The edge that each layer decides.
        indptr: The states of layer i are `range(indptr[i], indptr[i + 1])`. A terminal layer has one state.
        children: For each state, the index within the next layer after excluding and after including the
            edge. The latter is NO_INDEX if the edge would close a cycle.
    """

    edge_ids: IntArray
    indptr: IntArray
    children: IntArray


class Layers(NamedTuple):
    """Each layer's endpoint slots, whether they are then released, and its width; and the workspace."""

    slots: IntArray
    is_released: BoolArray
    widths: IntArray
    states: UInt64Array
    hash_table: IntArray


class _DiagramCache:
    """The diagram if it was built, and the lowest state limit that is known to be necessary."""

    def __init__(self, topology: Topology) -> None:
        self.result: tuple[DecisionDiagram | None, int] = None, 0


def find_diagram(topology: Topology, max_states: float = MAX_STATES) -> DecisionDiagram | None:
    """Return the diagram, or None if it is predicted to exceed `max_states`, regardless of earlier calls."""
    cache, max_states = topology.get_cached_value(_DiagramCache), int(min(max_states, MAX_STATES))
    diagram, required_states = cache.result
    if diagram is None and required_states <= max_states:
        diagram, required_states = cache.result = _build_diagram(topology, max_states)
    return diagram if required_states <= max_states else None


def require_diagram(topology: Topology, hint: str) -> DecisionDiagram:
    """Return the diagram, or raise a `LimitError` that ends in `hint`."""
    if (diagram := find_diagram(topology)) is None:
        raise LimitError(f"this graph exceeds the frontier method's limit of {MAX_STATES:,} states; {hint}")
    return diagram


def _build_diagram(topology: Topology, max_states: int) -> tuple[DecisionDiagram | None, int]:
    order, vertex_count = topology.get_cached_value(search_best_order), topology.vertex_count
    if order.state_count == np.inf:
        return None, MAX_STATES + 1
    ranks = order.rank[topology.endpoints]
    low_ranks, high_ranks = ranks.min(axis=1), ranks.max(axis=1)
    last_neighbor = np.zeros(vertex_count, np.int32)
    np.maximum.at(last_neighbor, low_ranks, high_ranks)
    # Among the edges of a new vertex, those that release a slot come first.
    edge_ids = np.lexsort((last_neighbor[low_ranks], high_ranks)).astype(np.int32)
    slots, widths = topology.endpoints[edge_ids], np.empty_like(edge_ids)
    degrees, is_released = np.bincount(slots.ravel(), minlength=vertex_count), np.empty(slots.shape, np.bool_)
    _assign_slots(slots, degrees, np.full(vertex_count, NO_INDEX, np.int32), is_released, widths)

    size_bounds = np.minimum(np.take(_MAX_LAYER_SIZES, widths, mode="clip"), max_states)
    capacity = 2 * int(size_bounds.max()) + 2
    # Pages that are never written are never committed.
    children = np.empty((min(int(size_bounds.sum()), max_states) + capacity, 2), np.int32)
    diagram = DecisionDiagram(edge_ids, np.zeros(len(edge_ids) + 2, np.int64), children)
    states, hash_table = np.empty((2, capacity), np.uint64), np.empty(8 * capacity, np.int32)
    layers = Layers(slots, is_released, widths, states, hash_table)
    required_states = _expand_layers(layers, np.bincount(widths), max_states, diagram)
    if required_states > max_states:
        return None, required_states
    return diagram._replace(children=children[: diagram.indptr[-2]]), required_states


@jit_kernel
def _assign_slots(
    slots: IntArray, degrees: IntArray, vertex_slots: IntArray, is_released: BoolArray, widths: IntArray
) -> None:
    """Replace each endpoint in `slots` by its slot in the frontier."""
    occupied_mask = width = 0
    for layer in range(len(slots)):
        for side in range(2):
            vertex = slots[layer, side]
            if vertex_slots[vertex] == NO_INDEX:
                vertex_slots[vertex] = count_trailing_zeros(np.uint64(occupied_mask + 1))  # The lowest 0 bit.
                occupied_mask, width = occupied_mask | 1 << vertex_slots[vertex], width + 1
            degrees[vertex] -= 1
            slots[layer, side], is_released[layer, side] = vertex_slots[vertex], degrees[vertex] == 0
        widths[layer] = width
        for side in range(2):
            if is_released[layer, side]:
                occupied_mask, width = occupied_mask ^ 1 << slots[layer, side], width - 1


@jit_inline
def _get_label(state: np.uint64, slot: int) -> np.uint64:
    return state >> np.uint64(4 * slot) & _NIBBLE_MASK


@jit_inline
def _match_label(state: np.uint64, label: np.uint64) -> np.uint64:
    """Return the lowest bit of each nibble that equals `label`."""
    difference = state ^ label * _NIBBLE_LOW_BITS
    difference |= difference >> np.uint64(2)
    return ~(difference | difference >> np.uint64(1)) & _NIBBLE_LOW_BITS


@jit_inline
def _release_slot(state: np.uint64, slot: int) -> np.uint64:
    """Make `slot` a singleton, and relabel the remainder of its component with their lowest slot."""
    label, slot_bit = _get_label(state, slot), np.uint64(1) << np.uint64(4 * slot)
    remaining_bits = _match_label(state, label) ^ slot_bit
    new_label = np.uint64(count_trailing_zeros(remaining_bits) >> 2) & _NIBBLE_MASK
    return state ^ remaining_bits * (label ^ new_label) ^ slot_bit * (label ^ np.uint64(slot))


@jit_inline
def _intern_state(
    state: np.uint64, states: UInt64Array, state_count: int, hash_table: IntArray, hash_bits: int
) -> tuple[int, int]:
    """Return the index of `state` in the next layer, and the new size of that layer."""
    index = to_int64((state ^ state >> np.uint64(29)) * GOLDEN_GAMMA >> np.uint64(64 - hash_bits))
    while hash_table[assume_nonnegative_index(index)] != NO_INDEX:
        if states[assume_nonnegative_index(hash_table[index])] == state:
            return to_int64(hash_table[index]), state_count
        index = (index + 1) & ((1 << hash_bits) - 1)
    hash_table[index], states[state_count] = state_count, state
    return state_count, state_count + 1


@jit_callee
def _expand_layer(layers: Layers, layer: int, children: IntArray) -> int:
    """Find the children of one layer's states, and return the size of the next layer."""
    states, next_states = layers.states[layer & 1][: len(children)], layers.states[1 - layer & 1]
    hash_table, hash_bits, next_size = layers.hash_table, 2, 0
    while 1 << hash_bits < _HASH_SLOTS_PER_STATE * len(states):
        hash_bits += 1
    hash_table[: 1 << hash_bits] = NO_INDEX
    u_slot, v_slot = layers.slots[layer, 0], layers.slots[layer, 1]
    for index in range(len(states)):
        state = states[index]
        u_label, v_label = _get_label(state, u_slot), _get_label(state, v_slot)
        min_label, max_label = min(u_label, v_label), max(u_label, v_label)
        children[index, 1] = NO_INDEX
        for branch in range(1 + (min_label != max_label)):
            child = state ^ _match_label(state, max_label) * (max_label ^ min_label) if branch else state
            child = _release_slot(child, u_slot) if layers.is_released[layer, 0] else child
            child = _release_slot(child, v_slot) if layers.is_released[layer, 1] else child
            child_index, next_size = _intern_state(child, next_states, next_size, hash_table, hash_bits)
            children[index, branch] = child_index
    return next_size


@jit_kernel
def _expand_layers(layers: Layers, width_counts: IntArray, max_states: int, diagram: DecisionDiagram) -> int:
    """Return the highest prediction of the number of states, and stop once it exceeds `max_states`.

    `width_counts` counts the remaining layers by width. Those at least as wide as the current layer are
    predicted to be half its size.
    """
    layers.states[0, 0], layer_size, required_states = _SINGLETON_PARTITION, 1, 0
    for layer in range(len(diagram.edge_ids)):
        start = diagram.indptr[layer]
        end = diagram.indptr[layer + 1] = poll_interrupt(start, layer_size)
        width_counts[layers.widths[layer]] -= 1
        wide_layer_count = 0
        for width in range(layers.widths[layer], len(width_counts)):
            wide_layer_count += width_counts[width]
        prediction = end + layer_size * wide_layer_count // 2
        required_states = max(required_states, prediction, _LAYER_LIMIT_DIVISOR * layer_size)
        if required_states > max_states:
            return required_states
        layer_size = _expand_layer(layers, layer, diagram.children[start:end])
    diagram.indptr[-1] = diagram.indptr[-2] + 1
    return required_states
