"""One colour for each group, the same in every figure and report."""

import colorsys
from collections.abc import Iterable

NO_GROUP = "#c4c4c4"

_OKABE_ITO = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442"
# Picked to lie far from the others and from the greys, in normal vision and with each kind of dichromacy.
_FURTHER = (
    "#660066 #99dd77 #9988ff #003399 #999955 #443311 #880044 #995544 #445500 #55eeaa #775577 #ee7788 #99ddee"
)
_CHOSEN = f"{_OKABE_ITO} {_FURTHER}".split()
_STEPS = 0.618034, 0.754878, 0.569840  # irrational, so that groups with close numbers differ
_PERIOD = 1000  # no eye tells more apart, and a report packs colours that repeat into almost nothing


def _generated(position: int) -> str:
    hue, lightness, saturation = (position % _PERIOD * step % 1 for step in _STEPS)
    channels = colorsys.hls_to_rgb(hue, 0.32 + 0.4 * lightness, 0.4 + 0.35 * saturation)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def group_colours(numbers: Iterable[int]) -> list[str]:
    """Hex colours by label, whatever k is. Past the first twenty, some will look alike."""
    return [_CHOSEN[number] if number < len(_CHOSEN) else _generated(number) for number in numbers]
