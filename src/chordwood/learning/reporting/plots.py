"""Plots of a posterior."""

from matplotlib.axes import Axes

from chordwood.learning.reporting.summary import PosteriorSummary
from chordwood.plotting.posterior import plot_heatmap, plot_network
from chordwood.plotting.primitives import set_title


def plot_summary_network(summary: PosteriorSummary, ax: Axes | None, threshold: float) -> Axes:
    ax = plot_network(
        summary.names, summary.edge_probabilities, summary.partial_correlations, ax=ax, threshold=threshold
    )
    return _mark_convergence(summary, ax)


def plot_summary_heatmap(summary: PosteriorSummary, ax: Axes | None) -> Axes:
    ax = plot_heatmap(summary.names, summary.edge_probabilities, summary.partial_correlations, ax=ax)
    return _mark_convergence(summary, ax)


def _mark_convergence(summary: PosteriorSummary, ax: Axes) -> Axes:
    # A figure is often shared without the summary, so its title carries the warning.
    if not summary.converged:
        set_title(ax, f"NOT CONVERGED. {ax.get_title()}")
    return ax
