"""The input of inference under the Gaussian and copula models."""

from typing import NamedTuple

from chordwood.learning.data.preparation import Cells, PreparedTable
from chordwood.utils.typing import FloatArray, IntArray
lazy from chordwood.learning.latent.table import LatentTable, create_latent_table


class GaussianData(NamedTuple):
    """Standardized Gaussian columns, which are observed or latent.

    Attributes:
        correlations: Those of the columns, or of their initial values if they are sampled.
        offsets: Variable v has the columns `offsets[v]` to `offsets[v + 1]`.
        latent: The observations behind the columns, unless all are fixed.
    """

    correlations: FloatArray
    degrees_of_freedom: int
    offsets: IntArray
    latent: LatentTable | None = None


def create_gaussian_data(table: PreparedTable) -> GaussianData:
    cells, offsets = table.statistic, table.compute_latent_offsets()
    if not isinstance(cells, Cells):
        return GaussianData(cells, table.record.degrees_of_freedom, offsets)
    latent = create_latent_table(
        cells.values,
        cells.covariate_basis,
        cells.latent_widths > 1,
        cells.is_sampled,
        table.record.model == "copula",
    )
    correlations = latent.initial_residuals @ latent.initial_residuals.T / table.row_count
    if not cells.is_sampled.any():
        return GaussianData(correlations, table.record.degrees_of_freedom, offsets)
    # The means and coefficients are sampled too, so they cost no degrees of freedom.
    return GaussianData(correlations, table.row_count, offsets, latent)
