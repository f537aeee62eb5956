"""Every method, option and move of `ChordalGraphs` against exact values, and the error bound of `split`."""

import math
from fractions import Fraction
from itertools import product

import numpy as np

import chordwood as cw
from chordwood.chordal.estimation import estimate_log_acceptance
from chordwood.chordal.recursive.sampler import RecursiveSampler
from chordwood.chordal.recursive.strata import tune_stratum
from chordwood.core.streams import make_key
from tests.reference.chi_square import MIN_P_VALUE, compute_p_value
from tests.reference.chordal import (
    compute_degrees,
    compute_z_score,
    count_leaves,
    create_stratified_distribution,
    decode_graph,
    encode_samples,
    enumerate_split_support,
    enumerate_support,
    sample_split_graphs,
)
from validation.verdict import Verdict, check_distribution, check_negative_control

MAX_Z_SCORE = 4.5
DERIVATIVE_STEP = 1e-5


def format_options(n, **options):
    return ", ".join([f"n = {n:,}", *(f"{name}={value}" for name, value in options.items())])


def sample_codes(distribution, sample_count, seed=0):
    return np.concatenate([encode_samples(batch) for batch in distribution.batches(sample_count, rng=seed)])


def check_z_score(description, z_score):
    return Verdict(description, f"{z_score:+.2f} standard errors", abs(z_score) < MAX_Z_SCORE)


def check_p_values(description, p_values, sample_count):
    result = (
        f"minimum p = {min(p_values):.2g} of {len(p_values)} distributions, {sample_count:,} samples each"
    )
    return Verdict(description, result, min(p_values) > MIN_P_VALUE)


def iter_supports(n, **choices):
    """Yield each combination of options whose support has at least two graphs, with that support."""
    for values in product(range(1, n), [True, False], *choices.values()):
        options = dict(zip(["max_treewidth", "connected", *choices], values, strict=True))
        if len(support := enumerate_support(n, **options)) > 1:
            yield options, support


def check_recursive_sampler():
    for n in 5, 6:
        for name, values, sample_count in (
            ("edge_weight", [1, 0.4, 2], 500_000),
            ("edges", range(16), 100_000),
        ):
            p_values = [
                compute_p_value(sample_codes(cw.ChordalGraphs(n, **options), sample_count, seed), support)
                for seed, (options, support) in enumerate(iter_supports(n, **{name: values}))
            ]
            description = f"recursive, n = {n}, each treewidth, connected or not, by {name}"
            yield check_p_values(description, p_values, sample_count)
    sample_count = 8_000_000
    for options in {}, {"max_treewidth": 4, "connected": False, "edge_weight": 1.5}:
        codes = sample_codes(cw.ChordalGraphs(7, **options), sample_count)
        p_value = compute_p_value(codes, enumerate_support(7, **options))
        yield check_distribution(f"recursive, {format_options(7, **options)}", p_value, sample_count)
    sample_count = 2_000_000
    codes = sample_codes(cw.ChordalGraphs(6, edge_weight=1.03), sample_count)
    p_value = compute_p_value(codes, enumerate_support(6))
    yield check_negative_control("recursive, n = 6, with an edge weight 3% too high,", p_value, sample_count)
    sample_count = 1_000_000
    for edges, connected, boundaries, weights in (12, True, [3, 4], [2, 1, 0.6]), (8, False, [3], [1, 0.7]):
        options = {"edges": edges, "connected": connected}
        codes = sample_codes(create_stratified_distribution(7, boundaries, weights, **options), sample_count)
        p_value = compute_p_value(codes, enumerate_support(7, **options))
        yield check_distribution(
            f"recursive, stratified, {format_options(7, **options)}", p_value, sample_count
        )


def check_chains():
    sample_count = 30_000
    for n, move in product([5, 6], ["simplicial", "edge"]):
        p_values = []
        for seed, (options, support) in enumerate(iter_supports(n, edge_weight=[1, 0.6])):
            if not (move == "edge" and options["connected"] and options["max_treewidth"] == 1):
                samples = cw.ChordalGraphs(n, **options).mcmc(sample_count, move=move, thin=300, rng=seed)
                p_values.append(compute_p_value(encode_samples(samples), support))
        description = f"move {move}, n = {n}, each treewidth, connected or not, weighted or not"
        yield check_p_values(description, p_values, sample_count)
    sample_count, p_values = 20_000, []
    for seed, (options, support) in enumerate(iter_supports(6, simplicial_count=[3, 4], edge_weight=[0.8])):
        del options["simplicial_count"]
        distribution, start = cw.ChordalGraphs(6, **options), decode_graph(min(support), 6)
        samples = distribution.mcmc(sample_count, thin=600, start=start, keep_simplicial_count=True, rng=seed)
        p_values.append(compute_p_value(encode_samples(samples), support))
    yield check_p_values("keep_simplicial_count, n = 6, 3 or 4 simplicial vertices", p_values, sample_count)


def compute_log_partition(n, treewidth, **options):
    return cw.ChordalGraphs(n, max_treewidth=treewidth, **options).log_partition().value


def check_moments():
    # With c(n) connected graphs on n vertices, the mean number of leaves is n(n - 1) c(n - 1) / c(n).
    for n, treewidth, sample_count in (500, 2, 20_000), (300, 5, 20_000), (20_000, 3, 500):
        samples = cw.ChordalGraphs(n, max_treewidth=treewidth).sample(sample_count, rng=0)
        ratio = math.exp(compute_log_partition(n - 1, treewidth) - compute_log_partition(n, treewidth))
        z_score = compute_z_score(samples, count_leaves(samples), n * (n - 1) * ratio)
        yield check_z_score(f"mean leaf count, {format_options(n, max_treewidth=treewidth)}", z_score)
    for n, treewidth, weight in (200, None, 1), (150, None, 0.1), (1000, 20, 1), (3000, 5, 0.5):
        upper_value, lower_value = (
            compute_log_partition(n, treewidth, edge_weight=weight * math.exp(step))
            for step in (DERIVATIVE_STEP, -DERIVATIVE_STEP)
        )
        options = {"max_treewidth": treewidth, "edge_weight": weight}
        samples = cw.ChordalGraphs(n, **options).sample(3000, rng=0)
        expected = (upper_value - lower_value) / (2 * DERIVATIVE_STEP)
        z_score = compute_z_score(samples, samples.edge_counts, expected)
        yield check_z_score(f"mean edge count, {format_options(n, **options)}", z_score)

    # A universal vertex belongs to every separator, so this tests separator sampling in large cliques.
    n, treewidth, weight = 40, 30, 6
    options = {"max_treewidth": treewidth, "edge_weight": weight}
    samples = cw.ChordalGraphs(n, **options).sample(50_000, rng=0)
    log_ratio = compute_log_partition(n - 1, treewidth - 1, connected=False, edge_weight=weight)
    log_ratio -= compute_log_partition(n, treewidth, edge_weight=weight)
    universal_counts = (compute_degrees(samples) == n - 1).sum(axis=1)
    z_score = compute_z_score(samples, universal_counts, n * weight ** (n - 1) * math.exp(log_ratio))
    yield check_z_score(f"mean universal vertex count, {format_options(n, **options)}", z_score)


def estimate_log_count(sampler, seed):
    log_acceptance, stderr = estimate_log_acceptance(sampler, make_key(seed), None, False)
    return sampler.log_proposal_mass + log_acceptance, stderr


def check_fixed_edges():
    n, edges = 50, 100
    distribution = cw.ChordalGraphs(n, edges=edges)
    stratified_distribution = create_stratified_distribution(n, [5, 7], [0.6, 0.45, 0.35], edges=edges)
    expected = n * (n - 1) * cw.ChordalGraphs(n - 1, edges=edges - 1).count() / distribution.count()
    for name, variant in ("tuned", distribution), ("stratified", stratified_distribution):
        samples = variant.sample(5000, rng=0)
        z_score = compute_z_score(samples, count_leaves(samples), expected)
        yield check_z_score(f"mean leaf count, n = {n}, edges={edges}, {name}", z_score)
    log_count, stderr = estimate_log_count(distribution._recursive_sampler, 0)
    z_score = (log_count - math.log(distribution.count())) / stderr
    yield check_z_score(f"estimated log count, n = {n}, edges={edges}", z_score)

    # The bimodal case exceeds the limit of exact counting, so two stratifications are compared.
    distribution = cw.ChordalGraphs(200, edges=500)
    estimate, constraints = distribution.log_partition(rng=0), distribution._constraints
    clique_sizes = range(4, constraints.max_clique_size + 1)
    strata = [tune_stratum(constraints, clique_size, clique_size, -1.0, 0.5) for clique_size in clique_sizes]
    log_count, stderr = estimate_log_count(RecursiveSampler(constraints, strata, mean_trials=300), 1)
    z_score = (estimate.value - log_count) / math.hypot(estimate.stderr, stderr)
    yield check_z_score("estimated log count, n = 200, edges=500, by two stratifications", z_score)


def check_split_sampler():
    sample_count = 2_000_000
    for n, connected in product([5, 6], [True, False]):
        codes = encode_samples(sample_split_graphs(n, connected, sample_count, 0))
        p_value = compute_p_value(codes, enumerate_split_support(n, connected))
        description = f"split, n = {n}, connected={connected}, uniform on split graphs"
        yield check_distribution(description, p_value, sample_count)
    print("\n| n | log₂ of the non-split fraction | log₂ of its leading term |\n| --- | --- | --- |")
    log_fractions, differences = [], []
    for n in 100, 150, 200, 250, 300, 350, 400:
        partition_counts = [math.comb(n, k) << k * (n - k) for k in range(n + 1)]
        graph_count = cw.ChordalGraphs(n, connected=False).count()
        log_fractions.append(math.log2(Fraction(graph_count - sum(partition_counts), graph_count)))
        # An edge in the independent set between nested neighborhoods, or a non-edge in the clique between
        # disjoint ones. By symmetry the latter is half as frequent as the former.
        leading_term = sum(
            Fraction(3 * weight * math.comb(n - k, 2) * 3**k, 4**k)
            for k, weight in enumerate(partition_counts)
        )
        log_leading_term = math.log2(leading_term / graph_count)
        differences.append(abs(log_fractions[-1] - log_leading_term))
        print(f"| {n} | {log_fractions[-1]:.2f} | {log_leading_term:.2f} |")
    description = "fraction of chordal graphs that are not split, n = 400"
    yield Verdict(description, f"2^{log_fractions[-1]:.1f}", log_fractions[-1] < -60)
    description = "the non-split fraction matches its leading term, n = 100 to 400"
    yield Verdict(description, f"within {max(differences):.2g} bits", max(differences) < 0.1)


def run_checks():
    for run_checks in (
        check_recursive_sampler,
        check_chains,
        check_moments,
        check_fixed_edges,
        check_split_sampler,
    ):
        yield from run_checks()
