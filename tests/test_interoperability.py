"""Graphs and tables of other libraries are accepted directly and give the same results."""

import igraph
import networkx as nx
import numpy as np
import pandas
import polars
import pytest
import scipy.sparse
from sklearn.datasets import load_wine

import chordwood as cw

# A triangle with a pendant edge. Its trees have weights 6, 10 and 15, times 0.5 for the pendant edge.
EDGES = [("a", "b", 2.0), ("a", "c", 3.0), ("b", "c", 5.0), ("c", "d", 0.5)]
COLUMNS = ["source", "target", "weight"]
NETWORKX_GRAPH = nx.Graph([(u, v, {"weight": weight}) for u, v, weight in EDGES])
MATRIX = nx.to_numpy_array(NETWORKX_GRAPH)
FRAME = pandas.DataFrame(EDGES, columns=COLUMNS)
POLARS_FRAME = polars.DataFrame(EDGES, COLUMNS, orient="row")

LABELED_GRAPHS = {
    "networkx": NETWORKX_GRAPH,
    "networkx view": NETWORKX_GRAPH.subgraph("abcd"),
    "igraph": igraph.Graph.TupleList(EDGES, weights=True),
    "pandas": FRAME,
    "pandas with nullable types": FRAME.convert_dtypes(),
    "pandas with Arrow types": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "pandas with categories": FRAME.astype({"source": "category", "target": "category"}),
    "pandas with a non-unique index": FRAME.set_axis([7, 7, 3, 1]),
    "pandas adjacency": nx.to_pandas_adjacency(NETWORKX_GRAPH),
    "polars": POLARS_FRAME,
    "polars with categories": POLARS_FRAME.cast({"source": polars.Categorical, "target": polars.Categorical}),
    "polars with decimals": POLARS_FRAME.cast({"weight": polars.Decimal(4, 1)}),
}
INDEXED_GRAPHS = {
    "numpy": MATRIX,
    "igraph without names": igraph.Graph.Weighted_Adjacency(MATRIX, "undirected"),
} | {
    f"{sparse_format}_{container}": getattr(scipy.sparse, f"{sparse_format}_{container}")(MATRIX)
    for sparse_format in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
    for container in ("array", "matrix")
}


@pytest.mark.parametrize("name", LABELED_GRAPHS | INDEXED_GRAPHS)
def test_third_party_graph_gives_expected_results(name):
    graph, labels = (
        (LABELED_GRAPHS[name], "abcd") if name in LABELED_GRAPHS else (INDEXED_GRAPHS[name], range(4))
    )
    trees = cw.SpanningTrees(graph)
    assert trees.edge_probabilities().value == pytest.approx([16 / 31, 21 / 31, 25 / 31, 1])
    assert trees.log_partition().value == pytest.approx(np.log(15.5))
    assert cw.SpanningForests(graph).count() == 14
    assert sorted(cw.clique_tree(graph).cliques) == [tuple(labels[:3]), tuple(labels[2:])]
    np.testing.assert_equal(
        trees.sample(20, rng=0).edge_list(), cw.SpanningTrees(EDGES).sample(20, rng=0).edge_list()
    )


WINE = load_wine(as_frame=True).data.iloc[:, :6]


@pytest.mark.parametrize(
    "table",
    [WINE.iloc[:, :5], (WINE.median() < WINE).iloc[:, :5].replace({True: "high", False: "low"})],
    ids=["numbers", "text"],
)
@pytest.mark.parametrize(
    "convert_frame",
    [
        polars.from_pandas,
        pandas.DataFrame.convert_dtypes,
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    ],
    ids=["polars", "nullable", "arrow"],
)
def test_learn_result_is_independent_of_frame_type(table, convert_frame):
    expected = cw.learn(table, rng=0)
    posterior = cw.learn(convert_frame(table), rng=0)
    assert list(posterior.variable_types.items()) == list(expected.variable_types.items())
    np.testing.assert_allclose(posterior.edge_probabilities, expected.edge_probabilities, atol=1e-9)
