"""The graphs (`.gr`) and tree decompositions (`.td`) of the PACE challenge, whose vertices are `1..n`."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import IO

import numpy as np

from chordwood.errors import InputError
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.graph.labels import Labels
from chordwood.graph.topology import Topology, compute_pair_keys
from chordwood.io.files.input import decode_text
from chordwood.io.labels import number_vertices, warn_data_loss
from chordwood.io.tabular.writer import write_rows
from chordwood.utils.limits import check_graph_size
from chordwood.utils.typing import IntArray
lazy from chordwood.chordal.clique_tree import CliqueTree

_COUNT_FIELD = r"[ \t]+([0-9]{1,40})"


def _split_header(data: bytes, pattern: str, example: str) -> tuple[list[int], str]:
    """Return the counts in the first non-comment line, and the text with that line blanked."""
    text = decode_text(data).replace("\r\n", "\n").replace("\r", "\n")
    header = re.match(rf"(?:\s*+c[^\n]*+)*+\s*+{pattern}[ \t]*(?=\n|\Z)", text)
    if not header:
        raise InputError(f"expected a PACE header line such as {example!r} after any comments")
    return list(map(int, header.groups())), "\n" * header[0].count("\n") + text[header.end() :]


def _tokenize_lines(body: str) -> Iterator[tuple[int, list[str]]]:
    for line_number, line in enumerate(io.StringIO(body), 1):
        if (tokens := line.split()) and not tokens[0].startswith("c"):
            yield line_number, tokens


def _parse_integers(line_number: int, tokens: list[str], maximum: int) -> list[int]:
    for token in tokens:
        if not re.fullmatch("[0-9]{1,40}", token) or not 1 <= int(token) <= maximum:
            raise InputError(
                f"line {line_number}: expected an integer from 1 to {maximum}, not {token!r:.40}"
            )
    return list(map(int, tokens))


def _parse_edge(line_number: int, tokens: list[str], maximum: int) -> list[int]:
    if len(tokens) != 2:
        raise InputError(
            f"line {line_number}: expected an edge of two integers, not {' '.join(tokens)!r:.60}"
        )
    return _parse_integers(line_number, tokens, maximum)


def _parse_edges(body: str, vertex_count: int) -> IntArray:
    # NumPy is fast, but only the line-by-line parser can locate an error.
    if body.isascii() and next(_tokenize_lines(body), None):
        with suppress(ValueError):
            endpoints = np.loadtxt(io.BytesIO(body.encode()), np.int64, comments="c", ndmin=2)
            if endpoints.shape[1] == 2 and 1 <= endpoints.min() <= endpoints.max() <= vertex_count:
                return endpoints
    edges = [_parse_edge(line_number, tokens, vertex_count) for line_number, tokens in _tokenize_lines(body)]
    return np.array(edges, np.int64).reshape(-1, 2)


def _check_declared_count(noun: str, declared_count: int, actual_count: int) -> None:
    if declared_count != actual_count:
        raise InputError(f"the header declares {declared_count:,} {noun}, but the file has {actual_count:,}")


def _create_graph(vertex_count: int, endpoints: IntArray) -> Graph:
    return wrap_topology(Topology(vertex_count, endpoints), vertices=range(1, vertex_count + 1))


def read_gr(data: bytes) -> Graph:
    """Read a graph with any problem descriptor, such as `p tw`, `p td` or `p ds`."""
    (vertex_count, edge_count), body = _split_header(data, rf"p[ \t]+[a-z]+{_COUNT_FIELD * 2}", "p tw 5 4")
    check_graph_size(vertex_count, edge_count)
    endpoints = _parse_edges(body, vertex_count)
    _check_declared_count("edges", edge_count, len(endpoints))
    return _create_graph(vertex_count, endpoints - 1)


def read_td(data: bytes) -> Graph:
    """Return the graph in which each bag is a clique. It is chordal if the decomposition is valid."""
    (bag_count, _, vertex_count), body = _split_header(data, rf"s[ \t]+td{_COUNT_FIELD * 3}", "s td 4 3 5")
    check_graph_size(vertex_count)
    bags_by_size: dict[int, list[list[int]]] = {}
    for line_number, tokens in _tokenize_lines(body):
        if tokens[0] == "b":
            _parse_integers(line_number, tokens[1:2] or [""], bag_count)
            bag = _parse_integers(line_number, tokens[2:], vertex_count)
            bags_by_size.setdefault(len(bag), []).append(bag)
        else:
            _parse_edge(line_number, tokens, bag_count)
    _check_declared_count("bags", bag_count, sum(map(len, bags_by_size.values())))
    pair_count = sum(len(bags) * math.comb(bag_size, 2) for bag_size, bags in bags_by_size.items())
    check_graph_size(vertex_count, pair_count)
    pairs = [
        np.array(bags, np.int32)[:, np.transpose(np.triu_indices(bag_size, 1))].reshape(-1, 2) - 1
        for bag_size, bags in bags_by_size.items()
    ]
    keys = np.unique(compute_pair_keys(np.concatenate([np.empty((0, 2), np.int32), *pairs]), vertex_count))
    endpoints = np.stack(np.divmod(keys, max(vertex_count, 1)), axis=1)
    return _create_graph(vertex_count, endpoints[endpoints[:, 0] != endpoints[:, 1]])


def _encode_labels(labels: Labels) -> tuple[IntArray, str]:
    """Return the one-based vertex numbers, and comment lines for labels that the numbers do not preserve."""
    numbers, is_lossless = number_vertices(labels, "a PACE file", base=1)
    numbered_labels = () if is_lossless else enumerate(labels, 1)
    return numbers + 1, "".join(f"c vertex {number} is {label!a}\n" for number, label in numbered_labels)


def write_gr(graph: Graph, file: IO[bytes]) -> None:
    """Write every edge. Weights and labels are lost, with a warning."""
    if graph.is_weighted:
        warn_data_loss("a PACE file", "weights")
    numbers, comments = _encode_labels(graph.vertices)
    file.write(f"p tw {graph.vertex_count} {graph.edge_count}\n{comments}".encode())
    write_rows(file, " ", list(numbers[graph.topology.endpoints].T))


def write_td(tree: CliqueTree, file: IO[bytes]) -> None:
    """Write the cliques as bags. The format requires one tree, so other roots are attached to the first."""
    numbers, comments = _encode_labels(tree.vertices)
    file.write(f"s td {len(tree)} {tree.treewidth + 1} {len(numbers)}\n{comments}".encode())
    vertices = list(map(str, numbers[tree.members].tolist()))
    bags = (" ".join(vertices[start:stop]) for start, stop in pairwise(tree.offsets.tolist()))
    file.write("".join(f"b {number} {bag}\n" for number, bag in enumerate(bags, 1)).encode())
    write_rows(file, " ", [np.maximum(tree.parents[1:], 0) + 1, np.arange(2, len(tree) + 1)])
