"""Calls of the learner that do not depend on its defaults, for tests, validation and benchmarks."""

import math

import numpy as np

import chordwood as cw
from chordwood.chordal.bit_graph import create_bit_graph
from chordwood.core.streams import make_key, open_chain_stream
from chordwood.learning.data.preparation import prepare_table
from chordwood.learning.inference.tempering.ladder import Ladder, unpack_edges
from chordwood.learning.inference.tempering.moves import ProposalRates
from chordwood.learning.models.factory import create_model
from chordwood.learning.prior import create_prior

PRIOR_STRENGTHS = frozendict(gaussian=3, discrete=1)
# The proposal rates and the edge offset that isolate each move. Only toggles read the offset, and an offset
# of NaN rejects all of them.
MOVES = frozendict(
    {
        "toggles": (ProposalRates(0.0, 0.0, 0.0), 0.0),
        "edge swaps": (ProposalRates(1.0, 0.0, 0.0), math.nan),
        "pair swaps": (ProposalRates(0.0, 1.0, 0.0), math.nan),
        "flips": (ProposalRates(0.0, 0.0, 2.0), math.nan),
        "all moves": (ProposalRates(), 0.0),
    }
)


def learn_posterior(data, model, structure="decomposable", **options):
    """Call `cw.learn` with an explicit `model`, `structure` and `prior_strength`."""
    options.setdefault("prior_strength", PRIOR_STRENGTHS[model])
    return cw.learn(data, model=model, structure=structure, **options)


def create_ladder(data, model, rates, seed=0, **prior_options):
    table = prepare_table(data, model)
    prior, stream = create_prior(table.encoder, **prior_options), open_chain_stream(make_key(seed), 0)
    return Ladder(create_model(table, PRIOR_STRENGTHS[model]), prior, stream, rates)


def apply_move(move, graphs, round_count, values, model, **prior_options):
    """Yield the edges of each of `graphs` after `round_count` rounds of `MOVES[move]` at temperature 1."""
    rates, edge_offset = MOVES[move]
    ladder = create_ladder(values, model, rates, **prior_options)
    for edges in graphs:
        ladder.reset_state(create_bit_graph(values.shape[1], np.array(edges, int).reshape(-1, 2)).adjacency)
        ladder.states.edge_offsets[0] = edge_offset
        ladder.run_rounds(round_count)
        yield unpack_edges(ladder.states.adjacency[0])
