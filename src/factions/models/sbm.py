"""The stochastic block model."""

import math
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlogy

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError, one_of
from factions.base.families import Family
from factions.base.seeds import Seed, drawn_seed
from factions.graph.ids import as_index
from factions.graph.observed import Observed
from factions.models.base import Model, block_matrix, drawn_blocks, random_for
from factions.models.docstrings import with_model_parameters
from factions.models.partitions import as_partition
from factions.models.sampling import Pools, draw_meetings, rate_of
from factions.priors.prior import Prior

FAMILIES = get_args(Family)
# A cell's untied pairs are a difference of large sums. Below this share of the cell, they are rounding error.
_ROUNDING = 1e-11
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
    masses = np.zeros((k, k))
    for senders, receivers in data.ends:
        sending, receiving = outward * senders, inward * receivers
        masses += np.outer(np.bincount(labels, sending, k), np.bincount(labels, receiving, k))
        masses[np.diag_indices(k)] -= np.bincount(labels, sending * receiving, k)
    masses[np.diag_indices(k)] /= 1 if data.directed else 2
    ends = data.hidden_sources, data.hidden_targets
    masses -= cell_sums(labels, k, *ends, outward[ends[0]] * inward[ends[1]], data.directed)
    return masses.clip(0)


@with_model_parameters
class SBM(Model):
    """Each node has one group, and a pair's tie depends only on its two groups.

    Parameters
    ----------
    groups : mapping, list or int
        A mapping from node to group, a list of sets, a list of labels, or the groups' sizes. Or a number of
        nodes, whose groups are drawn.
    blocks : array_like or pandas.DataFrame
        Of shape k by k, symmetric unless `directed`. By family, a probability, a mean count, a mean weight or a mean
        log-weight. Rows are groups 0 to k - 1, other labels in sorted order, or a DataFrame's index.
    $family $directed
    propensity : mapping or array_like, optional
        By node, to correct for degree. The product t of a pair's two multiplies its mean count, and turns a
        probability p into 1 - (1 - p) ** t.
    in_propensity : mapping or array_like, optional
        The same for ties received, in a directed model; by default `propensity`.
    sd : float or array_like, default 1
        For the normal and lognormal families, the spread of a weight or log-weight: one, or one for each block.
    presence : float or array_like, default 1
        For those families, the chance that a tie exists: one, or one for each block.
    activity : mapping or array_like, optional
        For those families, by node: what it adds to the weight or log-weight of each of its ties.
    in_activity : mapping or array_like, optional
        The same for ties received, in a directed model; by default `activity`.
    $prior $seed

    Attributes
    ----------
    blocks, sd, presence : numpy.ndarray
        k by k. The last two are None in a family without them.
    degree_corrected : bool
        Whether propensities were given.

    References
    ----------
    Holland, Laskey & Leinhardt (1983), Stochastic blockmodels: first steps.

    Karrer & Newman (2011), Stochastic blockmodels and community structure in networks.

    Examples
    --------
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
        family: Family = "bernoulli",
        directed: bool = False,
        propensity: Any = None,
        in_propensity: Any = None,
        sd: Any = None,
        presence: Any = None,
        activity: Any = None,
        in_activity: Any = None,
        prior: Prior | None = None,
        seed: Seed = 0,
    ) -> None:
        one_of("family", family, FAMILIES)
        seed = drawn_seed(seed)
        if isinstance(groups, int | np.integer) and np.ndim(blocks) == 2:  # so many nodes, in random groups
            draws = random_for("groups", seed).integers(len(blocks), size=groups)
            groups = dict(enumerate(blocks.index[draws] if isinstance(blocks, pd.DataFrame) else draws))
        grouping, self._labels, self._names = as_partition(groups, blocks)
        super().__init__(grouping.ids, directed, seed)
        self.family, self.k, self._has_values = family, len(self._names), family in ("normal", "lognormal")
        if not self._has_values and (sd is not None or presence is not None):
            raise InputError("sd and presence apply only to the normal and lognormal families.")
        if not self._has_values and (activity is not None or in_activity is not None):
            raise InputError("activity applies only to the normal and lognormal families.")
        for name, values in (("in_propensity", in_propensity), ("in_activity", in_activity)):
            if values is not None and not directed:
                raise InputError(f"{name} applies only to a directed model.")
        if isinstance(blocks, pd.DataFrame):
            blocks = blocks.reindex(columns=blocks.index)
        low, high = -np.inf if self._has_values else 0, 1 if family == "bernoulli" else np.inf
        self.blocks = block_matrix("blocks", blocks, self.k, directed, low, high)
        if prior is not None:
            known, random = self._known(prior, self.k, None if self._names.dtype.kind == "i" else self._names)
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
        self._sent = self._by_node("activity", activity, 0.0, -np.inf)
        self._received = (
            self._sent if in_activity is None else self._by_node("in_activity", in_activity, 0.0, -np.inf)
        )

    @property
    def groups(self) -> pd.Series:
        """Each node's group."""
        return pd.Series(self._names.take(self._labels), self._ids.rename("node"), name="group")

    @property
    def propensity(self) -> pd.Series:
        """Each node's propensity for ties, or if directed for sending them; 1 without degree correction."""
        return pd.Series(self._outward, self._ids.rename("node"), copy=True)

    @property
    def in_propensity(self) -> pd.Series:
        """Each node's propensity for receiving ties."""
        return pd.Series(self._inward, self._ids.rename("node"), copy=True)

    @property
    def activity(self) -> pd.Series:
        """What each node adds to its ties' weights or log-weights, or if directed to those that it sends."""
        return pd.Series(self._sent, self._ids.rename("node"), copy=True)

    @property
    def in_activity(self) -> pd.Series:
        """What each node adds to the weights or log-weights that it receives."""
        return pd.Series(self._received, self._ids.rename("node"), copy=True)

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

    def _untied_rate(self, data: Observed) -> float:
        """Summed over the observed pairs without a tie."""
        masses = cell_masses(data, self._labels, self.k, self._outward, self._inward)
        products = self._outward[data.sources] * self._inward[data.targets]
        untied = masses - cell_sums(self._labels, self.k, data.sources, data.targets, products, data.directed)
        has_room = untied > _ROUNDING * masses  # a full cell's rate may be infinite
        rates = np.where(has_room, self._rates, 0) * untied
        return float((rates if self.directed else np.triu(rates)).sum())

    def _ties_log_likelihood(self, data: Observed) -> float:
        rates = self._pair_rates(data.sources, data.targets)
        if self.family != "poisson":
            return float(np.log(-np.expm1(-rates)).sum() - self._untied_rate(data))
        counts = np.ones(data.n_edges) if data.weights is None else data.weights
        return float((xlogy(counts, rates) - rates - gammaln(counts + 1)).sum() - self._untied_rate(data))

    def _means_and_spreads(self, sources: Ints, targets: Ints) -> tuple[Floats, Floats]:
        assert self.sd is not None
        cell = self._labels[sources], self._labels[targets]
        return self.blocks[cell] + self._sent[sources] + self._received[targets], self.sd[cell]

    def _noise_log_likelihood(self, data: Observed, noise: Floats) -> float:
        return float(-(noise @ noise + len(noise) * math.log(2 * math.pi)) / 2)

    def _log_likelihood(self, data: Observed) -> float:
        check_weights(data.weights, self.family)
        total = self._ties_log_likelihood(data)
        if self.sd is None or data.weights is None:
            return total
        values = np.log(data.weights) if self.family == "lognormal" else data.weights
        means, spreads = self._means_and_spreads(data.sources, data.targets)
        total += self._noise_log_likelihood(data, (values - means) / spreads) - np.log(spreads).sum()
        return float(total - (values.sum() if self.family == "lognormal" else 0))

    def _meetings(self, random: np.random.Generator, side: Ints | None) -> tuple[Ints, Ints]:
        n_nodes = len(self._ids)
        pools = [
            Pools(self._labels, np.arange(n_nodes), end, self.k) for end in (self._outward, self._inward)
        ]
        rows, columns = np.nonzero(self._rates)
        patches = rows, columns, self._rates[rows, columns]
        return draw_meetings(pools[0], pools[1], patches, n_nodes, self.directed, random, side)

    def _noise(self, keys: Ints, random: np.random.Generator) -> Floats:
        return random.standard_normal(len(keys))

    def _draw(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        keys, counts = self._meetings(random, self._side)
        if self.sd is None:
            return keys, counts.astype(float) if self.family == "poisson" else None
        means, spreads = self._means_and_spreads(*np.divmod(keys, len(self._ids)))
        values = means + spreads * self._noise(keys, random)
        if self.family == "normal":
            return keys, values
        if (abs(values) > _LARGEST_LOG).any():
            raise InputError(
                "These weights are too extreme to store. For the lognormal family, blocks and sd describe "
                "the logarithms of the weights."
            )
        return keys, np.exp(values)
