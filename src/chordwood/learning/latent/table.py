"""The layout of the latent columns of a table, and their initial values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from chordwood.learning.latent.nominal import build_contrasts
from chordwood.learning.latent.ordered import OrderedColumns
from chordwood.numeric.dense import create_padded_zeros
from chordwood.utils.typing import NO_INDEX, BoolArray, FloatArray, IntArray

_RANKED_CELL_NS, _NOMINAL_LEVEL_NS, _CALL_OVERHEAD_NS = 10, 25, 50_000


@dataclass(frozen=True)
class LatentTable:
    """The observations behind the latent columns. All chains share it.

    Attributes:
        offsets: Variable v has the latent columns `offsets[v]` to `offsets[v + 1]`.
        design: The intercept and the covariates, as orthogonal padded rows of squared norm `row_count`.
        initial_residuals, initial_coefficients: Latent values that satisfy the observations, by column.
        nominal_codes: The level of each row, or NO_INDEX, by nominal variable.
        has_free_scale: A mask of the columns whose scale the observations do not identify.
        sampled_columns: The columns that are not fixed.
    """

    row_count: int
    offsets: IntArray
    design: FloatArray
    initial_residuals: FloatArray
    initial_coefficients: FloatArray
    ordered_columns: OrderedColumns
    nominal_codes: dict[int, IntArray]
    has_free_scale: BoolArray
    sampled_columns: IntArray

    def get_block(self, variable: int) -> slice:
        return slice(self.offsets[variable], self.offsets[variable + 1])

    def estimate_update_ns(self) -> int:
        """Return the cost of updating all latent values and the scatter matrix once."""
        cell_ns = _RANKED_CELL_NS * np.count_nonzero(self.has_free_scale)
        cell_ns += len(self.sampled_columns) * (2 + len(self.design) + self.offsets[-1] / 40)
        for variable in self.nominal_codes:
            cell_ns += _NOMINAL_LEVEL_NS * (self.offsets[variable + 1] - self.offsets[variable] + 1)
        return int(self.row_count * cell_ns) + _CALL_OVERHEAD_NS * (1 + 2 * len(self.nominal_codes))

    def average_over_blocks(self, values: FloatArray) -> FloatArray:
        """Replace each column's value with the mean over the columns of its variable."""
        if not self.nominal_codes:
            return values
        widths = np.diff(self.offsets)
        return np.repeat(np.add.reduceat(values, self.offsets[:-1]) / widths, widths)


def create_latent_table(
    values: FloatArray,
    covariate_basis: FloatArray,
    is_nominal: BoolArray,
    is_sampled: BoolArray,
    is_ranked: bool,
) -> LatentTable:
    """Lay out a table with NaN in its missing cells.

    Args:
        values: One column per variable.
        covariate_basis: Orthonormal centered columns that span the covariates.
        is_nominal, is_sampled: Masks of the variables with unordered levels, and of those that are not fixed.
        is_ranked: Whether ordered variables enter by their ranks (copula) or their values (Gaussian).
    """
    row_count = len(values)
    basis = np.vstack([np.ones(row_count), np.sqrt(row_count) * covariate_basis.T])
    design = create_padded_zeros(*basis.shape)
    design[:, :row_count] = basis
    blocks, nominal_codes, row_orders, level_starts = [], {}, [], []
    for variable, column in enumerate(np.ascontiguousarray(values.T)):
        observed_count = np.count_nonzero(~np.isnan(column))
        row_order = np.argsort(column)[:observed_count]
        ordered = column[row_order]
        starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
        counts = np.diff(starts)
        block = np.zeros((len(counts) - 1 if is_nominal[variable] else 1, row_count))
        if is_nominal[variable]:
            codes = nominal_codes[variable] = np.full(row_count, NO_INDEX)
            codes[row_order] = np.repeat(np.arange(len(counts)), counts)
            block[:, row_order] = build_contrasts(len(counts))[codes[row_order]].T
        elif is_ranked:
            block[0, row_order] = np.repeat(
                ndtri((starts[:-1] + (counts + 1) / 2) / (observed_count + 1)), counts
            )
        else:
            # Dividing first keeps the squares of extreme units in range.
            scaled = ordered / np.abs(ordered).max()
            block[0, row_order] = scaled - scaled.mean()
        if is_sampled[variable] and not is_nominal[variable]:
            # Sorting tied rows makes the order independent of NumPy's sorting algorithm.
            row_orders.append(np.argsort(column, kind="stable"))
            level_starts.append(starts if is_ranked else starts[-1:])
        blocks.append(block)
    widths = [len(block) for block in blocks]
    offsets, latent = np.cumsum([0, *widths]), np.concatenate(blocks)
    coefficients = latent @ basis.T / row_count
    latent -= coefficients @ basis
    ordered_columns = OrderedColumns(
        offsets[:-1][is_sampled & ~is_nominal],
        np.array(row_orders, np.int32).reshape(-1, row_count),
        np.cumsum([0, *map(len, level_starts)]),
        np.concatenate([np.zeros(0, np.int64), *level_starts]),
    )
    is_sampled = np.repeat(is_sampled, widths)
    table = LatentTable(
        row_count,
        offsets,
        design,
        latent,
        coefficients,
        ordered_columns,
        nominal_codes,
        is_sampled & is_ranked,
        np.flatnonzero(is_sampled),
    )
    deviations = np.sqrt(table.average_over_blocks(np.square(latent).mean(axis=1)))[:, None]
    latent /= deviations
    coefficients /= deviations
    return table
