"""Sampled trees and forests."""

from typing import override

import numpy as np

from chordwood.core.samples import Provenance, Samples
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.graph.topology import Topology
from chordwood.spanning.parents import root_forests
from chordwood.utils.typing import NO_INDEX, IntArray


class SampledForest(Graph):
    """A sample that records its edge indices, so that a chain resumes with the same parallel edges."""

    supergraph: Topology
    edge_ids: IntArray


def create_sampled_forest(graph: Graph, edge_ids: IntArray) -> SampledForest:
    """Return the unweighted spanning subgraph of `graph` with the edges `edge_ids`."""
    topology = Topology(graph.vertex_count, graph.topology.endpoints.take(edge_ids, axis=0))
    forest = wrap_topology(topology, None, graph.vertices, graph.shape, SampledForest)
    assert isinstance(forest, SampledForest)
    forest.supergraph, forest.edge_ids = graph.topology, edge_ids
    return forest


class SpanningSamples(Samples):
    """Trees or forests of one graph, stored in 4 bytes per vertex each.

    Attributes:
        graph: The graph that they were sampled from.
    """

    def __init__(self, graph: Graph, buffer: IntArray, provenance: Provenance) -> None:
        super().__init__(graph.vertices, buffer, provenance)
        self.graph = graph

    @property
    @override
    def edge_counts(self) -> IntArray:
        counts = [np.count_nonzero(chunk._buffer != NO_INDEX, axis=1) for chunk in self.pieces()]
        return np.concatenate(counts) if counts else np.zeros(0, np.int64)

    @override
    def _unpack_endpoints(self) -> IntArray:
        return self.graph.topology.endpoints.take(self.all_edge_ids(), axis=0)

    def edge_ids(self, i: int) -> IntArray:
        """Return the indices into `graph.edges` of the edges of sample `i`, in ascending order."""
        row = self._buffer[self._normalize_index(i)]
        return np.sort(row[row != NO_INDEX]).astype(np.int64)

    def all_edge_ids(self) -> IntArray:
        """Return the `edge_ids` of all samples, concatenated."""
        sorted_buffer = np.sort(self._buffer, axis=1)
        return sorted_buffer[sorted_buffer != NO_INDEX].astype(np.int64)

    @override
    def _count_edge_occurrences(self) -> IntArray:
        counts = np.zeros(self.graph.edge_count + 1, np.int64)
        for chunk in self.pieces():
            np.add.at(counts, chunk._buffer.ravel(), 1)  # NO_INDEX increments the extra last element.
        return counts[:NO_INDEX]

    def parents(self) -> IntArray:
        """Return a `(size, n)` array with each vertex's parent, and -1 at one root in each component."""
        parents, endpoints = self._allocate_vertex_array(), self.graph.topology.endpoints
        parent_edge, degree = np.empty(parents.shape[1], np.int32), np.empty(parents.shape[1], np.int32)
        for chunk in self._iter_chunks():
            root_forests(endpoints, self._buffer[chunk], parents[chunk], parent_edge, degree)
        return parents

    @override
    def _create_graph(self, index: int) -> Graph:
        return create_sampled_forest(self.graph, self.edge_ids(index))
