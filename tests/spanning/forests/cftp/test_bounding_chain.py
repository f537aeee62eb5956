"""The bounding chains, against plain Python chains that run from every state."""

import networkx
import numpy as np
import pytest

import chordwood as cw
from chordwood.core.streams import make_key, open_stream
from chordwood.spanning.forests.cftp.bounding_chain import create_bounds, update_bounds, update_lower_bound
from chordwood.spanning.forests.cftp.expiring_union_find import (
    EXPIRED_TIME,
    connect_vertices,
    create_links,
    is_connected_at,
)
from chordwood.spanning.forests.cftp.systematic_scan import (
    Randomness,
    SweepCftpSampler,
    is_edge_proposed,
    mark_edges_unknown,
    run_sweep,
)
from chordwood.spanning.forests.mcmc.swap import SwapMove
from chordwood.utils.typing import NO_INDEX
from tests.reference.spanning import SMALL_GRAPHS, enumerate_forests

parametrize_graphs = pytest.mark.parametrize("name", ["parallel", "equal", "heavy wheel", "light K5"])


def find_path(edges, forest, source, target):
    """Return the edges from `source` to `target` in `forest`, or None."""
    if source == target:
        return []
    for edge in forest:
        if source in edges[edge]:
            suffix = find_path(edges, forest - {edge}, sum(edges[edge]) - source, target)
            if suffix is not None:
                return [edge, *suffix]
    return None


def apply_reference_swap(edges, weights, forest, edge, tail, head, variate):
    """Apply Dai's Algorithm 1."""
    path = None if edge in forest else find_path(edges, forest, tail, head)
    if path is None:
        return forest | {edge} if variate <= weights[edge] / (1 + weights[edge]) else forest - {edge}
    is_accepted = variate <= weights[edge] / (weights[path[0]] + weights[edge])
    return forest - {path[0]} | {edge} if is_accepted else forest


@parametrize_graphs
@pytest.mark.parametrize("apply_update", [update_lower_bound, update_bounds])
def test_swap_bounds_contain_every_successor(name, apply_update):
    """Each step starts from every forest within the bounds, including those that no chain has reached."""
    graph, generator = SMALL_GRAPHS[name], np.random.default_rng(0)
    edges, forests = graph.edges.tolist(), [frozenset(forest) for forest in enumerate_forests(graph)]
    is_two_sided, nontrivial_count = apply_update is update_bounds, 0
    for step in range(600):
        if step % 40 == 0:
            bounds, lower, upper = create_bounds(graph), set(), set(range(len(edges)))
        edge, side, variate = int(generator.integers(len(edges))), generator.integers(2), generator.random()
        tail, head = edges[edge][side], edges[edge][1 - side]
        bounded_forests = [forest for forest in forests if lower <= forest <= upper]
        previous_count = len(upper - lower) if is_two_sided else len(lower)
        log_threshold = graph.log_weights[edge] + np.log((1 - variate) / variate)
        change = apply_update(bounds, SwapMove(edge, tail, head, log_threshold))
        lower = set(bounds.lower_forest.rooted_forest.parent_edge.tolist()) - {NO_INDEX}
        upper = set(np.flatnonzero(bounds.upper_mask).tolist()) if is_two_sided else upper
        assert previous_count + change == (len(upper - lower) if is_two_sided else len(lower))
        for forest in bounded_forests:
            assert (
                lower
                <= apply_reference_swap(edges, graph.weights, forest, edge, tail, head, variate)
                <= upper
            )
        nontrivial_count += len(bounded_forests) < len(forests)
    assert nontrivial_count > 300


@parametrize_graphs
@np.errstate(over="ignore")
def test_sweep_bounds_contain_every_forest(name):
    graph, sweep_count = SMALL_GRAPHS[name], 8
    edges, state = graph.edges.tolist(), SweepCftpSampler(graph).create_state()
    for seed in np.random.default_rng(0).integers(1 << 63, size=10, dtype=np.uint64):
        randomness = Randomness(seed, (sweep_count + 1) * len(edges))
        forests = set(map(frozenset, enumerate_forests(graph)))
        mark_edges_unknown(state)
        for start in range(len(edges), randomness.end_time, len(edges)):
            unknown_count = run_sweep(state, randomness, start, True, open_stream(make_key(0)))
            for edge in range(len(edges)):
                forests = {forest - {edge} for forest in forests}
                if is_edge_proposed(state, randomness, edge, start + edge):
                    extensible = {
                        forest for forest in forests if find_path(edges, forest, *edges[edge]) is None
                    }
                    forests = (forests - extensible) | {forest | {edge} for forest in extensible}
            present_edges = set(np.flatnonzero(state.expiry_times >= start + len(edges)).tolist())
            assert present_edges <= frozenset.intersection(*forests)
            assert len(frozenset.union(*forests) - present_edges) <= unknown_count


@np.errstate(over="ignore")
def test_expiring_union_find_matches_networkx():
    generator, links, edges = np.random.default_rng(0), create_links(30, 500), []
    links[:, 1] = EXPIRED_TIME
    for time in range(400):
        u, v = generator.integers(30, size=2).tolist()
        edges.append((u, v, time + int(generator.integers(1, 50))))
        connect_vertices(links, *edges[-1], time)
        reference_graph = networkx.Graph([edge[:2] for edge in edges if edge[2] > time])
        reference_graph.add_nodes_from(range(30))
        component = {vertex for vertex in range(30) if is_connected_at(links, vertex, time % 30, time)}
        assert component == networkx.node_connected_component(reference_graph, time % 30)


def test_coalescence_time_on_tree_matches_coupon_collector():
    """Without cycles, the bounds meet exactly when every edge has been visited once."""
    samples = cw.SpanningForests(cw.Graph.grid(11)).sample(4000, method="cftp-bounding", rng=0)
    mean = samples.mean(samples.stats["coalescence_time"])
    assert abs(mean.value - sum(10 / count for count in range(1, 11))) < 4.5 * mean.stderr


def test_coalescence_time_matches_forward_simulation():
    graph, generator, times = cw.Graph.grid(4, 4), np.random.default_rng(0), []
    arcs = [(edge, *pair[::step]) for edge, pair in enumerate(graph.edges.tolist()) for step in (1, -1)]
    for _ in range(500):
        bounds, gap, time = create_bounds(graph), graph.edge_count, 0
        while gap:
            gap += update_bounds(bounds, SwapMove(*arcs[generator.integers(len(arcs))], generator.logistic()))
            time += 1
        times.append(time)
    samples = cw.SpanningForests(graph).sample(2000, method="cftp-bounding", rng=0)
    mean, expected_stderr = samples.mean(samples.stats["coalescence_time"]), np.std(times) / len(times) ** 0.5
    assert abs(mean.value - np.mean(times)) < 4.5 * np.hypot(mean.stderr, expected_stderr) < 0.1 * mean.value
