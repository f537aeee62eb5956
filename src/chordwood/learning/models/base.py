"""The interface between likelihood models and inference over decomposable graphs."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

from chordwood.utils.typing import FloatArray, IntArray


class CliqueCoefficients(NamedTuple):
    """Vertex sets, as rows padded with -1, and each one's probability of being a clique minus its expected
    multiplicity as a separator."""

    vertex_sets: IntArray
    coefficients: FloatArray


class Model(Protocol):
    """A table with a hyper-Markov prior, which gives each set of variables a log marginal likelihood f.

    The score of a decomposable graph is the sum of f over its cliques minus the sum over its separators.
    A model is a named tuple, so that kernels can take it. Its kernel is registered in `dispatch`.
    """

    @property
    def max_cache_slots(self) -> int:
        """The largest useful size of a `ScoreCache`."""

    def score_sets(self, vertex_sets: IntArray, /) -> FloatArray:
        """Return f of each row of `vertex_sets`, which is padded with -1."""

    def compute_pair_log_bayes_factors(self) -> tuple[FloatArray, float]:
        """Return the matrix of f(u, v) - f(u) - f(v), and the score of the empty graph."""

    def create_workspace(self) -> Self:
        """Return a copy with scratch arrays for one thread."""

    def estimate_precision(self, compute_coefficients: Callable[[], CliqueCoefficients]) -> FloatArray | None:
        """Return the posterior mean of the precision matrix over graphs, or None if the model has none."""
