import pickle

import networkx
import numpy as np
import pandas
import pytest
import scipy.sparse

import chordwood as cw


@pytest.mark.parametrize(
    ("edges", "vertices", "labels", "indices"),
    [
        ([(2, 0), (0, 1)], None, [0, 1, 2], [[2, 0], [0, 1]]),
        (np.array([(2, 0), (0, 1)]), None, [0, 1, 2], [[2, 0], [0, 1]]),
        (np.array([(5, 1), (1, 2)]), None, [5, 1, 2], [[0, 1], [1, 2]]),
        ([("1", 1), (1, (0, 1)), (None, 2.5)], None, ["1", 1, (0, 1), None, 2.5], [[0, 1], [1, 2], [3, 4]]),
        ([(True, False)], None, [True, False], [[0, 1]]),
        ([(1, 2)], 4, [0, 1, 2, 3], [[1, 2]]),
        (iter([("a", "c")]), "cba", ["c", "b", "a"], [[2, 0]]),
        ([], None, [], []),
    ],
)
def test_graph_maps_labels_to_indices(edges, vertices, labels, indices):
    graph = cw.Graph(edges, vertices=vertices)
    assert list(graph.vertices) == labels
    assert graph.edges.tolist() == indices
    assert graph.edges.shape == (len(indices), 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, -2]}, r"edge 1 \('b', 'c'\) has weight -2"),
        ({"weights": [np.nan, -1]}, r"edge 0 \('a', 'b'\) has weight nan"),
        ({"weights": np.array([1, np.inf])}, r"edge 1 .* inf"),
        ({"weights": [1, "text"]}, r"edge 1 .* 'text'"),
        ({"weights": [1, None]}, r"edge 1 .* None"),
        ({"weights": [1, 1j]}, r"edge 1 .* 1j"),
        ({"log_weights": [0, np.inf]}, r"edge 1 .* log-weight inf"),
        ({"weights": [1, 2, 3]}, "2 edges"),
        ({"weights": 1, "log_weights": 0}, "not both"),
        ({"vertices": "ab"}, "'c', which is not in vertices"),
        ({"vertices": "abca"}, "duplicate vertex label 'a'"),
        ({"vertices": -1}, "at least 0"),
    ],
)
def test_graph_error_names_invalid_value(options, message):
    with pytest.raises(cw.InputError, match=message):
        cw.Graph([("a", "b"), ("b", "c")], **options)


@pytest.mark.parametrize("edges", [[(0, 1, 2)], ["ab"], [(0, [1])], [(0, float("nan"))], 5])
def test_graph_rejects_edges_that_are_not_label_pairs(edges):
    with pytest.raises(cw.InputError):
        cw.Graph(edges)


def test_graph_arrays_are_copied_and_read_only():
    edges, weights = np.array([[0, 1]], np.int32), np.array([2.0])
    graph = cw.Graph(edges, weights)
    edges[0, 0], weights[0] = 1, 5
    assert (graph.topology.endpoints.tolist(), graph.weights.tolist()) == ([[0, 1]], [2])
    for array in graph.edges, graph.weights, graph.log_weights:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_with_weights_shares_topology():
    graph = cw.Graph.grid(3, 3)
    weighted = graph.with_weights(3)
    assert weighted.topology is graph.topology
    assert (weighted.is_weighted, graph.is_weighted, weighted.with_weights().is_weighted) == (
        True,
        False,
        False,
    )
    assert pickle.loads(pickle.dumps(weighted)) == weighted != graph


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("shape", [(1,), (2,), (5,), (3, 4), (2, 3, 4), (1, 5)])
def test_grid_matches_networkx(shape, periodic):
    reference_graph = networkx.grid_graph(shape[::-1], periodic=periodic)
    reference_graph.remove_edges_from(list(networkx.selfloop_edges(reference_graph)))
    expected = sorted(
        sorted(np.ravel_multi_index(np.atleast_1d(endpoint), shape) for endpoint in edge)
        for edge in reference_graph.edges
    )
    assert sorted(map(sorted, cw.Graph.grid(*shape, periodic=periodic).edges.tolist())) == expected


@pytest.mark.parametrize(
    "create_graph",
    [
        lambda: cw.Graph.complete(10**6),
        lambda: cw.Graph.grid(10**6, 10**6),
        lambda: cw.Graph([], vertices=10**20),
    ],
)
def test_graph_rejects_oversized_input(create_graph):
    with pytest.raises(cw.LimitError, match="at most"):
        create_graph()


def test_to_networkx_round_trips():
    reference_graph = networkx.MultiGraph(
        [("a", "b", {"weight": 3}), ("a", "b", {"weight": 0.1}), ("b", "b", {"weight": 1})]
    )
    reference_graph.add_node(7)
    graph = cw.as_graph(reference_graph)
    assert networkx.utils.graphs_equal(graph.to_networkx(), reference_graph)
    assert graph.to_scipy().toarray().tolist() == [[0, 3.1, 0], [3.1, 1, 0], [0, 0, 0]]
    assert not cw.as_graph(reference_graph, weight=None).is_weighted
    assert type(cw.Graph.grid(2, 2).to_networkx()) is networkx.Graph


def test_as_graph_preserves_networkx_edge_order():
    reference_graph = networkx.les_miserables_graph()
    graph = cw.as_graph(reference_graph)
    assert [tuple(graph.vertices[endpoint] for endpoint in edge) for edge in graph.edges] == list(
        reference_graph.edges
    )
    assert graph.weights.tolist() == [weight for *_, weight in reference_graph.edges(data="weight")]


@pytest.mark.parametrize("log_weight", [800, -800])
def test_export_rejects_weights_outside_float_range(log_weight):
    graph = cw.Graph([(0, 1)], log_weights=log_weight)
    for export in graph.to_networkx, graph.to_scipy:
        with pytest.raises(cw.InputError, match="log_weights"):
            export()


@pytest.mark.parametrize("matrix_class", [np.array, scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_as_graph_converts_and_validates_matrices(matrix_class):
    graph = cw.as_graph(matrix_class(np.array([[0, 2, 0], [2, 5, 0], [0, 0, 0]])))
    assert (graph.edges.tolist(), graph.weights.tolist(), len(graph.vertices)) == (
        [[0, 1], [1, 1]],
        [2, 5],
        3,
    )
    with pytest.raises(cw.InputError, match=r"not symmetric: \(0, 1\) is 2"):
        cw.as_graph(matrix_class(np.array([[0, 2], [1, 0]])))
    with pytest.raises(cw.InputError, match=r"\(0, 1\) is -1"):
        cw.as_graph(matrix_class(np.array([[0, -1], [-1, 0]])))


def test_as_graph_converts_edge_tables():
    frame = pandas.DataFrame({"Weight": [2, 3], "Target": ["b", "c"], "Source": ["a", "b"]})
    assert (
        cw.as_graph(frame)
        == cw.Graph([("a", "b"), ("b", "c")], [2, 3])
        == cw.as_graph([("a", "b", 2), ("b", "c", 3)])
    )
    renamed = frame.rename(columns={"Weight": "cost"})
    assert cw.as_graph(renamed, weight="cost") == cw.as_graph(frame)
    with pytest.raises(cw.InputError, match="weight='cost'"):
        cw.as_graph(renamed)
    with pytest.raises(cw.InputError, match="edge 1 has a missing end"):
        cw.as_graph(pandas.DataFrame({"source": ["a", None], "target": ["b", "c"]}))


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (networkx.DiGraph([("x", "y")]), "directed.*'x' -> 'y'"),
        (networkx.Graph([("x", "y", {"weight": -1})]), r"\('x', 'y'\) has weight -1"),
        (np.zeros((3, 2)), "square"),
        ("edges.csv", "read_graph"),
        (None, "NoneType"),
    ],
)
def test_as_graph_rejects_unsupported_input(argument, message):
    with pytest.raises(cw.InputError, match=message):
        cw.as_graph(argument)


def test_as_graph_rejects_unknown_weight_attribute():
    with pytest.raises(cw.InputError, match="'wieght'"):
        cw.as_graph(networkx.les_miserables_graph(), weight="wieght")


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (networkx.MultiGraph([(0, 1), (0, 1)]).edges, "graph itself"),
        (networkx.DiGraph([(0, 1)]).edges, "graph itself"),
        (pandas.DataFrame([(0, 1), (1, 2)]), "could be a matrix"),
        ([[0, 1, 1], [1, 0, 1], [1, 1, 0]], "could be a matrix"),
    ],
)
def test_as_graph_rejects_ambiguous_input(argument, message):
    with pytest.raises(cw.InputError, match=message):
        cw.as_graph(argument)


def test_as_graph_accepts_masked_and_rounded_matrices():
    assert cw.as_graph(np.ma.array(np.ones((2, 2)), mask=np.eye(2))).edges.tolist() == [[0, 1]]
    rounded = np.array([[0, 0.3], [np.nextafter(np.float32(0.3), 1), 0]], np.float32)
    assert cw.as_graph(rounded).edges.tolist() == [[0, 1]]


def test_graph_accepts_iterators_and_series_as_weights():
    for weights in iter([2, 3]), {"a": 2, "b": 3}.values(), pandas.Series([2, 3]):
        assert cw.Graph([(0, 1), (1, 2)], weights, vertices=np.array(3)).weights.tolist() == [2, 3]


def test_repr_and_counts_use_singular_nouns():
    graph = cw.Graph([(0, 1)])
    assert (graph.vertex_count, graph.edge_count) == (2, 1)
    assert repr(graph) == "<Graph: 2 vertices, 1 edge, unweighted>"


@pytest.mark.parametrize(
    "call", [lambda: cw.as_graph(None), lambda: cw.Graph.complete(2.5), lambda: cw.Graph([(0, [1])])]
)
def test_wrong_argument_type_raises_type_error(call):
    with pytest.raises(TypeError) as raised:
        call()
    assert isinstance(raised.value, cw.InputError)
