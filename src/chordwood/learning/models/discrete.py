"""Discrete data under a hyper-Dirichlet prior."""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy.special import gammaln

from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index, bits_to_float, float_to_bits, prevent_inlining
from chordwood.learning.models.score_cache import COST_NS, ScoreCache, get_slot, record_scoring_cost
from chordwood.utils.typing import FloatArray, IntArray

_MIN_CELL_CAPACITY, _INDICATORS_PER_BATCH = 1 << 12, 1 << 22
# Within both limits, one matrix product is faster than counting each pair's table.
_MAX_PRODUCT_MEAN_LEVELS, _MAX_PRODUCT_LEVELS = 6, 8_000
_LOOKUP_NS, _SET_BASE_NS, _CELL_NS = 30, 150, 15


class DiscreteModel(NamedTuple):
    """f(C) = log Γ(α)/Γ(α + N) + Σ log Γ(a + count)/Γ(a) over the observed cells of C, with a = α / cells.

    Attributes:
        prior_strength: α.
        row_count: N.
        codes: For each variable, its level in each distinct row.
        multiplicities: The number of occurrences of each distinct row.
        row_cells: Scratch space for the cell index of each distinct row.
        cell_counts: Scratch space for the contingency table. It is zero between calls.
    """

    prior_strength: float
    row_count: int
    codes: np.ndarray
    multiplicities: np.ndarray
    level_counts: IntArray
    row_cells: np.ndarray = np.zeros(0, np.uint32)
    cell_counts: np.ndarray = np.zeros(0, np.uint32)

    @property
    def max_cache_slots(self) -> int:
        return 1 << 20

    def create_workspace(self) -> DiscreteModel:
        capacity = max(_MIN_CELL_CAPACITY, len(self.multiplicities) * int(self.level_counts.max()))
        return self._replace(
            row_cells=np.zeros_like(self.multiplicities), cell_counts=np.zeros(capacity, np.uint32)
        )

    def score_sets(self, vertex_sets: IntArray, /) -> FloatArray:
        scores, set_sizes = np.empty(len(vertex_sets)), np.count_nonzero(vertex_sets >= 0, axis=1)
        _score_sets(self.create_workspace(), np.ascontiguousarray(vertex_sets, np.int64), set_sizes, scores)
        return scores

    def compute_pair_log_bayes_factors(self) -> tuple[FloatArray, float]:
        variable_count = len(self.level_counts)
        if self.level_counts.sum() > min(_MAX_PRODUCT_MEAN_LEVELS * variable_count, _MAX_PRODUCT_LEVELS):
            pair_scores = np.zeros((variable_count, variable_count))
            u, v = np.triu_indices(variable_count, 1)
            pair_scores[u, v] = pair_scores[v, u] = self.score_sets(np.column_stack([u, v]))
        else:
            pair_scores = _score_pairs_by_product(self)
        vertex_scores = self.score_sets(np.arange(variable_count)[:, None])
        return pair_scores - (vertex_scores + vertex_scores[:, None]), float(vertex_scores.sum())

    def estimate_precision(self, compute_coefficients: object) -> None:
        return None


def create_discrete_model(codes: np.ndarray, prior_strength: float) -> DiscreteModel:
    """Return the model of `codes`, which has one row of uint16 levels per variable."""
    rows = np.ascontiguousarray(codes.T).view(f"V{2 * len(codes)}").ravel()
    distinct_rows, counts = np.unique(rows, return_counts=True)
    distinct_codes = np.ascontiguousarray(distinct_rows.view(np.uint16).reshape(len(distinct_rows), -1).T)
    level_counts = codes.max(axis=1).astype(np.int64) + 1
    return DiscreteModel(prior_strength, len(rows), distinct_codes, counts.astype(np.uint32), level_counts)


def compute_discrete_delta(model: DiscreteModel, cache: ScoreCache, set_size: int) -> float:
    prevent_inlining()
    v_given_u = _get_set_score(model, cache, set_size + 2) - _get_set_score(model, cache, set_size + 1)
    cache.vertices[set_size] = cache.vertices[set_size + 1]
    return v_given_u - (_get_set_score(model, cache, set_size + 1) - _get_set_score(model, cache, set_size))


@jit_callee
def _get_set_score(model: DiscreteModel, cache: ScoreCache, set_size: int) -> float:
    """Return f through the cache, because counting is slow and the deltas of nearby edges share sets."""
    prevent_inlining()
    key = np.uint64(1)
    for index in range(set_size):
        key += cache.zobrist_keys[cache.vertices[index]]
    slot = get_slot(cache, key)
    cache.counters[COST_NS] += _LOOKUP_NS
    if cache.hash_table[slot] != key:
        row_count = len(model.multiplicities)
        cell_count = min(row_count >> 1, 1 << min(set_size + 1, 30))
        record_scoring_cost(cache, _SET_BASE_NS + row_count * (8 + set_size) // 12 + _CELL_NS * cell_count)
        cache.hash_table[slot] = key
        cache.hash_table[slot + 1] = float_to_bits(_score_set(model, cache.vertices, set_size))
    return bits_to_float(np.int64(cache.hash_table[slot + 1]))


@jit_kernel
def _score_sets(model: DiscreteModel, vertex_sets: IntArray, set_sizes: IntArray, scores: FloatArray) -> None:
    operation_count = 0
    for index in range(len(scores)):
        scores[index] = _score_set(model, vertex_sets[index], set_sizes[index])
        operation_count = poll_interrupt(operation_count, len(model.row_cells) * set_sizes[index])


@jit_callee
def _score_set(model: DiscreteModel, vertices: IntArray, set_size: int) -> float:
    row_cells, counts, codes = model.row_cells, model.cell_counts, model.codes
    cell_count, log_cell_count = 1, 0.0
    for index in range(set_size):
        vertex = assume_nonnegative_index(vertices[index])
        level_count = model.level_counts[vertex]
        if cell_count * level_count > len(counts):
            cell_count = _renumber_observed_cells(row_cells, counts, cell_count)
        stride = np.uint32(level_count if index else 0)
        for row in range(len(row_cells)):
            row_cells[row] = row_cells[row] * stride + codes[vertex, row]
        cell_count *= level_count
        log_cell_count += math.log(level_count)
    if set_size == 0:
        return 0.0
    for row in range(len(row_cells)):
        counts[row_cells[row]] += model.multiplicities[row]
    # Γ(a + n)/Γ(a) = a·Γ(a + n)/Γ(a + 1), which stays accurate when the pseudocount a underflows.
    log_pseudocount = math.log(model.prior_strength) - log_cell_count
    pseudocount = math.exp(log_pseudocount)
    log_gamma_base = math.lgamma(pseudocount + 1)
    score = math.lgamma(model.prior_strength) - math.lgamma(model.prior_strength + model.row_count)
    for index in range(min(cell_count, len(row_cells))):
        cell = index if cell_count <= len(row_cells) else np.int64(row_cells[index])
        count = counts[cell]
        if count:
            counts[cell] = 0
            log_ratio = math.lgamma(pseudocount + count) - log_gamma_base if count > 1 else 0.0
            score += log_pseudocount + log_ratio
    return score


@jit_inline
def _renumber_observed_cells(row_cells: np.ndarray, labels: np.ndarray, cell_count: int) -> int:
    observed_count = 0
    for row in range(len(row_cells)):
        if labels[row_cells[row]] == 0:
            observed_count += 1
            labels[row_cells[row]] = observed_count
        row_cells[row] = labels[row_cells[row]] - 1
    for cell in range(cell_count):
        labels[cell] = 0
    return observed_count


def _score_pairs_by_product(model: DiscreteModel) -> FloatArray:
    """Return f of every pair. One product of indicator matrices holds all two-way tables."""
    level_counts, strength = model.level_counts, model.prior_strength
    offsets = np.cumsum(level_counts) - level_counts
    variables = np.repeat(np.arange(len(level_counts)), level_counts)
    levels = (np.arange(len(variables)) - offsets[variables]).astype(np.uint16)[:, None]
    exact_dtype = np.float32 if model.row_count < 2**24 else np.float64
    counts = np.zeros((len(variables), len(variables)), exact_dtype)
    batch_size = _INDICATORS_PER_BATCH // len(variables)
    for start in range(0, len(model.multiplicities), batch_size):
        batch = slice(start, start + batch_size)
        indicators = (model.codes[variables, batch] == levels).astype(exact_dtype)
        counts += (indicators * model.multiplicities[batch].astype(exact_dtype)) @ indicators.T
    scores = np.empty((len(level_counts), len(level_counts)))
    for u, (start, level_count) in enumerate(zip(offsets, level_counts, strict=True)):
        cell_counts = level_count * level_counts[u:]
        pseudocounts = strength / cell_counts
        terms = gammaln(counts[start : start + level_count, start:] + pseudocounts[variables[start:] - u])
        table_sums = np.add.reduceat(terms.sum(axis=0), offsets[u:] - start)
        scores[u, u:] = scores[u:, u] = table_sums - cell_counts * gammaln(pseudocounts)
    return scores + math.lgamma(strength) - math.lgamma(strength + model.row_count)
