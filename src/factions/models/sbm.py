"""The stochastic block model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlogy

from factions.base.arrays import Floats, Ints, frozen
from factions.base.errors import InputError, one_of, whole_number
from factions.base.words import counted
from factions.graph.groupings import Grouping, as_grouping
from factions.graph.ids import as_index, locate
from factions.graph.observed import Observed
from factions.models.base import Model, block_matrix, checked, drawn_blocks
from factions.models.sampling import Pools, draw_meetings, rate_of
from factions.priors.prior import Prior

FAMILIES = ("bernoulli", "poisson", "normal", "lognormal")
_LARGEST_LOG = np.log(np.finfo(float).max)


def check_weights(weights: Floats | None, family: str) -> None:
    if weights is None:
        if family in ("normal", "lognormal"):
            raise InputError(f"The {family} family describes weights, and this network has none.")
    elif family == "poisson" and (bad := (weights < 0) | (weights != np.rint(weights))).any():
        kind = "negative" if weights[bad][0] < 0 else "fractional"
        raise InputError(
            f'The poisson family takes counts, and {weights[bad][0]:g} is {kind}. Use family="normal" or "auto".'
        )
    elif family == "lognormal" and (weights <= 0).any():
        raise InputError(
            f'The lognormal family takes positive weights, not {weights.min():g}. Use family="normal".'
        )


def cell_sums(labels: Ints, k: int, sources: Ints, targets: Ints, values: Any, directed: bool) -> Floats:
    """Sums over some pairs, by the groups of their ends. Undirected, a cell equals its mirror image."""
    sums = np.bincount(labels[sources] * k + labels[targets], values, k * k).reshape(k, k).astype(float)
    return sums if directed else sums + sums.T - np.diag(sums.diagonal())


def cell_masses(data: Observed, labels: Ints, k: int, outward: Floats, inward: Floats) -> Floats:
    """For each cell, the sum over its observed pairs of the product of their propensities."""
    outward, inward = outward * data.sends, inward * data.receives
    masses: Floats = np.outer(np.bincount(labels, outward, k), np.bincount(labels, inward, k))
    masses[np.diag_indices(k)] -= np.bincount(labels, outward * inward, k)
    masses[np.diag_indices(k)] /= 1 if data.directed else 2
    ends = data.hidden_sources, data.hidden_targets
    masses -= cell_sums(labels, k, *ends, outward[ends[0]] * inward[ends[1]], data.directed)
    return masses.clip(0)


def _is_count(value: Any) -> bool:
    return isinstance(value, int | float | np.integer) and bool(value >= 0) and float(value).is_integer()


def _sizes_as_labels(groups: Any, k: int) -> Any:
    """Labels, if `groups` is a list of k sizes; anything else as it is."""
    is_list = isinstance(groups, list | tuple) or (isinstance(groups, np.ndarray) and groups.ndim == 1)
    if not is_list or not all(map(_is_count, groups)):
        return groups
    if len(groups) == k and (min(groups) > 0 or max(groups) >= k):
        return np.repeat(np.arange(k), np.array(groups, np.int64))
    if max(groups, default=0) > k and len(set(groups)) != k:
        raise InputError(
            f"blocks has {counted(k, 'row')}, but groups holds {counted(len(groups), 'size')} or, read as "
            f"labels, {counted(len(set(groups)), 'group')}. Give a row and a column for each group."
        )
    return groups


def _partition(groups: Any, blocks: Any) -> tuple[Grouping, Ints, pd.Index]:
    """The nodes, each one's row in the block matrix, and the rows' names."""
    k = len(blocks) if hasattr(blocks, "__len__") and getattr(blocks, "shape", None) != () else 0
    if not k:
        raise InputError("blocks must be a matrix, with a row and a column for each group.")
    grouping = as_grouping(_sizes_as_labels(groups, k), "groups")
    if grouping.labels is None or (grouping.labels < 0).any():
        raise InputError(
            "groups must put each node in exactly one group. For overlap, use the MMSB or the AGM."
        )
    if isinstance(blocks, pd.DataFrame):
        return (
            grouping,
            locate(blocks.index, grouping.names, "groups")[grouping.labels],
            as_index(blocks.index),
        )
    if grouping.names.dtype.kind == "i" and grouping.names.isin(range(k)).all():
        return grouping, grouping.names.to_numpy()[grouping.labels], as_index(np.arange(k))
    return grouping, grouping.labels, grouping.names


class SBM(Model):
    """Each node has one group, and a pair's tie depends only on its two groups.

    `groups` is a mapping from node to group, a list of sets, a list of labels, or the groups' sizes.
    `blocks` holds a probability for the bernoulli family, a mean count for poisson, and a mean weight for
    normal (a mean log-weight for lognormal). Those two also take `sd` and `presence`, the chance that a tie
    exists: each a number or a matrix.

    `propensity`, by node, corrects for degree: it multiplies a pair's mean count, and turns a probability p
    into 1 - (1 - p) ** (product of the two). A directed model may also have `in_propensity`.

    >>> from factions.models import SBM
    >>> SBM([2, 2], [[0.9, 0.1], [0.1, 0.9]]).edge_probability([(0, 1), (0, 2)]).round(3).tolist()
    [0.9, 0.1]
    """

    _title = "stochastic block model"

    def __init__(
        self,
        groups: Any,
        blocks: Any,
        *,
        family: str = "bernoulli",
        directed: bool = False,
        propensity: Any = None,
        in_propensity: Any = None,
        sd: Any = None,
        presence: Any = None,
        prior: Prior | None = None,
        seed: int = 0,
    ) -> None:
        one_of("family", family, FAMILIES)
        if (
            isinstance(groups, int | np.integer) and np.ndim(blocks) == 2
        ):  # so many nodes, in groups drawn at random
            draws = np.random.default_rng([whole_number("seed", seed, 0), 1]).integers(
                len(blocks), size=groups
            )
            groups = dict(enumerate(blocks.index[draws] if isinstance(blocks, pd.DataFrame) else draws))
        grouping, self._labels, self._names = _partition(groups, blocks)
        super().__init__(grouping.ids, directed)
        self.family, self.k, self._has_values = family, len(self._names), family in ("normal", "lognormal")
        if not self._has_values and (sd is not None or presence is not None):
            raise InputError("sd and presence apply only to the normal and lognormal families.")
        if in_propensity is not None and not directed:
            raise InputError("in_propensity applies only to a directed model.")
        if isinstance(blocks, pd.DataFrame):
            blocks = blocks.reindex(columns=blocks.index)
        low, high = -np.inf if self._has_values else 0, 1 if family == "bernoulli" else np.inf
        self.blocks = block_matrix("blocks", blocks, self.k, directed, low, high)
        if prior is not None:
            known, random = self._known(
                prior, self.k, seed, None if self._names.dtype.kind == "i" else self._names
            )
            prior.refuse("The SBM", "role_coupling")
            self._names, odds = as_index(known.names), known.log_odds()
            self._labels[known.nodes] = np.argmax(odds + random.gumbel(size=odds.shape), axis=1)
            shaped = (
                drawn_blocks(self.blocks, known, directed, random) if prior.shapes_blocks else self.blocks
            )
            self.blocks = block_matrix("blocks", shaped, self.k, directed, low, high)
        self.sd = self.presence = None
        if self._has_values:
            self.sd = block_matrix("sd", 1 if sd is None else sd, self.k, directed, 0, np.inf)
            self.presence = block_matrix(
                "presence", 1 if presence is None else presence, self.k, directed, 0, 1
            )
            if not self.sd.all():
                raise InputError("sd must be above 0.")
        chance = self.blocks if self.presence is None else self.presence
        self._rates = self.blocks if family == "poisson" else rate_of(chance)
        self.degree_corrected = propensity is not None or in_propensity is not None
        self._outward = self._by_node("propensity", propensity)
        self._inward = (
            self._outward if in_propensity is None else self._by_node("in_propensity", in_propensity)
        )

    def _by_node(self, name: str, values: Any) -> Floats:
        if values is None:
            return np.ones(len(self._ids))
        is_keyed = isinstance(values, Mapping | pd.Series)
        numbers = checked(name, list(values.values()) if isinstance(values, Mapping) else values, 0)
        if numbers.shape != (len(self._ids),):
            raise InputError(f"{name} needs one number for each of the {len(self._ids):,} nodes.")
        return frozen(numbers[np.argsort(locate(self._ids, values.keys(), name))]) if is_keyed else numbers

    @property
    def groups(self) -> pd.Series:
        return pd.Series(self._names.take(self._labels), self._ids.rename("node"), name="group")

    @property
    def propensity(self) -> pd.Series:
        return pd.Series(self._outward, self._ids.rename("node"), copy=True)

    @property
    def in_propensity(self) -> pd.Series:
        return pd.Series(self._inward, self._ids.rename("node"), copy=True)

    def _truth(self) -> Any:
        return self.groups.to_dict()

    def _pair_rates(self, sources: Ints, targets: Ints) -> Floats:
        product = self._outward[sources] * self._inward[targets]
        rates: Floats = (
            np.where(product > 0, self._rates[self._labels[sources], self._labels[targets]], 0) * product
        )
        return rates

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        return -np.expm1(-self._pair_rates(sources, targets))

    def _log_likelihood(self, data: Observed) -> float:
        check_weights(data.weights, self.family)
        ends, labels = (data.sources, data.targets), self._labels
        masses = cell_masses(data, labels, self.k, self._outward, self._inward)
        if self.family == "poisson":
            counts = np.ones(data.n_edges) if data.weights is None else data.weights
            return float(
                (xlogy(counts, self._pair_rates(*ends)) - gammaln(counts + 1)).sum()
                - self._over_cells(masses * self._rates)
            )
        products = self._outward[data.sources] * self._inward[data.targets]
        untied = masses - cell_sums(labels, self.k, *ends, products, data.directed)
        untied = np.where(
            untied > 1e-11 * masses, untied, 0.0
        )  # exactly 0 in a full cell, whose rate may be infinite
        total = np.log(self._probability(*ends)).sum() - self._over_cells(
            np.where(untied > 0, self._rates, 0) * untied
        )
        if self.sd is not None and data.weights is not None:
            cell = labels[data.sources], labels[data.targets]
            values = np.log(data.weights) if self.family == "lognormal" else data.weights
            total -= (((values - self.blocks[cell]) / self.sd[cell]) ** 2 / 2 + np.log(self.sd[cell])).sum()
            total -= data.n_edges * np.log(2 * np.pi) / 2 + (
                values.sum() if self.family == "lognormal" else 0
            )
        return float(total)

    def _over_cells(self, values: Floats) -> float:
        return float((values if self.directed else np.triu(values)).sum())

    def _draw(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        n_nodes = len(self._ids)
        pools = [
            Pools(self._labels, np.arange(n_nodes), side, self.k) for side in (self._outward, self._inward)
        ]
        rows, columns = np.nonzero(self._rates)
        patches = rows, columns, self._rates[rows, columns]
        keys, counts = draw_meetings(pools[0], pools[1], patches, n_nodes, self.directed, random)
        if self.sd is None:
            return keys, counts.astype(float) if self.family == "poisson" else None
        cell = self._labels[keys // n_nodes], self._labels[keys % n_nodes]
        values = random.normal(self.blocks[cell], self.sd[cell])
        if self.family == "normal":
            return keys, values
        if (abs(values) > _LARGEST_LOG).any():
            raise InputError(
                "These weights are too extreme to store. For the lognormal family, blocks and sd describe "
                "the logarithms of the weights."
            )
        return keys, np.exp(values)
