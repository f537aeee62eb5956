"""Inspection of rendered plots."""

import io
import itertools
from xml.etree import ElementTree

import matplotlib
import numpy as np
from matplotlib.collections import PathCollection

SPECIAL_CHARACTER_NAMES = [
    "$x^{$",
    "cost in $ or $",
    "<b>&amp;</b>",
    "</script><script>alert(1)</script>",
    'ñ "q" \\n',
]


def render_pixels(ax):
    ax.figure.canvas.draw()
    return np.array(ax.figure.canvas.buffer_rgba())


def count_visible_vertices(ax):
    """Count the distinct non-white pixels at the centers of labels and markers."""
    points = [text.get_position() for text in ax.texts]
    points += [*markers.get_offsets() for markers in ax.collections if isinstance(markers, PathCollection)]
    pixels = render_pixels(ax)[::-1]
    centers = {tuple(ax.transData.transform(point).astype(int)) for point in points}
    return sum(pixels[y, x].min() < 255 for x, y in centers)


def extract_svg_texts(ax):
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    return {element.text for element in ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")}


def find_overlaps(texts):
    """Return the pairs of Matplotlib `texts` whose rendered bounding boxes overlap."""
    texts[0].figure.canvas.draw()
    boxes = {text: text.get_window_extent() for text in texts}
    return [
        (left, right)
        for left, right in itertools.combinations(texts, 2)
        if boxes[left].overlaps(boxes[right])
    ]


def extract_edges(ax, lines):
    """Return the labels at the endpoints of each line in a `LineCollection`."""
    labels = {tuple(text.get_position()): text.get_text() for text in ax.texts}
    return [frozenset(labels[tuple(point)] for point in line[[0, -1]]) for line in lines.get_segments()]
