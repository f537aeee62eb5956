"""Network and heatmap plots of a matrix of edge probabilities."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.lines import Line2D
lazy from scipy.cluster import hierarchy
lazy from scipy.sparse import csgraph, csr_array
lazy from scipy.spatial.distance import squareform

from chordwood.errors import InputError
from chordwood.graph.topology import Topology
from chordwood.plotting import style
from chordwood.plotting.layout.placement import (
    check_plot_size,
    compute_frame_size,
    format_labels,
    measure_labels,
)
from chordwood.plotting.primitives import (
    add_colorbar,
    create_axes,
    get_frame_size,
    get_text_properties,
    set_title,
)
from chordwood.plotting.renderers import create_vector_renderer
from chordwood.utils.text import format_count
from chordwood.utils.typing import FloatArray, IntArray

_LEGEND_HEIGHT = 30
_COLORBAR_WIDTH = 70
_MIN_TICK_FONT_SIZE = 3.5
_MIN_CLUSTERING_PROBABILITY = 0.02
_MAX_OPTIMAL_ORDERING_VARIABLES = 400


def plot_network(
    names: Sequence[object],
    probabilities: FloatArray,
    partial_correlations: FloatArray | None,
    *,
    ax: Axes | None = None,
    threshold: float = 0.5,
) -> Axes:
    """Plot the probable edges, with width for probability and color for sign.

    Args:
        names: The p variable names.
        probabilities: A symmetric p × p array.
        partial_correlations: The p × p partial correlations. None, or a NaN entry, means unsigned.
        ax: The target Axes. The default is a new figure, sized for the names.
        threshold: The minimum probability of a plotted edge. Edges of probability 0 are never plotted.

    Examples:
        >>> plot_network(["a", "b"], np.array([[0, 0.9], [0.9, 0]]), None).get_title()
        '1 edge with probability 0.5 or more'
    """
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"threshold must be a probability in [0, 1], not {threshold!r}")
    endpoints = np.argwhere(np.triu((probabilities >= threshold) & (probabilities > 0), 1))
    check_plot_size(len(names), len(endpoints))
    endpoints = endpoints[np.argsort(probabilities[*endpoints.T], kind="stable")]
    topology, texts = Topology(len(names), endpoints), format_labels(names)
    ax = ax or create_axes(compute_frame_size(topology, texts), margin=(0, _LEGEND_HEIGHT))[0]
    title = f"{format_count(len(endpoints), 'edge')} with probability {threshold:g} or more"
    renderer = create_vector_renderer(topology, texts, ax, title)
    signs = (
        np.full(len(endpoints), np.nan)
        if partial_correlations is None
        else partial_correlations[*endpoints.T]
    )
    colors = to_rgba_array([style.POSITIVE_COLOR, style.NEGATIVE_COLOR, style.UNSIGNED_COLOR])[
        (signs < 0) + 2 * np.isnan(signs)
    ]
    colors[:, 3] = style.compute_edge_opacity(probabilities[*endpoints.T])
    renderer.draw_edges(endpoints, colors, style.compute_edge_width(probabilities[*endpoints.T]))
    renderer.draw_vertices(style.MUTED_COLOR)
    _add_legend(
        ax,
        renderer.stroke_width,
        threshold,
        is_signed=partial_correlations is not None,
        has_unsigned=bool(np.isnan(signs).any()),
    )
    return ax


def _add_legend(
    ax: Axes, stroke_width: float, threshold: float, *, is_signed: bool, has_unsigned: bool
) -> None:
    levels = dict.fromkeys(round(level, 2) for level in (threshold, (1 + threshold) / 2, 1) if level)
    entries = [
        (f"P = {level:g}", style.MUTED_COLOR if is_signed else style.UNSIGNED_COLOR, level)
        for level in levels
    ]
    if is_signed:
        entries += [
            ("positive", style.POSITIVE_COLOR, 1),
            ("negative partial correlation", style.NEGATIVE_COLOR, 1),
        ]
        entries += [("nominal", style.UNSIGNED_COLOR, 1)] * has_unsigned
    handles = []
    for label, color, level in entries:
        width, opacity = stroke_width * style.compute_edge_width(level), style.compute_edge_opacity(level)
        handles.append(Line2D([], [], label=label, color=color, linewidth=width, alpha=opacity))
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=len(handles),
        frameon=False,
        fontsize=min(9, get_frame_size(ax)[0] / 48),
        labelcolor=style.FOREGROUND_COLOR,
        handlelength=1.4,
        columnspacing=1.2,
    )


def plot_heatmap(
    names: Sequence[object],
    probabilities: FloatArray,
    partial_correlations: FloatArray | None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot a clustered heatmap, with saturation for probability and hue for sign. See `plot_network`.

    Examples:
        >>> ax = plot_heatmap("abc", np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0.0]]), None)
        >>> "".join(label.get_text() for label in ax.get_yticklabels()) in ("acb", "cab", "bac", "bca")
        True
    """
    texts, order = format_labels(names), _compute_cluster_order(probabilities)
    label_width = measure_labels(texts)[:, 0].max(initial=0)
    if ax is None:
        side_length = np.clip(9 * len(names), 240, 1200 if texts else 720) + 8 * label_width
        ax = create_axes(np.full(2, side_length), margin=(_COLORBAR_WIDTH, 0))[0]
    colors = (
        ["white", style.UNSIGNED_COLOR]
        if partial_correlations is None
        else [style.NEGATIVE_COLOR, "white", style.POSITIVE_COLOR]
    )
    values = (
        probabilities
        if partial_correlations is None
        else np.where(partial_correlations < 0, -probabilities, probabilities)
    )
    image = ax.imshow(
        values[np.ix_(order, order)],
        LinearSegmentedColormap.from_list("probability", colors, 255),
        vmin=0 if partial_correlations is None else -1,
        vmax=1,
        interpolation="nearest" if texts else "antialiased",
    )
    if partial_correlations is not None and np.isnan(partial_correlations).any():
        unsigned = np.where(np.isnan(partial_correlations), probabilities, np.nan)[np.ix_(order, order)]
        colormap = LinearSegmentedColormap.from_list("nominal", ["white", style.UNSIGNED_COLOR])
        ax.imshow(unsigned, colormap, vmin=0, vmax=1, interpolation=image.get_interpolation())
    ax.axline((0, 0), slope=1, color=style.FAINT_COLOR, linewidth=0.8)
    set_title(ax, "Probability of each edge")
    font_size = min(9, get_frame_size(ax).min() / (1.2 * len(names) + label_width))
    is_legible = texts and font_size >= _MIN_TICK_FONT_SIZE
    _set_tick_labels(ax, [texts[index] for index in order] if is_legible else [], font_size)
    colorbar = add_colorbar(
        ax, image, "Probability" + ", by sign of partial correlation" * (partial_correlations is not None)
    )
    if partial_correlations is not None:
        colorbar.set_ticks([-1, -0.5, 0, 0.5, 1], labels=["1 (−)", "0.5", "0", "0.5", "1 (+)"])
    return ax


def _set_tick_labels(ax: Axes, texts: list[str], font_size: float) -> None:
    ax.set_xticks(range(len(texts)), texts, rotation=90, **get_text_properties(font_size))
    ax.set_yticks(range(len(texts)), texts, **get_text_properties(font_size))
    ax.tick_params(length=0)
    ax.spines[:].set_color(style.FAINT_COLOR)
    grid_offsets = np.arange(0, len(texts), 1 if len(texts) <= 40 else 5)[1:] - 0.5
    for draw_grid_lines in ax.hlines, ax.vlines:
        draw_grid_lines(grid_offsets, -0.5, len(texts) - 0.5, colors=style.FAINT_COLOR, linewidths=0.5)


def _compute_cluster_order(probabilities: FloatArray) -> IntArray:
    """Return the leaf order of average-linkage clustering on path distances (edge length 1/probability)."""
    variable_count = len(probabilities)
    if variable_count < 3:
        return np.arange(variable_count)
    lengths = csr_array(np.where(probabilities > _MIN_CLUSTERING_PROBABILITY, probabilities, 0))
    lengths.data = 1 / lengths.data
    distances = squareform(csgraph.dijkstra(lengths, directed=False), checks=False)
    distances = np.log(np.minimum(distances, variable_count / _MIN_CLUSTERING_PROBABILITY) + 1)
    is_small = variable_count <= _MAX_OPTIMAL_ORDERING_VARIABLES
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=is_small))
