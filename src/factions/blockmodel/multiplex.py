"""Relations that tie the same pairs.

Counted once in each relation, a pair that is tied in several looks like a small group. So a relation can be
described after the earlier ones. Its *fresh* ties, on pairs that those left untied, are a layer as usual. Each
pair that they tied gets a mark for whether this one repeats it, and the groups explain the marks as they would weights.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Flags, Floats, Ints, contains, pair_keys
from factions.blockmodel.activity import may_follow_activity, without_activity
from factions.blockmodel.ties import Layer
from factions.blockmodel.values import LEAST_DIFFERENCE, normal_scores, ungrouped_nats
from factions.graph.observed import Observed
from factions.graph.subsets import with_ties

# Repeats beyond chance, as shares of a relation's ties. Below the first, counting them twice made no false groups
# in random networks, where a fifth did. Groups themselves often give up to the second, and marks slow a search.
SOME_REPEATS, MANY_REPEATS = 0.1, 0.3
_UP, _DOWN = 1, 2  # as bits: a tie from a pair's lower node to its higher, and one back


class Earlier(NamedTuple):
    """By pair that the earlier relations tie, in either direction."""

    keys: Ints  # sorted
    balance: Ints  # how many of them do, a negative tie counting -1
    ways: Ints
    score: Floats  # the sum of their weights' normal scores


def _tied_pairs(data: Observed) -> Earlier:
    keys, pair = np.unique(pair_keys(data.sources, data.targets, data.n_nodes, False), return_inverse=True)
    ways = (
        np.where(data.sources < data.targets, _UP, _DOWN)
        if data.directed
        else np.full(len(pair), _UP | _DOWN)
    )
    count, score = np.ones(len(keys), np.int64), np.zeros(len(keys))
    if data.weights is not None and len(keys):
        count[pair[data.weights < 0]] = -1
        score = np.bincount(pair, normal_scores(abs(data.weights))[0][:, 0]) / np.bincount(pair)
    return Earlier(keys, count, np.bincount(pair, ways).astype(np.int64), score)


def earlier_of(relations: Sequence[Observed]) -> list[Earlier | None]:
    """For each relation; None for the first."""
    found: list[Earlier | None] = [None]
    for data in relations[:-1]:
        both = [_tied_pairs(data), *filter(None, found[-1:])]
        keys, count, ways, score = map(np.concatenate, zip(*both, strict=True))
        keys, pair = np.unique(keys, return_inverse=True)
        any_ways = np.zeros(len(keys), np.int64)
        np.bitwise_or.at(any_ways, pair, ways)
        found.append(
            Earlier(keys, np.bincount(pair, count).astype(np.int64), any_ways, np.bincount(pair, score))
        )
    return found


def _observed(earlier: Earlier, data: Observed) -> Earlier:
    low, high = np.divmod(earlier.keys, data.n_nodes)
    seen = data.is_observed(low, high) | data.is_observed(high, low)
    return Earlier(*(column[seen] for column in earlier))


def _repeats(data: Observed, earlier: Earlier) -> Flags:
    return contains(earlier.keys, pair_keys(data.sources, data.targets, data.n_nodes, False))


def is_often_repeated(data: Observed, earlier: Earlier, share: float) -> bool:
    """Whether clearly more ties fall on the earlier pairs than chance gives. This is quick."""
    expected = data.n_edges * len(earlier.keys) * (1 + data.directed) / max(data.n_pairs, 1)
    least = max(2 * math.sqrt(expected), share * data.n_edges)
    return bool(_repeats(data, earlier).sum() > expected + least)


def _marks(data: Observed, earlier: Earlier, is_repeated: Flags) -> tuple[list[Layer], float]:
    """They are scored among the pairs with as many earlier ties, since those that have more are repeated more."""
    scores, varies, nats = np.zeros((len(is_repeated), 2)), np.zeros(len(is_repeated), bool), 0.0
    for count in np.unique(earlier.balance):
        alike = earlier.balance == count
        scores[alike], which = normal_scores(is_repeated[alike].astype(float))
        varies[alike], nats = which > 0, nats + which + math.log(alike.sum() + 1)
    if not varies.any():
        return [], nats
    (low, high), scores = np.divmod(earlier.keys[varies], data.n_nodes), scores[varies]
    pairs = Observed(
        data.n_nodes, False, low, high, None, data.receives, data.receives, low[:0], low[:0], data.side
    )
    nats -= ungrouped_nats(len(scores))
    if may_follow_activity(pairs, scores) and (left := without_activity(pairs, scores, None)).nats < 0:
        return [Layer(pairs, None, left.scores, left.gains, counted=False)], nats + left.nats
    return [Layer(pairs, None, scores, counted=False)], nats


def directions_nats(before: Ints, now: Ints) -> float:
    """To say which ways each repeated pair is tied, with flat odds for each way in which it was tied before."""
    counts = np.bincount(3 * (before - 1) + now - 1, minlength=9).reshape(3, 3)
    return float((gammaln(counts.sum(axis=1) + 3) - gammaln(3)).sum() - gammaln(counts + 1).sum())


def _part(whole: Layer, ties: Flags) -> Layer:
    scores, gains = (None if values is None else values[ties] for values in (whole.scores, whole.gains))
    return whole._replace(data=with_ties(whole.data, ties), scores=scores, gains=gains)


def _weights_of_repeats(repeats: Layer, earlier: Earlier) -> tuple[Layer, float]:
    """Less what the pair's earlier weights predict."""
    data, scores = repeats.data, repeats.scores
    assert scores is not None
    clue = earlier.score[
        np.searchsorted(earlier.keys, pair_keys(data.sources, data.targets, data.n_nodes, False))
    ]
    left = scores[:, 0] - clue * (clue @ scores[:, 0]) / (clue @ clue + 1)
    data = replace(data, hidden_sources=data.sources[:0], hidden_targets=data.sources[:0])
    blur = np.maximum(scores[:, 1] - scores[:, 0] ** 2, 0.0).mean() + LEAST_DIFFERENCE
    scores = np.column_stack([left, left**2 + blur])
    return repeats._replace(data=data, scores=scores, counted=False), math.log(clue @ clue + 1) / 2


class Overlap(NamedTuple):
    fresh: Layer
    weights: Layer | None  # of the repeated ties
    marks: list[Layer]
    nats: float


def by_overlap(whole: Layer, earlier: Earlier) -> Overlap:
    data = whole.data
    earlier, is_repeat = _observed(earlier, data), _repeats(data, earlier)
    fresh, repeats = _part(whole, ~is_repeat), _part(whole, is_repeat)
    own = _tied_pairs(repeats.data)
    is_repeated = contains(own.keys, earlier.keys)
    marks, nats = _marks(data, earlier, is_repeated)
    nats += directions_nats(earlier.ways[is_repeated], own.ways) if data.directed else 0.0
    # The fresh ties have less room than their layer assumes.
    n_pairs, n_fresh = data.n_pairs / (1 + data.directed), len(_tied_pairs(fresh.data).keys)
    room = np.maximum([n_pairs - len(earlier.keys), n_pairs], n_fresh)
    nats -= float(np.diff(gammaln(room + 1) - gammaln(room - n_fresh + 1))[0])
    if whole.scores is None or not is_repeat.any():
        return Overlap(fresh, None, marks, nats)
    weights, of_slope = _weights_of_repeats(repeats, earlier)
    return Overlap(fresh, weights, marks, nats + of_slope)
