"""The quality of the elimination order. A poor order is correct but slow, so only the fill reveals it."""

import math

import networkx
import numpy as np

import chordwood as cw
from chordwood.spanning.laplacian import symbolic

SIDE = 60
# A good order has O(n log n) fill on a lattice, and a banded order has n^1.5.
MAX_LATTICE_ENTRIES = 1.5 * SIDE**2 * math.log2(SIDE**2)


def count_entries(graph):
    return len(symbolic.compute_pattern(graph.topology).row_indices)


def test_lattice_fill_is_within_bound_in_any_vertex_order():
    lattice = cw.Graph.grid(SIDE, SIDE)
    shuffled = cw.Graph(np.random.default_rng(0).permutation(SIDE**2)[lattice.edges])
    assert max(count_entries(lattice), count_entries(shuffled)) < MAX_LATTICE_ENTRIES


def test_lattice_fill_bound_rejects_banded_order(monkeypatch):
    monkeypatch.setattr(symbolic, "compute_elimination_order", lambda *_: np.arange(SIDE**2, dtype=np.int32))
    assert count_entries(cw.Graph.grid(SIDE, SIDE)) > 2 * MAX_LATTICE_ENTRIES


def test_tree_has_no_fill():
    assert count_entries(cw.as_graph(networkx.random_labeled_tree(2000, seed=0))) == 1999
