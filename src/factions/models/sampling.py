"""Drawing edges in time linear in their number.

Every model here is a sum of *patches*. In a patch, node i of one pool meets node j of another a Poisson
number of times, with mean rate * weight_i * weight_j. So draw each patch's total, then each meeting's ends.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints, members_by_label, offsets, pair_keys, run_starts
from factions.runtime.memory import require_memory

# An infinite rate is a certain tie. This one is as good as certain, and within what NumPy's Poisson can draw.
_HIGHEST_RATE = 1e15
_BYTES_PER_MEETING = 60  # an allowance for its two ends, its key, and the copies made in sorting and counting


class Pools(NamedTuple):
    """Weighted sets of nodes, an entry for each member."""

    pool: Ints
    node: Ints
    weight: Floats
    n_pools: int

    def by_side(self, side: Ints) -> "Pools":
        """Pool p becomes 2p for its members of side 0, and 2p + 1 for the others."""
        return self._replace(pool=2 * self.pool + side[self.node], n_pools=2 * self.n_pools)


class _Urns:
    def __init__(self, pools: Pools) -> None:
        order = np.argsort(pools.pool, kind="stable")
        self.node, self.weight = pools.node[order], pools.weight[order]
        self.size = np.bincount(pools.pool, minlength=pools.n_pools)
        self.total = np.bincount(pools.pool, pools.weight, pools.n_pools)
        self.bounds = offsets(self.size)

    def draw(self, pool: Ints, counts: Ints, random: np.random.Generator) -> Ints:
        """So many members from each of the given pools in turn, in proportion to weight."""
        places, used = offsets(counts), np.flatnonzero(counts)
        drawn = np.empty(places[-1], np.int32)
        for turns in (used[some] for some in members_by_label(pool[used])):
            members, ends = slice(*self.bounds[pool[turns[0]] :][:2]), offsets(counts[turns])
            weights = self.weight[members]
            picks = np.repeat(self.node[members], random.multinomial(ends[-1], weights / weights.sum()))
            random.shuffle(picks)
            drawn[np.repeat(places[turns] - ends[:-1], counts[turns]) + np.arange(ends[-1])] = picks
        return drawn


def rate_of(probability: Floats) -> Floats:
    """The rate at which the chance of at least one meeting is the given one."""
    with np.errstate(divide="ignore"):
        return np.asarray(-np.log1p(-probability))


def draw_meetings(
    senders: Pools,
    receivers: Pools,
    patches: tuple[Ints, Ints, Floats],
    n_nodes: int,
    directed: bool,
    random: np.random.Generator,
    side: Ints | None = None,
) -> tuple[Ints, Ints]:
    """The sorted keys of the pairs that met, and how often. A patch is two pools and a rate.

    Patches are over ordered pairs, so an undirected model lists both orders and each gets half the rate.
    With each node's `side`, only nodes of different sides meet.
    """
    if side is not None:
        senders, receivers = senders.by_side(side), receivers.by_side(1 - side)
        halves = (np.r_[2 * pool, 2 * pool + 1] for pool in patches[:2])
        patches = next(halves), next(halves), np.tile(patches[2], 2)
    left, right = _Urns(senders), _Urns(receivers)
    from_pool, to_pool, rate = patches
    rate = np.minimum(rate, _HIGHEST_RATE) / (1 if directed else 2)
    expected, n_pairs = (
        rate * left.total[from_pool] * right.total[to_pool],
        left.size[from_pool] * right.size[to_pool],
    )
    require_memory(
        _BYTES_PER_MEETING * np.minimum(expected, n_pairs).sum(),
        "This sample",
        "Lower the number of nodes or edges.",
    )
    dense = expected > n_pairs  # then it is cheaper to visit each pair

    counts = random.poisson(np.where(dense, 0.0, expected))
    sources, targets = (
        left.draw(from_pool, counts, random),
        right.draw(to_pool, counts, random),
    )
    keys = pair_keys(sources, targets, n_nodes, directed)[sources != targets]
    del sources, targets
    if not dense.any():
        keys.sort()
        starts = run_starts(keys)
        return keys[starts], np.diff(starts, append=len(keys))

    patch = np.repeat(np.flatnonzero(dense), n_pairs[dense])
    row, column = np.divmod(
        np.arange(len(patch)) - offsets(n_pairs * dense)[patch], right.size[to_pool[patch]]
    )
    row, column = row + left.bounds[from_pool[patch]], column + right.bounds[to_pool[patch]]
    meetings = random.poisson(
        np.minimum(rate[patch] * left.weight[row] * right.weight[column], _HIGHEST_RATE)
    )
    met = (meetings > 0) & (left.node[row] != right.node[column])
    dense_keys = pair_keys(left.node[row[met]], right.node[column[met]], n_nodes, directed)
    distinct, which = np.unique(np.concatenate([keys, dense_keys]), return_inverse=True)
    return distinct, np.bincount(which, np.concatenate([np.ones(len(keys)), meetings[met]]))
