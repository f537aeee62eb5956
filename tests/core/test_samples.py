"""`Samples`, the initial states of chains, and trivial graphs."""

import pickle

import networkx
import numpy as np
import pytest
import scipy.signal

import chordwood as cw
from chordwood.core.estimate import estimate_mean
from tests.reference.spanning import DEGENERATE_MULTIGRAPH, SMALL_GRAPHS

DISTRIBUTION_CLASSES = cw.SpanningTrees, cw.SpanningForests


@pytest.fixture(scope="module")
def samples():
    return cw.SpanningForests(DEGENERATE_MULTIGRAPH).sample(200, method="bernoulli", rng=0)


def test_getitem_returns_unweighted_spanning_graph(samples):
    for index, forest in enumerate(samples):
        assert (forest.vertices, forest.is_weighted) == (DEGENERATE_MULTIGRAPH.vertices, False)
        assert np.array_equal(forest.edges, DEGENERATE_MULTIGRAPH.edges[samples.edge_ids(index)])
        assert len(forest.edges) == samples.edge_counts[index]
    assert samples[-1] == samples[199]
    with pytest.raises(IndexError):
        samples[200]


def test_slice_survives_pickling(samples):
    sliced = pickle.loads(pickle.dumps(samples[150:10:-7]))
    assert isinstance(sliced, cw.Samples)
    assert list(sliced) == list(samples)[150:10:-7]
    assert np.array_equal(sliced.stats["trials"], samples.stats["trials"][150:10:-7])


def test_components_and_parents_match_networkx(samples):
    components, sizes, parents = samples.components(), samples.component_sizes(), samples.parents()
    for index, forest in enumerate(samples):
        reference_graph = networkx.empty_graph(10)
        reference_graph.add_edges_from(forest.edges.tolist())
        for component in map(list, networkx.connected_components(reference_graph)):
            assert set(components[index, component]) == {min(component)}
            assert set(sizes[index, component]) == {len(component)}
            assert (parents[index, component] == -1).sum() == 1
        parent_edges = {frozenset(edge) for edge in enumerate(parents[index].tolist()) if edge[1] >= 0}
        assert parent_edges == set(map(frozenset, reference_graph.edges))


def test_edge_frequencies_match_edge_ids(samples):
    counts = np.bincount(np.concatenate([samples.edge_ids(index) for index in range(200)]), minlength=13)
    assert np.array_equal(samples.edge_frequencies(), counts / 200)
    assert counts[4] == counts[8] == 0


def test_mean_of_independent_samples_has_classical_stderr(samples):
    values = np.random.default_rng(0).normal(size=(200, 2, 3))
    mean = samples.mean(values)
    assert mean.guarantee == "monte-carlo"
    assert mean.value == pytest.approx(values.mean(axis=0))
    assert mean.stderr == pytest.approx(values.std(axis=0, ddof=1) / np.sqrt(200))
    with pytest.raises(cw.InputError, match="200 samples"):
        samples.mean(values[1:])


def test_mean_of_chain_accounts_for_autocorrelation():
    series = scipy.signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(20_000, 20)), axis=0)
    assert estimate_mean(series, correlated=True).stderr.mean() == pytest.approx(
        10 / np.sqrt(20_000), rel=0.1
    )
    chain = cw.SpanningForests(cw.Graph.grid(6, 6)).mcmc(5000, thin=1, rng=0)
    assert chain.mean(chain.edge_counts).stderr > 4 * chain.edge_counts.std() / np.sqrt(5000)


@pytest.mark.parametrize("distribution_class", DISTRIBUTION_CLASSES)
@pytest.mark.parametrize(
    "graph", [cw.Graph([]), cw.Graph([], vertices=1), cw.Graph([(0, 0)]), cw.Graph([(0, 1)], 0)]
)
def test_graph_without_usable_edges_gives_empty_samples(distribution_class, graph):
    distribution = (
        distribution_class(graph, per_component=True)
        if distribution_class is cw.SpanningTrees
        else distribution_class(graph)
    )
    assert (distribution.count(), distribution.log_partition().value) == (1, 0)
    assert distribution.edge_probabilities().value.tolist() == [0] * len(graph.edges)
    for empty_samples in (
        distribution.mcmc(2),
        *(distribution.sample(2, method=name) for name in ("auto", *distribution_class.methods)),
    ):
        assert empty_samples.edge_counts.tolist() == [0, 0]
        assert empty_samples.parents().tolist() == [[-1] * len(graph.vertices)] * 2
        assert empty_samples.components().tolist() == [list(graph.vertices)] * 2
        assert list(empty_samples[0].vertices) == list(graph.vertices)


@pytest.mark.parametrize("distribution_class", DISTRIBUTION_CLASSES)
def test_sample_handles_zero_size_and_single_edge(distribution_class):
    distribution = distribution_class(cw.Graph([("a", 1)], log_weights=5))
    for method in "auto", *distribution_class.methods:
        assert len(distribution.sample(0, method=method).edge_counts) == 0
        assert distribution.sample(50, method=method, rng=0).edge_frequencies()[0] > 0.8


@pytest.mark.parametrize(
    ("distribution_class", "move"),
    [
        (DISTRIBUTION_CLASSES[0], "add-drop"),
        (DISTRIBUTION_CLASSES[1], "add-drop"),
        (DISTRIBUTION_CLASSES[1], "swap"),
    ],
)
@pytest.mark.parametrize("loops", [[], [(0, 0)]])
def test_mcmc_continues_from_start(distribution_class, move, loops):
    distribution = distribution_class(cw.Graph(loops + SMALL_GRAPHS["equal"].edges.tolist()))
    starts = distribution.sample(40, rng=0)
    for index, start in enumerate(starts):
        edge_ids = distribution.mcmc(1, move=move, thin=1, start=start, rng=index).edge_ids(0)
        assert len(set(edge_ids) ^ set(starts.edge_ids(index))) <= 2


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ([(0, 1), (1, 2), (2, 0), (2, 3)], "cycle"),
        ([(0, 1), (2, 3)], "not a spanning tree"),
        ([(1, 3)], r"\(1, 3\)"),
        ([(0, "z")], "'z'"),
    ],
)
def test_mcmc_rejects_start_outside_support(start, message):
    with pytest.raises(cw.InputError, match=message):
        cw.SpanningTrees(SMALL_GRAPHS["equal"]).mcmc(1, start=networkx.Graph(start))


def test_repr_shows_whether_graph_is_weighted():
    graph = networkx.les_miserables_graph()
    assert repr(cw.SpanningTrees(graph)) == "<SpanningTrees: 77 vertices, 254 edges, weighted>"
    assert (
        repr(cw.SpanningForests(graph, weight=None))
        == "<SpanningForests: 77 vertices, 254 edges, unweighted>"
    )
