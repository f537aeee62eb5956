"""Proposals for the exact sampler, stratified by the size of the maximum clique.

Without a fixed edge count, one stratum covers the support. With one, rejecting other edge counts gives the
correct distribution at any edge weight, so each stratum uses the weight that minimizes its rejections.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.recursive.generating_functions import build_series_table, compute_root_weights
from chordwood.numeric.power_series import SeriesTable
from chordwood.utils.typing import FloatArray, IntArray

# A tuned stratum requires at most exp(_TOLERANCE) times the trials of the optimal weight.
_TOLERANCE = 0.2
# A monotone function ends the search beyond _PLATEAU_START if it decreases by under _PLATEAU_TOLERANCE.
_PLATEAU_START, _PLATEAU_TOLERANCE = 8, _TOLERANCE / 10
_MAX_LOG_WEIGHT = 64.0
_MAX_BRACKET_RATIO = 8


class Stratum(NamedTuple):
    """A proposal for the graphs whose maximum clique size is in an inclusive range."""

    min_clique_size: int
    max_clique_size: int
    log_edge_weight: float
    table: SeriesTable
    roots: IntArray  # The choices of `compute_root_weights`.
    log_weights: FloatArray  # The logarithm of each one's weight over n!, relative to one accepted graph.

    @property
    def log_mass(self) -> float:
        return float(np.logaddexp.reduce(self.log_weights))


def sum_log_masses(strata: Sequence[Stratum]) -> float:
    return float(np.logaddexp.reduce([stratum.log_mass for stratum in strata]))


def build_stratum(constraints: ChordalConstraints, min_size: int, max_size: int, weight: float) -> Stratum:
    bounded_constraints = constraints.limit_clique_size(max_size)
    table = build_series_table(bounded_constraints, weight, min_size if min_size > 1 else None)
    roots, log_weights = compute_root_weights(table, constraints, min_size, max_size)
    log_weights -= (constraints.edge_count or 0) * math.log(weight)
    return Stratum(min_size, max_size, math.log(weight), table, roots, log_weights)


def tune_stratum(
    constraints: ChordalConstraints, min_size: int, max_size: int, initial_log_weight: float, step: float
) -> Stratum:
    """Return the stratum whose edge weight approximately minimizes its mass."""
    best_stratum: list[Stratum] = []

    def compute_log_mass(log_weight: float) -> float:
        stratum = build_stratum(constraints, min_size, max_size, math.exp(log_weight))
        best_stratum[:] = [min([*best_stratum, stratum], key=lambda candidate: candidate.log_mass)]
        return stratum.log_mass

    minimize_convex_function(compute_log_mass, initial_log_weight, step)
    return best_stratum[0]


def minimize_convex_function(function: Callable[[float], float], initial_point: float, step: float) -> float:
    """Return a point where a convex function is within `_TOLERANCE` of its minimum.

    Each evaluation builds a series table, so this stops as soon as convexity bounds the value, whereas
    SciPy's minimizers continue until they locate the point.
    """
    values = {point: function(point) for point in (initial_point, initial_point + step)}
    while True:
        points = sorted(values)
        argmin = min(points, key=values.__getitem__)
        index = points.index(argmin)
        if index in (0, len(points) - 1):
            neighbor = points[1 if index == 0 else -2]
            point = argmin + 2 * (argmin - neighbor)
            is_flat = values[neighbor] - values[argmin] < _PLATEAU_TOLERANCE
            if abs(point) > (_PLATEAU_START if is_flat else _MAX_LOG_WEIGHT):
                return argmin
        else:
            left_width, right_width = argmin - points[index - 1], points[index + 1] - argmin
            left_slope = (values[points[index - 1]] - values[argmin]) / left_width
            right_slope = (values[points[index + 1]] - values[argmin]) / right_width
            # Outside its endpoints, a secant is a lower bound on a convex function.
            if max(left_slope * right_width, right_slope * left_width) < _TOLERANCE:
                return argmin
            point = argmin + _compute_step(left_width, right_width, left_slope, right_slope)
        values[point] = function(point)


def _compute_step(left_width: float, right_width: float, left_slope: float, right_slope: float) -> float:
    """Step by parabolic interpolation or, if that gains little, shrink the wider side of the bracket."""
    curvature = (left_slope + right_slope) / (left_width + right_width)
    step = (left_slope * right_width - right_slope * left_width) / (2 * (left_slope + right_slope))
    min_step = math.sqrt(_TOLERANCE / 2 / curvature)
    min_width, max_width = sorted([left_width, right_width])
    if abs(step) > min_step and max_width < _MAX_BRACKET_RATIO * min_width:
        return step
    step = min(max_width / 2, max(min_step, math.sqrt(max_width * min_width) / 2))
    return math.copysign(step, right_width - left_width)
