import networkx as nx
import numpy as np
import pytest
from matplotlib import pyplot

import chordwood as cw
from chordwood.graph.graph import create_indexed_graph
from tests.plotting.helpers import (
    SPECIAL_CHARACTER_NAMES,
    count_visible_vertices,
    extract_edges,
    extract_svg_texts,
    find_overlaps,
    render_pixels,
)

LES_MISERABLES = nx.les_miserables_graph()


def create_forest(graph):
    """Return a spanning tree without every tenth edge."""
    graph = cw.as_graph(graph)
    tree = cw.SpanningTrees(graph, per_component=True).sample(rng=0)[0]
    return create_indexed_graph(tree.edges[np.arange(tree.edge_count) % 10 > 0], graph.vertices)


def is_same_partition(left, right):
    return len(set(left)) == len(set(right)) == len(set(zip(left, right, strict=True)))


def test_plot_forest_draws_every_edge_with_one_color_per_tree():
    forest = create_forest(LES_MISERABLES).to_networkx()
    ax = cw.plot_forest(LES_MISERABLES, forest)
    background, lines = ax.collections
    edges = extract_edges(ax, lines)
    assert set(edges) == set(map(frozenset, forest.edges))
    assert set(extract_edges(ax, background)) == set(map(frozenset, LES_MISERABLES.edges))
    tree_ids = {
        vertex: index for index, tree in enumerate(nx.connected_components(forest)) for vertex in tree
    }
    assert is_same_partition([tree_ids[min(edge)] for edge in edges], list(map(tuple, lines.get_colors())))
    assert find_overlaps(ax.texts) == []


def test_plot_forest_matches_vertices_by_label():
    ax = cw.plot_forest([("a", "b"), ("b", "c"), ("c", "a")], [("c", "b")])
    assert extract_edges(ax, ax.collections[1]) == [{"b", "c"}]


@pytest.mark.parametrize("periodic", [False, True])
def test_plot_graph_draws_small_lattice_with_axis_aligned_unit_edges(periodic):
    graph = cw.Graph.grid(5, 7, periodic=periodic)
    lines = np.array(cw.plot_graph(graph).collections[0].get_segments())
    displacements = abs(lines[:, 1] - lines[:, 0])
    assert (displacements.min(axis=1) == 0).all()
    assert displacements.max() == 1
    assert displacements.sum() == graph.edge_count


def test_plot_forest_rasterizes_large_lattice_losslessly():
    graph = cw.Graph.grid(110, 130)
    forest = create_forest(graph)
    image = np.array(cw.plot_forest(graph, forest).images[0].get_array())
    coordinates = np.stack(np.divmod(graph.edges, 130), axis=2)
    edge_pixels, vertex_pixels = tuple(coordinates.sum(axis=1).T + 1), tuple(2 * coordinates[:, 0].T + 1)
    is_drawn = (image[edge_pixels] == image[vertex_pixels]).all(axis=1)
    assert set(map(frozenset, graph.edges[is_drawn].tolist())) == set(map(frozenset, forest.edges.tolist()))


def test_plot_forest_colors_single_raster_tree_by_distance():
    graph = cw.Graph.grid(120, 120, periodic=True)
    tree = cw.SpanningTrees(graph).sample(rng=0)[0]
    colorbar_ax = cw.plot_forest(graph, tree).figure.axes[1]
    assert colorbar_ax.get_ylim() == (0, nx.eccentricity(tree.to_networkx(), 0))


def test_plot_edge_probabilities_draws_probable_edges_wider_and_darker():
    values = np.random.default_rng(0).random(len(LES_MISERABLES.edges))
    ax = cw.plot_edge_probabilities(LES_MISERABLES, values)
    lines = ax.collections[0]
    values_by_edge = dict(zip(map(frozenset, LES_MISERABLES.edges), values, strict=True))
    line_values = [values_by_edge[edge] for edge in extract_edges(ax, lines)]
    assert np.corrcoef(line_values, lines.get_linewidths())[0, 1] > 0.999
    assert np.corrcoef(line_values, lines.get_colors()[:, :3].sum(axis=1))[0, 1] < -0.95


def test_plot_edge_probabilities_preserves_raster_orientation():
    graph = cw.Graph.grid(120, 120)
    image = cw.plot_edge_probabilities(graph, graph.edges[:, 0] % 120 < 60).images[0].get_array()
    assert image[1:-1, 1:110, :3].sum(axis=2).max() < image[1:-1, 130:-1, :3].sum(axis=2).min()


def test_plot_edge_probabilities_title_states_guarantee_and_stderr():
    estimate = cw.Estimate(np.array([0.5, 0.5]), np.array([0.01, 0.02]), cw.Guarantee.MONTE_CARLO)
    title = cw.plot_edge_probabilities([(0, 1), (1, 2)], estimate).get_title()
    assert "Monte Carlo" in title
    assert "0.02" in title


def test_plot_graph_separates_parallel_edges():
    lines = cw.plot_graph([(0, 1), (1, 0), (0, 1), (1, 1)]).collections[0].get_segments()
    assert len({tuple(line[len(line) // 2].round()) for line in lines}) == len(lines) == 3


def test_plot_clique_tree_draws_cliques_and_tree_edges():
    tree = cw.clique_tree(nx.complete_to_chordal_graph(nx.florentine_families_graph())[0])
    ax = cw.plot_clique_tree(tree)
    actual_edges = {
        frozenset(frozenset(text.replace(",", " ").split()) for text in edge)
        for edge in extract_edges(ax, ax.collections[0])
    }
    cliques = list(map(frozenset, tree.cliques))
    assert actual_edges == {
        frozenset([cliques[child], cliques[parent]]) for child, parent in enumerate(tree.parents) if child
    }
    assert find_overlaps(ax.texts) == []
    assert {text.get_text() for text in ax.figure.axes[0].texts} == set(tree.graph.vertices)


@pytest.mark.parametrize(("clique_size", "suffix"), [(22, "20, 21"), (23, "19, +3 more")])
def test_plot_clique_tree_truncates_large_cliques(clique_size, suffix):
    [label] = cw.plot_clique_tree(cw.clique_tree(cw.Graph.complete(clique_size))).texts
    assert label.get_text().replace("\n", " ").endswith(suffix)


PLOT_FUNCTIONS = {
    "graph": cw.plot_graph,
    "forest": lambda graph, ax=None: cw.plot_forest(graph, create_forest(graph), ax),
    "probabilities": lambda graph, ax=None: cw.plot_edge_probabilities(graph, np.ones(graph.edge_count), ax),
    "clique tree": lambda graph, ax=None: cw.plot_clique_tree(cw.clique_tree(graph), ax),
}


@pytest.mark.parametrize("name", PLOT_FUNCTIONS)
def test_plot_is_deterministic_and_uses_ax_argument(name):
    edges = list(nx.random_labeled_tree(25, seed=0).edges)
    axes = [pyplot.subplots()[1] for _ in range(2)]
    assert [PLOT_FUNCTIONS[name](cw.Graph(edges), ax) for ax in axes] == axes
    assert len(pyplot.get_fignums()) == 2
    assert np.array_equal(*map(render_pixels, axes))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PLOT_FUNCTIONS)
@pytest.mark.parametrize(
    ("graph", "clique_count"),
    [
        (cw.Graph([]), 0),
        (cw.Graph([], vertices=3), 3),
        (cw.Graph([(0, 0)]), 1),
        (cw.Graph.grid(1), 1),
        (cw.Graph.grid(0, 3), 0),
        (cw.Graph.grid(9), 8),
    ],
    ids=repr,
)
def test_plot_draws_every_vertex_of_degenerate_graph(name, graph, clique_count):
    expected_count = clique_count if name == "clique tree" else graph.vertex_count
    assert count_visible_vertices(PLOT_FUNCTIONS[name](graph)) == expected_count


@pytest.mark.parametrize("name", PLOT_FUNCTIONS)
def test_plot_renders_labels_literally(name):
    ax = PLOT_FUNCTIONS[name](cw.Graph(nx.path_graph(SPECIAL_CHARACTER_NAMES).edges))
    assert set(SPECIAL_CHARACTER_NAMES) <= extract_svg_texts(ax)


@pytest.mark.parametrize(
    ("create_plot", "pattern"),
    [
        (lambda: cw.plot_forest([(0, 1)], [(0, "x")]), "vertex 'x'"),
        (lambda: cw.plot_forest([(0, 1)], cw.SpanningTrees([(0, 1)]).sample()), r"samples\[0\]"),
        (lambda: cw.plot_edge_probabilities([(0, 1)], [0.5, 0.5]), r"1 edge, .*\(2,\)"),
        (lambda: cw.plot_edge_probabilities([(0, 1)], [np.nan]), "edge 0"),
        (lambda: cw.plot_edge_probabilities([(0, 1)], ["high"]), "numbers"),
        (lambda: cw.plot_clique_tree(cw.Graph.complete(3)), "clique_tree"),
    ],
)
def test_plot_rejects_invalid_input_without_creating_figure(create_plot, pattern):
    with pytest.raises(cw.InputError, match=pattern):
        create_plot()
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("create_graph", [lambda: cw.Graph.complete(1500), lambda: cw.Graph.grid(2001, 2000)])
def test_plot_graph_rejects_graph_over_limit(create_graph):
    with pytest.raises(cw.LimitError, match="at most"):
        cw.plot_graph(create_graph())
    assert not pyplot.get_fignums()
