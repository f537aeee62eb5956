"""Selection of the rows that a model can use."""

import numpy as np
import pandas

from chordwood.errors import DataWarning, InputError, emit_warning
from chordwood.learning.data.columns import Columns
from chordwood.learning.data.record import DroppedRows, PreprocessingRecord

_MAX_REPORTED_COLUMNS = 5


def select_rows(
    columns: Columns, row_labels: pandas.Index, drop_reason: str | None, record: PreprocessingRecord
) -> Columns:
    """Drop the rows that are empty or lack a covariate, and with a `drop_reason` all incomplete rows."""
    values, variable_count = columns.values, len(columns.names) - len(record.covariates)
    if np.isfinite(values).all():
        return columns
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"column {columns.names[column]!r} is infinite in row {row_labels.tolist()[row]!r}; "
            "correct that cell or leave it empty"
        )
    is_missing = np.isnan(values)
    is_empty = is_missing[:, :variable_count].all(axis=1)
    record.empty_row_count, values, is_missing = int(is_empty.sum()), values[~is_empty], is_missing[~is_empty]
    if len(values) < 2:
        raise InputError(f"data must have at least 2 rows with a value, but has {len(values)}")
    if drop_reason is None:
        is_missing[:, :variable_count] = False
    values, counts = values[~is_missing.any(axis=1)], is_missing.sum(axis=0)
    if counts.any():
        reported = np.argsort(-counts, kind="stable")[: min(_MAX_REPORTED_COLUMNS, np.count_nonzero(counts))]
        missing_counts = {columns.names[index]: int(counts[index]) for index in reported}
        reason = drop_reason or "since adjust_for requires complete covariates"
        record.dropped_rows = DroppedRows(len(is_missing), len(values), reason, missing_counts)
        if len(values) < 2 or 2 * len(values) < len(is_missing):
            raise InputError(
                f"only {len(values):,} of {len(is_missing):,} rows are complete, and the others "
                f"would be dropped, {reason}; exclude the columns with the most missing values: "
                f"{record.dropped_rows.format_columns()}"
            )
        emit_warning(DataWarning(record.dropped_rows.format_note()))
    record.missing_cell_count = int(np.isnan(values).sum())
    return columns._replace(values=values)
