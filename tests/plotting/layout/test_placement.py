import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy.spatial.distance import pdist

import chordwood as cw
from chordwood.graph.topology import Topology
from chordwood.plotting.layout.placement import MAX_VERTICES, compute_layout, format_label, measure_labels

FRAME = np.array([500.0, 400.0])


@given(st.integers(1, 12), st.data())
def test_compute_layout_separates_points_inside_frame(vertex_count, data):
    edges = data.draw(st.lists(st.tuples(*[st.integers(0, vertex_count - 1)] * 2)))
    topology = cw.Graph(edges, vertices=vertex_count).topology
    points, font_size = compute_layout(topology, ["label"] * vertex_count, FRAME)
    assert font_size > 0
    assert ((points > 0) & (points < FRAME)).all()
    assert (pdist(points) > font_size).all()


@pytest.mark.parametrize("vertex_count", [300, 3000], ids=["all pairs", "pivots"])
def test_compute_layout_recovers_geometric_graph_distances(vertex_count):
    graph = nx.random_geometric_graph(vertex_count, 2 / vertex_count**0.5, seed=0)
    graph = graph.subgraph(max(nx.connected_components(graph), key=len))
    expected_points = np.array([point for _, point in graph.nodes(data="pos")])
    points, _ = compute_layout(cw.as_graph(graph).topology, [], np.full(2, 400.0))
    assert np.corrcoef(pdist(points[:300]), pdist(expected_points[:300]))[0, 1] > 0.9


def test_compute_layout_separates_components():
    graph = nx.disjoint_union_all([nx.cycle_graph(length) for length in (30, 12, 12, 5, 3, 3, 2, 1, 1)])
    points, _ = compute_layout(cw.as_graph(graph).topology, [], FRAME)
    for component in nx.connected_components(graph):
        lower, upper = points[list(component)].min(axis=0), points[list(component)].max(axis=0)
        assert set(np.flatnonzero(((points >= lower) & (points <= upper)).all(axis=1))) == component


def test_compute_layout_rejects_graph_over_limit():
    with pytest.raises(cw.LimitError, match="plot a subgraph"):
        compute_layout(Topology(MAX_VERTICES + 1, np.empty((0, 2), np.int32)), [], FRAME)


def test_format_label_elides_middle_and_replaces_control_characters():
    assert format_label("a\nb\0c") == "a b c"
    assert format_label("start" + "x" * 100 + "end") == "start" + "x" * 15 + "…" + "x" * 16 + "end"


@pytest.mark.parametrize("text", ["illicit fill", "MWMW", "ЖШЩЮ", "GI_18426974-S"])
def test_measure_labels_matches_rendered_width(text):
    rendered_width = pyplot.figure(dpi=72).text(0, 0, text, fontsize=200).get_window_extent().width / 200
    horizontal_padding = 0.8
    assert measure_labels([text])[0, 0] - horizontal_padding == pytest.approx(rendered_width, rel=0.03)


@pytest.mark.filterwarnings("error")
def test_measure_labels_reserves_full_width_for_missing_glyphs():
    assert measure_labels(["温度計測器"])[0, 0] > 5
