"""The merges that lead from small pieces, through the reported communities, up to one group."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from factions.base.arrays import Flags, Floats, Ints
from factions.fitting.multilevel.leiden import leiden
from factions.fitting.multilevel.levels import INNER, SIZE, compact, homes
from factions.fitting.multilevel.merging import Merges
from factions.fitting.multilevel.objectives import expected_by_group, inner_rates
from factions.fitting.multilevel.scales import Search, entropy_steps, is_clear, n_groups
from factions.runtime.scope import time_is_up

_MOST_DEPTH = 3  # splits within splits; each costs a search, and a large network gets one
_LEVEL_RATIO = 1.5  # between the counts of neighbouring levels: closer ones would tell much the same


class Hierarchy(NamedTuple):
    piece_of: Ints  # by node; -1 for one in no community
    merges: Merges  # of pieces. One that keeps -1 leaves a whole component in no community
    counts: tuple[int, ...]  # of the levels worth a look, finest first


def _losses(search: Search, labels: Ints, merges: Merges) -> Floats:
    """The log-likelihood that each merge gives up, before what it saves on labels."""
    return np.asarray(search.n_nodes * entropy_steps(merges, np.bincount(labels)) - merges.gain)


def down_to_one(search: Search, labels: Ints) -> tuple[Merges, Floats]:
    """The greedy merges and their losses, with each component left out once that loses less than the next merge."""
    merges = search.merges(labels)
    losses, owner = _losses(search, labels, merges), merges.labels(n_groups(labels))
    roots, totals = np.unique(owner), search.totals(compact(owner)[labels])
    inner = totals[:, INNER]
    worth = search.objective.precision * rel_entr(inner, np.maximum(expected_by_group(totals), 1e-300))
    whole_from = np.zeros(len(owner))
    np.maximum.at(whole_from, owner[merges.kept], np.arange(1.0, len(losses) + 1))
    due = np.maximum(np.searchsorted(np.maximum.accumulate(losses), worth), whole_from[roots])
    leaving = np.argsort(inner, kind="stable")[:-1]
    order = np.argsort(np.r_[np.arange(len(losses)), due[leaving] - 0.5], kind="stable")
    rows = zip(merges, (np.full(len(leaving), -1), roots[leaving], -worth[leaving]), strict=True)
    return Merges(*(np.concatenate(row)[order] for row in rows)), np.r_[losses, worth[leaving]][order]


def _split_alone(search: Search, labels: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Each group split by modularity as a network of its own; and the same, for only the splits that clearly pay.

    One model of the whole network cannot see these, since it has a single rate for all ties between groups.
    """
    own = search.totals(labels)
    if search.are_broad(labels):
        pieces = search.dealt(labels, np.ones(len(own)), random)
    else:
        pieces = search.settled(leiden(search.apart(labels), random), bounds=labels)
    parts, home = search.totals(pieces), homes(pieces, labels)
    tied, expected = parts[:, INNER], expected_by_group(parts) * inner_rates(own)[home]
    across = [np.maximum(own[:, INNER] - np.bincount(home, inside), 1e-9) for inside in (tied, expected)]
    evidence = np.bincount(home, rel_entr(tied, np.maximum(expected, 1e-9))) + rel_entr(*across)
    cost = np.bincount(home, np.log1p(tied) / 2 - rel_entr(parts[:, SIZE], own[home, SIZE]))
    pays = is_clear(search.objective.precision * evidence - cost, cost)
    return pieces, compact(np.where(pays[labels], len(own) + pieces, labels))


def _merges_within(search: Search, labels: Ints, bounds: Ints) -> tuple[Merges, Ints]:
    """Until each group of `bounds` is whole, even one that a prior left in pieces; and the label that it keeps."""
    merges, home = search.merges(labels, bounds=bounds), homes(labels, bounds)
    roots, keeper = np.unique(merges.labels(len(home))), np.empty(n_groups(bounds), np.int64)
    keeper[home[roots]] = roots
    apart = roots[keeper[home[roots]] != roots]
    rest = keeper[home[apart]], apart, np.zeros(len(apart))
    return Merges(*map(np.concatenate, zip(merges, rest, strict=True))), keeper


def _levels(given: list[int], losses: Floats, is_merge: Flags) -> tuple[int, ...]:
    """Besides the given counts, those where the next merge loses most against the last: there, a scale is complete."""
    finest, losses = len(losses) + 1, np.maximum(losses, 1.0)
    by_jump = np.argsort(-losses[1:] / losses[:-1], kind="stable")
    picked, is_near = set(), np.zeros(finest + 1, bool)
    for place, count in enumerate([*given, *(finest - 1 - by_jump[is_merge[by_jump]]).tolist()]):
        if place < len(given) or not is_near[count]:
            picked.add(count)
            is_near[int(count / _LEVEL_RATIO) + 1 : math.ceil(count * _LEVEL_RATIO)] = True
    return tuple(sorted(picked, reverse=True))


def build_hierarchy(
    search: Search, placed: Flags, shortest: Ints, chosen: Ints, random: np.random.Generator
) -> Hierarchy:
    """`shortest` need not lie within `chosen`: it is made to. `placed` marks the nodes that the search has."""
    nested = (
        [search.subdivided(shortest, chosen, random), chosen]
        if n_groups(shortest) > n_groups(chosen)
        else [chosen]
    )
    pieces = nested[0]
    for _ in range(0 if time_is_up() else 1 if search.is_large else _MOST_DEPTH):
        pieces, finer = _split_alone(search, nested[0], random)
        if n_groups(finer) == n_groups(nested[0]):
            break
        nested.insert(0, finer)
    names, steps, losses = np.arange(n_groups(pieces)), [], []
    for labels, bounds in itertools.pairwise([pieces, *nested]):
        merges, keeper = _merges_within(search, labels, bounds)
        steps.append(Merges(names[merges.kept], names[merges.absorbed], merges.gain))
        losses.append(_losses(search, labels, merges))
        names = names[keeper]
    merges, last_losses = down_to_one(search, chosen)
    steps.append(Merges(np.append(names, -1)[merges.kept], names[merges.absorbed], merges.gain))
    piece_of, whole = np.full(len(placed), -1), Merges(*map(np.concatenate, zip(*steps, strict=True)))
    piece_of[placed] = pieces
    supported = np.concatenate([*losses[1:], last_losses])  # the smallest pieces only serve cuts
    return Hierarchy(
        piece_of, whole, _levels(list(map(n_groups, nested)), supported, whole.kept[len(losses[0]) :] >= 0)
    )
