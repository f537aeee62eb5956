from itertools import product

import networkx as nx
import numpy as np
import pytest

import chordwood as cw
from chordwood.chordal.mcmc.validation import count_simplicial_vertices
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value
from tests.reference.chordal import (
    compute_z_score,
    decode_graph,
    encode_samples,
    enumerate_support,
    run_published_chain,
)

OPTIONS = [
    {},
    {"max_treewidth": 2},
    {"max_treewidth": 1, "connected": False},
    {"max_treewidth": 3, "edge_weight": 1.5},
    {"connected": False, "edge_weight": 0.6},
]


@pytest.mark.parametrize("move", ["simplicial", "edge"])
@pytest.mark.parametrize("n", [5, 6])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_mcmc_matches_enumeration(move, n, options):
    samples = cw.ChordalGraphs(n, **options).mcmc(15_000, move=move, thin=250, rng=0)
    assert (samples.method, samples.guarantee) == (move, "monte-carlo")
    assert compute_p_value(encode_samples(samples), enumerate_support(n, **options)) > MIN_P_VALUE


@pytest.mark.parametrize(
    ("options", "simplicial_count"), [({"max_treewidth": 1}, 3), ({"edges": 5}, 4), ({}, 3)]
)
def test_keep_simplicial_count_matches_enumeration(options, simplicial_count):
    support = enumerate_support(6, **options, simplicial_count=simplicial_count)
    distribution, start = cw.ChordalGraphs(6, **options), decode_graph(min(support), 6)
    samples = distribution.mcmc(8000, thin=1000, start=start, keep_simplicial_count=True, rng=0)
    assert compute_p_value(encode_samples(samples), support) > MIN_P_VALUE


@pytest.mark.parametrize("n", [5, 6])
def test_chi_square_rejects_published_chain(n):
    codes = run_published_chain(n, 2, 15_000, 100, np.random.default_rng(0))
    assert compute_p_value(codes, enumerate_support(n, 2)) < MAX_CONTROL_P_VALUE


@pytest.mark.parametrize("move", ["simplicial", "edge"])
@pytest.mark.parametrize(("n", "treewidth", "connected"), [(70, 3, True), (70, None, True), (130, 4, False)])
def test_mcmc_preserves_stationary_distribution(move, n, treewidth, connected):
    distribution = cw.ChordalGraphs(n, max_treewidth=treewidth, connected=connected, edge_weight=0.8)
    initial_states = distribution.sample(200, rng=0)
    final_states = [
        distribution.mcmc(1, move=move, thin=20_000, start=start, rng=seed)[0]
        for seed, start in enumerate(initial_states)
    ]
    assert all(cw.clique_tree(state).treewidth <= (treewidth or n) for state in final_states)
    differences = initial_states.edge_counts - [state.edge_count for state in final_states]
    assert abs(compute_z_score(initial_states, differences, 0)) < 4.5


def test_keep_simplicial_count_works_without_start():
    samples = cw.ChordalGraphs(80, max_treewidth=3).mcmc(30, keep_simplicial_count=True, rng=0)
    assert len({count_simplicial_vertices(cw.clique_tree(graph)) for graph in samples}) == 1
    assert len(set(samples)) == 30


def test_mcmc_honors_seed_thin_and_start():
    distribution = cw.ChordalGraphs(9, max_treewidth=2)
    assert list(distribution.mcmc(9, rng=1)[:4]) == list(distribution.mcmc(4, rng=1, progress=True))
    assert distribution.mcmc(2, move="edge", rng=1).stats["steps"].tolist() == [36, 36]
    path = nx.path_graph([3, 1, 4, 0, 5, 2, 6, 8, 7])
    state = distribution.mcmc(1, move="edge", thin=1, start=path, rng=0)[0]
    assert nx.symmetric_difference(state.to_networkx(), path).number_of_edges() <= 1
    assert len(distribution.mcmc(1, start=nx.path_graph("abcdefghi"), rng=0)) == 1


@pytest.mark.parametrize(
    ("n", "connected", "move"), [*product([1, 2], [True, False], ["simplicial", "edge"])]
)
def test_mcmc_covers_support_on_one_or_two_vertices(n, connected, move):
    samples = cw.ChordalGraphs(n, connected=connected).mcmc(50, move=move, rng=0)
    assert set(encode_samples(samples)) == set(enumerate_support(n, connected=connected))
