"""Which group is which from wave to wave, and what befell them."""

import itertools
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Ints
from factions.evaluate.tracking.waves import labels_before
from factions.graph.matching import match_successors
from factions.graph.overlaps import incidence

# So much of a group must come from one group to have split off it, or go to one to have merged. More than a
# half, which scattering over two groups would reach.
_BULK = 2 / 3
_LEAST_KEPT = 0.3  # of a group or of its successor, whichever is smaller, for the number to pass on
# Below this, of the way from unrelated groupings to nested ones, the groups are taken to have formed anew.
# A quarter of the nodes staying beyond chance gives the first. Noise can reach the second among few nodes.
_LEAST_CONTINUITY, _MOST_NOISE = 0.05, 0.25


class Event(NamedTuple):
    wave: int
    kind: str
    source: int  # a group, or -1
    target: int
    n_nodes: int


def _is_reshuffle(before: Ints, now: Ints) -> bool:
    """Whether pairs that were together parted, and pairs that are together were apart, nearly as by chance."""
    is_known = (before >= 0) & (now >= 0)
    before, now = before[is_known].astype(np.int64), now[is_known]
    both = np.unique(before * (now.max(initial=0) + 1) + now, return_counts=True)[1]
    shared, old, new = (float(sizes @ (sizes - 1)) for sizes in (both, np.bincount(before), np.bincount(now)))
    chance = old * new / max(len(now) * (len(now) - 1), 1)
    room, noise = min(old, new) - chance, 3 * (2 * chance) ** 0.5
    return bool(shared - chance < min(max(_LEAST_CONTINUITY * room, noise), _MOST_NOISE * room) - 1e-9 < room)


def linked(labels: Ints, renews: bool = False) -> Ints:
    """Renumbered, so that a group has the number of the one that it continues, and a new one the next free number.

    With `renews`, no group is continued through a reshuffle, or by way of a few strays.
    """
    numbered, last, n_used = np.full(labels.shape, -1, np.int32), np.full(len(labels), -1), 0
    for wave, column in enumerate(labels.T):
        nodes = np.flatnonzero(column >= 0)
        _, group, sizes = np.unique(column[nodes], return_inverse=True, return_counts=True)
        numbers, known = np.full(len(sizes), -1), np.flatnonzero(last[nodes] >= 0)
        if renews and _is_reshuffle(last, column):
            last[:] = -1
        elif len(known):
            earlier = incidence(known, last[nodes[known]], len(nodes), n_used)
            found = incidence(np.arange(len(nodes)), group, len(nodes), len(sizes))
            numbers = match_successors(found, earlier, earlier.sum(axis=0))
            if renews:
                kept = np.bincount(group[known], last[nodes[known]] == numbers[group[known]], len(sizes))
                smaller = np.minimum(
                    np.bincount(group[known], minlength=len(sizes)), earlier.sum(axis=0)[numbers]
                )
                numbers[kept < _LEAST_KEPT * smaller] = -1
        new = np.flatnonzero(numbers < 0)
        numbers[new[np.argsort(-sizes[new], kind="stable")]] = n_used + np.arange(len(new))
        numbered[nodes, wave] = last[nodes] = numbers[group]
        n_used += len(new)
    return numbered


def commonest(labels: Ints) -> Ints:
    """The label that each row has most often, or -1 if it has none. Ties go to the lowest."""
    ordered, places = np.sort(labels, axis=1), np.arange(labels.shape[1], dtype=np.int32)
    begins = np.ones(labels.shape, bool)
    begins[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    lengths = (places + 1 - np.maximum.accumulate(begins * places, axis=1)) * (ordered >= 0)
    return np.asarray(ordered[np.arange(len(labels)), lengths.argmax(axis=1)])


def sizes_of(labels: Ints) -> Ints:
    """By wave and group."""
    k = int(labels.max()) + 1
    return np.array([np.bincount(column[column >= 0], minlength=k) for column in labels.T])


def _bulk_of(others: Ints) -> tuple[int, int]:
    """The group that holds the bulk of some nodes at another time, or -1; and how many it holds."""
    counts = np.bincount(others[others >= 0], minlength=1)
    is_bulk = counts.max() >= _BULK * counts.sum() > (1 - _BULK) * len(others)
    return (int(counts.argmax()), int(counts.max())) if is_bulk else (-1, len(others))


def events_of(labels: Ints) -> list[Event]:
    """Each is dated by the first wave that shows it. A group that is only away for a while has none."""
    sizes, before = sizes_of(labels), labels_before(labels)
    filled, events = np.flatnonzero(sizes.any(axis=1)).tolist(), []
    first, last = (sizes > 0).argmax(axis=0), len(sizes) - 1 - (sizes[::-1] > 0).argmax(axis=0)
    for earlier, wave in itertools.pairwise(filled):
        now, then = labels[:, wave], labels[:, earlier]
        if _is_reshuffle(then, now):
            events.append(Event(wave, "reshuffle", -1, -1, int(sizes[wave].sum())))
            continue
        for group in np.flatnonzero((last == earlier) & (sizes[earlier] > 0)).tolist():
            heir, count = _bulk_of(now[then == group])
            events.append(Event(wave, "merge" if heir >= 0 else "end", group, heir, count))
        for group in np.flatnonzero(first == wave).tolist():
            parent, count = _bulk_of(before[now == group, wave])
            events.append(Event(wave, "split" if parent >= 0 else "birth", parent, group, count))
    return events


def has_moved(labels: Ints, events: list[Event], earlier: Ints | None = None) -> Ints:
    """By cell: whether the node changed groups, other than along with a split or a merge."""
    before = labels_before(labels, earlier)
    moved = (labels >= 0) & (before >= 0) & (labels != before)
    followed = [event for event in events if min(event.source, event.target) >= 0]
    if followed:
        nodes, waves = np.nonzero(moved)
        k = int(max(labels.max(), *(max(event.source, event.target) for event in followed))) + 1
        keys = before[nodes, waves].astype(np.int64) * k + labels[nodes, waves]
        dated = sorted((event.source * k + event.target, event.wave) for event in followed)
        pairs, dates = np.array(dated).T
        at = np.minimum(pairs.searchsorted(keys), len(pairs) - 1)
        # A node that was away at the time follows on its return.
        seen = (labels_before(np.where(labels >= 0, np.arange(labels.shape[1]), -1)))[nodes, waves]
        moved[nodes, waves] = ~((pairs[at] == keys) & (seen < dates[at]) & (dates[at] <= waves))
    return np.asarray(moved)
