"""The mixing-time bound and the choice of data structure, shared by the add-drop chains.

Both chains are the down-up walk of Anari, Liu, Oveis Gharan, Vinzant and Vuong (2021) on a strongly
log-concave distribution of some degree r. By Cryan, Guo and Mousa (2021), a step contracts the relative
entropy by the factor 1 - 1/r. From the mode that entropy is at most m ln 2, and Pinsker's inequality
converts it to a total variation distance.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, override

import numpy as np

from chordwood.core.estimate import Guarantee
from chordwood.core.sampler import MarkovChain, Sampler
from chordwood.core.streams import PILOT_KEY, Stream, open_stream
from chordwood.graph.graph import Graph
from chordwood.spanning.dynamic.dispatch import DynamicForest
from chordwood.spanning.dynamic.link_cut import create_link_cut_forest
from chordwood.spanning.dynamic.parent_pointer import create_pointer_forest
from chordwood.spanning.dynamic.resistances import compute_resistances
from chordwood.spanning.parents import RootedForest, root_forest
from chordwood.utils.typing import IntArray

# The total variation distance that a certified sample may have from its distribution.
TOLERANCE = 2.0**-53
# The cost that `record_work` charges for a step, apart from the path that it traverses.
OPERATIONS_PER_STEP = 20

# A change to the constants below alters seeded output.
# Link-cut trees are faster once the mean path that a step traverses is longer than this.
_MAX_POINTER_PATH_LENGTH = 250
_TYPICAL_SWEEP_COUNT = 80.0
_STEP_NS, _MEASURED_STEP_NS, _POINTER_NS = 20.0, 30.0, 2.0
_PILOT_SWEEPS, _ROUNDS_PER_SWEEP = 3, 16
# The pilot stops early if the mean path length so far exceeds its limit by this factor.
_EARLY_STOP_FACTOR = 4


def compute_mixing_steps(degree: int, edge_count: int, tolerance: float) -> int:
    """Return the number of steps after which the chain is within `tolerance` of its distribution."""
    return math.ceil(degree * math.log(edge_count * math.log(2) / (2 * tolerance**2))) if degree else 0


def estimate_down_up_ns(degree: int, vertex_count: int, *, has_long_paths: bool = True) -> float:
    """Return the cost of a certified sample, without running a pilot."""
    long_length = min(math.sqrt(vertex_count), _MAX_POINTER_PATH_LENGTH)
    path_length = long_length if has_long_paths else math.log2(vertex_count + 1)
    return _TYPICAL_SWEEP_COUNT * degree * (_STEP_NS + _POINTER_NS * path_length)


class DownUpSampler(Sampler):
    """Independent samples, each from its own run of `step_count` steps that starts at the mode."""

    method = "add-drop"
    guarantee = Guarantee.CERTIFIED
    stat_name = "steps"
    # The kernel `(state, restart_count, step_count, buffer, stream)`. It writes each row after `step_count`
    # more steps, and returns to the state's `start` before each of the first `restart_count` rows.
    run_chain: Callable[..., None]

    def __init__(self, graph: Graph, degree: int, mode: IntArray, tolerance: float) -> None:
        self.width, self.degree, self.edges = graph.vertex_count, degree, compute_resistances(graph)
        self._start = root_forest(graph.topology.endpoints, mode)
        self.step_count = compute_mixing_steps(degree, graph.edge_count, tolerance)
        self.uses_link_cut, self.cost = False, estimate_down_up_ns(degree, self.width)
        if self.width > 2 * _MAX_POINTER_PATH_LENGTH and degree:
            path_length = self._measure_path_length()
            self.uses_link_cut = path_length > _MAX_POINTER_PATH_LENGTH
            step_ns = _MEASURED_STEP_NS + _POINTER_NS * min(path_length, _MAX_POINTER_PATH_LENGTH)
            self.cost = self.step_count * step_ns

    @abstractmethod
    def create_state(self, forest: DynamicForest, start: RootedForest) -> Any:
        """Return the `state` argument of `run_chain`."""

    def create_forest(self) -> DynamicForest:
        if self.uses_link_cut:
            return create_link_cut_forest(self.width, self.edges)
        return create_pointer_forest(self.width)

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        state = self.create_state(self.create_forest(), self._start)
        self.run_chain(state, len(buffer), self.step_count, buffer, stream)
        stats[:] = self.step_count

    def _measure_path_length(self) -> float:
        """Return the mean number of pointers that a step traverses in a short pilot run."""
        forest, buffer = create_pointer_forest(self.width), np.empty((1, self.width), np.int32)
        state, stream = self.create_state(forest, self._start), open_stream(PILOT_KEY)
        max_rounds, step_count = _ROUNDS_PER_SWEEP * _PILOT_SWEEPS, self.degree // _ROUNDS_PER_SWEEP + 1
        for round_count in range(1, max_rounds + 1):
            self.run_chain(state, int(round_count == 1), step_count, buffer, stream)
            allowed_rounds = min(max_rounds, _EARLY_STOP_FACTOR * round_count)
            if forest.operation_count[0] > _MAX_POINTER_PATH_LENGTH * step_count * allowed_rounds:
                break
        return forest.operation_count[0] / (step_count * round_count)


class DownUpChain(MarkovChain):
    """One run of the chain, recorded every `thin` steps."""

    method = "add-drop"

    def __init__(self, sampler: DownUpSampler, start_row: IntArray, thin: int | None) -> None:
        start = root_forest(sampler.edges.endpoints, start_row)
        self._state, self._restart_count = sampler.create_state(sampler.create_forest(), start), 1
        self._thin = thin if thin is not None and sampler.degree else sampler.degree
        self._sampler, self.width = sampler, sampler.width
        self.cost = sampler.width + sampler.cost * self._thin / max(sampler.step_count, 1)

    @override
    def record_states(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        self._sampler.run_chain(self._state, self._restart_count, self._thin, buffer, stream)
        self._restart_count *= not len(buffer)
