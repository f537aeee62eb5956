import networkx as nx
import numpy as np
import pytest
from matplotlib.colors import to_hex

import chordwood as cw
from chordwood.plotting.posterior import plot_heatmap, plot_network
from chordwood.plotting.style import NEGATIVE_COLOR, POSITIVE_COLOR, UNSIGNED_COLOR
from tests.plotting.helpers import (
    SPECIAL_CHARACTER_NAMES,
    count_visible_vertices,
    extract_edges,
    extract_svg_texts,
    find_overlaps,
)

PROBABILITIES = np.array([[0, 0.9, 0.5, 0], [0.9, 0, 0.2, 0], [0.5, 0.2, 0, 0], [0, 0, 0, 0]])
CORRELATIONS = np.array([[1, 0.3, -0.2, 0], [0.3, 1, 0.1, 0], [-0.2, 0.1, 1, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize(("threshold", "edges"), [(0.5, ["ac", "ab"]), (0, ["bc", "ac", "ab"]), (1, [])])
def test_plot_network_draws_edges_at_or_above_threshold(threshold, edges):
    ax = plot_network("abcd", PROBABILITIES, CORRELATIONS, threshold=threshold)
    assert extract_edges(ax, ax.collections[0]) == list(map(set, edges))
    assert len(ax.texts) == 4


@pytest.mark.parametrize(
    ("correlations", "colors"),
    [(CORRELATIONS, [NEGATIVE_COLOR, POSITIVE_COLOR]), (None, [UNSIGNED_COLOR] * 2)],
)
def test_plot_network_maps_probability_to_width_and_sign_to_color(correlations, colors):
    lines = plot_network("abcd", PROBABILITIES, correlations).collections[0]
    assert list(map(to_hex, lines.get_colors())) == colors
    assert lines.get_linewidths()[0] < lines.get_linewidths()[1]


@pytest.mark.parametrize("threshold", [-0.1, 50, float("nan"), "high"])
def test_plot_network_rejects_invalid_threshold(threshold):
    with pytest.raises(cw.InputError, match="threshold"):
        plot_network("abcd", PROBABILITIES, None, threshold=threshold)


def test_plot_heatmap_cells_match_tick_labels():
    ax = plot_heatmap("abcd", PROBABILITIES, CORRELATIONS)
    rows, columns = (
        ["abcd".index(label.get_text()) for label in axis.get_ticklabels()] for axis in (ax.yaxis, ax.xaxis)
    )
    expected = np.copysign(PROBABILITIES, CORRELATIONS)[np.ix_(rows, columns)]
    assert np.array_equal(ax.images[0].get_array(), expected)


def test_plot_heatmap_clusters_connected_variables():
    clusters = np.random.default_rng(0).permutation(30) % 3
    ax = plot_heatmap(list(map(str, clusters)), 0.8 * (clusters[:, None] == clusters), None)
    assert np.count_nonzero(np.diff([int(label.get_text()) for label in ax.get_yticklabels()])) == 2


def test_plot_labels_are_legible_for_100_variables():
    names = [f"GI_{18426974 + 7919 * index}-S" for index in range(100)]
    probabilities = 0.9 * nx.to_numpy_array(nx.gnm_random_graph(100, 130, seed=0))
    network, heatmap = plot_network(names, probabilities, None), plot_heatmap(names, probabilities, None)
    for texts in network.texts, heatmap.get_xticklabels(), heatmap.get_yticklabels():
        assert sorted(text.get_text() for text in texts) == names
        assert min(text.get_fontsize() for text in texts) >= 7
        assert find_overlaps(texts) == []


@pytest.mark.parametrize("plot_function", [plot_network, plot_heatmap])
def test_plot_renders_names_literally(plot_function):
    ax = plot_function(SPECIAL_CHARACTER_NAMES, np.full((5, 5), 0.7), None)
    assert set(SPECIAL_CHARACTER_NAMES) <= extract_svg_texts(ax)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variable_count", [1, 2, 3, 400])
def test_plots_show_every_isolated_variable(variable_count):
    probabilities = np.zeros((variable_count, variable_count))
    arguments = range(variable_count), probabilities, np.eye(variable_count)
    assert count_visible_vertices(plot_network(*arguments)) == variable_count
    ax = plot_heatmap(*arguments)
    ax.figure.canvas.draw()
    assert np.array_equal(ax.images[0].get_array(), probabilities)
    assert len(ax.get_yticklabels()) == (variable_count if variable_count < 400 else 0)
