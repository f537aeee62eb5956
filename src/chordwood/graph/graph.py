"""The immutable weighted multigraph."""

import math
from collections.abc import Hashable, Iterable, Iterator, ValuesView
from functools import cached_property
from typing import Any, override

import numpy as np
from numpy.typing import ArrayLike
lazy import networkx
lazy from scipy.sparse import csr_array

from chordwood.errors import InputError
from chordwood.graph.labels import Labels, index_labels, resolve_labels, validate_labels
from chordwood.graph.topology import Topology, has_parallel_edges
from chordwood.utils.caching import CachedProperties
from chordwood.utils.limits import check_graph_size
from chordwood.utils.text import format_count
from chordwood.utils.typing import FloatArray, IntArray, make_array_read_only
from chordwood.utils.validation import require_integer


class Graph(CachedProperties):
    """An immutable undirected graph with a weight on each edge.

    Parallel edges are distinct edges. A self-loop or an edge of weight zero keeps its index and is
    never sampled.

    Args:
        edges: Pairs of labels.
        weights: One non-negative finite number, or one per edge. The default is 1.
        log_weights: The natural logarithms of the weights, instead of `weights`. Any finite value is valid.
        vertices: A count (labels `0..n-1`) or the labels in order. By default, labels that are
            exactly `0..n-1` are in numeric order, and others in order of first appearance.

    Examples:
        >>> graph = Graph([("a", "b"), ("b", "c")], weights=[2, 0.5])
        >>> graph.vertices, graph.edges.tolist()
        (('a', 'b', 'c'), [[0, 1], [1, 2]])
    """

    _vertices: Labels
    _topology: Topology
    _shape: tuple[int, ...] | None = None
    _log_weights: FloatArray
    # Stored when given, so that `weights` returns them without the rounding error of exp(log(w)).
    _weights: FloatArray | None = None

    def __init__(
        self,
        edges: Iterable[Iterable[Hashable]] | ArrayLike,
        weights: ArrayLike | None = None,
        *,
        log_weights: ArrayLike | None = None,
        vertices: int | Iterable[Hashable] | None = None,
    ) -> None:
        self._vertices, endpoints = resolve_labels(edges, vertices)
        self._topology = Topology(len(self._vertices), endpoints)
        self._set_weights(weights, log_weights)

    @staticmethod
    def grid(*shape: int, weight: ArrayLike = 1.0, periodic: bool = False) -> Graph:
        """Return a lattice with vertices `0..n-1` in C order. `periodic` wraps the sides longer than 2.

        Examples:
            >>> Graph.grid(6, 6)
            <Graph: 36 vertices, 60 edges, unweighted>
        """
        if not shape:
            raise InputError("shape must have at least one dimension, as in Graph.grid(6, 6)")
        shape = tuple(require_integer("each side of a grid", side) for side in shape)
        vertex_count = math.prod(shape)
        wraps = [periodic and side > 2 for side in shape]
        edge_count = sum(
            vertex_count // side * (side - 1 + wrap) for side, wrap in zip(shape, wraps, strict=True) if side
        )
        check_graph_size(vertex_count, edge_count)
        vertex = np.arange(vertex_count, dtype=np.int32)
        endpoints = np.empty((vertex_count, len(shape), 2), np.int32)
        is_present = np.empty((vertex_count, len(shape)), np.bool_)
        for axis, side in enumerate(shape if vertex_count else ()):
            stride = math.prod(shape[axis + 1 :])
            is_last = vertex // stride % side == side - 1
            endpoints[:, axis, 0] = vertex
            endpoints[:, axis, 1] = np.where(is_last, vertex - (side - 1) * stride, vertex + stride)
            is_present[:, axis] = ~is_last | wraps[axis]
        topology = Topology(vertex_count, endpoints.reshape(-1, 2).compress(is_present.ravel(), axis=0))
        return wrap_topology(topology, shape=shape).with_weights(weight)

    @staticmethod
    def complete(n: int, weight: ArrayLike = 1.0) -> Graph:
        """Return the complete graph, with edges in the order (0, 1), (0, 2), ..., (1, 2), ..."""
        n = require_integer("n", n)
        check_graph_size(n, n * (n - 1) // 2)
        endpoints = np.stack(np.triu_indices(n, 1), axis=1, dtype=np.int32)
        return wrap_topology(Topology(n, endpoints)).with_weights(weight)

    def with_weights(
        self, weights: ArrayLike | None = None, *, log_weights: ArrayLike | None = None
    ) -> Graph:
        """Return a graph with the same edges and new weights. It shares all cached unweighted structures."""
        graph = wrap_topology(self._topology, self._log_weights, self._vertices, self._shape)
        graph._set_weights(weights, log_weights)
        return graph

    def _set_weights(self, weights: ArrayLike | None, log_weights: ArrayLike | None) -> None:
        if weights is not None and log_weights is not None:
            raise InputError("pass weights or log_weights, not both")
        if log_weights is not None:
            self._log_weights = self._validate_edge_values("log-weight", log_weights, minimum=-math.inf)
        elif weights is not None:
            self._weights = self._validate_edge_values("weight", weights, minimum=0.0)
            with np.errstate(divide="ignore"):
                self._log_weights = np.log(self._weights)
        else:
            self._log_weights = np.zeros(self.edge_count)

    def _validate_edge_values(self, name: str, argument: Any, minimum: float) -> FloatArray:
        edge_count = self.edge_count
        if isinstance(argument, Iterator | ValuesView):
            argument = list(argument)
        values = np.asarray(argument, object if isinstance(argument, list | tuple) else None)
        if values.shape not in ((), (edge_count,)):
            raise InputError(
                f"the graph has {format_count(edge_count, 'edge')}, but the {name}s have shape {values.shape}"
            )
        is_numeric = values.dtype.kind in "fiub"
        values = values.astype(np.float64) if is_numeric else self._convert_to_floats(name, values)
        if values.ndim == 0:
            values = np.full(edge_count, values)
        if edge_count and not (values.min() >= minimum and values.max() < math.inf):
            edge = int(np.argmin((values >= minimum) & (values < math.inf)))
            requirement = "finite and non-negative" if minimum == 0 else "finite or -inf"
            raise InputError(
                f"{describe_edge(self, edge)} has {name} {values[edge]}; {name}s must be {requirement}"
            )
        return values

    def _convert_to_floats(self, name: str, values: Any) -> FloatArray:
        floats = np.empty(values.size)
        for edge, value in enumerate(values.ravel().tolist()):
            try:
                floats[edge] = float(value)
            except TypeError, ValueError, OverflowError:
                subject = describe_edge(self, edge) if values.ndim else "every edge"
                raise InputError(
                    f"{subject} has {name} {value!r:.40}, which cannot be converted to a float"
                ) from None
        return floats.reshape(values.shape)

    @property
    def vertices(self) -> Labels:
        """The vertex labels. Result arrays hold indices into this sequence."""
        return self._vertices

    @property
    def edges(self) -> IntArray:
        """An `(m, 2)` array of indices into `vertices`, in input order."""
        return make_array_read_only(self._topology.get_cached_value(_convert_endpoints_to_int64))

    @property
    def vertex_count(self) -> int:
        """The number of vertices."""
        return self._topology.vertex_count

    @property
    def edge_count(self) -> int:
        """The number of edges, including self-loops and edges of weight zero."""
        return self._topology.edge_count

    @property
    def log_weights(self) -> FloatArray:
        """The natural logarithm of each edge's weight."""
        return make_array_read_only(self._log_weights)

    @property
    def weights(self) -> FloatArray:
        """Each edge's weight. Raises `InputError` if one overflows or underflows a float."""
        if self._weights is None:
            with np.errstate(over="ignore"):
                weights = np.exp(self._log_weights)
            underflows = (weights < np.finfo(float).tiny) & (self._log_weights > -math.inf)
            if (out_of_range := np.isinf(weights) | underflows).any():
                edge = int(out_of_range.argmax())
                raise InputError(
                    f"{describe_edge(self, edge)} has log-weight {self._log_weights[edge]}, "
                    "so its weight is outside the float64 range; use log_weights"
                )
            self._weights = weights
        return make_array_read_only(self._weights)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether any weight differs from 1."""
        return bool(self._log_weights.any())

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The side lengths of a lattice created by `grid`, or None."""
        return self._shape

    @property
    def topology(self) -> Topology:
        """The unweighted structure that kernels read. For contributors; not a stable interface."""
        return self._topology

    def to_networkx(self) -> networkx.Graph[Any]:
        """Return a NetworkX `Graph`, or `MultiGraph` for parallel edges, with any weights in `weight`."""
        result = (
            networkx.MultiGraph() if self._topology.get_cached_value(has_parallel_edges) else networkx.Graph()
        )
        labels = self._vertices
        result.add_nodes_from(labels)
        sources, targets = (map(labels.__getitem__, column) for column in self._topology.endpoints.T.tolist())
        if self.is_weighted:
            result.add_weighted_edges_from(zip(sources, targets, self.weights.tolist(), strict=True))
        else:
            result.add_edges_from(zip(sources, targets, strict=True))
        return result

    def to_scipy(self) -> csr_array:
        """Return the symmetric adjacency matrix, in which parallel edges are summed."""
        endpoints = self._topology.endpoints
        non_loops = endpoints[:, 0] != endpoints[:, 1]
        weights = np.concatenate([self.weights, self.weights[non_loops]])
        coordinates = np.concatenate([endpoints, endpoints[non_loops, ::-1]]).T
        matrix = csr_array((weights, coordinates), (self.vertex_count, self.vertex_count))
        if np.isinf(matrix.data).any():
            entries = matrix.tocoo()
            u, v = (self.vertices[int(indices[entries.data.argmax()])] for indices in entries.coords)
            raise InputError(
                f"the summed weights of parallel edges ({u!r}, {v!r}) overflow float64; use log_weights"
            )
        return matrix

    @override
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        return (
            tuple(self._vertices) == tuple(other._vertices)
            and np.array_equal(self._topology.endpoints, other._topology.endpoints)
            and np.array_equal(self._log_weights, other._log_weights)
        )

    @override
    def __hash__(self) -> int:
        return hash((self.vertex_count, self._topology.endpoints.tobytes()))

    @override
    def __repr__(self) -> str:
        return f"<Graph: {describe_graph(self)}>"


def wrap_topology(
    topology: Topology,
    log_weights: FloatArray | None = None,
    vertices: Labels | None = None,
    shape: tuple[int, ...] | None = None,
    graph_class: type[Graph] = Graph,
) -> Graph:
    """Create a graph from validated parts, without checks or copies."""
    graph = graph_class.__new__(graph_class)
    graph._topology, graph._shape = topology, shape
    graph._vertices = range(topology.vertex_count) if vertices is None else vertices
    graph._log_weights = np.zeros(topology.edge_count) if log_weights is None else log_weights
    return graph


def create_indexed_graph(
    endpoints: IntArray, vertices: Iterable[Hashable], weights: ArrayLike | None = None
) -> Graph:
    """Create a graph from `(m, 2)` `endpoints` that the caller guarantees to be indices into `vertices`."""
    labels = validate_labels(vertices)
    check_graph_size(len(labels), len(endpoints))
    graph = wrap_topology(Topology(len(labels), endpoints), vertices=labels)
    return graph if weights is None else graph.with_weights(weights)


def index_vertices(graph: Graph) -> dict[Hashable, int]:
    """Map each vertex label to its index. Call it through `graph.get_cached_value`."""
    return index_labels(graph.vertices)


def describe_edge(graph: Graph, edge: int) -> str:
    """Format an edge's index and labels for a message."""
    source, target = (graph.vertices[vertex] for vertex in graph.topology.endpoints[edge])
    return f"edge {edge} ({source!r}, {target!r})"


def describe_graph(graph: Graph) -> str:
    """Format the vertex count, the edge count and whether the graph is weighted."""
    vertices = format_count(graph.vertex_count, "vertex", "vertices")
    weighting = "weighted" if graph.is_weighted else "unweighted"
    return f"{vertices}, {format_count(graph.edge_count, 'edge')}, {weighting}"


def _convert_endpoints_to_int64(topology: Topology) -> IntArray:
    # Users multiply indices, which would overflow the int32 that kernels use.
    return topology.endpoints.astype(np.int64)
