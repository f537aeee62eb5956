"""The mapping from a table's values to the values that a model sees."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas

from chordwood.learning.data.columns import normalize_label
from chordwood.learning.data.variable_types import VariableType
from chordwood.utils.typing import FloatArray, IntArray


class Standardization(NamedTuple):
    """The affine map `(variables - intercepts - design @ coefficients) / scales`."""

    intercepts: FloatArray
    coefficients: FloatArray
    scales: FloatArray


@dataclass(frozen=True)
class TableEncoder:
    """The encoding that was fitted to a table.

    Attributes:
        names: All variables.
        varying: The indices in `names` of the variables that are not constant.
        variable_types: The type of each variable.
        covariate_names: The columns of `adjust_for`.
        levels: The labels of each categorical column, in code order.
        standardization: The map applied to the varying variables, for the Gaussian model on complete rows.
    """

    names: list[Hashable]
    varying: IntArray
    variable_types: Mapping[Hashable, VariableType]
    covariate_names: list[Hashable]
    levels: Mapping[Hashable, tuple[Hashable, ...]]
    standardization: Standardization | None = None

    def transform(self, frame: pandas.DataFrame) -> FloatArray:
        """Encode the varying variables of `frame`. Missing cells and unseen levels become NaN."""
        values = self._encode_columns(frame, [self.names[index] for index in self.varying])
        if self.standardization is None:
            return values
        intercepts, coefficients, scales = self.standardization
        covariates = self._encode_columns(frame, self.covariate_names)
        design = build_design_matrix(covariates, self.covariate_names, self.levels)
        return (values - intercepts - design @ coefficients) / scales

    def _encode_columns(self, frame: pandas.DataFrame, names: Sequence[Hashable]) -> FloatArray:
        values = np.empty((len(frame), len(names)))
        for index, name in enumerate(names):
            column = frame[name].astype(object).map(normalize_label)
            if name in self.levels:
                codes = pandas.Index(self.levels[name], dtype=object).get_indexer(column)
                values[:, index] = np.where(codes < 0, np.nan, codes)
            else:
                values[:, index] = pandas.to_numeric(column).to_numpy(np.float64, na_value=np.nan)
        return values


def build_design_matrix(
    covariates: FloatArray, names: Sequence[Hashable], levels: Mapping[Hashable, Sequence[Hashable]]
) -> FloatArray:
    """Expand each categorical covariate to one indicator column per level."""
    blocks = [np.empty((len(covariates), 0))]
    for name, column in zip(names, covariates.T[:, :, None], strict=True):
        indicators = name in levels and np.where(
            np.isnan(column), np.nan, column == np.arange(len(levels[name]))
        )
        blocks.append(column if indicators is False else indicators)
    return np.hstack(blocks)
