"""Placement of vertices and labels in a frame (a width and a height). Lengths are in typographic points."""

import functools
import math
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
lazy from matplotlib.font_manager import FontProperties
lazy from matplotlib.textpath import TextToPath

from chordwood.errors import LimitError
from chordwood.graph.components import compute_component_labels
from chordwood.graph.topology import Topology, compute_pair_keys
from chordwood.plotting.layout.stress import compute_stress_layout
from chordwood.utils.typing import FloatArray, IntArray

MAX_VERTICES = 250_000
MAX_EDGES = 1_000_000
MAX_LABELS = 300

_MAX_LABEL_LENGTH = 40
_MAX_FONT_SIZE, _MIN_FONT_SIZE = 9.0, 4.5
# The fraction of the frame's area that labels cover.
_TARGET_LABEL_COVERAGE, _MAX_LABEL_COVERAGE = 0.12, 0.22
_ASPECT_RATIO = 1.25
# In edge lengths. Labels are wider than tall.
_COMPONENT_SPACING = np.array([1.3, 0.8])
_MAX_ANISOTROPY = 1.5
_MAX_OVERLAP_ITERATIONS = 400
# Labels avoid edges only in graphs with at most this many edges per vertex.
_MAX_EDGE_AVOIDANCE_DENSITY = 4


class Layout(NamedTuple):
    """The center of each vertex, and the label font size, which is 0 if the labels do not fit."""

    points: FloatArray
    font_size: float


def format_label(label: object) -> str:
    """Return `label` on one line, without control characters, and elided in the middle if too long."""
    text = "".join(" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in str(label))
    half_length = _MAX_LABEL_LENGTH // 2
    return text if len(text) <= _MAX_LABEL_LENGTH else f"{text[:half_length]}…{text[1 - half_length :]}"


def format_labels(labels: Sequence[object]) -> list[str]:
    """Return the text of each label, or an empty list if there are more than `MAX_LABELS`."""
    return [format_label(label) for label in labels] if len(labels) <= MAX_LABELS else []


def measure_labels(texts: Iterable[str]) -> FloatArray:
    """Return the padded width and height of each label at font size 1, ignoring kerning."""
    label_lines = [text.split("\n") for text in texts]
    boxes = [
        (max(sum(map(_measure_glyph, line)) for line in lines), 1.2 * len(lines)) for lines in label_lines
    ]
    return np.maximum(np.reshape(boxes, (-1, 2)), 1.2) + np.array([0.8, 0.6])


@functools.cache
def _measure_glyph(char: str) -> float:
    """Return the width of `char` in DejaVu Sans, which Matplotlib bundles, so that layouts are portable."""
    font = FontProperties(family=["DejaVu Sans"], size=1)
    with warnings.catch_warnings():
        # The placeholder is about as wide as the CJK glyph that a fallback font or a browser supplies.
        warnings.filterwarnings("ignore", "Glyph .* missing from font", UserWarning)
        return TextToPath().get_text_width_height_descent(char, font, ismath=False)[0]


def compute_frame_size(topology: Topology, texts: Sequence[str]) -> FloatArray:
    """Return a width and height large enough for the labels and edges of a graph."""
    label_area = measure_labels(texts).prod(axis=1).sum() * _MAX_FONT_SIZE**2 / _TARGET_LABEL_COVERAGE
    element_count = max(topology.vertex_count, min(topology.edge_count, 4 * topology.vertex_count))
    area = max(label_area, min(element_count, 200) * 52**2)
    height = np.clip(math.sqrt(area / _ASPECT_RATIO), 260, 1000)
    return np.array([_ASPECT_RATIO * height, height])


def compute_stroke_width(topology: Topology, frame: FloatArray) -> float:
    """Return the base line width, which decreases with the density of vertices and edges."""
    spacing = math.sqrt(frame.prod() / max(topology.vertex_count, topology.edge_count / 6, 1))
    edge_density = np.clip(topology.edge_count / (1.5 * topology.vertex_count + 5), 1, 3)
    return float(np.clip((1.1 * spacing**0.25 - 0.6) / edge_density**0.6, 0.4, 2.6))


def check_plot_size(vertex_count: int, edge_count: int) -> None:
    """Raise `LimitError` if a graph is too large for vector rendering."""
    if vertex_count > MAX_VERTICES or edge_count > MAX_EDGES:
        raise LimitError(
            f"a plot supports at most {MAX_VERTICES:,} vertices and {MAX_EDGES:,} edges, except for a 2-D "
            f"lattice, but this graph has {vertex_count:,} and {edge_count:,}; plot a subgraph"
        )


def compute_layout(topology: Topology, texts: Sequence[str], frame: FloatArray) -> Layout:
    """Return a deterministic layout within `frame` in which labels do not overlap."""
    check_plot_size(topology.vertex_count, topology.edge_count)
    if not topology.vertex_count:
        return Layout(np.empty((0, 2)), 0.0)
    points = _pack_components(topology.get_cached_value(_compute_component_layouts), frame)
    boxes, font_size = measure_labels(texts), 0.0
    if texts:
        area_bound = math.sqrt(_MAX_LABEL_COVERAGE * frame.prod() / boxes.prod(axis=1).sum())
        font_size = min(_MAX_FONT_SIZE, area_bound, 0.6 * (frame / boxes).min())
    if font_size < _MIN_FONT_SIZE:
        return Layout(_scale_to_frame(points, np.full((1, 2), 12.0), frame), 0.0)
    boxes *= font_size
    points = _scale_to_frame(points, boxes, frame)
    return Layout(_remove_label_overlaps(points, boxes, topology.endpoints, frame), font_size)


def _iter_components(topology: Topology) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield each component's vertices and its reindexed simple edges, largest component first."""
    pair_keys = compute_pair_keys(topology.endpoints, topology.vertex_count)
    endpoints = topology.endpoints[np.unique(pair_keys, return_index=True)[1]]
    labels = topology.get_cached_value(compute_component_labels)
    vertices = np.lexsort((labels, -np.bincount(labels)[labels]))
    endpoints = np.argsort(vertices)[endpoints[endpoints[:, 0] != endpoints[:, 1]]]
    endpoints = endpoints[np.argsort(endpoints[:, 0], kind="stable")]
    vertex_offsets = [*np.flatnonzero(labels[vertices] == vertices).tolist(), topology.vertex_count]
    edge_offsets = np.searchsorted(endpoints[:, 0], vertex_offsets)
    for index, start in enumerate(vertex_offsets[:-1]):
        component_edges = endpoints[edge_offsets[index] : edge_offsets[index + 1]]
        yield vertices[start : vertex_offsets[index + 1]], component_edges - start


def _compute_component_layouts(topology: Topology) -> list[tuple[IntArray, FloatArray]]:
    cache: dict[bytes, FloatArray] = {}
    layouts = []
    for vertices, endpoints in _iter_components(topology):
        key, vertex_count = endpoints.tobytes(), len(vertices)
        if key not in cache:
            # In a dense graph nearly all distances are 1, so stress is uninformative.
            if vertex_count < 3 or len(endpoints) > 0.4 * vertex_count * (vertex_count - 1):
                points = _compute_circular_layout(vertex_count)
            else:
                budget_fraction = vertex_count / topology.vertex_count
                points = compute_stress_layout(Topology(vertex_count, endpoints), budget_fraction)
            cache[key] = points - points.min(axis=0)
        layouts.append((vertices, cache[key]))
    return layouts


def _compute_circular_layout(vertex_count: int) -> FloatArray:
    angles = np.pi / 2 - 2 * np.pi * np.arange(vertex_count) / vertex_count
    return np.stack([np.cos(angles), np.sin(angles)], axis=1) * math.sqrt(vertex_count / 8)


def _pack_components(layouts: list[tuple[IntArray, FloatArray]], frame: FloatArray) -> FloatArray:
    """Combine component layouts by shelf packing, at the strip width that best fits `frame`."""
    boxes = np.array([points.max(axis=0) for _, points in layouts]) + _COMPONENT_SPACING
    ideal_width = math.sqrt(boxes.prod(axis=1).sum() * frame[0] / frame[1])
    strip_widths = np.maximum(ideal_width * np.array([0.8, 0.9, 1, 1.1, 1.25, 1.5]), boxes[:, 0].max())
    packings = (_pack_shelves(boxes, strip_width) for strip_width in strip_widths)
    origins = min(packings, key=lambda packing: ((packing + boxes).max(axis=0) / frame).max())
    packed_points = np.empty((sum(len(vertices) for vertices, _ in layouts), 2))
    for (vertices, points), origin in zip(layouts, origins, strict=True):
        packed_points[vertices] = points + origin
    return packed_points * [1, -1]


def _pack_shelves(boxes: FloatArray, strip_width: float) -> FloatArray:
    """Return the top-left corner of each box. Within a shelf, short boxes stack in columns."""
    origins = []
    x = y = shelf_top = shelf_bottom = column_right = 0.0
    for width, height in boxes.tolist():
        if y + height > shelf_bottom or x + width > strip_width:
            x, y = column_right, shelf_top
        if x + width > strip_width:
            x, column_right, y, shelf_top = 0.0, 0.0, shelf_bottom, shelf_bottom
        origins.append((x, y))
        y += height
        column_right, shelf_bottom = max(column_right, x + width), max(shelf_bottom, y)
    return np.array(origins)


def _scale_to_frame(points: FloatArray, boxes: FloatArray, frame: FloatArray) -> FloatArray:
    margin = boxes.mean(axis=0) + 8
    scale = np.maximum(frame - margin, 1) / np.maximum(np.ptp(points, axis=0), 1e-9)
    scale = np.minimum(scale, min(scale.min() * _MAX_ANISOTROPY, frame.max() / 3))
    return (points - (points.min(axis=0) + points.max(axis=0)) / 2) * scale + frame / 2


def _remove_label_overlaps(
    points: FloatArray, boxes: FloatArray, endpoints: IntArray, frame: FloatArray
) -> FloatArray:
    """Separate labels from each other and, in early iterations, from edges that would appear incident."""
    is_sparse = len(endpoints) <= _MAX_EDGE_AVOIDANCE_DENSITY * len(points)
    lower_bounds, upper_bounds = boxes / 2 + 2, frame - boxes / 2 - 2
    for iteration in range(_MAX_OVERLAP_ITERATIONS):
        points = np.clip(points, lower_bounds, upper_bounds)
        displacements = _compute_label_repulsion(points, boxes)
        if is_sparse and iteration < _MAX_OVERLAP_ITERATIONS // 4:
            displacements += _compute_edge_repulsion(points, boxes, endpoints)
        if not displacements.any():
            break
        points = points + displacements
    return np.clip(points, lower_bounds, upper_bounds)


def _compute_label_repulsion(points: FloatArray, boxes: FloatArray) -> FloatArray:
    """Return displacements along the lines between centers that leave an edge visible between labels."""
    radii = boxes / 2 + 0.3 * boxes[:, 1].min()
    x_overlap, y_overlap = (
        radius[:, None] + radius - abs(center[:, None] - center)
        for center, radius in zip(points.T, radii.T, strict=True)
    )
    u, v = np.nonzero(np.triu((x_overlap > 0.5) & (y_overlap > 0.5), 1))
    offsets = points[u] - points[v] + [1e-3, 1e-2]
    scale = np.minimum(x_overlap[u, v] / abs(offsets[:, 0]), y_overlap[u, v] / abs(offsets[:, 1]))
    displacements = np.zeros_like(points)
    np.add.at(displacements, u, 0.55 * scale[:, None] * offsets)
    np.subtract.at(displacements, v, 0.55 * scale[:, None] * offsets)
    return displacements


def _compute_edge_repulsion(points: FloatArray, boxes: FloatArray, endpoints: IntArray) -> FloatArray:
    """Return small displacements that separate each label from the edges that cross it."""
    start, direction = points[endpoints[:, 0]], points[endpoints[:, 1]] - points[endpoints[:, 0]]
    length = np.hypot(*direction.T) + 1e-9
    normal_vectors = direction[:, ::-1] * [1, -1] / length[:, None]
    projection = (points @ direction.T - (start * direction).sum(axis=1)) / length**2
    signed_distance = points @ normal_vectors.T - (start * normal_vectors).sum(axis=1)
    overlap = boxes @ abs(normal_vectors.T) / 2 + 2 - abs(signed_distance)
    vertex, edge = np.nonzero((projection > 0.05) & (projection < 0.95) & (overlap > 0.5))
    magnitude = np.copysign(np.minimum(overlap[vertex, edge], 4), signed_distance[vertex, edge])
    step = magnitude[:, None] * normal_vectors[edge] / 3
    displacements = np.zeros_like(points)
    np.add.at(displacements, vertex, step)
    for side, fraction in enumerate((1 - projection[vertex, edge], projection[vertex, edge])):
        np.subtract.at(displacements, endpoints[edge, side], fraction[:, None] * step)
    return displacements
