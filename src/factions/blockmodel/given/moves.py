"""Moving nodes between groups, for the search and for the posterior alike.

The blocks' factors are held through a sweep. What each cell expects with each group is kept current as nodes move.
A node meets a layer through a *channel*: one if the layer is undirected, and otherwise two, out and then in.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, offsets, pair_keys
from factions.blockmodel.given.evidence import Evidence, Form, Tallies
from factions.blockmodel.given.rates import N_STRATA, Rates
from factions.fitting.posterior.visits import NEGLIGIBLE, Visits, draw_option, is_due, new_visits
from factions.jit.kernel import inline, kernel
from factions.runtime.scope import check_for_stop, time_is_up

_GREEDY = 1e6  # the inverse temperature at which only the best group is taken
_LEAST_DISPERSION = 0.1  # a stratum that is all but complete would otherwise make the fit's rounding count
_BANDS = 5  # of rates, each half of the one before; below a sixteenth, ties vary as counts do
_FEW_MOVES = 0.002  # of the nodes: a sweep that moves no more has settled
_REFIT_ROUNDS = 6  # from the rates without groups, later rounds gained under a nat


class _Entries(NamedTuple):
    start: Ints
    other: Ints
    factor: Floats

    @classmethod
    def of(cls, by_channel: Sequence[sparse.sparray]) -> "_Entries":
        rows = sparse.vstack(by_channel, "csr")
        rows.eliminate_zeros()
        return cls(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data)


class _Network(NamedTuple):
    start: Ints  # by node, into the slots
    neighbour: Ints
    channel: Ints
    value: Floats
    near: Floats  # by channel and node: its propensity at this end, times the layer's precision
    far: Floats  # and at the other end
    cells_of: Ints  # the shared ones
    shared: _Entries  # by channel and far cell: the near cells
    single: _Entries  # by channel and near node: the far nodes, whose pair with it is taken out


class _State(NamedTuple):
    label: Ints
    sizes: Ints
    log_sizes: Floats  # of one more
    family: Ints  # by group: a node keeps to groups of its own family
    reach: Floats  # by channel, shared cell and group: what a node of propensity 1 expects with that group
    blocks: Floats  # by channel, far group and near group
    log_blocks: Floats
    diagonal: Floats  # of the blocks
    # Whether the blocks are given less the one factor between groups, which leaves the diagonal.
    is_diagonal: bool
    options: Ints  # scratch, by group
    scores: Floats
    expected: Floats


@inline
def _resize(state: _State, group: int, change: int) -> None:
    state.sizes[group] += change
    state.log_sizes[group] = math.log(state.sizes[group] + 1.0)


@kernel
def _sweep(
    network: _Network, state: _State, visits: Visits, first: int, end: int, sharpness: float, least: int
) -> None:
    (n_channels, n_cells, k), scores, expected = state.reach.shape, state.scores, state.expected
    shared, single, n_nodes = network.shared, network.single, len(state.label)
    for node in range(first, end):
        home = state.label[node]
        if not is_due(visits, node) or state.sizes[home] <= least:
            continue
        _resize(state, home, -1)
        for group in range(k):
            scores[group] = state.log_sizes[group]
        for slot in range(network.start[node], network.start[node + 1]):
            other, value = state.label[network.neighbour[slot]], network.value[slot]
            logs = state.log_blocks[network.channel[slot], other]
            if state.is_diagonal:
                scores[other] += value * logs[other]
            for group in range(0 if state.is_diagonal else k):
                scores[group] += value * logs[group]
        for channel in range(n_channels):
            near, row = network.near[channel, node], channel * n_nodes + node
            for cell in network.cells_of[node]:
                reach = state.reach[channel, cell]
                for other in range(k):
                    expected[other] += reach[other] * near
            for entry in range(single.start[row], single.start[row + 1]):
                far = single.other[entry]
                expected[state.label[far]] += single.factor[entry] * network.far[channel, far] * near
            diagonal = state.diagonal[channel]
            for group in range(k if state.is_diagonal else 0):
                scores[group] -= expected[group] * diagonal[group]
            for other in range(0 if state.is_diagonal else k):
                amount, factors = expected[other], state.blocks[channel, other]
                for group in range(k):
                    scores[group] -= amount * factors[group]
            for other in range(k):
                expected[other] = 0.0
        # One quick pass leaves out most of the groups that have no chance.
        n_options, margin, family = 0, NEGLIGIBLE / sharpness, state.family[home]
        bar = scores[home] - margin
        for group in range(k):
            if scores[group] >= bar and state.family[group] == family:
                bar = max(bar, scores[group] - margin)
                state.options[n_options], scores[n_options] = group, sharpness * scores[group]
                n_options += 1
        chosen = state.options[draw_option(visits, node, state.options, scores, n_options)]
        state.label[node] = chosen
        _resize(state, chosen, 1)
        for channel in range(n_channels * (chosen != home)):
            for cell in network.cells_of[node]:
                row = channel * n_cells + cell
                for entry in range(shared.start[row], shared.start[row + 1]):
                    amount = shared.factor[entry] * network.far[channel, node]
                    state.reach[channel, shared.other[entry], home] -= amount
                    state.reach[channel, shared.other[entry], chosen] += amount


def _precisions(rates: Sequence[Rates], signs: Sequence[float]) -> Floats:
    """By relation and stratum, the mean of a pair's ties over their variance: about 1 if sparse and unweighted.

    A tie that comes with its return, or with one in another relation, is less news, and counts for less. A stratum
    goes by its most variable band of rates, so that one crowded office cannot make noise in the others look telling.
    """
    found, n_nodes = [], len(rates[0].outward)
    for own, sign in zip(rates, signs, strict=True):
        relation, values = own.relation, own.relation.values
        excess = np.zeros(
            (2, len(values))
        )  # over what is expected: of the tie itself, and of all in its pair
        for other in (other for other, theirs in zip(rates, signs, strict=True) if theirs == sign):
            known, ends = other.relation, (relation.sources, relation.targets)
            if not len(known.values):
                continue
            keys = pair_keys(known.sources, known.targets, n_nodes, True)
            order = np.argsort(keys)
            for way, pairs in enumerate((ends, ends[::-1])[: 1 + known.data.directed]):
                wanted = pair_keys(*pairs, n_nodes, True)
                at = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
                more = known.values[at] * (keys[at] == wanted) - np.minimum(
                    other.of_pairs(*pairs)[0], known.values.max()
                )
                excess[int(other is not own or way > 0) :] += more
        band = (
            np.log2(own.of_ties / values.max()).clip(1 - _BANDS, 0).astype(np.int64) % _BANDS
            + _BANDS * own.tie_strata
        )
        sums, ties = (
            np.array([np.bincount(band, values * row, N_STRATA * _BANDS) for row in rows])
            .max(axis=0)
            .reshape(N_STRATA, -1)
            for rows in (excess, [1.0])
        )
        pooled, imagined = (sums.sum(axis=1) + 1) / (ties.sum(axis=1) + 1), n_nodes / 2
        dispersion = ((sums + imagined * pooled[:, None]) / (ties + imagined)).max(axis=1)
        found.append(1 / np.maximum(dispersion, _LEAST_DISPERSION))
    return np.array(found)


class Problem:
    """Some relations on the same nodes, with their rates before groups."""

    def __init__(
        self, rates: Sequence[Rates], signs: Sequence[float], precisions: Floats | None = None
    ) -> None:
        self.rates, self.signs, self.n_nodes = rates, signs, len(rates[0].outward)
        self.precisions = _precisions(rates, signs) if precisions is None else precisions
        self.n_edges = sum(own.relation.data.n_edges for own in rates)

    def tallies(self, labels: Ints) -> Tallies:
        sizes, weights = np.bincount(labels), self.precisions.reshape(-1, 1, 1)
        parts = [own.tallies(labels, len(sizes), own.relation.values) for own in self.rates]
        ties, expected = (np.concatenate(tables) * weights for tables in zip(*parts, strict=True))
        share = np.repeat([1 / own.relation.copies for own in self.rates], N_STRATA)
        return Tallies(ties, expected, share, np.repeat(self.signs, N_STRATA), sizes)

    def evidence(self, labels: Ints, form: Form) -> Evidence:
        return Evidence(self.tallies(labels), form)

    @cached_property
    def nats(self) -> float:
        """The log-likelihood of these rates, up to a constant. That of groups is on top of it."""
        whole = self.tallies(np.zeros(self.n_nodes, np.int64))
        of_ties = sum(
            (precision[own.tie_strata] * own.relation.values) @ np.log(own.of_ties) / own.relation.copies
            for own, precision in zip(self.rates, self.precisions, strict=True)
        )
        return float(of_ties - whole.share @ whole.expected.ravel())

    def beside(self, labels: Ints, form: Form) -> "Problem":
        """With the rates fitted beside these groups, for which the attributes may have been given the credit."""
        problem = self
        for _ in range(_REFIT_ROUNDS):
            blocks = np.split(problem.evidence(labels, form).blocks(), len(self.rates))
            rates = [
                own.improved(labels, table, own.relation.values).scaled(own.relation.values)
                for own, table in zip(problem.rates, blocks, strict=True)
            ]
            problem = Problem(rates, self.signs, self.precisions)
        return problem

    @cached_property
    def _channels(self) -> list[tuple[int, Rates, int, bool]]:
        """Each one's layer, rates and stratum, and whether the node sends its ties."""
        return [
            (place * N_STRATA + stratum, own, stratum, is_sent)
            for place, own in enumerate(self.rates)
            for stratum in range(N_STRATA)
            for is_sent in (True, False)[: 1 + own.relation.data.directed]
        ]

    @cached_property
    def _matrices(self) -> list[tuple[sparse.csr_array, ...]]:
        """By channel, near by far: between shared cells, and between single nodes."""
        matrices = []
        for _, own, stratum, is_sent in self._channels:
            matrix, n_shared = own.matrices[stratum], own.relation.pairs.n_shared
            matrix = sparse.csr_array(matrix if is_sent else matrix.T, copy=True)
            matrix.sum_duplicates()
            matrices.append((matrix[:n_shared, :n_shared], matrix[n_shared:, n_shared:]))
        return matrices

    @cached_property
    def network(self) -> _Network:
        slots, near, far = [], [], []
        for channel, (layer, own, stratum, is_sent) in enumerate(self._channels):
            at, precision, turn = (
                np.flatnonzero(own.tie_strata == stratum),
                self.precisions.flat[layer],
                2 * is_sent - 1,
            )
            ends, propensities = (
                (own.relation.sources, own.relation.targets)[::turn],
                (own.outward, own.inward)[::turn],
            )
            slots.append(
                (ends[0][at], ends[1][at], np.full(len(at), channel), precision * own.relation.values[at])
            )
            near.append(precision * propensities[0])
            far.append(propensities[1])
        nodes, neighbour, channels, value = map(np.concatenate, zip(*slots, strict=True))
        order = np.argsort(nodes, kind="stable")
        return _Network(
            offsets(np.bincount(nodes, minlength=self.n_nodes)).astype(np.int64),
            neighbour[order].astype(np.uint32),
            channels[order].astype(np.uint32),
            value[order],
            np.array(near),
            np.array(far),
            self.rates[0].relation.pairs.cells_of[:, :-1].astype(np.uint32, order="C"),
            _Entries.of([shared.T for shared, _ in self._matrices]),
            _Entries.of([single for _, single in self._matrices]),
        )

    def reach(self, labels: Ints, k: int) -> Floats:
        pairs = self.rates[0].relation.pairs  # the cells are the same in every relation
        return np.array(
            [
                shared @ pairs.pooled(far, labels, k, True)
                for (shared, _), far in zip(self._matrices, self.network.far, strict=True)
            ]
        )

    def by_channel(self, blocks: Floats) -> Floats:
        return np.array(
            [blocks[layer].T if is_sent else blocks[layer] for layer, _, _, is_sent in self._channels],
            order="C",
        )


class Walk:
    """A partition in which nodes move and no group empties. Given random numbers, it is a chain on the posterior."""

    def __init__(
        self,
        problem: Problem,
        form: Form,
        labels: Ints,
        family: Ints,
        least: int,
        random: np.random.Generator | None = None,
    ) -> None:
        self._problem, self._form, self._least, self._random = problem, form, least, random
        self.labels, k = labels.astype(np.int64), int(labels.max()) + 1
        by_group = np.zeros(k, np.int64)
        by_group[labels] = family
        blocks, reach = np.empty((0, 0, 0)), problem.reach(self.labels, k)
        self._state = _State(
            self.labels,
            sizes := np.bincount(labels),
            np.log(sizes + 1.0),
            by_group,
            reach,
            blocks,
            blocks,
            np.empty((0, 0)),
            form.assortative and k > 1,
            np.arange(k),
            *np.zeros((2, k)),
        )
        self.move_groups(None)

    @property
    def log_posterior(self) -> float:
        return self.evidence.nats()

    def move_groups(self, visits: Visits | None) -> None:
        """Renew the blocks' factors."""
        self.tallies = self._problem.tallies(self.labels)
        self.evidence = Evidence(self.tallies, self._form)
        blocks = self._problem.by_channel(self.evidence.blocks(self._random))
        logs = np.log(blocks)
        if self._state.is_diagonal:
            blocks, logs = blocks - blocks[:, :1, 1:2], logs - logs[:, :1, 1:2]
        diagonal = blocks.diagonal(axis1=1, axis2=2).copy()
        self._state = self._state._replace(blocks=blocks, log_blocks=logs, diagonal=diagonal)

    def move_nodes(self, visits: Visits, nodes: slice, sharpness: float = 1.0) -> None:
        _sweep(self._problem.network, self._state, visits, nodes.start, nodes.stop, sharpness, self._least)

    def settle(self, n_warm: int, n_greedy: int, random: np.random.Generator) -> "Walk":
        """Sweeps that draw each node's group, which shakes off a poor start, and then some that take the best."""
        n_nodes = len(self.labels)
        visits = new_visits(n_nodes, random)
        for sharpness, n_sweeps in ((1.0, n_warm), (_GREEDY, n_greedy)):
            for _ in range(0 if time_is_up() else n_sweeps):
                check_for_stop()
                before = self.labels.copy()
                self.move_nodes(visits, slice(0, n_nodes), sharpness)
                if n_moved := np.count_nonzero(before != self.labels):
                    self.move_groups(None)
                if n_moved <= _FEW_MOVES * n_nodes:
                    break
        return self
