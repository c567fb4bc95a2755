"""The posterior of the assortative model, at the number of communities that was reported.

That number is a choice of scale, coarser than the posterior's mode, so the chain keeps it. A node is offered its
neighbours' communities, and one other at random that stands for all the rest (as in Neal 2000, algorithm 8).
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints, offsets
from factions.fitting.multilevel.levels import NEGATIVE, RECEIVED, SENT, SIZE, Level, Scratch, homes
from factions.fitting.multilevel.moves import departure, shift, sum_ties
from factions.fitting.multilevel.objectives import Groups, Objective, model_gain, saving_of, tally
from factions.fitting.multilevel.scales import Search, n_groups
from factions.fitting.posterior.diagnosis import is_serious_rival
from factions.fitting.posterior.visits import Visits, draw_option, is_due
from factions.jit.chance import below
from factions.jit.kernel import kernel

_VOLUME_NOISE = (
    0.3  # in logarithms. A judgement: more gives more varied optima, and more that are too poor to use
)


class _Walk(NamedTuple):
    log_posterior: Floats  # one number
    odds: Floats  # a prior's logarithms, by node and group; no rows without one
    by_component: Ints  # the groups, in order of their components
    first_peer: Ints  # by group: where its component's groups begin in that list
    n_peers: Ints
    gains: Floats  # scratch, by option
    weights: Floats


@kernel
def _sweep(
    level: Level,
    groups: Groups,
    objective: Objective,
    scratch: Scratch,
    walk: _Walk,
    visits: Visits,
    first: int,
    end: int,
) -> None:
    is_signed, options = level.totals.shape[1] > NEGATIVE, scratch.touched
    for node in range(first, end):
        home, moving = groups.label[node], level.totals[node]
        if (
            not is_due(visits, node)
            or walk.n_peers[home] == 1
            or groups.totals[home, SIZE] <= objective.min_size
        ):
            continue
        count = sum_ties(level, groups, scratch, node)
        stranger = walk.by_component[walk.first_peer[home] + below(visits.seed, walk.n_peers[home])]
        if (
            scratch.weight[home] > 0 and scratch.weight[stranger] == 0
        ):  # otherwise its own group is the stranger
            options[count], count = stranger, count + 1
        home_ties = scratch.weight[home], scratch.negative[home]
        alone = departure(groups, moving, home, home_ties)
        for option in range(count):
            group = options[option]
            ties = scratch.weight[group], scratch.negative[group] if is_signed else 0.0
            gain = model_gain(
                objective, groups.overall, alone, groups.totals[group], moving, option == 0, ties
            )
            walk.gains[option] = gain = gain + (walk.odds[node, group] if len(walk.odds) else 0.0)
            gain += 0.0 if ties[0] else math.log(walk.n_peers[home])
            walk.weights[option] = gain if walk.first_peer[group] == walk.first_peer[home] else -math.inf
        chosen = draw_option(visits, node, options, walk.weights, count)
        if chosen:
            group = groups.label[node] = options[chosen]
            shift(groups, moving, int(home), home_ties, -1.0)
            shift(groups, moving, int(group), (scratch.weight[group], scratch.negative[group]), 1.0)
            walk.log_posterior[0] += walk.gains[chosen] - walk.gains[0]
        for group in options[:count]:
            scratch.weight[group] = scratch.negative[group] = 0.0


class CommunityChain:
    """Each community keeps to its component, and to the least size."""

    def __init__(self, search: Search, labels: Ints, components: Ints, odds: Floats) -> None:
        self._search, k, width = search, n_groups(labels), search.level.totals.shape[1]
        self._groups = Groups(labels.astype(np.uint32), np.zeros((k, width)), np.zeros(width))
        tally(search.level, self._groups, True, 0, len(labels))
        self._scratch = Scratch(np.zeros(k), np.zeros(k), np.zeros(k + 2, np.uint32))
        component = homes(labels, components)
        n_peers = np.bincount(component)
        peers = np.argsort(component, kind="stable"), offsets(n_peers)[component], n_peers[component]
        stated = odds[np.arange(len(odds)), labels[: len(odds)]].sum()
        evidence, cost = saving_of(search.objective, self._groups)
        start = np.array([evidence - cost + stated])
        self._walk = _Walk(start, odds, *peers, *np.zeros((2, k + 2)))

    @property
    def labels(self) -> Ints:
        return self._groups.label

    @property
    def log_posterior(self) -> float:
        return float(self._walk.log_posterior[0])

    def move_nodes(self, visits: Visits, nodes: slice) -> None:
        level, objective = self._search.level, self._search.objective
        _sweep(level, self._groups, objective, self._scratch, self._walk, visits, nodes.start, nodes.stop)

    def move_groups(self, visits: Visits) -> None:
        """With k fixed there are no merges or splits. Chains from other optima stand in for them."""


def _other_optimum(search: Search, k: int, turn: int, random: np.random.Generator) -> Ints:
    """Greedy merges would settle every close call the same way, so they see the groups' volumes with some noise."""
    fine, totals = search.first_groups(random, turn, k), search.level.totals.copy()
    factor = random.lognormal(0.0, _VOLUME_NOISE, n_groups(fine))[fine]
    for column in (SENT, RECEIVED):
        totals[:, column] *= factor / np.average(factor, weights=totals[:, column] + 1e-12)
    noisy = Search(search.level._replace(totals=totals), search.objective)
    return search.polished(noisy.settled(fine, k), random, k)


class CommunityTarget(NamedTuple):
    level: Level
    objective: Objective
    labels: Ints
    components: Ints  # by node
    odds: Floats = np.empty((0, 0))  # as in `_Walk`

    @property
    def names_groups(self) -> bool:
        return len(self.odds) > 0

    def prepared(self) -> Search:
        return Search(self.level, self.objective)

    def chain(self, prepared: Search, turn: int | None, random: np.random.Generator) -> CommunityChain:
        """A prior names the groups, so under one every chain begins at the fit.

        So it does where the fit saves nothing, since optima then say little of where the posterior's mass is.
        """
        labels, k = self.labels, n_groups(self.labels)
        can_differ = not self.names_groups and k > n_groups(self.components)
        if turn and can_differ and (gain := prepared.gain(labels)) > prepared.floor[0]:
            other = _other_optimum(prepared, k, turn, random)
            loss, at_stake = gain - prepared.gain(other), gain - prepared.floor[0]
            if n_groups(other) == k and is_serious_rival(other, labels, loss, at_stake):
                labels = other
        return CommunityChain(prepared, labels, self.components, self.odds)
