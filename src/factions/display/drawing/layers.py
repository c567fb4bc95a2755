"""The block matrices of a layered fit, side by side."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from factions.display.drawing import style
from factions.display.drawing.matrices import Blocks, block_values, shade_blocks, short
from factions.fitting.result import Result

_COLUMNS, _MOST_PANELS, _MOST_NAMED = (
    3,
    12,
    16,
)  # past these, panels and their groups' names are too small to read


def n_rows(result: Result) -> int:
    return math.ceil(min(len(result._layer_figures()), _MOST_PANELS) / _COLUMNS)


def layer_blocks(result: Result) -> dict[Any, Blocks]:
    return {
        name: block_values(result, own) for name, own in list(result._layer_figures().items())[:_MOST_PANELS]
    }


def draw_layers(ax: Axes, subject: Result) -> None:
    figures, down = subject._layer_figures(), n_rows(subject)
    across = min(len(figures), _COLUMNS)
    ax.set_axis_off()
    for place, (name, blocks) in enumerate(layer_blocks(subject).items()):
        (row, column), values, (_, title, rows, columns) = divmod(place, across), blocks.drawn, blocks
        panel = ax.inset_axes(((column + 0.14) / across, 1 - (row + 0.88) / down, 0.8 / across, 0.7 / down))
        shade_blocks(panel, values, max(values.shape) <= 4, are_negative=name == "negative")
        known = values[np.isfinite(values)]
        span = f"{title}: {short(known.min())} to {short(known.max())}" if len(known) else "No ties"
        panel.set_title(f"{style.label(name, 30)}\n{span}", **style.plain(7.5))
        for axis, groups in ((panel.xaxis, columns), (panel.yaxis, rows)):
            names = [style.label(subject.names[group], 6) for group in groups if len(groups) <= _MOST_NAMED]
            axis.set_ticks(np.arange(len(names)) + 0.5, names, **style.plain(6.5))
        panel.tick_params(length=0)
    if len(figures) > _MOST_PANELS:
        ax.set_title(f"The first {_MOST_PANELS} of {len(figures):,} layers", **style.plain(style.TEXT))
