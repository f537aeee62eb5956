"""The interface that all three distributions share."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import chordwood as cw

pytestmark = pytest.mark.parametrize(
    "distribution",
    [cw.SpanningTrees(cw.Graph.complete(5)), cw.SpanningForests(cw.Graph.complete(5)), cw.ChordalGraphs(5)],
    ids=lambda distribution: type(distribution).__name__,
)


def test_mcmc_accepts_auto_and_each_listed_move(distribution):
    assert isinstance(distribution, cw.Distribution)
    for move in "auto", *distribution.moves:
        samples = distribution.mcmc(3, move=move, rng=0, workers=1)
        assert (len(samples), samples.guarantee) == (3, "monte-carlo")
        assert samples.method == (distribution.moves[0] if move == "auto" else move)


@pytest.mark.parametrize("name", ["count", "log_partition", "edge_probabilities"])
def test_exact_quantities_accept_and_validate_workers(distribution, name):
    compute = getattr(distribution, name)
    with ThreadPoolExecutor(2) as executor:
        for workers in executor, -1, 1:
            assert np.array_equal(compute(workers=workers), compute())
    with pytest.raises(cw.InputError, match="workers"):
        compute(workers=0)


def test_edge_frequencies_match_edge_probabilities(distribution):
    probabilities = np.asarray(distribution.edge_probabilities())
    frequencies = distribution.sample(4000, rng=0).edge_frequencies()
    assert probabilities.shape == frequencies.shape == (10,)
    assert (
        np.abs(frequencies - probabilities) < 5 * np.sqrt(probabilities * (1 - probabilities) / 4000)
    ).all()


def test_index_arrays_are_int64(distribution):
    samples = distribution.sample(2, rng=0)
    arrays = samples.edge_list(), samples.edge_counts, samples.components(), samples[0].edges
    assert {array.dtype for array in arrays} == {np.dtype(np.int64)}
