"""`chordwood learn`."""

import csv
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option
lazy import numpy as np
lazy import pandas

import chordwood as cw
from chordwood.cli import options
from chordwood.cli.output.messages import MessagePrinter, print_info
from chordwood.cli.runtime import is_progress_enabled, open_workers, report_compilation, resolve_seed
from chordwood.errors import InputError
from chordwood.utils.text import format_list
lazy from chordwood.cli.output.paths import STDIO_PATH, Output, open_output, plan_outputs, save_plot
lazy from chordwood.cli.output.probabilities import check_probability_formats, write_probabilities
lazy from chordwood.graph.graph import create_indexed_graph
lazy from chordwood.learning.data.covariance import is_covariance_matrix

StringList = list[str] | None


@report_compilation()
def learn_network(
    context: Context,
    source: Annotated[
        str, Argument(metavar="TABLE", help="CSV, TSV, Excel or Parquet; - for standard input.")
    ],
    structure: Annotated[
        Literal["auto", "general", "decomposable", "forest", "tree"], Option(help="The class of graphs.")
    ] = "auto",
    model: Annotated[
        Literal["auto", "copula", "gaussian", "discrete"], Option(help="The data model.")
    ] = "auto",
    variable_types: Annotated[
        StringList,
        Option(
            metavar="C=T",
            help="A column's type (continuous, ordinal, nominal) or ordered levels (size=S,M,L). Repeatable.",
        ),
    ] = None,
    missing: Annotated[
        Literal["model", "drop"], Option(help="Model missing cells, or drop their rows.")
    ] = "model",
    exclude: Annotated[
        StringList, Option(metavar="C", help="Columns to drop, as in a,b. Repeatable.")
    ] = None,
    adjust_for: Annotated[StringList, Option(metavar="C", help="Columns to regress out. Repeatable.")] = None,
    edge_prior: Annotated[float | None, Option(metavar="P", help="Each edge's prior probability.")] = None,
    prior_strength: Annotated[float | None, Option(metavar="X", help="The prior's weight, in rows.")] = None,
    max_treewidth: options.MaxTreewidth = None,
    required: Annotated[StringList, Option(metavar="A,B", help="A required edge. Repeatable.")] = None,
    forbidden: Annotated[StringList, Option(metavar="A,B", help="A forbidden edge. Repeatable.")] = None,
    method: Annotated[Literal["auto", "exact", "mcmc"], Option(help="The inference method.")] = "auto",
    effort: Annotated[float, Option(metavar="X", help="Multiply the MCMC budget by X.")] = 1.0,
    seed: options.Seed = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    text: Annotated[StringList, Option(metavar="C", help="Columns to read as text. Repeatable.")] = None,
    covariance: Annotated[
        int | None, Option(metavar="ROWS", help="TABLE is the covariance or correlation matrix of ROWS rows.")
    ] = None,
    output_paths: options.OutputPaths = None,
    stdout_format: options.StdoutFormat = None,
    partial_correlations: Annotated[
        bool, Option("--partial-correlations", help="Add a partial_correlation column.")
    ] = False,
    plot_path: options.PlotPath = None,
    heatmap: Annotated[str | None, Option(metavar="FILE", help="Save a heatmap of all pairs.")] = None,
    report: Annotated[str | None, Option(metavar="FILE", help="Save a self-contained HTML report.")] = None,
    threshold: Annotated[
        float, Option(metavar="P", help="The minimum edge probability for --plot and graph formats.")
    ] = 0.5,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    progress: options.Progress = None,
) -> None:
    """Learn the dependency network of a table's columns."""
    outputs = plan_outputs(
        output_paths, stdout_format, source=source, plot_paths=[plot_path, heatmap], report_path=report
    )
    check_probability_formats(outputs)
    if not 0 <= threshold <= 1:
        raise InputError(f"--threshold must be a probability in [0, 1], not {threshold}")
    # Excluded columns are read as text, so invalid numbers there are harmless. A covariance matrix needs all.
    seed, text_columns = resolve_seed(seed), [] if covariance else [*(exclude or ()), *(text or ())]
    text_columns += map(str, _parse_columns(text_columns, {}))
    frame = cw.read_table(source, sheet=sheet, text=text_columns, decimal=decimal)
    columns = {str(name): name for name in frame.columns}
    if unknown_names := [name for name in _parse_columns(text, columns) if name not in frame]:
        raise InputError(
            f"--text has the unknown column {unknown_names[0]!r}; the columns are {format_list(frame)}"
        )
    with open_workers(workers, scheduler) as resolved_workers:
        posterior = cw.learn(
            _convert_table(frame, covariance),
            structure=structure,
            model=model,
            variable_types=dict(_parse_variable_type(value, columns) for value in variable_types or ()),
            missing=missing,
            exclude=_parse_columns(exclude, columns),
            adjust_for=_parse_columns(adjust_for, columns),
            edge_prior=edge_prior,
            prior_strength=prior_strength,
            max_treewidth=max_treewidth,
            required=[_parse_edge("--required", edge, columns) for edge in required or ()],
            forbidden=[_parse_edge("--forbidden", edge, columns) for edge in forbidden or ()],
            method=method,
            effort=effort,
            rng=seed,
            workers=resolved_workers,
            progress=is_progress_enabled(progress),
        )
    print_info(f"method: {posterior.method}, guarantee: {posterior.guarantee}, seed: {seed}")
    _print_summary(posterior, outputs, context.obj)
    if outputs:
        _write_pairs(posterior, outputs, threshold, partial_correlations)
    if report is not None:
        with open_output(report) as file:
            file.write(posterior.to_html().encode())
    if plot_path is not None:
        save_plot(posterior.plot(threshold=threshold), plot_path)
    if heatmap is not None:
        save_plot(posterior.plot_heatmap(), heatmap)


def _parse_columns(values: StringList, columns: Mapping[str, Hashable]) -> list[Hashable]:
    """Split each value at commas, unless it is itself a column name."""
    names = [*([value] if value in columns else value.split(",")) for value in values or ()]
    return [columns.get(name, name) for name in map(str.strip, names) if name]


def _parse_edge(option: str, value: str, columns: Mapping[str, Hashable]) -> tuple[Hashable, Hashable]:
    """Split `a,b` at the comma that leaves a column name on each side."""
    splits = [(value[:i].strip(), value[i + 1 :].strip()) for i, char in enumerate(value) if char == ","]
    if not splits:
        raise InputError(f"{option} must be two comma-separated columns, as in a,b, not {value!r}")
    source, target = max(splits, key=lambda split: sum(name in columns for name in split))
    return columns.get(source, source), columns.get(target, target)


def _parse_variable_type(value: str, columns: Mapping[str, Hashable]) -> tuple[Hashable, Any]:
    """Split `column=type` or `column=level,level,...` at the equals sign that follows a column name."""
    splits = [(value[:i].strip(), value[i + 1 :].strip()) for i, char in enumerate(value) if char == "="]
    if not splits:
        raise InputError(f"--variable-types must be COLUMN=TYPE or COLUMN=LEVEL,LEVEL,..., not {value!r}")
    name, declaration = max(splits, key=lambda split: split[0] in columns)
    levels = next(csv.reader([declaration], skipinitialspace=True))
    return columns.get(name, name), levels if len(levels) > 1 else declaration.lower()


def _convert_table(frame: pandas.DataFrame, row_count: int | None) -> pandas.DataFrame | cw.Covariance:
    """Return a `Covariance` if `row_count` is set. Otherwise return `frame`, unless it is such a matrix."""
    numeric_frame = frame.select_dtypes("number")
    if row_count is not None:
        return cw.Covariance(numeric_frame if len(numeric_frame.columns) == len(frame) else frame, row_count)
    if is_covariance_matrix(numeric_frame.to_numpy(float)):
        raise InputError(
            "TABLE is a symmetric matrix, not observations; for a covariance or correlation matrix, "
            "pass its sample size with --covariance ROWS"
        )
    return frame


def _print_summary(posterior: cw.Posterior, outputs: Sequence[Output], printer: MessagePrinter) -> None:
    """Print the summary if standard output is an unused terminal, or else the notes to standard error."""
    if sys.stdout.isatty() and all(output.path != STDIO_PATH for output in outputs):
        verdict, separator, body = posterior.summary().partition("\n\n")
        print(printer.rewrite_parameters(verdict) + separator + body)
    else:
        for message in posterior.verdict, *posterior.notes:
            printer.print_unique_message(message)


def _write_pairs(
    posterior: cw.Posterior, outputs: Sequence[Output], threshold: float, partial_correlations: bool
) -> None:
    frame, names = posterior.to_frame(), pandas.Index(posterior.names, tupleize_cols=False)
    endpoints = np.stack([names.get_indexer(frame[column]) for column in ("source", "target")], axis=1)
    requested_columns = ["probability", "stderr", *["partial_correlation"] * partial_correlations]
    columns = {name: frame[name].to_numpy() for name in requested_columns if name in frame}
    write_probabilities(outputs, create_indexed_graph(endpoints, posterior.names), columns, threshold)
