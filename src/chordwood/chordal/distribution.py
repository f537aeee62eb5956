"""`ChordalGraphs`, the public entry point of this package."""

import contextlib
import math
import numbers
from functools import cached_property
from typing import Any, Literal, get_args, override

import numpy as np

from chordwood.chordal import estimation
from chordwood.chordal.clique_tree import CliqueTree
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.counting import count_graphs, count_graphs_by_edges, is_counting_fast
from chordwood.chordal.limits import COUNT_BY_EDGES_LIMIT, COUNT_LIMIT, FIXED_EDGES_LIMIT, RECURSIVE_LIMIT
from chordwood.chordal.mcmc.chain import MAX_VERTICES_WITHOUT_RESTARTS, ChordalChain
from chordwood.chordal.mcmc.validation import (
    check_move,
    is_irreducible,
    require_irreducible_chain,
    validate_start,
)
from chordwood.chordal.recursive.fixed_edges import tune_sampler
from chordwood.chordal.recursive.sampler import RecursiveSampler
from chordwood.chordal.recursive.strata import build_stratum
from chordwood.chordal.samples import ChordalSamples, select_row_layout
from chordwood.chordal.split_graphs import MAX_UNCERTIFIED_VERTICES, SplitSampler, compute_log_split_count
from chordwood.core.distribution import Distribution
from chordwood.core.estimate import Estimate, Guarantee
from chordwood.core.sampler import MarkovChain, Sampler
from chordwood.core.samples import Provenance
from chordwood.core.streams import Seed, as_generator, make_key
from chordwood.core.workers import Workers, validate_workers
from chordwood.errors import InputError, InputTypeError, LimitError
from chordwood.graph.convert import GraphLike
from chordwood.utils.limits import check_graph_size
from chordwood.utils.text import format_count
from chordwood.utils.typing import IntArray
from chordwood.utils.validation import require_integer

type ChordalMethod = Literal["recursive", "split"]
type ChordalMove = Literal["simplicial", "edge"]

_MAX_START_ATTEMPTS = 200


class ChordalGraphs(Distribution[ChordalSamples, ChordalMethod, ChordalMove]):
    """Labeled chordal graphs on the vertices `0..n-1`, with P(G) ∝ `edge_weight` ** (edge count of G).

    By default almost all large samples are dense split graphs; `max_treewidth`, `edges` or a small
    `edge_weight` gives sparse ones. With maximum clique size ω, the first sample builds tables in at most
    O(ω²n²) operations, and each sample then takes about O(ω n log n).

    `mcmc` runs the chains of Sun and Bezáková (2020), which do not support `edges`:

    - `move="simplicial"` attaches a simplicial vertex to another clique. `thin` defaults to n, and
      `keep_simplicial_count=True` preserves the number of simplicial vertices of `start`.
    - `move="edge"` adds or deletes one edge. `thin` defaults to n(n-1)/2.
    - `move="auto"` is `"simplicial"`. Above 10 vertices either move alone mixes too slowly for reliable
      standard errors, so it restarts from an independent sample every 10n steps, unless
      `keep_simplicial_count` is set.

    Args:
        n: The number of vertices.
        max_treewidth: The maximum treewidth, which is the maximum clique size minus one.
        connected: If False, include disconnected graphs.
        edges: The exact number of edges.
        edge_weight: The weight of each edge. Zero allows no edges.

    Examples:
        >>> ChordalGraphs(10).count()
        193328835393
        >>> samples = ChordalGraphs(200, max_treewidth=3, edges=400).sample(5, rng=0)
        >>> samples.guarantee, samples[0]
        ('exact', <Graph: 200 vertices, 400 edges, unweighted>)
        >>> ChordalGraphs(30, max_treewidth=2).mcmc(100, rng=0)
        <Samples: 100 on 30 vertices, by simplicial+recursive, monte-carlo>
    """

    methods = get_args(ChordalMethod.__value__)
    moves = get_args(ChordalMove.__value__)

    def __init__(
        self,
        n: int,
        *,
        max_treewidth: int | None = None,
        connected: bool = True,
        edges: int | None = None,
        edge_weight: float = 1.0,
    ) -> None:
        n = require_integer("n", n, 1)
        check_graph_size(n)
        if connected not in (True, False):
            raise InputError(f"connected must be True or False, not {connected!r}")
        treewidth = None if max_treewidth is None else require_integer("max_treewidth", max_treewidth)
        self._edge_count = None if edges is None else require_integer("edges", edges)
        self._max_treewidth, self._edge_weight = treewidth, _require_edge_weight(edge_weight)
        clique_size = 1 if self._edge_weight == 0 else n if treewidth is None else min(n, treewidth + 1)
        constraints = ChordalConstraints(n, clique_size, bool(connected), self._edge_count)
        self._constraints = constraints.tighten_bounds()
        # The weight cancels among graphs with equal edge counts.
        self._effective_weight = self._edge_weight if edges is None and clique_size > 1 else 1.0
        self._graph_count: int | None = None
        self._counts_by_edges: list[int] | None = None

    @property
    def n(self) -> int:
        """The number of vertices."""
        return self._constraints.vertex_count

    @property
    def max_treewidth(self) -> int | None:
        """The bound on the treewidth, if any."""
        return self._max_treewidth

    @property
    def connected(self) -> bool:
        """Whether the support contains only connected graphs."""
        return self._constraints.connected

    @property
    def edges(self) -> int | None:
        """The number of edges, if it is fixed."""
        return self._edge_count

    @property
    def edge_weight(self) -> float:
        """The weight of each edge."""
        return self._edge_weight

    @override
    def count(self, *, workers: Workers = None) -> int:
        """Return the exact number of graphs in the support. A positive `edge_weight` has no effect.

        It takes O(ωn²) operations per 21 bits of the result, and with `edges` that many for each feasible
        edge count. `workers` is as for `sample`.

        Examples:
            >>> ChordalGraphs(7, max_treewidth=1).count() == 7**5
            True
        """
        validate_workers(workers)
        if self._constraints.is_empty or self._constraints.edge_count is not None:
            return sum(self.count_by_edges(workers=workers).values())
        if self._graph_count is None:
            COUNT_LIMIT.check_size(self._constraints)
            self._graph_count = count_graphs(self._constraints, workers)
        return self._graph_count

    def count_by_edges(self, *, workers: Workers = None) -> dict[int, int]:
        """Return the number of graphs with each feasible edge count. `workers` is as for `sample`.

        Examples:
            >>> ChordalGraphs(4).count_by_edges()
            {3: 16, 4: 12, 5: 6, 6: 1}
        """
        validate_workers(workers)
        if self._constraints.is_empty:
            return {}
        if self.edges is not None and self._constraints.edge_count is None:
            return {self.edges: self.count(workers=workers)}
        if self._counts_by_edges is None:
            COUNT_BY_EDGES_LIMIT.check_size(self._constraints)
            self._counts_by_edges = count_graphs_by_edges(self._constraints, workers)
        counts = enumerate(self._counts_by_edges)
        return {edges: count for edges, count in counts if count and self.edges in (None, edges)}

    @override
    def log_partition(self, *, rng: Seed = None, workers: Workers = None, progress: bool = False) -> Estimate:
        """Return the natural logarithm of the total weight of the support.

        It is exact, with two exceptions. Where `sample` uses `"split"`, it is certified by the same bound.
        With `edges`, if counting would take more than a few seconds, it is a Monte Carlo estimate from the
        sampler's acceptance rate. The arguments are as for `sample`.

        Examples:
            >>> ChordalGraphs(3, edge_weight=2).log_partition()  # log(3 * 2**2 + 2**3)
            Estimate(2.99573227355, exact)
        """
        validate_workers(workers)
        generator = as_generator(rng)
        if self._constraints.is_empty:
            return Estimate.exact(-math.inf)
        if self._is_split_certified():
            return Estimate(compute_log_split_count(self.n), 0.0, Guarantee.CERTIFIED)
        log_weight = self.edges * math.log(self.edge_weight) if self.edges else 0.0
        if self._constraints.edge_count is None:
            return Estimate.exact(self._recursive_sampler.log_proposal_mass + log_weight)
        if is_counting_fast(self._constraints):
            return Estimate.exact(math.log(self.count(workers=workers)) + log_weight)
        sampler, key = self._recursive_sampler, make_key(generator)
        log_acceptance, stderr = estimation.estimate_log_acceptance(sampler, key, workers, progress)
        log_count = sampler.log_proposal_mass + log_acceptance
        return Estimate(log_count + log_weight, stderr, Guarantee.MONTE_CARLO)

    @override
    def edge_probabilities(
        self, *, rng: Seed = None, workers: Workers = None, progress: bool = False
    ) -> Estimate:
        """Return the edge probability of each vertex pair, in the order of `Graph.complete(n).edges`.

        By symmetry each equals the mean edge count divided by n(n-1)/2, so the arrays are read-only views of
        one number. It is exact if the edge count is constant or counting takes at most a few seconds, and
        otherwise a Monte Carlo estimate from independent samples. The arguments are as for `sample`.

        Examples:
            >>> ChordalGraphs(3).edge_probabilities()
            Estimate([0.75 0.75 0.75], exact)
        """
        validate_workers(workers)
        constraints, generator = self._constraints, as_generator(rng)
        constraints.require_nonempty_support()
        if self.edges is not None or constraints.min_edge_count == constraints.max_edge_count:
            mean = Estimate.exact(self.edges or constraints.min_edge_count)
        elif is_counting_fast(self._constraints):
            mean = estimation.compute_mean_edge_count(self.count_by_edges(workers=workers), self.edge_weight)
        else:
            sample_count = estimation.select_sample_count(self._create_sampler("auto", 1, exact=False))
            batches = self.batches(sample_count, rng=generator, workers=workers, progress=progress)
            edge_counts = np.concatenate([batch.edge_counts for batch in batches])
            mean = estimation.estimate_mean_edge_count(edge_counts)
        pair_count = math.comb(self.n, 2)
        value, stderr = mean.value / max(pair_count, 1), mean.stderr / max(pair_count, 1)
        return estimation.BroadcastEstimate(value, stderr, mean.guarantee, pair_count)

    def _is_split_certified(self) -> bool:
        is_uniform = self._edge_count is None and self._effective_weight == 1
        return is_uniform and self._constraints.max_clique_size == self.n > MAX_UNCERTIFIED_VERTICES

    @cached_property
    def _recursive_sampler(self) -> RecursiveSampler:
        constraints = self._constraints
        if constraints.edge_count is not None:
            FIXED_EDGES_LIMIT.check_size(constraints)
            return tune_sampler(constraints)
        RECURSIVE_LIMIT.check_size(constraints)
        stratum = build_stratum(constraints, 1, constraints.max_clique_size, self._effective_weight)
        return RecursiveSampler(constraints, [stratum])

    @cached_property
    def _split_sampler(self) -> SplitSampler:
        return SplitSampler(self.n, self.connected)

    @override
    def _create_sampler(self, method: str, size: int, exact: bool) -> Sampler:
        self._constraints.require_nonempty_support()
        if method == "split" and not self._is_split_certified():
            raise InputError(
                f"method='split' requires the uniform distribution on more than {MAX_UNCERTIFIED_VERTICES} "
                "vertices, with no treewidth bound or fixed edge count; use method='recursive'"
            )
        if method == "split" or (method == "auto" and not exact and self._is_split_certified()):
            return self._split_sampler
        return self._recursive_sampler

    @override
    def _create_samples(self, buffer: IntArray, provenance: Provenance) -> ChordalSamples:
        return ChordalSamples(select_row_layout(self._constraints), buffer, provenance)

    @override
    def _create_chain(
        self,
        move: str,
        thin: int | None,
        start: GraphLike | None,
        generator: np.random.Generator,
        keep_simplicial_count: bool = False,
    ) -> MarkovChain:
        constraints, keep_count = self._constraints, bool(keep_simplicial_count)
        constraints.require_nonempty_support()
        check_move(constraints, move, keep_count)
        if start is None:
            tree = self._sample_start(keep_count, generator)
        else:
            tree = validate_start(constraints, start)
        if keep_count:
            require_irreducible_chain(constraints, tree)
        local_move = "simplicial" if move == "auto" else move
        chain = ChordalChain(constraints, self._effective_weight, local_move, keep_count, thin, tree.graph)
        if move != "auto" or keep_count or self.n <= MAX_VERTICES_WITHOUT_RESTARTS:
            return chain
        if not self._is_split_certified() and not RECURSIVE_LIMIT.is_within_limit(constraints):
            raise LimitError(
                f"move='auto' restarts from independent samples, but {self.n:,} vertices exceed the limit of "
                "sample(); move='simplicial' runs without restarts"
            )
        method = "split" if self._is_split_certified() else "recursive"
        chain.enable_restarts(lambda: self.sample(rng=generator, workers=1)[0], method)
        return chain

    def _sample_start(self, keep_simplicial_count: bool, generator: np.random.Generator) -> CliqueTree:
        for _ in range(_MAX_START_ATTEMPTS):
            try:
                tree = CliqueTree(self.sample(rng=generator, workers=1)[0])
            except LimitError as error:
                raise LimitError(f"start is required, because sample() exceeds a limit: {error}") from None
            if not keep_simplicial_count or is_irreducible(self._constraints, tree):
                break
        return tree

    @override
    def __repr__(self) -> str:
        parts = [format_count(self.n, "vertex", "vertices")]
        parts += ["connected" if self.connected else "connected or not"]
        parts += [] if self.max_treewidth is None else [f"treewidth at most {self.max_treewidth}"]
        parts += [] if self.edges is None else [format_count(self.edges, "edge")]
        parts += ["unweighted" if self.edge_weight == 1 else f"edge weight {self.edge_weight:g}"]
        return f"<ChordalGraphs: {', '.join(parts)}>"


def _require_edge_weight(value: Any) -> float:
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    with contextlib.suppress(OverflowError):
        if is_real and 0 <= float(value) < math.inf:
            return float(value)
    error_class = InputError if is_real else InputTypeError
    raise error_class(f"edge_weight must be a finite non-negative number, not {value!r:.40}")
