"""GraphML and GML, through NetworkX."""

import re
from collections import Counter
from typing import IO, Any

import networkx
import numpy as np

from chordwood.errors import InputError
from chordwood.graph.convert import as_graph
from chordwood.graph.edge_columns import LOG_WEIGHT_NAME, get_weight_names, normalize_name
from chordwood.graph.graph import Graph, create_indexed_graph, wrap_topology
from chordwood.io.files.input import decode_text, wrap_parser_errors
from chordwood.io.labels import check_label_round_trip, get_weight_columns, parse_labels

_INVALID_XML_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ROOT_WITHOUT_NAMESPACE = re.compile(rb"<graphml(?![^<>]*xmlns=)")
_GML_GRAPH_START = re.compile(r"^[ \t]*graph\s*+\[", re.MULTILINE)
# Without a decimal point, NetworkX parses 1e-07 as the number 1 and a key e.
_GML_STRING_OR_INTEGER_MANTISSA = re.compile(r'("[^"]*")|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d+[\s\]])')


def read_graphml(data: bytes, weight: str | None) -> Graph:
    """Read one graph. Labels are the node ids, or `name` or `label` if the ids are numbers, as in igraph."""
    reader = networkx.readwrite.graphml.GraphMLReader(force_multigraph=True)
    with wrap_parser_errors("invalid GraphML"):
        networks = list(
            reader(string=_ROOT_WITHOUT_NAMESPACE.sub(f'<graphml xmlns="{reader.NS_GRAPHML}"'.encode(), data))
        )
    if len(networks) != 1:
        raise InputError(f"expected one GraphML graph, found {len(networks)}")
    has_numeric_ids = all(re.fullmatch(r"n?\d+", node) for node in networks[0])
    return _convert_network(networks[0], ("name", "label") if has_numeric_ids else (), weight)


def read_gml(data: bytes, weight: str | None) -> Graph:
    """Read one graph. Labels are the nodes' `label` or `name` if that is unique, and otherwise their ids."""
    text = _GML_GRAPH_START.sub(r"\g<0> multigraph 1 ", decode_text(data), count=1)
    text = _GML_STRING_OR_INTEGER_MANTISSA.sub(lambda match: match[1] or match[2] + ".0", text)
    with wrap_parser_errors("invalid GML"):
        network = networkx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label=None)
    return _convert_network(network, ("label", "name"), weight)


def _convert_network(network: Any, label_attributes: tuple[str, ...], weight: str | None) -> Graph:
    endpoints = as_graph(network, weight=None).topology.endpoints
    candidates = [[label for _, label in network.nodes(data=name)] for name in label_attributes]
    for labels in *candidates, list(network):
        if None not in labels and len(set(strings := list(map(str, labels)))) == len(labels):
            return _apply_weights(create_indexed_graph(endpoints, parse_labels(strings)), network, weight)
    raise InputError(f"duplicate node id {Counter(map(str, network)).most_common(1)[0][0]!r}")


def _apply_weights(graph: Graph, network: Any, weight: str | None) -> Graph:
    edge_attributes = [attributes for _, _, attributes in network.edges(data=True)]
    defaults = network.graph.get("edge_default")
    defaults = defaults if isinstance(defaults, dict) else {}
    # Among names that differ only in case or punctuation, the last wins, so an exact match sorts last.
    attribute_names = sorted({*defaults}.union(*edge_attributes), key=lambda name: (name == weight, name))
    names = {normalize_name(name): name for name in attribute_names}
    name = next((names[key] for key in get_weight_names(weight) if key in names), None)
    if name is None:
        if weight not in (None, "weight") and edge_attributes:
            raise InputError(f"weight={weight!r} matches no edge attribute in {attribute_names!r:.200}")
        return graph
    is_log_weight = normalize_name(name) == LOG_WEIGHT_NAME
    default = defaults.get(name, 0.0 if is_log_weight else 1.0)
    values = np.fromiter((attributes.get(name, default) for attributes in edge_attributes), object)
    return graph.with_weights(log_weights=values) if is_log_weight else graph.with_weights(values)


def _create_network(graph: Graph, format_name: str) -> Any:
    """Return a NetworkX graph with string labels and a `weight` or `log_weight` attribute."""
    strings = list(map(str, graph.vertices))
    check_label_round_trip(graph.vertices, strings, format_name)
    relabeled_graph = wrap_topology(graph.topology, vertices=strings)
    if not graph.is_weighted:
        return relabeled_graph.to_networkx()
    # NetworkX reorders edges, and log-weights can be negative, so each edge carries its index as its weight.
    network = relabeled_graph.with_weights(np.arange(graph.edge_count)).to_networkx()
    [(name, values)] = get_weight_columns(graph).items()
    for _, _, attributes in network.edges(data=True):
        attributes[name] = values.item(int(attributes.pop("weight")))
    return network


def write_graphml(graph: Graph, file: IO[bytes]) -> None:
    for label in graph.vertices:
        if _INVALID_XML_CHARACTER.search(str(label)):
            raise InputError(
                f"the label {label!r:.60} has a character that is invalid in XML; use .gml or .csv"
            )
    networkx.write_graphml_xml(_create_network(graph, "GraphML"), file)


def write_gml(graph: Graph, file: IO[bytes]) -> None:
    networkx.write_gml(_create_network(graph, "GML"), file)
