import gzip
import io
import math
import zlib

import networkx
import numpy as np
import openpyxl
import pandas
import pytest

import chordwood as cw
from chordwood.errors import DataWarning

CANONICAL = "source,target,weight\nAna,José,1.5\nJosé,Bo,2\nBo,Ana,1200.25\nBo,New York,3\n"
GRAPH = cw.Graph([("Ana", "José"), ("José", "Bo"), ("Bo", "Ana"), ("Bo", "New York")], [1.5, 2, 1200.25, 3])
BODY = CANONICAL.partition("\n")[2]
DECIMAL_COMMA_TEXT = CANONICAL.replace(",", ";").replace(".", ",")
SPACE_DELIMITED = CANONICAL.replace("New York", '"New York"').replace(",", " ")

VARIANTS = {
    "canonical": CANONICAL,
    "no header": BODY,
    "blank lines first": "\n" * 150 + CANONICAL,
    "no trailing newline": CANONICAL.rstrip(),
    "windows": CANONICAL.replace("\n", "\r\n").encode("cp1252"),
    "CR line endings": CANONICAL.replace("\n", "\r"),
    "byte-order mark": CANONICAL.encode("utf-8-sig"),
    "byte-order mark, no header": BODY.encode("utf-8-sig"),
    "utf-16": CANONICAL.replace(",", "\t").encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CANONICAL).encode("utf-16-be"),
    "NUL byte": CANONICAL.replace("Ana", "Ana\0", 1),
    "gzip": gzip.compress(CANONICAL.encode()),
    "one accent decomposed": CANONICAL.replace("é", "e\u0301", 1),
    "decimal commas": DECIMAL_COMMA_TEXT,
    "decimal commas, no header": DECIMAL_COMMA_TEXT.partition("\n")[2],
    "thousands points": DECIMAL_COMMA_TEXT.replace("1200", "1.200"),
    "thousands spaces": DECIMAL_COMMA_TEXT.replace("1200", "1\xa0200"),
    "thousands commas": CANONICAL.replace("1200.25", '"1,200.25"'),
    "pipes": CANONICAL.replace(",", "|"),
    "spaces": SPACE_DELIMITED,
    "aligned": "  " + SPACE_DELIMITED.replace(" ", " \t  ", 6).replace("\n", "  \n  "),
    "spaces and decimal commas": 'Ana José 1,5\nJosé Bo 2,0\nBo Ana 1200,25\nBo "New York" 3,0\n',
    "comment after an edge": SPACE_DELIMITED.replace("1.5", "1.5  # old friends"),
    "padded": CANONICAL.replace(",", " , "),
    "padded and quoted": CANONICAL.replace(",New York", ', "New York"'),
    "all quoted": '"' + CANONICAL.replace(",", '","').replace("\n", '"\n"')[:-1],
    "trailing delimiters": CANONICAL.replace("\n", ",\n"),
    "blank rows": "\n" + CANONICAL.replace("2\n", "2\n\n,,\n   \n") + ",,\n,,\n",
    "title": "Friends in 2021,,\n,,\n" + CANONICAL,
    "title with commas": "Friends, by year, in town\n\n" + DECIMAL_COMMA_TEXT,
    "two header rows": "People,,Values\n" + CANONICAL,
    "comments": "# Nodes: 4, Edges: 4\n% sym\n" + BODY.replace("2\n", "2\n# a, b, c\n#Bo,Al,1\n"),
    "Excel separator line": "sep=;\n" + DECIMAL_COMMA_TEXT,
    "code fence": f"```csv\n{CANONICAL}```\n",
    "alias names": "From , To , Weight\n" + BODY,
    "unknown names": "person,friend,value\n" + BODY,
    "columns reordered": "weight,target,source\n1.5,José,Ana\n2,Bo,José\n1200.25,Ana,Bo\n3,New York,Bo\n",
    "concatenated files": CANONICAL.replace("2\n", "2\nsource,target,weight\n"),
    "extra text column": CANONICAL.replace("\n", ",checked\n"),
    "pandas' index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CANONICAL.splitlines())),
    "r's row names": "".join(
        f"{i} " * bool(i) + line + "\n" for i, line in enumerate(SPACE_DELIMITED.splitlines())
    ),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_read_graph_accepts_format_variants(write_input_file, content):
    assert cw.read_graph(write_input_file(content)) == GRAPH


@pytest.mark.parametrize(
    ("content", "vertices", "edges"),
    [
        ("NA,007\n007,1.0\n1.0,7\n", ("NA", "007", "1.0", "7"), [[0, 1], [1, 2], [2, 3]]),
        ("2,1\n1,0\n", (0, 1, 2), [[2, 1], [1, 0]]),
        ("30 -1\n-1 7\n", (30, -1, 7), [[0, 1], [1, 2]]),
        ("# FromNodeId\tToNodeId\n5\t6\n6\t7\n", (5, 6, 7), [[0, 1], [1, 2]]),
        ("x,y\n0,1\n1,2\n", (0, 1, 2), [[0, 1], [1, 2]]),
        ("u,v\nv,w\n", ("u", "v", "w"), [[0, 1], [1, 2]]),
        ('"V1" "V2"\n"1" 5 6\n"2" 6 7\n', (5, 6, 7), [[0, 1], [1, 2]]),
        ('"","V1","V2"\n"1","a","b"\n"2","b","c"\n', ("a", "b", "c"), [[0, 1], [1, 2]]),
        (",0,1\n0,5,6\n1,6,7\n2,7,5\n", (5, 6, 7), [[0, 1], [1, 2], [2, 0]]),
        ('"","V1","V2","V3"\n"1",0,1,1\n"2",1,0,0\n"3",1,0,0\n', (1, 2, 3), [[0, 1], [0, 2]]),
        ("u,v\na,b\n", ("a", "b"), [[0, 1]]),
        ("gene1,gene2\nTP53,MDM\nMDM,ATM\n", ("TP53", "MDM", "ATM"), [[0, 1], [1, 2]]),
        ("n1,n2\nn3,n4\nn4,n5\n", ("n1", "n2", "n3", "n4", "n5"), [[0, 1], [2, 3], [3, 4]]),
        ("#a,#b\n#b,c\n", ("#a", "#b", "c"), [[0, 1], [1, 2]]),
        ("O'Neil,D'Arcy\nD'Arcy,'t Hooft\n", ("O'Neil", "D'Arcy", "'t Hooft"), [[0, 1], [1, 2]]),
        ('"Li, A",Bo\nBo,"x;y"\n', ("Li, A", "Bo", "x;y"), [[0, 1], [1, 2]]),
        ("source,target\na,b\nc,\nb,a\na,a\n", ("a", "b", "c"), [[0, 1], [1, 0], [0, 0]]),
        ("sample,source,target\n0,a,b\n", ("a", "b"), [[0, 1]]),
        ("sample,source,target\n0,,\n", (), []),
        ("source,target\n", (), []),
        ("source,target\nsource,target\n", ("source", "target"), [[0, 1]]),
        ("a b\n", ("a", "b"), [[0, 1]]),
    ],
)
def test_read_graph_detects_header_and_label_type(write_input_file, content, vertices, edges):
    graph = cw.read_graph(write_input_file(content))
    assert (tuple(graph.vertices), graph.edges.tolist(), graph.is_weighted) == (vertices, edges, False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CANONICAL.replace(",2\n", ",two\n"), "line 3, column 'weight': 'two' is not a number"),
        ("# note\n\n" + CANONICAL.replace(",2\n", ",\n"), "line 5, column 'weight': the value is missing"),
        (CANONICAL.replace(",2\n", ",NaN\n"), "line 3.*'NaN' is not a number"),
        (CANONICAL.replace(",2\n", ",-2\n"), "line 3.*-2 is negative"),
        (CANONICAL.replace(",2\n", ",1e999\n"), "line 3.*log_weight"),
        (CANONICAL.replace(",2\n", ",1e-999\n"), "line 3.*log_weight"),
        (CANONICAL.replace(",2\n", ",2,5\n"), "line 3 has 4 cells, expected 3"),
        (CANONICAL.replace(",2\n", "\n"), "line 3 has 2 cells, expected 3"),
        (",0,1,2\n0,a,b,.5\n1,b,c,2\n2,c,a,3\n3,c,d,1\n", "pass weight='2'"),
        (zlib.compress(b"a,b\nb,c\n" * 3, level=0) + bytes(range(128, 160)), "not text"),
        (CANONICAL + "Total,,1206.75\n", "line 6 has an edge with a missing endpoint"),
        ('source,target\na,"b\nb,c\nc,d\n', "line 2 has an unterminated quote"),
        ('a,b,"1,200"\nb,c,3\n', "line 1.*decimal or a thousands separator"),
        ("a;b;1.200\nb;c;3\n", "line 1.*decimal or a thousands separator"),
        ("a;b;1,5\nb;c;2,5\nc;d;3.25\n", "line 3.*'3.25' is not a number"),
        ("person,friend\nAna,Bo\nBo,Cy\n", "line 1.*may be a header"),
        ("Report,\n1,2\n2,3\n", "line 1.*a title or an isolated vertex"),
        ("A binds B\nA binds C\n", "line 1, column '3': 'B' is not a number"),
        ("source,target\n1,2,0.5\n2,3,4\n", "line 2 has 3 cells, expected 2"),
        ("source,target,distance\na,b,3\n", "'distance' is numeric and may contain weights"),
        ("1 2 1 990\n2 3 1 991\n", "4 columns and no header"),
        ("sample,source,target\n0,a,b\n1,a,b\n", "2 samples"),
        ("Source,Target,Type\na,b,Directed\n", "line 2 is a directed edge"),
        ("just\nwords\n", "an edge requires two vertices"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\x81\x8d", "not text"),
        (gzip.compress(CANONICAL.encode())[:-9], "truncated gzip"),
        (" \n", "empty"),
    ],
)
def test_read_graph_error_names_file_and_line(write_input_file, content, message):
    with pytest.raises(cw.InputError, match=f"input.csv: .*{message}"):
        cw.read_graph(write_input_file(content))


def test_read_graph_arguments_resolve_ambiguity(write_input_file):
    path = write_input_file("person,friend\nAna,Bo\nBo,Cy\n")
    assert [len(cw.read_graph(path, header=header).edges) for header in (True, False)] == [2, 3]
    path = write_input_file("a;b;1.200\nb;c;3\n")
    assert [cw.read_graph(path, decimal=separator).weights[0] for separator in ".,"] == [1.2, 1200]
    path = write_input_file("source,target,distance\na,b,3\n")
    assert [cw.read_graph(path, weight=name).weights[0] for name in ("distance", None)] == [3, 1]
    assert cw.read_graph(write_input_file("weight,who,whom\n2,a,b\n"), weight=None) == cw.Graph([("a", "b")])
    assert cw.read_graph(write_input_file("1 2 1 990\n2 3 1 991\n"), weight="4").weights.tolist() == [
        990,
        991,
    ]


def test_read_graph_accepts_zero_weights_and_log_weights(write_input_file):
    assert cw.read_graph(write_input_file("a,b,0\nb,c,0.0e5\n")).weights.tolist() == [0, 0]
    graph = cw.read_graph(write_input_file("source,target,log_weight\na,b,-1e5\nb,c,-inf\n"))
    assert graph.log_weights.tolist() == [-1e5, -math.inf]


def test_read_graph_warns_about_reciprocal_edges(write_input_file):
    with pytest.warns(DataWarning, match="both directions"):
        assert len(cw.read_graph(write_input_file("0 1\n1 0\n1 2\n2 1\n0 2\n2 0\n")).edges) == 6


@pytest.mark.parametrize("write_edge_list", [networkx.write_edgelist, networkx.write_weighted_edgelist])
def test_read_graph_accepts_networkx_edge_lists(directory, write_edge_list):
    reference_graph = networkx.les_miserables_graph()
    write_edge_list(reference_graph, directory / "miserables.edgelist")
    assert networkx.utils.edges_equal(
        cw.read_graph(directory / "miserables.edgelist").to_networkx().edges(data=True),
        reference_graph.edges(data=True),
    )


def test_read_graph_accepts_xlsx_and_parquet(directory):
    frame = pandas.read_csv(io.StringIO(CANONICAL))
    frame.to_parquet(directory / "edges.parquet")
    workbook = openpyxl.Workbook()
    for row in ["Friends"], [], list(frame), *frame.to_numpy().tolist():
        workbook.active.append(row)
    workbook.save(directory / "edges.xlsx")
    assert cw.read_graph(directory / "edges.parquet") == cw.read_graph(directory / "edges.xlsx") == GRAPH


MATRIX = ",a,b,c,d\na,0,1.5,0,2\nb,1.5,0,3,0\nc,0,3,0,0\nd,2,0,0,0\n"
MATRIX_VARIANTS = {
    "pandas": MATRIX,
    "named corner": "name" + MATRIX,
    "r": MATRIX[1:].replace(",", " "),
    "decimal commas": MATRIX.replace(",", ";").replace(".", ","),
    "title": "Links,,,,\n" + MATRIX,
    "blank zeros": MATRIX.replace(",0", ","),
    "upper triangle": ",a,b,c,d\na,-,1.5,0,2\nb,,-,3,0\nc,,,-,0\nd,,,,-\n",
    "rows reordered": ",a,b,c,d\nd,2,0,0,0\na,0,1.5,0,2\nb,1.5,0,3,0\nc,0,3,0,0\n",
    "labels above only": "a,b,c,d\n0,1.5,0,2\n1.5,0,3,0\n0,3,0,0\n2,0,0,0\n",
    "labels on the right": "a,b,c,d,\n0,1.5,0,2,a\n1.5,0,3,0,b\n0,3,0,0,c\n2,0,0,0,d\n",
}


@pytest.mark.parametrize("content", MATRIX_VARIANTS.values(), ids=MATRIX_VARIANTS)
def test_read_graph_accepts_adjacency_matrix_variants(write_input_file, content):
    assert cw.read_graph(write_input_file(content)) == cw.Graph(
        [("a", "b"), ("a", "d"), ("b", "c")], [1.5, 2, 3], vertices="abcd"
    )


def test_read_graph_treats_only_unambiguous_square_as_matrix(write_input_file, directory):
    assert cw.read_graph(write_input_file("0,1,1\n1,0,1\n1,1,0\n")) == cw.Graph.complete(3)
    assert cw.read_graph(write_input_file("0,1,2\n1,2,3\n2,0,1\n")) == cw.Graph(
        [(0, 1), (1, 2), (2, 0)], [2, 3, 1]
    )
    matrix = cw.Graph.grid(3, 3).to_scipy().toarray()
    np.savetxt(directory / "matrix.txt", matrix)
    pandas.DataFrame(matrix).to_csv(directory / "matrix.csv")
    assert (
        cw.read_graph(directory / "matrix.txt")
        == cw.read_graph(directory / "matrix.csv")
        == cw.as_graph(matrix)
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MATRIX.replace("d,2", "d,5"), r"not symmetric: \('a', 'd'\)"),
        (MATRIX.replace("c,0,3", "c,0,x"), "line 4, column 'b': 'x' is not a number"),
        (MATRIX.replace("\nd,", "\ne,"), r"different labels: \['d', 'e'\]"),
    ],
)
def test_read_graph_rejects_invalid_matrix(write_input_file, content, message):
    with pytest.raises(cw.InputError, match=message):
        cw.read_graph(write_input_file(content))
