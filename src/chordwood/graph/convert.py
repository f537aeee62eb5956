"""Conversion from the graph types of other libraries."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any, Protocol

import numpy as np

from chordwood.errors import InputError, InputTypeError
from chordwood.graph.from_frame import convert_frame
from chordwood.graph.from_matrix import convert_matrix
from chordwood.graph.graph import Graph, create_indexed_graph
from chordwood.graph.labels import index_labels
from chordwood.utils.limits import check_graph_size


class _IgraphGraph(Protocol):
    def get_edgelist(self) -> Any: ...


# NetworkX graphs, arrays, sparse matrices, data frames and edge lists are all iterable.
type GraphLike = Graph | _IgraphGraph | Iterable[Any]


def as_graph(obj: GraphLike, *, weight: Hashable | None = "weight") -> Graph:
    """Convert a graph from another library. Every function that takes a graph calls this.

    Args:
        obj: A `Graph`; a NetworkX or igraph graph; a SciPy sparse matrix or a 2-D NumPy array, which
            is always an adjacency matrix; a pandas or Polars table of edges; or a list of
            `(source, target)` or `(source, target, weight)`.
        weight: The attribute or column that holds the weights. An edge without the attribute
            has weight 1. None ignores weights.

    Examples:
        >>> import networkx
        >>> as_graph(networkx.les_miserables_graph())
        <Graph: 77 vertices, 254 edges, weighted>
    """
    if not isinstance(weight, Hashable):
        raise InputTypeError(
            f"weight must name an attribute or a column, but has type {type(weight).__name__}; "
            "to set values, use with_weights"
        )
    if isinstance(obj, Graph):
        return obj if weight is not None else obj.with_weights()
    # Dispatch on module names, so that no library is imported for an isinstance check.
    libraries = {base.__module__.partition(".")[0] for base in type(obj).__mro__}
    if "networkx" in libraries and hasattr(obj, "adjacency"):
        return _convert_networkx(obj, weight)
    if "networkx" in libraries:
        raise InputTypeError(f"pass the NetworkX graph itself, not its {type(obj).__name__}")
    if "igraph" in libraries:
        return _convert_igraph(obj, weight)
    if "scipy" in libraries or isinstance(obj, np.ndarray):
        return convert_matrix(obj, weighted=weight is not None)
    if libraries & {"pandas", "polars"} and hasattr(obj, "columns"):
        return convert_frame(obj, weight)
    if isinstance(obj, Iterable) and not isinstance(obj, str | bytes | dict):
        return _convert_edge_rows(list(obj), weighted=weight is not None)
    hint = "; read a file with read_graph" if isinstance(obj, str) or hasattr(obj, "__fspath__") else ""
    raise InputTypeError(f"cannot convert an object of type {type(obj).__name__} to a graph{hint}")


def _make_directed_error(first_edge: Any, method_name: str) -> InputError:
    example = f" (its first edge is {first_edge[0]!r} -> {first_edge[1]!r})" if first_edge else ""
    return InputError(f"the graph is directed{example}; convert it with {method_name}()")


def _require_attribute(weight: Hashable | None, is_present: bool) -> None:
    if weight not in (None, "weight") and not is_present:
        raise InputError(f"no edge has the attribute {weight!r}")


def _convert_networkx(graph: Any, weight: Hashable | None) -> Graph:
    if graph.is_directed():
        raise _make_directed_error(next(iter(graph.edges), None), "to_undirected")
    # Taking each edge at its lower endpoint gives the order of graph.edges without its slow views.
    vertex_index = index_labels(graph)
    adjacency = dict(graph.adjacency())
    neighbors = [adjacency[label] for label in vertex_index]
    degrees = np.fromiter(map(len, neighbors), np.int64, len(neighbors))
    tails = np.repeat(np.arange(len(degrees)), degrees)
    heads = np.fromiter(map(vertex_index.__getitem__, chain.from_iterable(neighbors)), np.int64, len(tails))
    forward_arcs = np.flatnonzero(tails <= heads)
    endpoints = np.stack([tails[forward_arcs], heads[forward_arcs]], axis=1)
    weights = None
    if weight is not None or graph.is_multigraph():
        arc_attributes = [*row.values() for row in neighbors]
        attributes = [arc_attributes[arc] for arc in forward_arcs.tolist()]
        if graph.is_multigraph():
            endpoints = np.repeat(endpoints, [len(by_key) for by_key in attributes], axis=0)
            attributes = [*by_key.values() for by_key in attributes]
        has_weights = weight is not None and any(weight in data for data in attributes)
        _require_attribute(weight, has_weights or not attributes)
        weights = [data.get(weight, 1.0) for data in attributes] if has_weights else None
    return create_indexed_graph(endpoints, vertex_index, weights)


def _convert_igraph(graph: Any, weight: Hashable | None) -> Graph:
    labels = graph.vs["name"] if "name" in graph.vs.attributes() else range(graph.vcount())
    if graph.is_directed():
        first_edge = [labels[vertex] for vertex in graph.es[0].tuple] if graph.ecount() else None
        raise _make_directed_error(first_edge, "as_undirected")
    has_weights = weight in graph.es.attributes()
    _require_attribute(weight, has_weights or not graph.ecount())
    weights = [1.0 if value is None else value for value in graph.es[weight]] if has_weights else None
    return create_indexed_graph(np.array(graph.get_edgelist(), np.int64).reshape(-1, 2), labels, weights)


def _convert_edge_rows(rows: list[Any], *, weighted: bool) -> Graph:
    check_graph_size(0, len(rows))
    if rows and all(isinstance(row, tuple | list) and len(row) == 3 for row in rows):
        if list(map(tuple, rows)) == list(zip(*rows, strict=True)):
            raise InputError(
                "a symmetric 3 × 3 list could be a matrix or weighted edges; "
                "pass a NumPy array for a matrix, or call Graph(edges, weights)"
            )
        return Graph([row[:2] for row in rows], [row[2] for row in rows] if weighted else None)
    return Graph(rows)
