"""The options and the result of an inference function `fit_*(model, prior, options)`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, override

import numpy as np

from chordwood.core.estimate import Estimate, Guarantee
from chordwood.core.samples import Provenance
from chordwood.core.streams import Key
from chordwood.core.workers import Workers
from chordwood.learning.models.base import CliqueCoefficients, Model
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray

POSTERIOR_SAMPLE_COUNT = 1_000
# Chains stop once no standard error exceeds the target. At the end of the budget, the maximum suffices.
TARGET_STDERR, MAX_STDERR = 0.009, 0.015
PROGRESS_DESCRIPTION = "Sampling (stops at convergence)"


class InferenceOptions(NamedTuple):
    key: Key
    effort: float = 1.0
    workers: Workers = 1
    progress: bool = False

    def create_generator(self, stream_index: int) -> np.random.Generator:
        """Return an independent generator, so that lazy results do not depend on the order of access."""
        return np.random.default_rng([*self.key.tolist(), stream_index])


class Convergence(NamedTuple):
    """The outcome of the convergence checks: a flag, its explanation, and the statistics behind it."""

    converged: bool
    verdict: str
    diagnostics: frozendict[str, float] = frozendict()


EXACT_CONVERGENCE = Convergence(
    True, "Exact: the probabilities sum over every graph of this structure, so there is no sampling error."
)


def format_converged_verdict(chain_count: int, max_stderr: float) -> str:
    return (
        f"Converged: {chain_count} independent Markov chains agree on every edge, "
        f"and no standard error exceeds {math.ceil(1000 * max_stderr) / 1000:.3f}."
    )


@dataclass(frozen=True, kw_only=True)
class InferenceResult(ABC):
    """A posterior over graphs on the varying variables. Expensive summaries are computed on demand.

    Attributes:
        edge_probabilities: A symmetric matrix.
        stderr: Their Monte Carlo standard errors.
    """

    edge_probabilities: FloatArray
    stderr: FloatArray
    guarantee: Guarantee = Guarantee.EXACT
    convergence: Convergence = EXACT_CONVERGENCE

    @abstractmethod
    def find_map_edges(self) -> IntArray:
        """Return the `(m, 2)` edges of the most probable graph found."""

    @abstractmethod
    def sample_graphs(self) -> tuple[list[IntArray], Provenance]:
        """Return the edge arrays of posterior samples."""

    @abstractmethod
    def estimate_precision(self) -> FloatArray | None:
        """Return the posterior mean of the precision matrix, or None if the model has none."""

    def compute_log_evidence(self) -> Estimate | None:
        """Return the log marginal likelihood, or None if this method cannot compute it."""
        return None


@dataclass(frozen=True, kw_only=True)
class DecomposableResult(InferenceResult):
    """A posterior over decomposable graphs, whose parameter means are linear in clique coefficients."""

    model: Model

    @abstractmethod
    def compute_clique_coefficients(self) -> CliqueCoefficients: ...

    @override
    def estimate_precision(self) -> FloatArray | None:
        return self.model.estimate_precision(self.compute_clique_coefficients)


def pad_rows(arrays: list[IntArray]) -> IntArray:
    """Flatten each array into one row of an int32 matrix, padded with NO_INDEX."""
    matrix = np.full((len(arrays), max(array.size for array in arrays)), NO_INDEX, np.int32)
    for row, array in zip(matrix, arrays, strict=True):
        row[: array.size] = array.ravel()
    return matrix
