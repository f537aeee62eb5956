"""`SpanningTrees`."""

from collections.abc import Hashable
from typing import Literal, override

import numpy as np

from chordwood.core.estimate import Estimate
from chordwood.core.streams import Seed
from chordwood.core.workers import Workers, validate_workers
from chordwood.errors import InputError
from chordwood.graph.components import compute_component_labels, count_components
from chordwood.graph.convert import GraphLike
from chordwood.graph.graph import Graph  # noqa: F401 (for the doctests)
from chordwood.spanning.distribution import SpanningDistribution
from chordwood.spanning.laplacian.counting import count_trees
from chordwood.spanning.laplacian.elimination import compute_edge_probabilities, compute_log_partition
from chordwood.spanning.trees.add_drop import TreeAddDropSampler
from chordwood.spanning.trees.determinant import DeterminantSampler
from chordwood.spanning.trees.selection import select_tree_sampler
from chordwood.spanning.walks.aldous_broder import AldousBroderSampler
from chordwood.spanning.walks.wilson import WilsonSampler
from chordwood.utils.typing import NO_INDEX, IntArray

type TreeMethod = Literal["wilson", "aldous-broder", "determinant", "add-drop"]
type TreeMove = Literal["add-drop"]

_SAMPLER_CLASSES = WilsonSampler, AldousBroderSampler, DeterminantSampler, TreeAddDropSampler


class SpanningTrees(SpanningDistribution[TreeMethod, TreeMove]):
    """The spanning trees of a graph, each with probability proportional to the product of its weights.

    The methods `"wilson"`, `"aldous-broder"` and `"determinant"` are exact, and `"add-drop"` is certified.
    The last two accept weights of any magnitude.

    The only move of `mcmc` is `"add-drop"`, which adds a uniform non-tree edge and drops an edge of the
    resulting cycle. The default `thin` is the number of non-tree edges.

    Args:
        graph: Anything that `as_graph` accepts.
        weight: The attribute or column that holds the weights, or None to ignore them.
        per_component: Span each component with a tree. Otherwise a disconnected graph raises `InputError`.

    Examples:
        >>> trees = SpanningTrees(Graph.grid(3, 3))
        >>> trees.count()
        192
        >>> trees.sample(5, rng=0).edge_counts.tolist()
        [8, 8, 8, 8, 8]
    """

    _sampler_classes = frozendict({sampler.method: sampler for sampler in _SAMPLER_CLASSES})
    _select_sampler = staticmethod(select_tree_sampler)
    _mode_log_weight_threshold = -np.inf
    methods = tuple(_sampler_classes)
    moves = ("add-drop",)

    def __init__(
        self, graph: GraphLike, *, weight: Hashable | None = "weight", per_component: bool = False
    ) -> None:
        super().__init__(graph, weight=weight)
        topology, vertices = self._reduced_graph.graph.topology, self.graph.vertices
        if not per_component and (component_count := topology.get_cached_value(count_components)) > 1:
            unreachable_vertex = vertices[
                int((topology.get_cached_value(compute_component_labels) != 0).argmax())
            ]
            raise InputError(
                f"the graph has no spanning tree: it has {component_count:,} components, and no path of "
                f"positive weights joins {vertices[0]!r} to {unreachable_vertex!r}; "
                "pass per_component=True for one tree in each component"
            )

    @override
    def count(self, *, workers: Workers = None) -> int:
        """Return the number of spanning trees. Weights matter only in that zero excludes an edge."""
        validate_workers(workers)
        return count_trees(self._reduced_graph.graph.topology, workers)

    @override
    def log_partition(self, *, rng: Seed = None, workers: Workers = None, progress: bool = False) -> Estimate:
        """Return the natural logarithm of the total weight of the trees.

        One sequential elimination computes it exactly, so the arguments have no effect.
        """
        validate_workers(workers)
        return Estimate.exact(compute_log_partition(self._reduced_graph.graph) + self._log_partition_offset)

    @override
    def edge_probabilities(
        self, *, rng: Seed = None, workers: Workers = None, progress: bool = False
    ) -> Estimate:
        """Return the probability that a tree contains each edge. It is exact, like `log_partition`.

        Examples:
            >>> SpanningTrees(Graph.complete(4)).edge_probabilities().value.round(12).tolist()
            [0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
        """
        validate_workers(workers)
        probabilities = self._reduced_graph.graph.get_cached_value(compute_edge_probabilities).copy()
        return Estimate.exact(self._reduced_graph.restore_edge_values(probabilities))

    @override
    def _validate_start(self, row: IntArray) -> None:
        start_count = np.count_nonzero(row == NO_INDEX)
        if start_count != (
            graph_count := self._reduced_graph.graph.topology.get_cached_value(count_components)
        ):
            raise InputError(
                f"start is not a spanning tree: it has {start_count:,} components, not {graph_count:,}"
            )
