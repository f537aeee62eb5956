"""`chordwood decompose`."""

import chordwood as cw
from chordwood.cli import options
from chordwood.cli.inputs import GraphOptions
from chordwood.cli.output.messages import print_info
from chordwood.cli.runtime import report_compilation
lazy from chordwood.cli.output.paths import open_output, plan_outputs, save_plot
lazy from chordwood.cli.output.tables import join_items, print_table
lazy from chordwood.io.formats.registry import write_in_format


@report_compilation()
def decompose_graph(
    source: options.GraphSource,
    header: options.Header = None,
    sheet: options.Sheet = None,
    output_paths: options.OutputPaths = None,
    stdout_format: options.StdoutFormat = None,
    plot_path: options.PlotPath = None,
) -> None:
    """Compute the clique tree of a chordal graph."""
    outputs = plan_outputs(output_paths, stdout_format, source=source, plot_paths=[plot_path])
    tree = cw.clique_tree(GraphOptions(source, unweighted=True, header=header, sheet=sheet).load_graph())
    print_info(f"cliques: {len(tree)}, treewidth: {tree.treewidth}, guarantee: exact")
    for path, file_format in outputs:
        with open_output(path) as file:
            write_in_format(tree, file, file_format)
    if plot_path is not None:
        save_plot(cw.plot_clique_tree(tree), plot_path)
    if not outputs:
        rows = (
            (index, "" if parent < 0 else int(parent), len(clique), join_items(clique))
            for index, (parent, clique) in enumerate(zip(tree.parents, tree.cliques, strict=True))
        )
        print_table(["clique", "parent", "size", "vertices"], rows, len(tree), "cliques")
