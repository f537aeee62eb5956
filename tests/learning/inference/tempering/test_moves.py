import numpy as np
import pytest

import chordwood as cw
from chordwood.chordal.bit_graph import can_add_edge, create_bit_graph, find_common_neighbors, has_edge
from chordwood.jit.decorators import jit_kernel
from chordwood.jit.tuple_reference import pass_by_reference
from chordwood.learning.inference.tempering.ladder import unpack_edges
from chordwood.learning.inference.tempering.moves import (
    ProposalRates,
    Replica,
    create_totals,
    find_addable_vertices,
    get_singleton,
    sweep_replica,
)
from chordwood.learning.models.score_cache import clear_score_cache
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value
from tests.reference.learning import (
    SCORE_FACTORIES,
    create_gaussian_score,
    discretize_columns,
    encode_edges,
    enumerate_posterior,
    find_families,
    score_graph,
    simulate_factor_table,
)
from tests.reference.learning_drivers import MOVES, apply_move, create_ladder

NO_EDGES = np.empty((0, 2), np.int64)


def create_replica(values, edges):
    context, vertex_count = create_ladder(values, "gaussian", ProposalRates()).context, values.shape[1]
    return Replica(
        create_bit_graph(vertex_count, edges), create_totals(vertex_count, edges), 1.0, 0.0, context
    )


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(
    ("values", "model", "edge_prior"),
    [
        (simulate_factor_table(5, 25, seed=1, loading=1.2), "gaussian", 0.6),
        # Flips need triangles, and discrete data need more rows to support them.
        (discretize_columns(simulate_factor_table(5, 150, seed=1, loading=1.2), (2,)), "discrete", 0.95),
    ],
)
def test_move_leaves_posterior_invariant(move, values, model, edge_prior):
    options = {"edge_prior": edge_prior, "max_treewidth": 3, "required": [(0, 1)], "forbidden": [(2, 4)]}
    expected = enumerate_posterior(SCORE_FACTORIES[model](values), 5, **options)
    graphs, probabilities = zip(*expected.graph_probabilities.items(), strict=True)
    samples = [graphs[index] for index in np.random.default_rng(0).choice(len(graphs), 5000, p=probabilities)]
    results = list(apply_move(move, samples, 3, values, model, **options))
    assert compute_p_value(list(map(encode_edges, results)), expected.code_probabilities) > MIN_P_VALUE
    # Only toggles change the edge count, which shows that the other moves ran in isolation.
    assert (list(map(len, results)) != list(map(len, samples))) == (move in ("toggles", "all moves"))
    control_codes = list(map(encode_edges, apply_move(move, samples, 3, values[:, ::-1], model, **options)))
    assert compute_p_value(control_codes, expected.code_probabilities) < MAX_CONTROL_P_VALUE


@pytest.mark.parametrize(("vertex_count", "model"), [(20, "gaussian"), (20, "discrete"), (70, "gaussian")])
def test_moves_preserve_chordality_and_update_totals(vertex_count, model):
    values = simulate_factor_table(vertex_count, 60, seed=2)
    values = discretize_columns(values) if model == "discrete" else values
    ladder = create_ladder(values, model, ProposalRates(0.5, 0.2, 1.0), edge_prior=0.5)
    score_set = SCORE_FACTORIES[model](values)
    empty_score = score_graph(score_set, find_families(vertex_count, []))
    ladder.states.inverse_temperatures[0] = 0.3
    for edge_offset in np.linspace(-4, 1, 20):
        ladder.states.edge_offsets[0] = edge_offset
        ladder.run_rounds(20)
        edges, totals = unpack_edges(ladder.states.adjacency[0]).tolist(), ladder.states.totals[0]
        families = find_families(vertex_count, edges)
        assert totals["score"] == pytest.approx(score_graph(score_set, families) - empty_score, abs=1e-7)
        assert totals["edge_count"] == len(edges)
        assert totals["component_count"] == sum(not parents for _, parents in families)


@jit_kernel
def count_addable_mismatches(replica):
    graph, vertex_count, mismatch_count, addable_count = replica.graph, len(replica.graph.adjacency), 0, 0
    for u in range(vertex_count):
        addable = find_addable_vertices(replica, u, get_singleton(replica, vertex_count))
        for v in range(vertex_count):
            is_candidate = u != v and not has_edge(graph, u, v) and find_common_neighbors(graph, u, v) > 0
            expected = is_candidate and can_add_edge(graph, u, v)
            mismatch_count += bool(addable & get_singleton(replica, v)) != expected
            addable_count += expected
    return mismatch_count, addable_count


def test_find_addable_vertices_matches_can_add_edge():
    values = simulate_factor_table(70, 10, seed=0)
    for graph in cw.ChordalGraphs(70, max_treewidth=4, connected=False).sample(10, rng=0):
        mismatch_count, addable_count = count_addable_mismatches(create_replica(values, graph.edges))
        assert mismatch_count == 0 < addable_count


@jit_kernel
def run_sweeps(replica, sweep_count, should_clear_cache):
    reference = pass_by_reference(replica)
    if should_clear_cache:
        clear_score_cache(reference.context.cache)
    for _ in range(sweep_count):
        sweep_replica(reference)


@pytest.mark.parametrize("should_clear_cache", [True, False])
def test_sweep_replica_targets_new_scatter_only_after_cache_is_cleared(should_clear_cache):
    old_values, new_values = (simulate_factor_table(4, 25, seed) for seed in (0, 1))
    replica, codes = create_replica(old_values, NO_EDGES), []
    run_sweeps(replica, 1000, False)
    replica.context.model.scatter[:] = create_replica(new_values, NO_EDGES).context.model.scatter
    for _ in range(3000):
        run_sweeps(replica, 50, should_clear_cache)
        codes.append(encode_edges(unpack_edges(replica.graph.adjacency)))
    p_value = compute_p_value(
        codes, enumerate_posterior(create_gaussian_score(new_values), 4).code_probabilities
    )
    assert p_value > MIN_P_VALUE if should_clear_cache else p_value < MAX_CONTROL_P_VALUE
