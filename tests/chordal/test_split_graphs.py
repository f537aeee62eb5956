import math

import numpy as np
import pytest

import chordwood as cw
from chordwood.chordal.split_graphs import (
    _count_partitions,
    _has_isolated_vertex,
    _Partition,
    compute_log_split_count,
)
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value
from tests.reference.chordal import (
    compute_z_score,
    count_split_partitions,
    encode_samples,
    enumerate_split_support,
    sample_split_graphs,
)


@pytest.mark.parametrize("connected", [True, False])
@pytest.mark.parametrize("n", [5, 6])
def test_split_sampler_is_uniform_on_split_graphs(n, connected):
    codes = encode_samples(sample_split_graphs(n, connected, 200_000, 0))
    assert compute_p_value(codes, enumerate_split_support(n, connected)) > MIN_P_VALUE


def test_chi_square_rejects_uncorrected_proposals():
    codes, partition_counts = np.array(list(count_split_partitions(5).items())).T
    proposals = np.random.default_rng(0).choice(codes, 200_000, p=partition_counts / partition_counts.sum())
    assert compute_p_value(proposals, enumerate_split_support(5, False)) < MAX_CONTROL_P_VALUE


def pack_bits(mask):
    return np.packbits(mask, axis=-1, bitorder="little").view("<u4")


@pytest.mark.parametrize("density", [0.003, 0.03, 0.5, 0.97, 0.997])
def test_count_partitions_handles_multiword_sets(density):
    vertex_count, rng = 96, np.random.default_rng(0)
    for _ in range(10):
        in_clique = rng.random(vertex_count) < 0.5
        cut = rng.random((in_clique.sum(), vertex_count - in_clique.sum())) < density
        matrix = np.outer(in_clique, in_clique)
        matrix[np.ix_(in_clique, ~in_clique)] = cut
        adjacency = pack_bits(np.triu(matrix | matrix.T, 1)).astype(np.int64).ravel()
        partition = _Partition(
            pack_bits(in_clique).astype(np.uint64), pack_bits(~in_clique).astype(np.uint64)
        )
        swaps = (cut.sum(1)[:, None] == cut) & ((~cut).sum(0) == ~cut)
        expected = 1 + (~cut.any(1)).sum() + cut.all(0).sum() + swaps.sum()
        assert _count_partitions(vertex_count, partition, adjacency) == expected
        assert _has_isolated_vertex(vertex_count, partition, adjacency) == (not cut.any(0).all())


def test_log_split_count_is_certified_and_matches_exact_count():
    estimate = cw.ChordalGraphs(401).log_partition()
    assert (estimate.guarantee, estimate.stderr) == ("certified", 0)
    assert compute_log_split_count(250) == pytest.approx(math.log(cw.ChordalGraphs(250).count()), rel=1e-14)


@pytest.mark.parametrize("n", [1, 6, 401, 1000])
def test_log_split_count_matches_integer_sum(n):
    expected = sum(math.comb(n, k) << k * (n - k) for k in range(n + 1))
    assert compute_log_split_count(n) == pytest.approx(math.log(expected), rel=1e-15)


@pytest.mark.parametrize("n", [401, 448])
def test_large_samples_have_expected_edge_count_and_treewidth(n):
    samples = cw.ChordalGraphs(n).sample(1000, rng=0)
    assert (samples.method, samples.guarantee) == ("split", "certified")
    weights = [math.comb(n, k) << k * (n - k) for k in range(n + 1)]
    expected = sum(weight * k * (n - 1) for k, weight in enumerate(weights)) / (2 * sum(weights))
    assert abs(compute_z_score(samples, samples.edge_counts, expected)) < 4.5
    assert abs(cw.clique_tree(samples[0]).treewidth - n / 2) < 10
    assert samples[0].edge_count == samples.edge_counts[0]
    assert not samples[:3].components().any()


@pytest.mark.parametrize(
    ("n", "options"),
    [(400, {}), (401, {"edge_weight": 2}), (401, {"edges": 900}), (401, {"max_treewidth": 300})],
)
def test_split_method_rejects_uncertified_distribution(n, options):
    with pytest.raises(cw.InputError, match="recursive"):
        cw.ChordalGraphs(n, **options).sample(method="split")


def test_exact_option_excludes_split_method():
    with pytest.raises(cw.InputError, match="certified"):
        cw.ChordalGraphs(401).sample(method="split", exact=True)
    with pytest.raises(cw.LimitError, match="split"):
        cw.ChordalGraphs(1000).sample(exact=True)
