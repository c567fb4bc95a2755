"""Block models with planted groups of a chosen difficulty."""

import math

import numpy as np

from factions.base.arrays import Floats
from factions.base.errors import InputError, number, whole_number
from factions.base.families import Family
from factions.base.seeds import Seed
from factions.graph.notes import Note, note
from factions.models.docstrings import with_model_parameters
from factions.models.patterns import MOST_SPREAD, block_pattern, equal_groups, scaled_to_degree
from factions.models.sbm import SBM
from factions.priors.prior import Pattern, Prior

# Planted weights have sd 1. The highest block's mean is then far enough from the lowest's to be told apart,
# and normal weights are almost never negative.
_LOWEST_MEAN, _MEAN_SPAN, _LOG_MEAN_SPAN = 5, 3, 2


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
    if isinstance(prior, Prior) and prior.pattern not in (None, pattern):
        raise InputError(
            f"pattern is {pattern!r}, and the prior's pattern is {prior.pattern!r}. "
            f"Pass pattern={prior.pattern!r}, or leave it out of the prior."
        )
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
