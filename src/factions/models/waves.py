"""Waves of a network whose planted groups change."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, distinct
from factions.base.errors import InputError, number, one_of, whole_number
from factions.base.seeds import Seed, drawn_seed
from factions.graph.data import Origin, Ties
from factions.graph.graph import Graph
from factions.graph.layers import pool
from factions.models.docstrings import with_model_parameters
from factions.models.patterns import MOST_SPREAD, equal_groups
from factions.models.sampling import Pools, draw_meetings

Change = Literal["split", "merge", "birth", "end", "reshuffle"]


@dataclass(frozen=True, eq=False, repr=False)
class PlantedWaves:
    """Groups for each wave, and the law by which ties follow them.

    It is not made directly: `planted_waves` returns one.

    Examples
    --------
    >>> from factions.models import planted_waves
    >>> planted_waves(60, 2, mean_degree=8, n_waves=3).labels.shape
    (60, 3)
    """

    _groups: Ints
    _propensity: Floats
    _mean_degree: float
    _contrast: float
    _lasting: float
    _directed: bool

    @property
    def labels(self) -> pd.DataFrame:
        """A DataFrame of nodes by times, as `track` gives one: the planted group, or -1 where a node is absent."""
        n, n_waves = self._groups.shape
        return pd.DataFrame(
            self._groups, pd.RangeIndex(n, name="node"), pd.RangeIndex(1, n_waves + 1, name="time")
        )

    def truth_table(self) -> pd.DataFrame:
        """List the planted groups in a long table.

        Returns
        -------
        pandas.DataFrame
            The `node`, `time` and `group`, for each wave in which a node is present.

        Examples
        --------
        >>> from factions.models import planted_waves
        >>> planted_waves(60, 2, mean_degree=8, n_waves=3).truth_table().shape
        (180, 3)
        """
        nodes, waves = np.nonzero(self._groups >= 0)
        return pd.DataFrame({"node": nodes, "time": waves + 1, "group": self._groups[nodes, waves]})

    def _fresh_ties(self, group: Ints, random: np.random.Generator) -> Ints:
        nodes, k = np.flatnonzero(group >= 0), int(group.max()) + 1
        members = np.r_[group[nodes], np.full(len(nodes), k)], np.tile(nodes, 2)  # the last pool is everyone
        pools, each = Pools(*members, self._propensity[members[1]], k + 1), np.arange(k + 1)
        rates = np.append(np.full(k, self._contrast - 1), 1.0)
        rates *= (
            self._mean_degree
            * len(nodes)
            / max(rates @ np.bincount(pools.pool, pools.weight, k + 1) ** 2, 1e-9)
        )
        return draw_meetings(pools, pools, (each, each, rates), len(group), self._directed, random)[0]

    def sample(self, seed: Seed = 0) -> Graph:
        """Draw the ties of every wave, in time linear in their number.

        Parameters
        ----------
        seed : int, numpy.random.Generator or None, default 0
            Draws the ties.

        Returns
        -------
        Graph
            Its times are 1, 2 and so on.

        Examples
        --------
        >>> from factions.models import planted_waves
        >>> planted_waves(60, 2, mean_degree=8, n_waves=3).sample().times
        (1, 2, 3)
        """
        seed, (n, n_waves) = drawn_seed(seed), self._groups.shape
        random, keys, parts = np.random.default_rng([seed, 1]), np.empty(0, np.int64), []
        for wave, group in enumerate(self._groups.T):
            fresh = self._fresh_ties(group, random)
            if wave and self._lasting:
                is_settled = (group >= 0) & (group == self._groups[:, wave - 1])
                kept = (
                    is_settled[keys // n] & is_settled[keys % n] & (random.random(len(keys)) < self._lasting)
                )
                is_new = ~(is_settled[fresh // n] & is_settled[fresh % n])
                fresh = distinct(
                    np.r_[keys[kept], fresh[is_new | (random.random(len(fresh)) >= self._lasting)]]
                )
            keys = fresh
            sources, targets = (end.astype(np.int32) for end in np.divmod(keys, n))
            parts.append(Ties(sources, targets, self._directed, wave=wave))
        ids, origin = (
            pd.Index(np.arange(n)),
            Origin(f"a sample of planted waves (seed {seed})", wave_column="wave"),
        )
        ties = pool(parts, ids)
        graph = Graph(ids, ties.sources, ties.targets, self._directed, origin=origin)
        return replace(graph, times=tuple(range(1, n_waves + 1)), parts=tuple(parts))

    def __repr__(self) -> str:
        return "<PlantedWaves: {:,} nodes, {:,} waves>".format(*self._groups.shape)


def _changed(group: Ints, change: Change | None, new: int, random: np.random.Generator) -> Ints:
    alive, chance = np.unique(group), random.random(len(group))
    if change in ("merge", "end") and len(alive) < 2:
        raise InputError(f"A {change} needs two groups, and only one is left. Raise k.")
    if change == "split":
        return np.where((group == alive[0]) & (chance < 0.5), new, group)
    if change == "merge":
        return np.where(group == alive[-1], alive[-2], group)
    if change == "birth":
        return np.where(chance < 1 / (len(alive) + 1), new, group)
    if change == "end":
        return np.where(group == alive[-1], random.choice(alive[:-1], len(group)), group)
    return new + random.permutation(alive.searchsorted(group)) if change == "reshuffle" else group


@with_model_parameters
def planted_waves(
    n: int,
    k: int,
    mean_degree: float,
    *,
    n_waves: int = 6,
    moving: float = 0.05,
    events: Mapping[int, Change] | None = None,
    absent: float = 0.0,
    lasting: float = 0.0,
    contrast: float = 10.0,
    directed: bool = False,
    degree_spread: float = 0.0,
    seed: Seed = 0,
) -> PlantedWaves:
    """A run of waves that begins with k equal, dense groups, between which nodes then move.

    Parameters
    ----------
    $n $k $mean_degree
    n_waves : int, default 6
        At least 2. They are numbered from 1.
    moving : float, default 0.05
        The chance that a node joins another group, from one wave to the next.
    events : mapping, optional
        From a wave's number to what it is the first to show. In a "split" the first group halves, and in a "merge"
        the last two join. At a "birth" a new group draws on all the others, and at an "end" the last one scatters.
        A "reshuffle" deals all the nodes into new groups.
    absent : float, default 0
        The chance that a node misses a wave.
    lasting : float, default 0
        The chance that a tie is carried into the next wave, if neither end has moved.
    $contrast $directed $degree_spread $seed

    Returns
    -------
    PlantedWaves
        The model. Its `labels` are the groups, and its `sample` draws a network.

    References
    ----------
    Matias & Miele (2017), Statistical clustering of temporal networks through a dynamic stochastic block model.

    Examples
    --------
    >>> from factions.models import planted_waves
    >>> planted_waves(90, 3, mean_degree=8, n_waves=4, events={3: "split"}).labels.nunique().tolist()
    [3, 3, 4, 4]
    """
    random, events = np.random.default_rng(drawn_seed(seed)), dict(events or {})
    n_waves, group = whole_number("n_waves", n_waves, 2), equal_groups(n, whole_number("k", k, 1))
    for name, chance in {"moving": moving, "absent": absent, "lasting": lasting}.items():
        number(name, chance, 0, 1)
    one_of("directed", directed, (True, False))
    for wave, change in events.items():
        one_of("Each event", change, ("split", "merge", "birth", "end", "reshuffle"))
        if wave not in range(2, n_waves + 1):
            raise InputError(f"An event needs a wave from 2 to {n_waves}, not {wave!r}.")
    columns, new = [group], k
    for wave in range(2, n_waves + 1):
        group = _changed(group, events.get(wave), new, random)
        alive, place = np.unique(group, return_inverse=True)
        shift = random.integers(1, max(len(alive), 2), n) * (random.random(n) < moving)
        group, new = alive[(place + shift) % len(alive)], max(new, int(alive[-1]) + 1)
        columns.append(group)
    groups = np.where(random.random((n, n_waves)) < absent, -1, np.column_stack(columns))
    propensity = random.lognormal(0, number("degree_spread", degree_spread, 0, MOST_SPREAD), n)
    density = number("mean_degree", mean_degree, 0, n - 1), number("contrast", contrast, 1)
    return PlantedWaves(groups, propensity, *density, lasting, directed)
