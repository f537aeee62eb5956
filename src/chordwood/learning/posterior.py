"""The result of `learn`."""

from collections.abc import Hashable
from functools import cached_property
from typing import override

import numpy as np
import pandas
lazy from matplotlib.axes import Axes

from chordwood.core.estimate import Estimate, Guarantee
from chordwood.core.samples import Samples
from chordwood.errors import InputError
from chordwood.graph.graph import Graph, create_indexed_graph
from chordwood.learning.data.preparation import PreparedTable
from chordwood.learning.inference.result import InferenceResult, pad_rows
from chordwood.learning.reporting.summary import PosteriorSummary
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray, make_array_read_only
from chordwood.utils.validation import require_integer
lazy from chordwood.learning.reporting.html import render_notebook_html, render_report
lazy from chordwood.learning.reporting.plots import plot_summary_heatmap, plot_summary_network
lazy from chordwood.learning.reporting.text import render_text


class PosteriorSamples(Samples):
    """Graphs sampled from a posterior. Each row holds one flattened edge list, padded with NO_INDEX."""

    @property
    @override
    def edge_counts(self) -> IntArray:
        return np.count_nonzero(self._buffer != NO_INDEX, axis=1) // 2

    @override
    def _unpack_endpoints(self) -> IntArray:
        return self._buffer[self._buffer != NO_INDEX].reshape(-1, 2)


class Posterior:
    """A posterior distribution over graphs, with its accuracy.

    `best_graph`, `samples`, `log_evidence` and the partial correlations are computed on first use.

    Attributes:
        names: The variables, in array order.
        edge_probabilities: A read-only symmetric p × p array with a zero diagonal.
        stderr: The Monte Carlo standard error of each probability. Zero if they are exact.
        guarantee: `"exact"` or `"monte-carlo"`.
        converged: Whether the chains passed their diagnostics. Always true for an exact result.
        verdict: The guarantee and the convergence status, as text.
        diagnostics: The statistics behind the verdict of a Markov chain, by name.
        notes: The preprocessing and the prior, as sentences.
        method: `"exact"` or `"mcmc"`.
        structure: `"general"`, `"decomposable"`, `"forest"` or `"tree"`.
        model: `"copula"`, `"gaussian"` or `"discrete"`.
        variable_types: `"continuous"`, `"ordinal"` or `"nominal"`, by name.
        rows: The number of rows used.
    """

    def __init__(
        self, table: PreparedTable, result: InferenceResult, structure: str, notes: list[str]
    ) -> None:
        self._encoder, self._result = table.encoder, result
        self.names: list[Hashable] = list(table.encoder.names)
        self.edge_probabilities = make_array_read_only(
            self._expand_to_all_variables(result.edge_probabilities)
        )
        self.stderr = make_array_read_only(self._expand_to_all_variables(result.stderr))
        self.variable_types, self._offsets = (
            dict(table.encoder.variable_types),
            table.compute_latent_offsets(),
        )
        self.guarantee = result.guarantee
        self.converged, self.verdict, self.diagnostics = result.convergence
        self.method = "exact" if result.guarantee == Guarantee.EXACT else "mcmc"
        self.structure, self.model, self.rows, self.notes = (
            structure,
            table.record.model,
            table.row_count,
            notes,
        )

    def _expand_to_all_variables(self, matrix: FloatArray) -> FloatArray:
        expanded = np.zeros((len(self.names), len(self.names)))
        expanded[np.ix_(self._encoder.varying, self._encoder.varying)] = matrix
        return expanded

    @cached_property
    def log_evidence(self) -> Estimate | None:
        """The log marginal likelihood of the data, or None for general graphs, for sampled latent values
        and after parallel tempering.

        It scores standardized values or normal scores, so it compares structures and priors under one model
        of one table, and not different models or tables.
        """
        return self._result.compute_log_evidence()

    @cached_property
    def best_graph(self) -> Graph:
        """The most probable graph; after parallel tempering, the most probable one visited.

        For general graphs it has the edges of probability over 1/2. For another structure with sampled latent
        values, it is the sample that has the fewest expected edge errors.
        """
        return create_indexed_graph(self._encoder.varying[self._result.find_map_edges()], self.names)

    @cached_property
    def samples(self) -> Samples:
        """Up to 1,000 graphs sampled from the posterior, with their own guarantee."""
        graphs, provenance = self._result.sample_graphs()
        buffer = pad_rows([self._encoder.varying[edges] for edges in graphs])
        return PosteriorSamples(Graph([], vertices=self.names).vertices, buffer, provenance)

    def partial_correlations(self) -> FloatArray:
        """Return each pair's correlation given all other variables, with ones on the diagonal.

        They are derived from the posterior mean of the precision matrix over graphs, so an improbable
        edge has a value near zero. The copula model gives those of the latent variables, and NaN for a
        nominal variable of three or more levels.
        """
        if self._summary.partial_correlations is None:
            raise InputError(
                "partial correlations require the copula or Gaussian model, not the discrete one"
            )
        return self._summary.partial_correlations.copy()

    @cached_property
    def _summary(self) -> PosteriorSummary:
        partial_correlations = None
        if (precision := self._result.estimate_precision()) is not None:
            precision = precision[np.ix_(self._offsets[:-1], self._offsets[:-1])]
            scales = np.sqrt(np.diag(precision))
            partial_correlations = self._expand_to_all_variables(
                -(precision + precision.T) / (2 * np.outer(scales, scales))
            )
            partial_correlations[self.edge_probabilities == 0] = 0
            nominal = self._encoder.varying[np.diff(self._offsets) > 1]
            partial_correlations[nominal] = partial_correlations[:, nominal] = np.nan
            np.fill_diagonal(partial_correlations, 1)
        stderr = None if self.guarantee == Guarantee.EXACT else self.stderr
        return PosteriorSummary(
            self.names,
            self.edge_probabilities,
            stderr,
            partial_correlations,
            self.converged,
            self.verdict,
            self.notes,
            self.structure,
            self.rows,
        )

    def to_frame(self) -> pandas.DataFrame:
        """Return one row per pair, in descending order of probability.

        The columns are `source`, `target`, `probability`, `stderr` and, unless the model is discrete,
        `partial_correlation`.
        """
        u, v = self._summary.rank_pairs()
        names = pandas.Index(self.names, tupleize_cols=False)
        columns = {"source": names[u], "target": names[v]}
        columns |= {"probability": self.edge_probabilities[u, v], "stderr": self.stderr[u, v]}
        if self._summary.partial_correlations is not None:
            columns["partial_correlation"] = self._summary.partial_correlations[u, v]
        return pandas.DataFrame(columns)

    def summary(self, edges: int = 20) -> str:
        """Return the verdict, at most `edges` of the most probable edges, and the notes, as text."""
        return render_text(self._summary, require_integer("edges", edges))

    def plot(self, ax: Axes | None = None, *, threshold: float = 0.5) -> Axes:
        """Plot the edges whose probability is at least `threshold`, and return the Axes."""
        return plot_summary_network(self._summary, ax, threshold)

    def plot_heatmap(self, ax: Axes | None = None) -> Axes:
        """Plot the probability of every pair as a reordered heat map, and return the Axes."""
        return plot_summary_heatmap(self._summary, ax)

    def to_html(self) -> str:
        """Return the report: one self-contained page with the verdict, the network and the edges."""
        return render_report(self._summary)

    def _repr_html_(self) -> str:
        return render_notebook_html(self._summary)

    @override
    def __repr__(self) -> str:
        status = "" if self.method == "exact" else ", converged" if self.converged else ", NOT converged"
        return (
            f"<Posterior: {self.structure}, {len(self.names):,} {self.model} variables, "
            f"{self.rows:,} rows, {self.guarantee}{status}>"
        )
