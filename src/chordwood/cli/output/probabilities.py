"""Output of edge probabilities."""

from collections.abc import Mapping, Sequence

from chordwood.cli.output.paths import Output, open_output
from chordwood.errors import InputError
from chordwood.graph.graph import Graph, create_indexed_graph
from chordwood.io.edge_list.writer import write_edge_values
from chordwood.io.formats.registry import CSV, DECOMPOSITION, TSV, write_in_format
from chordwood.utils.typing import FloatArray


def check_probability_formats(outputs: Sequence[Output]) -> None:
    for output in outputs:
        if output.file_format == DECOMPOSITION:
            raise InputError(
                f"{output.path}: a .td file cannot store probabilities; use .csv, .graphml or .dot"
            )


def write_probabilities(
    outputs: Sequence[Output], graph: Graph, columns: Mapping[str, FloatArray], threshold: float = 0.0
) -> None:
    """Write all `columns` to CSV and TSV. Other formats get probabilities ≥ `threshold` as edge weights."""
    endpoints, probabilities = graph.topology.endpoints, columns["probability"]
    for path, file_format in outputs:
        with open_output(path) as file:
            if file_format in (CSV, TSV):
                write_edge_values(graph.vertices, endpoints, columns, file, file_format.delimiter)
            else:
                edge_mask = probabilities >= threshold
                subgraph = create_indexed_graph(
                    endpoints[edge_mask], graph.vertices, probabilities[edge_mask]
                )
                write_in_format(subgraph, file, file_format)
