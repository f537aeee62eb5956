"""`chordwood probabilities`."""

from typer import Context, Typer

import chordwood as cw
from chordwood.cli import options
from chordwood.cli.inputs import GraphOptions
from chordwood.cli.output.messages import print_info
from chordwood.cli.runtime import report_compilation, resolve_seed
lazy from chordwood.cli.output.paths import plan_outputs, save_plot
lazy from chordwood.cli.output.probabilities import check_probability_formats, write_probabilities
lazy from chordwood.cli.output.tables import print_table

app = Typer(help="Compute edge probabilities of spanning forests or trees.", rich_markup_mode=None)


@app.command("trees", help="Compute each edge's exact probability of being in a random spanning tree.")
@app.command("forests", help="Compute each edge's probability of being in a random spanning forest.")
@options.expand_option_groups
@report_compilation()
def compute_probabilities(
    context: Context,
    graph_options: GraphOptions,
    seed: options.Seed = None,
    output_paths: options.OutputPaths = None,
    stdout_format: options.StdoutFormat = None,
    plot_path: options.PlotPath = None,
) -> None:
    outputs = plan_outputs(output_paths, stdout_format, source=graph_options.source, plot_paths=[plot_path])
    check_probability_formats(outputs)
    distribution, seed = graph_options.create_distribution(context.info_name), resolve_seed(seed)
    graph, estimate = distribution.graph, distribution.edge_probabilities(rng=seed)
    suffix = "" if estimate.guarantee == cw.Guarantee.EXACT else f", seed: {seed}"
    print_info(f"guarantee: {estimate.guarantee}{suffix}")
    values, stderr = estimate.value, estimate.stderr
    columns = {"probability": values, "stderr": stderr}
    write_probabilities(outputs, graph, columns)
    if plot_path is not None:
        save_plot(cw.plot_edge_probabilities(graph, estimate), plot_path)
    if not outputs:
        rows = (
            [*(str(graph.vertices[vertex]) for vertex in graph.edges[edge]), values[edge], stderr[edge]]
            for edge in (-values).argsort(kind="stable")
        )
        print_table(["source", "target", *columns], rows, graph.edge_count, "edges, by probability")
