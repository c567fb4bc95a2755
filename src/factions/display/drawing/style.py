"""The look that figures share. It is set on each artist, since rcParams belong to the user."""

import functools
import io
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from factions.base.arrays import Floats, Ints
from factions.base.words import shown

INK, MUTED, FAINT = "#222222", "#6b6b6b", "#dddddd"
ACCENT = "#a3122a"  # none of the first groups' colours
TEXT, SMALL = 9.0, 7.5
NAME_POINTS = 6.3  # the room that a name needs beside the next
DPI = 200
MOST_VECTORS = 2000  # more shapes than this go into SVG and PDF as a bitmap

_CJK_FONTS = (
    *(
        "Noto Sans CJK SC",
        "Noto Sans CJK JP",
        "Source Han Sans SC",
        "WenQuanYi Zen Hei",
        "Droid Sans Fallback",
    ),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)


class NotebookFigure(Figure):
    """Unknown to pyplot, so nothing keeps it alive, and a notebook shows it only as a cell's value."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=DPI)
        return stream.getvalue(), {"width": round(self.get_figwidth() * DPI / 2)}


@functools.cache
def _families() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]


@functools.cache
def _has_glyph(letter: str) -> bool:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[family])) for family in _families())
    return any(font_manager.get_font(path).get_char_index(ord(letter)) for path in paths)


def label(value: Any, width: int = 24) -> str:
    """A user's value, shortened. A letter that no font has is written as its code point."""
    text = shown(value, width if str(value).isascii() else width * 2 // 3)
    return shown("".join(letter if _has_glyph(letter) else ascii(letter)[1:-1] for letter in text), width)


def plain(size: float = SMALL, colour: str = INK) -> dict[str, Any]:
    """Text properties under which dollar signs and backslashes mean nothing."""
    return {
        "fontsize": size,
        "color": colour,
        "fontfamily": _families(),
        "parse_math": False,
        "usetex": False,
    }


def text_width(text: str, size: float = SMALL) -> float:
    """Roughly, in points."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" or letter in "mw@MW" for letter in text)
    return size * (0.6 * len(text) + 0.4 * wide)


def size_in_points(ax: Axes) -> Floats:
    return np.asarray(np.array(ax.bbox.size) * 72 / ax.figure.dpi)


def tidy(ax: Axes, x: str = "", y: str = "", spines: Sequence[str] = ("left", "bottom")) -> Axes:
    for side, spine in ax.spines.items():
        spine.set(visible=side in spines, color=MUTED, linewidth=0.7)
    ax.tick_params(labelsize=SMALL + 0.5, color=MUTED, labelcolor=INK, length=3, width=0.7)
    ax.grid(False)
    ax.set_xlabel(x, **plain(TEXT))
    ax.set_ylabel(y, **plain(TEXT))
    return ax


def note(ax: Axes, text: str) -> None:
    n_letters = max(int(size_in_points(ax)[0] / text_width("n")), 30)
    ax.set_xlabel(textwrap.fill(text.strip(), n_letters), **plain(SMALL, MUTED))


def bare(ax: Axes, text: str = "") -> Axes:
    """No axes, but room for a note below."""
    tidy(ax, spines=()).set(xticks=[], yticks=[])
    note(ax, text)
    return ax


def panel(ax: Axes, left: float, bottom: float, width: float, height: float) -> Axes:
    ax.set_axis_off()
    return ax.inset_axes((left, bottom, width, height))


def whole_numbers(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def readable_numbers(axis: Any) -> None:
    """With separators, and no offset to add in one's head."""
    axis.set_major_formatter(lambda value, _: f"{round(value, 10) + 0.0:,.10g}")


def log_counts(ax: Axes) -> None:
    """A logarithmic x axis, for values that are already drawn or limits that are already set."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 2000 * low else (1,)))
    if high < 6 * low:
        whole_numbers(ax.xaxis)
    readable_numbers(ax.xaxis)


def short_of_one(value: float, spec: str) -> str:
    """A number in this format, but never rounded up to 1: of a chance or a share, that would claim too much."""
    return ">.99" if value < 1 - 1e-12 and float(f"{value:{spec}}") == 1 else f"{value:{spec}}"


def ink_on(colour: Any) -> str:
    """The colour of text that reads well on this one."""
    return "white" if np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) < 0.53 else INK


def spread_out(places: Floats, gap: float) -> Ints:
    """Of rising places, the first and each next that lies at least a gap on."""
    kept: list[int] = []
    for number, place in enumerate(places.tolist()):
        if not kept or place - places[kept[-1]] >= gap:
            kept.append(number)
    return np.array(kept, np.int64)


def name_ticks(ax: Axes, side: str, places: Floats, names: Sequence[Any], span: float, room: float) -> None:
    """Name as many of the places as fit, where `span` data units take `room` points."""
    scale, size = room / span, SMALL if len(places) * SMALL * 1.15 <= room else 6.0
    kept = spread_out(places, 1.05 * size / scale)
    texts, turn = [label(names[number]) for number in kept], {}
    widest = max((text_width(text, size) for text in texts), default=0.0)
    if side == "x" and max(map(len, texts), default=0) <= 4:
        kept = spread_out(places, (widest + 3) / scale)
        texts = [label(names[number]) for number in kept]
    elif side == "x" and widest + 4 > np.diff(places[kept]).min(initial=span) * scale:
        turn = {"rotation": 90}
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_tick_params(length=0)
    axis.set_ticks(places[kept], texts, minor=False, **plain(size), **turn)


def key(ax: Axes, handles: Sequence[Any], texts: Sequence[str], **placing: Any) -> None:
    legend = ax.legend(
        handles, ["-"] * len(texts), frameon=False, fontsize=SMALL, handletextpad=0.4, **placing
    )
    for artist, text in zip(legend.get_texts(), texts, strict=True):  # Matplotlib would skip a name like _x
        artist.set(text=text, **plain())


def stripe(ax: Axes, corners: Any) -> None:
    """White stripes over these shapes. A paler colour could be taken for another group's."""
    if len(corners):
        look: dict[str, Any] = {"fc": "none", "ec": "white", "lw": 0, "hatch": "/" * 7, "zorder": 3.5}
        whole = Path.make_compound_path_from_polys(corners)  # the stripes are rendered anew for each path
        ax.add_artist(
            PathPatch(whole, gid="stripes", rasterized=len(corners) > MOST_VECTORS, in_layout=False, **look)
        )


def rectangles(left: Floats, right: Floats, bottom: Floats, top: Floats) -> Any:
    """Corners for a PolyCollection."""
    return np.stack([[left, right, right, left], [bottom, bottom, top, top]]).T
