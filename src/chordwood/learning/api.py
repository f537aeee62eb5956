"""The public entry point of structure learning."""

import math
import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal, get_args

import pandas
from numpy.typing import ArrayLike

from chordwood.core.streams import Seed, make_key
from chordwood.core.workers import Workers, validate_workers
from chordwood.errors import ConvergenceWarning, InputError, emit_warning
from chordwood.learning.data.covariance import Covariance
from chordwood.learning.data.preparation import prepare_table
from chordwood.learning.data.variable_types import VariableType
from chordwood.learning.inference.result import InferenceOptions
from chordwood.learning.inference.selection import Method, Structure, run_inference, select_structure
from chordwood.learning.models.factory import resolve_prior_strength
from chordwood.learning.posterior import Posterior
from chordwood.learning.prior import create_prior
from chordwood.utils.validation import require_choice

type ModelName = Literal["auto", "copula", "gaussian", "discrete"]
type ColumnNames = Hashable | Iterable[Hashable]
type Pairs = Iterable[tuple[Hashable, Hashable]]


def learn(
    data: pandas.DataFrame | ArrayLike | Covariance,
    *,
    structure: Structure | Literal["auto"] = "auto",
    model: ModelName = "auto",
    variable_types: Mapping[Hashable, VariableType | Sequence[Hashable]] | None = None,
    missing: Literal["model", "drop"] = "model",
    exclude: ColumnNames = (),
    adjust_for: ColumnNames = (),
    edge_prior: ArrayLike | None = None,
    prior_strength: float | None = None,
    max_treewidth: int | None = None,
    required: Pairs = (),
    forbidden: Pairs = (),
    method: Method = "auto",
    effort: float = 1.0,
    rng: Seed = None,
    workers: Workers = None,
    progress: bool = False,
) -> Posterior:
    """Compute the posterior probability of each edge of a table's conditional independence graph.

    By default the posterior covers all undirected graphs, under a Gaussian copula that accepts continuous,
    ordinal and nominal columns with missing cells. Markov chains run until they converge or exhaust
    `effort`, in which case a `ConvergenceWarning` is issued.

    Args:
        data: A pandas or Polars frame or a 2-D array, with one column per variable, or a `Covariance`.
        structure: `"general"`, `"decomposable"` (chordal), `"forest"` or `"tree"`. `"auto"` is
            `"decomposable"` with `max_treewidth`, `method="exact"` or the discrete model, else `"general"`.
        model: `"copula"`, `"gaussian"` or `"discrete"`. `"auto"` is `"gaussian"` for a `Covariance`,
            `"discrete"` if every variable is categorical and one has over 20 levels, and else `"copula"`.
        variable_types: Overrides the inferred type of a column with `"continuous"`, `"ordinal"`,
            `"nominal"`, or its levels in order.
        missing: `"model"` treats missing cells as missing at random, and `"drop"` keeps complete rows only.
            The discrete model and `method="exact"` always drop incomplete rows, with a `DataWarning`.
        exclude: Columns to drop.
        adjust_for: Columns to regress out, on the latent scale. They may be categorical.
        edge_prior: The probability of an edge, or a p × p array of them, before conditioning on the structure
            and on a positive-definite precision matrix, which both lower it. By default it is learned for
            general graphs, and min(1/2, 2/(p-1)) otherwise.
        prior_strength: The weight of the parameter prior, in rows. The default is 1 for general graphs, 3 for
            other structures, and chosen by marginal likelihood for the discrete model.
        max_treewidth: The size of the largest permitted clique, minus one.
        required: Pairs of variables that must be adjacent.
        forbidden: Pairs of variables that must not be adjacent.
        method: `"exact"`, `"mcmc"` or `"auto"`.
        effort: Scales the work budget of the chains. At 1 it is about a minute on two cores.
        rng: A seed or a NumPy generator.
        workers: The maximum number of threads (None or -1 for all cores), or any
            `concurrent.futures.Executor`. The result does not depend on it.
        progress: Show a progress bar on standard error while chains run.

    Examples:
        >>> import numpy as np
        >>> steps = np.random.default_rng(0).normal(size=(500, 4))
        >>> posterior = learn(steps.cumsum(axis=1), rng=0)  # Each column depends on the previous one.
        >>> posterior.converged, posterior.best_graph.edges.tolist()
        (True, [[0, 1], [1, 2], [2, 3]])
    """
    require_choice("structure", structure, ("auto", *get_args(Structure.__value__)))
    require_choice("missing", missing, ("model", "drop"))
    require_choice("model", model, get_args(ModelName.__value__))
    require_choice("method", method, get_args(Method.__value__))
    if not isinstance(effort, numbers.Real) or not 0 < float(effort) < math.inf:
        raise InputError(f"effort must be a positive number, not {effort!r}")
    validate_workers(workers)
    options = InferenceOptions(make_key(rng), float(effort), workers, progress)
    table = prepare_table(
        data, model, exclude, adjust_for, variable_types, missing, is_exact=method == "exact"
    )
    structure = select_structure(structure, table.record.model, method, max_treewidth)
    is_general = structure == "general"
    prior = create_prior(table.encoder, edge_prior, max_treewidth, required, forbidden, is_general=is_general)
    strength, strength_notes = resolve_prior_strength(table, prior_strength, is_general)
    result = run_inference(table, prior, strength, structure, method, options)
    if not result.convergence.converged:
        emit_warning(ConvergenceWarning(result.convergence.verdict))
    notes = [*table.record.format_notes(), _describe_structure(structure), *prior.notes, *strength_notes]
    return Posterior(table, result, structure, notes)


def _describe_structure(structure: Structure) -> str:
    if structure == "general":
        return "General structure: every undirected graph is possible."
    return (
        f"{structure.capitalize()} structure: an edge may be forced or excluded by this restriction, "
        "and not by the data."
    )
