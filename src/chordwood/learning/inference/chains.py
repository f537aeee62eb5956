"""Running independent Gibbs chains over graphs and precision matrices until they converge."""

import copy
import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple, override

import numpy as np
from scipy.spatial.distance import squareform

from chordwood.core.estimate import Guarantee
from chordwood.core.samples import Provenance
from chordwood.core.workers import run_tasks
from chordwood.learning.inference.batch_means import EdgeStatistics, compute_edge_statistics
from chordwood.learning.inference.result import (
    MAX_STDERR,
    PROGRESS_DESCRIPTION,
    TARGET_STDERR,
    Convergence,
    InferenceOptions,
    InferenceResult,
    format_converged_verdict,
)
from chordwood.learning.prior import GraphPrior
from chordwood.utils.blas_threads import limit_blas_threads
from chordwood.utils.progress import show_progress
from chordwood.utils.typing import FloatArray, IntArray

# The work of all chains together at `effort=1`.
BUDGET_NS = 1.1e11
# More chains are less likely to be trapped in one mode together, but each needs its own burn-in and memory.
_MANY_CHAINS, _FEW_CHAINS, _MAX_COLUMNS_FOR_MANY_CHAINS = 8, 4, 120
# A chain has this many to twice as many batches. The first is burn-in.
_MIN_BATCH_COUNT = 8
# The precision matrices that all chains together keep from one batch.
_SAMPLES_PER_BATCH = 64
# Convergence requires batches of this many sweeps. They start no shorter than the time below either.
_MIN_BATCH_SWEEPS, _MIN_BATCH_NS = 16, 2e6
_MAX_DRIFT = 0.12


class PrecisionSample(NamedTuple):
    """The nonzero entries of a standardized precision matrix, by flat index."""

    indices: IntArray
    values: np.ndarray


class ChainBatch(NamedTuple):
    """The mean probability of each pair u < v over a batch of sweeps, and some of its states."""

    probabilities: np.ndarray
    samples: list[PrecisionSample]


class GibbsChain(ABC):
    """A picklable Markov chain over graphs and precision matrices.

    Attributes:
        work_ns: The work so far, from operation counts and never from a clock.
    """

    work_ns: float = 0.0

    @abstractmethod
    def warm_up(self) -> None:
        """Allocate the state, and move it to its starting point."""

    @abstractmethod
    def run_sweeps(self, sweep_count: int) -> None: ...

    def adapt_rates(self, stderr: FloatArray) -> None:  # noqa: B027
        """Tune the moves to the standard errors so far. It is called at doubling intervals."""

    @abstractmethod
    def take_probability_sums(self) -> FloatArray:
        """Return the sum over sweeps of each edge's probability, as a symmetric matrix, and reset it."""

    @abstractmethod
    def get_precision(self) -> FloatArray:
        """Return the current precision matrix of the standardized latent columns."""


@dataclass(frozen=True, kw_only=True)
class SampledResult(InferenceResult):
    """A posterior that is represented by samples of the precision matrix.

    Attributes:
        offsets: Variable v has the latent columns `offsets[v]` to `offsets[v + 1]`.
        is_restricted: Whether the graphs have a structure that the median graph may lack.
    """

    precision_samples: list[PrecisionSample]
    offsets: IntArray
    is_restricted: bool

    @override
    def find_map_edges(self) -> IntArray:
        """Return the graph with the fewest expected edge errors: among all graphs, or among the samples."""
        if not self.is_restricted:
            return np.argwhere(np.triu(self.edge_probabilities > 0.5))
        return max(
            self.sample_graphs()[0], key=lambda edges: (self.edge_probabilities[tuple(edges.T)] - 0.5).sum()
        )

    @override
    def sample_graphs(self) -> tuple[list[IntArray], Provenance]:
        variables = np.full(self.offsets[-1], -1)
        variables[self.offsets[:-1]] = np.arange(len(self.offsets) - 1)
        pairs = (
            variables[np.array(np.divmod(sample.indices, len(variables)))]
            for sample in self.precision_samples
        )
        graphs = [pair.T[(pair[0] >= 0) & (pair[0] < pair[1])] for pair in pairs]
        return graphs, Provenance("gibbs", Guarantee.MONTE_CARLO)

    @override
    def estimate_precision(self) -> FloatArray:
        total = np.zeros(self.offsets[-1] ** 2)
        for indices, values in self.precision_samples:
            total[indices] += values
        return total.reshape(self.offsets[-1], -1) / len(self.precision_samples)


def choose_chain_count(column_count: int) -> int:
    return _MANY_CHAINS if column_count <= _MAX_COLUMNS_FOR_MANY_CHAINS else _FEW_CHAINS


def run_gibbs_chains(
    chains: Sequence[GibbsChain],
    prior: GraphPrior,
    offsets: IntArray,
    options: InferenceOptions,
    *,
    is_restricted: bool,
) -> SampledResult:
    """Run batches of doubling length until the chains converge or the budget is exhausted."""
    chains, budget_ns = list(chains), options.effort * BUDGET_NS
    history: list[list[ChainBatch]] = [[] for _ in chains]

    def store_result(index: int, result: tuple[GibbsChain, ChainBatch]) -> None:
        chains[index] = result[0]
        history[index].append(result[1])

    def run_step(sweep_count: int) -> float:
        """Append one batch to each chain's history, and return its work."""
        initial_ns, is_remote = sum(chain.work_ns for chain in chains), isinstance(options.workers, Executor)
        tasks = [
            (chain, sweep_count, _SAMPLES_PER_BATCH // len(chains), stderr, is_remote) for chain in chains
        ]
        run_tasks(_run_batch, tasks, options.workers, store_result)
        step_ns = sum(chain.work_ns for chain in chains) - initial_ns
        advance(step_ns)
        return step_ns

    with limit_blas_threads(), show_progress(options.progress, PROGRESS_DESCRIPTION, budget_ns) as advance:
        stderr = None
        run_step(1)
        sweep_ns = run_step(1)
        history = [[] for _ in chains]
        batch_sweeps = max(_MIN_BATCH_SWEEPS, int(_MIN_BATCH_NS * len(chains) / sweep_ns))
        # Under a small budget, twelve batches must still fit.
        batch_sweeps = max(1, min(batch_sweeps, int(budget_ns / sweep_ns / (1.5 * _MIN_BATCH_COUNT))))
        while True:
            step_ns, stderr = run_step(batch_sweeps), None
            if len(history[0]) < _MIN_BATCH_COUNT:
                continue
            is_last = sum(chain.work_ns for chain in chains) + step_ns > budget_ns
            if is_last or len(history[0]) % 2 == 0:
                statistics = compute_edge_statistics(
                    [[batch.probabilities for batch in batches[1:]] for batches in history]
                )
                if is_last or _find_failure(statistics, batch_sweeps, TARGET_STDERR) is None:
                    break
            if len(history[0]) == 2 * _MIN_BATCH_COUNT:
                history = [
                    list(itertools.starmap(_merge_batches, itertools.batched(batches, 2, strict=True)))
                    for batches in history
                ]
                batch_sweeps *= 2
                stderr = squareform(statistics.stderr)
        advance(budget_ns)

    is_free = prior.find_free_pairs()
    sweep_count = batch_sweeps * len(history[0])
    failure = _find_failure(statistics, batch_sweeps, MAX_STDERR)
    if failure is None:
        verdict = format_converged_verdict(len(chains), float(statistics.stderr.max()))
    else:
        hint = (
            'use structure="general"' if is_restricted else "exclude variables that are derived from others"
        )
        verdict = (
            f"NOT CONVERGED: {len(chains)} independent Markov chains {failure}, so the estimates are "
            f"unreliable. Increase effort (currently {options.effort:g}), or {hint}."
        )
    diagnostics = frozendict(
        largest_stderr=float(statistics.stderr.max()),
        gap=statistics.gap,
        drift=statistics.drift,
        rhat=statistics.rhat,
        ess=statistics.ess,
        sweep_count=sweep_count,
        effort_used=sum(chain.work_ns for chain in chains) / BUDGET_NS,
    )
    return SampledResult(
        edge_probabilities=np.where(is_free, squareform(statistics.probabilities.clip(0, 1)), prior.required),
        stderr=squareform(statistics.stderr) * is_free,
        guarantee=Guarantee.MONTE_CARLO,
        convergence=Convergence(failure is None, verdict, diagnostics),
        precision_samples=[*batch.samples for batches in history for batch in batches[1:]],
        offsets=offsets,
        is_restricted=is_restricted,
    )


def _run_batch(
    chain: GibbsChain, sweep_count: int, sample_count: int, stderr: FloatArray | None, is_remote: bool
) -> tuple[GibbsChain, ChainBatch]:
    # An executor may run a task twice, and its arrays may arrive read-only.
    chain = copy.deepcopy(chain) if is_remote else chain
    samples, sample_count = [], min(sample_count, sweep_count)
    with limit_blas_threads():
        if not chain.work_ns:
            chain.warm_up()
        if stderr is not None:
            chain.adapt_rates(stderr)
        for index in range(sample_count):
            chain.run_sweeps((sweep_count + index) // sample_count)
            entries = chain.get_precision().ravel()
            indices = np.flatnonzero(entries != 0).astype(np.int32)
            samples.append(PrecisionSample(indices, entries[indices].astype(np.float32)))
    probabilities = squareform(chain.take_probability_sums(), checks=False) / sweep_count
    return chain, ChainBatch(probabilities.astype(np.float32), samples)


def _merge_batches(earlier: ChainBatch, later: ChainBatch) -> ChainBatch:
    return ChainBatch(
        (earlier.probabilities + later.probabilities) / 2, (earlier.samples + later.samples)[1::2]
    )


def _find_failure(statistics: EdgeStatistics, batch_sweeps: int, max_stderr: float) -> str | None:
    """Return the first convergence criterion that fails, as a predicate of the chains."""
    if not statistics.stderr.max() <= max_stderr:
        return (
            f"differ by up to {statistics.gap:.2f} on an edge, "
            f"with standard errors up to {statistics.stderr.max():.3f}"
        )
    if statistics.drift > _MAX_DRIFT:
        return f"still drift by up to {statistics.drift:.2f} on an edge"
    if batch_sweeps < _MIN_BATCH_SWEEPS:
        return "ran too few sweeps for the diagnostics to be valid"
    return None
