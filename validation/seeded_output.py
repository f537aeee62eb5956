"""Digests of the seeded output of every method, move and kind of `learn`, to check a refactoring.

    python -m validation.seeded_output record before.json    # on the old commit
    python -m validation.seeded_output check before.json     # on the new one

Further arguments select cases by prefix. Digests include floating-point results, so compare them on one
machine only.
"""

import hashlib
import json
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas

import chordwood as cw


def compute_digest(result):
    """Hash values, and not their dtypes or containers."""
    if isinstance(result, cw.Samples):
        parts = [result.method, str(result.guarantee), result.edge_counts, result.edge_list()]
        return compute_digest([*parts, *(part for item in sorted(result.stats.items()) for part in item)])
    if isinstance(result, cw.Estimate):
        return compute_digest([result.value, result.stderr, str(result.guarantee)])
    if isinstance(result, cw.Posterior):
        parts = [result.edge_probabilities, result.stderr, result.converged, result.best_graph.edges]
        parts += [result.samples, result.log_evidence]
        return compute_digest([*parts, result.partial_correlations() if result.model == "gaussian" else None])
    if isinstance(result, list):
        result = [compute_digest(item) for item in result]
    elif isinstance(result, np.ndarray | np.generic):
        result = result.tolist()
    return hashlib.sha256(repr(result).encode()).hexdigest()[:16]


def create_graphs():
    """Graphs that between them reach every branch of the method selection."""
    generator = np.random.default_rng(0)

    def randomize_weights(graph, scale):
        return graph.with_weights(log_weights=generator.normal(0, scale, len(graph.edges)))

    block = cw.Graph.grid(9, 9).edges
    return {
        "small": randomize_weights(cw.Graph.grid(3, 4), 0.5),
        "multigraph": cw.Graph(
            [(0, 1), (0, 1), (1, 2), (2, 0), (2, 2), (2, 3), (0, 3)], [1, 2, 3, 1, 1, 2, 0]
        ),
        "complete": cw.Graph.complete(9),
        "extreme": randomize_weights(cw.Graph.complete(12), 30),
        "lattice": cw.Graph.grid(20, 20),
        "light": cw.Graph.grid(25, 25, weight=0.1),
        "heavy": cw.Graph.grid(15, 15, weight=20),
        "strip": randomize_weights(cw.Graph.grid(3, 400), 4),
        "blocks": randomize_weights(cw.Graph(np.concatenate([block + 80 * index for index in range(3)])), 6),
    }


def list_spanning_cases():
    for prefix, create, moves in (
        ("trees", cw.SpanningTrees, ["add-drop"]),
        ("forests", cw.SpanningForests, ["add-drop", "swap"]),
    ):
        for name, graph in create_graphs().items():
            distribution = create(graph)
            for method in create.methods if name in ("small", "multigraph") else ["add-drop"]:
                yield f"{prefix}/{name}/{method}", partial(distribution.sample, 6, method=method, rng=1)
            for size in 1, 5, 60:
                yield f"{prefix}/{name}/auto/{size}", partial(distribution.sample, size, rng=2)
            yield f"{prefix}/{name}/auto/exact", partial(distribution.sample, 3, exact=True, rng=3)
            for move in moves:
                yield f"{prefix}/{name}/mcmc/{move}", partial(distribution.mcmc, 10, move=move, rng=4)
            options = {"rng": 5} | ({"sweeps": 100} if prefix == "forests" else {})
            yield f"{prefix}/{name}/log_partition", partial(distribution.log_partition, **options)
            yield f"{prefix}/{name}/edge_probabilities", partial(distribution.edge_probabilities, **options)
            if len(graph.edges) < 100:
                yield f"{prefix}/{name}/count", distribution.count


def list_chordal_cases():
    distributions = {
        "small": cw.ChordalGraphs(8),
        "disconnected": cw.ChordalGraphs(25, max_treewidth=3, connected=False),
        "weighted": cw.ChordalGraphs(40, edge_weight=0.3),
        "fixed-edges": cw.ChordalGraphs(40, max_treewidth=4, edges=90),
        "long": cw.ChordalGraphs(3000, max_treewidth=2),
        "split": cw.ChordalGraphs(410),
    }
    for name, distribution in distributions.items():
        yield f"chordal/{name}/sample", partial(distribution.sample, 4, rng=1)
        yield f"chordal/{name}/log_partition", partial(distribution.log_partition, rng=2)
        if distribution.n <= 25:
            yield f"chordal/{name}/count_by_edges", distribution.count_by_edges
            for move in "auto", "simplicial", "edge":
                yield f"chordal/{name}/mcmc/{move}", partial(distribution.mcmc, 30, move=move, rng=3)
    yield "chordal/keep", partial(cw.ChordalGraphs(12).mcmc, 30, keep_simplicial_count=True, rng=4)


def list_learning_cases():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(120, 70))
    values[:, 1:] += 0.6 * values[:, :-1]
    tables = {
        "gaussian": pandas.DataFrame(values),
        "discrete": pandas.DataFrame(np.digitize(values, [-1, 1])),
    }
    for model, table in tables.items():
        learn = partial(cw.learn, model=model, prior_strength=2, rng=1)
        narrow, wide = table.iloc[:, :7], table.iloc[:, :20]
        constraints = {"required": [(0, 5)], "forbidden": [(1, 2)]}
        for structure in "decomposable", "forest", "tree":
            learn_structure = partial(learn, structure=structure, effort=0.002)
            yield f"learn/{model}/{structure}/narrow", partial(learn_structure, narrow)
            yield f"learn/{model}/{structure}/wide", partial(learn_structure, wide)
            yield f"learn/{model}/{structure}/constrained", partial(learn_structure, wide, **constraints)
    learn = partial(cw.learn, structure="decomposable", model="gaussian", rng=1)
    table = tables["gaussian"]
    yield "learn/gaussian/two-words", partial(learn, table, effort=0.002, max_treewidth=3)
    yield "learn/gaussian/adjusted", partial(learn, table.iloc[:, :7], adjust_for=[2], edge_prior=0.3)
    yield "learn/gaussian/covariance", partial(learn, cw.Covariance(table.iloc[:, :6].cov(), len(table)))


def compute_digests(prefixes):
    digests = {}
    for name, run_case in (*list_spanning_cases(), *list_chordal_cases(), *list_learning_cases()):
        if name.startswith(prefixes):
            try:
                digests[name] = compute_digest(run_case())
            except cw.LimitError:
                digests[name] = "LimitError"
    return digests


def main(action, path, *prefixes):
    warnings.simplefilter("ignore", cw.ChordwoodWarning)
    digests = compute_digests(prefixes or ("",))
    if action == "record":
        Path(path).write_text(json.dumps(digests, indent=1))
        return 0
    expected = json.loads(Path(path).read_text())
    changed = [name for name, digest in digests.items() if digest != expected.get(name)]
    print(
        *(f"changed: {name}" for name in changed), f"{len(changed)} of {len(digests)} cases changed", sep="\n"
    )
    return int(bool(changed) or not digests)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
