import csv
import gzip
import io
import subprocess
import sys
from collections import Counter

import igraph
import networkx
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

import chordwood as cw
from chordwood.errors import DataWarning

EDGE_LIST_EXTENSIONS = ["csv", "tsv", "txt", "csv.gz"]
SPECIAL_LABELS = [
    "NA",
    "007",
    "1.0",
    "=1+1",
    "'=x",
    "+1",
    "-",
    "@a",
    "\t=1",
    "#x",
    "# y",
    'a "b"',
    "a,b;c",
    "<&>",
    "$é\\",
]
STRING_LABELS = st.text("ab1 ,;|\t\"'=-#%&<é.{}", min_size=1, max_size=4).filter(
    lambda text: text == text.rstrip()
)


@st.composite
def generate_graph(draw):
    labels = draw(
        st.integers(0, 6).map(range)
        | st.lists(st.integers(-3, 5), unique=True, max_size=6)
        | st.lists(STRING_LABELS | st.sampled_from(SPECIAL_LABELS), unique=True, max_size=6).map(
            lambda strings: [*strings, "z"]
        )
    )
    vertex = st.sampled_from(labels or [0])
    edges = draw(st.lists(st.tuples(vertex, vertex), max_size=5 * bool(labels)))
    graph, edge_count = cw.Graph(edges, vertices=labels), len(edges)
    weight_type = draw(st.sampled_from(["none", "weights", "log_weights"]))
    if weight_type == "weights":
        return graph.with_weights(
            draw(st.lists(st.floats(0, 1e308), min_size=edge_count, max_size=edge_count))
        )
    log_weights = st.lists(
        st.sampled_from([1e5, -1e5, -np.inf, 800.125]), min_size=edge_count, max_size=edge_count
    )
    return graph.with_weights(log_weights=draw(log_weights)) if weight_type == "log_weights" else graph


def get_edge_multiset(graph):
    return Counter(zip(map(frozenset, graph.edges.tolist()), graph.log_weights.tolist(), strict=True))


def write_and_read(graph, path):
    cw.write_graph(graph, path)
    return cw.read_graph(path)


@pytest.mark.parametrize("extension", EDGE_LIST_EXTENSIONS)
@given(graph=generate_graph())
def test_edge_list_round_trip_preserves_graph(directory, extension, graph):
    assert write_and_read(graph, directory / f"graph.{extension}") == graph


@pytest.mark.parametrize("extension", ["graphml", "gml", "graphml.gz"])
@given(graph=generate_graph())
def test_graphml_and_gml_round_trip_up_to_edge_order(directory, extension, graph):
    restored = write_and_read(graph, directory / f"graph.{extension}")
    assert (tuple(restored.vertices), get_edge_multiset(restored)) == (
        tuple(graph.vertices),
        get_edge_multiset(graph),
    )


@pytest.mark.parametrize("extension", [*EDGE_LIST_EXTENSIONS, "graphml", "gml"])
def test_round_trip_preserves_special_labels(directory, extension):
    graph = cw.Graph(
        [(label, "hub") for label in SPECIAL_LABELS], vertices=[*SPECIAL_LABELS, "hub", "isolated"]
    )
    assert write_and_read(graph, directory / f"graph.{extension}") == graph


def test_csv_writer_escapes_formulas(directory):
    labels = [*SPECIAL_LABELS, "\r=1", "x\n=1", "-1+1", " =1"]
    graph = cw.Graph([(label, "hub") for label in labels])
    assert write_and_read(graph, directory / "graph.csv") == graph
    with open(directory / "graph.csv", newline="", encoding="utf-8") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@\t\r "]


def test_edge_list_omits_redundant_vertex_rows(directory):
    cw.write_graph(cw.Graph([("b", "a"), ("a", "c")], [0.1, 2]), directory / "plain.csv")
    assert (directory / "plain.csv").read_text() == "source,target,weight\nb,a,0.1\na,c,2\n"
    cw.write_graph(cw.Graph([("b", "a")], [0.5], vertices="abc"), directory / "plain.txt")
    assert list(networkx.read_weighted_edgelist(directory / "plain.txt").edges(data="weight")) == [
        ("b", "a", 0.5)
    ]


@pytest.mark.parametrize("extension", ["csv", "graphml", "gml"])
def test_write_graph_reports_changed_and_colliding_labels(directory, extension):
    with pytest.warns(DataWarning, match=r"\(0, 1\) will be read as '\(0, 1\)'"):
        cw.write_graph(cw.Graph([((0, 1), "b")]), directory / f"graph.{extension}")
    with pytest.raises(cw.InputError, match="1 and '1' would be identical"):
        cw.write_graph(cw.Graph([(1, "1")]), directory / f"graph.{extension}")


@pytest.mark.parametrize(
    ("extension", "graph", "lost_data"),
    [
        ("g6", cw.Graph.complete(3, 2.0), "weights"),
        ("g6", cw.Graph([(0, 1), (1, 0)]), "parallel edges"),
        ("g6", cw.Graph([(0, 0)]), "loops"),
        ("g6", cw.Graph([("a", "b")]), "labels"),
        ("mtx", cw.Graph([(1, 2)]), "labels"),
        ("gr", cw.Graph.complete(3, 2.0), "weights"),
        ("gr", cw.Graph([("a", "b")]), "labels"),
        ("td", cw.Graph.complete(3, 2.0), "weights"),
        ("td", cw.Graph([("a", "b")]), "labels"),
    ],
)
def test_write_graph_warns_about_data_loss(directory, extension, graph, lost_data):
    with pytest.warns(DataWarning, match=lost_data):
        cw.write_graph(graph, directory / f"graph.{extension}")


@pytest.mark.parametrize("vertex_count", [0, 1, 2, 7, 62, 63, 200])
def test_graph6_agrees_with_networkx(write_input_file, directory, vertex_count):
    reference_graph = networkx.gnp_random_graph(vertex_count, 0.3, seed=vertex_count)
    cw.write_graph(reference_graph, directory / "actual.g6")
    assert (directory / "actual.g6").read_bytes() == networkx.to_graph6_bytes(reference_graph, header=False)
    restored = cw.read_graph(write_input_file(networkx.to_graph6_bytes(reference_graph), "reference.g6"))
    assert networkx.utils.graphs_equal(restored.to_networkx(), reference_graph)


def test_matrix_market_agrees_with_scipy(directory):
    graph = cw.Graph([(0, 1), (0, 1), (1, 2), (2, 2), (0, 3)], [0.1, 2, 1e-300, 4, 0], vertices=5)
    assert write_and_read(graph, directory / "actual.mtx") == graph
    matrix = graph.to_scipy()
    assert (
        scipy.io.mmread(io.BytesIO((directory / "actual.mtx").read_bytes()), spmatrix=False) != matrix
    ).nnz == 0
    for stored_matrix, symmetry in (
        (matrix, "general"),
        (matrix, "symmetric"),
        (matrix.toarray(), "symmetric"),
    ):
        scipy.io.mmwrite(directory / "reference.mtx", stored_matrix, symmetry=symmetry)
        assert (cw.read_graph(directory / "reference.mtx").to_scipy() != matrix).nnz == 0
    with pytest.raises(cw.InputError, match="log-weights"):
        cw.write_graph(graph.with_weights(log_weights=1e5), directory / "actual.mtx")


def test_pace_round_trip_preserves_vertex_numbers(write_input_file, directory):
    graph = cw.read_graph(
        write_input_file("c a path\r\np tw 5 3\r\n3 1\r\nc and more\r\n1 2\r\n\r\n2 4", "path.gr")
    )
    assert graph == cw.Graph([(3, 1), (1, 2), (2, 4)], vertices=range(1, 6))
    assert write_and_read(graph, directory / "restored.gr") == graph
    cw.write_graph(cw.Graph([(3, 1), (1, 2)]), directory / "shuffled.gr")
    assert (directory / "shuffled.gr").read_text() == "p tw 3 2\n3 1\n1 2\n"


@pytest.mark.parametrize(
    "graph", cw.ChordalGraphs(12, max_treewidth=3, connected=False, edges=9).sample(4, rng=0)
)
def test_td_files_are_valid_decompositions(directory, graph):
    assert get_edge_multiset(write_and_read(graph, directory / "graph.td")) == get_edge_multiset(graph)
    header, *lines = (line.split() for line in (directory / "graph.td").read_text().splitlines())
    bags = {line[1]: set(map(int, line[2:])) for line in lines if line[0] == "b"}
    tree = networkx.Graph([line for line in lines if line[0] != "b"])
    assert header == ["s", "td", str(len(bags)), str(max(map(len, bags.values()))), "12"]
    assert networkx.is_tree(tree)
    assert set(tree) == set(bags)
    for vertex in range(1, 13):
        assert networkx.is_connected(tree.subgraph(bag for bag in bags if vertex in bags[bag]))


def test_write_graph_stores_clique_tree_as_csv_and_gml(directory):
    tree = cw.clique_tree([("a", "b"), ("b", "c"), ("a", "c"), ("c", "d")])
    cw.write_graph(tree, directory / "tree.csv")
    assert (directory / "tree.csv").read_text() == "clique,parent,vertex\n0,,a\n0,,b\n0,,c\n1,0,c\n1,0,d\n"
    assert write_and_read(tree, directory / "tree.gml") == cw.Graph([("0: a, b, c", "1: c, d")])


def test_dot_escapes_labels(directory):
    cw.write_graph(cw.Graph([('a"];x', "\\N&lt;\n")], [0.5]), directory / "graph.dot")
    source, target = r'"a\"];x"', r'"\\N&amp;lt;\n"'
    expected = f'graph {{\n  {source};\n  {target};\n  {source} -- {target} [weight="0.5"];\n}}\n'
    assert (directory / "graph.dot").read_text() == expected


@pytest.mark.parametrize("extension", ["graphml", "gml"])
def test_read_graph_uses_igraph_names_and_weights(directory, extension):
    reference_graph = igraph.Graph.TupleList([("a", "b", 1e-7), ("a", "b", 2), ("b", "c", 3)], weights=True)
    reference_graph.write(str(directory / f"reference.{extension}"))
    assert cw.read_graph(directory / f"reference.{extension}") == cw.as_graph(reference_graph)


def test_graphml_reader_applies_default_weight(write_input_file):
    text = """<graphml><key id="w" for="edge" attr.name="Weight" attr.type="double"><default>5</default></key>
    <graph edgedefault="undirected"><edge source="a" target="b"/>
    <edge source="b" target="c"><data key="w">2</data></edge></graph></graphml>"""
    assert cw.read_graph(write_input_file(text, "graph.graphml")) == cw.Graph(
        [("a", "b"), ("b", "c")], [5, 2]
    )


@pytest.mark.parametrize("extension", ["csv", "txt", "graphml", "gml", "g6", "mtx", "gr", "td"])
def test_read_graph_detects_format_without_extension(write_input_file, directory, extension):
    cw.write_graph(cw.Graph.complete(5), directory / "unnamed", format=extension)
    compressed_path = write_input_file(gzip.compress((directory / "unnamed").read_bytes()), "unnamed.gz")
    assert get_edge_multiset(cw.read_graph(compressed_path)) == get_edge_multiset(cw.Graph.complete(5))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.gr", "p tw 3 2\n1 2\n", "declares 2 edges, but the file has 1"),
        ("a.gr", "c hi\np tw 3 2\n1 2\n2 4\n", "line 4: expected an integer from 1 to 3, not '4'"),
        ("a.gr", "p tw 3 1\n1 2 3\n", "line 2: expected an edge of two integers"),
        ("a.gr", "1 2\n", "expected a PACE header line"),
        ("a.td", "s td 2 2 3\nb 1 1 2\n", "declares 2 bags"),
        ("a.g6", "Bw\nBw\n", "found 2"),
        ("a.g6", "Ew\n", "has 4 characters, not 2"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3\n", "not symmetric"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 0\n", "2 by 3"),
        ("a.gml", "graph [ directed 1 node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]", "directed"),
        ("a.graphml", "<graphml><graph>", "invalid GraphML"),
        ("a.dot", "graph { a -- b }", "output-only format"),
    ],
)
def test_read_graph_error_names_cause(write_input_file, name, content, message):
    with pytest.raises(cw.InputError, match=message):
        cw.read_graph(write_input_file(content, name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.gr", f"p tw {10**12} 1\n1 2\n"),
        ("a.gr", f"p tw 2 {10**12}\n1 2\n"),
        ("a.td", f"s td 1 1 {10**12}\nb 1 1\n"),
        ("a.td", "s td 1 20000 20000\nb 1 " + " ".join(map(str, range(1, 20001)))),
        ("a.mtx", f"%%MatrixMarket matrix coordinate pattern symmetric\n{10**12} {10**12} 1\n1 2\n"),
        ("a.mtx", "%%MatrixMarket matrix array real general\n1000000 1000000\n1\n"),
        ("a.g6", "~~~~~~~~"),
    ],
    ids=range(7),
)
def test_read_graph_rejects_header_over_limits(write_input_file, name, content):
    with pytest.raises(cw.LimitError):
        cw.read_graph(write_input_file(content, name))


def test_round_trip_imports_only_its_format(tmp_path):
    script = (
        "import sys, chordwood as cw; cw.write_graph(cw.Graph([(0, 1)]), 'a.g6.xz');"
        "cw.read_graph('a.g6.xz'); print(*sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    modules = set(process.stdout.decode().split())
    format_modules = {name.rpartition(".")[2] for name in modules if name.startswith("chordwood.io.formats.")}
    assert format_modules == {"registry", "graph6"}
    assert not modules & {"networkx", "pandas", "scipy.io", "python_calamine", "chordwood.chordal"}


@pytest.mark.parametrize(("weight", "expected"), [("weight", 2), ("Weight", 3), ("WEIGHT", 4)])
def test_read_gml_prefers_exact_weight_attribute(write_input_file, weight, expected):
    content = "graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 weight 2 Weight 3 WEIGHT 4 ] ]"
    assert cw.read_graph(write_input_file(content, "a.gml"), weight=weight).weights.tolist() == [expected]
