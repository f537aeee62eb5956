"""Colors and line styles shared by the plots and the HTML report."""

from typing import Any

import numpy as np

from chordwood.utils.typing import FloatArray, IntArray

FOREGROUND_COLOR = "#22303c"
MUTED_COLOR = "#6b7885"
FAINT_COLOR = "#dde2e7"
# Blue and orange remain distinguishable under the common color vision deficiencies.
POSITIVE_COLOR = "#1f6fb2"
NEGATIVE_COLOR = "#d9601a"
UNSIGNED_COLOR = "#2a7f6f"

_BASE_PALETTE = "2a7f6f e08a2e 3b6fb6 c8474d 7fae3e 8a5fb0 d9b526 3fb0c4 d873a6 8c6239"
_GOLDEN_RATIO_CONJUGATE = (5**0.5 - 1) / 2


def compute_categorical_colors(indices: IntArray) -> FloatArray:
    """Return an RGB color per index: the base palette first, then hues spaced by the golden angle."""
    base_colors = np.frombuffer(bytes.fromhex(_BASE_PALETTE), np.uint8).reshape(-1, 3) / 255
    index = np.arange(len(base_colors), indices.max(initial=0) + 1)[:, None]
    hues = np.cos(2 * np.pi * (index * _GOLDEN_RATIO_CONJUGATE + np.array([0, 1 / 3, 2 / 3])))
    generated_colors = 0.42 + 0.2 * (index * 2**0.5 % 1) + 0.27 * hues
    return np.concatenate([base_colors, generated_colors])[indices]


def compute_edge_width(probability: Any) -> Any:
    """Return the line width of an edge as a multiple of the stroke width."""
    return 0.1 + 1.15 * probability**2


def compute_edge_opacity(probability: Any) -> Any:
    return 0.3 + 0.65 * probability
