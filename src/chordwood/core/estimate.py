"""`Guarantee` and `Estimate`."""

import enum
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from chordwood.numeric.autocorrelation import estimate_autocorrelation_time
from chordwood.utils.typing import FloatArray


class Guarantee(enum.StrEnum):
    """The accuracy guarantee of a result.

    Attributes:
        EXACT: Independent samples from the stated distribution, or a computed value, up to rounding.
        CERTIFIED: Independent samples within total variation distance 2⁻⁵³ of the distribution, or a value
            that the same bound puts within rounding error of the true one.
        MONTE_CARLO: Correlated samples or an estimate, with standard errors or diagnostics.
    """

    EXACT = "exact"
    CERTIFIED = "certified"
    MONTE_CARLO = "monte-carlo"

    @override
    def __repr__(self) -> str:
        return repr(self.value)


def get_weakest_guarantee(*guarantees: Guarantee) -> Guarantee:
    """Return the guarantee of a result that combines parts with these `guarantees`."""
    return max(guarantees, key=list(Guarantee).index, default=Guarantee.EXACT)


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A number or an array with its accuracy. `float(estimate)` and `np.asarray(estimate)` give the value.

    Attributes:
        value: The number or array.
        stderr: Its standard error, of the same shape. Zero unless the guarantee is `"monte-carlo"`.
        guarantee: A `Guarantee`.
    """

    value: Any
    stderr: Any
    guarantee: Guarantee

    @classmethod
    def exact(cls, value: float | FloatArray) -> Estimate:
        """Wrap a value that has no sampling error."""
        if isinstance(value, np.ndarray):
            return cls(value, np.zeros_like(value), Guarantee.EXACT)
        return cls(float(value), 0.0, Guarantee.EXACT)

    def __float__(self) -> float:
        return float(self.value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype, copy=copy)

    @override
    def __repr__(self) -> str:
        has_stderr = self.guarantee == Guarantee.MONTE_CARLO
        if np.ndim(self.value) == 0:
            text = f"{self.value:.7g} ± {self.stderr:.2g}" if has_stderr else f"{self.value:.12g}"
        else:
            text = np.array2string(self.value, precision=4, threshold=8, prefix="Estimate(")
            text += f" ± {np.max(self.stderr, initial=0):.2g} at most" if has_stderr else ""
        return f"Estimate({text}, {self.guarantee})"


def estimate_mean(values: FloatArray, *, correlated: bool) -> Estimate:
    """Average over axis 0. The standard error of a single value is infinite."""
    sample_count, mean = len(values), values.mean(axis=0)
    if sample_count == 1:
        variance = np.full_like(mean, np.inf)
    else:
        variance = values.var(axis=0, ddof=1) / sample_count
        if correlated:
            variance = variance * estimate_autocorrelation_time(values)
    stderr = np.sqrt(variance)
    if values.ndim == 1:
        return Estimate(float(mean), float(stderr), Guarantee.MONTE_CARLO)
    return Estimate(mean, stderr, Guarantee.MONTE_CARLO)
