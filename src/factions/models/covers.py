"""Planted overlapping communities, with dials for overlap and sizes."""

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats
from factions.base.errors import InputError, number, whole_number
from factions.graph.groupings import Grouping
from factions.graph.ids import as_index
from factions.graph.overlaps import incidence
from factions.models.affiliation import AGM, BigCLAM
from factions.models.patterns import equal_groups
from factions.models.sampling import rate_of
from factions.priors.prior import Prior


def _cover(
    n: int, k: int, overlap: float, size_spread: float, random: np.random.Generator
) -> sparse.coo_array:
    """Every node has a home community, and on average `overlap` more, drawn in proportion to size."""
    homes = equal_groups(n, k)
    shares = random.lognormal(0, number("size_spread", size_spread, 0, 5), k)
    shares /= shares.sum()
    if size_spread:
        homes = np.searchsorted(np.cumsum(1 + shares * (n - k)), np.arange(n) + 0.5)
    members = incidence(np.arange(n), homes, n, k)
    wanted = round(n * (1 + number("overlap", overlap * (k > 1), 0, (k - 1) / 2)))
    while (missing := wanted - members.nnz) > 0:
        members += incidence(
            random.integers(n, size=missing), random.choice(k, missing, p=shares / 2 + 0.5 / k), n, k
        )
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
    return np.minimum(ties / np.maximum(sizes - 1, 1), 0.95), min(mean_degree * background / n_nodes, 1.0)


def planted_agm(
    n: int,
    k: int,
    mean_degree: float,
    *,
    overlap: float = 0.3,
    size_spread: float = 0.3,
    background: float = 0.05,
    prior: Prior | None = None,
    seed: int = 0,
) -> AGM:
    """k communities. `overlap` is a node's mean number of memberships beyond its first.

    `size_spread` is the standard deviation of the communities' log sizes, and `background` the share of ties
    that no community explains.
    """
    members = _cover(n, k, overlap, size_spread, np.random.default_rng([whole_number("seed", seed, 0), 1]))
    p, epsilon = _chances(members, mean_degree, background)
    cover = Grouping(as_index(np.arange(n)), members.row, members.col, as_index(np.arange(k)), None, True)
    return AGM(cover, p, epsilon=epsilon, prior=prior, seed=seed)


def planted_bigclam(
    n: int,
    k: int,
    mean_degree: float,
    *,
    overlap: float = 0.3,
    size_spread: float = 0.3,
    background: float = 0.05,
    prior: Prior | None = None,
    seed: int = 0,
) -> BigCLAM:
    """As `planted_agm`, with each member's strength between 0.5 and 1.5 times its community's."""
    random = np.random.default_rng([whole_number("seed", seed, 0), 1])
    members = _cover(n, k, overlap, size_spread, random)
    p, epsilon = _chances(members, mean_degree, background)
    members.data = np.sqrt(rate_of(p))[members.col] * random.uniform(0.5, 1.5, members.nnz)
    return BigCLAM(members, epsilon=epsilon, prior=prior, seed=seed)
