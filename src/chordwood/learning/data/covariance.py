"""A covariance matrix as a sufficient statistic of a table."""

from collections.abc import Hashable, Iterable
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from chordwood.errors import InputError
from chordwood.graph.labels import validate_labels
from chordwood.utils.text import format_count
from chordwood.utils.typing import BoolArray, FloatArray
from chordwood.utils.validation import require_integer

_TOLERANCE = 1e-6


class Covariance:
    """The covariance or correlation matrix of `n` rows, for use when the rows are not available.

    The Gaussian model gives the same posterior for it as for the table.

    Args:
        matrix: Symmetric and positive semi-definite.
        n: The number of rows that it was computed from.
        names: One name for each variable. The default is a frame's columns, or `0..p-1`.

    Examples:
        >>> Covariance([[1, 0.6], [0.6, 1]], 50, names=["height", "weight"])
        <Covariance: 2 variables, 50 rows>
    """

    def __init__(self, matrix: ArrayLike, n: int, names: Iterable[Hashable] | None = None) -> None:
        self.n = require_integer("the row count n", n, 2)
        try:
            self.matrix: FloatArray = np.array(matrix, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"a covariance matrix must be numeric ({error})") from None
        if self.matrix.ndim != 2 or not 0 < len(self.matrix) == self.matrix.shape[1]:
            raise InputError(f"a covariance matrix must be square, not of shape {self.matrix.shape}")
        labels = getattr(matrix, "columns", len(self.matrix)) if names is None else names
        self.names: tuple[Hashable, ...] = tuple(validate_labels(labels))
        if len(self.names) != len(self.matrix):
            raise InputError(f"names has length {len(self.names)}, but matrix has shape {self.matrix.shape}")
        self._validate_matrix()

    def correlations(self) -> FloatArray:
        """Return the matrix scaled to unit variances. A variable of zero variance has a row of zeros."""
        scaled_matrix = _scale_to_unit_diagonal(self.matrix)
        return (scaled_matrix + scaled_matrix.T) / 2

    def _validate_matrix(self) -> None:
        self._reject_entries(~np.isfinite(self.matrix), "is not finite")
        self._reject_entries(np.diag(np.diag(self.matrix) < 0), "is a negative variance")
        scaled_matrix = _scale_to_unit_diagonal(self.matrix)
        self._reject_entries(
            np.abs(scaled_matrix - scaled_matrix.T) > _TOLERANCE, "differs from the transposed entry"
        )
        min_eigenvalue = np.linalg.eigvalsh(scaled_matrix)[0]
        if min_eigenvalue < -_TOLERANCE * len(scaled_matrix):
            raise InputError(
                f"the covariance matrix is not positive semi-definite: its correlations have the eigenvalue "
                f"{min_eigenvalue:.2g}; compute it from complete rows, and store it at higher precision"
            )

    def _reject_entries(self, is_invalid: BoolArray, reason: str) -> None:
        if is_invalid.any():
            row, column = np.argwhere(is_invalid)[0]
            pair = f"{self.names[row]!r} and {self.names[column]!r}"
            raise InputError(f"the covariance of {pair}, {self.matrix[row, column]}, {reason}")

    @override
    def __repr__(self) -> str:
        return f"<Covariance: {format_count(len(self.names), 'variable')}, {self.n:,} rows>"


def is_covariance_matrix(values: FloatArray) -> bool:
    """Return whether a table of more than two rows is square and symmetric."""
    is_square = 2 < len(values) == values.shape[1]
    return (
        is_square and np.allclose(values[0], values[:, 0], atol=0) and np.allclose(values, values.T, atol=0)
    )


def _scale_to_unit_diagonal(matrix: FloatArray) -> FloatArray:
    deviations = np.sqrt(np.diag(matrix))
    deviations[deviations == 0] = 1
    return matrix / deviations / deviations[:, None]
