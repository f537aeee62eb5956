"""One Markov chain over general graphs, their precision matrices and any latent values."""

import math
from typing import override

import numpy as np

from chordwood.core.streams import open_chain_stream
from chordwood.learning.inference.chains import GibbsChain
from chordwood.learning.inference.general.nominal import update_nominal_rows
from chordwood.learning.inference.general.state import FIXED_LOG_ODDS, WORK_NS, create_chain_arrays
from chordwood.learning.inference.general.sweep import SweepOptions, run_sweeps
from chordwood.learning.inference.result import InferenceOptions
from chordwood.learning.latent.ordered import LatentPrior
from chordwood.learning.latent.state import LatentState
from chordwood.learning.models.gaussian_data import GaussianData
from chordwood.utils.typing import BoolArray, FloatArray

_FIXED_GRAPH_SWEEPS = 3
# Rounding errors in the covariance persist, and rescaling the latent columns amplifies them exponentially.
_SWEEPS_PER_INVERSION = 16
# A column gets extra visits in proportion to its largest variance, in units of this times the median.
_SLOW_VARIANCE_RATIO, _MAX_VISIT_COUNT = 1.5, 32
_MAX_SWEEPS_PER_LATENT_UPDATE = 8


class GeneralChain(GibbsChain):
    """Alternates the latent values given Ω with sweeps over the columns of Ω.

    Args:
        ridge: The prior's weight, in rows, on the identity matrix.
        log_odds: The prior log odds by pair of variables, with ±FIXED_LOG_ODDS for the constraints.
        initial_graph: The adjacency matrix to start from, or None for the required edges alone.
    """

    def __init__(
        self,
        data: GaussianData,
        ridge: float,
        log_odds: FloatArray,
        sweep_options: SweepOptions,
        initial_graph: BoolArray | None,
        options: InferenceOptions,
        chain_index: int,
    ) -> None:
        self._data, self._ridge, self._log_odds, self._initial_graph = data, ridge, log_odds, initial_graph
        self.sweep_options, self.density_log_odds = sweep_options, 0.0
        self._stream, self._generator = (
            open_chain_stream(options.key, chain_index),
            options.create_generator(chain_index),
        )
        self._variables = np.repeat(np.arange(len(log_odds)), np.diff(data.offsets))
        self._sweeps_since_inversion = 0
        self._nominal_variables = np.flatnonzero(np.diff(data.offsets) > 1).tolist()

    @override
    def warm_up(self) -> None:
        data, column_count = self._data, len(self._data.correlations)
        scatter = data.degrees_of_freedom * data.correlations + self._ridge * np.eye(column_count)
        self.arrays = create_chain_arrays(column_count, self._stream)
        self.arrays.scatter[:, :column_count] = scatter
        latent_prior = LatentPrior(self._ridge / data.degrees_of_freedom)
        self.latent = None if data.latent is None else LatentState(data.latent, latent_prior)
        is_present = self._log_odds == FIXED_LOG_ODDS
        if self._initial_graph is None:
            self.set_precision(np.eye(column_count))
        else:
            is_present |= self._initial_graph & (self._log_odds > -FIXED_LOG_ODDS)
            self.set_precision(np.linalg.inv(scatter / data.degrees_of_freedom))
        log_odds = self._log_odds
        self.set_log_odds(np.where(is_present, FIXED_LOG_ODDS, -FIXED_LOG_ODDS))
        self.update_precision(_FIXED_GRAPH_SWEEPS)
        self.set_log_odds(log_odds)

    def set_precision(self, precision: FloatArray) -> None:
        self.get_precision()[:] = (precision + precision.T) / 2
        self._invert_precision()
        inverse_scales = 1 / precision.diagonal()[self._data.offsets[:-1]]
        self.arrays.inverse_scales[: len(precision)] = inverse_scales[self._variables]

    def _invert_precision(self) -> None:
        covariance, count = np.linalg.inv(self.get_precision()), len(self._variables)
        self.arrays.covariance[:count, :count] = (covariance + covariance.T) / 2
        self.arrays.variances[:count], self._sweeps_since_inversion = covariance.diagonal(), 0

    def _record_sweeps(self, sweep_count: int) -> None:
        self._sweeps_since_inversion += sweep_count
        if self._sweeps_since_inversion >= _SWEEPS_PER_INVERSION:
            if self.latent is not None:
                self._standardize_latent_columns(self.latent)
            self._invert_precision()

    def set_log_odds(self, log_odds: FloatArray) -> None:
        variables = self._variables
        self._log_odds, self.arrays.log_odds[:, : len(variables)] = (
            log_odds,
            log_odds[np.ix_(variables, variables)],
        )

    def update_precision(self, sweep_count: int) -> None:
        """Sweep over Ω, given the scatter matrix."""
        options = self.sweep_options
        for count in [1] * sweep_count if self._nominal_variables else [sweep_count]:
            for variable in self._nominal_variables:
                log_odds = self._log_odds[variable] + self.density_log_odds
                update_nominal_rows(
                    self.arrays,
                    options.offsets,
                    variable,
                    log_odds,
                    options.degrees_of_freedom,
                    self._generator,
                )
            self.density_log_odds = run_sweeps(self.arrays, options, self.density_log_odds, count)

    @override
    def run_sweeps(self, sweep_count: int) -> None:
        initial_ns = self.arrays.counters[WORK_NS]
        if self.latent is None:
            self.update_precision(sweep_count)
            self._record_sweeps(sweep_count)
        else:
            for _ in range(sweep_count):
                self.update_latent_values(self.latent)
                self.update_precision(self._count_inner_sweeps())
                self._record_sweeps(1)
            self._standardize_latent_columns(self.latent)
        self.work_ns += float(self.arrays.counters[WORK_NS] - initial_ns)

    def update_latent_values(self, latent: LatentState) -> None:
        latent.resample(self.arrays.precision, self._generator, self._stream)
        self.arrays.scatter[:, : len(self.arrays.scatter)] = latent.compute_scatter()
        self.arrays.counters[WORK_NS] += latent.table.estimate_update_ns()

    def _count_inner_sweeps(self) -> int:
        """Return the sweeps over Ω per latent update, which balances the cost of the two."""
        if self.latent is None or self._nominal_variables:
            return 1
        column_count = len(self.arrays.scatter)
        ratio = self.latent.table.estimate_update_ns() / (column_count * (5_000 + column_count**2))
        return min(max(1, math.floor(ratio)), _MAX_SWEEPS_PER_LATENT_UPDATE)

    def _standardize_latent_columns(self, latent: LatentState) -> None:
        """The posterior is invariant to the scale of a latent column, which would otherwise drift."""
        arrays, factors = self.arrays, np.ones(len(self.arrays.variances))
        factors[: len(arrays.scatter)] = np.where(
            latent.table.has_free_scale, 1 / latent.compute_deviations(), 1
        )
        latent.rescale(factors[: len(arrays.scatter)])
        products = np.outer(factors, factors)
        arrays.precision[:] /= products
        arrays.covariance[:] *= products
        arrays.variances[:] *= products.diagonal()
        arrays.inverse_scales[:] *= products.diagonal()

    @override
    def adapt_rates(self, stderr: FloatArray) -> None:
        """Visit the columns of slowly mixing edges more often. The extra visits propose only those edges."""
        arrays, columns = self.arrays, np.s_[:, : len(self._variables)]
        variances = np.square(stderr[np.ix_(self._variables, self._variables)])
        variances *= arrays.flip_rates[columns] * arrays.visit_counts[:, None]
        column_variances = variances.max(axis=1)
        # At most doubles the visits in a sweep.
        reference = max(_SLOW_VARIANCE_RATIO * np.median(column_variances), column_variances.mean(), 1e-12)
        rates = np.clip(variances / reference, 1, _MAX_VISIT_COUNT)
        arrays.visit_counts[:] = np.floor(rates.max(axis=1))
        arrays.flip_rates[columns] = np.minimum(rates / arrays.visit_counts[:, None], 1)

    @override
    def take_probability_sums(self) -> FloatArray:
        columns = self._data.offsets[:-1]
        sums = self.arrays.probability_sums[np.ix_(columns, columns)]
        self.arrays.probability_sums[:] = 0
        return (sums + sums.T) / (2 * self._count_inner_sweeps())

    @override
    def get_precision(self) -> FloatArray:
        return self.arrays.precision[: len(self.arrays.scatter), : len(self.arrays.scatter)]
