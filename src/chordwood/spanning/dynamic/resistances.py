"""The resistances 1/w, by which the add-drop chains select the edge to drop."""

from typing import NamedTuple

import numpy as np

from chordwood.graph.graph import Graph
from chordwood.spanning.reduction import get_max_abs_log_weight, has_equal_weights
from chordwood.utils.typing import FloatArray, IntArray

EQUAL_WEIGHTS, MODERATE_WEIGHTS, EXTREME_WEIGHTS = 0, 1, 2
_MAX_MODERATE_LOG_WEIGHT = 600.0
# The result of `add_edge` if the new edge closes no cycle.
NO_CYCLE = -1


class EdgeResistances(NamedTuple):
    """If `weight_range` is EXTREME_WEIGHTS, only `log_resistances` is accurate along a cycle."""

    endpoints: IntArray
    log_resistances: FloatArray
    resistances: FloatArray
    weight_range: int


def compute_resistances(graph: Graph) -> EdgeResistances:
    log_resistances = -graph.log_weights
    resistances = np.exp(np.minimum(log_resistances, _MAX_MODERATE_LOG_WEIGHT))
    is_moderate = get_max_abs_log_weight(graph) < _MAX_MODERATE_LOG_WEIGHT
    unequal_range = MODERATE_WEIGHTS if is_moderate else EXTREME_WEIGHTS
    weight_range = EQUAL_WEIGHTS if has_equal_weights(graph) else unequal_range
    return EdgeResistances(graph.topology.endpoints, log_resistances, resistances, weight_range)
