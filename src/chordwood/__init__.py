"""Sample, count and learn random spanning forests, spanning trees and chordal graphs."""

lazy from chordwood.chordal.clique_tree import CliqueTree, clique_tree, is_chordal
lazy from chordwood.chordal.distribution import ChordalGraphs
lazy from chordwood.core.distribution import Distribution
lazy from chordwood.core.estimate import Estimate, Guarantee
lazy from chordwood.core.samples import Samples
lazy from chordwood.errors import (
    ChordwoodError,
    ChordwoodWarning,
    ConvergenceWarning,
    DataWarning,
    InputError,
    InputFileNotFoundError,
    InputTypeError,
    LimitError,
    NotChordalError,
)
lazy from chordwood.graph.convert import as_graph
lazy from chordwood.graph.graph import Graph
lazy from chordwood.io.graphs import read_graph, write_graph
lazy from chordwood.io.tables import read_table
lazy from chordwood.learning.api import learn
lazy from chordwood.learning.data.covariance import Covariance
lazy from chordwood.learning.posterior import Posterior
lazy from chordwood.plotting.graphs import plot_clique_tree, plot_edge_probabilities, plot_forest, plot_graph
lazy from chordwood.spanning.forests.distribution import SpanningForests
lazy from chordwood.spanning.samples import SpanningSamples
lazy from chordwood.spanning.trees.distribution import SpanningTrees

__all__ = [
    "ChordalGraphs",
    "ChordwoodError",
    "ChordwoodWarning",
    "CliqueTree",
    "ConvergenceWarning",
    "Covariance",
    "DataWarning",
    "Distribution",
    "Estimate",
    "Graph",
    "Guarantee",
    "InputError",
    "InputFileNotFoundError",
    "InputTypeError",
    "LimitError",
    "NotChordalError",
    "Posterior",
    "Samples",
    "SpanningForests",
    "SpanningSamples",
    "SpanningTrees",
    "as_graph",
    "clique_tree",
    "is_chordal",
    "learn",
    "plot_clique_tree",
    "plot_edge_probabilities",
    "plot_forest",
    "plot_graph",
    "read_graph",
    "read_table",
    "write_graph",
]
__version__ = "0.1.0"
