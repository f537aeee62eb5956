import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import chordwood as cw


@pytest.mark.parametrize(
    ("n", "options"), [(300, {"max_treewidth": 4}), (30, {"edges": 60, "connected": False}), (500, {})]
)
def test_sample_depends_only_on_seed(n, options):
    distribution = cw.ChordalGraphs(n, **options)
    expected = distribution.sample(120, rng=5, workers=1).edge_list()
    with ThreadPoolExecutor(2) as pool:
        for workers in 2, pool:
            assert np.array_equal(distribution.sample(120, rng=5, workers=workers).edge_list(), expected)
    prefix = pickle.loads(pickle.dumps(distribution)).sample(7, rng=5).edge_list()
    assert np.array_equal(prefix, expected[: len(prefix)])


def test_repr_lists_parameters():
    assert repr(cw.ChordalGraphs(5)) == "<ChordalGraphs: 5 vertices, connected, unweighted>"
    assert repr(cw.ChordalGraphs(1000, max_treewidth=3, connected=False, edge_weight=0.5)) == (
        "<ChordalGraphs: 1,000 vertices, connected or not, treewidth at most 3, edge weight 0.5>"
    )


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (10, {"max_treewidth": 2, "edges": 18}, "9 to 17"),
        (10, {"edges": 8}, "9 to 45"),
        (10, {"edges": 46, "connected": False}, "0 to 45"),
        (10**6, {"edges": 5}, "999999 to"),
        (10, {"max_treewidth": 0}, "at least 9 edges"),
    ],
)
def test_empty_support_counts_zero_and_rejects_sampling(n, options, message):
    distribution = cw.ChordalGraphs(n, **options)
    assert (distribution.count(), distribution.log_partition().value) == (0, -math.inf)
    for method in distribution.sample, distribution.mcmc:
        with pytest.raises(cw.InputError, match=message):
            method(1)
    with pytest.raises(cw.InputError, match=message):
        distribution.edge_probabilities()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n", value) for value in (0, 2.5, "3")],
        *[("edge_weight", value) for value in (-1, math.nan, math.inf, 10**400, "2", None)],
        ("max_treewidth", -1),
        ("edges", 1.5),
        ("connected", "no"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_constructor_rejects_invalid_argument(name, value):
    with pytest.raises(cw.InputError, match=f"^{name} must"):
        cw.ChordalGraphs(**{"n": 5, name: value})


@pytest.mark.parametrize("name", ["count", "count_by_edges", "log_partition", "edge_probabilities"])
@pytest.mark.parametrize("edges", [None, 0, 4])
def test_methods_reject_invalid_workers(name, edges):
    with pytest.raises(cw.InputError, match=r"^workers must"):
        getattr(cw.ChordalGraphs(5, edges=edges), name)(workers=0)
