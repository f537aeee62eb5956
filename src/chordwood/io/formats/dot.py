"""Writing the Graphviz DOT language."""

from typing import IO

from chordwood.graph.graph import Graph
from chordwood.io.labels import check_label_round_trip, get_weight_columns
from chordwood.io.tabular.arrow import create_string_array
from chordwood.io.tabular.writer import DictionaryColumn, OutputColumn, write_rows

# Graphviz expands backslash escapes and HTML entities in labels.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": "\\r", "\0": "\\\\0"})


def write_dot(graph: Graph, file: IO[bytes]) -> None:
    """Write every vertex, then every edge with its weight."""
    strings = list(map(str, graph.vertices))
    if len(set(strings)) < len(strings):
        check_label_round_trip(graph.vertices, strings, "DOT")  # Raises for the colliding labels.
    node_ids = create_string_array(f'"{string.translate(_ESCAPES)}"' for string in strings)
    sources, targets = (DictionaryColumn(node_ids, column) for column in graph.topology.endpoints.T)
    columns: list[OutputColumn] = ["  ", sources, " -- ", targets]
    for name, values in get_weight_columns(graph).items():
        columns += [f' [{name}="', values, '"]']
    file.write(b"graph {\n" + "".join(f"  {node_id};\n" for node_id in node_ids.to_pylist()).encode())
    write_rows(file, "", columns, ";\n")
    file.write(b"}\n")
