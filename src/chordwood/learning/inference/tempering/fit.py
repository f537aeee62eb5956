"""The posterior over decomposable graphs, estimated from the cold chains of independent ladders."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from chordwood.chordal.clique_tree import clique_tree
from chordwood.core.estimate import Guarantee
from chordwood.core.samples import Provenance
from chordwood.core.streams import Key, open_chain_stream
from chordwood.graph.graph import create_indexed_graph
from chordwood.learning.inference.batch_means import compute_effective_sample_size
from chordwood.learning.inference.result import (
    MAX_STDERR,
    POSTERIOR_SAMPLE_COUNT,
    PROGRESS_DESCRIPTION,
    TARGET_STDERR,
    Convergence,
    DecomposableResult,
    InferenceOptions,
    format_converged_verdict,
    pad_rows,
)
from chordwood.learning.inference.tempering.controller import TemperingController
from chordwood.learning.inference.tempering.diagnostics import LADDER_COUNT, ConvergenceDiagnostics
from chordwood.learning.inference.tempering.ladder import Ladder, unpack_edges
from chordwood.learning.inference.tempering.replica_exchange import MapEstimate
from chordwood.learning.models.base import CliqueCoefficients, Model
from chordwood.learning.models.score_cache import PROPOSAL_COUNT
from chordwood.learning.prior import GraphPrior
from chordwood.utils.progress import show_progress
from chordwood.utils.typing import IntArray, UInt64Array

# The budget of each ladder at `effort=1`.
_BUDGET_NS = 5e10
# A shorter run may miss a rare transition, so it must reach TARGET_STDERR and not only MAX_STDERR.
_SHORT_RUN_EFFORT = 0.01


@dataclass(frozen=True, kw_only=True)
class TemperedResult(DecomposableResult):
    """The output of parallel tempering. `samples` holds bit-packed adjacency matrices."""

    prior: GraphPrior
    key: Key
    map_estimate: MapEstimate
    samples: list[UInt64Array]

    @override
    def find_map_edges(self) -> IntArray:
        ladder = Ladder(self.model, self.prior, open_chain_stream(self.key, LADDER_COUNT))
        return ladder.refine_map_estimate(self.map_estimate)

    @override
    def sample_graphs(self) -> tuple[list[IntArray], Provenance]:
        return list(map(unpack_edges, self.samples)), Provenance("tempering", Guarantee.MONTE_CARLO)

    @override
    def compute_clique_coefficients(self) -> CliqueCoefficients:
        counts: Counter[tuple[Any, ...]] = Counter()
        for adjacency in self.samples:
            tree = clique_tree(create_indexed_graph(unpack_edges(adjacency), range(len(adjacency))))
            counts.update(tree.cliques)
            counts.subtract(tree.separators)
        vertex_sets = pad_rows([np.array(vertices, np.int64) for vertices in counts])
        return CliqueCoefficients(vertex_sets, np.array(list(counts.values())) / len(self.samples))


def fit_tempered(model: Model, prior: GraphPrior, options: InferenceOptions) -> TemperedResult:
    ladders = [Ladder(model, prior, open_chain_stream(options.key, index)) for index in range(LADDER_COUNT)]
    with show_progress(options.progress, PROGRESS_DESCRIPTION, 1) as advance:
        controller = TemperingController(ladders, options.effort * _BUDGET_NS, options.workers, advance)
        diagnostics, history = controller.run_windows()
        advance(1)
    ladders = controller.ladders
    # An edge that never changed state gets a standard error of one round.
    is_free = prior.find_free_pairs()
    stderr = np.maximum(diagnostics.stderr + diagnostics.stderr.T, is_free / diagnostics.round_count)
    statistics = frozendict(
        largest_stderr=float(stderr.max()),
        gap=diagnostics.max_cold_difference,
        rhat=diagnostics.rhat,
        ess=compute_effective_sample_size(diagnostics.probabilities, diagnostics.stderr),
        hot_gap=diagnostics.max_hot_difference,
        score_spread=diagnostics.score_spread,
        round_trips=diagnostics.round_trip_count,
        temperature_count=max(len(ladder.states.inverse_temperatures) for ladder in ladders),
        min_inverse_temperature=float(ladders[0].states.inverse_temperatures[-1]),
        proposal_count=sum(int(ladder.context.cache.counters[PROPOSAL_COUNT]) for ladder in ladders),
        effort_used=controller.mean_cost_ns / _BUDGET_NS,
    )
    samples = [*window.samples for windows in zip(*history, strict=True) for window in windows]
    sample_indices = np.unique(np.linspace(0, len(samples) - 1, POSTERIOR_SAMPLE_COUNT).astype(int))
    return TemperedResult(
        edge_probabilities=diagnostics.probabilities + diagnostics.probabilities.T,
        stderr=stderr,
        guarantee=Guarantee.MONTE_CARLO,
        convergence=Convergence(*_assess_convergence(diagnostics, options.effort), statistics),
        model=model,
        prior=prior,
        key=options.key,
        map_estimate=max((ladder.map_estimate for ladder in ladders), key=lambda estimate: estimate.score[0]),
        samples=[samples[index] for index in sample_indices],
    )


def _assess_convergence(diagnostics: ConvergenceDiagnostics, effort: float) -> tuple[bool, str]:
    reason = diagnostics.get_failure_reason(MAX_STDERR if effort >= _SHORT_RUN_EFFORT else TARGET_STDERR)
    if reason is None:
        max_stderr = max(diagnostics.stderr.max(), 1 / diagnostics.round_count)
        return True, format_converged_verdict(LADDER_COUNT, max_stderr)
    return False, (
        f"NOT CONVERGED: {LADDER_COUNT} independent Markov chains {reason}, so the estimates are unreliable. "
        f"Increase effort (currently {effort:g}), or use a small max_treewidth such as 2, "
        'structure="forest" or fewer variables.'
    )
