"""The network once for each relation, sign or wave, with every node in the same place."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from factions.base.seeds import Seed
from factions.base.words import counted
from factions.display.drawing import marks, style
from factions.display.drawing.groups import groups_of
from factions.display.drawing.naming import Labels, chosen_names
from factions.display.drawing.network import ALL_NAMES, add_key, draw_nodes, places_of
from factions.display.layout import layout
from factions.graph.data import Ties
from factions.graph.graph import Graph
from factions.graph.layers import end_to_end

MOST_PANELS = 12  # past this they are too small to read
_INCHES, _HEADING = 3.7, 14  # a panel's side, where there are few; the points that its title takes


class Panels(NamedTuple):
    ties: dict[str, Graph]  # by title
    note: str = ""


def relations(graph: Graph) -> Panels:
    note = f"The first {MOST_PANELS} of {len(graph.layers):,} layers." * (len(graph.layers) > MOST_PANELS)
    return Panels({str(name): graph.layer(name) for name in graph.layers[:MOST_PANELS]}, note)


def signs(graph: Graph) -> Panels:
    """Before pooling, in which a positive and a negative tie of one pair would cancel."""
    rows = end_to_end(graph.parts)[0] if graph.parts else graph._pooled
    assert rows.weights is not None
    sides = {"Positive": rows.weights >= 0, "Negative": rows.weights < 0}
    parts = {
        title: Ties(rows.sources[some], rows.targets[some], rows.directed, rows.weights[some])
        for title, some in sides.items()
    }
    return Panels({title: graph.pooled()._with_ties(part) for title, part in parts.items()})


def waves(graph: Graph) -> Panels:
    times = graph.times or ()
    kept = np.linspace(0, len(times) - 1, min(len(times), MOST_PANELS)).round().astype(int)
    note = f"{len(kept)} of the {len(times):,} waves, evenly spaced." * (len(kept) < len(times))
    prefix = "Wave " * all(str(time).isdecimal() and len(str(time)) < 4 for time in times)
    return Panels({f"{prefix}{times[at]}": graph.wave(times[at]) for at in kept}, note)


Split = Callable[[Graph], Panels]
SPLITS: dict[str, Split] = {"relations": relations, "signs": signs, "waves": waves}


def _grid(n_panels: int) -> tuple[int, int]:
    """Across, and down."""
    across = n_panels if n_panels <= 3 else 2 if n_panels == 4 else 3 if n_panels <= 9 else 4
    return across, math.ceil(n_panels / across)


def inches(graph: Graph, kind: str) -> tuple[float, float]:
    across, down = _grid(len(SPLITS[kind](graph).ties))
    side = min(_INCHES, 8.4 / across)
    wide, tall = np.ptp(layout(graph), axis=0) + 0.3  # the panels take the shape of the layout
    return across * side + 1.1, down * (side * float(np.clip(tall / wide, 0.55, 1)) + _HEADING / 72) + 0.3


def drawer(split: Split) -> Callable[..., None]:
    def draw(
        ax: Axes, subject: Any, *, pos: Any = None, labels: Labels = None, legend: bool = True, seed: Seed = 0
    ) -> None:
        groups = groups_of(subject)
        graph, (ties, note) = groups.graph, split(groups.graph)
        (across, down), (width, height) = _grid(len(ties)), style.size_in_points(ax)
        has_room = graph.n_nodes <= ALL_NAMES and across <= 2
        names = chosen_names(graph, False if labels is None and not has_room else labels)
        places, notes = places_of(graph, pos, seed), [note]
        wide = (1 - (add_key(ax, groups, is_fixed=pos is not None) if legend else 0) / width) / across
        shared: dict[str, Any] = {
            "widest": marks.heaviest(ties.values()),
            "most_ties": marks.MOST_EDGES // len(ties),
        }
        for place, (title, own) in enumerate(ties.items()):
            row, column = divmod(place, across)
            panel = ax.inset_axes(
                (column * wide, 1 - (row + 1) / down, 0.97 * wide, 1 / down - _HEADING / height)
            )
            notes += draw_nodes(panel, groups, places, names, own, **shared)
            style.bare(panel).spines[:].set(visible=True, color=style.FAINT)
            heading = f"{style.label(title, 24)}: {counted(own.n_edges, 'tie')}"
            panel.set_title(heading, pad=3, **style.plain(style.TEXT))
        style.bare(ax, " ".join(filter(None, dict.fromkeys(notes))))

    return draw
