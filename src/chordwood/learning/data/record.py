"""The record of the preprocessing applied to a table."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from chordwood.learning.data.variable_types import VariableType
from chordwood.utils.text import format_count, format_list

# The most common variable type is summarized, and not listed, past this many variables.
_MAX_LISTED_VARIABLES = 40


class DroppedRows(NamedTuple):
    """Dropped rows. `missing_counts` covers the columns with the most missing cells among them."""

    total_count: int
    kept_count: int
    reason: str
    missing_counts: dict[Hashable, int]

    def format_columns(self) -> str:
        return ", ".join(f"{name!r} ({count:,})" for name, count in self.missing_counts.items())

    def format_note(self) -> str:
        return (
            f"Dropped {self.total_count - self.kept_count:,} of {self.total_count:,} rows with missing "
            f"values, {self.reason}; {self.kept_count:,} remain. "
            f"Most missing values are in {self.format_columns()}."
        )


@dataclass
class PreprocessingRecord:
    """The decisions of `prepare_table`. Each list holds column names."""

    model: str = ""
    model_reason: str = "as requested"
    variable_types: dict[Hashable, VariableType] = field(default_factory=dict)
    excluded: list[Hashable] = field(default_factory=list)
    row_labels: list[Hashable] = field(default_factory=list)
    dropped_rows: DroppedRows | None = None
    empty_row_count: int = 0
    missing_cell_count: int = 0
    coded_as_continuous: list[Hashable] = field(default_factory=list)
    covariates: list[Hashable] = field(default_factory=list)
    degrees_of_freedom: int = 0
    constants: list[Hashable] = field(default_factory=list)
    is_conditioned_on_scores: bool = False
    scored_count: int = 0

    def format_notes(self) -> list[str]:
        """Return one sentence per decision."""
        degrees = format_count(self.degrees_of_freedom, "degree")
        templates = (
            (self.excluded, "Excluded: {}."),
            (self.row_labels, "The first column, {}, holds row labels and is not a variable."),
            (self.coded_as_continuous, "Treated as continuous despite few distinct values: {}."),
            (self.covariates, f"Regressed out of every variable: {{}}, which leaves {degrees} of freedom."),
            (
                self.constants,
                f"Constant{' after adjustment' * bool(self.covariates)}, so without edges: {{}}.",
            ),
        )
        notes = [f"{self.model.capitalize()} model, {self.model_reason}.", *self._format_types()]
        if self.is_conditioned_on_scores:
            notes.append(
                'method="exact" conditions on mid-rank normal scores, and on level indicators for nominal '
                "variables. With ties or covariates they only approximate the latent values, "
                "which can add false edges."
            )
        elif self.scored_count:
            variables = format_count(self.scored_count, "complete continuous variable")
            notes.append(f"Replaced by their normal scores: {variables}.")
        if self.dropped_rows:
            notes.append(self.dropped_rows.format_note())
        if self.empty_row_count:
            notes.append(f"Ignored {format_count(self.empty_row_count, 'row')} without any value.")
        if self.missing_cell_count:
            notes.append(
                f"Modeled {format_count(self.missing_cell_count, 'missing cell')} as missing at random."
            )
        notes += [template.format(format_list(names)) for names, template in templates if names]
        if self.model == "gaussian":
            notes.append("Each variable was standardized, so its units do not affect the result.")
        return notes

    def _format_types(self) -> list[str]:
        groups: dict[VariableType, list[Hashable]] = {}
        for name, variable_type in self.variable_types.items():
            groups.setdefault(variable_type, []).append(name)
        sentences = []
        for rank, (variable_type, names) in enumerate(
            sorted(groups.items(), key=lambda group: len(group[1])), 1
        ):
            text = format_list(names, len(names))
            if len(groups) == 1:
                text = f"all {len(names):,} variables"
            elif rank == len(groups) and len(names) > _MAX_LISTED_VARIABLES:
                text = f"the other {len(names):,} variables"
            sentences.append(f"{variable_type.capitalize()}: {text}.")
        if self.model == "copula":
            sentences.append(
                "To correct a type, give variable_types the column and its type, or its levels in order."
            )
        return sentences
