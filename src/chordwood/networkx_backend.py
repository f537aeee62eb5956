"""The NetworkX backend: `backend="chordwood"` on four NetworkX functions.

Every `import networkx` loads this module to call `get_info`, so its imports are lazy.
"""

import math
import sys
from collections.abc import Hashable, Iterator
from typing import Any

lazy import networkx

import chordwood as cw
lazy from chordwood.graph.components import count_components

_FUNCTION_DOCS = frozendict(
    random_spanning_tree="Undirected graphs and ``multiplicative=True`` only. The distribution is the same "
    "as in NetworkX, but the tree for a given seed differs.",
    number_of_spanning_trees="Undirected graphs without negative weights only.",
    is_chordal="Takes linear time.",
    chordal_graph_cliques="Takes linear time. Multigraphs are not supported.",
)
# Below this, the rounding error of a floating-point count is less than 1/2.
_MAX_ROUNDED_COUNT = 1e10


def get_info() -> dict[str, Any]:
    """Return the metadata that NetworkX adds to its documentation."""
    return {
        "backend_name": "chordwood",
        "project": "chordwood",
        "package": "chordwood",
        "short_summary": "Fast random spanning trees and chordal graph algorithms.",
        "functions": {name: {"additional_docs": text} for name, text in _FUNCTION_DOCS.items()},
    }


def convert_from_nx(graph: Any, **_: Any) -> Any:
    """Defer conversion to each call, because NetworkX's cache would miss `G[u][v]["weight"] = w`."""
    return graph


def convert_to_nx(result: Any, **_: Any) -> Any:
    """Return `result`, which already has a NetworkX type."""
    return result


def can_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    """Return True, or the reason that the call is unsupported."""
    graph = args[0] if args else kwargs["G"]
    if name in ("random_spanning_tree", "number_of_spanning_trees") and graph.is_directed():
        return "directed graphs are not supported"
    if name == "chordal_graph_cliques" and graph.is_multigraph() and not graph.is_directed():
        return "multigraphs are not supported"
    return True if kwargs.get("multiplicative", True) else "multiplicative=False is not supported"


def _convert_graph(graph: Any, weight: Hashable | None = None) -> cw.Graph:
    # The cache entry is the graph itself, but NetworkX would warn on the next call that it may be stale.
    (getattr(graph, "__networkx_cache__", None) or {}).get("backends", {}).pop("chordwood", None)
    if weight is not None and not any(weight in data for *_, data in graph.edges(data=True)):
        weight = None
    try:
        return cw.as_graph(graph, weight=weight)
    except cw.InputError as error:
        raise NotImplementedError(str(error)) from error


def _has_spanning_tree(graph: cw.Graph) -> bool:
    return count_components(graph.topology.select_edges(graph.log_weights > -math.inf)) == 1


def random_spanning_tree(
    G: Any, weight: Hashable | None = None, *, multiplicative: bool = True, seed: Any = None
) -> Any:
    """Sample a spanning tree with probability proportional to the product of its weights."""
    graph = _convert_graph(G, weight)
    if len(G) < 2:
        return networkx.empty_graph(G.nodes)
    if weight is not None and not all(weight in data for *_, data in G.edges(data=True)):
        raise KeyError(weight)
    if not _has_spanning_tree(graph):
        # NetworkX raises this type when it divides by the total weight of the trees.
        raise ZeroDivisionError("G is disconnected, so it has no spanning tree")
    # NetworkX converts `seed` to one of several generator types, all of which have `random`.
    entropy = [int(seed.random() * 2**53) for _ in range(3)]
    return cw.SpanningTrees(graph).sample(rng=entropy)[0].to_networkx()


def number_of_spanning_trees(
    G: Any, *, root: Hashable | None = None, weight: Hashable | None = None
) -> float:
    """Return the total weight of the spanning trees as a float, which is `inf` on overflow."""
    graph = _convert_graph(G, weight)
    if not len(G):
        raise networkx.NetworkXPointlessConcept("Graph G must contain at least one node.")
    if not _has_spanning_tree(graph):
        return 0
    log_total = cw.SpanningTrees(graph).log_partition().value
    total = math.exp(log_total) if log_total < math.log(sys.float_info.max) else math.inf
    is_integral = total < _MAX_ROUNDED_COUNT and not (graph.weights % 1).any()
    return float(round(total)) if is_integral else total


def is_chordal(G: Any) -> bool:
    """Return whether every cycle of four or more vertices has a chord. Self-loops are ignored."""
    return bool(cw.is_chordal(_convert_graph(G)))


def chordal_graph_cliques(G: Any) -> Iterator[frozenset[Hashable]]:
    """Yield the maximal cliques. As in NetworkX, errors are raised on the first iteration."""
    if G.is_directed():
        raise networkx.NetworkXNotImplemented("not implemented for directed type")
    graph = _convert_graph(G)
    if networkx.number_of_selfloops(G) or not cw.is_chordal(graph):
        raise networkx.NetworkXError("Input graph is not chordal.")
    yield from map(frozenset, cw.clique_tree(graph).cliques)
