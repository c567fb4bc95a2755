"""Scores of weights with each node's activity taken out, and the nats that this costs.

A tie's *level* is its sender's effect plus its receiver's. Small counts vary less than large ones, and show less
of their groups. So the mean of a score, its spread, and the *gain* with which its cell's mean enters it are all
smooth functions of the level. The effects are Normal, and are paid for by a variational bound: each is stated
only as precisely as its ties warrant, and what is left of it counts as noise.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.activity import activity_effects
from factions.graph.observed import Observed
from factions.models.sbm import cell_sums
from factions.runtime.scope import check_for_stop

# Judgements. More rounds and knots fit the effects and their link more closely, and take time and nats.
_ROUNDS, _MOST_KNOTS, _TIES_PER_KNOT_SQUARED = 6, 12, 25
_FLATTEST, _LEAST_VARIANCE = 0.2, 1e-4  # of the link and of a score: past these, a few ties would decide all


def _by_end(data: Observed, values: Floats | None) -> Floats:
    """Each node's sums as sender and as receiver. Without direction, both are over all its ties."""
    sums = np.array([np.bincount(end, values, data.n_nodes) for end in (data.sources, data.targets)], float)
    return sums if data.directed else sums + sums[::-1]


def may_follow_activity(data: Observed, scores: Floats) -> bool:
    """Whether nodes' mean scores vary more than chance would have them, by a standard error. This is quick."""
    counts, totals = (_by_end(data, values)[: 1 + data.directed] for values in (None, scores[:, 0]))
    squares = totals[counts > 0] ** 2 / counts[counts > 0]
    return bool(squares.mean() > scores[:, 0].var() * (1 + math.sqrt(2 / len(squares))))


class _Link(NamedTuple):
    """By tie, given its level: a score is about `mean + spread * (gain * its cell's mean + noise)`."""

    mean: Floats
    slope: Floats  # of the mean
    spread: Floats
    gain: Floats
    nats: float = 0.0  # to state these functions


class _Scores(NamedTuple):
    values: Floats
    blur: Floats  # the variance within the slice that equal weights share


def _link(
    scores: _Scores, level: Floats, doubt: Floats, grouped: Floats, cells: Floats, n_knots: int
) -> _Link:
    """Straight between the means of equal slices of the levels. `grouped` is what the cells now add to the scores."""
    slices = np.searchsorted(np.quantile(level, np.arange(1, n_knots) / n_knots), level.round(9))
    sizes, values = np.bincount(slices), scores.values

    def means(terms: Floats) -> Floats:
        return np.asarray(np.bincount(slices, terms)[sizes > 0] / sizes[sizes > 0])

    knots, heights = means(level), means(values - grouped)
    slopes = np.maximum(np.gradient(heights, knots), _FLATTEST) if len(knots) > 1 else np.ones(1)
    slope = np.interp(level, knots, slopes)
    mean = np.interp(level, knots, heights) + slope * (level - level.clip(knots[0], knots[-1]))
    reach, n_curves = np.zeros(len(level)), 2
    if cells.any():
        reaches = means((values - mean) * cells) / (means(cells**2) + 1e-12)
        reach, n_curves = np.interp(level, knots, reaches.clip(_FLATTEST * abs(reaches).mean() + 1e-9)), 3
    variances = means((values - mean - reach * cells) ** 2 + scores.blur + slope**2 * doubt) + _LEAST_VARIANCE
    spread = np.sqrt(np.interp(level, knots, variances))
    gain = reach / spread if cells.any() else np.ones(len(level))
    nats = n_curves * (len(knots) - 1) * math.log(len(level) / len(knots)) / 2
    return _Link(mean, slope, spread, gain / math.sqrt(np.mean(gain**2)), nats)


def _cell_means(data: Observed, labels: Ints, values: Floats, gain: Floats) -> Floats:
    """By tie, less what its two groups add to all their cells: that part is activity."""
    k, sizes, ends = labels.max() + 1, np.bincount(labels), (data.sources, data.targets)
    ties, sums = (cell_sums(labels, k, *ends, gain * terms, data.directed) for terms in (gain, values))
    means, weights = sums / (ties + 1), np.outer(sizes, sizes) * ties / (ties + 1)
    for axis in (0, 1) * _ROUNDS:
        means -= (means * weights).sum(axis, keepdims=True) / (weights.sum(axis, keepdims=True) + 1e-9)
    return np.asarray(means[labels[data.sources], labels[data.targets]].round(9))


def _effects_nats(counts: Floats, effects: Floats, doubts: Floats) -> float:
    """Of one side. Where it pays, an effect is expected from the node's degree, and a receiver's from its sender's."""
    nats = 0.0
    for end in np.flatnonzero(counts.any(axis=1)):
        tied, lengths = counts[end] > 0, []
        clues = np.column_stack([np.ones(tied.sum()), np.log(counts[end, tied]), effects[0, tied]])
        for used in ([0], [0, 1], [0, 2], [0, 1, 2])[: 2 + 2 * end]:
            known = clues[:, used]
            slopes = np.linalg.lstsq(known.T @ known, known.T @ effects[end, tied], rcond=None)[0]
            passed_on = (2 in used) * slopes[-1] ** 2 * (doubts[0] * (counts[0] > 0))[tied]
            variance = np.mean((effects[end, tied] - known @ slopes) ** 2 + doubts[end, tied] + passed_on)
            lengths.append(np.log(variance / doubts[end, tied]).sum() + len(used) * math.log(tied.sum() + 1))
        nats += min(lengths) / 2
    return nats


class Residuals(NamedTuple):
    scores: Floats  # by tie: the mean and the mean square, which is about 1 overall
    gains: Floats
    nats: float  # to add for them: less than none, if activity explains enough


def without_activity(data: Observed, moments: Floats, labels: Ints | None) -> Residuals:
    """With `labels`, the effects are fitted beside the cells' means, so that they take up none of those."""
    scores = _Scores(moments[:, 0], np.maximum(moments[:, 1] - moments[:, 0] ** 2, 0.0))
    sides = [np.ones(data.n_nodes, bool)] if data.side is None else [data.side == 0, data.side == 1]
    counts, variances = _by_end(data, None), np.full((2, data.n_nodes), 0.5)
    level, cells, ones = np.zeros(data.n_edges), np.zeros(data.n_edges), np.ones(data.n_edges)
    link = _Link(level, ones, ones * math.sqrt(0.5), ones)
    most = min(math.isqrt(data.n_edges // _TIES_PER_KNOT_SQUARED), _MOST_KNOTS)
    for _ in range(_ROUNDS):
        check_for_stop()
        precision, grouped = (link.slope / link.spread) ** 2, link.spread * link.gain * cells
        wanted = level + (scores.values - link.mean - grouped) / link.slope
        effects = np.array(activity_effects(data, wanted, precision, 1 / variances))
        doubts = 1 / (1 / variances + _by_end(data, precision))
        for end, side in itertools.product((0, 1), sides):
            if (tied := side & (counts[end] > 0)).any():
                variances[end, side] = np.mean((effects[end] ** 2 + doubts[end])[tied])
        level = effects[0, data.sources] + effects[1, data.targets]
        doubt = doubts[0, data.sources] + doubts[1, data.targets]
        links = (
            _link(scores, level, doubt, grouped, cells, n) for n in sorted({1, most // 2 + 1, max(most, 1)})
        )
        link = min(links, key=lambda link: link.nats + np.log(link.spread).sum())
        left = (scores.values - link.mean) / link.spread
        cells = cells if labels is None else _cell_means(data, labels, left, link.gain)
    squares = left**2 + (scores.blur + link.slope**2 * doubt + _LEAST_VARIANCE) / link.spread**2
    ends, scale = slice(1 + data.directed), math.sqrt(squares.mean())
    nats = sum(_effects_nats(*(part[ends, side] for part in (counts, effects, doubts))) for side in sides)
    nats += link.nats + np.log(link.spread * scale).sum()
    return Residuals(np.column_stack([left / scale, squares / scale**2]), link.gain, float(nats))
