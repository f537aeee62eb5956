"""The graph file formats, their detection by extension or signature, and dispatch to their writers."""

import codecs
import re
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import numpy as np

from chordwood.errors import InputError
from chordwood.graph.convert import GraphLike, as_graph
from chordwood.graph.graph import Graph, create_indexed_graph
from chordwood.io.files.compression import CODECS
from chordwood.io.files.input import FilePath, get_extension
from chordwood.io.labels import warn_data_loss
lazy from chordwood.chordal.clique_tree import CliqueTree
lazy from chordwood.io.edge_list.writer import write_cliques, write_edge_list
lazy from chordwood.io.formats.dot import write_dot
lazy from chordwood.io.formats.graph6 import read_graph6, write_graph6
lazy from chordwood.io.formats.graphml_gml import read_gml, read_graphml, write_gml, write_graphml
lazy from chordwood.io.formats.matrix_market import read_matrix_market, write_matrix_market
lazy from chordwood.io.formats.pace import read_gr, read_td, write_gr, write_td

_SIGNATURE_BYTES = 8192
_PACE_COMMENTS = rb"(?:c(?: [^\r\n]*+)?[\r\n]\s*+)*+"


class FileFormat(NamedTuple):
    """A graph file format. Its functions are lambdas, so that a run imports only the formats that it uses.

    Attributes:
        extensions: The first is the name of the format.
        write: Takes the graph, or the clique tree for `.td`, and a binary file.
        read: Takes the file's bytes and the `weight` argument. None for delimited text and DOT.
        signature: A pattern for the start of a file.
        delimiter: The cell delimiter of an edge list.
    """

    extensions: tuple[str, ...]
    write: Callable[[Any, IO[bytes]], None]
    read: Callable[[bytes, str | None], Graph] | None = None
    signature: bytes | None = None
    delimiter: str = ""

    @property
    def name(self) -> str:
        return self.extensions[0]


def _create_delimited_format(delimiter: str, *extensions: str) -> FileFormat:
    return FileFormat(
        extensions, lambda graph, file: write_edge_list(graph, file, delimiter), delimiter=delimiter
    )


CSV = _create_delimited_format(",", "csv")
TSV = _create_delimited_format("\t", "tsv", "tab")
TEXT = _create_delimited_format(" ", "txt", "edges", "edgelist", "el")
GRAPHML = FileFormat(
    ("graphml", "xml"),
    lambda graph, file: write_graphml(graph, file),
    lambda data, weight: read_graphml(data, weight),
    rb"<\?xml|<graphml",
)
GML = FileFormat(
    ("gml",),
    lambda graph, file: write_gml(graph, file),
    lambda data, weight: read_gml(data, weight),
    rb"(?:(?:Creator|Version) [^\n]*\n)*graph\s*\[",
)
GRAPH6 = FileFormat(
    ("g6", "graph6"),
    lambda graph, file: write_graph6(graph, file),
    lambda data, _: read_graph6(data),
    rb">>graph6<<|[?-~]++\s*\Z",
)
MATRIX_MARKET = FileFormat(
    ("mtx", "mm"),
    lambda graph, file: write_matrix_market(graph, file),
    lambda data, weight: read_matrix_market(data, weight),
    rb"%%?MatrixMarket",
)
PACE_GRAPH = FileFormat(
    ("gr",),
    lambda graph, file: write_gr(graph, file),
    lambda data, _: read_gr(data),
    _PACE_COMMENTS + rb"p [a-z]+ \d+ \d",
)
DECOMPOSITION = FileFormat(
    ("td",),
    lambda tree, file: write_td(tree, file),
    lambda data, _: read_td(data),
    _PACE_COMMENTS + rb"s td \d",
)
DOT = FileFormat(
    ("dot", "gv"),
    lambda graph, file: write_dot(graph, file),
    signature=rb"(?:strict )?(?:di)?graph\b[^\r\n,;\[]*\{",
)
FORMATS = (CSV, TSV, TEXT, GRAPHML, GML, GRAPH6, MATRIX_MARKET, PACE_GRAPH, DECOMPOSITION, DOT)
_FORMATS_BY_EXTENSION = frozendict(
    {extension: file_format for file_format in FORMATS for extension in file_format.extensions}
)


def get_output_format(path: FilePath, name: str | None = None) -> FileFormat:
    """Return the format `name`, or else the format of the extension of `path`. The default is CSV."""
    extension = (get_extension(path) or CSV.name) if name is None else str(name).lower().lstrip(".")
    if extension not in _FORMATS_BY_EXTENSION:
        names = ", ".join(file_format.name for file_format in FORMATS)
        raise InputError(
            f"unknown output format {extension!r}; the formats are {names}, "
            f"optionally compressed as {', '.join(CODECS)}"
        )
    return _FORMATS_BY_EXTENSION[extension]


def detect_input_format(path: FilePath, data: bytes) -> FileFormat:
    """Return the format of the extension or, if that is unknown or delimited text, of the signature."""
    declared_format = _FORMATS_BY_EXTENSION.get(get_extension(path))
    file_format = declared_format or CSV
    if file_format.delimiter:
        prefix = data[:_SIGNATURE_BYTES].removeprefix(codecs.BOM_UTF8).lstrip()
        for candidate in FORMATS:
            # Any single token matches graph6, so an edge-list extension excludes it.
            is_excluded = candidate == GRAPH6 and declared_format
            if candidate.signature and not is_excluded and re.match(candidate.signature, prefix):
                file_format = candidate
                break
    if file_format == DOT:
        raise InputError("DOT is an output-only format; convert the graph to GraphML or an edge list")
    return file_format


def write_in_format(graph: GraphLike | CliqueTree, file: IO[bytes], file_format: FileFormat) -> None:
    """Write a graph or a clique tree to an open file."""
    # The first test avoids importing the chordal package for a `Graph`.
    if isinstance(graph, Graph) or not isinstance(graph, CliqueTree):
        graph = as_graph(graph)
        if file_format == DECOMPOSITION and graph.is_weighted:
            warn_data_loss("a tree decomposition", "weights")
        file_format.write(CliqueTree(graph) if file_format == DECOMPOSITION else graph, file)
    elif file_format == DECOMPOSITION:
        file_format.write(graph, file)
    elif file_format in (CSV, TSV):
        write_cliques(graph, file, file_format.delimiter)
    elif file_format in (GRAPHML, GML, DOT):
        file_format.write(_create_clique_graph(graph), file)
    else:  # The remaining formats store the decomposed graph, to accompany a .td file.
        file_format.write(graph.graph, file)


def _create_clique_graph(tree: CliqueTree) -> Graph:
    children = np.flatnonzero(tree.parents >= 0)
    labels = [f"{index}: " + ", ".join(map(str, clique)) for index, clique in enumerate(tree.cliques)]
    return create_indexed_graph(np.stack([tree.parents[children], children], axis=1), labels)
