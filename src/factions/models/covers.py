"""Planted overlapping communities, with dials for overlap and sizes."""

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats
from factions.base.errors import InputError, number
from factions.base.seeds import Seed, drawn_seed
from factions.graph.groupings import Grouping
from factions.graph.ids import as_index
from factions.graph.overlaps import incidence
from factions.models.affiliation import AGM, BigCLAM
from factions.models.base import random_for
from factions.models.docstrings import with_model_parameters
from factions.models.patterns import MOST_SPREAD, equal_groups
from factions.models.sampling import rate_of
from factions.priors.prior import Prior

_DENSEST = 0.95  # a tiny community falls short of the mean degree rather than need a chance of 1 or more
_STRENGTHS = 0.5, 1.5  # times the community's: varied enough to matter, with no member too weak to find


def _cover(
    n: int, k: int, overlap: float, size_spread: float, random: np.random.Generator
) -> sparse.coo_array:
    """Every node has a home community, and on average `overlap` more, drawn partly in proportion to size."""
    homes = equal_groups(n, k)
    shares = random.lognormal(0, number("size_spread", size_spread, 0, MOST_SPREAD), k)
    shares /= shares.sum()
    if size_spread:
        homes = np.searchsorted(np.cumsum(1 + shares * (n - k)), np.arange(n) + 0.5)
    members = incidence(np.arange(n), homes, n, k)
    wanted = round(n * (1 + number("overlap", overlap * (k > 1), 0, (k - 1) / 2)))
    chances = shares / 2 + 0.5 / k  # half by size and half evenly, so that the draws end even if one is huge
    while (missing := wanted - members.nnz) > 0:
        members += incidence(random.integers(n, size=missing), random.choice(k, missing, p=chances), n, k)
    members.data[:] = 1
    return members.tocoo()


def _chances(members: sparse.coo_array, mean_degree: float, background: float) -> tuple[Floats, float]:
    """Each membership brings the same number of ties, so larger communities are sparser."""
    n_nodes, sizes = members.shape[0], np.bincount(members.col)
    ties = (
        number("mean_degree", mean_degree, 0)
        * (1 - number("background", background, 0, 1))
        * n_nodes
        / members.nnz
    )
    if ties >= sizes.max() - 1:
        raise InputError(
            f"A mean degree of {mean_degree:g} needs larger communities. Lower it or k, or add nodes."
        )
    return np.minimum(ties / np.maximum(sizes - 1, 1), _DENSEST), min(mean_degree * background / n_nodes, 1.0)


@with_model_parameters
def planted_agm(
    n: int,
    k: int,
    mean_degree: float,
    *,
    overlap: float = 0.3,
    size_spread: float = 0.3,
    background: float = 0.05,
    prior: Prior | None = None,
    seed: Seed = 0,
) -> AGM:
    """An affiliation graph model with k overlapping communities.

    Each membership brings the same number of ties, so larger communities are sparser.

    Parameters
    ----------
    $n $k $mean_degree $overlap $size_spread $background $prior $seed

    Returns
    -------
    AGM
        The model. Its `sample` draws a network.

    References
    ----------
    Yang & Leskovec (2012), Community-affiliation graph model for overlapping network community detection.

    Examples
    --------
    >>> from factions.models import planted_agm
    >>> sum(map(len, planted_agm(200, 4, mean_degree=10, overlap=0.5).communities))
    300
    """
    seed = drawn_seed(seed)
    members = _cover(n, k, overlap, size_spread, random_for("groups", seed))
    p, epsilon = _chances(members, mean_degree, background)
    cover = Grouping(as_index(np.arange(n)), members.row, members.col, as_index(np.arange(k)), None, True)
    return AGM(cover, p, epsilon=epsilon, prior=prior, seed=seed)


@with_model_parameters
def planted_bigclam(
    n: int,
    k: int,
    mean_degree: float,
    *,
    overlap: float = 0.3,
    size_spread: float = 0.3,
    background: float = 0.05,
    prior: Prior | None = None,
    seed: Seed = 0,
) -> BigCLAM:
    """Plant as `planted_agm` does, with each member's strength between 0.5 and 1.5 times its community's.

    Parameters
    ----------
    $n $k $mean_degree $overlap $size_spread $background $prior $seed

    Returns
    -------
    BigCLAM
        The model. Its `sample` draws a network.

    References
    ----------
    Yang & Leskovec (2013), Overlapping community detection at scale: a nonnegative matrix factorization approach.

    Examples
    --------
    >>> from factions.models import planted_bigclam
    >>> planted_bigclam(200, 4, mean_degree=10).strengths.shape
    (200, 4)
    """
    seed = drawn_seed(seed)
    random = random_for("groups", seed)
    members = _cover(n, k, overlap, size_spread, random)
    p, epsilon = _chances(members, mean_degree, background)
    members.data = np.sqrt(rate_of(p))[members.col] * random.uniform(*_STRENGTHS, members.nnz)
    return BigCLAM(members, epsilon=epsilon, prior=prior, seed=seed)
