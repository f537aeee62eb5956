"""The prior over graphs: the odds of each edge, and the constraints."""

import numbers
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas

from chordwood.errors import InputError
from chordwood.graph.labels import index_labels
from chordwood.learning.data.columns import resolve_name
from chordwood.learning.data.encoding import TableEncoder
from chordwood.utils.text import format_count
from chordwood.utils.typing import BoolArray, FloatArray
from chordwood.utils.validation import require_integer

_DEFAULT_MEAN_DEGREE = 2
_SYMMETRY_TOLERANCE = 1e-9


@dataclass(frozen=True)
class GraphPrior:
    """The prior weight of a graph that satisfies the constraints is the product of its edges' odds.

    Attributes:
        names: The varying variables, which the arrays cover.
        log_odds: One per pair: -inf if it is forbidden, and 0 if it is required.
        required: A mask of the pairs that every graph contains.
        max_clique_size: The size of the largest permitted clique.
        learns_density: Whether free pairs have a common unknown probability, in place of `log_odds`.
        notes: A description of the prior.
    """

    names: list[Hashable]
    log_odds: FloatArray
    required: BoolArray
    max_clique_size: int
    notes: list[str]
    learns_density: bool = False

    def find_free_pairs(self) -> BoolArray:
        """Return a mask of the pairs that are neither required nor forbidden."""
        is_free = np.isfinite(self.log_odds) & ~self.required & (self.max_clique_size > 1)
        np.fill_diagonal(is_free, False)
        return is_free


def create_prior(
    encoder: TableEncoder,
    edge_prior: Any = None,
    max_treewidth: Any = None,
    required: Any = (),
    forbidden: Any = (),
    *,
    is_general: bool = False,
) -> GraphPrior:
    """Validate the arguments that define the prior, and restrict them to the varying variables."""
    names, varying = encoder.names, encoder.varying
    learns_density = is_general and edge_prior is None
    if edge_prior is None:
        edge_prior = min(0.5, _DEFAULT_MEAN_DEGREE / max(1, len(varying) - 1))
    probabilities = _validate_edge_prior(edge_prior, names)
    notes = [
        "Each pair has its own edge prior." if probabilities.ndim else f"Edge prior {probabilities:.3g}."
    ]
    if learns_density:
        notes = ["The edge density is learned from the data."]
    is_required = _build_pair_mask(required, names, "required") | (probabilities == 1)
    is_forbidden = _build_pair_mask(forbidden, names, "forbidden") | (probabilities == 0)
    _reject_pairs(is_required & is_forbidden, names, "is both required and forbidden")
    is_constant = np.ones(len(names), np.bool_)
    is_constant[varying] = False
    _reject_pairs(
        is_required & is_constant, names, "is required, but a constant variable cannot have an edge"
    )
    with np.errstate(divide="ignore"):
        log_odds = np.where(is_forbidden, -np.inf, np.log(probabilities) - np.log1p(-probabilities))
    log_odds[is_required] = 0
    np.fill_diagonal(log_odds, 0)
    for mask, adjective in (is_required, "required"), (is_forbidden, "forbidden"):
        if mask.any():
            notes.append(f"{format_count(int(mask.sum()) // 2, 'edge')} {adjective}.")
    max_clique_size = len(varying)
    if max_treewidth is not None:
        max_clique_size = min(max_clique_size, require_integer("max_treewidth", max_treewidth) + 1)
        notes.append(f"Treewidth at most {max_treewidth}.")
    if is_constant.any():
        block = np.ix_(varying, varying)
        log_odds, is_required = log_odds[block], is_required[block]
    return GraphPrior(
        [names[index] for index in varying], log_odds, is_required, max_clique_size, notes, learns_density
    )


def _validate_edge_prior(edge_prior: Any, names: list[Hashable]) -> Any:
    """Return a NumPy scalar, or a symmetric matrix."""
    if isinstance(edge_prior, numbers.Real):
        if not 0 < float(edge_prior) < 1:
            raise InputError(f"edge_prior must be strictly between 0 and 1, not {edge_prior!r}")
        return np.float64(edge_prior)
    if isinstance(edge_prior, pandas.DataFrame) and {*names} <= {*edge_prior.columns} & {*edge_prior.index}:
        edge_prior = edge_prior.loc[names, names]
    try:
        matrix = np.array(edge_prior, np.float64)
    except TypeError, ValueError:
        matrix = np.empty(0)
    if matrix.shape != (len(names), len(names)):
        raise InputError(
            f"edge_prior must be a number, or a {len(names)} × {len(names)} array "
            "with a row and a column per variable"
        )
    np.fill_diagonal(matrix, 0.5)
    _reject_pairs(~((matrix >= 0) & (matrix <= 1)), names, "has an edge_prior that is not between 0 and 1")
    _reject_pairs(
        np.abs(matrix - matrix.T) > _SYMMETRY_TOLERANCE,
        names,
        "has two values in edge_prior, which must be symmetric",
    )
    return (matrix + matrix.T) / 2


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _build_pair_mask(pairs: Any, names: list[Hashable], parameter: str) -> BoolArray:
    mask, name_index = np.zeros((len(names), len(names)), np.bool_), index_labels(names)
    for pair in () if pairs is None else pairs if _is_collection(pairs) else [pairs]:
        endpoints = list(pair) if _is_collection(pair) else []
        if len(endpoints) != 2:
            raise InputError(f"{parameter} must list pairs of variables, as in [('a', 'b')], not {pair!r}")
        u, v = (name_index[resolve_name(name, name_index, parameter)] for name in endpoints)
        if u == v:
            raise InputError(f"{parameter} pairs {names[u]!r} with itself")
        mask[u, v] = mask[v, u] = True
    return mask


def _reject_pairs(is_invalid: BoolArray, names: list[Hashable], reason: str) -> None:
    if is_invalid.any():
        u, v = np.argwhere(is_invalid)[0]
        raise InputError(f"the pair ({names[u]!r}, {names[v]!r}) {reason}")
