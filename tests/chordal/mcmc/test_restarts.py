import networkx as nx
import numpy as np
import pytest

import chordwood as cw
from tests.reference.chordal import compute_degrees, compute_z_score


def measure_coverage(distribution, expected_degree, **options):
    """Return the fraction of runs whose mean degree of vertex 0 is within two standard errors."""
    runs = (distribution.mcmc(500, rng=seed, **options) for seed in range(100))
    return np.mean(
        [abs(compute_z_score(run, compute_degrees(run)[:, 0], expected_degree)) < 2 for run in runs]
    )


@pytest.mark.parametrize("treewidth", [None, 8])
def test_restarts_calibrate_standard_errors_of_slowly_mixing_chain(treewidth):
    distribution = cw.ChordalGraphs(40, max_treewidth=treewidth)
    expected_degree = distribution.sample(20_000, rng=0).edge_counts.mean() / 20
    assert measure_coverage(distribution, expected_degree) > 0.85
    assert measure_coverage(distribution, expected_degree, move="simplicial") < 0.5


def test_auto_move_restarts_every_ten_sweeps():
    distribution = cw.ChordalGraphs(20, max_treewidth=1)
    samples = distribution.mcmc(450, thin=1, rng=0)
    assert (samples.method, samples.guarantee) == ("simplicial+recursive", "monte-carlo")
    edge_sets = [set(map(tuple, state.edges.tolist())) for state in samples]
    assert [step for step in range(1, 450) if len(edge_sets[step] - edge_sets[step - 1]) > 1] == [200, 400]
    assert list(distribution.mcmc(210, thin=1, rng=0, progress=True)) == list(samples[:210])


def test_auto_move_requires_independent_sampler():
    assert cw.ChordalGraphs(401).mcmc(11, rng=0).method == "simplicial+split"
    with pytest.raises(cw.LimitError, match="move='simplicial'"):
        cw.ChordalGraphs(600, edge_weight=0.5).mcmc(1, start=nx.path_graph(600))
