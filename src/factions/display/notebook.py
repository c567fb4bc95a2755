"""What Jupyter shows: static HTML that takes its colours from the notebook's theme."""

from typing import Any

from factions.display import tracking as tracking  # which registers its contents
from factions.display.contents import contents
from factions.display.rendering import TEMPLATES

_ROWS_SHOWN = 10


def as_html(subject: Any) -> str:
    return TEMPLATES.get_template("notebook.html").render(page=contents(subject, _ROWS_SHOWN))
