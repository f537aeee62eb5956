import math
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, product

import networkx as nx
import pytest

import chordwood as cw
from chordwood.chordal import counting
from chordwood.core.workers import run_tasks
from tests.reference.chordal import count_by_recurrence, enumerate_chordal_graphs, enumerate_support

# From the algorithm of Hébert-Johnson, Lokshtanov and Vigoda (arXiv:2308.09703). The unbounded counts are
# OEIS A007134 and A058862.
PUBLISHED_COUNTS = [
    (12, None, 4818917841228328, 5165908492061926),
    (20, None, 149881423568752945444616261913109046421, 151606560532227222814194950079320477024),
    (20, 1, 262144000000000000000000, 486909744862576654283616),
    (20, 2, 340205021839277765541714721230, 411590461333296147526584538256),
    (20, 3, 781281685114494185900649749313340, 859626606541851081137223571672141),
    (20, 4, 114430068145510277904875689116987405, 120928766503254220749954796698333616),
]


@pytest.fixture
def recorded_workers(monkeypatch):
    arguments = []

    def record_workers(function, tasks, workers, on_result):
        arguments.append(workers)
        run_tasks(function, tasks, workers, on_result)

    monkeypatch.setattr(counting, "run_tasks", record_workers)
    return arguments


def test_reference_enumeration_matches_networkx():
    pairs = list(combinations(range(5), 2))
    edge_sets = (edges for edge_count in range(len(pairs) + 1) for edges in combinations(pairs, edge_count))
    expected = [edges for edges in edge_sets if nx.is_chordal(nx.Graph(list(edges)))]
    assert sorted(enumerate_chordal_graphs(5)) == sorted(expected)


@pytest.mark.parametrize(("n", "treewidth", "connected_count", "total_count"), PUBLISHED_COUNTS)
def test_count_matches_published_values(n, treewidth, connected_count, total_count):
    assert cw.ChordalGraphs(n, max_treewidth=treewidth).count() == connected_count
    assert cw.ChordalGraphs(n, max_treewidth=treewidth, connected=False).count() == total_count


@pytest.mark.parametrize(("n", "connected"), [*product(range(1, 7), [True, False])])
def test_counts_and_log_partition_match_enumeration(n, connected):
    for treewidth, edges, weight in product([None, *range(n)], [None, *range(math.comb(n, 2) + 2)], [1, 0.3]):
        options = {"max_treewidth": treewidth, "connected": connected, "edges": edges, "edge_weight": weight}
        distribution, support = cw.ChordalGraphs(n, **options), enumerate_support(n, **options)
        assert distribution.count() == len(support)
        assert distribution.count_by_edges() == Counter(map(int.bit_count, support))
        estimate = distribution.log_partition()
        assert (estimate.guarantee, estimate.stderr) == ("exact", 0)
        assert math.exp(estimate.value) == pytest.approx(sum(support.values()), rel=1e-12)


@pytest.mark.parametrize(
    ("n", "treewidth", "connected"), [(45, None, True), (40, None, False), (90, 6, True)]
)
def test_count_matches_integer_recurrence(n, treewidth, connected):
    graph_count = cw.ChordalGraphs(n, max_treewidth=treewidth, connected=connected).count()
    assert type(graph_count) is int
    assert graph_count == count_by_recurrence(n, treewidth, connected)


@pytest.mark.parametrize("n", [2, 100, 1100])
def test_count_matches_cayley_formula(n):
    assert cw.ChordalGraphs(n, max_treewidth=1).count() == n ** (n - 2)
    assert cw.ChordalGraphs(n, edges=n - 1).count() == n ** (n - 2)


@pytest.mark.parametrize(("n", "k"), [(60, 2), (30, 5), (20, 17)])
def test_count_matches_k_tree_formula(n, k):
    graph_count = cw.ChordalGraphs(n, max_treewidth=k, edges=k * n - math.comb(k + 1, 2)).count()
    assert graph_count == math.comb(n, k) * (k * (n - k) + 1) ** (n - k - 2)


@pytest.mark.parametrize(("n", "treewidth", "connected"), [(24, None, True), (40, 3, False)])
def test_count_by_edges_sums_to_partition_function(n, treewidth, connected):
    distribution = cw.ChordalGraphs(n, max_treewidth=treewidth, connected=connected)
    assert sum(distribution.count_by_edges().values()) == distribution.count()
    total_weight = sum(count * 3**edges for edges, count in distribution.count_by_edges().items())
    assert total_weight == count_by_recurrence(n, treewidth, connected, edge_weight=3)


def test_zero_edge_weight_allows_only_the_empty_graph():
    assert cw.ChordalGraphs(5, edge_weight=0).count() == 0
    distribution = cw.ChordalGraphs(5, edge_weight=0, connected=False)
    assert (distribution.count(), distribution.sample(2, rng=0).edge_counts.tolist()) == (1, [0, 0])
    assert distribution.log_partition().value == pytest.approx(0, abs=1e-12)


def test_count_uses_threads_only_for_large_inputs(recorded_workers):
    cw.ChordalGraphs(60).count(workers=2)
    assert len({cw.ChordalGraphs(200).count(workers=workers) for workers in (1, 2, -1)}) == 1
    assert recorded_workers == [1, 1, 2, -1]


def test_counts_run_on_process_pool(monkeypatch, recorded_workers):
    expected = cw.ChordalGraphs(20).count_by_edges(workers=1)
    monkeypatch.setattr(counting, "_OPERATIONS_PER_TASK", 4e5)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert cw.ChordalGraphs(20).count_by_edges(workers=pool) == expected
        assert cw.ChordalGraphs(20).count(workers=pool) == sum(expected.values())
        assert cw.ChordalGraphs(20, edges=50).count(workers=pool) == expected[50]
    assert recorded_workers == [1, pool, pool, pool]
