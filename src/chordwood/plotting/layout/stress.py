"""Stress layout of a connected graph: Euclidean distances approximate shortest-path distances.

Pivot MDS gives the initial layout, and stochastic gradient descent (SGD) reduces its stress. A large graph
uses only the distances to its pivots (sparse stress), so the cost is linear.
"""

from typing import NamedTuple

import numpy as np

from chordwood.graph.topology import Topology, build_adjacency
from chordwood.graph.traversal import compute_distances
from chordwood.jit.decorators import jit_kernel
from chordwood.utils.typing import FloatArray, IntArray

_MAX_ALL_PAIRS_VERTICES = 1200
_TERM_BUDGET = 3_000_000
_MDS_PIVOT_COUNT = 30
_EPOCH_COUNT = 40
# SGD can stop at a poor local minimum, so small graphs get several restarts.
_MAX_RESTARTS = 16
# An exponent below 1 compresses long distances, which enlarges the dense core of a graph.
_DISTANCE_EXPONENT = 0.8


class StressTerms(NamedTuple):
    """The terms `weight * (|x[u] - x[v]| - distance)²`. SGD moves v only where `is_symmetric`."""

    u: IntArray
    v: IntArray
    distance: FloatArray
    weight: FloatArray
    is_symmetric: IntArray


def compute_stress_layout(topology: Topology, budget_fraction: float = 1.0) -> FloatArray:
    """Return `(n, 2)` coordinates with edge lengths near 1, using `budget_fraction` of the term budget."""
    vertex_count, budget = topology.vertex_count, _TERM_BUDGET * budget_fraction
    is_within_budget = vertex_count**2 <= 2 * max(budget, 20 * vertex_count)
    uses_all_pairs = vertex_count <= _MAX_ALL_PAIRS_VERTICES and is_within_budget
    pivot_count = vertex_count if uses_all_pairs else int(np.clip(budget / vertex_count, 20, 200))
    pivots, distances = _select_pivots(topology, pivot_count)
    if uses_all_pairs:
        terms = _build_dense_terms(pivots, distances)
    else:
        terms = _build_sparse_terms(topology, pivots, distances)
    initial_points = _compute_pivot_mds(distances[:_MDS_PIVOT_COUNT])
    step_sizes = np.geomspace(distances.max() ** 2 if uses_all_pairs else 4, 0.02, _EPOCH_COUNT)
    restart_count = int(np.clip(0.1 * budget / (len(terms.u) + 2000), 1, _MAX_RESTARTS))
    rng = np.random.default_rng(0)
    layouts = (_run_sgd(initial_points, terms, step_sizes, rng) for _ in range(restart_count))
    return _rotate_to_minimum_box(min(layouts, key=lambda points: _compute_stress(points, terms)))


def _run_sgd(
    initial_points: FloatArray, terms: StressTerms, step_sizes: FloatArray, rng: np.random.Generator
) -> FloatArray:
    permutation = rng.permutation(len(terms.u))
    terms = StressTerms._make(column[permutation] for column in terms)
    points = initial_points + rng.normal(0, 0.1, initial_points.shape)
    for step_size in step_sizes:
        _run_epoch(points, terms, step_size)
    return points


@jit_kernel
def _run_epoch(points: FloatArray, terms: StressTerms, step_size: float) -> None:
    for term in range(len(terms.u)):
        u, v = terms.u[term], terms.v[term]
        dx, dy = points[u, 0] - points[v, 0], points[u, 1] - points[v, 1]
        length = np.sqrt(dx * dx + dy * dy) + 1e-9
        scale = min(step_size * terms.weight[term], 1.0) * (1 - terms.distance[term] / length) / 2
        points[u, 0] -= scale * dx
        points[u, 1] -= scale * dy
        if terms.is_symmetric[term]:
            points[v, 0] += scale * dx
            points[v, 1] += scale * dy


def _compute_stress(points: FloatArray, terms: StressTerms) -> float:
    lengths = np.hypot(*(points[terms.u] - points[terms.v]).T)
    return terms.weight @ (lengths - terms.distance) ** 2


def _rotate_to_minimum_box(points: FloatArray) -> FloatArray:
    """Rotate `points` to minimize the area of a bounding box that is wider than tall."""
    angles = np.linspace(0, np.pi, 36, endpoint=False)
    widths = np.array([np.ptp(points @ [np.cos(angle), np.sin(angle)]) for angle in angles])
    heights = np.roll(widths, len(angles) // 2)
    angle = angles[np.where(widths >= heights, widths * heights, np.inf).argmin()]
    return points @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]


def _select_pivots(topology: Topology, pivot_count: int) -> tuple[IntArray, IntArray]:
    """Return pivots chosen by farthest-first traversal, and the distances from each to all vertices."""
    arcs, vertex_count = topology.get_cached_value(build_adjacency), topology.vertex_count
    pivots, distances = np.empty(pivot_count, np.int32), np.empty((pivot_count, vertex_count), np.int32)
    min_distances = np.full(vertex_count, vertex_count)
    for index in range(pivot_count):
        pivots[index] = min_distances.argmax()
        distances[index] = compute_distances(arcs, pivots[index : index + 1])
        np.minimum(min_distances, distances[index], out=min_distances)
    return pivots, distances


def _compute_pivot_mds(distances: IntArray) -> FloatArray:
    centered_matrix = distances.T.astype(np.float64) ** 2
    centered_matrix -= centered_matrix.mean(axis=0)
    centered_matrix -= centered_matrix.mean(axis=1, keepdims=True)
    eigenvectors = np.linalg.eigh(centered_matrix.T @ centered_matrix)[1][:, -2:]
    # Normalize the signs, which depend on the LAPACK implementation.
    points = centered_matrix @ (eigenvectors * np.copysign(1, eigenvectors[0]))
    return points * (distances.max() ** _DISTANCE_EXPONENT / np.ptp(points, axis=0).max())


def _create_terms(
    u: IntArray, v: IntArray, distance: FloatArray, multiplicity: FloatArray | float, is_symmetric: bool
) -> StressTerms:
    flags, distance = np.full(len(u), is_symmetric, np.int8), distance**_DISTANCE_EXPONENT
    return StressTerms(u.astype(np.int32), v.astype(np.int32), distance, multiplicity / distance**2, flags)


def _build_dense_terms(pivots: IntArray, distances: IntArray) -> StressTerms:
    rows, vertices = np.nonzero(pivots[:, None] < np.arange(len(pivots)))
    return _create_terms(vertices, pivots[rows], distances[rows, vertices].astype(np.float64), 1, True)


def _build_sparse_terms(topology: Topology, pivots: IntArray, distances: IntArray) -> StressTerms:
    """Return a term per edge, and one per vertex and pivot, weighted by the pivot's Voronoi region size."""
    rows, vertices = np.nonzero(distances > 1)
    distance = distances[rows, vertices].astype(np.float64)
    region_sizes = np.bincount(distances.argmin(axis=0), minlength=len(pivots))
    multiplicity = np.minimum(region_sizes[rows], distance)
    pivot_terms = _create_terms(vertices, pivots[rows], distance, multiplicity, False)
    u, v = topology.endpoints.T
    edge_terms = _create_terms(u, v, np.ones(topology.edge_count), 1, True)
    return StressTerms._make(map(np.concatenate, zip(pivot_terms, edge_terms, strict=True)))
