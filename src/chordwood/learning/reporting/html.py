"""The self-contained HTML report, and the notebook representation."""

import importlib.metadata
import math
from typing import NamedTuple

import jinja2
import numpy as np

from chordwood.graph.topology import Topology
from chordwood.learning.reporting.summary import PosteriorSummary
from chordwood.plotting import style
from chordwood.plotting.layout.placement import (
    compute_frame_size,
    compute_layout,
    compute_stroke_width,
    format_labels,
    measure_labels,
)
from chordwood.utils.typing import IntArray

# With more pairs than the first limit, the report omits improbable ones.
_MAX_UNFILTERED_PAIRS, _MIN_LISTED_PROBABILITY, _MAX_LISTED_PAIRS = 500, 0.01, 10_000
# The layout uses the edges above the first probability, and each other variable's best above the second.
_LAYOUT_PROBABILITY, _MIN_LAYOUT_PROBABILITY = 0.5, 0.1
_NOTEBOOK_EDGE_COUNT = 10

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.filters["format_spec"] = format


class _Pair(NamedTuple):
    source: int
    target: int
    probability: float
    stderr: float
    correlation: float

    @property
    def has_sign(self) -> bool:
        return not math.isnan(self.correlation)


def render_notebook_html(summary: PosteriorSummary) -> str:
    header, *rows = summary.format_top_edges(_NOTEBOOK_EDGE_COUNT)
    return _TEMPLATES.get_template("notebook.html.jinja").render(summary=summary, header=header, rows=rows)


def render_report(summary: PosteriorSummary) -> str:
    pairs, labels = _select_report_pairs(summary), format_labels(summary.names)
    topology = Topology(len(labels), _select_layout_edges(pairs))
    frame_size = compute_frame_size(topology, labels)
    points, font_size = compute_layout(topology, labels, frame_size)
    return _TEMPLATES.get_template("report.html.jinja").render(
        summary=summary,
        pairs=pairs,
        coverage=_describe_coverage(pairs, math.comb(len(labels), 2)),
        labels=labels,
        label_sizes=(font_size * measure_labels(labels)).tolist() if font_size else None,
        points=[f"{x:.1f} {frame_size[1] - y:.1f}" for x, y in points.tolist()],
        frame_size=frame_size.tolist(),
        font_size=font_size,
        stroke_width=compute_stroke_width(topology, frame_size),
        style=style,
        version=importlib.metadata.version("chordwood"),
    )


def _select_report_pairs(summary: PosteriorSummary) -> list[_Pair]:
    u, v = summary.rank_pairs()
    if len(u) > _MAX_UNFILTERED_PAIRS:
        count = min(
            np.count_nonzero(summary.edge_probabilities[u, v] >= _MIN_LISTED_PROBABILITY), _MAX_LISTED_PAIRS
        )
        u, v = u[:count], v[:count]
    matrices = summary.edge_probabilities, summary.stderr, summary.partial_correlations
    columns = [u, v, *(np.zeros(len(u)) if matrix is None else matrix[u, v] for matrix in matrices)]
    return list(map(_Pair, *(column.tolist() for column in columns), strict=True))


def _describe_coverage(pairs: list[_Pair], pair_count: int) -> str:
    if len(pairs) == pair_count:
        return "Every pair is listed."
    is_truncated = len(pairs) == _MAX_LISTED_PAIRS
    bound = f"at most {pairs[-1].probability:.3g}" if is_truncated else f"below {_MIN_LISTED_PROBABILITY}"
    return f"{len(pairs):,} of {pair_count:,} pairs are on this page. The others have a probability {bound}."


def _select_layout_edges(pairs: list[_Pair]) -> IntArray:
    covered: set[int] = set()
    endpoints = []
    for u, v, probability, *_ in pairs:
        if probability >= _LAYOUT_PROBABILITY or (
            probability >= _MIN_LAYOUT_PROBABILITY and not {u, v} <= covered
        ):
            covered |= {u, v}
            endpoints.append((u, v))
    return np.array(endpoints, np.int32).reshape(-1, 2)
