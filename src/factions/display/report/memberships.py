"""Who is in which community, and how sure that is."""

from typing import Any

import numpy as np

from factions.base.arrays import Flags, Ints
from factions.display.drawing.groups import has_shares, omits_small_shares
from factions.display.palette import group_colours
from factions.display.report.sizes import is_large
from factions.fitting.overlapping import OverlappingResult
from factions.fitting.posterior.sampled import UNSURE, SampledResult
from factions.fitting.result import Meaning, Result

_LEAST_SHARE = 0.01
_MEANINGS = {
    "whole": "",
    "probability": "Each figure is the probability that the node is in that {noun}. It is estimated under the "
    "model, so 100% is not certainty.",
    "mix": "Each figure is the node's share in that {noun}: how much of the time it plays it.",
    "strength": "Each figure is a strength: the chance that the {noun} ties two members as strong as this.",
}


def _meaning(result: Result) -> Meaning:
    """Memberships that are all 1 only because nothing measured them say nothing of how sure they are."""
    if isinstance(result, SampledResult):
        return "whole" if result.share_values is None else "probability"
    return (
        result._membership_is if omits_small_shares(result) or (result._shares.value < 1).any() else "whole"
    )


def _intervals(result: Result) -> Any:
    return None if is_large(result) else result._share_intervals


def has_intervals(result: Result) -> bool:
    return _intervals(result) is not None


def in_doubt(result: Result) -> tuple[Flags, str]:
    """Which memberships are in doubt, and by what rule. The rule is empty if the method cannot tell."""
    if _meaning(result) == "probability":
        return (
            result._members.value < UNSURE,
            f"the probability of its {result._called[0]} is under {UNSURE:.0%}",
        )
    if isinstance(result, OverlappingResult) and (intervals := _intervals(result)) is not None:
        bar = f"{100 * result.threshold:g}%"
        rule = (
            f"the 90% interval of one of its memberships reaches below {bar}, the share that makes a member"
        )
        return intervals[0][result._are_members] < result.threshold, rule
    return np.zeros(len(result._members.node), bool), ""


def doubted_nodes(result: Result) -> Ints:
    return np.unique(result._members.node[in_doubt(result)[0]])


def interval_doubts(result: Result) -> list[str]:
    """Those that a summary leaves out on a larger network, where the intervals take time."""
    if not has_intervals(result):
        return []
    return [doubt for doubt in result._interval_doubts() if doubt not in result._doubts()]


def _explanation(result: Result) -> str:
    meaning = _meaning(result)
    text = _MEANINGS[meaning].format(noun=result._called[0])
    if meaning != "mix":
        return text
    if has_intervals(result):
        return f"{text} In brackets is its 90% interval."
    return f"{text} This report has no intervals for them."


def _shares(result: Result) -> dict[str, Any]:
    """Each node's memberships, its own community first and then by falling strength."""
    (node, group, value), is_member = result._shares, result._are_members
    kept = np.flatnonzero(is_member | (value >= _LEAST_SHARE))
    kept = kept[np.lexsort((-value[kept], group[kept] != result._strongest[node[kept]], node[kept]))]
    is_doubted = np.zeros(len(node), int)
    is_doubted[is_member] = in_doubt(result)[0]
    shares = {
        "counts": np.bincount(node[kept], minlength=result.graph.n_nodes).tolist(),
        "group": group[kept].tolist(),
        "value": value[kept].tolist(),
        "isMember": is_member[kept].astype(int).tolist(),
        "isDoubted": is_doubted[kept].tolist(),
    }
    if (intervals := _intervals(result)) is not None:
        shares["low"], shares["high"] = (end[kept].tolist() for end in intervals)
    return shares


def grouping_data(result: Result, is_in_csv: bool = False) -> dict[str, Any]:
    """If the page's CSV holds the memberships, only their number for each node is repeated."""
    is_doubted, rule = in_doubt(result)
    if is_in_csv:
        counts = np.bincount(result._members.node, minlength=result.graph.n_nodes)
        shares = {"counts": counts.tolist(), "isDoubted": is_doubted.astype(int).tolist()}
    else:
        shares = _shares(result)
    return {
        "names": list(map(str, result.names)),
        "colours": group_colours(result._numbers),
        "shares": shares,
        "sharesSumToOne": has_shares(result),
        "meaning": _explanation(result),
        "doubtRule": rule,
    }
