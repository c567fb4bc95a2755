"""The two directions of each pair, taken together."""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Ints, distinct, pair_keys
from factions.graph.observed import Observed, pairs_among


class Dyads(NamedTuple):
    """Of a directed network."""

    reverse: Ints  # by tie: the position of the tie that returns it, or -1
    is_refused: Flags  # by tie: whether its return was observed, and is absent

    @classmethod
    def of(cls, data: Observed) -> "Dyads":
        keys, reverse = pair_keys(data.sources, data.targets, data.n_nodes, False), np.full(data.n_edges, -1)
        order = np.argsort(keys, kind="stable")
        pairs = np.flatnonzero(np.diff(keys[order]) == 0)
        reverse[order[pairs]], reverse[order[pairs + 1]] = order[pairs + 1], order[pairs]
        return cls(reverse, (reverse < 0) & data.is_observed(data.targets, data.sources))

    @property
    def first_of_mutual(self) -> Ints:
        return np.flatnonzero(self.reverse > np.arange(len(self.reverse)))

    @property
    def first_of_unrefused(self) -> Ints:
        """A tie for each pair that is mutual, or could be."""
        return np.concatenate([self.first_of_mutual, np.flatnonzero((self.reverse < 0) & ~self.is_refused)])


def _without_direction(data: Observed, ties: Ints, seen: Flags, hidden: Ints) -> Observed:
    ends = np.sort([data.sources[ties], data.targets[ties]], axis=0)
    hidden = hidden[seen[hidden].all(axis=1)]
    keys = distinct(pair_keys(hidden[:, 0], hidden[:, 1], data.n_nodes, False))
    first, second = np.divmod(keys, data.n_nodes)
    return Observed(data.n_nodes, False, ends[0], ends[1], None, seen, seen, first, second, data.side)


def seen_both_ways(data: Observed, ties: Ints) -> Observed:
    """These ties without direction, among the pairs of which both directions were observed."""
    return _without_direction(
        data, ties, data.sends, np.column_stack([data.hidden_sources, data.hidden_targets])
    )


def seen_either_way(data: Observed, ties: Ints) -> Observed:
    """These ties without direction, among the pairs of which some direction was observed."""
    hidden = np.column_stack([data.hidden_sources, data.hidden_targets])
    hidden = hidden[~data.is_observed(data.hidden_targets, data.hidden_sources)]
    silent = pairs_among(np.flatnonzero(data.receives & ~data.sends), data.side)
    return _without_direction(data, ties, data.receives, np.concatenate([hidden, silent]))
