"""All the scores of a pair: from shared neighbours, walks, low rank, degrees and a model."""

from collections.abc import Iterator

import numpy as np

from factions.base.arrays import Floats, Ints, contains, pair_keys
from factions.evaluate.suggesting.arcs import ALLOCATED, COUNTED, arcs_of
from factions.evaluate.suggesting.lowrank import LowRank
from factions.evaluate.suggesting.walks import N_WALK_SCORES, PATHS, Found, Reach, Work, explore
from factions.graph.observed import Observed
from factions.models.base import Model


class Scorer:
    """Scores pairs by the ties of `data`, and by a model that was fitted to those ties alone."""

    def __init__(
        self, data: Observed, model: Model | None, reach: Reach, random: np.random.Generator
    ) -> None:
        self.data, self._model = data, model
        self.arcs, self._reach = arcs_of(data), reach
        self.degrees = np.diff(self.arcs.starts)
        self._low_rank = LowRank.of(data, random)
        nodes, ends = np.repeat(np.arange(data.n_nodes), self.degrees), self.arcs.ends
        self._density = max(data.n_edges, 1) / max(data.n_pairs, 1)
        log_degrees = np.log1p(self.degrees).astype(np.float32)
        by_arc: list[Floats] = [log_degrees[ends]]
        if data.weights is not None:
            by_arc.append(self.arcs.strengths)
        if data.directed:
            by_arc.append(self.arcs.is_sent & self.arcs.is_received)
        traits = [log_degrees, self.degrees == 0]
        if data.side is None:
            traits.append(self.arcs.clustering)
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
        count = explore(self.arcs, self._reach, Work.of(n_nodes), nodes, quotas, starts, targets, found)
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
        allocated = shared[ALLOCATED] if len(shared) else 0
        # Resource allocation, with longer walks and then degrees to rank the pairs that share no neighbour.
        yield np.log(allocated + (walks[0] + walks[1] + 0.1) * own * other / (10 * n_arcs))
        yield from np.log1p(10 * walks)
        yield np.log1p(sums[PATHS] * np.sqrt(own) * mean_degree)
        yield from np.log1p(shared * mean_degree)
        if len(shared):
            count = shared[COUNTED]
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
        if self._model is not None:  # a floor, since a model may call a pair impossible
            yield np.log(self._model._probability(sources, targets) / self._density + 0.05)
