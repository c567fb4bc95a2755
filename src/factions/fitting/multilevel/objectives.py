"""What a node gains by joining a group: in modularity, or in the description of the assortative model.

In that model, ties fall at a rate of the two ends' degrees times their group's own factor, or times one factor
shared by all pairs between groups. Its gain is the log-likelihood over one group's, less the nats that state
the groups and their factors. Weights count as ties that come in lumps, so their evidence is divided by a
dispersion. Negative ties are a second layer, which is expected to be rarer inside groups.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints, spans
from factions.fitting.multilevel.levels import INNER, LOOPS, NEGATIVE, RECEIVED, SENT, SIZE, Level
from factions.jit.kernel import helper, inline, kernel
from factions.runtime.workers import in_threads

# Sums over all groups. Each layer has its weight inside them, the weight that chance would put there, and its
# whole weight.
TIED, EXPECTED, WHOLE, COUNT = range(4)


# A large level with few groups, for its nodes, is tallied in parts that threads share.
_SLOTS_WORTH_PARTS, _FEW_GROUPS, _PARTS = 500_000, 16, 8
_ROUNDING = 1e-5  # what single precision may leave of a weight near 1 that was added and taken away


Pair = tuple[float, float]


class Objective(NamedTuple):
    resolution: float  # of modularity; for the model, only of the refinement
    is_model: bool = False
    precision: float = 1.0  # one over the dispersion
    n_edges: float = 0.0
    log_factorial: Floats = np.empty(0)
    keeps_count: bool = False  # whether moves must neither empty a group nor start one
    min_size: float = 1.0
    is_even: bool = False  # whether all pairs of groups expect as many ties, as in the block model's own form


class Groups(NamedTuple):
    label: Ints  # a group is named by a node, so a node that leaves can often take its own name
    totals: Floats
    overall: Floats  # laid out as a row of totals is


def assortative_model(n_nodes: int, n_edges: int, dispersion: float) -> Objective:
    return Objective(1.0, True, 1 / dispersion, float(n_edges), gammaln(np.arange(1.0, n_nodes + 2)))


@inline
def chance(one: Floats, other: Floats, layer: int) -> float:
    """The weight that two disjoint sets expect between them."""
    return float(one[layer + SENT] * other[layer + RECEIVED] + one[layer + RECEIVED] * other[layer + SENT])


@inline
def expected_inside(totals: Floats, layer: int) -> float:
    loops = totals[LOOPS] if layer == 0 and len(totals) > LOOPS else 0.0
    return float(totals[layer + SENT] * totals[layer + RECEIVED] - loops)


@inline
def _surplus(weight: float, expected: float) -> float:
    """The Poisson log-likelihood that a factor above 1 gains."""
    return (
        weight * math.log(weight / expected) - weight + expected
        if weight > expected > 0 and weight > _ROUNDING
        else 0.0
    )


@inline
def _shortfall(weight: float, expected: float) -> float:
    """Likewise for a factor below 1."""
    if not weight < expected:
        return 0.0
    return expected + (weight * math.log(weight / expected) - weight if weight > 1e-9 * expected else 0.0)


@helper
def _negative_evidence(overall: Floats, tied: float, expected: float) -> float:
    whole = overall[NEGATIVE + WHOLE]
    return _shortfall(tied, expected) + _surplus(whole - tied, whole - expected)


@helper
def _count_cost(objective: Objective, k: float) -> float:
    """The nats that state k sizes, in no order, and a factor for each to the precision that its ties allow."""
    n_nodes, table = len(objective.log_factorial) - 1, objective.log_factorial
    sizes = table[n_nodes - 1] - table[int(k) - 1] - table[n_nodes - int(k)] - table[int(k)]
    return float(sizes + k * math.log1p(objective.n_edges / k) / 2)


class Departure(NamedTuple):
    """The sums over groups once the moving node stands alone."""

    tied: float
    expected: float
    negative_tied: float
    negative_expected: float
    n_others: float  # groups


@inline
def cross(totals: Floats, moving: Floats, is_home: bool, layer: int) -> float:
    """What the node expects with the other members of a group."""
    return chance(totals, moving, layer) - is_home * chance(moving, moving, layer)


@inline
def _times_log(weight: float) -> float:
    return weight * math.log(weight) if weight > _ROUNDING else 0.0


@helper
def _even_evidence(overall: Floats, alone: Departure, inner: Pair, volume: Pair, tie: float) -> float:
    """The same gain where ties between groups fall evenly on the pairs of groups, whose number is fixed."""
    ends, between = 2 * math.sqrt(overall[WHOLE]), overall[WHOLE] - alone.tied - tie
    evidence = _times_log(2 * inner[1]) / 2 - _times_log(2 * inner[0]) / 2 + _times_log(between)
    evidence -= _times_log(ends * volume[1]) - _times_log(ends * volume[0])
    return float(evidence - between * math.log(max(overall[COUNT] * (overall[COUNT] - 1) / 2, 1.0)))


@inline
def model_gain(
    objective: Objective,
    overall: Floats,
    alone: Departure,
    totals: Floats,
    moving: Floats,
    is_home: bool,
    ties: tuple[float, float],
) -> float:
    """Up to a constant, for a node whose `ties` with the group have this positive and negative weight."""
    shared = cross(totals, moving, is_home, 0)
    added, extra = moving[INNER] + ties[0], expected_inside(moving, 0) + shared
    inner, expected = totals[INNER] - is_home * added, expected_inside(totals, 0) - is_home * extra
    if objective.is_even:
        volume = totals[SENT] - is_home * moving[SENT]
        evidence = _even_evidence(
            overall, alone, (inner, inner + added), (volume, volume + moving[SENT]), ties[0]
        )
    else:
        evidence = _surplus(inner + added, expected + extra) - _surplus(inner, expected)
        evidence += _shortfall(
            overall[WHOLE] - alone.tied - ties[0], overall[WHOLE] - alone.expected - shared
        )
    if len(totals) > NEGATIVE:
        avoided = alone.negative_expected + cross(totals, moving, is_home, NEGATIVE)
        evidence += _negative_evidence(overall, alone.negative_tied + ties[1], avoided)
    size, table = int(totals[SIZE] - is_home * moving[SIZE]), objective.log_factorial
    gain = objective.precision * evidence + table[size + int(moving[SIZE])] - table[size]
    if size == 0 and alone.n_others > 0:
        gain -= _count_cost(objective, alone.n_others + 1) - _count_cost(objective, alone.n_others)
    return float(gain)


@kernel
def tally(level: Level, groups: Groups, with_ties: bool, first: int, end: int) -> None:
    """Add some nodes to their groups' totals, and then sum those. Modularity's moves need no ties counted."""
    overall, width = groups.overall, level.totals.shape[1]
    for node in range(first, end):
        own = groups.label[node]
        for column in range(width):
            groups.totals[own, column] += level.totals[node, column]
        for slot in range(level.start[node], level.stop[node] if with_ties else level.start[node]):
            is_inner = groups.label[level.neighbour[slot]] == own
            groups.totals[own, INNER] += is_inner * level.weight[slot] / 2
            if width > NEGATIVE:
                groups.totals[own, NEGATIVE + INNER] += is_inner * level.negative[slot] / 2
    for layer in range(0, width, NEGATIVE):
        sent = received = loops = 0.0
        for totals in groups.totals:
            overall[layer + TIED] += totals[layer + INNER]
            overall[layer + EXPECTED] += expected_inside(totals, layer)
            loops += totals[layer + SENT] * totals[layer + RECEIVED] - expected_inside(totals, layer)
            overall[COUNT] += (layer == 0) & (totals[SIZE] > 0)
            sent, received = sent + totals[layer + SENT], received + totals[layer + RECEIVED]
        overall[layer + WHOLE] = sent * received - loops


def new_groups(level: Level, labels: Ints, with_ties: bool = True) -> Groups:
    """Each group is renamed after one of its nodes."""
    name = np.empty(len(labels), np.uint32)
    name[labels] = np.arange(len(labels), dtype=np.uint32)
    groups = Groups(name[labels], np.zeros(level.totals.shape), np.zeros(level.totals.shape[1]))
    if (
        not with_ties
        or len(level.neighbour) < _SLOTS_WORTH_PARTS
        or (k := int(labels.max()) + 1) > len(labels) // _FEW_GROUPS
    ):
        tally(level, groups, with_ties, 0, len(labels))
        return groups
    labels = labels.astype(np.uint32, copy=False)

    def of_part(nodes: slice) -> Floats:
        part = Groups(labels, np.zeros((k, len(groups.overall))), np.zeros_like(groups.overall))
        tally(level, part, True, nodes.start, nodes.stop)
        return part.totals

    totals = np.sum(in_threads(of_part, spans(len(labels), len(labels) // _PARTS + 1)), axis=0)
    is_used = totals[:, SIZE] > 0
    groups.totals[name[:k][is_used]] = totals[is_used]
    tally(level, groups._replace(totals=totals), False, 0, 0)
    return groups


@kernel
def saving_of(objective: Objective, groups: Groups) -> tuple[float, float]:
    overall, table = groups.overall, objective.log_factorial
    evidence = _shortfall(overall[WHOLE] - overall[TIED], overall[WHOLE] - overall[EXPECTED])
    if len(overall) > NEGATIVE:
        evidence += _negative_evidence(overall, overall[NEGATIVE + TIED], overall[NEGATIVE + EXPECTED])
    cost = table[len(table) - 1] + _count_cost(objective, overall[COUNT]) - _count_cost(objective, 1.0)
    for totals in groups.totals:
        evidence += _surplus(totals[INNER], expected_inside(totals, 0))
        cost -= table[int(totals[SIZE])]
    return objective.precision * evidence, cost


def saving(level: Level, labels: Ints, objective: Objective) -> tuple[float, float]:
    """Against one group, in nats: the log-likelihood that the model gains, and the cost of stating the groups."""
    return saving_of(objective, new_groups(level, labels))


def expected_by_group(totals: Floats) -> Floats:
    return np.asarray(totals[:, SENT] * totals[:, RECEIVED] - totals[:, LOOPS])


def inner_rates(totals: Floats) -> Floats:
    """By group, its weight inside over what chance would put there."""
    return np.asarray(totals[:, INNER] / np.maximum(expected_by_group(totals), 1e-300))


def modularity(level: Level, labels: Ints, resolution: float = 1.0) -> float:
    """Negative ties count against it, as a share of all the weight. NaN without ties."""
    overall = new_groups(level, labels).overall
    surplus, whole = overall[TIED] - resolution * overall[EXPECTED], overall[WHOLE]
    if len(overall) > NEGATIVE:
        surplus, whole = (
            surplus - overall[NEGATIVE + TIED] + overall[NEGATIVE + EXPECTED],
            whole + overall[NEGATIVE + WHOLE],
        )
    return float(surplus / whole) if whole > 0 else math.nan
