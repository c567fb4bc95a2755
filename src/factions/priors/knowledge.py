"""A prior as arrays, for given nodes and a given number of groups."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints
from factions.base.errors import InputError
from factions.base.words import listed, shown
from factions.graph.ids import locate
from factions.jit.kernel import kernel
from factions.priors.prior import Prior

NEVER = -1e6  # the log-odds of what the prior rules out: beyond any evidence, but finite so that sums work
_MOST_ATTRIBUTE_TIES = 3.0  # attributes point to a node's main role, so more would hide its others
_ROUNDING = 1e-9  # counts as 0: far above the error in a sum of shares, and below any that a user would state
_MOST_SWEEPS, _SETTLED = 20_000, 1e-15  # of pooling; a judgement on time, and the precision of a float
_MOST_GIVE = 1e3  # a judgement: more weighs a nearly empty cell more exactly, but pooling settles more slowly
_CONTRADICTION = 1e-4  # a judgement: more than unfinished pooling leaves, and less than a user would mean


@kernel
def _pool(values: Floats, give: Floats, higher: Ints, lower: Ints, tension: Floats) -> None:
    """Weighted isotonic regression by Hildreth's method. A cell with no give stays where it is."""
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for rule in range(len(higher)):
            high, low = higher[rule], lower[rule]
            if give[high] + give[low] > 0:
                step = max((values[low] - values[high]) / (give[high] + give[low]), -tension[rule])
                tension[rule] += step
                values[high], values[low] = values[high] + step * give[high], values[low] - step * give[low]
                largest = max(largest, abs(step) * (give[high] + give[low]))
        if largest < _SETTLED:
            break


def _pattern_rules(pattern: str, k: int) -> tuple[Ints, Ints]:
    """Pairs of cells, of which the first must be at least the second."""
    cell = np.arange(k * k).reshape(k, k)
    row, column = np.nonzero(~np.eye(k, dtype=bool))
    if pattern == "core-periphery":
        return np.r_[cell[:-1].ravel(), cell[:, :-1].ravel()], np.r_[cell[1:].ravel(), cell[:, 1:].ravel()]
    if pattern == "ordered":
        step = np.sign(row - column)
        return np.r_[cell[row, column + step], cell[row - step, column]], np.tile(cell[row, column], 2)
    inside, between = np.r_[cell[row, row], cell[column, column]], np.tile(cell[row, column], 2)
    return (inside, between) if pattern == "assortative" else (between, inside)


def attribute_ties(odds: Floats) -> Floats:
    """In a mix of roles, attributes count as more ties in the roles that they favour: about one for each nat."""
    is_open = odds > NEVER
    chances = np.exp(odds - odds.max(axis=1, keepdims=True))
    excess = chances / chances.sum(axis=1, keepdims=True) - 1 / is_open.sum(axis=1, keepdims=True)
    lead = odds.max(axis=1) - odds.mean(axis=1, where=is_open)
    return np.asarray(np.maximum(excess, 0) * np.minimum(lead, _MOST_ATTRIBUTE_TIES)[:, None])


class Seeds(NamedTuple):
    """Where a refit begins, as pins and attributes suggest. The tables are nodes by groups."""

    beliefs: Floats
    odds: Floats | None  # what the attributes add to each log-probability, if any is trusted
    trust: Floats  # by attribute
    reached: Flags | bool = True  # the nodes whose ties bear on their names


@dataclass(frozen=True)
class Knowledge:
    names: tuple[Any, ...]
    ids: pd.Index
    nodes: Ints  # those that the prior says something about
    shares: Floats  # by such node and group; NaN where nothing is said
    excluded: Flags
    strength: Floats  # by such node; infinite where its shares hold exactly
    block_mean: Floats  # NaN for a free cell
    block_weight: Floats  # in pairs; infinite for a fixed cell
    pattern: str | None
    coupling: Floats | str | None
    directed: bool
    seeds: Seeds | None = None

    @property
    def k(self) -> int:
        return len(self.names)

    @property
    def shapes_blocks(self) -> bool:
        return self.pattern is not None or not np.isnan(self.block_mean).all()

    def _require_room(self, advice: str) -> None:
        totals, is_open = np.nansum(self.shares, axis=1), np.isnan(self.shares) & ~self.excluded
        for row in np.flatnonzero((totals > 1 + _ROUNDING) | ((totals < 1 - _ROUNDING) & ~is_open.any(1))):
            node = shown(self.ids[self.nodes[row]])
            if totals[row] > 1:
                raise InputError(
                    f"The prior's groups for '{node}' add up to {totals[row]:g}, more than 1. {advice}"
                )
            raise InputError(f"The prior leaves '{node}' no group for {1 - totals[row]:g} of its membership.")

    def log_odds(self) -> Floats:
        """For a model with one group to a node: what the prior adds to each group's log-probability."""
        self._require_room("This model gives each node one group.")
        is_open = np.isnan(self.shares) & ~self.excluded
        rest = np.maximum(1 - np.nansum(self.shares, axis=1), 0) / np.maximum(is_open.sum(axis=1), 1)
        chances = np.where(is_open, rest[:, None], np.nan_to_num(self.shares))
        is_hard = np.isinf(self.strength)[:, None]
        hard = np.where(chances > _ROUNDING, np.log(np.maximum(chances, _ROUNDING)), NEVER)
        soft = np.where(is_hard, 0.0, self.strength[:, None]) * chances
        return np.where(self.excluded, NEVER, np.where(is_hard, hard, soft))

    def odds_by_node(self) -> Floats:
        """`log_odds`, with a row for every node."""
        odds = np.zeros((len(self.ids), self.k))
        odds[self.nodes] = self.log_odds()
        return odds

    @property
    def stated(self) -> Flags:
        """Nodes by groups: where the prior gives a node a share."""
        stated = np.zeros((len(self.ids), self.k), bool)
        stated[self.nodes] = self.shares > 0
        return stated

    @property
    def is_informed(self) -> bool:
        return self.seeds is not None and self.seeds.odds is not None

    @property
    def speaks_of(self) -> Flags:
        """The nodes about which the prior or an attribute says something."""
        spoken = np.isin(np.arange(len(self.ids)), self.nodes)
        return (
            spoken if self.seeds is None or self.seeds.odds is None else spoken | self.seeds.odds.any(axis=1)
        )

    def member_odds(self) -> Floats:
        """For a model with separate communities: what the prior adds to the log-odds of each membership."""
        shares, is_hard = np.nan_to_num(self.shares, nan=0.5), np.isinf(self.strength)[:, None]
        inner = np.clip(shares, _ROUNDING, 1 - _ROUNDING)
        hard = np.where(shares % 1 == 0, NEVER * (1 - 2 * shares), np.log(inner / (1 - inner)))
        soft = np.where(is_hard, 0.0, self.strength[:, None]) * (2 * shares - 1)
        return np.where(self.excluded, NEVER, np.where(is_hard, hard, soft))

    def mixes(self, n_nodes: int) -> tuple[Floats, Floats]:
        """For mixed membership, by node and role: the fixed shares (NaN if free), and imagined ties."""
        self._require_room("Give shares that sum to 1 at most.")
        fixed, imagined = np.full((n_nodes, self.k), np.nan), np.zeros((n_nodes, self.k))
        is_hard = np.isinf(self.strength)[:, None]
        is_full = is_hard & (np.nansum(self.shares, axis=1, keepdims=True) > 1 - _ROUNDING)
        stated = np.where(is_full, np.nan_to_num(self.shares), np.where(is_hard, self.shares, np.nan))
        fixed[self.nodes] = np.where(self.excluded, 0.0, stated)
        imagined[self.nodes] = np.where(is_hard, 0.0, self.strength[:, None]) * np.nan_to_num(self.shares)
        if self.seeds is not None and self.seeds.odds is not None:
            imagined += attribute_ties(self.seeds.odds) * np.isnan(fixed)
        return fixed, imagined

    def constrain(self, ties: Floats, pairs: Floats) -> Floats:
        """The likeliest block matrix under the prior, from each cell's numbers of ties and of pairs."""
        is_fixed, mean = np.isinf(self.block_weight), np.nan_to_num(self.block_mean)
        imagined = np.where(is_fixed, 0.0, self.block_weight)
        weight = np.maximum(pairs + imagined, _ROUNDING)
        blocks = np.where(is_fixed, mean, (ties + imagined * mean) / weight)
        if self.pattern is not None and self.k > 1:
            higher, lower = _pattern_rules(self.pattern, self.k)
            weight = weight * (1 + np.eye(self.k) * (not self.directed))  # the others stand in two cells each
            give = np.where(is_fixed, 0.0, np.minimum(weight.max() / weight, _MOST_GIVE)).ravel()
            is_symmetric, blocks = np.array_equal(blocks, blocks.T), np.ascontiguousarray(blocks)
            _pool(blocks.ravel(), give, higher, lower, np.zeros(len(higher)))
            if (blocks.flat[lower] > blocks.flat[higher] + _CONTRADICTION).any():
                raise InputError(f"The prior's fixed blocks contradict its pattern, '{self.pattern}'.")
            blocks = np.maximum((blocks + blocks.T) / 2 if is_symmetric else blocks, 0.0)
        return np.where(is_fixed, mean, blocks)


def with_fixed_shares(mixes: Floats, fixed: Floats) -> Floats:
    """Rows with their fixed shares in place, and the rest scaled to fill what is left."""
    is_free = np.isnan(fixed)
    free = np.where(is_free, mixes + 1e-12 * ~(mixes * is_free).any(axis=1, keepdims=True), 0.0)
    room = np.maximum(1 - np.nansum(fixed, axis=1, keepdims=True), 0.0)
    return np.where(is_free, free * room / np.maximum(free.sum(axis=1, keepdims=True), 1e-300), fixed)


def _group_names(named: Sequence[Any], k: int) -> tuple[Any, ...]:
    """Numbers below k are positions. Other names come first, and the unnamed groups are numbered after."""
    if len(named) > k:
        raise InputError(f"The prior names {len(named)} groups ({listed(named)}), but k is {k}.")
    if all(str(name).isdecimal() and int(name) < k for name in named):
        return tuple(range(k))
    taken = set(map(str, named))
    spare = (number for number in itertools.count(len(named)) if str(number) not in taken)
    return (*named, *itertools.islice(spare, k - len(named)))


def resolve(
    prior: Prior, ids: pd.Index, k: int, directed: bool, names: Sequence[Any] | None = None
) -> Knowledge:
    group_names = _group_names(prior.named_groups, k) if names is None else tuple(names)
    if names is None and isinstance(prior.k, list):
        group_names = tuple(prior.k)
    places = {str(place): place for place in range(k)} | {
        str(name): place for place, name in enumerate(group_names)
    }

    def place_of(group: Any, where: str) -> int:
        if str(group) not in places:
            raise InputError(
                f"{where} names the unknown group '{shown(group)}'. "
                f"The named groups are: {listed(prior.named_groups or group_names)}."
            )
        return places[str(group)]

    def matrix(name: str, cells: Any, otherwise: float) -> Floats:
        values = np.full((k, k), np.nan)
        for (row, column), value in cells.items():
            values[place_of(row, name), place_of(column, name)] = np.nan if value is None else value
        if not directed:
            for row, column in np.argwhere(abs(values - values.T) > 1e-12):
                cell = f"{group_names[row]}, {group_names[column]}"
                raise InputError(
                    f"{name} differs between [{cell}] and its mirror image, but the network is undirected."
                )
            values = np.where(np.isnan(values), values.T, values)
        return np.where(np.isnan(values), otherwise, values)

    stated = [*prior.members, *prior.excluded]
    nodes, rows = np.unique(locate(ids, stated, "The prior"), return_inverse=True)
    row_of = dict(zip(stated, rows.tolist(), strict=True))
    shares, excluded = np.full((len(nodes), k), np.nan), np.zeros((len(nodes), k), bool)
    strength = np.full(len(nodes), np.inf)
    for node, entry in prior.members.items():
        shares[row_of[node], [place_of(group, f"The entry for '{shown(node)}'") for group in entry]] = list(
            entry.values()
        )
        own = prior.strength.get(node) if isinstance(prior.strength, Mapping) else prior.strength
        strength[row_of[node]] = np.inf if own is None else own
    for node, groups in prior.excluded.items():
        excluded[row_of[node], [place_of(group, f"The exclusion of '{shown(node)}'") for group in groups]] = (
            True
        )

    for row, group in np.argwhere(excluded & (shares > 0)):
        raise InputError(
            f"The prior both puts '{shown(ids[nodes[row]])}' in '{shown(group_names[group])}' and excludes it."
        )

    mean = matrix("blocks", prior.blocks or {}, np.nan)
    firmness, coupling = prior.block_strength, prior.role_coupling
    weight: Any = matrix("block_strength", firmness, np.inf) if isinstance(firmness, Mapping) else firmness
    if (
        isinstance(firmness, Mapping)
        and prior.matrix_size is None
        and (np.isnan(mean) & np.isfinite(weight)).any()
    ):
        raise InputError("block_strength has a cell for which blocks gives no value.")
    weight = np.where(np.isnan(mean), 0.0, np.inf if weight is None else weight)
    if isinstance(coupling, Mapping):
        coupling = matrix("role_coupling", coupling, 1.0)
    elif isinstance(coupling, float):
        coupling = 1 + math.expm1(coupling) * np.eye(k)
    if isinstance(coupling, np.ndarray) and not np.ptp(coupling):
        coupling = None  # equal weights are the plain model
    return Knowledge(
        group_names, ids, nodes, shares, excluded, strength, mean, weight, prior.pattern, coupling, directed
    )
