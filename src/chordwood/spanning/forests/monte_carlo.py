"""Monte Carlo estimates from the add-drop chain, for graphs whose pathwidth rules out exact values."""

import math
from collections.abc import Iterator

import numpy as np

from chordwood.core.batch import run_batch, run_chain
from chordwood.core.estimate import Estimate, Guarantee, estimate_mean
from chordwood.core.streams import Key, make_key
from chordwood.core.workers import Workers, run_tasks
from chordwood.graph.components import label_subgraph_components
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.jit.decorators import jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.spanning.dynamic.down_up import DownUpChain
from chordwood.spanning.forests.bernoulli_probabilities import compute_bernoulli_probabilities
from chordwood.spanning.forests.mcmc.add_drop import ForestAddDropSampler
from chordwood.spanning.kruskal import compute_maximum_spanning_forest
from chordwood.utils.progress import show_progress
from chordwood.utils.typing import NO_INDEX, IntArray
from chordwood.utils.validation import require_integer

_DEFAULT_STEPS, _MIN_DEFAULT_SWEEPS, _MAX_DEFAULT_SWEEPS = 50_000_000, 512, 40_000
_CHAIN_COUNT, _BATCHES_PER_CHAIN = 4, 8
# A sweep reduces any dependence by a factor of at least e, so batches this long are nearly independent.
_MIN_BATCH_SWEEPS = 16
_BURN_IN_TOLERANCE = 1e-6
# Accounts for events too rare to have been observed, as in Agresti and Coull's interval.
_PSEUDOCOUNT = 4
_QUADRATURE_NODES, _QUADRATURE_POWER = 24, 4
_MIN_SWEEPS_PER_NODE, _BURN_IN_SWEEPS_PER_NODE = 48, 10
_WORDS_PER_CHUNK = 1 << 22


def resolve_sweep_count(sweeps: int | None, edge_count: int) -> int:
    """Validate the `sweeps` argument, or return its default."""
    if sweeps is None:
        return min(max(_DEFAULT_STEPS // (edge_count + 1), _MIN_DEFAULT_SWEEPS), _MAX_DEFAULT_SWEEPS)
    return require_integer("sweeps", sweeps, 1)


def estimate_edge_probabilities(
    graph: Graph, sweep_count: int, generator: np.random.Generator, workers: Workers, progress: bool
) -> Estimate:
    """Average each edge's probability given the other edges (Rao-Blackwellization), with batch means.

    That probability is w / (1 + w) if the edge is addable, that is, if the other edges leave its endpoints
    disconnected. Otherwise it is 0.
    """
    sampler, batch_count = ForestAddDropSampler(graph, _BURN_IN_TOLERANCE), _CHAIN_COUNT * _BATCHES_PER_CHAIN
    batch_size = max(_MIN_BATCH_SWEEPS, math.ceil(sweep_count / batch_count))
    moments = np.zeros((2, graph.edge_count), np.int64)
    with show_progress(progress, "edge probabilities", _CHAIN_COUNT) as advance:

        def add_moments(_: int, chain_moments: IntArray) -> None:
            np.add(moments, chain_moments, out=moments)
            advance(1)

        tasks = [(sampler, batch_size, make_key(generator), make_key(generator)) for _ in range(_CHAIN_COUNT)]
        run_tasks(_compute_moments, tasks, workers, add_moments)
    mean, mean_square = moments / batch_count
    variance = np.maximum(mean_square - mean**2, 0) / (batch_count - 1) + _PSEUDOCOUNT / batch_count**2
    scale = graph.get_cached_value(compute_bernoulli_probabilities) / batch_size
    return Estimate(scale * mean, scale * np.sqrt(variance), Guarantee.MONTE_CARLO)


def _iter_states(chain: DownUpChain, state_count: int, key: Key) -> Iterator[IntArray]:
    chunk_size = _WORDS_PER_CHUNK // chain.width + 1
    for start in range(0, state_count, chunk_size):
        yield run_chain(chain, min(chunk_size, state_count - start), key, start_index=start).buffer


def _compute_moments(sampler: ForestAddDropSampler, batch_size: int, start_key: Key, key: Key) -> IntArray:
    """Sum, over one chain's batches, the number of states in which each edge is addable, and its square."""
    chain = DownUpChain(sampler, run_batch(sampler, 1, start_key).buffer[0], None)
    generator, endpoints = np.random.default_rng(key), sampler.edges.endpoints
    moments = np.zeros((2, len(endpoints)), np.int64)
    for _ in range(_BATCHES_PER_CHAIN):
        counts = np.zeros(len(endpoints), np.int64)
        for buffer in _iter_states(chain, batch_size, make_key(generator)):
            _count_addable_edges(endpoints, buffer, np.empty(chain.width, np.int32), counts)
        moments += counts, counts**2
    return moments


@jit_kernel
def _count_addable_edges(endpoints: IntArray, buffer: IntArray, labels: IntArray, counts: IntArray) -> None:
    for index in range(len(buffer)):
        label_subgraph_components(endpoints, buffer[index], labels)
        for edge in buffer[index]:
            counts[edge] += edge != NO_INDEX
        for edge in range(len(endpoints)):
            counts[edge] += labels[endpoints[edge, 0]] != labels[endpoints[edge, 1]]
        poll_interrupt(index * len(endpoints), len(endpoints))


def estimate_log_partition(
    graph: Graph, sweep_count: int, generator: np.random.Generator, progress: bool = False
) -> Estimate:
    """Scale the edges outside the maximum spanning tree by t, and integrate from t = 0 to 1 (path sampling).

    At 0 the total weight is ∏(1 + w) over that tree. Its logarithm has the derivative E[K] / t, where K
    counts the scaled edges in the forest. No scaled edge outweighs the tree edges of its cycle, so the path
    is as short for extreme weights as for moderate ones. Gauss-Legendre quadrature is applied in t^(1/4).
    """
    tree, state = compute_maximum_spanning_forest(graph), compute_maximum_spanning_forest(graph, 0.0)
    is_scaled = np.ones(graph.edge_count + 1, np.bool_)
    is_scaled[tree] = is_scaled[NO_INDEX] = False
    node_sweeps = max(_MIN_SWEEPS_PER_NODE, sweep_count // _QUADRATURE_NODES)
    value = float(np.logaddexp(graph.log_weights[tree[tree != NO_INDEX]], 0).sum())
    variance = 1 / (node_sweeps * _QUADRATURE_NODES) ** 2
    nodes, node_weights = np.polynomial.legendre.leggauss(_QUADRATURE_NODES)
    with show_progress(progress, "log partition", _QUADRATURE_NODES) as advance:
        for node, node_weight in zip((nodes + 1) / 2, node_weights / 2, strict=True):
            log_weights = graph.log_weights + _QUADRATURE_POWER * math.log(node) * is_scaled[:NO_INDEX]
            chain = DownUpChain(ForestAddDropSampler(wrap_topology(graph.topology, log_weights)), state, None)
            counts = []
            for buffer in _iter_states(chain, _BURN_IN_SWEEPS_PER_NODE + node_sweeps, make_key(generator)):
                counts.append(is_scaled[buffer].sum(axis=1, dtype=np.float64))
                state = buffer[-1]
            mean = estimate_mean(np.concatenate(counts)[_BURN_IN_SWEEPS_PER_NODE:], correlated=True)
            coefficient = _QUADRATURE_POWER * node_weight / node
            value += coefficient * mean.value
            variance += (coefficient * mean.stderr) ** 2
            advance(1)
    return Estimate(float(value), math.sqrt(variance), Guarantee.MONTE_CARLO)
