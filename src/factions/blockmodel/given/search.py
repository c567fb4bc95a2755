"""Searching for the groups that remain: merge down from fine groups, moving nodes on the way.

The starts come from the ties divided by the attributes' factor, which leaves a network where on average only the
groups show. That is noisy where the factor is small, so other starts divide by its root, or not at all: their
pieces also follow the attributes, and the merges put those together.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from factions.base.arrays import Ints, largest_first
from factions.blockmodel.given.evidence import FORMS, Evidence, Form, Tallies
from factions.blockmodel.given.moves import Problem, Walk
from factions.blockmodel.given.rates import N_STRATA
from factions.fitting.embedding import Smoother, cluster, leading_directions
from factions.fitting.multilevel.leiden import leiden_of_matrix
from factions.fitting.multilevel.scales import Fits, entropy_of, is_clear, n_groups
from factions.runtime.scope import time_is_up

MOST_GROUPS = 256  # a node's move costs the square of the number of groups
# By turn: the power of the factor that divides the ties, and where the start comes from.
_STARTS = (1.0, "dense"), (0.5, "alike"), (0.0, "dense"), (1.0, "few")
N_STARTS = len(_STARTS)
_MOST_SAY = 5.0  # nats that the other groups lend to whether one holds together; a judgement
_WIDTH, _STEPS, _K_MEANS_ROUNDS = 16, 8, 6  # of the embedding; judgements between a good start and time
# A round merges one group in so many, while merges gain and once they lose. Fewer rounds would overshoot.
_GAINING_SHARE, _LOSING_SHARE = 3, 10
_FIRST_SWEEPS, _LAST_SWEEPS = (4, 2), (10, 10)  # that draw, and greedy; judgements
_MANY_EDGES = 50_000  # from here, only one greedy sweep follows a round of merges, which halves the time


def compacted(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def families(labels: Ints, family: Ints) -> Ints:
    """By group."""
    by_group = np.zeros(n_groups(labels), np.int64)
    by_group[labels] = family
    return by_group


def _linked(tallies: Tallies) -> Ints:
    """By piece, its group once the ties between pieces alone join them; each by itself unless that clearly pays.

    Where such ties are few, what a descent saves on labels outweighs them, and it pairs the wrong pieces.
    """
    evidence, k = Evidence(tallies, Form(True, False)), len(tallies.sizes)
    inner, outside = evidence.inner.sum(axis=2, keepdims=True), evidence.outer_rate[:, :, None]
    inside = ((inner[0] + 1) / (inner[1] + 1))[:, :, None]
    nats = evidence.cells[0] * np.log(inside / outside) - (inside - outside) * evidence.cells[1]
    nats = (nats * evidence.share[:, :, None]).sum(axis=0)
    # Pieces that stay apart may have another rate between them in each stratum, and links must beat that.
    apart = Evidence(tallies, Form(True, True))
    pooled, own = np.repeat(evidence.outer_rate, N_STRATA, axis=0), apart.outer_rate
    gain = float((apart.between[0] * np.log(pooled / own) - (pooled - own) * apart.between[1]).sum())
    nats, owner = nats + nats.T, np.arange(k)
    np.fill_diagonal(nats, -np.inf)
    while (best := nats.max()) > 0:
        kept, absorbed = np.unravel_index(nats.argmax(), nats.shape)
        nats[kept] = nats[:, kept] = nats[kept] + nats[absorbed]
        nats[absorbed] = nats[:, absorbed] = -np.inf
        owner[owner == absorbed], gain = kept, gain + best
    n_left = len(np.unique(owner))
    choosing = (k - n_left) * math.log(n_left)
    return compacted(owner) if is_clear(gain - choosing, choosing) else np.arange(k)


class Found(NamedTuple):
    labels: Ints
    form: Form
    gain: float  # over no groups


class Search(NamedTuple):
    problem: Problem
    structures: tuple[bool, ...]  # whether assortative
    family: (
        Ints  # by node: its side if groups keep to one, and otherwise 0. These are the labels of no structure
    )
    allowed: range
    floors: tuple[int, ...]  # the fewest groups of each family
    min_size: int

    def judged(self, labels: Ints, problem: Problem | None = None, tallies: Tallies | None = None) -> Found:
        """Under the form that saves most."""
        problem = problem or self.problem
        tallies = tallies or problem.tallies(labels)
        forms = [form for form in FORMS if form.assortative in self.structures]
        nats = [Evidence(tallies, form).nats() for form in forms]
        whole = tallies.merged(families(labels, self.family))
        floor = Evidence(whole._replace(expected=whole.ties), forms[0]).nats()  # the cost of no structure
        return Found(
            labels, forms[int(np.argmax(nats))], max(nats) - floor + problem.nats - self.problem.nats
        )

    def _ties(self, power: float) -> sparse.csr_array:
        parts = []
        for own, sign in zip(self.problem.rates, self.problem.signs, strict=True):
            values, ends = (
                own.relation.values / own.tie_factor**power,
                (own.relation.sources, own.relation.targets),
            )
            if sign > 0 and len(values):
                parts.append(sparse.csr_array((values / values.mean(), ends), (self.problem.n_nodes,) * 2))
        return sum(parts, sparse.csr_array((self.problem.n_nodes,) * 2))

    def _start(self, turn: int, random: np.random.Generator) -> Ints:
        (power, source), n_nodes, n_edges = (
            _STARTS[turn % N_STARTS],
            self.problem.n_nodes,
            self.problem.n_edges,
        )
        ties, most = self._ties(power), min(MOST_GROUPS // len(self.floors), n_nodes)
        if source == "dense" and ties.nnz:
            resolution = (
                max(math.sqrt(n_edges) / 16, 1.5) ** power
            )  # as in `communities`, for groups finer than the answer
            labels = largest_first(
                leiden_of_matrix(sparse.csr_array(ties + ties.T), False, random, resolution)
            )
            return np.where(labels < most, labels, random.integers(most, size=n_nodes))
        points = Smoother(ties, any(own.relation.data.directed for own in self.problem.rates)).embed(
            _WIDTH, _STEPS, random
        )
        k = max(round(n_edges ** (1 / 3)), 2 * self.allowed[0])
        if source == "few":
            strengths = np.linalg.eigvalsh(points.T @ points)[::-1][:_WIDTH]
            k = max(int(np.diff(strengths[1:]).argmin()) + 2, self.allowed[0])
            points = leading_directions(points, min(k, _WIDTH))
        return cluster(points, min(k, most), _K_MEANS_ROUNDS, random)

    def _enough(self, labels: Ints, random: np.random.Generator) -> Ints:
        """Groups that each keep to a family, the largest being halved until there are enough."""
        labels = compacted(2 * labels + self.family)
        while True:
            family, sizes = families(labels, self.family), np.bincount(labels)
            is_short = (np.bincount(family) < self.floors)[family]
            if not is_short.any() and len(sizes) >= self.allowed[0]:
                return labels
            members = np.flatnonzero(labels == np.argmax(sizes * (is_short if is_short.any() else 1)))
            labels[random.permutation(members)[: len(members) // 2]] = len(sizes)

    def _merged(self, evidence: Evidence, family: Ints) -> Ints | None:
        """By group, its number after one round of merges. Groups below the least size go first."""
        k, spare = evidence.k, np.bincount(family) - self.floors
        ones, others, gains = evidence.merges(np.where(spare[family] > 0, family, -1 - np.arange(k)))
        is_small = np.minimum(evidence.sizes[ones], evidence.sizes[others]) < self.min_size
        if is_small.any():
            ones, others, gains = ones[is_small], others[is_small], gains[is_small]
        if not len(gains) or (k <= self.allowed[0] and not is_small.any()):
            return None
        below = [count for count in (self.allowed[-1], self.allowed[0]) if count < k]
        n_left = min(
            max(k // (_GAINING_SHARE if gains[0] > 0 else _LOSING_SHARE), 1), k - max(below, default=k - 1)
        )
        owner, is_taken = np.arange(k), np.zeros(k, bool)
        for one, other in zip(
            ones[: 1 + np.count_nonzero(gains[1:] > gains[0] - abs(gains[0]) * 0.9)], others, strict=False
        ):
            if not is_taken[one] and not is_taken[other] and spare[family[one]]:
                owner[other], is_taken[[one, other]], n_left = one, True, n_left - 1
                spare[family[one]] -= 1
                if not n_left:
                    break
        return compacted(owner)

    def _descent(self, labels: Ints, form: Form, random: np.random.Generator) -> Iterator[Found]:
        sweeps = _FIRST_SWEEPS
        while True:
            walk = Walk(self.problem, form, labels, self.family, self.min_size).settle(*sweeps, random)
            if walk.evidence.sizes.min() >= self.min_size:
                yield self.judged(walk.labels, tallies=walk.tallies)
            if (owner := self._merged(walk.evidence, families(walk.labels, self.family))) is None:
                return
            labels, sweeps = owner[walk.labels], (int(self.problem.n_edges < _MANY_EDGES), 1)

    def fits(self, turn: int, start: Ints | None, random: np.random.Generator) -> Fits:
        """Every step of one descent."""
        assortative = self.structures[0 if _STARTS[turn % N_STARTS][1] == "dense" else -1]
        labels = self._enough(self._start(turn, random) if start is None else start, random)
        steps = list(
            self._descent(labels, Form(assortative, assortative and turn // N_STARTS % 2 == 0), random)
        )
        rows = np.array([step.labels for step in steps], np.int16).reshape(-1, len(labels))
        return Fits(rows, np.array([step.gain for step in steps]), np.array(list(map(entropy_of, rows))))

    def polished(self, labels: Ints, random: np.random.Generator) -> Found:
        """With the rates fitted beside the groups, and the nodes settled under those."""
        labels = labels.astype(np.int64)
        first = self.judged(labels)
        if n_groups(labels) == len(self.floors) or time_is_up():
            return first
        problem = self.problem.beside(labels, first.form)
        found = self.judged(labels, problem)
        walk = Walk(problem, found.form, labels, self.family, self.min_size).settle(*_LAST_SWEEPS, random)
        return max(first, found, self.judged(walk.labels, problem, walk.tallies), key=lambda fit: fit.gain)

    def unpacked(self, found: Found, random: np.random.Generator) -> Found:
        """With each group in pieces, if only pairs that the attributes favour hold it together.

        Teams in different offices are cheaper to describe under one label, yet nothing makes them one group.
        """
        labels, k = found.labels, n_groups(found.labels)
        if not found.form.assortative or k == 1:
            return found
        evidence = self.problem.evidence(labels, Form(True, True))
        (ties, expected), is_positive = evidence.inner, evidence.sign[::2] > 0
        expected = expected * evidence.outer_rate
        lift = np.maximum((ties[1::2] + 1) / (expected[1::2] + 1), 1.0)
        together = ((ties[::2] * np.log(lift) - (lift - 1) * expected[::2]) * is_positive).sum(axis=0)
        # Where a group has few such ties to judge by, the other groups speak for it.
        holds = together + ((together.sum() - together) / (k - 1)).clip(-_MOST_SAY, _MOST_SAY) > 1
        kept = []
        for own, sign in zip(self.problem.rates, self.problem.signs, strict=True):
            ends = np.array([own.relation.sources, own.relation.targets])
            kept.append(ends[:, (own.tie_strata == 1) & (labels[ends[0]] == labels[ends[1]]) & (sign > 0)])
        ends = np.hstack(kept)
        piece = connected_components(
            sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (len(labels),) * 2), directed=False
        )[1]
        is_cut = ~holds[labels] & (np.bincount(piece)[piece] >= max(self.min_size, 3))
        if not is_cut.any():
            return found
        pieces = compacted(np.where(is_cut, k + piece, labels))
        # What is left of a group that was cut goes with one of its pieces, until the nodes move.
        heir = np.zeros(k, np.int64)
        heir[labels], heir[labels[is_cut]] = pieces, pieces[is_cut]
        pieces = compacted(np.where(is_cut, pieces, heir[labels]))
        if n_groups(pieces) == k or n_groups(pieces) not in self.allowed:
            return found
        walk = Walk(self.problem, Form(True, True), pieces, self.family, self.min_size).settle(
            0, _LAST_SWEEPS[1], random
        )
        linked = _linked(walk.tallies)[walk.labels]
        if n_groups(linked) not in self.allowed or n_groups(linked) == n_groups(walk.labels):
            return self.judged(walk.labels)
        return self.polished(linked, random)

    def ancestors(self, chosen: Found, finer: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        """Each node's piece, within the chosen groups; and by piece its group after each greedy merge, from none."""
        pieces, problem, form = chosen.labels, self.problem, chosen.form
        if n_groups(finer) > n_groups(pieces):
            counts = sparse.csr_array((np.ones(len(finer)), (finer, pieces))).toarray()
            home = counts.argmax(
                axis=1
            )  # a node whose finer group is mostly elsewhere joins the largest one at home
            heir = np.where(home[:, None] == np.arange(counts.shape[1]), counts + 1, 0)
            heir = np.where(heir.any(axis=0), heir.argmax(axis=0), len(home) + np.arange(counts.shape[1]))
            pieces = compacted(np.where(home[finer] == pieces, finer, heir[pieces]))
            walk = Walk(problem, form, pieces, chosen.labels, self.min_size).settle(
                0, _LAST_SWEEPS[1], random
            )
            pieces = walk.labels if walk.evidence.sizes.min() >= self.min_size else chosen.labels
        tallies, rows = problem.tallies(pieces), [np.arange(n_groups(pieces))]
        for bounds in (chosen.labels, self.family):
            while n_groups(rows[-1]) > n_groups(bounds):
                ones, others, _ = Evidence(tallies, form).merges(families(rows[-1], families(pieces, bounds)))
                owner = np.arange(len(tallies.sizes))
                owner[others[0]] = ones[0]
                tallies = tallies.merged(owner := compacted(owner))
                rows.append(owner[rows[-1]])
        return pieces, np.array(rows)


def best_by_count(runs: Sequence[Fits]) -> dict[int, tuple[float, Ints]]:
    steps = sorted(
        ((gain, labels) for fits in runs for labels, gain in zip(*fits[:2], strict=True)),
        key=lambda step: step[0],
    )
    return {n_groups(labels): (gain, labels) for gain, labels in steps}
