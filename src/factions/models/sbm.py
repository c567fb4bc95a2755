"""The stochastic block model, and planted partitions of a chosen difficulty."""

import math
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlogy

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError, number, one_of, whole_number
from factions.base.seeds import Seed, drawn_seed
from factions.graph.ids import as_index
from factions.graph.notes import Note, note
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.models.base import Model, block_matrix, drawn_blocks, random_for
from factions.models.docstrings import with_model_parameters
from factions.models.partitions import as_partition
from factions.models.patterns import MOST_SPREAD, block_pattern, equal_groups, scaled_to_degree
from factions.models.sampling import Pools, draw_meetings, rate_of
from factions.priors.prior import Pattern, Prior

Family = Literal["bernoulli", "poisson", "normal", "lognormal"]
FAMILIES = get_args(Family)
# A cell's untied pairs are a difference of large sums. Below this share of the cell, they are rounding error.
_ROUNDING = 1e-11
# Planted weights have sd 1. The highest block's mean is then far enough from the lowest's to be told apart,
# and normal weights are almost never negative.
_LOWEST_MEAN, _MEAN_SPAN, _LOG_MEAN_SPAN = 5, 3, 2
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
        if in_propensity is not None and not directed:
            raise InputError("in_propensity applies only to a directed model.")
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

    def _factors(self) -> tuple[Any, Any, Any]:
        groups = incidence(np.arange(len(self._ids)), self._labels, len(self._ids), self.k)
        return groups.multiply(self._outward[:, None]), self._rates, groups.multiply(self._inward[:, None])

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
        untied = np.where(untied > _ROUNDING * masses, untied, 0.0)  # a full cell's rate may be infinite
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


class PlantedSBM(SBM):
    """An `SBM` of equal groups that knows how hard they are to find.

    It is not made directly: `planted_sbm` and `planted_partition` return one.

    References
    ----------
    Decelle, Krzakala, Moore & Zdeborová (2011), Asymptotic analysis of the stochastic block model for modular
    networks and its algorithmic applications.

    Examples
    --------
    >>> from factions.models import planted_partition
    >>> round(planted_partition(1000, 2, mean_degree=9, gap=3).detectability, 6)
    0.5
    """

    @property
    def detectability(self) -> float:
        """The ties' signal over the Kesten-Stigum limit. At or below 1, no fast method beats guessing.

        It is infinite where mean degrees alone tell groups apart.
        """
        ties = (self.blocks if self.presence is None else self.presence) * len(self._ids) / self.k
        degrees = ties.sum(axis=1)
        if np.ptp(degrees) > 1e-9 * degrees.max():  # more than rounding error
            return math.inf
        if self.k == 1 or not degrees[0]:
            return 0.0
        skew = np.mean(self._outward**2) / np.mean(self._outward) ** 2
        second = np.sort(abs(np.linalg.eigvalsh(ties)))[-2]
        return float(second * math.sqrt(skew * (1 + self.directed) / degrees[0]))

    def _notes(self) -> tuple[Note, ...]:
        if self.detectability == math.inf:
            return (note("no_limit"),)
        return (
            note("detectable" if self.detectability > 1 else "undetectable", contrast=self.detectability),
        )


def _planted(
    shape: Floats,
    n: int,
    mean_degree: float,
    family: Family,
    directed: bool,
    degree_spread: float,
    prior: Prior | None,
    seed: Seed,
) -> PlantedSBM:
    groups, options = equal_groups(n, len(shape)), {}
    blocks = scaled_to_degree(shape, n, mean_degree, np.inf if family == "poisson" else 1.0)
    if family in ("normal", "lognormal"):
        heights = (shape - shape.min()) / (np.ptp(shape) or 1.0)
        options["presence"] = blocks
        blocks = _LOWEST_MEAN + _MEAN_SPAN * heights if family == "normal" else _LOG_MEAN_SPAN * heights
    if number("degree_spread", degree_spread, 0, MOST_SPREAD):
        propensity = np.random.default_rng(0).lognormal(0, degree_spread, n)
        options["propensity"] = propensity / (np.bincount(groups, propensity) / np.bincount(groups))[groups]
    return PlantedSBM(groups, blocks, family=family, directed=directed, prior=prior, seed=seed, **options)


@with_model_parameters
def planted_sbm(
    n: int,
    k: int,
    mean_degree: float,
    *,
    pattern: Pattern = "assortative",
    contrast: float = 10.0,
    family: Family = "bernoulli",
    directed: bool = False,
    degree_spread: float = 0.0,
    prior: Prior | None = None,
    seed: Seed = 0,
) -> PlantedSBM:
    """A block model with k equal groups in a pattern.

    Weights follow the pattern too: normal means run from 5 to 8, and log-means from 0 to 2, with sd 1.

    Parameters
    ----------
    $n $k $mean_degree $pattern $contrast $family $directed $degree_spread $prior $seed

    Returns
    -------
    PlantedSBM
        The model. Its `sample` draws a network.

    References
    ----------
    Holland, Laskey & Leinhardt (1983), Stochastic blockmodels: first steps.

    Examples
    --------
    >>> from factions.models import planted_sbm
    >>> planted_sbm(100, 2, mean_degree=10, pattern="disassortative", contrast=9).blocks.round(3).tolist()
    [[0.02, 0.18], [0.18, 0.02]]
    """
    shape = block_pattern(pattern, k, number("contrast", contrast, 1), 1.0)
    return _planted(shape, n, mean_degree, family, directed, degree_spread, prior, seed)


@with_model_parameters
def planted_partition(
    n: int,
    k: int,
    mean_degree: float,
    gap: float,
    *,
    family: Family = "bernoulli",
    directed: bool = False,
    degree_spread: float = 0.0,
    prior: Prior | None = None,
    seed: Seed = 0,
) -> PlantedSBM:
    """A block model with k equal groups, whose ties have chance c_in / n inside and c_out / n between.

    Parameters
    ----------
    $n $k $mean_degree
    gap : float
        The difference c_in - c_out. The detectability limit is abs(gap) = k * sqrt(mean_degree).
    $family $directed $degree_spread $prior $seed

    Returns
    -------
    PlantedSBM
        The model. Its `sample` draws a network.

    References
    ----------
    Decelle, Krzakala, Moore & Zdeborová (2011), Asymptotic analysis of the stochastic block model for modular
    networks and its algorithmic applications.

    Examples
    --------
    >>> from factions.models import planted_partition
    >>> round(planted_partition(1000, 2, mean_degree=9, gap=12).detectability, 6)
    2.0
    """
    c_out = number("mean_degree", mean_degree, 0) - number("gap", gap) / whole_number("k", k, 1)
    if min(c_out, c_out + gap) < -1e-12:  # a gap at its bound may round to just below 0
        lowest = -mean_degree * k / max(k - 1, 1)
        raise InputError(f"With this mean degree, gap must be between {lowest:g} and {mean_degree * k:g}.")
    return _planted(
        np.maximum(c_out + gap * np.eye(k), 0), n, mean_degree, family, directed, degree_spread, prior, seed
    )
