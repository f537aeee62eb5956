"""Streaming of sample batches to the outputs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice

lazy from matplotlib.axes import Axes

from chordwood.cli.output import paths
from chordwood.cli.output.messages import print_info
from chordwood.cli.output.paths import Output
from chordwood.cli.output.tables import MAX_TABLE_ROWS, join_items, print_table
from chordwood.core.estimate import Guarantee, get_weakest_guarantee
from chordwood.core.samples import Samples
from chordwood.errors import InputError
from chordwood.graph.graph import Graph
from chordwood.io.edge_list.writer import SampleRowWriter, write_edge_list
from chordwood.io.files.atomic_write import annotate_os_errors
from chordwood.io.formats.graph6 import check_graph6_size
from chordwood.io.formats.registry import CSV, GRAPH6, TSV, write_in_format

# Takes a batch and the index of its first sample.
type Sink = Callable[[Samples, int], None]


class _SinkClosed(Exception):
    """Raised by a sink that accepts no more samples."""


def check_sample_formats(outputs: Sequence[Output], sample_count: int, vertex_count: int) -> None:
    """Raise an error if an output's format cannot store the samples."""
    for path, file_format in outputs:
        if file_format == GRAPH6:
            check_graph6_size(vertex_count)
        elif sample_count != 1 and file_format not in (CSV, TSV) and not paths.is_template(path):
            raise InputError(
                f"a .{file_format.name} file stores one graph, not {sample_count:,}; add {{i}} to the path, "
                f"as in -o g{{i}}.{file_format.name}, or use .csv"
            )


def write_samples(
    batches: Iterator[Samples], sample_count: int, seed: int, outputs: list[Output], plot_sinks: list[Sink]
) -> None:
    """Write every batch to every output. Without outputs, print a table of the first samples."""
    # Generate the first batch before opening any output, so that an invalid request writes nothing.
    batches = chain(list(islice(batches, 1)), batches)
    table_rows: list[tuple[int, int, str]] = []
    # Batches may differ in method and guarantee.
    methods: dict[str, None] = {}
    guarantee, written_count = Guarantee.EXACT, 0
    with ExitStack() as stack:
        sinks = [_open_sink(output, stack) for output in outputs] + plot_sinks
        sinks += [] if outputs else [partial(_append_table_rows, table_rows)]
        for batch in batches:
            sinks = [sink for sink in sinks if _send_batch(sink, batch, written_count)]
            if not written_count and len(batch) < sample_count:  # Makes an interrupted run reproducible.
                print_info(f"seed: {seed}")
            written_count += len(batch)
            methods |= dict.fromkeys(batch.method.split("+"))
            guarantee = get_weakest_guarantee(guarantee, batch.guarantee)
            if not sinks:
                break
    prefix = "" if written_count == sample_count else f"the first {written_count} of "
    provenance = f"method: {'+'.join(methods)}, guarantee: {guarantee}, " if written_count else ""
    print_info(f"samples: {prefix}{sample_count}, {provenance}seed: {seed}")
    if not outputs:
        print_table(["sample", "edges", ""], table_rows, sample_count, "samples")


def _send_batch(sink: Sink, batch: Samples, start_index: int) -> bool:
    """Pass `batch` to `sink`, and return whether the sink is still open."""
    try:
        sink(batch, start_index)
    except _SinkClosed, BrokenPipeError:
        return False
    return True


def _open_sink(output: Output, stack: ExitStack) -> Sink:
    path, file_format = output
    if paths.is_template(path):
        return partial(_write_sample_files, output)
    file = stack.enter_context(paths.open_output(path))
    row_writer = SampleRowWriter(file, file_format.delimiter) if file_format in (CSV, TSV) else None

    def write_batch(batch: Samples, start_index: int) -> None:
        # Without this, an error would be attributed to the output that was opened last.
        with annotate_os_errors(paths.get_display_name(path)):
            if row_writer is not None:
                row_writer(batch, start_index)
            else:
                for graph in batch:
                    write_in_format(graph, file, file_format)

    return write_batch


def _write_sample_files(output: Output, batch: Samples, start_index: int) -> None:
    for index, graph in enumerate(batch, start_index):
        with paths.open_output(paths.expand_template(output.path, index)) as file:
            if output.file_format.delimiter:
                write_edge_list(graph, file, output.file_format.delimiter, keep_order=False)
            else:
                write_in_format(graph, file, output.file_format)


def save_plots(path: str, plot_sample: Callable[[Graph], Axes], batch: Samples, start_index: int) -> None:
    """Save a plot of each sample or, unless `path` is a template, of only the first."""
    for index, graph in enumerate(batch, start_index):
        paths.save_plot(plot_sample(graph), paths.expand_template(path, index))
        if not paths.is_template(path):
            raise _SinkClosed


def _append_table_rows(rows: list[tuple[int, int, str]], batch: Samples, start_index: int) -> None:
    for index, graph in enumerate(batch[: MAX_TABLE_ROWS - start_index], start_index):
        edges = (f"{graph.vertices[u]}-{graph.vertices[v]}" for u, v in graph.edges)
        rows.append((index, graph.edge_count, join_items(edges, "  ")))
    if len(rows) == MAX_TABLE_ROWS:
        raise _SinkClosed
