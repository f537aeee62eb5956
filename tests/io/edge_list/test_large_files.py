"""Edge lists that extend past the preview rows and span several of Arrow's blocks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chordwood as cw
from chordwood.io.tabular import delimited

# Each entry maps a vertex to its label, and gives the format of the label in the file.
LABEL_STYLES = {
    "range": (int, "{}"),
    "integers": (lambda vertex: 7 * vertex + 1, "{}"),
    "negative integers": (lambda vertex: vertex - 5, "{}"),
    "ten-digit integers": (lambda vertex: 10**9 + vertex, "{}"),
    "integers beyond int64": (lambda vertex: 10**30 + vertex, "{}"),
    "leading zeros": ("{:03}".format, "{}"),
    "eight bytes": ("é{:06}".format, "{}"),
    "nine bytes": ("é{:07}".format, "{}"),
    "long strings": (lambda vertex: f"protéine_{'x' * (vertex % 19)}{vertex}", "{}"),
    "quoted": ("n{}".format, '"{}"'),
}
# The header and the row template, whose fields are row number, source, target and weight (twice).
ROW_STYLES = {
    "plain": ("source,target,weight", "{1},{2},{3}"),
    "tabs without a header": ("", "{1}\t{2}\t{3}"),
    "spaces without a header": ("", "{1} {2} {3}"),
    "padded": ("source, target, weight", " {1} ,  {2}, {3} "),
    "pandas index": (",source,target,weight", "{0},{1},{2},{3}"),
    "R write.csv": ('"","from","to","weight"', '"{0}","{1}","{2}",{3}'),
    "R write.table": ('"from" "to" "weight"', '"{0}" "{1}" "{2}" {3}'),
    "extra column": ("source\ttarget\tweight\tnote", '{1}\t{2}\t{3}\t"a ""note"""'),
    "decimal commas": ("source;target;weight", "{1};{2};{4}"),
    "empty lines": ("source,target,weight", "{1},{2},{3}\r\n\r"),
    "vertex rows": ("source,target,weight", "{1},,\n{1},{2},{3}"),
}
SPECIAL_TOKENS = st.sampled_from([*",,;\n\n\r\"#%' \t-=.07a\0\xa0é", "e\u0301", '"1"', "# ", "1e999", "nan"])


def generate_edges(create_label=int, edge_count=2000, vertex_count=150):
    endpoints = np.random.default_rng(0).integers(vertex_count, size=(edge_count, 2))
    return [(create_label(source), create_label(target)) for source, target in endpoints.tolist()]


def generate_styled_file(style, edge_count, vertex_count=30):
    """Return the text of a graph with some zero weights, and the graph."""
    header, template = ROW_STYLES[style]
    edges = generate_edges("é{}".format, edge_count, vertex_count)
    weights = (np.random.default_rng(1).integers(9, size=edge_count) / 4).tolist()
    rows = (
        template.format(row_number, *edge, weight, str(weight).replace(".", ","))
        for row_number, (edge, weight) in enumerate(zip(edges, weights, strict=True), 1)
    )
    return "\n".join([header, *rows, ""]), cw.Graph(edges, weights)


@pytest.mark.parametrize(("create_label", "template"), LABEL_STYLES.values(), ids=LABEL_STYLES)
@pytest.mark.parametrize(
    ("preamble", "weight_keyword", "delimiter", "newline", "encoding"),
    [
        (["source,target"], None, ",", "\n", "utf-8"),
        (["Title", "source,target,log_weight"], "log_weights", ",", "\r\n", "cp1252"),
        (["# Nodes: 150", "# From To"], None, "\t", "\n", "utf-8"),
        ([], "weights", " ", "\n", "utf-8-sig"),
    ],
)
def test_read_graph_preserves_labels_and_weights(
    write_input_file, create_label, template, preamble, weight_keyword, delimiter, newline, encoding
):
    edges = generate_edges(create_label)
    weights = np.random.default_rng(1).lognormal(size=len(edges)).tolist()
    rows = (
        delimiter.join([*map(template.format, edge), *([repr(weight)] if weight_keyword else [])])
        for edge, weight in zip(edges, weights, strict=True)
    )
    graph = cw.read_graph(write_input_file(newline.join([*preamble, *rows, "", ""]).encode(encoding)))
    assert graph == cw.Graph(edges, **({weight_keyword: weights} if weight_keyword else {}))
    assert type(graph.vertices[0]) is type(edges[0][0])


@pytest.mark.parametrize("style", ROW_STYLES)
def test_read_graph_uses_arrow_for_common_styles(write_input_file, monkeypatch, style):
    split_with_arrow, results = delimited._split_with_arrow, []

    def record_result(*arguments):
        results.append(split_with_arrow(*arguments))
        return results[-1]

    monkeypatch.setattr(delimited, "_split_with_arrow", record_result)
    text, expected = generate_styled_file(style, 2000)
    assert cw.read_graph(write_input_file(text)) == expected
    assert [columns is not None for columns in results] == [True]


@pytest.mark.parametrize("prefix", ["é", "protéine_"])
def test_read_graph_preserves_order_across_parallel_blocks(write_input_file, prefix):
    text, graph = generate_styled_file("R write.csv", 150_000, vertex_count=20_000)
    assert len(text) > delimited._MIN_PARALLEL_BYTES
    expected = cw.Graph(graph.edges, graph.weights, vertices=graph.vertex_count)
    result = cw.read_graph(write_input_file(text.replace("é", prefix)))
    assert result.vertices == tuple(label.replace("é", prefix) for label in graph.vertices)
    assert cw.Graph(result.edges, result.weights, vertices=result.vertex_count) == expected


def test_read_graph_keeps_explicit_vertex_order(write_input_file):
    vertices, edges = np.random.default_rng(0).permutation(150).tolist(), generate_edges()
    lines = ["source,target", *map("{},".format, vertices), *(f"{u},{v}" for u, v in edges)]
    assert cw.read_graph(write_input_file("\n".join(lines))) == cw.Graph(edges, vertices=vertices)


def test_read_graph_distinguishes_labels_with_common_prefix(write_input_file):
    edges = [("aaaaaaaab", "aaaaaaaac"), ("aaaaaaaa", "aaaaaaaac"), ("a", "aaaaaaaa")]
    text = "source,target\n" + "".join(f"{source},{target}\n" for source, target in edges)
    assert cw.read_graph(write_input_file(text)) == cw.Graph(edges)


@pytest.mark.parametrize("weight", ["1e-400", "-1", "inf", "nan", "", "text"])
def test_read_graph_reports_line_of_invalid_weight(write_input_file, weight):
    lines = generate_styled_file("plain", 2000)[0].splitlines()
    lines[1776] = f"a,b,{weight}"
    with pytest.raises(cw.InputError, match=f"line 1777, column 'weight': .*{weight}"):
        cw.read_graph(write_input_file("\n".join(lines)))


def read_graph_or_error(path):
    try:
        return cw.read_graph(path)
    except cw.InputError as error:
        return str(error)


@settings(max_examples=300)
@given(
    st.sampled_from(list(ROW_STYLES)),
    st.integers(0, 900),
    st.integers(0, 3),
    st.lists(SPECIAL_TOKENS, max_size=3),
)
def test_arrow_and_csv_module_agree_on_mutated_files(
    write_input_file, style, end_offset, deleted_count, tokens
):
    text = generate_styled_file(style, 200)[0]
    index = len(text) - end_offset
    path = write_input_file(text[:index] + "".join(tokens) + text[index + deleted_count :])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_split_with_arrow", lambda *arguments: None)
        expected = read_graph_or_error(path)
    assert read_graph_or_error(path) == expected
