import pytest

import chordwood as cw


@pytest.mark.parametrize(
    ("n", "options", "name", "hint"),
    [
        (2000, {}, "count", "log_partition"),
        (200, {"edges": 5000}, "count", "log_partition"),
        (5000, {"max_treewidth": 100}, "sample", "max_treewidth=20"),
        (5000, {"max_treewidth": 100}, "edge_probabilities", "max_treewidth=20"),
        (10**7, {"max_treewidth": 2}, "log_partition", "smaller n"),
        (5000, {"edges": 20_000}, "sample", "max_treewidth=10"),
        (1000, {"edges": 400_000}, "sample", "smaller n"),
        (10**6, {}, "sample", "max_treewidth=5"),
        (400_000, {"max_treewidth": 5, "edge_weight": 1e300}, "sample", "closer to 1"),
    ],
)
def test_limit_error_names_alternative(n, options, name, hint):
    with pytest.raises(cw.LimitError, match=hint):
        getattr(cw.ChordalGraphs(n, **options), name)()


def test_mcmc_limit_error_names_alternative():
    with pytest.raises(cw.LimitError, match="sample"):
        cw.ChordalGraphs(50_000, max_treewidth=2).mcmc(1)
    with pytest.raises(cw.LimitError, match="start"):
        cw.ChordalGraphs(600, edge_weight=0.5).mcmc(1)
