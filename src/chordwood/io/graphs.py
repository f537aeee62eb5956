"""The public functions that read and write graph files."""

from chordwood.graph.convert import GraphLike
from chordwood.graph.from_frame import convert_frame
from chordwood.graph.graph import Graph
from chordwood.io.edge_list.header import find_first_row
from chordwood.io.edge_list.reader import ReadOptions, convert_cells, read_delimited
from chordwood.io.files.atomic_write import open_atomic_file
from chordwood.io.files.input import FilePath, prefix_errors_with_path, read_bytes
from chordwood.io.formats.registry import detect_input_format, get_output_format, write_in_format
from chordwood.io.tabular.numbers import DecimalSeparator
from chordwood.io.tabular.parquet import is_parquet, read_parquet
from chordwood.io.tabular.workbooks import is_workbook, read_sheet
lazy from chordwood.chordal.clique_tree import CliqueTree


def read_graph(
    path: FilePath,
    *,
    weight: str | None = "weight",
    header: bool | None = None,
    sheet: str | int | None = None,
    decimal: DecimalSeparator | None = None,
) -> Graph:
    """Read a graph from a file.

    Labels are integers if all of them are written as plain integers, and strings otherwise.
    Time and memory are linear in the sizes of the file and the graph.

    Args:
        path: An edge list or an adjacency matrix (delimited text or a workbook), a Parquet edge
            table, GraphML, GML, graph6, Matrix Market, or PACE `.gr` or `.td`. It may be compressed
            with gzip, bzip2, xz or Zstandard. `"-"` is standard input.
        weight: The column or attribute that holds the weights. None ignores weights.
        header: Whether an edge list starts with a header row. By default this is detected.
        sheet: A workbook's sheet, by name or zero-based index.
        decimal: The decimal separator, `"."` or `","`. By default it is detected.

    Raises:
        InputError: The file is missing, invalid or ambiguous. The message names the line and the cause.
        LimitError: The file or the graph is too large.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "roads.csv")
        ...     _ = path.write_text("from;to;weight\\nNA;007;0,5\\n007;1.0;2\\n")
        ...     graph = read_graph(path)
        >>> graph.vertices, graph.weights.tolist()
        (('NA', '007', '1.0'), [0.5, 2.0])
    """
    with prefix_errors_with_path(path):
        data = read_bytes(path)
        options = ReadOptions(None if weight is None else str(weight), header, decimal)
        if is_workbook(data):
            return convert_cells(read_sheet(data, sheet, find_first_row), options)
        if is_parquet(data):
            return convert_frame(read_parquet(data), weight)
        read = detect_input_format(path, data).read
        return read_delimited(data, options) if read is None else read(data, options.weight)


def write_graph(graph: GraphLike | CliqueTree, path: FilePath, *, format: str | None = None) -> None:
    """Write a graph or a clique tree to a file, atomically.

    Data that the format cannot store, such as weights in graph6, causes a `DataWarning`. PACE files
    number the vertices from 1, so the labels `0..n-1` become `1..n`.

    Args:
        graph: Any input of `as_graph`, or a `CliqueTree`. A chordal graph is decomposed for `.td`.
        path: Its extension selects the format: `.csv`, `.tsv`, `.txt`, `.graphml`, `.gml`, `.g6`,
            `.mtx`, `.gr`, `.td` or `.dot`. A further `.gz`, `.bz2`, `.xz` or `.zst` compresses the file.
        format: One of those formats, which overrides the extension.

    Examples:
        >>> import pathlib, tempfile
        >>> graph = Graph([("a", "b"), ("a", "b")], [0.5, 2], vertices="abc")
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     write_graph(graph, path := pathlib.Path(directory, "graph.csv.gz"))
        ...     read_graph(path) == graph
        True
    """
    file_format = get_output_format(path, format)
    with open_atomic_file(path) as file:
        write_in_format(graph, file, file_format)
