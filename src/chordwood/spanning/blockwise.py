"""Sampling by biconnected components (blocks), which are independent under both distributions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, override

import numpy as np

from chordwood.core.sampler import MethodLabel, Sampler
from chordwood.core.streams import Stream, derive_substream
from chordwood.graph.biconnected import compute_block_labels
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.graph.topology import Topology, count_non_isolated_vertices
from chordwood.jit.decorators import jit_kernel
from chordwood.spanning.dynamic.down_up import TOLERANCE
from chordwood.utils.typing import NO_INDEX, BoolArray, IntArray

# Small blocks, and blocks with few more edges than vertices, share one group and so one setup.
MAX_SMALL_BLOCK_VERTICES = 64
_MAX_SMALL_BLOCK_EDGES = 20
_MIN_EXCESS_EDGES = 4

type _Subgraphs = list[tuple[Topology, IntArray]]


class BlockGroup(NamedTuple):
    """A disjoint union of blocks without isolated vertices, and its edges' indices in the whole graph."""

    graph: Graph
    edge_ids: IntArray


def group_forest_blocks(graph: Graph) -> list[BlockGroup]:
    """Return one group for all blocks that have few forests, and one for each other block."""
    return _create_groups(graph, graph.topology.get_cached_value(_split_by_edge_count))


def group_tree_blocks(graph: Graph) -> list[BlockGroup]:
    """Return one group for all blocks that are cheap to eliminate, and one for each other block."""
    return _create_groups(graph, graph.topology.get_cached_value(_split_by_vertex_count))


def _create_groups(graph: Graph, subgraphs: _Subgraphs) -> list[BlockGroup]:
    groups = [BlockGroup(wrap_topology(topology, graph.log_weights[ids]), ids) for topology, ids in subgraphs]
    return groups or [BlockGroup(graph, np.arange(graph.edge_count, dtype=np.int32))]


def _split_by_edge_count(topology: Topology) -> _Subgraphs:
    return _split_topology(topology, lambda _, edge_counts: edge_counts > _MAX_SMALL_BLOCK_EDGES)


def _split_by_vertex_count(topology: Topology) -> _Subgraphs:
    return _split_topology(topology, lambda vertex_counts, _: vertex_counts > MAX_SMALL_BLOCK_VERTICES)


def _split_topology(topology: Topology, is_large: Callable[[IntArray, IntArray], BoolArray]) -> _Subgraphs:
    """Return the topology and edge indices of each group, or an empty list if the graph is one block."""
    block_labels, vertex_count = compute_block_labels(topology), topology.vertex_count
    if not block_labels.any() and topology.get_cached_value(count_non_isolated_vertices) == vertex_count:
        return []
    # A cut vertex gets a copy in each of its blocks.
    endpoint_keys = block_labels[:, None] * np.int64(vertex_count) + topology.endpoints
    vertex_keys, endpoints = np.unique(endpoint_keys, return_inverse=True)
    edge_counts, vertex_counts = np.bincount(block_labels), np.bincount(vertex_keys // vertex_count)
    is_separate = is_large(vertex_counts, edge_counts) & (edge_counts - vertex_counts >= _MIN_EXCESS_EDGES)
    group_labels = (np.cumsum(is_separate) * is_separate)[block_labels]
    sorted_edges = np.argsort(group_labels, kind="stable").astype(np.int32)
    subgraphs = []
    for edge_ids in np.split(sorted_edges, np.flatnonzero(np.diff(group_labels[sorted_edges])) + 1):
        vertices, local_endpoints = np.unique(endpoints[edge_ids], return_inverse=True)
        subgraphs.append((Topology(len(vertices), local_endpoints), edge_ids))
    return subgraphs


@jit_kernel
def _append_edges(group_buffer: IntArray, edge_ids: IntArray, buffer: IntArray, lengths: IntArray) -> None:
    for sample_index in range(len(buffer)):
        slot = lengths[sample_index]
        for edge in group_buffer[sample_index]:
            # The shift preserves NO_INDEX without a branch. A row always has a spare slot to receive it.
            buffer[sample_index, slot] = edge_ids[edge] | (edge >> 31)
            slot += edge != NO_INDEX
        lengths[sample_index] = slot


class BlockwiseSampler(Sampler):
    """The union of one sample from each block group."""

    def __init__(self, vertex_count: int, groups: Sequence[BlockGroup], samplers: Sequence[Sampler]) -> None:
        self._samplers, self._edge_ids = samplers, [group.edge_ids for group in groups]
        self.method = max(samplers, key=lambda sampler: sampler.cost).method
        self.width, self.cost = vertex_count, vertex_count + sum(sampler.cost for sampler in samplers)

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> frozenset[MethodLabel]:
        buffer[:] = NO_INDEX
        labels: frozenset[MethodLabel] = frozenset()
        lengths = np.zeros(len(buffer), np.int64)
        for index, (sampler, edge_ids) in enumerate(zip(self._samplers, self._edge_ids, strict=True)):
            group_buffer = np.empty((len(buffer), sampler.width), np.int32)
            substream = derive_substream(stream, index)
            labels |= sampler.fill(group_buffer, np.zeros_like(stats), substream) or sampler.get_labels()
            _append_edges(group_buffer, edge_ids, buffer, lengths)
        return labels


def select_blockwise_sampler(
    graph: Graph,
    group_blocks: Callable[[Graph], list[BlockGroup]],
    select_sampler: Callable[[Graph, float], Sampler],
) -> Sampler:
    """Call `select_sampler` with each group's graph and its fraction of the total variation tolerance."""
    groups = graph.get_cached_value(group_blocks)
    if groups[0].graph is graph:
        return select_sampler(graph, TOLERANCE)
    samplers = [select_sampler(subgraph, TOLERANCE * len(ids) / graph.edge_count) for subgraph, ids in groups]
    return BlockwiseSampler(graph.vertex_count, groups, samplers)
