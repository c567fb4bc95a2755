"""Each node's probability of each group, by belief propagation with EM (Decelle et al. 2011).

A tie carries a message each way: the sender's belief about its own group, leaving out the receiver. Pairs
without a tie act together, as one field. Near the detectability limit the most probable group of each node is
right more often than the single best partition, which fits the noise.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.ties import SENDERS, SENT, Problem, Rules, Ties
from factions.jit.kernel import helper, kernel
from factions.priors.knowledge import NEVER, Knowledge
from factions.runtime.scope import check_for_stop, time_is_up

_TIES, _SCORES, _SQUARES, _HIDDEN = range(4)
_TINY = 1e-100  # keeps every group possible; its square is still a float
# Judgements between settled beliefs and time. Work is slots times k squared, over all sweeps.
_MOST_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS, _SETTLED = 1e10, 20, 300, 2e-4  # the last: mean change for a node


class _Parameters(NamedTuple):
    """Matrices go by the tie's way (out, in), this node's group and the neighbour's."""

    log_prior: Floats
    rate: Floats
    log_terms: Floats  # the factor's logarithm: for each tie, score and squared score
    mass: Floats  # by node and way
    odds: Floats  # by node and group, from a prior; one row of zeros without one


class _Beliefs(NamedTuple):
    node: Floats
    message: Floats  # by slot: from the neighbour
    twin: Ints  # the same tie's slot at the neighbour
    group_mass: Floats  # by way and group
    cells: Floats  # what the M step needs, summed over outgoing slots
    factor: Floats  # scratch
    heard: Floats  # scratch: by a node's slot, what its message says of each group
    belief: Floats  # scratch


@helper
def _fill_factor(ties: Ties, rules: Rules, fit: _Parameters, slot: int, factor: Floats) -> float:
    """The tie's likelihood for each pair of groups, scaled. Returns the logarithm of the scale."""
    way, k, largest = ties.incoming[slot], len(factor), -math.inf
    for own in range(k):
        for other in range(k):
            exponent = ties.multiplicity[slot] * fit.log_terms[_TIES, way, own, other]
            if rules.weighted:
                exponent += ties.scores[slot, 0] * fit.log_terms[_SCORES, way, own, other]
                exponent += ties.scores[slot, 1] * fit.log_terms[_SQUARES, way, own, other]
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
        for way in range(1 + rules.directed):
            for other in range(k):
                far = state.group_mass[1 - way, other] - fit.mass[node, 1 - way] * state.node[node, other]
                for own in range(k):
                    belief[own] -= fit.mass[node, way] * fit.rate[way, own, other] * far
        for slot in range(first, end if rules.has_hidden else first):
            if ties.multiplicity[slot] == 0:
                way, far_node = int(ties.incoming[slot]), ties.neighbour[slot]
                for other in range(k):
                    pair = fit.mass[node, way] * fit.mass[far_node, 1 - way] * state.node[far_node, other]
                    for own in range(k):
                        belief[own] += pair * fit.rate[way, own, other]
                        state.cells[_HIDDEN, own, other] += pair * state.node[node, own] * (way == 0)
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
                factor, log_scale = fit.rate[ties.incoming[slot]], 0.0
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
                answer, summed = state.message[state.twin[slot]], 0.0
                for own in range(k):
                    answer[own] = belief[own] / (total * heard[own])
                    summed += answer[own]
                    for other in range(k * (ties.incoming[slot] == 0)):
                        joint = answer[own] * factor[own, other] * message[other]
                        state.cells[_TIES, own, other] += joint * ties.multiplicity[slot]
                        if rules.weighted:
                            state.cells[_SCORES, own, other] += joint * ties.scores[slot, 0]
                            state.cells[_SQUARES, own, other] += joint * ties.scores[slot, 1]
                for own in range(k):
                    answer[own] /= summed
                evidence += (math.log(summed) + log_scale) / 2 if measure else 0.0

        evidence += math.log(total)
        for own in range(k):
            step = belief[own] / total - state.node[node, own]
            state.node[node, own] += step
            change += abs(step)
            for way in range(2):
                state.group_mass[way, own] += fit.mass[node, way] * step
    return change, evidence


class Guide(NamedTuple):
    odds: Floats
    knowledge: Knowledge


def _both_ways(matrix: Floats) -> Floats:
    return np.stack([matrix, matrix.T])


def _maximise(rules: Rules, beliefs: Floats, cells: Floats, mass: Floats, guide: Guide | None) -> _Parameters:
    sending, receiving = beliefs * mass[:, :1], beliefs * mass[:, 1:]
    pairs = np.outer(sending.sum(axis=0), receiving.sum(axis=0)) - sending.T @ receiving - cells[_HIDDEN]
    sums = np.stack([*cells[:_HIDDEN], np.maximum(pairs, 0.0)])
    if not rules.directed:
        sums = (sums + sums.transpose(0, 2, 1)) / 2
    if rules.assortative:
        between = ~np.eye(len(pairs), dtype=bool)
        sums[:, between] = sums[:, between].mean(axis=1, keepdims=True)
    ties, scores, squares, pairs = sums
    # Half a tie at the overall rate keeps an empty cell possible.
    rate = (ties + 0.5) / (pairs + 0.5 * pairs.sum() / ties.sum())
    if guide is not None:
        once = 1 / (1 + np.eye(len(pairs)) * (not rules.directed))  # a group's own pairs were met twice
        prior_pairs = (pairs + 0.5 * pairs.sum() / ties.sum()) * once
        rate = np.maximum(guide.knowledge.constrain((ties + 0.5) * once, prior_pairs), 1e-6 * rate)
    terms = [np.log(rate), 0 * rate, 0 * rate]
    if rules.weighted:
        mean = scores / (ties + 1)
        variance = (1 + squares - scores * mean) / (ties + 1)
        terms = [terms[0] - (mean**2 / variance + np.log(variance)) / 2, mean / variance, -0.5 / variance]
    odds = np.zeros((1, len(pairs))) if guide is None else guide.odds
    log_prior = np.log((beliefs.sum(axis=0) + 1) / (len(beliefs) + len(pairs)))
    return _Parameters(log_prior, _both_ways(rate), np.stack(list(map(_both_ways, terms))), mass, odds)


class Posterior(NamedTuple):
    probabilities: Floats
    evidence: float
    converged: bool


def propagate(
    problem: Problem, rules: Rules, start: Floats, tilt: Floats | None = None, guide: Guide | None = None
) -> Posterior:
    """Begin from beliefs about each node. The first rates are those that the beliefs imply, times `tilt`."""
    ties, (n_nodes, k) = problem.ties, start.shape
    column = SENT if rules.degree_corrected else SENDERS
    mass = ties.totals[:, column : column + 2].astype(float)
    slots = np.argsort(problem.slot_edge, kind="stable").reshape(-1, 2)
    twin = np.empty(slots.size, np.uint32)
    twin[slots] = slots[:, ::-1]
    widest = int((ties.stop - ties.start).max())
    scratch = np.zeros((k, k)), np.zeros((widest, k)), np.zeros(k)
    state = _Beliefs(start.copy(), start[ties.neighbour], twin, mass.T @ start, np.zeros((4, k, k)), *scratch)

    sent = np.flatnonzero(ties.incoming == 0)
    amounts = [ties.multiplicity[sent], *(ties.scores[sent].T if rules.weighted else [])]
    for kind, amount in enumerate(amounts):
        state.cells[kind] = (start[ties.neighbour[twin[sent]]].T * amount) @ start[ties.neighbour[sent]]
    if tilt is not None:
        state.cells[:] *= tilt / tilt.mean()

    converged, n_sweeps = False, int(np.clip(_MOST_WORK // (len(twin) * k * k), _FEWEST_SWEEPS, _MOST_SWEEPS))
    for remaining in range(n_sweeps, -1, -1):
        check_for_stop()
        fit = _maximise(rules, state.node, state.cells, mass, guide)
        state.cells[:] = 0.0
        is_last = converged or time_is_up()
        change, evidence = _propagate(ties, rules, fit, state, is_last or not remaining)
        if is_last:
            break
        converged = change < _SETTLED * n_nodes
    return Posterior(np.maximum(state.node, 0.0), evidence, converged)
