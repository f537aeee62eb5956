"""`chordwood sample`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from typer import Option, Typer

import chordwood as cw
from chordwood.cli import options
from chordwood.cli.inputs import ChordalOptions, GraphOptions
from chordwood.cli.runtime import is_progress_enabled, open_workers, report_compilation, resolve_seed
lazy from chordwood.cli.output.paths import plan_outputs
lazy from chordwood.cli.output.samples import Sink, check_sample_formats, save_plots, write_samples

app = Typer(help="Sample spanning forests, spanning trees or chordal graphs.", rich_markup_mode=None)

_EPILOG = "In an output or plot path, {i} writes one file per sample."
_METHOD_OPTION = Option(help="The sampling method; auto selects the fastest.")
# Copies of each distribution's `methods`, because `--help` must not import NumPy. A test compares them.
ForestMethod = Literal[
    "auto",
    "bernoulli",
    "cftp-lower",
    "cftp-bounding",
    "cftp-sweep",
    "tree-rejection",
    "determinant-rejection",
    "pinned-rejection",
    "frontier",
    "add-drop",
]
TreeMethod = Literal["auto", "wilson", "aldous-broder", "determinant", "add-drop"]
ChordalMethod = Literal["auto", "recursive", "split"]


@dataclass(frozen=True)
class SampleOptions:
    """The options of every `sample` subcommand."""

    sample_count: Annotated[
        int, Option("-n", "--size", min=0, metavar="N", help="The number of samples.")
    ] = 1
    exact: Annotated[bool, Option("--exact", help="Use only exact methods, not certified ones.")] = False
    seed: options.Seed = None
    output_paths: options.OutputPaths = None
    stdout_format: options.StdoutFormat = None
    plot_path: options.PlotPath = None
    workers: options.Workers = None
    scheduler: options.Scheduler = None
    progress: options.Progress = None


@app.command("forests", epilog=_EPILOG)
@options.expand_option_groups
def sample_forests(
    sampling: SampleOptions, graph: GraphOptions, method: Annotated[ForestMethod, _METHOD_OPTION] = "auto"
) -> None:
    """Sample spanning forests in proportion to the product of their weights."""
    _run_sampling(lambda: graph.create_distribution("forests"), method, sampling, graph.source)


@app.command("trees", epilog=_EPILOG)
@options.expand_option_groups
def sample_trees(
    sampling: SampleOptions, graph: GraphOptions, method: Annotated[TreeMethod, _METHOD_OPTION] = "auto"
) -> None:
    """Sample spanning trees in proportion to the product of their weights."""
    _run_sampling(lambda: graph.create_distribution("trees"), method, sampling, graph.source)


@app.command("chordal", epilog=_EPILOG)
@options.expand_option_groups
def sample_chordal_graphs(
    sampling: SampleOptions,
    chordal: ChordalOptions,
    method: Annotated[ChordalMethod, _METHOD_OPTION] = "auto",
) -> None:
    """Sample labeled chordal graphs, uniformly or weighted by edge count."""
    _run_sampling(chordal.create_distribution, method, sampling)


@report_compilation()
def _run_sampling(
    create_distribution: Callable[[], Any], method: str, sampling: SampleOptions, source: str | None = None
) -> None:
    sample_count, seed, plot_path = sampling.sample_count, resolve_seed(sampling.seed), sampling.plot_path
    outputs = plan_outputs(
        sampling.output_paths,
        sampling.stdout_format,
        source=source,
        plot_paths=[plot_path],
        sample_count=sample_count,
    )
    progress = bool(outputs) and is_progress_enabled(sampling.progress)
    with open_workers(sampling.workers, sampling.scheduler) as workers:
        distribution = create_distribution()
        is_chordal = source is None  # The only subcommand without a GRAPH argument.
        vertex_count = distribution.n if is_chordal else distribution.graph.vertex_count
        check_sample_formats(outputs, sample_count, vertex_count)

        def plot_sample(sample: cw.Graph) -> Any:
            if is_chordal:
                return cw.plot_clique_tree(cw.clique_tree(sample))
            return cw.plot_forest(distribution.graph, sample)

        batches = distribution.batches(
            sample_count, method=method, exact=sampling.exact, rng=seed, workers=workers, progress=progress
        )
        plot_sinks: list[Sink] = [] if plot_path is None else [partial(save_plots, plot_path, plot_sample)]
        write_samples(batches, sample_count, seed, outputs, plot_sinks)
