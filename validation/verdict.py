"""The result of one validation check.

A part of the validation is a module with a generator `run_checks()`. It may also print tables.
"""

import enum
from dataclasses import dataclass

from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE


class Outcome(enum.StrEnum):
    PASS = "pass"
    KNOWN_DEVIATION = "known deviation"
    FAIL = "FAIL"


@dataclass
class Verdict:
    """A check, its measurement as text, and whether it met its criterion.

    Attributes:
        deviation_reason: The documented cause of a miss. It makes the miss a known deviation, not a failure.
    """

    check: str
    measured: str
    passed: bool
    deviation_reason: str | None = None

    @property
    def outcome(self):
        if self.passed:
            return Outcome.PASS
        return Outcome.KNOWN_DEVIATION if self.deviation_reason else Outcome.FAIL

    def format_outcome(self):
        """Return the outcome as Markdown, in bold unless the check passed."""
        if self.passed:
            return str(self.outcome)
        return f"**{self.outcome}**" + (f": {self.deviation_reason}" if self.deviation_reason else "")


def check_distribution(check, p_value, sample_count):
    """Return the verdict of a chi-square test on a sampler that should be correct."""
    return Verdict(check, f"p = {p_value:.2g}, {sample_count:,} samples", p_value > MIN_P_VALUE)


def check_negative_control(check, p_value, sample_count):
    """Return the verdict of the same test on an incorrect sampler, which shows that the test has power."""
    measurement = f"p = {p_value:.2g}, {sample_count:,} samples"
    return Verdict(f"{check} is rejected", measurement, p_value < MAX_CONTROL_P_VALUE)
