"""Plots of graphs, forests, edge probabilities and clique trees."""

import textwrap

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgb
from numpy.typing import ArrayLike

from chordwood.core.estimate import Estimate, Guarantee
from chordwood.core.samples import Samples
from chordwood.errors import InputError, InputTypeError
from chordwood.graph.components import compute_component_labels
from chordwood.graph.convert import GraphLike, as_graph
from chordwood.graph.graph import Graph, describe_edge, index_vertices
from chordwood.graph.topology import Topology, build_adjacency
from chordwood.graph.traversal import compute_distances
from chordwood.plotting.layout import placement
from chordwood.plotting.primitives import add_colorbar, create_axes
from chordwood.plotting.renderers import RasterRenderer, create_renderer, create_vector_renderer
from chordwood.plotting.style import (
    FAINT_COLOR,
    FOREGROUND_COLOR,
    MUTED_COLOR,
    UNSIGNED_COLOR,
    compute_categorical_colors,
)
from chordwood.utils.text import format_count
from chordwood.utils.typing import NO_INDEX, FloatArray
lazy from chordwood.chordal.clique_tree import CliqueTree

_COLORBAR_WIDTH = 60
_ISOLATED_VERTEX_COLOR = to_rgb("#aab3bc")
_MAX_CLIQUE_LABELS = 22
# More edges than this take seconds to render and merge into a uniform background.
_MAX_BACKGROUND_EDGES = 50_000
# The lightest part of the colormap is invisible on white.
_PROBABILITY_COLORMAP = ListedColormap(colormaps["YlGnBu"](np.linspace(0.22, 1, 256)))
_PROBABILITY_TOLERANCE = 1e-6


def plot_graph(graph: GraphLike, ax: Axes | None = None) -> Axes:
    """Plot a graph and return the Axes.

    A lattice is drawn on a grid. Any other graph gets a deterministic layout, in linear time above about
    a thousand vertices. Weights and self-loops are not shown.

    Examples:
        >>> plot_graph([("a", "b"), ("b", "c")]).get_title()
        '3 vertices, 2 edges'
    """
    graph = _convert_graph(graph)
    renderer = create_renderer(graph, ax, _format_graph_size(graph))
    if isinstance(renderer, RasterRenderer):
        renderer.draw_graph(graph.topology.endpoints, UNSIGNED_COLOR)
    else:
        # Opacity decreases with density, to limit overplotting.
        opacity = min(0.6, 2 * max(graph.vertex_count, 200) / max(graph.edge_count, 1))
        renderer.draw_edges(graph.topology.endpoints, (MUTED_COLOR, max(opacity, 0.02)), 0.4)
        renderer.draw_vertices(UNSIGNED_COLOR)
    return renderer.ax


def plot_forest(graph: GraphLike, forest: GraphLike, ax: Axes | None = None) -> Axes:
    """Plot a forest over its graph, with one color per tree, and return the Axes.

    The layout depends only on `graph`, so samples can be compared. Isolated vertices are gray. A single
    tree on a large lattice is colored by distance from the first vertex.

    Args:
        graph: Anything that `as_graph` accepts.
        forest: One sample, such as `samples[0]`.
        ax: The target Axes. The default is a new figure, sized for the graph.

    Examples:
        >>> import chordwood as cw
        >>> lattice = cw.Graph.grid(8, 8)
        >>> cw.plot_forest(lattice, cw.SpanningTrees(lattice).sample(rng=0)[0]).get_title()
        '1 tree on 64 vertices'
    """
    graph = _convert_graph(graph)
    topology = _reindex_forest(_convert_graph(forest), graph)
    endpoints, components = topology.endpoints, topology.get_cached_value(compute_component_labels)
    tree_sizes = np.bincount(components)
    tree_count = int(np.count_nonzero(tree_sizes))
    title = f"{format_count(tree_count, 'tree')} on {format_count(graph.vertex_count, 'vertex', 'vertices')}"
    renderer = create_renderer(graph, ax, title, overlay=endpoints)
    size_ranks = np.argsort(np.argsort(-tree_sizes, kind="stable"))
    colors = compute_categorical_colors(size_ranks[components].clip(max=tree_count))
    colors[tree_sizes[components] == 1] = _ISOLATED_VERTEX_COLOR
    if not isinstance(renderer, RasterRenderer):
        if graph.edge_count <= _MAX_BACKGROUND_EDGES:
            renderer.draw_edges(graph.topology.endpoints, FAINT_COLOR, 0.3)
        renderer.draw_edges(endpoints, colors[endpoints[:, 0]])
        renderer.draw_vertices(colors)
    elif tree_count > 1:
        renderer.draw_graph(endpoints, colors)
    else:
        distances = compute_distances(topology.get_cached_value(build_adjacency), [0])
        mappable = ScalarMappable(Normalize(0, int(distances.max())), "viridis")
        renderer.draw_graph(endpoints, mappable.to_rgba(distances))
        add_colorbar(renderer.ax, mappable, "Tree distance from the first vertex")
    return renderer.ax


def plot_edge_probabilities(
    graph: GraphLike, probabilities: Estimate | ArrayLike, ax: Axes | None = None
) -> Axes:
    """Plot a graph with darker and wider lines for more probable edges, and return the Axes.

    Args:
        graph: Anything that `as_graph` accepts.
        probabilities: One value per edge. For an `Estimate`, the title states its guarantee.
        ax: The target Axes. The default is a new figure, sized for the graph.

    Examples:
        >>> import chordwood as cw
        >>> lattice = cw.Graph.grid(8, 8)
        >>> cw.plot_edge_probabilities(lattice, cw.SpanningTrees(lattice).edge_probabilities()).get_title()
        'Edge probabilities (exact)'
    """
    graph = _convert_graph(graph)
    endpoints, values = graph.topology.endpoints, _validate_probabilities(graph, probabilities)
    suffix = f" ({_format_guarantee(probabilities)})" if isinstance(probabilities, Estimate) else ""
    renderer = create_renderer(graph, ax, "Edge probabilities" + suffix, colorbar_width=_COLORBAR_WIDTH)
    # Limits are multiples of 0.1, so that the colormap does not amplify noise in equal values.
    lower_limit = min(np.floor(10 * values.min(initial=1) + _PROBABILITY_TOLERANCE), 9) / 10
    upper_limit = max(np.ceil(10 * values.max(initial=0) - _PROBABILITY_TOLERANCE) / 10, lower_limit + 0.1)
    mappable = ScalarMappable(Normalize(lower_limit, upper_limit), _PROBABILITY_COLORMAP)
    if isinstance(renderer, RasterRenderer):
        renderer.ax.imshow(mappable.to_rgba(renderer.rasterize_values(endpoints, values), bytes=True))
    else:
        order = np.argsort(values, kind="stable")
        renderer.draw_edges(endpoints[order], mappable.to_rgba(values[order]), 0.15 + 1.35 * values[order])
        renderer.draw_vertices(MUTED_COLOR, 1)
    add_colorbar(renderer.ax, mappable, "Probability")
    return renderer.ax


def plot_clique_tree(tree: CliqueTree, ax: Axes | None = None) -> Axes:
    """Plot a clique tree and return its Axes.

    Without `ax`, a second Axes shows the chordal graph, with each vertex and edge in the color of the
    clique nearest the root that contains it.

    Examples:
        >>> import chordwood as cw
        >>> tree = cw.clique_tree([(0, 1), (1, 2), (0, 2), (2, 3)])
        >>> [ax.get_title() for ax in cw.plot_clique_tree(tree).figure.axes]
        ['4 vertices, 4 edges', '2 cliques, treewidth 2']
    """
    if not isinstance(tree, CliqueTree):
        raise InputTypeError(f"tree must be the result of clique_tree(graph), not a {type(tree).__name__}")
    placement.check_plot_size(len(tree), 0)
    graph, children = tree.graph, np.flatnonzero(tree.parents != NO_INDEX)
    topology = Topology(len(tree), np.stack([children, tree.parents[children]], axis=1))
    texts = [_format_clique(clique) for clique in tree.cliques] if len(tree) <= placement.MAX_LABELS else []
    if ax is None:
        placement.check_plot_size(graph.vertex_count, graph.edge_count)
        labels = placement.format_labels(graph.vertices)
        graph_frame = placement.compute_frame_size(graph.topology, labels)
        frame = np.maximum(graph_frame, placement.compute_frame_size(topology, texts))
        graph_ax, ax = create_axes(frame * [0.85, 1], 2)
        _draw_chordal_graph(tree, labels, graph_ax)
    title = f"{format_count(len(tree), 'clique')}, treewidth {max(tree.treewidth, 0)}"
    renderer = create_vector_renderer(topology, texts, ax, title)
    renderer.draw_edges(topology.endpoints, (FOREGROUND_COLOR, 0.55), 0.5)
    renderer.draw_vertices(compute_categorical_colors(np.arange(len(tree))))
    return ax


def _draw_chordal_graph(tree: CliqueTree, labels: list[str], ax: Axes) -> None:
    topology = tree.graph.topology
    # Parents precede their children, so the lowest clique index is the one nearest the root.
    clique_ids = np.full(topology.vertex_count, len(tree))
    np.minimum.at(clique_ids, tree.members, np.repeat(np.arange(len(tree)), np.diff(tree.offsets)))
    renderer = create_vector_renderer(topology, labels, ax, _format_graph_size(tree.graph))
    edge_colors = compute_categorical_colors(clique_ids[topology.endpoints].max(axis=1))
    renderer.draw_edges(topology.endpoints, edge_colors, 0.5)
    renderer.draw_vertices(compute_categorical_colors(clique_ids))


def _format_clique(clique: tuple[object, ...]) -> str:
    """Wrap the labels of a clique into a block that is slightly wider than tall."""
    labels = [placement.format_label(label) for label in clique[:_MAX_CLIQUE_LABELS]]
    if len(clique) > _MAX_CLIQUE_LABELS:
        labels[-2:] = [f"+{len(clique) - len(labels) + 2} more"]
    # NUL replaces the spaces inside labels, so that lines break only between labels.
    text = ", ".join(label.replace(" ", "\0") for label in labels)
    line_width = int(2.5 * len(text) ** 0.5) + 1
    return textwrap.fill(text, line_width, break_long_words=False, break_on_hyphens=False).replace("\0", " ")


def _convert_graph(graph: GraphLike) -> Graph:
    if isinstance(graph, Samples):
        raise InputTypeError("graph must be one graph, not a Samples object; pass samples[0]")
    return graph if isinstance(graph, Graph) else as_graph(graph, weight=None)


def _reindex_forest(forest: Graph, graph: Graph) -> Topology:
    """Return the topology of `forest` in the vertex indices of `graph`."""
    if forest.vertices == graph.vertices:
        return forest.topology
    vertex_index = graph.get_cached_value(index_vertices)
    try:
        indices = np.array([vertex_index[label] for label in forest.vertices], np.int32)
    except KeyError as error:
        raise InputError(f"forest has the vertex {error.args[0]!r}, which is not in graph") from None
    return Topology(graph.vertex_count, indices[forest.topology.endpoints])


def _validate_probabilities(graph: Graph, probabilities: Estimate | ArrayLike) -> FloatArray:
    try:
        values = np.asarray(probabilities, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"probabilities must be numbers ({error})") from None
    if values.shape != (graph.edge_count,):
        raise InputError(
            f"graph has {format_count(graph.edge_count, 'edge')}, but probabilities has shape {values.shape}"
        )
    is_valid = (values > -_PROBABILITY_TOLERANCE) & (values < 1 + _PROBABILITY_TOLERANCE)
    if not is_valid.all():
        edge = int(is_valid.argmin())
        raise InputError(f"{describe_edge(graph, edge)} has probability {values[edge]}, outside [0, 1]")
    return values


def _format_guarantee(estimate: Estimate) -> str:
    if estimate.guarantee != Guarantee.MONTE_CARLO:
        return estimate.guarantee
    return f"Monte Carlo, standard errors up to {np.max(estimate.stderr, initial=0):.2g}"


def _format_graph_size(graph: Graph) -> str:
    vertices = format_count(graph.vertex_count, "vertex", "vertices")
    return f"{vertices}, {format_count(graph.edge_count, 'edge')}"
