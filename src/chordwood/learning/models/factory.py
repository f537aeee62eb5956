"""Construction of the model that a table was prepared for, and the strength of its prior."""

import numbers
from typing import Any

import numpy as np
lazy from scipy.sparse.csgraph import minimum_spanning_tree

from chordwood.errors import InputError
from chordwood.learning.data.preparation import PreparedTable
from chordwood.learning.models.base import Model
from chordwood.learning.models.block_gaussian import create_block_model
from chordwood.learning.models.discrete import DiscreteModel, create_discrete_model
from chordwood.learning.models.gaussian import create_gaussian_model
from chordwood.learning.models.gaussian_data import GaussianData, create_gaussian_data

_GENERAL_PRIOR_STRENGTH, _WISHART_PRIOR_STRENGTH = 1.0, 3.0
_MIN_PRIOR_STRENGTH, _MAX_PRIOR_STRENGTH = 1e-9, 1e9
# The discrete model's strength is a power of two up to this and up to the row count.
_MAX_DISCRETE_STRENGTH = 1024
# Its marginal likelihood is evaluated on at most this many variables.
_MAX_EVIDENCE_VARIABLES = 200


def resolve_prior_strength(
    table: PreparedTable, prior_strength: Any, is_general: bool
) -> tuple[float, list[str]]:
    """Validate or choose `prior_strength`, and return it with its notes."""
    if prior_strength is None and table.record.model == "discrete":
        strength = _select_discrete_strength(table)
        return strength, [
            f"Prior strength {strength:g}, which maximizes the marginal likelihood of the best forest."
        ]
    if prior_strength is None:
        return _GENERAL_PRIOR_STRENGTH if is_general else _WISHART_PRIOR_STRENGTH, []
    if (
        not isinstance(prior_strength, numbers.Real)
        or not _MIN_PRIOR_STRENGTH <= float(prior_strength) <= _MAX_PRIOR_STRENGTH
    ):
        raise InputError(
            f"prior_strength must be a number from {_MIN_PRIOR_STRENGTH:g} to {_MAX_PRIOR_STRENGTH:g}, "
            f"not {prior_strength!r}"
        )
    return float(prior_strength), [f"Prior strength {float(prior_strength):g}."]


def _select_discrete_strength(table: PreparedTable) -> float:
    """Choose by empirical Bayes: a small fixed strength hides edges between many-level variables."""
    codes = table.statistic
    if len(codes) > _MAX_EVIDENCE_VARIABLES:
        # Sorting by a function of the data keeps the subset independent of the column order.
        keys = [np.square(np.bincount(row)).sum() for row in codes]
        codes = codes[
            np.argsort(keys, kind="stable")[
                np.linspace(0, len(codes) - 1, _MAX_EVIDENCE_VARIABLES).astype(int)
            ]
        ]
    model = create_discrete_model(codes, 1.0)
    candidates = 2.0 ** np.arange(min(table.row_count, _MAX_DISCRETE_STRENGTH).bit_length())
    return max(
        candidates.tolist(), key=lambda strength: _score_best_forest(model._replace(prior_strength=strength))
    )


def _score_best_forest(model: DiscreteModel) -> float:
    log_bayes_factors, empty_score = model.compute_pair_log_bayes_factors()
    return empty_score - minimum_spanning_tree(-np.triu(log_bayes_factors.clip(min=0), 1)).sum()


def create_model(table: PreparedTable, prior_strength: float, data: GaussianData | None = None) -> Model:
    """Return the model of a table whose latent values, if any, are fixed. `data` is computed if omitted."""
    if table.record.model == "discrete":
        return create_discrete_model(table.statistic, prior_strength)
    correlations, degrees_of_freedom, offsets, _ = data or create_gaussian_data(table)
    if len(correlations) >= len(offsets):
        return create_block_model(correlations, degrees_of_freedom, offsets, prior_strength)
    return create_gaussian_model(correlations, degrees_of_freedom, prior_strength)
