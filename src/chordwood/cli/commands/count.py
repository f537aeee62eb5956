"""`chordwood count`."""

import sys
from typing import Annotated, Any

from typer import Context, Option, Typer

import chordwood as cw
from chordwood.cli import options
from chordwood.cli.inputs import ChordalOptions, GraphOptions
from chordwood.cli.output.messages import print_info
from chordwood.cli.runtime import report_compilation, resolve_seed
lazy from chordwood.cli.output.paths import STDIO_PATH, open_output

app = Typer(help="Count spanning forests, spanning trees or chordal graphs.", rich_markup_mode=None)

Log = Annotated[
    bool, Option("--log", help="Print the natural logarithm of the total weight. Supports larger inputs.")
]


@app.command("trees", help="Count spanning trees exactly. Edges of weight zero are excluded.")
@app.command("forests", help="Count spanning forests exactly. Edges of weight zero are excluded.")
@options.expand_option_groups
@report_compilation()
def count_spanning_subgraphs(
    context: Context, graph_options: GraphOptions, log: Log = False, seed: options.Seed = None
) -> None:
    _print_count(graph_options.create_distribution(context.info_name), log, seed)


@app.command("chordal", help="Count labeled chordal graphs exactly.")
@options.expand_option_groups
@report_compilation()
def count_chordal_graphs(
    chordal_options: ChordalOptions, log: Log = False, seed: options.Seed = None
) -> None:
    _print_count(chordal_options.create_distribution(), log, seed)


def _print_count(distribution: cw.Distribution[Any, Any, Any], log: bool, seed: int | None) -> None:
    if log:
        seed = resolve_seed(seed)
        estimate = distribution.log_partition(rng=seed)
        text, is_estimated = repr(float(estimate)), estimate.guarantee == cw.Guarantee.MONTE_CARLO
        suffix = f", stderr: {estimate.stderr:.2g}, seed: {seed}" if is_estimated else ""
        print_info(f"guarantee: {estimate.guarantee}{suffix}")
    else:
        sys.set_int_max_str_digits(0)
        text = str(distribution.count())
        print_info("guarantee: exact")
    with open_output(STDIO_PATH) as file:
        file.write(text.encode() + b"\n")
