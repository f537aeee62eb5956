"""Standardizing complete Gaussian data, and regressing out covariates."""

from typing import NamedTuple

import numpy as np

from chordwood.errors import InputError
from chordwood.learning.data.encoding import Standardization
from chordwood.utils.typing import BoolArray, FloatArray, IntArray

# A fraction of variance below this is rounding error.
MIN_VARIANCE_FRACTION = 1e-11
# Columns beyond 2**±200 are rescaled, so that their squares stay in range.
_MAX_BINARY_EXPONENT = 200


class Moments(NamedTuple):
    """The correlations of some columns, their means, and their norms after centering."""

    correlations: FloatArray
    means: FloatArray
    norms: FloatArray


class Adjustment(NamedTuple):
    """The variables given the covariates. The last two fields cover only the `varying` variables."""

    degrees_of_freedom: int
    varying: IntArray
    correlations: FloatArray
    standardization: Standardization


def center_columns(values: FloatArray, is_constant: BoolArray) -> tuple[FloatArray, FloatArray, IntArray]:
    """Return the centered columns and their means, both divided by 2 to the returned exponents."""
    exponents = np.frexp(np.maximum(values.max(axis=0), -values.min(axis=0)))[1]
    exponents *= np.abs(exponents) > _MAX_BINARY_EXPONENT
    values = np.ldexp(values, -exponents) if exponents.any() else values
    means = values.mean(axis=0)
    centered = values - means
    centered[:, np.flatnonzero(is_constant)] = 0
    return centered, means, exponents


def compute_moments(values: FloatArray, is_constant: BoolArray) -> Moments:
    centered, means, exponents = center_columns(values, is_constant)
    correlations = centered.T @ centered
    norms = np.sqrt(np.diag(correlations))
    inverse_norms = 1 / np.where(norms > 0, norms, 1)
    correlations *= inverse_norms
    correlations *= inverse_norms[:, None]
    return Moments(correlations, *np.ldexp([means, 1 / inverse_norms], exponents))


def compute_whitening(correlations: FloatArray, row_count: int) -> FloatArray:
    """Return the matrix that maps standardized covariates to an orthonormal basis of their span."""
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    in_span = eigenvalues > MIN_VARIANCE_FRACTION
    if np.count_nonzero(in_span) > row_count - 2:
        raise InputError(
            f"adjust_for leaves no degrees of freedom in {row_count:,} rows; use fewer columns or levels"
        )
    return eigenvectors[:, in_span] / np.sqrt(eigenvalues[in_span])


def regress_out_covariates(moments: Moments, count: int, row_count: int) -> Adjustment:
    """Adjust the first `count` columns of `moments` for the others."""
    correlations, means, norms = moments
    whitening = compute_whitening(correlations[count:, count:], row_count)
    loadings, degrees_of_freedom = (
        correlations[:count, count:] @ whitening,
        row_count - 1 - whitening.shape[1],
    )
    if count < len(means):
        correlations = correlations[:count, :count] - loadings @ loadings.T
    varying = np.flatnonzero(np.diag(correlations) >= MIN_VARIANCE_FRACTION)
    deviations = np.sqrt(np.diag(correlations)[varying])
    if len(varying) < len(means):
        correlations = correlations[np.ix_(varying, varying)] / deviations / deviations[:, None]
    coefficients = whitening @ loadings[varying].T * norms[varying] / norms[count:, None]
    scales = norms[varying] * deviations / np.sqrt(degrees_of_freedom)
    standardization = Standardization(means[varying] - means[count:] @ coefficients, coefficients, scales)
    return Adjustment(degrees_of_freedom, varying, correlations, standardization)


def compute_covariate_basis(design: FloatArray) -> FloatArray:
    """Return orthonormal centered columns that span `design`."""
    correlations, means, norms = compute_moments(design, np.ptp(design, axis=0) == 0)
    return (design - means) / norms @ compute_whitening(correlations, len(design))


def find_explained_columns(values: FloatArray, basis: FloatArray) -> BoolArray:
    """Return a mask of the complete columns that are constant given the covariates in `basis`."""
    is_incomplete = np.isnan(values).any(axis=0)
    centered = center_columns(np.nan_to_num(values), is_incomplete)[0]
    totals, explained = np.square(centered).sum(axis=0), np.square(basis.T @ centered).sum(axis=0)
    return totals - explained < MIN_VARIANCE_FRACTION * totals
