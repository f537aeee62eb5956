"""Forests from spanning trees of an augmented graph, by rejection. All three methods are exact.

Join a root to every other vertex by an auxiliary edge of weight 1, sample a spanning tree, and drop the
auxiliary edges. A component C without the root could have been attached at any of its |C| vertices, so
accept with probability 1 / ∏|C|. In Dai's Algorithm 8 the root is a new vertex. Pinned rejection uses a
vertex of high degree instead, so that the largest component usually drops out of the product.
"""

from typing import NamedTuple, override

import numpy as np

from chordwood.core.budget import BUDGET_EXCEEDED, BudgetedSampler
from chordwood.core.streams import Stream, record_work, uniform
from chordwood.graph.components import label_subgraph_components
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.graph.topology import Topology
from chordwood.jit.decorators import dispatch_by_type, jit_callee, jit_inline, jit_kernel
from chordwood.spanning.budgeted_loop import FillRequest, SampleOutcome, fill_with_budget
from chordwood.spanning.forests.bernoulli_probabilities import compute_bernoulli_probabilities
from chordwood.spanning.laplacian.elimination import Elimination
from chordwood.spanning.trees.determinant import (
    ComponentWorkspace,
    DeterminantSampler,
    create_component_workspace,
    restore_tree,
)
from chordwood.spanning.walks.alias_table import build_alias_table
from chordwood.spanning.walks.wilson import WalkState, create_walk_state, try_grow_tree
from chordwood.utils.typing import NO_INDEX, IntArray

# Pinned rejection uses the determinant method on a graph this small, if one log-weight exceeds the others
# by so much that a walk would be slow.
_MAX_DETERMINANT_VERTICES = 300
_MAX_WALK_LOG_WEIGHT_RANGE = 8.0


class DeterminantState(NamedTuple):
    elimination: Elimination
    workspace: ComponentWorkspace
    step_count: int


class Trial(NamedTuple):
    """The tree sampler and the workspace. Auxiliary edge m + i joins the root to `attachments[i]`."""

    tree_state: WalkState | DeterminantState
    endpoints: IntArray
    attachments: IntArray
    tree: IntArray
    labels: IntArray
    component_sizes: IntArray


def _try_restore_tree(state: DeterminantState, budget: int, row: IntArray, stream: Stream) -> SampleOutcome:
    restore_tree(state.elimination, state.workspace, row, stream)
    return state.step_count, state.step_count


_try_sample_tree = dispatch_by_type({WalkState: try_grow_tree, DeterminantState: _try_restore_tree})


@jit_callee
def _is_accepted(trial: Trial, variate: float) -> bool:
    """Return whether `variate` is below 1 / ∏|C|. Each C is attached by exactly one auxiliary edge."""
    label_subgraph_components(trial.endpoints, trial.tree, trial.labels)
    trial.component_sizes[:] = 0
    for label in trial.labels:
        trial.component_sizes[label] += 1
    for edge in trial.tree:
        if edge >= len(trial.endpoints):
            variate *= trial.component_sizes[trial.labels[trial.attachments[edge - len(trial.endpoints)]]]
    return variate < 1


@jit_inline
def _try_sample_forest(trial: Trial, budget: int, row: IntArray, stream: Stream) -> SampleOutcome:
    is_accepted, trial_count, step_count = False, 0, 0
    while not is_accepted and step_count <= budget:
        _, trial_steps = _try_sample_tree(trial.tree_state, budget - step_count, trial.tree, stream)
        trial_count, step_count = trial_count + 1, step_count + trial_steps
        is_accepted = step_count <= budget and _is_accepted(trial, uniform(stream))
        record_work(stream, trial_steps)
    row[:], edge_count = NO_INDEX, 0
    for edge in trial.tree:
        if is_accepted and NO_INDEX < edge < len(trial.endpoints):
            row[edge_count] = edge
            edge_count += 1
    return trial_count if is_accepted else BUDGET_EXCEEDED, step_count


@jit_kernel
def _sample_forests(trial: Trial, request: FillRequest) -> int:
    return fill_with_budget(_try_sample_forest, trial, request)


class _AugmentedTreeSampler(BudgetedSampler):
    stat_name = "trials"
    step_cost_ns = 9.0
    hint = "its trials are too slow or nearly all rejected, so use method='auto' or method='add-drop'"

    def __init__(self, graph: Graph, root: int, uses_determinant: bool) -> None:
        super().__init__(graph.vertex_count, graph.edge_count)
        self._endpoints, self._root = graph.topology.endpoints, root
        self._attachments = np.arange(graph.vertex_count - (root < graph.vertex_count), dtype=np.int32)
        self._attachments[root:] += 1
        root_edges = np.full((len(self._attachments), 2), root, np.int32)
        root_edges[:, 1] = self._attachments
        topology = Topology(len(root_edges) + 1, np.concatenate([self._endpoints, root_edges]))
        augmented_graph = wrap_topology(
            topology, np.concatenate([graph.log_weights, np.zeros(len(root_edges))])
        )
        self._tables = (
            DeterminantSampler(augmented_graph) if uses_determinant else build_alias_table(augmented_graph)[0]
        )

    @override
    def try_fill_samples(
        self, buffer: IntArray, stats: IntArray, stream: Stream, continue_on_failure: bool
    ) -> int:
        tables, vertex_count = self._tables, len(self._attachments) + 1
        state: WalkState | DeterminantState
        if isinstance(tables, DeterminantSampler):
            step_count = int(tables.cost / self.step_cost_ns)
            state = DeterminantState(tables.elimination, create_component_workspace(vertex_count), step_count)
        else:
            state = create_walk_state(tables, np.array([self._root]))
        trial = Trial(state, self._endpoints, self._attachments, *np.empty((3, vertex_count), np.int32))
        return _sample_forests(trial, (self.budget, continue_on_failure, buffer, stats, stream))


class PinnedRejectionSampler(_AugmentedTreeSampler):
    method = "pinned-rejection"

    def __init__(self, graph: Graph) -> None:
        # Summing w / (1 + w), and not w, keeps one heavy edge from making a leaf the root.
        probabilities, log_weights = (
            graph.get_cached_value(compute_bernoulli_probabilities),
            graph.log_weights,
        )
        root = int(np.bincount(graph.topology.endpoints.ravel(), probabilities.repeat(2)).argmax())
        is_walk_slow = log_weights.max() > _MAX_WALK_LOG_WEIGHT_RANGE + max(log_weights.min(), 0)
        super().__init__(graph, root, graph.vertex_count <= _MAX_DETERMINANT_VERTICES and bool(is_walk_slow))


class TreeRejectionSampler(_AugmentedTreeSampler):
    method = "tree-rejection"

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph, graph.vertex_count, uses_determinant=False)


class DeterminantRejectionSampler(_AugmentedTreeSampler):
    method = "determinant-rejection"

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph, graph.vertex_count, uses_determinant=True)
