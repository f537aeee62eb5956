"""The distribution of primes over workers."""

import math
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import networkx
import numpy as np
import pytest

import chordwood as cw
from chordwood.numeric.modular import list_primes_below
from chordwood.spanning.laplacian import counting


def test_count_is_independent_of_workers():
    def count_lattice_trees(workers):
        return cw.SpanningTrees(cw.Graph.grid(40, 40)).count(workers=workers)

    expected = count_lattice_trees(1)
    assert math.log(expected) == pytest.approx(cw.SpanningTrees(cw.Graph.grid(40, 40)).log_partition().value)
    assert count_lattice_trees(3) == expected
    with ThreadPoolExecutor(2) as executor, mock.patch.object(executor, "submit", wraps=executor.submit):
        assert count_lattice_trees(executor) == expected
        assert executor.submit.call_count > 1


def test_count_skips_primes_that_divide_pivot(monkeypatch):
    primes = np.concatenate([[5, 3], list_primes_below(1 << 26, 1 << 12)])
    monkeypatch.setattr(counting, "list_primes_below", lambda *_: primes)
    assert cw.SpanningTrees(networkx.cycle_graph(15)).count() == 15
