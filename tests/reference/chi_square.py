"""The chi-square test that every sampler must pass, and that incorrect samplers must fail."""

import numpy as np
from scipy.stats import chi2

# A correct sampler falls below the first for one seed in 100,000. An incorrect one must be under the second.
MIN_P_VALUE = 1e-5
MAX_CONTROL_P_VALUE = 1e-9
MIN_EXPECTED_COUNT = 10


def compute_p_value(observed, distribution):
    """Compare sampled outcomes with `distribution`, a dict from every possible outcome to its weight.

    An outcome outside the support gives 0. Rare outcomes are pooled into cells of MIN_EXPECTED_COUNT.
    """
    outcomes, frequencies = np.unique(np.asarray(observed), return_counts=True)
    observed_counts = dict(zip(outcomes.tolist(), frequencies.tolist(), strict=True))
    if not observed_counts.keys() <= distribution.keys():
        return 0.0
    weights = np.array(list(distribution.values()), float)
    order = np.argsort(weights, kind="stable")
    expected = weights[order] / weights.sum() * frequencies.sum()
    counts = np.array([observed_counts.get(outcome, 0) for outcome in distribution], float)[order]
    cell, cell_total, cells = 0, 0.0, []
    for expected_count in expected:
        cells.append(cell)
        cell_total += expected_count
        if cell_total >= MIN_EXPECTED_COUNT:
            cell, cell_total = cell + 1, 0.0
    cells = np.minimum(cells, max(cell - 1, 0))
    expected, counts = np.bincount(cells, expected), np.bincount(cells, counts)
    assert len(expected) > 1, "too few samples or outcomes: this test could not fail"
    return chi2.sf(((counts - expected) ** 2 / expected).sum(), len(expected) - 1)
