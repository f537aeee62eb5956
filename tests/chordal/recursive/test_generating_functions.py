import math

import numpy as np
import pytest

import chordwood as cw
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.recursive import generating_functions
from chordwood.chordal.recursive.generating_functions import (
    BRANCH_SET,
    COMPONENT,
    build_series_table,
    get_pair_row,
    get_row,
)
from chordwood.numeric import relaxed_product
from chordwood.numeric.power_series import compute_log_terms
from tests.reference.chordal import count_by_recurrence


@pytest.mark.parametrize(
    ("n", "treewidth", "connected"),
    [(120, None, True), (100, None, False), (250, 20, True), (1500, 2, False)],
)
def test_log_partition_matches_exact_count(n, treewidth, connected):
    distribution = cw.ChordalGraphs(n, max_treewidth=treewidth, connected=connected)
    assert distribution.log_partition().value == pytest.approx(math.log(distribution.count()), abs=1e-10)


@pytest.mark.parametrize("weight", [7, 10**300], ids=["7", "1e300"])
def test_weighted_log_partition_matches_integer_recurrence(weight):
    estimate = cw.ChordalGraphs(14, max_treewidth=8, edge_weight=weight).log_partition()
    assert estimate.value == pytest.approx(
        math.log(count_by_recurrence(14, 8, edge_weight=weight)), rel=1e-14
    )


def test_log_partition_counts_trees_as_weight_vanishes():
    estimate = cw.ChordalGraphs(50, edge_weight=1e-300).log_partition()
    assert estimate.value == pytest.approx(48 * math.log(50) + 49 * math.log(1e-300), rel=1e-14)


def test_log_partition_matches_cayley_formula_at_large_n():
    estimate = cw.ChordalGraphs(100_000, max_treewidth=1).log_partition()
    assert estimate.value == pytest.approx(99_998 * math.log(100_000), abs=1e-8)


@pytest.mark.parametrize("range_bits", [relaxed_product._MAX_DYNAMIC_RANGE_BITS, -1])
@pytest.mark.parametrize(
    ("clique_size", "connected", "weight", "root_size"),
    [(6, True, 1, None), (9, False, 0.4, 5), (4, False, 1e-6, 2)],
)
def test_relaxed_product_matches_direct_sums(
    monkeypatch, range_bits, clique_size, connected, weight, root_size
):
    constraints = ChordalConstraints(2100, clique_size, connected)
    monkeypatch.setattr(relaxed_product, "_MAX_DYNAMIC_RANGE_BITS", range_bits)
    relaxed_table = build_series_table(constraints, weight, root_size)
    monkeypatch.setattr(generating_functions, "_MIN_RELAXED_VERTICES", math.inf)
    direct_table = build_series_table(constraints, weight, root_size)
    rows = [get_row(COMPONENT, s) for s in range(clique_size)]
    rows += [get_pair_row(BRANCH_SET, s, clique_size) for s in range(root_size is None, clique_size)]
    degrees = np.arange(1, constraints.vertex_count - clique_size)
    for row in rows:
        expected = compute_log_terms(direct_table, row, degrees)
        assert compute_log_terms(relaxed_table, row, degrees) == pytest.approx(expected, abs=1e-10)
