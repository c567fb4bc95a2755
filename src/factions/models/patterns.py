"""Ready-made block matrices, and planted partitions of a chosen difficulty."""

import math

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError, number, one_of, whole_number
from factions.graph.notes import Note, note
from factions.models.sbm import SBM
from factions.priors.prior import PATTERNS, Prior


def block_pattern(name: str, k: int, high: float, low: float) -> Floats:
    """A k by k matrix with values from `low` to `high`.

    assortative: high inside groups. disassortative: high between them. ordered: high inside, halfway between
    neighbours in the order, low elsewhere. core-periphery: falling evenly from the first group to the last.

    >>> block_pattern("core-periphery", 2, 0.5, 0.25).tolist()
    [[0.5, 0.375], [0.375, 0.25]]
    """
    one_of("pattern", name, PATTERNS)
    row, column = np.indices([whole_number("k", k, 1)] * 2)
    if number("high", high) < number("low", low):
        raise InputError(f"high ({high:g}) must not be below low ({low:g}).")
    heights = {
        "assortative": row == column,
        "disassortative": row != column,
        "ordered": np.maximum(1 - abs(row - column) / 2, 0),
        "core-periphery": 1 - (row + column) / max(2 * k - 2, 1),
    }
    return np.asarray(low * (1.0 - heights[name]) + high * heights[name])


def equal_groups(n_nodes: int, k: int) -> Ints:
    if whole_number("k", k, 1) > whole_number("The number of nodes", n_nodes, 1):
        raise InputError(f"k = {k} is more than the {n_nodes} nodes. Choose a smaller k.")
    return np.arange(n_nodes) * k // n_nodes


def scaled_to_degree(shape: Floats, n_nodes: int, mean_degree: float, most: float = 1.0) -> Floats:
    """A block matrix of this shape that gives equal groups this mean degree."""
    blocks: Floats = shape * number("mean_degree", mean_degree, 0) / (n_nodes * shape.mean() or 1.0)
    if blocks.max() > most:
        raise InputError(
            f"A mean degree of {mean_degree:g} needs probabilities above 1. Lower it, or add nodes."
        )
    return blocks


class PlantedSBM(SBM):
    """`detectability` is the ties' signal over its limit. At or below 1, no method beats guessing from them."""

    @property
    def detectability(self) -> float:
        """The Kesten-Stigum ratio. It is infinite where mean degrees alone tell groups apart."""
        ties = (self.blocks if self.presence is None else self.presence) * len(self._ids) / self.k
        degrees = ties.sum(axis=1)
        if np.ptp(degrees) > 1e-9 * degrees.max():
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
    family: str,
    directed: bool,
    degree_spread: float,
    prior: Prior | None,
    seed: int,
) -> PlantedSBM:
    groups, options = equal_groups(n, len(shape)), {}
    blocks = scaled_to_degree(shape, n, mean_degree, np.inf if family == "poisson" else 1.0)
    if family in ("normal", "lognormal"):
        heights = (shape - shape.min()) / (np.ptp(shape) or 1.0)
        options, blocks = {"presence": blocks}, 5 + 3 * heights if family == "normal" else 2 * heights
    if number("degree_spread", degree_spread, 0, 5):
        propensity = np.random.default_rng(0).lognormal(0, degree_spread, n)
        options["propensity"] = propensity / (np.bincount(groups, propensity) / np.bincount(groups))[groups]
    return PlantedSBM(groups, blocks, family=family, directed=directed, prior=prior, seed=seed, **options)


def planted_sbm(
    n: int,
    k: int,
    mean_degree: float,
    *,
    pattern: str = "assortative",
    contrast: float = 10.0,
    family: str = "bernoulli",
    directed: bool = False,
    degree_spread: float = 0.0,
    prior: Prior | None = None,
    seed: int = 0,
) -> PlantedSBM:
    """k equal groups in a pattern whose highest block is `contrast` times its lowest.

    In a directed graph `mean_degree` counts ties sent. Weights follow the pattern too: Normal means run from
    5 to 8, and log-means from 0 to 2, with sd 1. `degree_spread` is the sd of the log propensities.
    """
    shape = block_pattern(pattern, k, number("contrast", contrast, 1), 1.0)
    return _planted(shape, n, mean_degree, family, directed, degree_spread, prior, seed)


def planted_partition(
    n: int,
    k: int,
    mean_degree: float,
    gap: float,
    *,
    family: str = "bernoulli",
    directed: bool = False,
    degree_spread: float = 0.0,
    prior: Prior | None = None,
    seed: int = 0,
) -> PlantedSBM:
    """k equal groups, with ties of probability c_in / n inside and c_out / n between; `gap` is c_in - c_out.

    The detectability limit is |gap| = k * sqrt(mean degree) (Decelle et al. 2011).

    >>> round(planted_partition(1000, 2, mean_degree=9, gap=12).detectability, 6)
    2.0
    """
    c_out = number("mean_degree", mean_degree, 0) - number("gap", gap) / whole_number("k", k, 1)
    if min(c_out, c_out + gap) < -1e-12:
        lowest = -mean_degree * k / max(k - 1, 1)
        raise InputError(f"With this mean degree, gap must be between {lowest:g} and {mean_degree * k:g}.")
    return _planted(
        np.maximum(c_out + gap * np.eye(k), 0), n, mean_degree, family, directed, degree_spread, prior, seed
    )
