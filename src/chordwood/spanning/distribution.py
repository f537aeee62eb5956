"""The base class of `SpanningTrees` and `SpanningForests`."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import ClassVar, cast, override

import numpy as np

from chordwood.core.distribution import Distribution
from chordwood.core.sampler import MarkovChain, Sampler
from chordwood.core.samples import Provenance
from chordwood.core.streams import Stream
from chordwood.errors import InputError
from chordwood.graph.convert import GraphLike, as_graph
from chordwood.graph.graph import Graph, describe_edge, describe_graph, index_vertices
from chordwood.graph.topology import compute_pair_keys
from chordwood.spanning.dynamic.down_up import DownUpChain, DownUpSampler
from chordwood.spanning.kruskal import build_greedy_forest, compute_maximum_spanning_forest
from chordwood.spanning.reduction import ReducedGraph, reduce_graph
from chordwood.spanning.samples import SampledForest, SpanningSamples
from chordwood.utils.typing import NO_INDEX, IntArray

_WORDS_PER_CHUNK = 1 << 20
# Dividing by a power of two is exact, and keeps partial sums of log-weights from overflowing.
_SUM_SCALE = 2.0**32


class SpanningDistribution[Method: str, Move: str](Distribution[SpanningSamples, Method, Move]):
    """A distribution over acyclic edge sets of a graph. Its algorithms run on the reduced graph."""

    _sampler_classes: ClassVar[Mapping[str, Callable[[Graph], Sampler]]]
    # Maps the reduced graph, the sample count and `exact` to the sampler for `method="auto"`.
    _select_sampler: staticmethod[[Graph, int, bool], Sampler]
    # The mode of the distribution has no edge whose log-weight is at or below this.
    _mode_log_weight_threshold: ClassVar[float]

    def __init__(self, graph: GraphLike, *, weight: Hashable | None = "weight") -> None:
        self._reduced_graph = reduce_graph(as_graph(graph, weight=weight))
        self._last_selection: tuple[tuple[int, bool], Sampler] | None = None

    @property
    def graph(self) -> Graph:
        """The graph, as `as_graph` returned it."""
        return self._reduced_graph.original_graph

    @override
    def _create_sampler(self, method: str, size: int, exact: bool) -> Sampler:
        graph = self._reduced_graph.graph
        if not graph.edge_count:
            return _EdgelessSampler(graph.vertex_count, self.methods[0] if method == "auto" else method)
        if method != "auto":
            return graph.get_cached_value(self._sampler_classes[method])
        selection = self._last_selection
        if selection is None or selection[0] != (size, exact):
            selection = self._last_selection = (size, exact), self._select_sampler(graph, max(size, 1), exact)
        return selection[1]

    @override
    def _create_chain(
        self, move: str, thin: int | None, start: GraphLike | None, generator: np.random.Generator
    ) -> MarkovChain:
        move = self.moves[0] if move == "auto" else move
        start = self.sample(rng=generator)[0] if start is None else start
        start_graph = start if isinstance(start, Graph) else as_graph(start, weight=None)
        row = _convert_start_to_row(start_graph, self._reduced_graph, generator)
        self._validate_start(row)
        if not self._reduced_graph.graph.edge_count:
            return _EdgelessSampler(len(row), move)
        return self._create_move_chain(move, row, thin)

    def _validate_start(self, row: IntArray) -> None:
        """Raise `InputError` if the forest in `row` is outside the support."""

    def _create_move_chain(self, move: str, start_row: IntArray, thin: int | None) -> MarkovChain:
        sampler = self._reduced_graph.graph.get_cached_value(self._sampler_classes[move])
        return DownUpChain(cast(DownUpSampler, sampler), start_row, thin)

    @override
    def _create_samples(self, buffer: IntArray, provenance: Provenance) -> SpanningSamples:
        if self._reduced_graph.edge_ids is not None:
            for chunk in np.array_split(buffer, buffer.size // _WORDS_PER_CHUNK + 1):
                chunk[:] = self._reduced_graph.restore_edge_ids(chunk)
        return SpanningSamples(self.graph, buffer, provenance)

    @cached_property
    def _log_partition_offset(self) -> float:
        """The log-weight that gap narrowing removed from the mode, and equally from every likely sample."""
        graph, minor = self._reduced_graph.graph, self._reduced_graph.minor
        if graph is minor:
            return 0.0
        row = compute_maximum_spanning_forest(graph, self._mode_log_weight_threshold)
        edge_ids = row[row != NO_INDEX]
        terms = np.concatenate([minor.log_weights[edge_ids], -graph.log_weights[edge_ids]])
        return math.fsum(terms / _SUM_SCALE) * _SUM_SCALE

    @override
    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {describe_graph(self.graph)}>"


def _convert_start_to_row(
    start: Graph, reduced_graph: ReducedGraph, generator: np.random.Generator
) -> IntArray:
    """Return the edges of `start` as indices into `reduced.graph`, in which they must form a forest."""
    topology = reduced_graph.original_graph.topology
    edge_ids = start.edge_ids if isinstance(start, SampledForest) and start.supergraph is topology else None
    if edge_ids is None or reduced_graph.edge_ids is not None:
        edge_ids = _match_edges(start, edge_ids, reduced_graph, generator)
    row = build_greedy_forest(reduced_graph.graph, edge_ids)
    if (cycle_rank := len(edge_ids) - np.count_nonzero(row != NO_INDEX)) > 0:
        raise InputError(f"start must be acyclic, but it contains a cycle (cycle rank {cycle_rank:,})")
    return row


def _match_edges(
    start: Graph, original_ids: IntArray | None, reduced_graph: ReducedGraph, generator: np.random.Generator
) -> IntArray:
    """Match by endpoints. Parallel edges are chosen by weight, which preserves a sample's distribution."""
    graph, vertex_indices = reduced_graph.graph, reduced_graph.original_graph.get_cached_value(index_vertices)
    try:
        endpoints = np.array([vertex_indices[label] for label in start.vertices], np.int64)[start.edges]
    except KeyError as error:
        raise InputError(f"start has vertex {error.args[0]!r}, which is not in the graph") from None
    graph_keys = compute_pair_keys(graph.topology.endpoints, graph.vertex_count)
    start_keys = compute_pair_keys(endpoints, graph.vertex_count)
    priority = graph.log_weights + generator.gumbel(size=graph.edge_count)
    if original_ids is not None and reduced_graph.edge_ids is not None:
        priority[np.isin(reduced_graph.edge_ids, original_ids)] = np.inf
    sorted_edges = np.lexsort((-priority, graph_keys))
    match_indices = np.searchsorted(graph_keys[sorted_edges], start_keys)
    is_missing = np.append(graph_keys[sorted_edges], NO_INDEX)[match_indices] != start_keys
    if is_missing.any():
        raise InputError(
            f"start's {describe_edge(start, int(is_missing.argmax()))} cannot be sampled: "
            "it is a self-loop, has weight zero or is not in the graph"
        )
    return sorted_edges[match_indices]


class _EdgelessSampler(Sampler, MarkovChain):
    """Any method or move, on a graph whose only forest is empty. Even a chain's states are then exact."""

    def __init__(self, vertex_count: int, method: str) -> None:
        self.width, self.method, self.cost = vertex_count, method, 1.0

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        buffer[:] = NO_INDEX

    record_states = fill
