"""Conversion of two string columns to a graph, without a Python object per edge."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chordwood.graph.graph import Graph, create_indexed_graph, wrap_topology
from chordwood.graph.topology import Topology
from chordwood.io.labels import parse_labels, unescape_formula
from chordwood.io.tabular import arrow
from chordwood.io.tabular.arrow import Column
from chordwood.utils.limits import check_graph_size
from chordwood.utils.typing import BoolArray, IntArray

_WORD_BYTES = 8
_NON_NEGATIVE_INT64 = "^(0|[1-9][0-9]{0,17})$"


def convert_endpoints(sources: Column, targets: Column, is_vertex_row: BoolArray) -> Graph:
    """Create an unweighted graph. A vertex row has one label in both columns, and adds no edge.

    Vertices are in order of first appearance. The labels `0..n-1` are in numeric order instead, unless
    the leading vertex rows list them all.
    """
    endpoints, dictionary = _encode_endpoints(sources, targets)
    if is_vertex_row.any():
        endpoints = np.compress(~is_vertex_row, endpoints, axis=0)
    vertex_count = len(dictionary)
    check_graph_size(vertex_count, len(endpoints))
    has_explicit_order = is_vertex_row[:vertex_count].all()
    may_be_integers = dictionary[0].as_py().isdigit()
    if may_be_integers and pc.all(pc.match_substring_regex(dictionary, _NON_NEGATIVE_INT64)).as_py():
        integers = arrow.to_numpy(dictionary, np.int64)
        if integers.max() == vertex_count - 1 and not has_explicit_order:
            return wrap_topology(Topology(vertex_count, integers.astype(np.int32).take(endpoints)))
        labels = integers.tolist()
    else:
        labels = parse_labels(_unescape_labels(dictionary))
    if has_explicit_order:
        return create_indexed_graph(endpoints, labels)
    return wrap_topology(Topology(vertex_count, endpoints), vertices=tuple(labels))


def _encode_endpoints(sources: Column, targets: Column) -> tuple[IntArray, Column]:
    """Return `(m, 2)` label indices, and the distinct labels in order of first appearance."""
    labels = arrow.concatenate_columns(sources, targets)
    if pc.max(pc.binary_length(labels)).as_py() > _WORD_BYTES:
        chunks = arrow.get_chunks(pc.dictionary_encode(labels))
        codes = np.concatenate([arrow.to_numpy(chunk.indices, np.int32) for chunk in chunks]).reshape(2, -1).T
        order = compute_appearance_order(codes, len(chunks[-1].dictionary))
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        return ranks.take(codes), chunks[-1].dictionary.take(arrow.from_numpy(order))
    # Arrow encodes 64-bit integers three times as fast as strings. No label ends in NUL, which is padding.
    words = np.empty((len(sources), 2), np.uint64)
    for side, column in enumerate((sources, targets)):
        padded_chunks = (
            pc.ascii_rpad(chunk, _WORD_BYTES, "\0") for chunk in arrow.get_chunks(column) if len(chunk)
        )
        word_chunks = [np.frombuffer(arrow.get_string_bytes(chunk), np.uint64) for chunk in padded_chunks]
        np.concatenate(word_chunks, out=words[:, side])
    encoded_words = pc.dictionary_encode(arrow.from_numpy(words.ravel()))
    dictionary = encoded_words.dictionary.view(pa.binary(_WORD_BYTES)).cast(pa.string())
    return arrow.to_numpy(encoded_words.indices, np.int32).reshape(-1, 2), pc.ascii_rtrim(dictionary, "\0")


def _unescape_labels(dictionary: Column) -> list[str]:
    strings = dictionary.to_pylist()
    if not pc.any(pc.starts_with(dictionary, "'")).as_py():
        return strings
    # A file that has both '-x and -x was not escaped, so they are distinct vertices.
    unescaped_strings = list(map(unescape_formula, strings))
    return unescaped_strings if len(set(unescaped_strings)) == len(strings) else strings


def compute_appearance_order(endpoints: IntArray, vertex_count: int) -> IntArray:
    """Return the vertices that occur in the `(m, 2)` array `endpoints`, in order of first appearance."""
    first_indices = np.full(vertex_count, endpoints.size, np.int32)
    for side in range(2):
        np.minimum.at(first_indices, endpoints[:, side], np.arange(side, endpoints.size, 2, dtype=np.int32))
    vertices = np.flatnonzero(first_indices < endpoints.size)
    return vertices[np.argsort(first_indices[vertices])]
