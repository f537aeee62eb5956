import inspect
import math
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordwood import networkx_backend
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value

BACKEND_FUNCTIONS = list(networkx_backend.get_info()["functions"])

small_graphs = st.builds(nx.gnp_random_graph, st.integers(1, 9), st.floats(0.1, 0.9), st.integers(0, 10**6))


def test_networkx_import_loads_no_numeric_library():
    code = "import networkx, sys; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "chordwood.networkx_backend" in modules
    assert not modules & {"numpy", "numba", "scipy", "chordwood.core"}


@pytest.mark.parametrize("name", BACKEND_FUNCTIONS)
def test_backend_signature_matches_networkx(name):
    def get_parameters(function):
        parameters = inspect.signature(function).parameters.values()
        return [
            (parameter.name, parameter.kind, parameter.default)
            for parameter in parameters
            if not parameter.name.startswith("backend")
        ]

    assert get_parameters(getattr(networkx_backend, name)) == get_parameters(getattr(nx, name))


@pytest.mark.parametrize("weight", ["strength", None])
def test_random_spanning_tree_matches_distribution(weight):
    graph = nx.Graph()
    graph.add_weighted_edges_from([(0, 1, 3), (1, 2, 1), (2, 3, 0.5), (3, 0, 1), (0, 2, 2)], "strength")
    nx.set_edge_attributes(graph, nx.get_edge_attributes(graph, "strength"), "weight")

    def encode_tree(tree):
        return sum(1 << 4 * min(edge) + max(edge) for edge in tree.edges)

    trees = list(nx.SpanningTreeIterator(graph))
    tree_weights = {
        encode_tree(tree): math.prod(graph.edges[edge]["strength"] for edge in tree.edges) for tree in trees
    }
    expected, control = (tree_weights, dict.fromkeys(tree_weights, 1))[:: 1 if weight else -1]
    seed = random.Random(0)
    samples = [
        encode_tree(nx.random_spanning_tree(graph, weight, seed=seed, backend="chordwood"))
        for _ in range(2000)
    ]
    assert compute_p_value(samples, expected) > MIN_P_VALUE
    assert compute_p_value(samples, control) < MAX_CONTROL_P_VALUE


@pytest.mark.parametrize("make_seed", [int, random.Random, np.random.RandomState, np.random.default_rng])
def test_random_spanning_tree_is_reproducible_for_every_seed_type(make_seed):
    graph = nx.les_miserables_graph()
    tree, same_seed_tree, different_seed_tree = (
        nx.random_spanning_tree(graph, "weight", seed=make_seed(seed), backend="chordwood")
        for seed in (1, 1, 2)
    )
    assert type(tree) is nx.Graph
    assert nx.is_tree(tree)
    assert set(tree) == set(graph)
    assert all(graph.has_edge(u, v) and not data for u, v, data in tree.edges(data=True))
    assert tree.edges == same_seed_tree.edges != different_seed_tree.edges


@given(small_graphs, st.sampled_from([None, "weight", "absent"]))
def test_number_of_spanning_trees_matches_networkx(graph, weight):
    for index, edge in enumerate(list(graph.edges)[::2]):
        graph.edges[edge]["weight"] = index / 2
    actual = nx.number_of_spanning_trees(graph, weight=weight, backend="chordwood")
    assert actual == pytest.approx(nx.number_of_spanning_trees(graph, weight=weight), rel=1e-9, abs=1e-9)


def test_number_of_spanning_trees_returns_integral_float_or_infinity():
    assert repr(nx.number_of_spanning_trees(nx.complete_graph(10), backend="chordwood")) == "100000000.0"
    assert nx.number_of_spanning_trees(nx.complete_graph(200), backend="chordwood") == math.inf


@given(small_graphs)
def test_chordal_functions_match_networkx(graph):
    assert nx.is_chordal(graph, backend="chordwood") is nx.is_chordal(graph)
    triangulation = nx.complete_to_chordal_graph(graph)[0]
    cliques = list(nx.chordal_graph_cliques(triangulation, backend="chordwood"))
    assert set(cliques) == set(nx.chordal_graph_cliques(triangulation))
    assert len(cliques) == len(set(cliques))


@pytest.mark.parametrize(
    ("name", "graph", "options", "error"),
    [
        ("random_spanning_tree", nx.Graph([(0, 1), (2, 3)]), {}, ZeroDivisionError),
        ("random_spanning_tree", nx.path_graph(3), {"weight": "absent"}, KeyError),
        ("number_of_spanning_trees", nx.Graph(), {}, nx.NetworkXPointlessConcept),
        ("is_chordal", nx.MultiGraph([(0, 1)]), {}, nx.NetworkXNotImplemented),
        ("chordal_graph_cliques", nx.DiGraph([(0, 1)]), {}, nx.NetworkXNotImplemented),
        ("chordal_graph_cliques", nx.grid_2d_graph(3, 3), {}, nx.NetworkXError),
    ],
)
@pytest.mark.parametrize("backend", ["chordwood", None])
def test_backend_exception_type_matches_networkx(name, graph, options, error, backend):
    with pytest.raises(error):
        list(getattr(nx, name)(graph, **options, backend=backend))


def test_chordal_graph_cliques_rejects_chordless_cycle():
    with pytest.raises(nx.NetworkXError, match="not chordal"):
        next(nx.chordal_graph_cliques(nx.cycle_graph(4), backend="chordwood"))


@pytest.mark.parametrize(
    ("name", "graph", "options"),
    [
        ("random_spanning_tree", nx.path_graph(3), {"multiplicative": False}),
        ("random_spanning_tree", nx.DiGraph([(0, 1)]), {}),
        ("number_of_spanning_trees", nx.DiGraph([(0, 1)]), {"root": 0}),
        ("number_of_spanning_trees", nx.Graph([(0, 1, {"w": -1})]), {"weight": "w"}),
        ("chordal_graph_cliques", nx.MultiGraph([(0, 1)]), {}),
    ],
)
def test_unsupported_call_raises_not_implemented(name, graph, options):
    with pytest.raises(NotImplementedError):
        getattr(nx, name)(graph, **options, backend="chordwood")


@pytest.mark.filterwarnings("error")
def test_backend_reads_mutated_weight_without_warning():
    graph = nx.Graph([(0, 1, {"weight": 2})])
    for weight in 2, 5:
        graph[0][1]["weight"] = weight
        assert nx.number_of_spanning_trees(graph, weight="weight", backend="chordwood") == weight
        assert list(nx.chordal_graph_cliques(graph, backend="chordwood")) == [{0, 1}]


def test_networkx_test_suite_passes_with_backend_priority(tmp_path):
    # NetworkX's --backend mode requires NetworkX's own tree for each seed, and so does multiplicative_small.
    # With backend priority, unsupported calls fall back to NetworkX.
    algorithms_directory = Path(nx.__file__).parent / "algorithms"
    selection = (
        "(random_spanning_tree or TestNumberSpanningTrees or TestMCS) "
        "and not multiplicative_small and not additive_large"
    )
    (tmp_path / "pytest.ini").touch()
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-rP", "--log-level=DEBUG"]
    command += ["--runslow", "-k", selection]
    command += [algorithms_directory / path for path in ("tree/tests/test_mst.py", "tests/test_chordal.py")]
    command += ["-c", tmp_path / "pytest.ini", "--confcutdir", algorithms_directory.parent]
    variables = ["NETWORKX_BACKEND_PRIORITY", "NETWORKX_BACKEND_PRIORITY_GENERATORS"]
    environment = os.environ | dict.fromkeys(variables, "chordwood")
    result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr
    for name in BACKEND_FUNCTIONS:
        assert re.search(f"Using backend 'chordwood' for call to .{name}'", result.stdout)
