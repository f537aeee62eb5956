"""Selection of the variables, rows and model, and reduction of the table to what the model needs."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas

from chordwood.errors import InputError, LimitError
from chordwood.learning.data.adjustment import (
    Moments,
    compute_covariate_basis,
    compute_moments,
    find_explained_columns,
    regress_out_covariates,
)
from chordwood.learning.data.columns import (
    MAX_CODED_LEVELS,
    Columns,
    ColumnType,
    as_frame,
    encode_columns,
    has_label_column,
    resolve_names,
)
from chordwood.learning.data.covariance import Covariance, is_covariance_matrix
from chordwood.learning.data.encoding import Standardization, TableEncoder, build_design_matrix
from chordwood.learning.data.missing import select_rows
from chordwood.learning.data.record import PreprocessingRecord
from chordwood.learning.data.variable_types import VariableType, apply_declared_types, infer_variable_type
from chordwood.utils.text import format_list
from chordwood.utils.typing import BoolArray, FloatArray, IntArray

MAX_VARIABLES, MAX_LATENT_COLUMNS = 2_000, 2_500
MAX_LEVELS, MAX_NOMINAL_LEVELS = 1_000, 64
# `model="auto"` is discrete if every variable is categorical and one has more levels than this.
_MAX_AUTO_COPULA_LEVELS = 20
# A categorical column is an identifier if it exceeds both of these.
_MAX_UNCHECKED_LEVELS, _MAX_LEVELS_PER_ROW = 20, 0.8
_PREVIEW_ROW_COUNT = 32
_TYPE_OF_MODEL: frozendict[str, VariableType] = frozendict(gaussian="continuous", discrete="nominal")


class Cells(NamedTuple):
    """The varying variables, for a model with latent values.

    Attributes:
        values: Numbers or level codes, with NaN in missing cells.
        covariate_basis: Orthonormal centered columns that span the covariates.
        latent_widths: The number of latent columns of each variable: one, or its nominal levels less one.
        is_sampled: A mask of the variables whose latent values are not fixed.
    """

    values: FloatArray
    covariate_basis: FloatArray
    latent_widths: IntArray
    is_sampled: BoolArray


@dataclass(frozen=True)
class PreparedTable:
    """A table reduced for one model.

    Attributes:
        statistic: For the varying variables: the correlation matrix (complete Gaussian data), one row of
            uint16 level codes per variable (discrete model), or the cells themselves.
    """

    encoder: TableEncoder
    record: PreprocessingRecord
    row_count: int
    statistic: Any

    def compute_latent_offsets(self) -> IntArray:
        """Return the first latent column of each varying variable, and then the number of columns."""
        if isinstance(self.statistic, Cells):
            return np.cumsum([0, *self.statistic.latent_widths])
        return np.arange(len(self.encoder.varying) + 1)


def prepare_table(
    data: Any,
    model: str = "auto",
    exclude: Any = (),
    adjust_for: Any = (),
    variable_types: Any = None,
    missing: str = "model",
    *,
    is_exact: bool = False,
) -> PreparedTable:
    record = PreprocessingRecord(model)
    if isinstance(data, Covariance):
        if model not in ("auto", "gaussian") or variable_types:
            argument = "variable_types" if variable_types else f"model={model!r}"
            raise InputError(f"{argument} requires a table, not a Covariance")
        return _prepare_covariance(
            data, _select_variables(list(data.names), exclude, adjust_for, record), record
        )
    frame = as_frame(data)
    if len(frame) < 2:
        raise InputError(f"data must have at least 2 rows, but has {len(frame)}")
    column_names = frame.columns.tolist()
    names = _select_variables(column_names, exclude, adjust_for, record)
    is_declared = isinstance(variable_types, Mapping) and names[0] in variable_types
    if names[0] == column_names[0] and not is_declared and has_label_column(frame):
        record.row_labels.append(names.pop(0))
    _check_variable_count(names)
    columns = encode_columns(frame if names == column_names else frame[names + record.covariates])
    columns, declared_types = apply_declared_types(columns, variable_types)
    _select_model(columns, names, declared_types, record)
    drop_reasons = {
        "as requested": missing == "drop",
        "since the discrete model requires complete rows": record.model == "discrete",
        'since method="exact" requires complete rows': is_exact,
    }
    columns = select_rows(columns, frame.index, next(filter(drop_reasons.get, drop_reasons), None), record)
    minimum, maximum = np.fmin.reduce(columns.values), np.fmax.reduce(columns.values)
    is_constant = ~(maximum / 2 - minimum / 2 > np.abs(maximum) * np.finfo(float).eps)
    if dates := columns.select_names((columns.has_type(ColumnType.DATETIME) & ~is_constant)[: len(names)]):
        raise InputError(f"dates and times cannot be variables; exclude {format_list(dates)}")
    for name, column_type, column in zip(names, columns.types, columns.values.T, strict=False):
        record.variable_types[name] = (
            _TYPE_OF_MODEL.get(record.model)
            or declared_types.get(name)
            or infer_variable_type(column_type, column)
        )
    if record.model == "discrete":
        return _prepare_discrete(columns, is_constant, record)
    return _prepare_gaussian_family(columns, is_constant, is_exact, record)


def _select_variables(
    names: list[Hashable], exclude: Any, adjust_for: Any, record: PreprocessingRecord
) -> list[Hashable]:
    record.excluded = resolve_names(exclude, names, "exclude")
    record.covariates = resolve_names(adjust_for, names, "adjust_for")
    if conflicts := [name for name in record.covariates if name in record.excluded]:
        raise InputError(f"exclude and adjust_for both name {format_list(conflicts)}; choose one")
    removed = {*record.excluded, *record.covariates}
    variables = [name for name in names if name not in removed]
    if not variables:
        _check_variable_count(variables)
    return variables


def _check_variable_count(names: list[Hashable]) -> None:
    if len(names) < 2:
        raise InputError(f"data must have at least 2 variables, but has {len(names)}")
    if len(names) > MAX_VARIABLES:
        raise LimitError(
            f"data has {len(names):,} variables, which exceeds the limit of {MAX_VARIABLES:,}; "
            "select fewer, and check that variables are columns and not rows"
        )


def _select_model(
    columns: Columns,
    names: list[Hashable],
    declared_types: dict[Hashable, VariableType],
    record: PreprocessingRecord,
) -> None:
    if record.model == "auto":
        record.model, record.model_reason = (
            "copula",
            "in which each variable is a monotone function of a Gaussian one",
        )
        is_categorical = all(
            name in columns.levels and declared_types.get(name, "nominal") == "nominal" for name in names
        )
        if is_categorical and max(len(columns.levels[name]) for name in names) > _MAX_AUTO_COPULA_LEVELS:
            record.model = "discrete"
            record.model_reason = (
                f"since every variable is categorical and one has over {_MAX_AUTO_COPULA_LEVELS} levels"
            )
    if record.model == "discrete" and record.covariates:
        raise InputError(
            f"adjust_for does not apply to the discrete model, selected {record.model_reason}; "
            "keep those columns as variables, or pass model='copula'"
        )
    for name in names:
        if name in declared_types and declared_types[name] != _TYPE_OF_MODEL.get(
            record.model, declared_types[name]
        ):
            raise InputError(
                f"variable_types makes {name!r} {declared_types[name]}, but model={record.model!r} treats "
                f"every variable as {_TYPE_OF_MODEL[record.model]}; pass model='copula'"
            )


def _create_table(
    names: list[Hashable],
    varying: IntArray,
    levels: dict[Hashable, tuple[Hashable, ...]],
    statistic: Any,
    row_count: int,
    record: PreprocessingRecord,
    standardization: Standardization | None = None,
) -> PreparedTable:
    if not len(varying):
        raise InputError(f"every variable is constant{' after adjustment' if record.covariates else ''}")
    record.constants = [names[index] for index in np.delete(np.arange(len(names)), varying)]
    encoder = TableEncoder(names, varying, record.variable_types, record.covariates, levels, standardization)
    return PreparedTable(encoder, record, row_count, statistic)


def _prepare_discrete(columns: Columns, is_constant: BoolArray, record: PreprocessingRecord) -> PreparedTable:
    varying, row_count = np.flatnonzero(~is_constant), len(columns.values)
    codes, levels = np.empty((len(varying), row_count), np.uint16), {}
    for row, index in enumerate(varying):
        name = columns.names[index]
        codes[row], uniques = pandas.factorize(columns.values[:, index])
        _check_level_count(name, len(uniques), row_count, MAX_LEVELS)
        labels = columns.levels.get(name)
        levels[name] = tuple(value if labels is None else labels[int(value)] for value in uniques.tolist())
    return _create_table(columns.names, varying, levels, codes, row_count, record)


def _count_levels(values: FloatArray) -> int:
    return int(np.count_nonzero(~np.isnan(pandas.unique(values))))


def _check_level_count(name: Hashable, level_count: int, row_count: int, limit: int) -> None:
    subject = f"column {name!r} has {level_count:,} distinct values in {row_count:,} rows"
    hint = "exclude it, group its values, or give their order in variable_types"
    if level_count > max(_MAX_UNCHECKED_LEVELS, _MAX_LEVELS_PER_ROW * row_count):
        raise InputError(f"{subject}, too many for a categorical variable; {hint}")
    if level_count > limit:
        raise LimitError(f"{subject}, which exceeds the limit of {limit:,} levels; {hint}")


def _prepare_gaussian_family(
    columns: Columns, is_constant: BoolArray, is_exact: bool, record: PreprocessingRecord
) -> PreparedTable:
    """Prepare the Gaussian or the copula model."""
    count, row_count = len(record.variable_types), len(columns.values)
    names, values, covariates = (
        columns.names[:count],
        columns.values[:, :count],
        columns.values[:, count:] * ~is_constant[count:],
    )
    if is_covariance_matrix(columns.values):
        raise InputError(
            "data is square and symmetric, so it holds covariances or correlations and not observations; "
            "pass Covariance(matrix, n) with the row count n"
        )
    for name, column in zip(record.covariates, covariates.T, strict=True):
        if name in columns.levels:
            _check_level_count(name, _count_levels(column), row_count, MAX_LEVELS)
    design, is_constant = (
        build_design_matrix(covariates, record.covariates, columns.levels),
        is_constant[:count],
    )
    if record.model == "gaussian":
        _check_numeric_variables(names, columns, is_constant, record)
        if not record.missing_cell_count:
            moments = compute_moments(
                np.hstack([values, design]) if record.covariates else values, is_constant
            )
            return _prepare_moments(names, columns.levels, moments, row_count, record)

    basis = compute_covariate_basis(design)
    record.degrees_of_freedom = row_count - 1 - basis.shape[1]
    varying = np.flatnonzero(~(is_constant | (basis.size > 0 and find_explained_columns(values, basis))))
    values, widths = values if len(varying) == count else values[:, varying], np.ones(len(varying), np.int64)
    types = np.array([record.variable_types[names[index]] for index in varying], str)
    for index in np.flatnonzero(types == "nominal"):
        widths[index] = _count_levels(values[:, index]) - 1
        _check_level_count(names[varying[index]], widths[index] + 1, row_count, MAX_NOMINAL_LEVELS)
    if widths.sum() > MAX_LATENT_COLUMNS:
        raise LimitError(
            f"the variables and nominal levels require {widths.sum():,} latent columns, which exceeds "
            f"the limit of {MAX_LATENT_COLUMNS:,}; exclude variables, or pass model='discrete'"
        )
    # Normal scores are biased if covariates or missing cells make the observed latent values non-normal.
    is_sampled = (
        (types != "continuous")
        | np.isnan(values).any(axis=0)
        | (basis.size > 0 or record.model == "gaussian")
    )
    record.is_conditioned_on_scores, record.scored_count = is_exact, int((~is_sampled).sum())
    cells = Cells(values, basis, widths, is_sampled & (not is_exact))
    return _create_table(names, varying, columns.levels, cells, row_count, record)


def _check_numeric_variables(
    names: list[Hashable], columns: Columns, is_constant: BoolArray, record: PreprocessingRecord
) -> None:
    preview = np.sort(columns.values[:_PREVIEW_ROW_COUNT, : len(names)], axis=0)
    may_be_coded = (np.diff(preview, axis=0) > 0).sum(axis=0) < MAX_CODED_LEVELS
    for index in np.flatnonzero(
        (may_be_coded | ~columns.has_type(ColumnType.NUMERIC)[: len(names)]) & ~is_constant
    ):
        name, level_count = names[index], _count_levels(columns.values[:, index])
        # A binary variable is numeric under either coding.
        if name in columns.levels and level_count > 2:
            raise InputError(
                f"model='gaussian' cannot use the categorical column {name!r}; "
                "pass model='copula', drop it with exclude, or regress it out with adjust_for"
            )
        if level_count <= min(MAX_CODED_LEVELS, len(columns.values) - 1):
            record.coded_as_continuous.append(name)


def _prepare_covariance(
    data: Covariance, names: list[Hashable], record: PreprocessingRecord
) -> PreparedTable:
    _check_variable_count(names)
    record.model, record.model_reason = "gaussian", f"from a covariance matrix of {data.n:,} rows"
    record.variable_types = dict.fromkeys(names, "continuous")
    indices = [data.names.index(name) for name in names + record.covariates]
    norms = np.sqrt(np.diag(data.matrix)[indices]) * np.sqrt(data.n - 1)
    moments = Moments(
        data.correlations()[np.ix_(indices, indices)], np.zeros(len(indices)), np.where(norms > 0, norms, 1)
    )
    return _prepare_moments(names, {}, moments, data.n, record)


def _prepare_moments(
    names: list[Hashable],
    levels: dict[Hashable, tuple[Hashable, ...]],
    moments: Moments,
    row_count: int,
    record: PreprocessingRecord,
) -> PreparedTable:
    record.degrees_of_freedom, varying, correlations, standardization = regress_out_covariates(
        moments, len(names), row_count
    )
    return _create_table(names, varying, levels, correlations, row_count, record, standardization)
