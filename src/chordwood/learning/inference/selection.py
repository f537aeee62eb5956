"""Selection of the inference function for a structure and a method."""

import copy
from typing import Literal, cast

import numpy as np

from chordwood.errors import InputError, LimitError
from chordwood.graph.graph import create_indexed_graph
from chordwood.learning.data.preparation import PreparedTable
from chordwood.learning.inference.exact.fit import MAX_EXACT_VARIABLES, fit_exact
from chordwood.learning.inference.result import InferenceOptions, InferenceResult
from chordwood.learning.models.base import Model
from chordwood.learning.models.factory import create_model
from chordwood.learning.models.gaussian_data import create_gaussian_data
from chordwood.learning.prior import GraphPrior
lazy from chordwood.chordal.clique_tree import clique_tree, is_chordal
lazy from chordwood.learning.inference.general.fit import fit_general
lazy from chordwood.learning.inference.restricted.fit import fit_restricted
lazy from chordwood.learning.inference.spanning.fit import fit_spanning
lazy from chordwood.learning.inference.tempering.fit import fit_tempered

type Structure = Literal["general", "decomposable", "forest", "tree"]
type Method = Literal["auto", "exact", "mcmc"]

# Up to this size the exact posterior takes a few seconds and under 500 MB.
MAX_AUTO_EXACT_VARIABLES = 15
MAX_TEMPERED_VARIABLES = 500
_MAX_ENUMERATED_VARIABLES = frozendict(auto=MAX_AUTO_EXACT_VARIABLES, exact=MAX_EXACT_VARIABLES, mcmc=1)


def select_structure(structure: str, model: str, method: Method, max_treewidth: int | None) -> Structure:
    """Resolve `"auto"`, and reject the arguments that general graphs do not support."""
    conflicts = {
        "max_treewidth": max_treewidth is not None,
        'method="exact"': method == "exact",
        'model="discrete"': model == "discrete",
    }
    conflict = next((argument for argument, is_set in conflicts.items() if is_set), None)
    if structure == "general" and conflict:
        raise InputError(f'structure="general" does not support {conflict}; use structure="decomposable"')
    return cast(Structure, structure) if structure != "auto" else "decomposable" if conflict else "general"


def run_inference(
    table: PreparedTable,
    prior: GraphPrior,
    prior_strength: float,
    structure: Structure,
    method: Method,
    options: InferenceOptions,
) -> InferenceResult:
    if structure == "forest":
        prior = copy.replace(prior, max_clique_size=min(2, prior.max_clique_size))
    if table.record.model == "discrete":
        return fit_scored_model(create_model(table, prior_strength), prior, structure, method, options)
    data = create_gaussian_data(table)
    if not prior.find_free_pairs().any() and not prior.required.any() and structure != "tree":
        # The empty graph is the only one, so latent values cannot affect the result.
        prior, data = copy.replace(prior, max_clique_size=1), data._replace(latent=None)
    elif structure == "general":
        return fit_general(data, prior_strength, prior, options)
    if data.latent is None or len(prior.names) == 1:
        return fit_scored_model(create_model(table, prior_strength, data), prior, structure, method, options)
    if structure != "tree" and prior.max_clique_size > 2:
        _check_chain_support(prior)
    return fit_restricted(data, prior_strength, prior, options, is_tree=structure == "tree")


def fit_scored_model(
    model: Model, prior: GraphPrior, structure: Structure, method: Method, options: InferenceOptions
) -> InferenceResult:
    variable_count = len(prior.names)
    if variable_count <= _MAX_ENUMERATED_VARIABLES[method] and (structure != "tree" or variable_count == 1):
        return fit_exact(model, prior, options)
    if structure == "tree" or prior.max_clique_size <= 2:
        return fit_spanning(model, prior, options, is_tree=structure == "tree", method=method)
    if method == "exact":
        raise LimitError(
            f'method="exact" supports at most {MAX_EXACT_VARIABLES} variables, but data has '
            f'{variable_count:,}; use method="auto", or structure="tree", which is exact at any size'
        )
    if method == "auto" and variable_count <= MAX_EXACT_VARIABLES and not _has_chordal_requirements(prior):
        return fit_exact(model, prior, options)
    _check_chain_support(prior)
    return fit_tempered(model, prior, options)


def _check_chain_support(prior: GraphPrior) -> None:
    """Raise unless the Markov chain on decomposable graphs can run under this prior."""
    if len(prior.names) > MAX_TEMPERED_VARIABLES:
        raise LimitError(
            f'structure="decomposable" supports at most {MAX_TEMPERED_VARIABLES} variables, but data has '
            f'{len(prior.names):,}; use structure="general" or structure="forest", or exclude variables'
        )
    if not _has_chordal_requirements(prior):
        raise InputError(
            "the required edges contain a chordless cycle, which makes the Markov chain reducible; require a "
            'chord too, use structure="general", '
            f'or use method="exact" on at most {MAX_EXACT_VARIABLES} variables'
        )


def _has_chordal_requirements(prior: GraphPrior) -> bool:
    """Return whether the required edges form a chordal graph. Raise if it exceeds the treewidth bound."""
    if not prior.required.any():
        return True
    graph = create_indexed_graph(np.argwhere(np.triu(prior.required)), prior.names)
    if not is_chordal(graph):
        return False
    if (treewidth := clique_tree(graph).treewidth) >= prior.max_clique_size:
        raise InputError(
            f"the required edges have treewidth {treewidth}, "
            f"which exceeds max_treewidth={prior.max_clique_size - 1}"
        )
    return True
