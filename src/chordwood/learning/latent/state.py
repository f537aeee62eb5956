"""The latent matrix of one chain."""

import numpy as np

from chordwood.core.streams import Stream
from chordwood.learning.latent.nominal import update_nominal_block
from chordwood.learning.latent.ordered import LatentPrior, Workspace, update_ordered_columns
from chordwood.learning.latent.table import LatentTable
from chordwood.numeric.dense import create_padded_zeros
from chordwood.utils.typing import FloatArray


class LatentState:
    """The latent values of a table, as `residuals + coefficients @ table.design` with one row per column."""

    def __init__(self, table: LatentTable, prior: LatentPrior) -> None:
        self.table, self.prior = table, prior
        self.residuals = create_padded_zeros(*table.initial_residuals.shape)
        self._workspace = Workspace(*create_padded_zeros(len(Workspace._fields), table.row_count))
        self.set_values(table.initial_residuals, table.initial_coefficients)

    def set_values(self, residuals: FloatArray, coefficients: FloatArray) -> None:
        self.residuals[:, : self.table.row_count], self.coefficients = residuals, coefficients.copy()
        self._gram = self.residuals @ self.residuals.T

    def resample(self, precision: FloatArray, generator: np.random.Generator, stream: Stream) -> None:
        """Update all latent values given the C-contiguous matrix Ω, which may be padded."""
        table, arrays = (
            self.table,
            (self.table.design, self.residuals, self.coefficients, precision, self.prior),
        )
        update_ordered_columns(table.ordered_columns, *arrays, self._workspace, stream)
        for variable, codes in table.nominal_codes.items():
            update_nominal_block(table.get_block(variable), codes, *arrays, generator, stream)
        columns = table.sampled_columns
        if 2 * len(columns) > len(self._gram):
            np.matmul(self.residuals, self.residuals.T, out=self._gram)
        else:
            self._gram[columns] = self.residuals[columns] @ self.residuals.T
            self._gram[:, columns] = self._gram[columns].T

    def compute_scatter(self) -> FloatArray:
        """Return the scatter matrix of the residuals, with the prior's terms on its diagonal."""
        ridge = self.prior.residual_ridge * self._gram.diagonal()
        ridge += (
            self.prior.coefficient_ridge
            * self.table.has_free_scale
            * np.square(self.coefficients).sum(axis=1)
        )
        scatter = self._gram.copy()
        scatter.flat[:: len(scatter) + 1] += self.table.average_over_blocks(ridge)
        return scatter

    def compute_deviations(self) -> FloatArray:
        """Return the root mean square of each column's residuals, pooled over a block."""
        return np.sqrt(self.table.average_over_blocks(self._gram.diagonal()) / self.table.row_count)

    def rescale(self, factors: FloatArray) -> None:
        """Multiply each column by its factor."""
        self.residuals *= factors[:, None]
        self.coefficients *= factors[:, None]
        self._gram *= np.outer(factors, factors)
