"""All the scores of a pair: from shared neighbours, walks, low rank, degrees and a model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, contains, distinct, offsets, pair_keys
from factions.evaluate.suggesting.lowrank import LowRank
from factions.evaluate.suggesting.walks import N_WALK_SCORES, PATHS, Arcs, Found, Work, explore
from factions.graph.observed import Observed
from factions.models.base import Model

_WALK_ARCS = (
    300_000_000  # followed from all nodes together; a judgement between exact walks and a second's work
)
_FEWEST_STEPS, _MOST_STEPS = 4, 8  # long walks tell pairs apart only in sparse networks, where they are cheap
_LEAST_BREADTH = 25  # nodes of mean degree from which any step can go on, however large the network


class Reach(NamedTuple):
    """How far walks go. It is the same with and without the hidden ties, so that scores keep their meaning."""

    n_steps: int
    budget: int

    @classmethod
    def of(cls, data: Observed) -> "Reach":
        n_arcs, each = max(2 * data.n_edges, 1), _WALK_ARCS // data.n_nodes
        n_steps = int(np.clip(each // n_arcs + 2, _FEWEST_STEPS + (data.side is not None), _MOST_STEPS))
        return cls(n_steps, max(each // (n_steps - 2), _LEAST_BREADTH * -(-n_arcs // data.n_nodes)))


def _arcs(data: Observed, reach: Reach) -> tuple[Arcs, Flags]:
    """Also whether each arc's node receives a tie from its end."""
    n_nodes = data.n_nodes
    keys = (
        pair_keys(data.sources, data.targets, n_nodes, True),
        pair_keys(data.targets, data.sources, n_nodes, True),
    )
    arcs = distinct(np.concatenate(keys))
    places = [np.searchsorted(arcs, some) for some in keys]
    nodes, ends = np.divmod(arcs, n_nodes)
    degrees = np.bincount(nodes, minlength=n_nodes)
    is_sent, is_received = (np.bincount(at, minlength=len(arcs)) > 0 for at in places)
    if not data.directed:
        is_sent = is_received = is_sent | is_received
    ones: Floats = np.ones(len(arcs))
    strengths = ones
    shares = 1 / degrees[nodes]
    # Resource allocation, Adamic-Adar, and a plain count.
    kinds = [(ones, shares), (ones, 1 / np.log(np.maximum(degrees[nodes], 2))), (ones, ones)]
    if data.weights is not None and data.weights.any():
        # On a log scale, so that a few heavy ties do not drown the others.
        sizes = np.log1p(abs(data.weights) / np.median(abs(data.weights[data.weights != 0])))
        strengths = np.bincount(np.concatenate(places), np.tile(sizes, 2))
        strengths = strengths / strengths.mean()
        kinds.append((strengths, strengths * shares))
    if data.weights is not None and (data.weights < 0).any():
        is_liked = np.bincount(np.concatenate(places), np.tile(np.sign(data.weights), 2)) > 0
        kinds += [(is_liked, is_liked * shares), (~is_liked, ~is_liked * shares)]
    if data.directed:
        ways = is_sent, is_received
        kinds += [(first, second * shares) for first in ways for second in ways]
    kinds = kinds if data.side is None else []  # two sides share no neighbour
    values = np.empty((2, len(arcs), len(kinds)), np.float32)
    for kind, pair in enumerate(kinds):
        values[0, :, kind], values[1, :, kind] = pair
    side = np.zeros(n_nodes, np.int64) if data.side is None else data.side.astype(np.int64)
    return Arcs(
        offsets(degrees),
        ends.astype(np.int32),
        strengths.astype(np.float32),
        is_sent,
        values[0],
        values[1],
        side,
        int(data.side is not None),
        np.lexsort((-np.bincount(ends, is_sent, n_nodes), side)).astype(np.int32),
        offsets(np.bincount(side, minlength=2)),
        *reach,
    ), is_received


class Scorer:
    """Scores pairs by the ties of `data`, and by a model that was fitted to those ties alone."""

    def __init__(
        self, data: Observed, model: Model | None, reach: Reach, random: np.random.Generator
    ) -> None:
        self.data, self._model = data, model
        self.arcs, is_received = _arcs(data, reach)
        self.degrees = np.diff(self.arcs.starts)
        self._low_rank = LowRank.of(data, random)
        nodes, ends = np.repeat(np.arange(data.n_nodes), self.degrees), self.arcs.ends
        self._density = max(data.n_edges, 1) / max(data.n_pairs, 1)
        self._log_degrees = np.log1p(self.degrees).astype(np.float32)
        by_arc: list[Floats] = [self._log_degrees[ends]]
        if data.weights is not None:
            by_arc.append(self.arcs.strengths)
        if data.directed:
            by_arc.append(self.arcs.is_sent & is_received)
        traits = [self._log_degrees, self.degrees == 0]
        traits += [
            np.bincount(nodes, values, data.n_nodes) / np.maximum(self.degrees, 1) for values in by_arc
        ]
        if data.directed:
            traits += [
                np.log1p(np.bincount(end, minlength=data.n_nodes)) for end in (data.sources, data.targets)
            ]
        self._traits = np.array(traits, np.float32)
        self._tie_keys = np.sort(pair_keys(data.sources, data.targets, data.n_nodes, True))

    def n_partners(self, nodes: Ints) -> Ints:
        """How many nodes each of these could be tied to, itself included if there is one mode."""
        return np.asarray(np.diff(self.arcs.side_starts)[self.arcs.sides_sum - self.arcs.side[nodes]])

    def explore(self, nodes: Ints, quotas: Ints, asked: Ints | None = None) -> Found:
        """A shortlist for each of some sorted nodes, and the pairs with the sorted keys `asked`, if untied."""
        n_nodes, asked = self.data.n_nodes, np.empty(0, np.int64) if asked is None else asked
        nodes, quotas = nodes.astype(np.int64), np.minimum(quotas, self.n_partners(nodes)).astype(np.int64)
        starts, most = np.r_[np.searchsorted(asked, nodes * n_nodes), len(asked)], quotas.sum() + len(asked)
        found = Found(
            np.empty(most, np.int64),
            np.empty(most, np.int64),
            np.empty(most, bool),
            np.zeros((most, N_WALK_SCORES + self.arcs.first.shape[1]), np.float32),
        )
        targets = (asked % n_nodes).astype(np.int32)
        count = explore(self.arcs, Work.of(n_nodes), nodes, quotas, starts, targets, found)
        return Found(*(column[:count] for column in found))

    def scores(self, found: Found) -> Floats:
        """A row for each kind of score, and a column for each pair. The first is a fair guess by itself."""
        return np.array(list(self._each_score(found)), np.float32)

    def _each_score(self, found: Found) -> Iterator[Floats]:
        """Most are the log of one more than a ratio to what chance would give, and so are 0 without evidence."""
        data, sources, targets, sums = self.data, found.sources, found.targets, found.scores.T
        n_arcs = np.float32(max(len(self.arcs.ends), 1))
        mean_degree = n_arcs / np.float32(data.n_nodes)
        own, other = (np.maximum(self.degrees[end], 1).astype(np.float32) for end in (sources, targets))
        walks = sums[:PATHS] * (n_arcs / other)
        shared = sums[N_WALK_SCORES:]
        allocated = shared[0] if len(shared) else 0
        yield np.log(allocated + (walks[0] + walks[1] + 0.1) * own * other / (10 * n_arcs))
        yield from np.log1p(10 * walks)
        yield np.log1p(sums[PATHS] * np.sqrt(own) * mean_degree)
        yield from np.log1p(shared * mean_degree)
        if len(shared):
            count = shared[2]
            yield from (count > 0, count / (own + other - count), count / np.minimum(own, other))
        approximations, cosine = self._low_rank.scores(sources, targets)
        yield from np.arcsinh(approximations / np.float32(np.sqrt(self._density) / 4))
        yield cosine
        if data.side is not None and not data.directed:  # each side has its own weights
            is_turned = data.side[sources] == 1
            sources, targets = np.where(is_turned, targets, sources), np.where(is_turned, sources, targets)
        for trait in self._traits:
            ends = trait[sources], trait[targets]
            yield from (
                ends if data.directed or data.side is not None else (np.minimum(*ends), np.maximum(*ends))
            )
        if data.directed:
            yield contains(self._tie_keys, pair_keys(targets, sources, data.n_nodes, True))
        if self._model is not None:
            yield np.log(self._model._probability(sources, targets) / self._density + 0.05)
