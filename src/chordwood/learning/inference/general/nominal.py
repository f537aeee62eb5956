"""The update of the rows of Ω that belong to one nominal variable.

Each edge of the variable is one indicator for a whole block of entries. The prior is invariant to rotations
of the block, so after diagonalizing C = S[b, b] + 2I/τ the d columns are independent regressions, as in
`regression.py`, that share their neighbor set. The Schur complement is Wishart(n + d + 1, C⁻¹).
"""

import math
from typing import NamedTuple

import numpy as np

from chordwood.core.streams import Stream, record_work, uniform
from chordwood.core.variates import sample_normal
from chordwood.jit.decorators import jit_callee, jit_kernel
from chordwood.learning.inference.general.state import FIXED_LOG_ODDS, SLAB_VARIANCE, WORK_NS, ChainArrays
from chordwood.utils.typing import BoolArray, FloatArray, IntArray

# The cost of the NumPy calls of one update.
_OVERHEAD_NS = 100_000


class _BlockRegression(NamedTuple):
    """d regressions on the columns in `members`.

    Attributes:
        covariance: A, the inverse of Ω without the block.
        factors, solutions: For each regression, the Cholesky factor L of its U, and L⁻¹ times its targets.
    """

    covariance: FloatArray
    slab_precisions: FloatArray
    rates: FloatArray
    targets: FloatArray
    members: IntArray
    factors: FloatArray
    solutions: FloatArray
    stream: Stream


def update_nominal_rows(
    arrays: ChainArrays,
    offsets: IntArray,
    variable: int,
    log_odds: FloatArray,
    degrees_of_freedom: float,
    generator: np.random.Generator,
) -> None:
    """Sample the variable's edges, given their prior `log_odds` by variable, and then its entries of Ω."""
    block, column_count = slice(offsets[variable], offsets[variable + 1]), offsets[-1]
    width, inverse_scale = block.stop - block.start, arrays.inverse_scales[block.start]
    covariance = arrays.covariance[:column_count, :column_count]
    reduced = covariance - covariance[:, block] @ np.linalg.solve(covariance[block, block], covariance[block])
    rates, rotation = np.linalg.eigh(arrays.scatter[block, block] + 2 * inverse_scale * np.eye(width))
    regression = _BlockRegression(
        reduced,
        inverse_scale / SLAB_VARIANCE * arrays.inverse_scales,
        rates,
        rotation.T @ arrays.scatter[block],
        np.empty(column_count, np.int64),
        np.empty((width, column_count, column_count)),
        np.empty((width, column_count)),
        arrays.stream,
    )
    is_neighbor = (arrays.precision[block.start, offsets[:-1]] != 0) | (log_odds == FIXED_LOG_ODDS)
    is_neighbor &= log_odds > -FIXED_LOG_ODDS
    member_count = _sample_neighbors(
        regression, offsets, log_odds, is_neighbor, arrays.probability_sums[block.start]
    )

    members, coefficients = (
        regression.members[:member_count],
        rotation @ regression.solutions[:, :member_count],
    )
    bartlett = np.tril(generator.standard_normal((width, width)), -1)
    np.fill_diagonal(
        bartlett, np.sqrt(generator.chisquare(degrees_of_freedom + width + 1 - np.arange(width)))
    )
    root = rotation / np.sqrt(rates) @ bartlett
    vectors = coefficients @ reduced[members]
    rows = np.zeros((width, column_count))
    rows[:, members], rows[:, block] = -coefficients, root @ root.T + vectors[:, members] @ coefficients.T
    arrays.precision[block, :column_count], arrays.precision[:column_count, block] = rows, rows.T
    vectors[:, block] = np.eye(width)
    vectors = np.linalg.solve(root, vectors)
    # Exact symmetry matters: no later update would remove an antisymmetric error.
    reduced[block] = reduced[:, block] = 0
    covariance[:] = (reduced + reduced.T) / 2 + vectors.T @ vectors
    arrays.variances[:column_count] = covariance.diagonal()
    # The single-column update must keep these edges as they are.
    arrays.log_odds[:, block] = np.where(rows[0] != 0, FIXED_LOG_ODDS, -FIXED_LOG_ODDS)[:, None]
    arrays.counters[WORK_NS] += _OVERHEAD_NS + column_count * (
        4 * column_count + width * (member_count + 4) ** 2
    )


@jit_callee
def _extend_factors(regression: _BlockRegression, start: int, stop: int) -> float:
    """Factorize the members from `start` to `stop`, and return their term of the log marginal likelihood."""
    members, total = regression.members, 0.0
    for index in range(len(regression.rates)):
        factor, solution, rate = (
            regression.factors[index],
            regression.solutions[index],
            regression.rates[index],
        )
        for row in range(start, stop):
            member = members[row]
            pivot, target = rate * regression.covariance[member, member], regression.targets[index, member]
            for column in range(row):
                entry = rate * regression.covariance[member, members[column]]
                for inner in range(column):
                    entry -= factor[row, inner] * factor[column, inner]
                factor[row, column] = entry / factor[column, column]
                pivot -= factor[row, column] ** 2
                target -= factor[row, column] * solution[column]
            pivot = max(pivot, 0.0) + regression.slab_precisions[member]
            factor[row, row] = math.sqrt(pivot)
            solution[row] = target / factor[row, row]
            total += (math.log(regression.slab_precisions[member] / pivot) + solution[row] ** 2) / 2
            record_work(regression.stream, row * row)
    return total


@jit_kernel
def _sample_neighbors(
    regression: _BlockRegression,
    offsets: IntArray,
    log_odds: FloatArray,
    is_neighbor: BoolArray,
    probability_sums: FloatArray,
) -> int:
    """Sample each edge in turn, and then the coefficients into `solutions`. Return the number of members."""
    members, count = regression.members, 0
    for variable in range(len(log_odds)):
        for column in range(offsets[variable], offsets[variable + 1] if is_neighbor[variable] else 0):
            members[count] = column
            count += 1
    _extend_factors(regression, 0, count)
    for variable in range(len(log_odds)):
        if abs(log_odds[variable]) == FIXED_LOG_ODDS:
            continue
        width = offsets[variable + 1] - offsets[variable]
        if is_neighbor[variable]:
            start, count = 0, count - width
            while members[start] != offsets[variable]:
                start += 1
            for index in range(start, count):
                members[index] = members[index + width]
            _extend_factors(regression, start, count)
        for index in range(width):
            members[count + index] = offsets[variable] + index
        probability = 1 / (
            1 + math.exp(-log_odds[variable] - _extend_factors(regression, count, count + width))
        )
        probability_sums[offsets[variable]] += probability
        count += width * (uniform(regression.stream) < probability)
    for index in range(len(regression.rates)):
        factor, solution = regression.factors[index], regression.solutions[index]
        for row in range(count - 1, -1, -1):
            solution[row] += sample_normal(regression.stream)
            for later in range(row + 1, count):
                solution[row] -= factor[later, row] * solution[later]
            solution[row] /= factor[row, row]
    return count
