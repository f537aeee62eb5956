"""Tuning the exact sampler for a fixed edge count.

One edge weight suffices while the edge count is unimodal. Between tree-like graphs and graphs with one
large clique it is bimodal, and intermediate counts are almost never proposed. The support is then stratified
by maximum clique size until a pilot run has an adequate acceptance rate.
"""

import math

import numpy as np

from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.recursive.sampler import RecursiveSampler
from chordwood.chordal.recursive.strata import Stratum, sum_log_masses, tune_stratum
from chordwood.core.budget import BUDGET_EXCEEDED
from chordwood.core.streams import PILOT_KEY, open_stream

# These constants select the strata, so a change alters the seeded samples, though not their distribution.
_PILOT_SAMPLE_COUNT = 4
_BASE_PILOT_TRIALS, _PILOT_TRIALS_PER_SQRT_EDGE = 300, 30
_PILOT_BUDGET_MARGIN = 3
_MAX_BISECTIONS = 12
_INITIAL_STEP, _REFINEMENT_STEP = 0.5, 0.1


def tune_sampler(constraints: ChordalConstraints) -> RecursiveSampler:
    """Return a sampler whose strata depend on `constraints` only."""
    max_trials = _BASE_PILOT_TRIALS + _PILOT_TRIALS_PER_SQRT_EDGE * math.isqrt(constraints.edge_count or 0)
    strata = best_strata = [tune_stratum(constraints, 1, constraints.max_clique_size, 0.0, _INITIAL_STEP)]
    mean_trials = _estimate_mean_trials(constraints, strata, max_trials)
    for _ in range(_MAX_BISECTIONS):
        dominant_stratum = max(strata, key=lambda stratum: stratum.log_mass)
        low_size, high_size = dominant_stratum.min_clique_size, dominant_stratum.max_clique_size
        if low_size == high_size or mean_trials < max_trials / _PILOT_BUDGET_MARGIN:
            break
        strata, midpoint = (
            [stratum for stratum in strata if stratum is not dominant_stratum],
            (low_size + high_size) // 2,
        )
        strata += [
            tune_stratum(constraints, min_size, max_size, dominant_stratum.log_edge_weight, _REFINEMENT_STEP)
            for min_size, max_size in ((low_size, midpoint), (midpoint + 1, high_size))
            if not constraints.limit_clique_size(max_size).is_empty
        ]
        if sum_log_masses(strata) < sum_log_masses(best_strata):
            best_strata, mean_trials = strata, _estimate_mean_trials(constraints, strata, max_trials)
    return RecursiveSampler(constraints, best_strata, mean_trials)


def _estimate_mean_trials(constraints: ChordalConstraints, strata: list[Stratum], max_trials: int) -> float:
    """Return the mean trial count of a pilot run, or `max_trials` if any one sample exceeds that."""
    sampler = RecursiveSampler(constraints, strata)
    sampler.budget = max_trials
    buffer = np.empty((_PILOT_SAMPLE_COUNT, sampler.width), np.int32)
    trial_counts = np.zeros(_PILOT_SAMPLE_COUNT, np.int64)
    sampler.try_fill_samples(buffer, trial_counts, open_stream(PILOT_KEY), continue_on_failure=False)
    return max_trials if BUDGET_EXCEEDED in trial_counts else float(trial_counts.mean())
