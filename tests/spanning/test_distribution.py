"""The interface that `SpanningTrees` and `SpanningForests` share."""

from typing import get_args

import numpy as np
import pytest

import chordwood as cw
from chordwood.spanning.forests.distribution import ForestMethod, ForestMove
from chordwood.spanning.samples import create_sampled_forest
from chordwood.spanning.trees.distribution import TreeMethod, TreeMove
from tests.reference.spanning import SMALL_GRAPHS

parametrize_classes = pytest.mark.parametrize("distribution_class", [cw.SpanningTrees, cw.SpanningForests])


@parametrize_classes
def test_graph_is_read_only(distribution_class):
    graph = cw.Graph([(0, 0), (0, 1)])
    distribution = distribution_class(graph)
    assert distribution.graph is graph
    with pytest.raises(AttributeError):
        distribution.graph = cw.Graph.complete(3)


@pytest.mark.parametrize(
    ("alias", "expected"),
    [
        (TreeMethod, cw.SpanningTrees.methods),
        (TreeMove, cw.SpanningTrees.moves),
        (ForestMethod, cw.SpanningForests.methods),
        (ForestMove, cw.SpanningForests.moves),
    ],
)
def test_literal_type_lists_every_choice(alias, expected):
    assert get_args(alias.__value__) == expected


@parametrize_classes
@pytest.mark.parametrize("name", ["count", "log_partition", "edge_probabilities"])
@pytest.mark.parametrize("graph", [cw.Graph([], vertices=1), cw.Graph.complete(4), cw.Graph.grid(3, 3)])
def test_exact_computation_validates_workers(distribution_class, name, graph):
    compute_value = getattr(distribution_class(graph), name)
    assert np.array_equal(compute_value(workers=-1), compute_value(workers=1))
    with pytest.raises(cw.InputError, match=r"workers.*not 0"):
        compute_value(workers=0)


@pytest.mark.parametrize(
    ("distribution_class", "move", "expected_thin"),
    [
        (cw.SpanningTrees, "add-drop", 4),
        (cw.SpanningForests, "add-drop", 12),
        (cw.SpanningForests, "swap", 12),
    ],
)
def test_default_thin_matches_documentation(distribution_class, move, expected_thin):
    distribution = distribution_class(cw.Graph([*cw.Graph.grid(3, 3).edges.tolist(), (0, 0)]))
    expected = distribution.mcmc(20, move=move, thin=expected_thin, rng=0)
    assert np.array_equal(distribution.mcmc(20, move=move, rng=0).all_edge_ids(), expected.all_edge_ids())
    assert f'"{move}"' in distribution_class.__doc__


@parametrize_classes
def test_auto_move_is_add_drop(distribution_class):
    assert distribution_class(cw.Graph.grid(3, 3)).mcmc(1, move="auto", rng=0).method == "add-drop"


@parametrize_classes
def test_edgeless_graph_is_exact_for_every_method_and_move(distribution_class):
    distribution = distribution_class(cw.Graph([(0, 0)]))
    results = [(method, distribution.sample(2, method=method, exact=True)) for method in distribution.methods]
    results += [(move, distribution.mcmc(2, move=move)) for move in distribution.moves]
    for name, samples in results:
        assert (samples.method, samples.guarantee, samples.edge_counts.tolist()) == (name, "exact", [0, 0])


@parametrize_classes
def test_index_arrays_are_int64(distribution_class):
    samples = distribution_class(cw.Graph.grid(3, 3)).sample(4, rng=0)
    for array in samples.all_edge_ids(), samples.edge_ids(0), samples.parents(), samples.edge_list():
        assert array.dtype == np.int64
    assert samples._unpack_endpoints().dtype == np.int32


@pytest.mark.parametrize("edge_ids", [[0, 2, 3, 7], [1, 2, 3, 7]])
def test_chain_resumes_with_parallel_edge_of_sampled_forest(edge_ids):
    graph = SMALL_GRAPHS["equal"]
    start = create_sampled_forest(graph, np.array(edge_ids))
    assert start == cw.Graph(graph.edges[edge_ids], vertices=graph.vertices)
    for seed in range(20):
        state = cw.SpanningTrees(graph).mcmc(1, thin=1, start=start, rng=seed).edge_ids(0)
        assert len(set(state) ^ set(edge_ids)) <= 2
