"""From the best partition to a fit's labels, and the probabilities that it has before any sampling.

With k given and faint groups, the best partition fits noise, and each node's most probable group does better.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, softmax

from factions.base.arrays import Floats, Ints
from factions.blockmodel.partition import Partition
from factions.blockmodel.propagation import Posterior, propagate, tilts

# Judgements. The first three trade calibrated probabilities against the time that belief propagation takes.
_MOST_OPTIONS, _MOST_WORK = 8, 2e8  # groups; and slots times k squared, for one sweep
_SURE, _FAIRLY_SURE = 0.995, 0.98  # mean chances of a label, past which we skip beliefs, or keep the labels
_SAME_GROUPING = 0.8  # the share of nodes on which beliefs must agree with the partition to describe it
_TRUSTED, _DOUBTED = 0.98, 0.02  # first beliefs: near enough to the labels to stay, and open enough to move
_EVENNESS = 5.0  # of random starts: nearly flat


class Assignment(NamedTuple):
    labels: Ints
    groups: Ints  # by node: its likeliest groups
    probabilities: Floats
    most_probable: bool  # whether the labels are each node's likeliest group, not the best partition
    converged: bool


def _conditional(partition: Partition) -> Assignment:
    """Each node's probabilities while all the others stay where they are."""
    offers = partition.weigh_nodes(_MOST_OPTIONS)
    probabilities = softmax(-offers.cost, axis=1)
    return Assignment(partition.labels, offers.group.astype(np.int64), probabilities, False, True)


def _from_partition(partition: Partition) -> Posterior:
    start = _TRUSTED * np.eye(partition.k)[partition.labels] + _DOUBTED / partition.k
    return propagate(partition.problem, partition.rules, start, partition.side)


def _from_anywhere(partition: Partition, random: np.random.Generator) -> Posterior:
    """When even the best partition is no better than none, it may be pure noise: also start without it."""
    rules, side, fits = partition.rules, partition.side, [_from_partition(partition)]
    for tilt in tilts(rules, side):
        start = random.dirichlet(np.full(partition.k, _EVENNESS), rules.n_nodes)
        fits.append(propagate(partition.problem, rules, start, side, tilt))
    return max(fits, key=lambda fit: (len(np.unique(fit.probabilities.argmax(axis=1))), fit.evidence))


def _describe(beliefs: Floats, partition: Partition) -> bool:
    """Whether beliefs are about this grouping. A posterior's typical labels exceed its best by at most its entropy."""
    likeliest = beliefs.argmax(axis=1)
    excess = partition.with_labels(likeliest).cost - partition.cost
    return bool((likeliest == partition.labels).mean() >= _SAME_GROUPING and excess <= entr(beliefs).sum())


def assign(
    partition: Partition, one_group_nats: float, k_was_given: bool, random: np.random.Generator
) -> Assignment:
    conditional, k = _conditional(partition), partition.k
    if not k_was_given:
        return conditional
    beats_none = partition.description_length() < one_group_nats
    slots = len(partition.problem.slot_edge)
    affordable = (
        len(np.unique(partition.side)) < k <= _MOST_OPTIONS
        and 0 < slots * k * k <= _MOST_WORK
        and partition.problem.n_edges
    )
    if not affordable or (beats_none and conditional.probabilities[:, 0].mean() > _SURE):
        return conditional

    fit = _from_partition(partition) if beats_none else _from_anywhere(partition, random)
    probabilities, likeliest = fit.probabilities, fit.probabilities.argmax(axis=1)
    if len(np.unique(likeliest)) < k or (beats_none and not _describe(probabilities, partition)):
        return conditional
    if beats_none and probabilities.max(axis=1).mean() > _FAIRLY_SURE:
        return conditional
    return Assignment(
        likeliest, np.broadcast_to(np.arange(k), probabilities.shape), probabilities, True, fit.converged
    )
