"""The sampler's generating functions, by recurrence (2) of docs/chordal-method.md and in its notation.

All terms are positive except for one subtraction per coefficient. The cost is O(ω²n²) operations, or
O(ω²n log² n) with relaxed multiplication. A pointed series has its coefficient m multiplied by m.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from chordwood.chordal.constraints import ChordalConstraints
from chordwood.errors import LimitError
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.numeric.extended_float import EXTENDED_ONE, ExtendedFloat, add_extended, multiply_extended
from chordwood.numeric.power_series import (
    MAX_EXPONENT,
    ZERO_EXPONENT,
    SeriesTable,
    add_term,
    compute_log_terms,
    convolve_terms,
    load_term,
    normalize_term,
    scale_term,
    store_term,
)
from chordwood.numeric.relaxed_product import MIN_TILE_SIZE, add_completed_tiles
from chordwood.utils.typing import FloatArray, IntArray

# The series for a clique of size s.
COMPONENT, POINTED_COMPONENT = 0, 1  # A_s
COMPONENT_SET, POINTED_COMPONENT_SET = 2, 3  # exp(A_s)
MULTIPLICITY = 4  # X_s, the number of clique tree edges whose separator is the clique
CLIQUE_ROOTED = 5  # A_s with a marked maximal clique that contains the s vertices
SEPARATOR_ROOTED = 6  # CLIQUE_ROOTED - A_s
CLIQUE_WEIGHT = 7  # g(s, q), indexed by q
_ROWS_PER_CLIQUE_SIZE = 8

# The series for a clique of size s inside a maximal clique of size t.
POINTED_BRANCH = 0  # L_{s,t}
BRANCH_SET = 1  # R_{s,t}
_TILE_ACCUMULATOR = 2  # The terms of R_{s,t} X_t from `add_completed_tiles`
_ROWS_PER_PAIR = 3

_MIN_RELAXED_VERTICES, _MAX_RELAXED_CLIQUE_SIZE = 1500, 21


@jit_inline
def get_row(series_id: int, s: int) -> int:
    return _ROWS_PER_CLIQUE_SIZE * s + _ROWS_PER_PAIR * (s * (s - 1) >> 1) + series_id


@jit_inline
def get_pair_row(series_id: int, s: int, t: int) -> int:
    return get_row(_ROWS_PER_CLIQUE_SIZE, t) + _ROWS_PER_PAIR * s + series_id


@functools.lru_cache(maxsize=4)
def build_binomial_table(max_row: int) -> FloatArray:
    """Return Pascal's triangle as a square array, padded with zeros."""
    binomial = np.zeros((max_row + 1, max_row + 1))
    binomial[:, 0] = 1
    for row in range(1, max_row + 1):
        binomial[row, 1:] = binomial[row - 1, 1:] + binomial[row - 1, :-1]
    return binomial


class _TableSpec(NamedTuple):
    vertex_count: int
    max_clique_size: int
    connected: bool
    min_root_size: int  # R_{0,t} is computed for t from this size on.
    tile_size: int  # Terms with both degrees at least this are computed by `add_completed_tiles`.
    binomial: FloatArray


def build_series_table(
    constraints: ChordalConstraints, edge_weight: float, min_root_size: int | None = None
) -> SeriesTable:
    """Compute all series. `min_root_size` adds those for maximal cliques of that size or more as roots."""
    n, clique_size, connected, _ = constraints
    max_weight_exponent = abs(math.log2(edge_weight)) * constraints.max_edge_count
    if max_weight_exponent + n * (clique_size + math.log2(n)) > MAX_EXPONENT:
        raise LimitError(f"edge_weight={edge_weight:g} overflows for {n:,} vertices; use a value closer to 1")
    is_relaxed = n >= _MIN_RELAXED_VERTICES and clique_size <= _MAX_RELAXED_CLIQUE_SIZE
    tile_size, binomial = MIN_TILE_SIZE if is_relaxed else n + 1, build_binomial_table(clique_size)
    spec = _TableSpec(n, clique_size, connected, min_root_size or clique_size + 1, tile_size, binomial)
    table = _allocate_table(spec, is_relaxed)
    _initialize_table(table, clique_size, math.frexp(edge_weight))
    products = np.array(_list_products(spec) if is_relaxed else [], np.int64).reshape(-1, 3)
    for start in range(0, n + 1, tile_size):
        add_completed_tiles(table, products, start, n)
        _compute_terms(table, spec, start, min(start + tile_size, n + 1))
    return table


def compute_root_weights(
    table: SeriesTable, constraints: ChordalConstraints, min_size: int, max_size: int
) -> tuple[IntArray, FloatArray]:
    """Return the root choices, as sizes of a maximal clique and of its component, and their log weights."""
    n, connected = constraints.vertex_count, constraints.connected
    if min_size == 1:  # The only choice is (0, 0): no root clique.
        row = get_row(COMPONENT if connected else COMPONENT_SET, 0)
        return np.zeros((1, 2), np.int64), compute_log_terms(table, row, np.array([n]))
    roots, log_weights = [], []
    for clique_size in range(min_size, max_size + 1):
        sizes = np.arange(n if connected else clique_size, n + 1)
        roots.append(np.stack([np.full_like(sizes, clique_size), sizes], axis=1))
        log_weights.append(
            compute_log_terms(table, get_row(CLIQUE_WEIGHT, 0), clique_size)
            + compute_log_terms(table, get_pair_row(BRANCH_SET, 0, clique_size), sizes - clique_size)
            + compute_log_terms(table, get_row(COMPONENT_SET, 0), n - sizes)
        )
    return np.concatenate(roots), np.concatenate(log_weights)


def _allocate_table(spec: _TableSpec, is_relaxed: bool) -> SeriesTable:
    # A row of length 0 is never written. Its offset is 0, where the table starts with n + 1 zeros.
    lengths, term_count = np.zeros(get_row(0, spec.max_clique_size + 1), np.int64), spec.vertex_count + 1
    for t in range(spec.max_clique_size + 1):
        row_lengths = lengths[get_row(0, t) : get_row(0, t + 1)]
        row_lengths[:] = term_count if is_relaxed else term_count - t
        row_lengths[CLIQUE_WEIGHT] = spec.max_clique_size + 1 - t
        pair_lengths = row_lengths[_ROWS_PER_CLIQUE_SIZE:].reshape(t, _ROWS_PER_PAIR)
        pair_lengths[: int(t < spec.min_root_size)] = 0
        pair_lengths[: 1 if is_relaxed and t < spec.max_clique_size else t, _TILE_ACCUMULATOR] = 0
    end_offsets = term_count + np.cumsum(lengths)
    exponent = np.full(end_offsets[-1], ZERO_EXPONENT, np.int32)
    return SeriesTable(np.zeros(len(exponent)), exponent, np.where(lengths > 0, end_offsets - lengths, 0))


def _list_products(spec: _TableSpec) -> list[tuple[int, int, int]]:
    """List the rows of the two factors and of the accumulator, for each product in `_compute_terms`."""
    products = []
    for t in range(int(spec.connected), spec.max_clique_size):
        row = get_row(0, t)
        products.append((row + POINTED_COMPONENT, row + COMPONENT_SET, row + POINTED_COMPONENT_SET))
        if t > 1:
            products.append((row + COMPONENT, row + POINTED_COMPONENT_SET, row + MULTIPLICITY))
    for t in range(2, spec.max_clique_size + 1):
        for s in range(int(t < spec.min_root_size), t):
            row = get_pair_row(0, s, t)
            products.append((row + POINTED_BRANCH, row + BRANCH_SET, row + BRANCH_SET))
            if s > 0 and t < spec.max_clique_size:
                products.append((get_row(MULTIPLICITY, t), row + BRANCH_SET, row + _TILE_ACCUMULATOR))
    return products


@jit_kernel
def _initialize_table(table: SeriesTable, max_clique_size: int, edge_weight: ExtendedFloat) -> None:
    # The vertex that completes a clique of size t adds t - 1 edges.
    power = EXTENDED_ONE
    for t in range(max_clique_size + 1):
        store_term(table, get_row(COMPONENT_SET, t), 0, EXTENDED_ONE)
        store_term(table, get_row(CLIQUE_WEIGHT, t), 0, EXTENDED_ONE)
        for s in range(t):
            clique_weight = multiply_extended(load_term(table, get_row(CLIQUE_WEIGHT, s), t - s - 1), power)
            store_term(table, get_row(CLIQUE_WEIGHT, s), t - s, scale_term(clique_weight, 1 / (t - s)))
        if t > 0:
            power = normalize_term(multiply_extended(power, edge_weight))


@jit_callee
def _convolve_rows(
    table: SeriesTable, left_row: int, right_row: int, m: int, tile_size: int
) -> ExtendedFloat:
    """Sum the terms outside all tiles for coefficient m of a product. The left constant term must be 0."""
    mantissa, exponent, offsets = table
    left, right = offsets[left_row], offsets[right_row] + m
    if m < 2 * tile_size:
        return convolve_terms(mantissa, exponent, left + 1, right - 1, m)
    head, offset = convolve_terms(mantissa, exponent, left + 1, right - 1, tile_size - 1), m - tile_size + 1
    return add_extended(head, convolve_terms(mantissa, exponent, left + offset, right - offset, tile_size))


@jit_kernel
def _compute_terms(table: SeriesTable, spec: _TableSpec, start: int, stop: int) -> None:
    operation_count = 0
    for m in range(start, stop):
        size_count = min(spec.max_clique_size, spec.vertex_count - m) + 1
        for s in range(min(size_count, spec.max_clique_size) if m > 0 else 0):
            _compute_component_terms(table, spec, s, m)
        for t in range(1, size_count):
            _compute_branch_terms(table, spec, t, m)
        operation_count = poll_interrupt(operation_count, size_count * size_count * min(m, spec.tile_size))


@jit_inline
def _compute_component_terms(table: SeriesTable, spec: _TableSpec, s: int, m: int) -> None:
    row = get_row(0, s)
    if s == 0:
        # Root a connected graph at one of its m vertices, which avoids the worst cancellation.
        component = scale_term(load_term(table, get_row(COMPONENT_SET, 1), m - 1), 1 / m)
    else:
        correction = scale_term(load_term(table, row + SEPARATOR_ROOTED, m), -1.0)
        component = add_extended(load_term(table, row + CLIQUE_ROOTED, m), correction)
    store_term(table, row + COMPONENT, m, component)
    store_term(table, row + POINTED_COMPONENT, m, scale_term(component, float(m)))
    if s > 0 or not spec.connected:
        product = _convolve_rows(table, row + POINTED_COMPONENT, row + COMPONENT_SET, m, spec.tile_size)
        add_term(table, row + POINTED_COMPONENT_SET, m, product)
        product = load_term(table, row + POINTED_COMPONENT_SET, m)
        store_term(table, row + COMPONENT_SET, m, scale_term(product, 1 / m))
    if s > 1:
        product = _convolve_rows(table, row + COMPONENT, row + POINTED_COMPONENT_SET, m, spec.tile_size)
        product = add_extended(load_term(table, row + MULTIPLICITY, m), product)
        store_term(table, row + MULTIPLICITY, m, scale_term(product, 1 / m))


@jit_inline
def _compute_branch_terms(table: SeriesTable, spec: _TableSpec, t: int, m: int) -> None:
    """Compute coefficient m for each s below t, and add its contribution to coefficient m + t - s of A_s."""
    branch = 0.0, ZERO_EXPONENT
    for j in range(1, t):
        component = load_term(table, get_row(POINTED_COMPONENT, j), m)
        branch = add_extended(branch, normalize_term(scale_term(component, spec.binomial[t - 1, j - 1])))
    for s in range(t - 1, -1 if t >= spec.min_root_size else 0, -1):
        row = get_pair_row(0, s, t)
        if s < t - 1:
            # L_{s,t} = L_{s,s+1} + A_{s+1} + L_{s+1,t}
            branch = add_extended(branch, load_term(table, get_pair_row(POINTED_BRANCH, s, s + 1), m))
            branch = add_extended(branch, load_term(table, get_row(POINTED_COMPONENT, s + 1), m))
        store_term(table, row + POINTED_BRANCH, m, branch)
        product = _convolve_rows(table, row + POINTED_BRANCH, row + BRANCH_SET, m, spec.tile_size)
        product = add_extended(load_term(table, row + BRANCH_SET, m), product)
        branch_set = scale_term(product, 1 / m) if m else EXTENDED_ONE
        store_term(table, row + BRANCH_SET, m, branch_set)
        clique_weight = load_term(table, get_row(CLIQUE_WEIGHT, s), t - s)
        add_term(table, get_row(CLIQUE_ROOTED, s), m + t - s, multiply_extended(clique_weight, branch_set))
        if s > 0 and t < spec.max_clique_size:
            product = _convolve_rows(table, get_row(MULTIPLICITY, t), row + BRANCH_SET, m, spec.tile_size)
            product = add_extended(load_term(table, row + _TILE_ACCUMULATOR, m), product)
            product = multiply_extended(clique_weight, product)
            add_term(table, get_row(SEPARATOR_ROOTED, s), m + t - s, product)
