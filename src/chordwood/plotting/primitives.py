"""Figures, titles, fonts and colorbars. Lengths are in typographic points."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
lazy from matplotlib import pyplot

from chordwood.plotting.style import FOREGROUND_COLOR
from chordwood.utils.typing import FloatArray

_POINTS_PER_INCH = 72
_PADDING, _TITLE_HEIGHT = 8, 20
_CJK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS")


def create_axes(
    frame: FloatArray, column_count: int = 1, margin: Sequence[float] = (0, 0), dpi: float = 150
) -> list[Axes]:
    """Create a figure with a row of Axes of size `frame`, plus `margin` for a colorbar or legend."""
    figure_size = (frame + _PADDING) * [column_count, 1] + [0, _TITLE_HEIGHT] + margin
    # pyplot registers the figure for notebooks and show(), and falls back to Agg without a display.
    figure = pyplot.figure(figsize=tuple(figure_size / _POINTS_PER_INCH), dpi=dpi, layout="constrained")
    axes = [figure.add_subplot(1, column_count, index + 1) for index in range(column_count)]
    for ax in axes:
        # Constrained layout runs only at render time, but label placement requires the final size now.
        ax.set_position((0, 0, frame[0] / figure_size[0], frame[1] / figure_size[1]))
        ax.set_in_layout(True)
    return axes


def get_frame_size(ax: Axes) -> FloatArray:
    """Return the width and height of `ax`."""
    return np.array(ax.bbox.size) * _POINTS_PER_INCH / ax.figure.dpi


def configure_axes(ax: Axes, lower_corner: FloatArray, upper_corner: FloatArray, title: str) -> None:
    """Set the data limits and the title, and hide the axis decorations."""
    ax.set(xlim=(lower_corner[0], upper_corner[0]), ylim=(lower_corner[1], upper_corner[1]))
    ax.set_axis_off()
    set_title(ax, title)


def set_title(ax: Axes, title: str) -> None:
    """Set the title in a font size that fits the width of `ax`."""
    ax.set_title(
        title,
        pad=8,
        color=FOREGROUND_COLOR,
        fontsize=np.clip(1.8 * get_frame_size(ax)[0] / len(title), 6, 11),
    )


@functools.cache
def _find_cjk_fonts() -> list[str]:
    return [name for name in _CJK_FONTS if name in font_manager.get_font_names()]


def get_text_properties(font_size: float) -> dict[str, Any]:
    """Return text properties that render a label literally, without mathtext or TeX."""
    family = [*rcParams["font.family"], *_find_cjk_fonts()]
    return {
        "fontsize": font_size,
        "color": FOREGROUND_COLOR,
        "family": family,
        "parse_math": False,
        "usetex": False,
    }


def add_colorbar(ax: Axes, mappable: ScalarMappable, label: str) -> Colorbar:
    colorbar = ax.figure.colorbar(mappable, ax=ax, fraction=0.035, pad=0.02, shrink=0.6, aspect=28)
    colorbar.set_label(label, color=FOREGROUND_COLOR, fontsize=9)
    colorbar.ax.tick_params(labelsize=8, labelcolor=FOREGROUND_COLOR, length=2)
    colorbar.ax.spines[:].set_visible(False)
    return colorbar
