"""Figures, reports and notebook display, for everything that a user may want to look at."""

import os
import textwrap
from typing import TYPE_CHECKING, Any, Literal

from factions.base.seam import above
from factions.base.words import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FigureKind = Literal[
    "network", "matrix", "blocks", "layers", "membership", "triangle", "dendrogram", "hierarchy", "alluvial",
    "explanation", "selection", "convergence", "stability", "fit", "null", "ranking", "comparison",
    "sides", "relations", "signs", "waves", "differences",
]  # fmt: skip


def for_terminal(text: str, width: int | None = None) -> str:
    """A summary with nothing in it that a terminal would act on, and its prose wrapped. Tables stay whole."""
    lines = []
    for line in text.split("\n"):
        line = shown(line, 10 * len(line))  # no escape is longer, so nothing is cut
        is_table = "  " in line.removeprefix("  ")
        if width is None or is_table or len(line) <= width:
            lines.append(line)
        else:
            lines += textwrap.wrap(
                line, width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
            )
    return "\n".join(lines)


class Plottable:
    if TYPE_CHECKING:

        def summary(self) -> str: ...

    def __str__(self) -> str:
        return for_terminal(self.summary())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def plot(self, kind: FigureKind | None = None, *, ax: "Axes | None" = None, **options: Any) -> "Figure":
        """Draw a figure. It needs no display, and changes neither pyplot nor `rcParams`.

        Parameters
        ----------
        kind : str, optional
            By default, the most telling one. A graph has "network" and "matrix", and where they apply "sides",
            "relations", "signs" and "waves". A result adds "blocks" and "membership", and where they apply
            "layers", "triangle", "dendrogram", "hierarchy", "selection" and "convergence". An assessment
            adds "null" and "blocks", and a number's "differences". Every other answer has one figure.
        ax : matplotlib.axes.Axes, optional
            The axes to draw into. By default a new figure is made.
        **options
            Every kind takes `title`. Those that show nodes take `labels`: True, False, a list of nodes, a
            mapping from node to text, or a node attribute's name. "network", "relations", "signs" and "waves"
            also take `legend`, `seed` for another layout, and `pos`: a mapping from node to (x, y), a table
            such as `Graph.layout` gives, its path, or an array in the order of the nodes.

        Returns
        -------
        matplotlib.figure.Figure
            The whole figure. Its `savefig` writes a file.

        Examples
        --------
        >>> import factions as fx
        >>> figure = fx.example("textbook").plot("matrix", title="Ties")
        >>> figure.axes[0].get_title("left")
        'Ties'
        """
        figure: Figure = above("display.figures:plot")(self, kind, ax=ax, **options)
        return figure

    def _repr_html_(self) -> str:
        return str(above("display.notebook:as_html")(self))


class Reportable(Plottable):
    def report(self, path: str | os.PathLike[str]) -> None:
        """Write a report with its figures and tables, as one HTML file that works offline.

        Parameters
        ----------
        path : path
            Where to write it. The name ends in .html.

        Examples
        --------
        >>> import factions as fx
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fx.sbm(fx.example("textbook"), k=1).report(pathlib.Path(folder, "groups.html"))
        """
        above("display.report.page:write_report")(self, path)
