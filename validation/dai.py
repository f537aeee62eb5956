"""A replication of Dai (2008): Tables 1 and 2, Figure 3, Algorithm 8 and Propositions 7 to 9."""

import functools
import math
import time

import numpy as np

import chordwood as cw
from chordwood.core.samples import Provenance
from chordwood.utils.typing import NO_INDEX
from validation.verdict import Verdict

METHODS = "bernoulli", "cftp-bounding", "tree-rejection"
# The published seconds for 1,000 forests by each of METHODS, and then the number of trees per forest.
TABLE_1 = frozendict({4: ("<1", "14", "8", 55), 5: ("1", "66", "149", 443), 6: ("3", "234", "4,120", 4590)})
TABLE_2 = frozendict(
    {15: ("none", "1,200", "2.5", 19), 25: ("none", "28,000", "10", 32), 35: ("none", "790,000", "36", 50)}
)
FIGURE_3_SECONDS = "1,800", "360", "5,400"
SAMPLE_COUNT, MIN_SAMPLE_COUNT = 1000, 4
TIME_BUDGET_SECONDS = 3.0
MAX_Z_SCORE = 4
LIMIT_EXCEEDED = "exceeds the limit"


def print_table(title, header, rows):
    print(f"\n### {title}\n\n| " + " | ".join(map(str, header)) + " |\n" + "| --- " * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def time_sampling(forests, sample_count, method, seed):
    """Return samples and the CPU seconds per sample, since other validation parts may run concurrently."""
    start = time.thread_time()
    samples = forests.sample(sample_count, method=method, rng=seed, workers=1)
    return samples, (time.thread_time() - start) / sample_count


@functools.cache
def run_method(graph, method, max_samples=SAMPLE_COUNT):
    """Return the samples that fit the time budget and the seconds per sample, or None on `LimitError`."""
    forests = cw.SpanningForests(graph)
    cw.SpanningForests(cw.Graph.grid(2, 2)).sample(method=method)
    try:
        _, pilot_seconds = time_sampling(forests, 2, method, seed=1)
        sample_count = min(max_samples, max(MIN_SAMPLE_COUNT, int(TIME_BUDGET_SECONDS / pilot_seconds)))
        return time_sampling(forests, sample_count, method, seed=0)
    except cw.LimitError:
        return None, math.inf


def format_time(graph, method):
    samples, seconds = run_method(graph, method)
    if samples is None:
        return LIMIT_EXCEEDED
    suffix = "" if len(samples) == SAMPLE_COUNT else f" (from {len(samples)} samples)"
    return f"{float(f'{SAMPLE_COUNT * seconds:.2g}'):,g}{suffix}"


def estimate_stat_mean(graph, method, stat_name, max_samples=SAMPLE_COUNT):
    samples, _ = run_method(graph, method, max_samples)
    return None if samples is None else samples.mean(samples.stats[stat_name])


def format_mean(mean):
    if mean is None:
        return LIMIT_EXCEEDED
    return f"{mean.value:,.{int(mean.value < 100)}f} ± {float(f'{mean.stderr:.2g}'):,g}"


def compute_trees_per_forest(graph):
    """Return det(L + I) divided by the total weight of the forests, both exact."""
    adjacency = graph.to_scipy().toarray()
    log_determinant = np.linalg.slogdet(np.diag(adjacency.sum(axis=1) + 1) - adjacency).logabsdet
    return math.exp(log_determinant - cw.SpanningForests(graph).log_partition().value)


def check_mean(description, mean, expected):
    passed = abs(mean.value - expected) < MAX_Z_SCORE * mean.stderr
    return Verdict(description, f"{format_mean(mean)}, exact {expected:,.1f}", passed)


def check_table(title, graphs, published):
    means = [estimate_stat_mean(graph, "tree-rejection", "trials") for graph in graphs.values()]
    exact_means = [compute_trees_per_forest(graph) for graph in graphs.values()]
    rows = []
    for index, method in enumerate(METHODS):
        rows.append([f"`{method}`, seconds", *(format_time(graph, method) for graph in graphs.values())])
        rows.append(["published", *(column[index] for column in published.values())])
    rows.append(["Trees per forest", *map(format_mean, means)])
    rows.append(["published", *(f"{column[-1]:,}" for column in published.values())])
    rows.append(["exact", *(f"{mean:,.1f}" for mean in exact_means)])
    print_table(title, ["1,000 forests", *graphs], rows)
    for name, mean, expected in zip(graphs, means, exact_means, strict=True):
        yield check_mean(f"{title}: trees per forest of {name}", mean, expected)


def check_figure_3():
    """Use a substitute graph: a lattice with four vertex-disjoint unit squares of weight 20."""
    lattice = cw.Graph.grid(6, 6)
    row, column = np.divmod(lattice.edges, 6)
    is_in_square = ((row % 3 > 0) & (column % 3 > 0)).all(axis=1)
    graph = lattice.with_weights(np.where(is_in_square, 20, 1))
    rows = [
        [f"`{method}`", format_time(graph, method), published]
        for method, published in zip(METHODS, FIGURE_3_SECONDS, strict=True)
    ]
    print_table("Figure 3", ["1,000 forests", "Seconds", "Published"], rows)
    expected = cw.SpanningForests(graph).edge_probabilities().value.sum()
    for method in METHODS:
        samples, _ = run_method(graph, method)
        yield check_mean(
            f"Figure 3: edges per forest by {method}", samples.mean(samples.edge_counts), expected
        )


def estimate_aldous_broder_trials(graph, tree_count):
    """Run Algorithm 8 with the Aldous-Broder walk, a combination that the library does not offer."""
    root, generator = graph.vertex_count, np.random.default_rng(0)
    augmented = cw.Graph([*graph.edges.tolist(), *((vertex, root) for vertex in range(root))])
    trees = cw.SpanningTrees(augmented).sample(tree_count, method="aldous-broder", rng=generator, workers=1)
    edge_ids = trees.all_edge_ids().reshape(tree_count, -1)
    buffer = np.where(edge_ids < graph.edge_count, edge_ids, NO_INDEX).astype(np.int32)
    forests = cw.SpanningSamples(graph, buffer, Provenance(trees.method, trees.guarantee))
    is_label = forests.components() == np.arange(graph.vertex_count)
    rooting_counts = np.where(is_label, forests.component_sizes(), 1).prod(axis=1)
    trial_counts = np.diff(np.flatnonzero(generator.random(tree_count) * rooting_counts < 1))
    stderr = trial_counts.std() / math.sqrt(len(trial_counts))
    return cw.Estimate(trial_counts.mean(), stderr, cw.Guarantee.MONTE_CARLO)


def check_algorithm_8():
    rows = []
    for name, graph in ("4×4", cw.Graph.grid(4, 4)), ("K15", cw.Graph.complete(15)):
        expected = compute_trees_per_forest(graph)
        means = {
            "Wilson": estimate_stat_mean(graph, "tree-rejection", "trials"),
            "determinants": estimate_stat_mean(graph, "determinant-rejection", "trials"),
            "Aldous–Broder": estimate_aldous_broder_trials(graph, 100_000),
        }
        times = (format_time(graph, method) for method in ("tree-rejection", "determinant-rejection"))
        rows.append([name, *map(format_mean, means.values()), f"{expected:.1f}", *times])
        for sampler_name, mean in means.items():
            yield check_mean(f"Algorithm 8 by {sampler_name} on {name}", mean, expected)
    header = ["Trees per forest", *means, "exact", "Seconds, Wilson", "Seconds, determinants"]
    print_table("Algorithm 8 with each tree sampler", header, rows)


def check_proposition_7():
    shapes = (2, 2), (2, 3), (2, 4), (3, 3), (3, 4), (4, 4)
    lower_means, bounding_means = (
        [estimate_stat_mean(cw.Graph.grid(*shape), method, "coalescence_time", 300) for shape in shapes]
        for method in ("cftp-lower", "cftp-bounding")
    )
    rows = [
        ["Algorithm 3", *map(format_mean, lower_means)],
        ["Algorithm 6", *map(format_mean, bounding_means)],
    ]
    header = ["Lattice", *(f"{height}×{width}" for height, width in shapes)]
    print_table("Proposition 7: coalescence time", header, rows)
    means = zip(shapes, lower_means, strict=True)
    vertex_counts, times = np.transpose([(math.prod(shape), mean.value) for shape, mean in means if mean])
    factor = math.exp(np.polyfit(vertex_counts, np.log(times), 1)[0])
    description = "Proposition 7: Algorithm 3 grows by a factor of at least √(5/3) per vertex"
    yield Verdict(description, f"{factor:.2f}", factor > math.sqrt(5 / 3))


def check_proposition_8():
    vertex_counts = 10, 30, 100, 300, 1000
    ratios = [compute_trees_per_forest(cw.Graph.complete(count)) / (count + 1) for count in vertex_counts]
    row = ["Exact trees per forest, over p + 1", *(f"{ratio:.3f}" for ratio in ratios)]
    print_table("Proposition 8", ["p", *vertex_counts], [row])
    description = "Proposition 8: trees per forest over p + 1 tend to √e"
    yield Verdict(description, f"{ratios[-1]:.3f} at p = 1,000", abs(ratios[-1] - math.sqrt(math.e)) < 0.02)


def check_proposition_9():
    sides = 3, 5, 7, 9, 11
    means = [compute_trees_per_forest(cw.Graph.grid(side, side)) for side in sides]
    row = ["Exact trees per forest", *(f"{mean:.3g}" for mean in means)]
    print_table("Proposition 9", ["Side", *sides], [row])
    factor = (means[-1] / means[-2]) ** (1 / (sides[-1] ** 2 - sides[-2] ** 2))
    description = "Proposition 9: trees per forest grow by a factor of at least 4.2655 / 3.74101 per vertex"
    yield Verdict(description, f"{factor:.3f}", factor > 4.2655 / 3.74101)


def run_checks():
    yield from check_table(
        "Table 1", {f"{side}×{side}": cw.Graph.grid(side, side) for side in TABLE_1}, TABLE_1
    )
    yield from check_table("Table 2", {f"K{count}": cw.Graph.complete(count) for count in TABLE_2}, TABLE_2)
    yield from check_figure_3()
    yield from check_algorithm_8()
    yield from check_proposition_7()
    yield from check_proposition_8()
    yield from check_proposition_9()
