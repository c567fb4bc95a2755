"""Each node's probability of each group, by belief propagation with EM (Decelle et al. 2011).

A tie carries a message each way: the sender's belief about its own group, leaving out the receiver. Pairs
without a tie act together, as one field. Near the detectability limit the most probable group of each node is
right more often than the single best partition, which fits the noise.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.blockmodel.ties import ENDS, MEMBERS, Layer, Problem, Rules, Ties, mirror
from factions.jit.kernel import helper, kernel
from factions.priors.knowledge import NEVER, Knowledge
from factions.runtime.scope import check_for_stop, time_is_up

_TIES, _SCORES, _SQUARES, _GAINS, _HIDDEN = range(5)
_TINY = 1e-100  # keeps every group possible; its square is still a float
_INSIDE, _BETWEEN = 4, 1.1  # judgements: tilts of the first rates, strong enough to break symmetry
# Judgements between settled beliefs and time. Work is slots times k squared, over all sweeps.
_MOST_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS, _SETTLED = 1e10, 20, 300, 2e-4  # the last: mean change for a node


class _Parameters(NamedTuple):
    """Matrices go by the tie's channel, this node's group and the neighbour's."""

    log_prior: Floats
    rate: Floats
    log_terms: Floats  # the factor's logarithm: for each tie, and for each column of its scores
    mass: Floats  # by node and channel
    odds: Floats  # by node and group, from a prior or the sides; one row of zeros without either


class _Beliefs(NamedTuple):
    node: Floats
    message: Floats  # by slot: from the neighbour
    twin: Ints  # the same tie's slot at the neighbour
    group_mass: Floats  # by channel and group
    cells: Floats  # what the M step needs, by channel
    factor: Floats  # scratch
    heard: Floats  # scratch: by a node's slot, what its message says of each group
    belief: Floats  # scratch


@helper
def _fill_factor(ties: Ties, rules: Rules, fit: _Parameters, slot: int, factor: Floats) -> float:
    """The tie's likelihood for each pair of groups, scaled. Returns the logarithm of the scale."""
    channel, k, largest = ties.channel[slot], len(factor), -math.inf
    for own in range(k):
        for other in range(k):
            exponent = ties.multiplicity[slot] * fit.log_terms[_TIES, channel, own, other]
            if rules.weighted:
                for kind in range(_SCORES, _HIDDEN):
                    exponent += ties.scores[slot, kind - _SCORES] * fit.log_terms[kind, channel, own, other]
            factor[own, other], largest = exponent, max(largest, exponent)
    for own in range(k):
        for other in range(k):
            factor[own, other] = math.exp(factor[own, other] - largest) + _TINY
    return largest


@kernel
def _propagate(
    ties: Ties, rules: Rules, fit: _Parameters, state: _Beliefs, measure: bool
) -> tuple[float, float]:
    """Update every node. Returns the total change and, if measuring, the Bethe log-likelihood."""
    k, belief, change, evidence = len(fit.log_prior), state.belief, 0.0, 0.0
    for node in range(len(state.node)):
        first, end = int(ties.start[node]), int(ties.stop[node])
        for own in range(k):
            belief[own] = 0.0
        for channel in range(rules.n_channels):
            image = mirror(rules, channel)
            for other in range(k):
                far = state.group_mass[image, other] - fit.mass[node, image] * state.node[node, other]
                for own in range(k):
                    belief[own] -= fit.mass[node, channel] * fit.rate[channel, own, other] * far
        for slot in range(first, end if rules.has_hidden else first):
            if ties.multiplicity[slot] == 0:
                channel, far_node = int(ties.channel[slot]), ties.neighbour[slot]
                masses = fit.mass[node, channel] * fit.mass[far_node, mirror(rules, channel)]
                for other in range(k):
                    pair = masses * state.node[far_node, other]
                    for own in range(k):
                        belief[own] += pair * fit.rate[channel, own, other]
                        state.cells[channel, _HIDDEN, own, other] += pair * state.node[node, own]
        largest, odds = -math.inf, fit.odds[node * (len(fit.odds) > 1)]
        for own in range(k):
            evidence -= belief[own] * state.node[node, own] / 2  # the field counts each pair from both ends
            largest = max(largest, belief[own] + fit.log_prior[own] + odds[own])
        total, evidence = 0.0, evidence + largest
        for own in range(k):
            floor = _TINY * (odds[own] > NEVER)
            belief[own] = math.exp(belief[own] + fit.log_prior[own] + odds[own] - largest) + floor
            total += belief[own]

        for outgoing in range(2):  # hear every message, then answer it
            for slot in range(first, end):
                if ties.multiplicity[slot] == 0:
                    continue
                channel = int(ties.channel[slot])
                factor, log_scale = fit.rate[channel], 0.0
                if rules.weighted or ties.multiplicity[slot] > 1:
                    factor, log_scale = state.factor, _fill_factor(ties, rules, fit, slot, state.factor)
                heard, message = state.heard[slot - first], state.message[slot]
                if not outgoing:
                    evidence += math.log(total) if measure else 0.0
                    shrink, total = 1 / total, 0.0
                    for own in range(k):
                        heard[own] = _TINY
                        for other in range(k):
                            heard[own] += factor[own, other] * message[other]
                        belief[own] = belief[own] * shrink * heard[own] + _TINY * _TINY * (odds[own] > NEVER)
                        total += belief[own]
                    continue
                answer, summed, cells = state.message[state.twin[slot]], 0.0, state.cells[channel]
                for own in range(k):
                    answer[own] = belief[own] / (total * heard[own])
                    summed += answer[own]
                    for other in range(k * (channel <= mirror(rules, channel))):  # a layer's first channel
                        joint = answer[own] * factor[own, other] * message[other]
                        cells[_TIES, own, other] += joint * ties.multiplicity[slot]
                        if rules.weighted:
                            for kind in range(_SCORES, _HIDDEN):
                                cells[kind, own, other] += joint * ties.scores[slot, kind - _SCORES]
                for own in range(k):
                    answer[own] /= summed
                evidence += (math.log(summed) + log_scale) / 2 if measure else 0.0

        evidence += math.log(total)
        for own in range(k):
            step = belief[own] / total - state.node[node, own]
            state.node[node, own] += step
            change += abs(step)
            for channel in range(rules.n_channels):
                state.group_mass[channel, own] += fit.mass[node, channel] * step
    return change, evidence


class Guide(NamedTuple):
    odds: Floats
    knowledge: Knowledge


def _layer_terms(
    layer: Layer, assortative: bool, cells: Floats, pairs: Floats, knowledge: Knowledge | None
) -> Floats:
    """The M step for one layer: its rates, and then the rows of `_Parameters.log_terms`."""
    sums, directed = (
        np.stack([*cells[:_HIDDEN], np.maximum(pairs - cells[_HIDDEN], 0.0)]),
        layer.data.directed,
    )
    if not directed:
        sums = (sums + sums.transpose(0, 2, 1)) / 2
    if assortative:
        between = ~np.eye(len(pairs), dtype=bool)
        sums[:, between] = sums[:, between].mean(axis=1, keepdims=True)
    ties, scores, squares, gains, pairs = sums
    rate = np.ones_like(ties)
    if layer.counted:
        # Half a tie at the overall rate keeps an empty cell possible.
        pairs = pairs + 0.5 * pairs.sum() / ties.sum()
        rate = (ties + 0.5) / pairs
        if knowledge is not None and not layer.negative:
            once = 1 / (1 + np.eye(len(pairs)) * (not directed))  # a group's own pairs were met twice
            rate = np.maximum(knowledge.constrain((ties + 0.5) * once, pairs * once), 1e-6 * rate)
    if layer.scores is None:
        return np.stack([rate, np.log(rate), 0 * rate, 0 * rate, 0 * rate])
    mean = scores / (gains + 1)
    variance = (1 + squares - scores * mean) / (ties + 1)
    per_tie = np.log(rate) - np.log(variance) / 2
    return np.stack([rate, per_tie, mean / variance, -0.5 / variance, -0.5 * mean**2 / variance])


class _Setting(NamedTuple):
    """What no sweep changes."""

    problem: Problem
    rules: Rules
    mass: Floats
    odds: Floats
    can_meet: Flags  # by pair of groups
    knowledge: Knowledge | None


def _maximise(setting: _Setting, beliefs: Floats, cells: Floats) -> _Parameters:
    (problem, rules, mass, odds, can_meet, knowledge), by_channel = setting, []
    for first, layer in zip(problem.first_channels, problem.layers, strict=True):
        sending, receiving = (beliefs * mass[:, at, None] for at in (first, first + layer.data.directed))
        pairs = np.outer(sending.sum(axis=0), receiving.sum(axis=0)) - sending.T @ receiving
        terms = _layer_terms(layer, rules.assortative, cells[first], pairs * can_meet, knowledge)
        by_channel += [terms, terms.transpose(0, 2, 1)][: 1 + layer.data.directed]
    terms = np.ascontiguousarray(np.stack(by_channel, axis=1))
    log_prior = np.log((beliefs.sum(axis=0) + 1) / sum(beliefs.shape))
    return _Parameters(log_prior, terms[0] * can_meet, terms[1:], mass, odds)


class Posterior(NamedTuple):
    probabilities: Floats
    evidence: float
    converged: bool


def tilts(rules: Rules, side: Ints) -> list[Floats]:
    """Rates that break the symmetry of a random start: like with like, and unlike. `side` is by group."""
    place = np.where(side, np.cumsum(side), np.cumsum(1 - side))  # across two sides, groups pair off in order
    alike = np.equal.outer(place, place)
    return [1.0 + _INSIDE * len(side) * alike, _BETWEEN - alike][: 1 if rules.assortative else 2]


def propagate(
    problem: Problem,
    rules: Rules,
    start: Floats,
    side: Ints,
    tilt: Floats | None = None,
    guide: Guide | None = None,
) -> Posterior:
    """Begin from beliefs about each node. The first rates are those that the beliefs imply, times `tilt`."""
    ties, (n_nodes, k) = problem.ties, start.shape
    odds, can_meet = np.zeros((1, k)) if guide is None else guide.odds, np.ones((k, k), bool)
    if rules.n_second_side:
        is_open, can_meet = np.equal.outer(problem.side, side), np.not_equal.outer(side, side)
        odds, start = np.where(is_open, odds, NEVER), (start + _TINY) * is_open
        start /= start.sum(axis=1, keepdims=True)
    mass = np.ascontiguousarray(ties.totals[:, ENDS if rules.degree_corrected else MEMBERS :: 2], float)
    setting = _Setting(problem, rules, mass, odds, can_meet, None if guide is None else guide.knowledge)
    slots = np.argsort(problem.slot_edge, kind="stable").reshape(-1, 2)
    twin = np.empty(slots.size, np.uint32)
    twin[slots] = slots[:, ::-1]
    widest, cells = int((ties.stop - ties.start).max()), np.zeros((rules.n_channels, _HIDDEN + 1, k, k))
    scratch = np.zeros((k, k)), np.zeros((widest, k)), np.zeros(k)
    state = _Beliefs(start.copy(), start[ties.neighbour], twin, mass.T @ start, cells, *scratch)

    for channel in problem.first_channels:
        sent = np.flatnonzero(ties.channel == channel)
        amounts = [ties.multiplicity[sent], *(ties.scores[sent].T if rules.weighted else [])]
        for kind, amount in enumerate(amounts):
            cells[channel, kind] = (start[ties.neighbour[twin[sent]]].T * amount) @ start[
                ties.neighbour[sent]
            ]
    if tilt is not None:
        cells *= tilt / tilt[can_meet].mean()

    converged, n_sweeps = False, int(np.clip(_MOST_WORK // (len(twin) * k * k), _FEWEST_SWEEPS, _MOST_SWEEPS))
    for remaining in range(n_sweeps, -1, -1):
        check_for_stop()
        fit = _maximise(setting, state.node, cells)
        cells[:] = 0.0
        is_last = converged or time_is_up()
        change, evidence = _propagate(ties, rules, fit, state, is_last or not remaining)
        if is_last:
            break
        converged = change < _SETTLED * n_nodes
    return Posterior(np.maximum(state.node, 0.0), evidence, converged)
