"""Continuous random variates for kernels."""

import math

from chordwood.core.streams import Stream, uniform
from chordwood.jit.decorators import jit_callee

# The initial interval of a slice, in standard deviations of the Gaussian factor.
_SLICE_WIDTH = 8.0


@jit_callee
def sample_normal(stream: Stream) -> float:
    """Return a standard normal variate, by the ratio-of-uniforms method with Leva's (1992) squeeze."""
    while True:
        u, v = 1 - uniform(stream), 1.7156 * (uniform(stream) - 0.5)
        x, y = u - 0.449871, abs(v) + 0.386595
        quadratic = x * x + y * (0.196 * y - 0.25472 * x)
        if quadratic < 0.27597 or (quadratic < 0.27846 and v * v <= -4 * u * u * math.log(u)):
            return v / u


@jit_callee
def sample_gamma(stream: Stream, shape: float) -> float:
    """Return a Gamma(shape, 1) variate, by the method of Marsaglia and Tsang (2000)."""
    scale = 1.0
    if shape < 1:
        scale, shape = (1 - uniform(stream)) ** (1 / shape), shape + 1
    offset = shape - 1 / 3
    while True:
        normal = sample_normal(stream)
        cube = (1 + normal / math.sqrt(9 * offset)) ** 3
        if cube > 0 and math.log(1 - uniform(stream)) < normal**2 / 2 + offset * (1 - cube + math.log(cube)):
            return scale * offset * cube


@jit_callee
def sample_displacement(
    stream: Stream, slope: float, curvature: float, lower: tuple[float, float], upper: tuple[float, float]
) -> float:
    """Take a slice sampling step (Neal, 2003) from 0 on a log-concave density, and return the new point.

    With `lower = (a, j)` and `upper = (b, k)`, the density on -a < t < b is proportional to
    exp(-slope t - curvature t²/2) (1 + t/a)^j (1 - t/b)^k. The bounds may be infinite.
    """
    width = _SLICE_WIDTH / math.sqrt(curvature)
    start = -width * uniform(stream)
    start, stop, log_height = (
        max(start, -lower[0]),
        min(start + width, upper[0]),
        math.log(1 - uniform(stream)),
    )
    while True:
        point = start + (stop - start) * uniform(stream)
        log_density = lower[1] * math.log1p(point / lower[0]) + upper[1] * math.log1p(-point / upper[0])
        if log_density - point * (slope + curvature * point / 2) >= log_height:
            return point
        if not abs(point) > 0:  # NaN input must not hang.
            return 0.0
        start, stop = (point, stop) if point < 0 else (start, point)
