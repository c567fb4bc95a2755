"""The pairs of each new node that are not simply untied, as that node sees them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Flags, Floats, Ints, distinct, even_spans, offsets
from factions.graph.observed import Observed
from factions.runtime.scope import check_for_stop

_CELLS_AT_ONCE = (
    1 << 16
)  # slots times groups: larger tables leave the cache, and smaller ones take more calls

_FEWEST_BATCHES = 16  # many new nodes that all moved at once would swing between the groups


class Way(NamedTuple):
    """The ties that new nodes send, or those that they receive."""

    is_tied: Flags  # by slot
    weight: Floats  # by slot; 1 for a tie without a weight, and 0 for no tie
    is_hidden: Flags  # by slot
    near_seen: Flags  # by new node: whether its pairs were observed
    far_seen: Flags  # by node


class Batch(NamedTuple):
    """Some new nodes, and all their slots."""

    nodes: slice
    slots: slice
    near: Ints  # by slot, counted from the batch's first node
    far: Ints
    adder: sparse.csr_array  # sums over each node's slots


class Slots:
    """A slot for each new node and each other node that some relation ties to it, or hides from it."""

    def __init__(self, relations: Sequence[Observed], n_known: int) -> None:
        self.n_known, self.n_nodes, side = n_known, relations[0].n_nodes, relations[0].side
        self.n_new = self.n_nodes - n_known
        first = np.concatenate([end for data in relations for end in (data.sources, data.hidden_sources)])
        second = np.concatenate([end for data in relations for end in (data.targets, data.hidden_targets)])
        keys = self._key(np.r_[first, second], np.r_[second, first])
        self._keys = distinct(keys[keys >= 0])
        self.near, self.far = np.divmod(self._keys, self.n_nodes)
        self.side = np.zeros(self.n_nodes, np.int64) if side is None else side.astype(np.int64)
        # Where no two new nodes are tied, their pairs may never have been looked at, and are left out.
        self.are_linked = bool((self.far >= n_known).any())
        self.has_sides = side is not None
        self.far_side = self.side[n_known:] ^ self.has_sides  # by new node: where its partners are

    def _key(self, near: Ints, far: Ints) -> Ints:
        return np.asarray((near.astype(np.int64) - self.n_known) * self.n_nodes + far)

    def find(self, near: Ints, far: Ints) -> Ints:
        return np.searchsorted(self._keys, self._key(near, far))

    def ways(self, data: Observed) -> list[Way]:
        """Sending and then receiving; or one way, if ties have no direction."""

        def marks(sources: Ints, targets: Ints, values: Floats | None, is_sent: bool) -> Floats:
            found, values = np.zeros(len(self.far)), np.ones(len(sources)) if values is None else values
            orders = (sources, targets), (targets, sources)
            for near, far in [orders[not is_sent]] if data.directed else orders:
                is_new = near >= self.n_known
                found[self.find(near[is_new], far[is_new])] = values[is_new]
            return found

        return [
            Way(
                marks(data.sources, data.targets, None, is_sent) > 0,
                marks(data.sources, data.targets, data.weights, is_sent),
                marks(data.hidden_sources, data.hidden_targets, None, is_sent) > 0,
                (data.sends if is_sent else data.receives)[self.n_known :],
                data.receives if is_sent else data.sends,
            )
            for is_sent in (True, False)[: 1 + data.directed]
        ]

    def batches(self, width: int) -> list[Batch]:
        """For tables of so many columns."""
        bounds, found = offsets(np.bincount(self.near, minlength=self.n_new)), []
        for nodes in even_spans(
            bounds, max(min(_CELLS_AT_ONCE // width, len(self.far) // _FEWEST_BATCHES), 64)
        ):
            own = bounds[nodes.start : nodes.stop + 1]
            slots, count = slice(own[0], own[-1]), own[-1] - own[0]
            adder = sparse.csr_array((np.ones(count), np.arange(count), own - own[0]), (len(own) - 1, count))
            found.append(Batch(nodes, slots, self.near[slots] - nodes.start, self.far[slots], adder))
        return found

    def of(self, batch: Batch) -> slice:
        """Its nodes, among all."""
        return slice(self.n_known + batch.nodes.start, self.n_known + batch.nodes.stop)

    def side_sums(self, values: Floats, rows: Floats | sparse.csr_array, nodes: slice) -> Floats:
        """For each side, the sum over these nodes of a value times a row."""
        return np.asarray((values * (self.side[nodes] == np.arange(2)[:, None])) @ rows)


def unsettled(batches: list[Batch], change: Floats, tolerance: float) -> Iterator[Batch]:
    """Those in which a node or a neighbour still moves. `change` is by node, and is read as it is updated."""
    for batch in batches:
        check_for_stop()
        own = change[len(change) - batches[-1].nodes.stop :][batch.nodes]
        if max(own.max(initial=0), change[batch.far].max(initial=0)) > tolerance:
            yield batch


def meetings_of_a_tie(rates: Floats) -> Floats:
    """Their expected number, given that there was at least one."""
    return np.asarray(rates / -np.expm1(-rates))
