"""The contract of `BudgetedSampler.try_fill_samples`, for every implementation."""

import copy

import numpy as np
import pytest

import chordwood as cw
from chordwood.core.budget import BUDGET_EXCEEDED
from chordwood.core.streams import make_key, open_stream
from chordwood.spanning.forests.cftp.coupling import BoundingCftpSampler, LowerCftpSampler
from chordwood.spanning.forests.cftp.systematic_scan import SweepCftpSampler
from chordwood.spanning.forests.rejection.bernoulli import BernoulliSampler
from chordwood.spanning.forests.rejection.tree_rejection import TreeRejectionSampler
from chordwood.spanning.walks.aldous_broder import AldousBroderSampler
from chordwood.spanning.walks.wilson import WilsonSampler

SMALL_LATTICE, LARGE_LATTICE = cw.Graph.grid(2, 3), cw.Graph.grid(9, 9)
SAMPLE_COUNT = 200


def run_try_fill(sampler, continue_on_failure):
    buffer, stats = np.empty((SAMPLE_COUNT, sampler.width), np.int32), np.zeros(SAMPLE_COUNT, np.int64)
    return (
        sampler.try_fill_samples(buffer, stats, open_stream(make_key(0)), continue_on_failure),
        buffer,
        stats,
    )


@pytest.mark.parametrize(
    ("sampler_class", "graph"),
    [
        (WilsonSampler, SMALL_LATTICE),
        (WilsonSampler, LARGE_LATTICE),
        (AldousBroderSampler, SMALL_LATTICE),
        (BernoulliSampler, LARGE_LATTICE),
        (TreeRejectionSampler, SMALL_LATTICE),
        (LowerCftpSampler, SMALL_LATTICE),
        (BoundingCftpSampler, SMALL_LATTICE),
        (SweepCftpSampler, SMALL_LATTICE),
    ],
)
def test_try_fill_counts_steps_and_continues_only_on_request(sampler_class, graph):
    sampler = sampler_class(graph)
    if sampler_class is SweepCftpSampler:
        sampler.initial_horizon = 2
    total_steps, expected_buffer, expected_stats = run_try_fill(sampler, False)
    assert total_steps >= expected_stats.sum() >= SAMPLE_COUNT
    assert sampler.run_pilot(4, 1e9).cost > 0

    limited_sampler = copy.copy(sampler)
    limited_sampler.budget = total_steps // SAMPLE_COUNT // (4 if "cftp" in sampler.method else 1)
    continued_steps, buffer, stats = run_try_fill(limited_sampler, True)
    is_complete = stats != BUDGET_EXCEEDED
    assert 1 < is_complete.sum() < SAMPLE_COUNT - 1
    assert stats.all()
    # Dai's samplers start their first run at time -budget, so their samples depend on the budget.
    if sampler_class not in (LowerCftpSampler, BoundingCftpSampler):
        assert np.array_equal(stats[is_complete], expected_stats[is_complete])
        assert np.array_equal(buffer[is_complete], expected_buffer[is_complete])

    stopped_steps, _, stats = run_try_fill(limited_sampler, False)
    assert np.count_nonzero(stats == BUDGET_EXCEEDED) == 1
    assert 0 < stopped_steps < continued_steps
