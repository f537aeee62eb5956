"""Human-readable tables for a terminal."""

from collections.abc import Iterable, Sequence
from itertools import islice

lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from chordwood.utils.text import escape_control_characters

MAX_TABLE_ROWS = 20
# More than fit on a terminal line.
_MAX_JOINED_ITEMS = 100


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], row_count: int, noun: str) -> None:
    """Print the first of `row_count` rows. Text columns are truncated to fit the terminal."""
    visible_rows = list(islice(rows, MAX_TABLE_ROWS))
    table = Table(box=None, pad_edge=False)
    for header, value in zip(headers, visible_rows[-1] if visible_rows else headers, strict=True):
        is_numeric = isinstance(value, int | float)
        # Rich shrinks the wrappable columns first, so numbers stay complete.
        table.add_column(header, justify="right" if is_numeric else "left", no_wrap=is_numeric)
    for row in visible_rows:
        table.add_row(*map(_format_cell, row))
    Console(color_system=None).print(table)
    if row_count > len(visible_rows):
        print(
            f"The first {len(visible_rows)} of {row_count:,} {noun}. For all of them, use -o FILE or a pipe."
        )


def _format_cell(value: object) -> Text:
    """Return a `Text`, because Rich would interpret markup and emoji codes in a `str`."""
    text = f"{value:.4f}" if isinstance(value, float) else escape_control_characters(value)
    return Text(text, no_wrap=True)


def join_items(items: Iterable[object], separator: str = ", ") -> str:
    """Join enough of `items` to fill a table cell."""
    return separator.join(map(str, islice(items, _MAX_JOINED_ITEMS)))
