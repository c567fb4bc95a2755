"""A tracking in words."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.words import counted, listed, percent, shown
from factions.evaluate.tracking.history import History
from factions.evaluate.tracking.lineage import Event

REFERENCE = (
    "Matias, C., & Miele, V. (2017). Statistical clustering of temporal networks through a dynamic stochastic "
    "block model. Journal of the Royal Statistical Society B, 79, 1119-1141."
)
_LINES_SHOWN = 8  # of each list, so that a summary fits on a screen
_SURE, _UNSURE = 0.9, 0.8
_MANY_REPEATS = 0.1  # of the ties; fewer hardly change the evidence
_SHORT_LIVED = 0.5  # the chance of staying below which the groups of one wave say little of the next
_CUT_SHORT = "The time limit stopped the search, so groups and changes may have been missed."


def is_one_group(found: History) -> bool:
    return not found._groups.max()


def p_text(found: History) -> str:
    return "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.2g}"


def sure(chance: float) -> str:
    """Draws cannot show that anything is certain."""
    return percent(min(chance, 0.999))


def _group_count(found: History) -> str:
    counts = np.count_nonzero(found._sizes, axis=1)
    fewest = int(counts[counts > 0].min())
    return counted(found.k, "group") if fewest == found.k else f"{fewest:,} to {found.k:,} groups"


def verdict(found: History) -> str:
    waves = counted(len(found.times), "wave")
    if is_one_group(found):
        asked = found._k_asked in (1, range(1, 2))
        reason = "no more were found in time" if found.timed_out else "the ties show no groups beyond chance"
        return f"One group in all {waves}" + (", as asked." if asked else f": {reason}.")
    if found.changed:
        return f"The groups changed over the {waves}, by more than noise would give."
    if found._change_nats > 0:
        return f"The groups may have changed over the {waves}, but noise could give as much."
    if found._events:
        return f"Whole groups came or went over the {waves}, but nobody moved, as far as the ties can tell."
    return f"The groups stayed the same over the {waves}, as far as the ties can tell."


def findings(found: History) -> list[str]:
    if is_one_group(found):
        return ["So there are no moves between groups to report."]
    lines = [f"Each wave has {_group_count(found)}."]
    if found._change_nats <= 0:
        return [*lines, "Groups that never change explain the ties as well as groups that do."]
    movers = np.asarray(found._has_moved.any(axis=1))
    aside = ", apart from splits and merges" * any(
        event.kind in ("split", "merge") for event in found._events
    )
    if movers.any():
        n_sure = int((found._ever_moving[movers] >= _SURE).sum())
        lines.append(
            f"{int(movers.sum()):,} of the {counted(len(movers), 'node')} moved to another group{aside}; "
            f"for {'all' if n_sure == movers.sum() else f'{n_sure:,}'} of them, that is at least {_SURE:.0%} sure."
        )
    else:
        lines.append(f"No one node can be said to have moved{aside}.")
    return [
        *lines,
        f"From one wave to the next, a node stays with its group {percent(found.staying)} of the time.",
        f"Against groups that never change, {p_text(found)}.",
    ]


def event_in_words(found: History, event: Event) -> str:
    nodes = counted(event.n_nodes, "node")
    happened = {
        "split": f"group {event.target} split from group {event.source}, taking {nodes}",
        "merge": f"group {event.source} merged into group {event.target}, bringing {nodes}",
        "birth": f"group {event.target} was born, with {nodes}",
        "end": f"group {event.source} had ended, and its {nodes} had scattered or left",
        "reshuffle": "the groups formed anew, with little trace of the earlier ones",
    }
    return f"At wave {shown(found.times[event.wave])}, {happened[event.kind]}."


def _and_more(lines: list[str], total: int, table: str) -> list[str]:
    return lines + [f"and {total - len(lines):,} more, in the table of {table}."] * (total > len(lines))


def event_lines(found: History) -> list[str]:
    largest = sorted(sorted(found._events, key=lambda event: -event.n_nodes)[:_LINES_SHOWN])
    return _and_more([event_in_words(found, event) for event in largest], len(found._events), "events")


def move_lines(found: History) -> list[str]:
    moves = found.moves
    lines = [
        f"{shown(move.node)}: from group {move.from_group} to {move.to_group} at wave {shown(move.time)} "
        f"({sure(move.probability)} sure)"
        for move in moves.head(_LINES_SHOWN).itertuples()
    ]
    return _and_more(lines, len(moves), "moves")


def steadiest(found: History) -> Iterator[pd.Index]:
    """For each group, all that were ever in it: first those that were there longest and most surely."""
    cells = np.nonzero(found._groups >= 0)
    presence = sparse.csr_array((found._confidence[cells], (found._groups[cells], cells[0])))
    for first, last in itertools.pairwise(presence.indptr):
        yield found.graph.ids[
            presence.indices[first:last][np.argsort(-presence.data[first:last], kind="stable")]
        ]


def group_lines(found: History) -> list[str]:
    lines = []
    for group, (sizes, members) in enumerate(
        zip(found._sizes.T[:_LINES_SHOWN], steadiest(found), strict=False)
    ):
        course = ", ".join(f"{size:,}" for size in sizes)
        course = course if len(sizes) <= 12 else f"{sizes.min():,} to {sizes.max():,}"
        lines.append(f"{group}: {course} nodes: {listed(members, 5)}")
    return _and_more(lines, found._sizes.shape[1], "sizes")


def _counting(found: History) -> list[str]:
    """What became of direction, weights and hubs."""
    graph, strength = found.graph, found._strength
    returned = ", and a returned tie counted for more" * (strength != "equal")
    remarks = {
        f"Direction was set aside{returned}.": graph.directed,
        "Weights counted by their ranks within each wave.": graph.weighted and strength == "ranks",
        "The heaviest ties of each wave counted most.": graph.weighted and strength == "strongest",
        "The sizes of the weights did not help to tell groups apart, and were set aside.": graph.weighted
        and strength == "equal",
        "The ties of hubs counted for less.": found._discounts_hubs,
    }
    return list(filter(remarks.get, remarks))


def doubts(found: History) -> list[str]:
    graph, is_present, lines = found.graph, found._groups >= 0, []
    if found.timed_out:
        lines.append(_CUT_SHORT)
    if not is_one_group(found) and not found._group_nats > 0:
        lines.append(
            "One group explains the ties as well, so these may be chance: they are here as k asked for them."
        )
    if unsure := int((is_present & (found._confidence < _UNSURE)).sum()):
        lines.append(f"{unsure:,} of the {int(is_present.sum()):,} labels are less than {_UNSURE:.0%} sure.")
    if found.staying < _SHORT_LIVED:
        lines.append("Most nodes move at every step, so the waves lend each other little strength.")
    is_empty = ~is_present.any(axis=0)
    if is_empty.any():
        lines.append(f"Waves without ties were passed over: {listed(found._times[is_empty])}.")
    if absent := int((~is_present[:, ~is_empty]).any(axis=1).sum()):
        lines.append(f"{counted(absent, 'node')} had no tie in some wave, and so no group there (label -1).")
    if found._repeated > _MANY_REPEATS:
        lines.append(
            f"{percent(found._repeated)} of the ties only repeat those of another "
            f"wave{' or layer' * bool(graph.layers)}, and were not counted as new evidence."
        )
    lines += _counting(found)
    if graph.unobserved or any(part.unobserved for part in graph.parts):
        lines.append(
            "Unobserved pairs count as untied; each node's own level of activity makes up for most of that."
        )
    return lines


def account(found: History) -> Iterator[str]:
    """The sentences of the methods paragraph."""
    graph, asked = found.graph, found._k_asked
    yield (
        "Groups were followed through the waves with a dynamic, degree-corrected, assortative stochastic block model "
        "(Matias & Miele 2017), in which a node stays in its group with an estimated probability. It was fitted by "
        "Gibbs sampling of each node's path. Ties that recurred more often than the model expects were discounted."
    )
    yield from _counting(found)
    if graph.layers:
        yield "The layers shared the groups, and each had its own rates."
    if isinstance(asked, int):
        yield f"The most groups in a wave was fixed at {asked}."
    else:
        limits = f", from {min(asked)} to {max(asked)}," if isinstance(asked, range) else ""
        yield f"The number of groups{limits} was chosen by an estimate of the marginal likelihood."
    if found.timed_out:
        yield _CUT_SHORT
    yield f"This gave {_group_count(found)} in each wave."
    if not is_one_group(found):
        yield (
            "Change was tested by the Bayes factor over groups that never change, whose inverse bounds the p-value "
            f"({p_text(found)})."
        )
    yield f"The analysis used factions {found.version}, with seed {found.seed}."
