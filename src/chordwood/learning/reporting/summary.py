"""The arrays and strings that every renderer takes."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from chordwood.utils.text import escape_control_characters, format_count
from chordwood.utils.typing import FloatArray, IntArray

# Tables of top edges omit those below this probability, except for the first few.
_MIN_TOP_PROBABILITY, _MIN_TOP_EDGES = 0.05, 3


class PosteriorSummary(NamedTuple):
    """A posterior as data. `stderr` is None if it is exact, and `partial_correlations` if it is discrete."""

    names: list[Hashable]
    edge_probabilities: FloatArray
    stderr: FloatArray | None
    partial_correlations: FloatArray | None
    converged: bool
    verdict: str
    notes: list[str]
    structure: str
    row_count: int

    def rank_pairs(self) -> tuple[IntArray, IntArray]:
        """Return all pairs u < v by descending probability, and then by descending effect size."""
        u, v = np.triu_indices(len(self.names), 1)
        effect_sizes = (
            np.zeros(len(u)) if self.partial_correlations is None else np.abs(self.partial_correlations[u, v])
        )
        order = np.lexsort((-effect_sizes, -self.edge_probabilities[u, v]))
        return u[order], v[order]

    def format_overview(self) -> str:
        probabilities = self.edge_probabilities[np.triu_indices(len(self.names), 1)]
        noun = self.structure if self.structure in ("forest", "tree") else f"{self.structure} graph"
        return (
            f"A {noun} on {len(self.names):,} variables, from {self.row_count:,} rows. "
            f"Of {format_count(len(probabilities), 'possible edge')}, "
            f"{np.count_nonzero(probabilities > 0.5):,} have a probability above 0.5, "
            f"and {np.count_nonzero(probabilities > 0.95):,} above 0.95. "
            "An edge means that two variables are dependent given all the others."
        )

    def format_top_edges(self, max_count: int) -> list[list[str]]:
        """Return a header row, and a row of text for each of the most probable edges."""
        is_signed = self.partial_correlations is not None
        rows = [["edge", "probability", *["partial correlation"] * is_signed]]
        for u, v in zip(*(indices[:max_count] for indices in self.rank_pairs()), strict=True):
            probability = self.edge_probabilities[u, v]
            if probability < _MIN_TOP_PROBABILITY and len(rows) > _MIN_TOP_EDGES:
                break
            row = [
                escape_control_characters(f"{self.names[u]} - {self.names[v]}"),
                f"{probability:.3f}" + ("" if self.stderr is None else f" ± {self.stderr[u, v]:.3f}"),
            ]
            if self.partial_correlations is not None:
                correlation = self.partial_correlations[u, v]
                row.append("" if np.isnan(correlation) else f"{correlation:+.2f}")
            rows.append(row)
        return rows
