"""Exact counts by the alternating recurrence (1) of docs/chordal-method.md, in its notation.

The recurrence takes O(ωn²) operations on integers of up to n²/4 bits. It is evaluated modulo many small
primes instead, where a dot product vectorizes, and the Chinese remainder theorem reconstructs the count.
Residues are floats in [-p/2, p/2], small enough that every sum is exact.
"""

import math
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.limits import COUNT_BY_EDGES_LIMIT
from chordwood.core.workers import Workers, run_tasks
from chordwood.jit.decorators import jit_callee, jit_inline, jit_vector_kernel
from chordwood.numeric.modular import list_primes_below, reconstruct_crt, reduce_modulo_prime
from chordwood.utils.typing import FloatArray, IntArray

# A task takes tens of milliseconds. That bounds the latency of Ctrl-C, and a few are not worth threads.
_OPERATIONS_PER_TASK = 2e8
_MIN_THREADED_TASKS = 8
# Above this number of multiplications, a Monte Carlo estimate replaces counting by edges.
_MAX_COUNTING_OPERATIONS = 5e10
_LOOP_OVERHEAD_OPERATIONS = 400
_MAX_PRIME_BITS = 22
_SIEVE_WINDOW = 1 << 17


def count_graphs(constraints: ChordalConstraints, workers: Workers) -> int:
    """Return the number of graphs, ignoring `constraints.edge_count`."""
    primes = _select_primes(constraints)
    return reconstruct_crt(_compute_residues(constraints, primes, np.ones(1), workers), primes)[0]


def count_graphs_by_edges(constraints: ChordalConstraints, workers: Workers) -> list[int]:
    """Return the number of graphs with 0, 1, ... edges: the partition function's coefficients in β."""
    primes = _select_primes(constraints)
    residues = _compute_residues(constraints, primes, np.arange(constraints.max_edge_count + 1.0), workers)
    return reconstruct_crt(_interpolate_polynomial(residues, primes), primes)


def is_counting_fast(constraints: ChordalConstraints) -> bool:
    """Return whether `count_graphs_by_edges` takes at most a few seconds."""
    if not COUNT_BY_EDGES_LIMIT.is_within_limit(constraints):
        return False
    residue_count = constraints.max_edge_count * _compute_max_bit_length(constraints) / (_MAX_PRIME_BITS - 1)
    return residue_count * _estimate_operations_per_residue(constraints) < _MAX_COUNTING_OPERATIONS


def _estimate_operations_per_residue(constraints: ChordalConstraints) -> float:
    lengths = constraints.vertex_count - np.arange(constraints.max_clique_size + 1.0)
    return float(np.sum(lengths * (lengths + _LOOP_OVERHEAD_OPERATIONS)))


def _compute_max_bit_length(constraints: ChordalConstraints) -> float:
    """Bound log₂ of the count, by encoding each graph from a maximum clique, of size k.

    Each further vertex is encoded by its last predecessor, if any, and a subset of that one's predecessors.
    """
    n = constraints.vertex_count
    return math.log2(constraints.max_clique_size) + max(
        math.comb(n, k).bit_length() + (n - k) * (k - 1 + math.log2(n + 1))
        for k in range(1, constraints.max_clique_size + 1)
    )


def _select_primes(constraints: ChordalConstraints) -> IntArray:
    # A sum has at most n + 1 terms of about p²/4, and must stay below 2⁵³.
    bit_count = min(_MAX_PRIME_BITS, (54 - constraints.vertex_count.bit_length()) // 2)
    primes = list_primes_below(1 << bit_count, _SIEVE_WINDOW)
    return primes[: math.ceil((_compute_max_bit_length(constraints) + 1) / math.log2(primes[-1]))]


class _Workspace(NamedTuple):
    """The series modulo one prime, laid out so that every dot product reads memory in ascending order."""

    component: FloatArray  # [s, m] is A_s[m]
    current_component: FloatArray  # [s] is A_s[m] for the current m
    pointed_log: FloatArray  # [s, m] is m (log C_s)[m]
    extension: FloatArray  # [s, n - m] is C_s[m]
    skewed_extension: FloatArray  # [s + m, s] is C_s[m]
    clique_factor: FloatArray  # [s, s + q] is the factor of C_{s+q} in the recurrence for A_s
    binomial: FloatArray
    modular_inverses: FloatArray


def _compute_residues(
    constraints: ChordalConstraints, primes: IntArray, edge_weights: FloatArray, workers: Workers
) -> IntArray:
    """Return the partition function modulo each prime (rows) at each edge weight (columns)."""
    moduli, weights = np.repeat(primes, len(edge_weights)), np.tile(edge_weights, len(primes))
    chunk_size = math.ceil(_OPERATIONS_PER_TASK / _estimate_operations_per_residue(constraints))
    chunks = [slice(start, start + chunk_size) for start in range(0, len(moduli), chunk_size)]
    if len(chunks) < _MIN_THREADED_TASKS and not isinstance(workers, Executor):
        workers = 1
    results: dict[int, IntArray] = {}
    tasks = [(constraints, moduli[chunk], weights[chunk]) for chunk in chunks]
    run_tasks(_evaluate_chunk, tasks, workers, results.__setitem__)
    return np.concatenate([results[index] for index in range(len(tasks))]).reshape(len(primes), -1)


def _evaluate_chunk(constraints: ChordalConstraints, primes: IntArray, weights: FloatArray) -> IntArray:
    row_count, term_count = constraints.max_clique_size + 1, constraints.vertex_count + 1
    series, square = (row_count, term_count), (row_count, row_count)
    shapes = series, (row_count,), series, series, series[::-1], square, square, (term_count,)
    residues = np.empty(len(primes))
    _evaluate_recurrence(_Workspace(*map(np.zeros, shapes)), constraints.connected, primes, weights, residues)
    return residues.astype(np.int64) % primes


@jit_vector_kernel
def _evaluate_recurrence(
    workspace: _Workspace, connected: bool, primes: IntArray, weights: FloatArray, residues: FloatArray
) -> None:
    vertex_count = len(workspace.modular_inverses) - 1
    for index in range(len(primes)):
        prime = float(primes[index])
        if index == 0 or primes[index] != primes[index - 1]:
            _set_prime(workspace, primes[index])
        _set_edge_weight(workspace, prime, weights[index])
        for degree in range(1, vertex_count + 1):
            _compute_coefficients(workspace, prime, degree)
        residue = workspace.component[0, vertex_count] if connected else workspace.extension[0, 0]
        for factor in range(2, vertex_count + 1):
            residue = _reduce_residue(residue * factor, prime)
        residues[index] = residue


@jit_inline
def _reduce_residue(value: float, prime: float) -> float:
    return reduce_modulo_prime(value, prime, 1 / prime)


@jit_inline
def _sum_products(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@jit_callee
def _set_prime(workspace: _Workspace, prime: int) -> None:
    modular_inverses, binomial = workspace.modular_inverses, workspace.binomial
    modular_inverses[1] = 1
    for value in range(2, len(modular_inverses)):
        modular_inverses[value] = _reduce_residue(
            -(prime // value) * modular_inverses[prime % value], float(prime)
        )
    for s in range(len(binomial)):
        binomial[s, 0] = workspace.extension[s, -1] = workspace.skewed_extension[s, s] = 1
        for j in range(1, s + 1):
            binomial[s, j] = _reduce_residue(binomial[s - 1, j - 1] + binomial[s - 1, j], float(prime))


@jit_callee
def _set_edge_weight(workspace: _Workspace, prime: float, edge_weight: float) -> None:
    # The vertex that completes a clique of size t adds t - 1 edges.
    power, clique_factor = 1.0, workspace.clique_factor
    for t in range(1, len(clique_factor)):
        clique_factor[t - 1, t - 1] = -1
        for s in range(t):
            ratio = _reduce_residue(power * workspace.modular_inverses[t - s], prime)
            clique_factor[s, t] = _reduce_residue(-clique_factor[s, t - 1] * ratio, prime)
        power = _reduce_residue(power * edge_weight, prime)


@jit_inline
def _compute_coefficients(workspace: _Workspace, prime: float, m: int) -> None:
    """Compute the coefficient of x^m in every series with s + m ≤ n."""
    component, current_component, pointed_log, extension, skewed_extension = workspace[:5]
    n, max_clique_size = len(workspace.modular_inverses) - 1, len(workspace.binomial) - 1
    for s in range(min(max_clique_size, n - m) + 1):
        stop = min(max_clique_size, s + m) + 1
        total = _sum_products(workspace.clique_factor[s, s + 1 : stop], skewed_extension[s + m, s + 1 : stop])
        total -= _sum_products(component[s, 1:m], extension[s, n - m + 1 :])
        component[s, m] = current_component[s] = _reduce_residue(total, prime)
    for s in range(min(max_clique_size, n - m) + 1):
        log_term = _reduce_residue(_sum_products(workspace.binomial[s, : s + 1], current_component), prime)
        pointed_log[s, m] = _reduce_residue(m * log_term, prime)
        total = pointed_log[s, m] + _sum_products(pointed_log[s, 1:m], extension[s, n - m + 1 :])
        total = _reduce_residue(total, prime) * workspace.modular_inverses[m]
        extension[s, n - m] = skewed_extension[s + m, s] = _reduce_residue(total, prime)


def _interpolate_polynomial(values: IntArray, primes: IntArray) -> IntArray:
    """Return the coefficients modulo each prime, by Newton interpolation of the values at 0, 1, 2, ..."""
    moduli, degree, coefficients = primes[:, None], values.shape[1] - 1, values.copy()
    for step in range(1, degree + 1):
        step_inverses = np.array([[pow(step, -1, prime)] for prime in primes.tolist()])
        coefficients[:, step:] = np.diff(coefficients[:, step - 1 :]) * step_inverses % moduli
    for node in range(degree - 1, 0, -1):
        coefficients[:, node:-1] = (coefficients[:, node:-1] - node * coefficients[:, node + 1 :]) % moduli
    return coefficients
