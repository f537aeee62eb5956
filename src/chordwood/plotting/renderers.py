"""Renderers, which lay out a graph on an Axes and draw its edges and vertices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, override

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array

from chordwood.errors import LimitError
from chordwood.graph.graph import Graph
from chordwood.graph.topology import Topology, compute_pair_keys
from chordwood.plotting import primitives
from chordwood.plotting.layout import placement
from chordwood.plotting.layout.lattice import Lattice, find_lattice
from chordwood.utils.typing import FloatArray, IntArray

MAX_LATTICE_VERTICES = 4_000_000
_MAX_VECTOR_LATTICE_VERTICES = 12_000
# Larger collections are rasterized in vector formats.
_MAX_VECTOR_ELEMENTS = 25_000
_CURVE_PARAMETER = np.linspace(0, 1, 11)[:, None]


@dataclass
class VectorRenderer:
    """Draws edges as lines, and vertices as labels or, if `font_size` is 0, as markers."""

    ax: Axes
    points: FloatArray
    texts: Sequence[str]
    font_size: float
    stroke_width: float

    def draw_edges(self, endpoints: IntArray, colors: Any, widths: Any = 1.0) -> None:
        """Draw edges. `colors` and `widths` (multiples of `stroke_width`) are scalars or one per edge."""
        lines, edge_ids = self._compute_lines(endpoints)
        colors = to_rgba_array(colors)
        colors = colors[edge_ids] if len(colors) > 1 else colors
        widths = self.stroke_width * (widths[edge_ids] if np.ndim(widths) else widths)
        collection = LineCollection(list(lines), colors=colors, linewidths=widths, capstyle="round")
        collection.set(zorder=1, snap=False, rasterized=len(lines) > _MAX_VECTOR_ELEMENTS)
        self.ax.add_collection(collection, autolim=False)

    def draw_vertices(self, colors: Any, diameter: float = 1.9) -> None:
        """Draw vertices. The marker `diameter` is a multiple of `stroke_width`."""
        if self.font_size:
            self._draw_labels(colors)
        else:
            area = (diameter * self.stroke_width) ** 2
            markers = self.ax.scatter(self.points[:, 0], self.points[:, 1], area, color=colors, linewidths=0)
            markers.set(zorder=3, rasterized=len(self.points) > _MAX_VECTOR_ELEMENTS)

    def _draw_labels(self, colors: Any) -> None:
        """Draw each label in a box that is filled with a tint of its color."""
        properties = primitives.get_text_properties(self.font_size)
        border_colors = np.broadcast_to(to_rgba_array(colors), (len(self.points), 4))
        for (x, y), text, color in zip(self.points, self.texts, border_colors, strict=True):
            style = "circle,pad=0.25" if len(text) < 3 else "round,pad=0.3,rounding_size=0.6"
            box = {"boxstyle": style, "fc": 0.88 + 0.12 * color, "ec": color, "lw": self.font_size / 10}
            self.ax.text(x, y, text, ha="center", va="center", bbox=box, in_layout=False, **properties)

    def _compute_lines(self, endpoints: IntArray) -> tuple[FloatArray, IntArray]:
        """Return polylines and the edge index of each. Parallel edges are curved and self-loops omitted."""
        edge_ids = np.flatnonzero(endpoints[:, 0] != endpoints[:, 1])
        lines = self.points[np.sort(endpoints[edge_ids], axis=1)]
        pair_keys = compute_pair_keys(endpoints[edge_ids], len(self.points))
        _, pair_ids, counts = np.unique(pair_keys, return_inverse=True, return_counts=True)
        if len(counts) == len(edge_ids):
            return lines, edge_ids
        rank = np.argsort(np.argsort(pair_ids, kind="stable")) - (counts.cumsum() - counts)[pair_ids]
        curvature = (2 * rank + 1 - counts[pair_ids]) / (counts[pair_ids] + 2)
        start, direction = lines[:, :1], lines[:, 1:] - lines[:, :1]
        normal_vectors = curvature[:, None, None] * direction[..., ::-1] * [1, -1]
        t = _CURVE_PARAMETER
        return start + t * direction + t * (1 - t) * normal_vectors, edge_ids


class LatticeRenderer(VectorRenderer):
    """Draws a lattice. An edge across a periodic boundary becomes a half-edge at each endpoint."""

    def __init__(self, ax: Axes, lattice: Lattice, texts: Sequence[str], title: str) -> None:
        self._lattice = lattice
        points = lattice.project_coordinates(lattice.coordinates)
        lower_corner, upper_corner = points.min(axis=0) - 0.7, points.max(axis=0) + 0.7
        primitives.configure_axes(ax, lower_corner, upper_corner, title)
        ax.set_aspect("equal")
        spacing = (primitives.get_frame_size(ax) / (upper_corner - lower_corner)).min() / (
            len(lattice.shape) - 1
        ) ** 2
        font_size = min(9, 0.7 * spacing / placement.measure_labels(texts).max()) if texts else 0
        stroke_width = min(0.42 * spacing, 0.8 * math.sqrt(spacing))
        super().__init__(ax, points, texts, font_size if font_size >= 6 else 0, stroke_width)

    @override
    def _compute_lines(self, endpoints: IntArray) -> tuple[FloatArray, IntArray]:
        lines = self.points[endpoints]
        offsets = self._lattice.project_coordinates(self._lattice.compute_displacements(endpoints))
        periodic_ids = np.flatnonzero(~np.isclose(lines[:, 0] + offsets, lines[:, 1]).all(axis=1))
        half_edges = lines[periodic_ids]
        half_edges[:, 0] = half_edges[:, 1] - offsets[periodic_ids] / 2
        lines[periodic_ids, 1] = lines[periodic_ids, 0] + offsets[periodic_ids] / 2
        return np.concatenate([lines, half_edges]), np.concatenate([np.arange(len(endpoints)), periodic_ids])


class RasterRenderer:
    """Draws a 2-D lattice as an image, with vertices at odd rows and columns and edges between them."""

    def __init__(self, ax: Axes, lattice: Lattice, title: str) -> None:
        self.ax, self._lattice = ax, lattice
        self._shape = height, width = tuple(2 * lattice.shape + 1)
        self._strides = np.array([width, 1], np.int32)
        self._vertex_pixels = (2 * lattice.coordinates + 1) @ self._strides
        primitives.configure_axes(ax, np.array([0, height]) - 0.5, np.array([width, 0]) - 0.5, title)

    def draw_graph(self, endpoints: IntArray, vertex_colors: Any) -> None:
        """Draw the vertices, and each edge in the color of its first endpoint."""
        rgba = np.broadcast_to(to_rgba_array(vertex_colors), (len(self._vertex_pixels), 4))
        # A white background would desaturate a downsampled image, so it takes a tint of the nearest vertex.
        white_fraction = min(1, 300 / max(self._shape)) ** 1.2
        colors, tints = _pack_colors(rgba), _pack_colors(rgba + white_fraction * (1 - rgba))
        pixels = np.full(math.prod(self._shape), 0xFFFFFFFF, np.uint32)
        for offset in 1, self._shape[1], self._shape[1] + 1:
            pixels[self._vertex_pixels + offset] = tints
        pixels[self._compute_edge_pixels(endpoints)] = colors[endpoints[:, 0]]
        pixels[self._vertex_pixels] = colors
        self.ax.imshow(pixels.view(np.uint8).reshape(*self._shape, 4))

    def rasterize_values(self, endpoints: IntArray, values: FloatArray) -> FloatArray:
        """Return an image of per-edge `values`. Vertices and faces get the mean of their adjacent edges."""
        image = np.zeros((2, self._shape[0] + 2, self._shape[1] + 2), np.float32)
        rows, columns = np.divmod(self._compute_edge_pixels(endpoints), self._shape[1])
        image[0, rows + 1, columns + 1], image[1, rows + 1, columns + 1] = values, 1
        vertical_sums = image[:, 1:-1, 1:-1] + image[:, 2:, 1:-1] + image[:, :-2, 1:-1]
        sums, counts = vertical_sums + image[:, 1:-1, 2:] + image[:, 1:-1, :-2]
        return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)

    def _compute_edge_pixels(self, endpoints: IntArray) -> IntArray:
        """Return the `(2, m)` pixels adjacent to each endpoint. They differ only for periodic edges."""
        offsets, (u, v) = self._lattice.compute_displacements(endpoints) @ self._strides, endpoints.T
        return np.stack([self._vertex_pixels[u] + offsets, self._vertex_pixels[v] - offsets])


def _pack_colors(rgba: FloatArray) -> Any:
    return (255 * rgba + 0.5).astype(np.uint8, order="C").view(np.uint32)[:, 0]


def create_vector_renderer(topology: Topology, texts: Sequence[str], ax: Axes, title: str) -> VectorRenderer:
    """Create a renderer with a stress layout."""
    frame = primitives.get_frame_size(ax)
    points, font_size = placement.compute_layout(topology, texts, frame)
    primitives.configure_axes(ax, np.zeros(2), frame, title)
    return VectorRenderer(ax, points, texts, font_size, placement.compute_stroke_width(topology, frame))


def create_renderer(
    graph: Graph, ax: Axes | None, title: str, *, overlay: IntArray | None = None, colorbar_width: float = 0
) -> VectorRenderer | RasterRenderer:
    """Create a renderer, with a lattice layout if `graph` is a lattice that contains the `overlay` edges."""
    if graph.vertex_count > MAX_LATTICE_VERTICES:
        raise LimitError(
            f"a plot supports at most {MAX_LATTICE_VERTICES:,} vertices, even for a 2-D lattice, "
            f"but this graph has {graph.vertex_count:,}; plot a subgraph"
        )
    lattice, texts, margin = find_lattice(graph), placement.format_labels(graph.vertices), (colorbar_width, 0)
    if lattice is None or (overlay is not None and not lattice.contains_edges(overlay)):
        placement.check_plot_size(graph.vertex_count, graph.edge_count)
        frame = placement.compute_frame_size(graph.topology, texts)
        ax = ax or primitives.create_axes(frame, margin=margin)[0]
        return create_vector_renderer(graph.topology, texts, ax, title)
    extent = np.ptp(lattice.project_coordinates(np.array([0 * lattice.shape, lattice.shape])), axis=0)
    extent = np.maximum(extent, lattice.shape[:-3:-1])
    frame = np.maximum(extent * np.clip(14 * extent.max() + 240, 300, 720) / extent.max(), [300, 60])
    if len(lattice.shape) == 2 and graph.vertex_count > _MAX_VECTOR_LATTICE_VERTICES:
        return RasterRenderer(ax or primitives.create_axes(frame, margin=margin, dpi=210)[0], lattice, title)
    placement.check_plot_size(graph.vertex_count, graph.edge_count)
    # The default labels 0..n-1 only repeat the coordinates.
    texts = [] if isinstance(graph.vertices, range) else texts
    return LatticeRenderer(ax or primitives.create_axes(frame, margin=margin)[0], lattice, texts, title)
