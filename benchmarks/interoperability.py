"""The NetworkX backend against NetworkX itself, including conversion, and plotting times."""

import io

import networkx as nx
from matplotlib import pyplot

import chordwood as cw
from benchmarks.harness import Row, time_best_call, time_call


def compare_backends(workload, call, target=None):
    seconds = time_best_call(lambda: call(backend="chordwood"))
    return Row(
        workload, seconds, time_best_call(lambda: call(backend="networkx"), repeats=3), "NetworkX", target
    )


def benchmark_backend():
    lattice, large_lattice = nx.grid_2d_graph(10, 10), nx.grid_2d_graph(24, 24)
    karate = nx.karate_club_graph()
    chordal = cw.ChordalGraphs(300, max_treewidth=4).sample(rng=0)[0].to_networkx()
    yield compare_backends(
        "`random_spanning_tree`, 10×10 lattice",
        lambda **options: nx.random_spanning_tree(lattice, **options),
        500,
    )
    yield compare_backends(
        "`random_spanning_tree`, weighted karate club",
        lambda **options: nx.random_spanning_tree(karate, "weight", **options),
    )
    yield compare_backends(
        "`number_of_spanning_trees`, 24×24 lattice",
        lambda **options: nx.number_of_spanning_trees(large_lattice, **options),
    )
    yield compare_backends("`is_chordal`, 300 vertices", lambda **options: nx.is_chordal(chordal, **options))
    yield compare_backends(
        "`chordal_graph_cliques`, 300 vertices",
        lambda **options: list(nx.chordal_graph_cliques(chordal, **options)),
    )


def render_png(ax):
    ax.figure.savefig(io.BytesIO(), format="png")
    pyplot.close(ax.figure)


def plot_with_networkx(graph):
    ax = pyplot.subplots(figsize=(12, 10), dpi=150)[1]
    nx.draw(graph, nx.spring_layout(graph, seed=0), ax, node_size=4)
    return ax


def benchmark_plots():
    lattice = cw.Graph.grid(1000, 1000)
    tree = cw.SpanningTrees(lattice).sample(rng=0)[0]
    yield Row(
        "PNG of a tree on a 1000×1000 lattice",
        time_best_call(lambda: render_png(cw.plot_forest(lattice, tree))),
    )
    graph = nx.random_labeled_tree(2000, seed=0)
    yield Row(
        "Layout and PNG of a tree of 2,000 vertices",
        time_best_call(lambda: render_png(cw.plot_graph(graph))),
        time_call(lambda: render_png(plot_with_networkx(graph))),
        "NetworkX",
    )
    graph = nx.random_labeled_tree(100_000, seed=0)
    yield Row(
        "Layout and PNG of a tree of 100,000 vertices", time_call(lambda: render_png(cw.plot_graph(graph)))
    )


def run_benchmarks():
    yield from benchmark_backend()
    yield from benchmark_plots()
