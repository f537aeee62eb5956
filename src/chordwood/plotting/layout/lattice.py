"""Lattice detection and lattice coordinates."""

import re
from typing import NamedTuple

import numpy as np

from chordwood.graph.graph import Graph
from chordwood.graph.labels import Labels
from chordwood.graph.topology import Topology, build_adjacency, has_parallel_edges
from chordwood.graph.traversal import compute_distances
from chordwood.utils.typing import FloatArray, IntArray

_INTEGER_PATTERN = re.compile(r"-?\d{1,9}")


class Lattice(NamedTuple):
    """The `(n, d)` integer coordinates of the vertices, with d ≥ 2, and the length of each axis."""

    coordinates: IntArray
    shape: IntArray

    def project_coordinates(self, coordinates: IntArray | FloatArray) -> FloatArray:
        """Project to the plane: rows point down, columns right, and leading axes obliquely."""
        depth = np.arange(len(self.shape) - 2, 0, -1)
        oblique_axes = np.stack([0.42**depth, 0.27**depth], axis=1)
        return coordinates @ np.concatenate([oblique_axes, [[0, -1], [1, 0]]])

    def compute_displacements(self, endpoints: IntArray) -> IntArray:
        """Return the vector from each edge's first endpoint to its second, under periodic boundaries."""
        offsets = self.coordinates[endpoints[:, 1]] - self.coordinates[endpoints[:, 0]]
        return np.where(abs(offsets) == np.maximum(self.shape - 1, 2), -np.sign(offsets), offsets)

    def contains_edges(self, endpoints: IntArray) -> bool:
        """Return whether every edge joins adjacent lattice sites."""
        return bool((np.einsum("ij->i", abs(self.compute_displacements(endpoints))) == 1).all())


def find_lattice(graph: Graph) -> Lattice | None:
    """Infer a lattice embedding from the graph's `shape`, its labels or its corner vertices."""
    if graph.shape is not None and graph.vertex_count:
        shape = (1, 1, *(side for side in graph.shape if side > 1))
        shape = shape[-max(2, len(shape) - 2) :]
        return Lattice(np.indices(shape, np.int32).reshape(len(shape), -1).T, np.array(shape))
    if not 4 <= graph.vertex_count <= graph.edge_count + 1 <= 4 * graph.vertex_count:
        return None
    for infer_coordinates in _infer_from_labels, _infer_from_corners:
        coordinates = infer_coordinates(graph)
        if coordinates is not None and (lattice := _verify_embedding(coordinates, graph.topology)):
            return lattice
    return None


def _verify_embedding(coordinates: IntArray, topology: Topology) -> Lattice | None:
    coordinates = coordinates - coordinates.min(axis=0)
    lattice = Lattice(coordinates, coordinates.max(axis=0) + 1)
    if lattice.shape.min() < 2 or lattice.shape.prod(dtype=float) > 4 * topology.vertex_count:
        return None
    is_injective = np.bincount(np.ravel_multi_index(tuple(coordinates.T), tuple(lattice.shape))).max() == 1
    is_embedding = is_injective and lattice.contains_edges(topology.endpoints)
    return lattice if is_embedding and not topology.get_cached_value(has_parallel_edges) else None


def _parse_integers(labels: Labels) -> IntArray | None:
    """Return the integers in each label, such as `7`, `(2, 3)` or `"r2c3"`, if their counts agree."""
    if isinstance(labels, range):
        return np.arange(len(labels))[:, None]
    dimension = len(_INTEGER_PATTERN.findall(str(labels[0])))
    matches = _INTEGER_PATTERN.findall(" ".join(map(str, labels))) if 1 <= dimension <= 3 else []
    if not matches or len(matches) != dimension * len(labels):
        return None
    return np.fromiter(map(int, matches), np.int64).reshape(-1, dimension)


def _infer_from_labels(graph: Graph) -> IntArray | None:
    """Interpret the labels as coordinates or as row-major indices."""
    integers = _parse_integers(graph.vertices)
    if integers is None or integers.shape[1] > 1:
        return integers
    indices, endpoints = integers[:, 0] - integers.min(), graph.topology.endpoints
    differences = abs(indices[endpoints[:, 0]] - indices[endpoints[:, 1]])
    strides, counts = np.unique(differences[differences > 1], return_counts=True)
    # A small tree may embed in a lattice by coincidence.
    if not len(strides) or graph.edge_count < min(len(indices), 15):
        return None
    return np.stack(np.divmod(indices, strides[counts.argmax()]), axis=1)


def _infer_from_corners(graph: Graph) -> IntArray | None:
    """Derive the coordinates of a full rectangular grid from the distances to two adjacent corners."""
    degrees = np.bincount(graph.topology.endpoints.ravel(), minlength=graph.vertex_count)
    corners = np.flatnonzero(degrees == 2)
    if len(corners) != 4:
        return None
    arcs = graph.topology.get_cached_value(build_adjacency)
    distances = compute_distances(arcs, corners[:1])
    adjacent_corner = np.delete(corners, [0, int(distances[corners].argmax())])[0]
    rows = (distances + compute_distances(arcs, [adjacent_corner]) - distances[adjacent_corner]) // 2
    return np.stack([rows, distances - rows], axis=1)
