"""Figures, reports and notebook display, for everything that a user may want to look at."""

import os
import textwrap
from typing import TYPE_CHECKING, Any

from factions.base.seam import above
from factions.base.words import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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

    def plot(self, kind: str | None = None, *, ax: "Axes | None" = None, **options: Any) -> "Figure":
        """Draw a figure, into `ax` if given. Without `kind`, it is the most telling one."""
        figure: Figure = above("display.figures:plot")(self, kind, ax=ax, **options)
        return figure

    def _repr_html_(self) -> str:
        return str(above("display.notebook:as_html")(self))


class Reportable(Plottable):
    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that works offline."""
        above("display.report.page:write_report")(self, path)
