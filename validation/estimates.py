"""Over many seeds, about 95% of the estimates lie within two standard errors of the exact value."""

from functools import partial

import networkx
import numpy as np

import chordwood as cw
from chordwood.spanning.forests.monte_carlo import estimate_edge_probabilities, estimate_log_partition
from validation.verdict import Verdict

SEED_COUNT, BIAS_SEED_COUNT = 200, 12
# With 200 seeds, a true coverage of 95% is measured below 90% about once in a thousand runs.
MIN_COVERAGE, MAX_COVERAGE = 0.9, 0.99
MAX_BIAS_Z_SCORE = 4


def check_coverage(description, estimates, expected, max_coverage=MAX_COVERAGE):
    coverage = np.mean(
        [np.abs(estimate.value - expected) <= 2 * estimate.stderr + 1e-12 for estimate in estimates]
    )
    measurement = f"{coverage:.1%} within two standard errors, {len(estimates)} seeds"
    return Verdict(description, measurement, MIN_COVERAGE <= coverage <= max_coverage)


def generate_graphs():
    """Yield graphs with their maximum coverage. Errors are conservative for probabilities near 0 or 1."""
    lattice, sample_normal = cw.Graph.grid(6, 6), np.random.default_rng(0).normal
    yield "a 6×6 lattice", lattice, MAX_COVERAGE
    yield "the karate club", cw.as_graph(networkx.karate_club_graph()), MAX_COVERAGE
    yield "a lattice, N(3, 1)", lattice.with_weights(log_weights=sample_normal(3, 1, 60)), MAX_COVERAGE
    yield "a lattice, N(-2, 1)", lattice.with_weights(log_weights=sample_normal(-2, 1, 60)), 1
    yield "K9, N(0, 30²)", cw.Graph.complete(9).with_weights(log_weights=sample_normal(0, 30, 36)), 1


def run_checks():
    generators = np.random.default_rng(0).spawn(SEED_COUNT)
    for name, graph, max_coverage in generate_graphs():
        forests = cw.SpanningForests(graph)
        estimates = [estimate_log_partition(graph, 1, generator) for generator in generators]
        expected = forests.log_partition().value
        yield check_coverage(f"log_partition of {name}, shortest run", estimates, expected, max_coverage)
        estimates = [estimate_edge_probabilities(graph, 1, generator, 1, False) for generator in generators]
        expected = forests.edge_probabilities().value
        yield check_coverage(f"edge_probabilities of {name}, shortest run", estimates, expected, max_coverage)

    for name, graph in ("K100", cw.Graph.complete(100)), ("an 8×60 lattice", cw.Graph.grid(8, 60, weight=2)):
        estimates = [
            estimate_log_partition(graph, 4000, generator) for generator in generators[:BIAS_SEED_COUNT]
        ]
        expected = cw.SpanningForests(graph).log_partition().value
        z_scores = [(estimate.value - expected) / estimate.stderr for estimate in estimates]
        z_score = sum(z_scores) / np.sqrt(len(z_scores))
        measurement = f"z-score {z_score:.1f} for the mean of {len(estimates)} runs"
        yield Verdict(f"log_partition of {name} is unbiased", measurement, abs(z_score) < MAX_BIAS_Z_SCORE)

    forests = cw.SpanningForests(cw.Graph.grid(6, 6))
    expected = forests.edge_probabilities().value.sum()
    for name, generate_samples in (
        ("independent samples", partial(forests.sample, 500)),
        ("the add-drop chain, thin=5", partial(forests.mcmc, 5000, thin=5)),
        ("the swap chain", partial(forests.mcmc, 1000, move="swap")),
    ):
        batches = (generate_samples(rng=generator) for generator in generators)
        estimates = [samples.mean(samples.edge_counts) for samples in batches]
        yield check_coverage(f"Samples.mean over {name}", estimates, expected)
