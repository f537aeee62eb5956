"""The plain-text summary."""

import io
import sys
import textwrap

from rich.console import Console
from rich.table import Column, Table

from chordwood.learning.reporting.summary import PosteriorSummary

_LINE_WIDTH = 100


def render_text(summary: PosteriorSummary, max_edge_count: int) -> str:
    (edge_heading, *value_headings), *rows = summary.format_top_edges(max_edge_count)
    table = Table(
        edge_heading,
        *(Column(heading, justify="right") for heading in value_headings),
        box=None,
        padding=(0, 0, 0, 2),
    )
    for row in rows:
        table.add_row(*row)
    table_text = io.StringIO()
    # Without markup and emoji codes, variable names are printed verbatim.
    Console(
        file=table_text, width=sys.maxsize, markup=False, emoji=False, color_system=None, force_jupyter=False
    ).print(table)
    notes = (
        textwrap.fill(note, _LINE_WIDTH, initial_indent="  - ", subsequent_indent="    ")
        for note in summary.notes
    )
    sections = [
        textwrap.fill(summary.verdict, _LINE_WIDTH),
        textwrap.fill(summary.format_overview(), _LINE_WIDTH),
        "Strongest edges\n" + table_text.getvalue().rstrip(),
        "\n".join(["Data and prior", *notes]),
    ]
    return "\n\n".join(sections)
