"""`SpanningForests`."""

import math
from typing import Literal, override

import numpy as np

from chordwood.core.estimate import Estimate, get_weakest_guarantee
from chordwood.core.sampler import MarkovChain
from chordwood.core.streams import Seed, as_generator
from chordwood.core.workers import Workers, validate_workers
from chordwood.graph.graph import Graph  # noqa: F401 (for the doctests)
from chordwood.spanning.distribution import SpanningDistribution
from chordwood.spanning.forests import partition_function
from chordwood.spanning.forests.cftp.coupling import BoundingCftpSampler, LowerCftpSampler
from chordwood.spanning.forests.cftp.systematic_scan import SweepCftpSampler
from chordwood.spanning.forests.frontier.sampler import FrontierSampler
from chordwood.spanning.forests.mcmc.add_drop import ForestAddDropSampler
from chordwood.spanning.forests.mcmc.swap import SwapChain
from chordwood.spanning.forests.monte_carlo import resolve_sweep_count
from chordwood.spanning.forests.rejection.bernoulli import BernoulliSampler
from chordwood.spanning.forests.rejection.tree_rejection import (
    DeterminantRejectionSampler,
    PinnedRejectionSampler,
    TreeRejectionSampler,
)
from chordwood.spanning.forests.selection import select_forest_sampler
from chordwood.utils.typing import IntArray

type ForestMethod = Literal[
    "bernoulli",
    "cftp-lower",
    "cftp-bounding",
    "tree-rejection",
    "determinant-rejection",
    "pinned-rejection",
    "cftp-sweep",
    "frontier",
    "add-drop",
]
type ForestMove = Literal["add-drop", "swap"]

_SAMPLER_CLASSES = (
    *(BernoulliSampler, LowerCftpSampler, BoundingCftpSampler),
    *(TreeRejectionSampler, DeterminantRejectionSampler, PinnedRejectionSampler),
    *(SweepCftpSampler, FrontierSampler, ForestAddDropSampler),
)


class SpanningForests(SpanningDistribution[ForestMethod, ForestMove]):
    """The acyclic edge sets of a graph, each with probability proportional to the product of its weights.

    These forests are unrooted, and scaling all weights changes the distribution. Dai's (2008) methods are
    `"cftp-lower"`, `"cftp-bounding"`, `"bernoulli"`, `"tree-rejection"` and `"determinant-rejection"`.
    They are exact, as are `"pinned-rejection"`, `"cftp-sweep"` and `"frontier"`. `"add-drop"` is
    certified, and takes O(m log m) steps for every graph and all weights.

    The default move of `mcmc` is `"add-drop"`, which adds a uniform edge and may drop another, and mixes
    rapidly on every graph. Dai's `"swap"` toggles a uniform edge, or swaps it for an adjacent edge of the
    cycle that it closes. For both, the default `thin` is m, not counting self-loops and zero weights.

    Args:
        graph: Anything that `as_graph` accepts.
        weight: The attribute or column that holds the weights, or None to ignore them.

    Examples:
        >>> forests = SpanningForests(Graph.grid(3, 3))
        >>> forests.count()
        3102
        >>> forests.sample(1000, rng=0).guarantee
        'exact'
    """

    _sampler_classes = frozendict({sampler.method: sampler for sampler in _SAMPLER_CLASSES})
    _select_sampler = staticmethod(select_forest_sampler)
    _mode_log_weight_threshold = 0.0
    methods = tuple(_sampler_classes)
    moves = ("add-drop", "swap")

    @override
    def count(self, *, workers: Workers = None) -> int:
        """Return the number of forests, on one thread. Weights matter only in that zero excludes an edge.

        Raises:
            LimitError: If a block of the graph is neither complete nor of small pathwidth.
        """
        validate_workers(workers)
        groups = partition_function.get_block_groups(self._reduced_graph.graph)
        return math.prod(group.graph.get_cached_value(partition_function.count_forests) for group in groups)

    @override
    def log_partition(
        self, *, rng: Seed = None, sweeps: int | None = None, workers: Workers = None, progress: bool = False
    ) -> Estimate:
        """Return the natural logarithm of the total weight of all forests.

        It is exact if every block has small pathwidth or is complete with equal weights. Otherwise it is a
        Monte Carlo estimate.

        Args:
            rng: A seed or a NumPy generator.
            sweeps: The length of the Monte Carlo run, in passes over the edges. Four times as many
                halve the standard error.
            workers: As for `sample`. The run is one sequential chain, so it uses the calling thread.
            progress: Show a progress bar on standard error during the run.
        """
        validate_workers(workers)
        graph = self._reduced_graph.graph
        options = resolve_sweep_count(sweeps, graph.edge_count), as_generator(rng), progress
        groups = partition_function.get_block_groups(graph)
        terms = [partition_function.compute_log_partition(group.graph, *options) for group in groups]
        return Estimate(
            math.fsum(term.value for term in terms) + self._log_partition_offset,
            math.hypot(*(term.stderr for term in terms)),
            get_weakest_guarantee(*(term.guarantee for term in terms)),
        )

    @override
    def edge_probabilities(
        self, *, rng: Seed = None, sweeps: int | None = None, workers: Workers = None, progress: bool = False
    ) -> Estimate:
        """Return the probability that a forest contains each edge.

        It is exact for the same blocks as `log_partition`, and takes the same arguments. The Monte Carlo
        run has four chains, which `workers` runs in parallel.

        Examples:
            >>> SpanningForests(Graph([("a", "b")], weights=3)).edge_probabilities()
            Estimate([0.75], exact)
        """
        validate_workers(workers)
        graph, restore_values = self._reduced_graph.graph, self._reduced_graph.restore_edge_values
        options = resolve_sweep_count(sweeps, graph.edge_count), as_generator(rng), workers, progress
        (value, stderr), guarantees = np.zeros((2, graph.edge_count)), []
        for group in partition_function.get_block_groups(graph):
            estimate = partition_function.compute_edge_probabilities(group.graph, *options)
            value[group.edge_ids], stderr[group.edge_ids] = estimate.value, estimate.stderr
            guarantees.append(estimate.guarantee)
        return Estimate(restore_values(value), restore_values(stderr), get_weakest_guarantee(*guarantees))

    @override
    def _create_move_chain(self, move: str, start_row: IntArray, thin: int | None) -> MarkovChain:
        if move == "swap":
            return SwapChain(self._reduced_graph.graph, start_row, thin)
        return super()._create_move_chain(move, start_row, thin)
