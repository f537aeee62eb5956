"""The exact number of spanning trees, by sparse elimination modulo many primes."""

import math
from concurrent.futures import Executor

import numpy as np

from chordwood.core.workers import Workers, resolve_thread_count, run_tasks
from chordwood.errors import LimitError
from chordwood.graph.graph import wrap_topology
from chordwood.graph.topology import Topology, get_arcs, is_complete
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.numeric.modular import list_primes_below, reconstruct_crt, reduce_modulo_prime
from chordwood.spanning.laplacian import symbolic
from chordwood.spanning.laplacian.elimination import compute_log_partition
from chordwood.spanning.laplacian.symbolic import SymbolicFactor
from chordwood.utils.typing import FloatArray, to_int64

MAX_OPERATIONS = 1e12
# Products of residues of this many bits are exact floats. The sieve window holds about 58,000 primes.
_PRIME_BITS, _SIEVE_WINDOW = 26, 1 << 20
_MIN_LOG2_PRIME, _GUARD_BITS, _MAX_PRIMES = 25.9, 8, 40_000
_OPERATIONS_PER_ENTRY, _OPERATIONS_PER_PIVOT = 10, 60
# The number of primes that one elimination processes, as SIMD lanes.
_MAX_LANES = 32
# Each parallel task has its own workspace, and each remote task serializes the pattern.
_MIN_OPERATIONS_PER_TASK, _MAX_EXTRA_WORKSPACE_BYTES, _MAX_REMOTE_TASKS = 1e7, 1 << 30, 16


class _CountCache:
    def __init__(self, topology: Topology) -> None:
        self.tree_count: int | None = None


def count_trees(topology: Topology, workers: Workers) -> int:
    """Count the ways to span each component of a graph without self-loops by a tree."""
    if topology.get_cached_value(is_complete):
        return topology.vertex_count ** max(topology.vertex_count - 2, 0)  # Cayley's formula.
    cache = topology.get_cached_value(_CountCache)
    if cache.tree_count is None:
        cache.tree_count = _count_by_residues(topology, workers)
    return cache.tree_count


def _count_by_residues(topology: Topology, workers: Workers) -> int:
    pattern = symbolic.require_pattern(topology, "estimate edge probabilities from samples instead")
    bit_count = compute_log_partition(wrap_topology(topology)) / math.log(2) + _GUARD_BITS
    prime_count, entry_count = math.ceil(bit_count / _MIN_LOG2_PRIME), len(pattern.row_indices)
    overhead = _OPERATIONS_PER_ENTRY * entry_count + _OPERATIONS_PER_PIVOT * topology.vertex_count
    operation_count = (symbolic.count_multiplications(pattern) + overhead) * prime_count
    if operation_count > MAX_OPERATIONS or prime_count > _MAX_PRIMES:
        raise LimitError(
            f"counting these trees would exceed the limit of {MAX_OPERATIONS:.0e} operations or 10^6 bits: "
            f"it requires {operation_count:.1e} operations and {bit_count:,.0f} bits; "
            "use log_partition, which returns the logarithm of the count"
        )
    lane_count = min(_MAX_LANES, prime_count)
    max_tasks = min(
        _MAX_REMOTE_TASKS if isinstance(workers, Executor) else resolve_thread_count(workers),
        int(operation_count / _MIN_OPERATIONS_PER_TASK) + 1,
        _MAX_EXTRA_WORKSPACE_BYTES // (8 * lane_count * (entry_count + 2 * topology.vertex_count)) + 1,
    )
    unused_primes = list_primes_below(1 << _PRIME_BITS, _SIEVE_WINDOW)
    residues: dict[float, float] = {}
    while (batch_count := math.ceil((prime_count - len(residues)) / lane_count)) > 0:
        batches = unused_primes[: batch_count * lane_count].reshape(batch_count, -1).astype(np.float64)
        unused_primes, task_count = unused_primes[batches.size :], min(max_tasks, batch_count)
        tasks = [(pattern, batches[index::task_count]) for index in range(task_count)]
        run_tasks(_compute_residues, tasks, workers, lambda _, result: residues.update(result))
    table = np.array(list(residues.items()), np.int64)
    return reconstruct_crt(table[:, 1:], table[:, 0])[0]


def _compute_residues(pattern: SymbolicFactor, prime_batches: FloatArray) -> dict[float, float]:
    """Map each prime to the count modulo that prime, omitting the primes that divide a pivot."""
    weights = np.empty((len(pattern.row_indices), prime_batches.shape[1]))
    modular_inverses = np.empty((len(pattern.indptr) - 1, prime_batches.shape[1]))
    residues: dict[float, float] = {}
    for primes in prime_batches:
        product, scratch, accumulator = (
            np.ones(len(primes)),
            np.empty(len(primes)),
            np.zeros(modular_inverses.shape),
        )
        _eliminate_modulo_primes(
            pattern, primes, product, (1 / primes, weights, modular_inverses, accumulator, scratch)
        )
        residues.update(zip(primes[product != 0].tolist(), product[product != 0].tolist(), strict=True))
    return residues


@jit_inline
def _invert_lanes(
    values: FloatArray, primes: FloatArray, reciprocals: FloatArray, result: FloatArray
) -> None:
    """Invert by Fermat's little theorem. This overwrites `values`."""
    result[:] = 1.0
    for bit in range(_PRIME_BITS):
        for lane in range(len(primes)):
            prime, reciprocal = primes[lane], reciprocals[lane]
            factor = values[lane] if (to_int64(prime) - 2) >> bit & 1 else 1.0
            result[lane] = reduce_modulo_prime(result[lane] * factor, prime, reciprocal)
            values[lane] = reduce_modulo_prime(values[lane] * values[lane], prime, reciprocal)


@jit_kernel
def _eliminate_modulo_primes(
    pattern: SymbolicFactor, primes: FloatArray, product: FloatArray, workspace: tuple[FloatArray, ...]
) -> None:
    reciprocals, weights, inverse_pivots, accumulator, scratch = workspace
    operation_count = 0
    for vertex in range(len(inverse_pivots)):
        for arc in get_arcs(pattern.arcs, vertex):
            for lane in range(len(primes)):
                accumulator[pattern.arcs.neighbors[arc], lane] += 1.0
        for update in symbolic.get_updates(pattern, vertex):
            column, vertex_entry = pattern.updating_columns[update], pattern.updating_entries[update]
            for lane in range(len(primes)):
                transition = weights[vertex_entry, lane] * inverse_pivots[column, lane]
                scratch[lane] = reduce_modulo_prime(transition, primes[lane], reciprocals[lane])
            for entry in range(vertex_entry + 1, pattern.indptr[column + 1]):
                sums, factors = accumulator[pattern.row_indices[entry]], weights[entry]
                for lane in range(len(primes)):
                    total = sums[lane] + scratch[lane] * factors[lane]
                    sums[lane] = reduce_modulo_prime(total, primes[lane], reciprocals[lane])
            operation_count = poll_interrupt(operation_count, pattern.indptr[column + 1] - vertex_entry)
        scratch[:] = pattern.indptr[vertex] == pattern.indptr[vertex + 1]
        for entry in symbolic.get_entries(pattern, vertex):
            sums = accumulator[pattern.row_indices[entry]]
            for lane in range(len(primes)):
                weights[entry, lane] = reduce_modulo_prime(sums[lane], primes[lane], reciprocals[lane])
                scratch[lane] = reduce_modulo_prime(
                    scratch[lane] + sums[lane], primes[lane], reciprocals[lane]
                )
                sums[lane] = 0.0
        for lane in range(len(primes)):
            product[lane] = reduce_modulo_prime(
                product[lane] * scratch[lane], primes[lane], reciprocals[lane]
            )
        _invert_lanes(scratch, primes, reciprocals, inverse_pivots[vertex])
        operation_count = poll_interrupt(operation_count, _OPERATIONS_PER_PIVOT)
