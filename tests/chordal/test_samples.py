import pickle

import numpy as np
import pytest

import chordwood as cw
from tests.reference.chordal import compute_edge_marginals


def test_samples_support_slicing_pickling_and_components():
    samples = cw.ChordalGraphs(40, max_treewidth=2, connected=False, edge_weight=0.02).sample(6, rng=0)
    assert [graph.edge_count for graph in samples[::2]] == samples.edge_counts[::2].tolist()
    assert samples[-1].vertices == range(40)
    assert list(pickle.loads(pickle.dumps(samples))) == list(samples)
    assert samples[:0].edge_list().shape == (0, 2)
    assert (samples.components() == np.arange(40)).sum(axis=1).min() > 1


@pytest.mark.parametrize(
    "options", [{}, {"max_treewidth": 2, "connected": False, "edge_weight": 0.4}], ids=str
)
def test_edge_frequencies_match_enumeration(options):
    samples, expected = (
        cw.ChordalGraphs(6, **options).sample(100_000, rng=0),
        compute_edge_marginals(6, **options),
    )
    stderr = np.sqrt(expected * (1 - expected) / len(samples))
    assert (abs(samples.edge_frequencies() - expected) < 4.5 * stderr).all()


@pytest.mark.parametrize("options", [{}, {"max_treewidth": 1}], ids=["bit-sets", "csr"])
def test_edge_frequencies_follow_complete_graph_edge_order(options):
    samples = cw.ChordalGraphs(70, **options).sample(5, rng=0)
    graphs = [graph.to_networkx() for graph in samples]
    pairs = cw.Graph.complete(70).edges.tolist()
    expected = [sum(graph.has_edge(u, v) for graph in graphs) / len(graphs) for u, v in pairs]
    assert samples.edge_frequencies().tolist() == expected
