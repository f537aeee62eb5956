"""Formatting of lists, counts and labels in messages."""

from collections.abc import Iterable


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join the reprs of the first `max_items` items, followed by the number omitted."""
    reprs = [repr(item) for item in items]
    omitted_count = len(reprs) - max_items
    return ", ".join(reprs[:max_items]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def format_count(count: int, singular_noun: str, plural: str | None = None) -> str:
    """Format `count` with its noun. `plural` defaults to `singular_noun` plus "s"."""
    return f"{count:,} {singular_noun if count == 1 else plural or singular_noun + 's'}"


def escape_control_characters(text: object) -> str:
    """Return `text` on one line, with the characters that a terminal would interpret escaped."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))
