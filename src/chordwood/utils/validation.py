"""Validation of scalar arguments."""

import operator
from collections.abc import Collection
from typing import Any

from chordwood.errors import InputError, InputTypeError


def require_integer(name: str, value: Any, minimum: int = 0) -> int:
    """Return the argument `name` as an `int` of at least `minimum`."""
    is_integer = hasattr(value, "__index__") and not isinstance(value, bool)
    if not is_integer or value < minimum:
        error_class = InputError if is_integer else InputTypeError
        raise error_class(f"{name} must be an integer of at least {minimum}, not {value!r}")
    return operator.index(value)


def require_choice[Choice: str](name: str, value: Any, choices: Collection[Choice]) -> Choice:
    """Return the argument `name` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value  # type: ignore[return-value]
