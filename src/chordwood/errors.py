"""Exception and warning classes."""

import os
import warnings
from collections.abc import Hashable, Sequence
from typing import override

_MAX_CYCLE_LABELS = 12


class ChordwoodError(Exception):
    """Base class of all Chordwood exceptions."""


class InputError(ChordwoodError, ValueError):
    """An invalid argument or input file. The message names the cause."""


class InputTypeError(InputError, TypeError):
    """An argument of an unsupported type."""


class InputFileNotFoundError(InputError, FileNotFoundError):
    """An input file that does not exist."""


class LimitError(ChordwoodError):
    """A request that exceeds a documented limit. The message names an alternative."""


class NotChordalError(InputError):
    """A graph that is not chordal. `cycle` holds the labels of a chordless cycle, in order."""

    def __init__(self, cycle: Sequence[Hashable]) -> None:
        super().__init__(list(cycle))
        self.cycle = list(cycle)

    @override
    def __str__(self) -> str:
        labels = " - ".join(map(repr, self.cycle[:_MAX_CYCLE_LABELS]))
        suffix = " - ..." if len(self.cycle) > _MAX_CYCLE_LABELS else ""
        return f"the graph is not chordal: chordless cycle of {len(self.cycle)} vertices: {labels}{suffix}"


class ChordwoodWarning(UserWarning):
    """Base class of all Chordwood warnings."""


class ConvergenceWarning(ChordwoodWarning):
    """Markov chains failed their convergence diagnostics."""


class DataWarning(ChordwoodWarning):
    """Input was dropped or reinterpreted, or an output format cannot store part of a result."""


def emit_warning(warning: ChordwoodWarning) -> None:
    """Issue `warning`, attributed to the first stack frame outside the package."""
    warnings.warn(warning, skip_file_prefixes=(os.path.dirname(__file__) + os.sep,))
