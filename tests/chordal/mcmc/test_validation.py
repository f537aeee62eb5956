from itertools import product

import networkx as nx
import pytest

import chordwood as cw
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.mcmc.validation import get_irreducible_counts
from tests.reference.chordal import count_communicating_classes

THREE_DIAMONDS = [*[(0, v), (0, v + 1), (v, v + 1), (v, v + 2), (v + 1, v + 2)] for v in (1, 4, 7)]


def test_irreducible_counts_match_enumeration():
    for n, connected in product(range(2, 7), [True, False]):
        for treewidth, simplicial_count in product(range(1, n), range(2, n + 1)):
            options = {
                "max_treewidth": treewidth,
                "connected": connected,
                "simplicial_count": simplicial_count,
            }
            if class_count := count_communicating_classes(n, **options):
                counts = get_irreducible_counts(ChordalConstraints(n, treewidth + 1, connected))
                assert (simplicial_count in counts) == (class_count == 1)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"max_treewidth": 1}, {"move": "edge"}, "simplicial"),
        ({"edges": 12}, {}, "not irreducible with edges=12"),
        ({"edges": 12}, {"move": "edge"}, "not irreducible with edges=12"),
        ({}, {"move": "swap"}, "one of"),
        ({}, {"thin": 0}, "thin"),
        ({}, {"move": "edge", "keep_simplicial_count": True}, "requires move='simplicial'"),
        ({"max_treewidth": 1}, {"start": nx.path_graph(10), "keep_simplicial_count": True}, "3 to 8"),
        ({"max_treewidth": 1}, {"start": nx.star_graph(9), "keep_simplicial_count": True}, "3 to 8"),
        ({"max_treewidth": 2}, {"start": THREE_DIAMONDS, "keep_simplicial_count": True}, "4 to 8"),
        ({}, {"start": nx.cycle_graph(10)}, "not chordal"),
        ({}, {"start": nx.path_graph(11)}, "11 vertices"),
        ({}, {"start": nx.path_graph(9)}, "2 components"),
        ({"max_treewidth": 2}, {"start": nx.complete_graph(10)}, "treewidth 9"),
    ],
)
def test_mcmc_rejects_invalid_arguments(options, arguments, message):
    with pytest.raises(cw.InputError, match=message):
        cw.ChordalGraphs(10, **options).mcmc(1, **arguments)
