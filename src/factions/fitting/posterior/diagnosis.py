"""Whether the chains agree, and whether their draws fall into distinct explanations."""

import math

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import entr

from factions.base.arrays import Floats, Ints, largest_first
from factions.fitting.posterior.alignment import aligned

# Of what the differing nodes save. Real networks' optima lost up to a third, and failed searches all of it.
_MOST_LOSS = 0.5
_DRAWS_COMPARED, _NODES_COMPARED = (
    48,
    2000,
)  # enough to see a rival with a tenth of the draws, in a millisecond
# Judgements. Two sets of draws are rivals if they differ on so many times the nodes that draws of one set do, and
# on this share of all nodes more. A rival with a smaller share of the draws is not worth a reader's time.
_CLEARLY_APART, _LEAST_DIFFERENCE, _LEAST_SHARE = 1.5, 0.05, 0.1
_FEW_NODES = 3  # so many placed otherwise are just unsure, as their memberships say


def labelling_nats(labels: Ints) -> float:
    """About what it takes to state the groups of the nodes that have one."""
    sizes = np.bincount(labels[labels >= 0])
    return float(sizes.sum() * entr(sizes / max(sizes.sum(), 1)).sum())


def differing(labels: Ints, fitted: Ints) -> float:
    """The share of the nodes that are placed otherwise."""
    return float(np.mean(aligned(labels, fitted) != fitted))


def is_serious_rival(labels: Ints, fitted: Ints, loss: float, at_stake: float) -> bool:
    """Whether an optimum deserves a chain: it explains the nodes that it places otherwise nearly as well as the fit.

    `loss` is its nats beyond the fit's, and `at_stake` what all the fit's nodes save. A chain cannot leave a failed
    search's optimum in the time that it has, and would only add doubt that the posterior does not have.
    """
    return bool(loss < _MOST_LOSS * differing(labels, fitted) * max(at_stake, 0.0))


def r_hat(traces: Floats) -> float:
    """The split potential scale reduction (Gelman et al. 2013) of a quantity, by chain and draw. 1 is agreement."""
    length = traces.shape[1] // 2
    halves = np.concatenate([traces[:, :length], traces[:, -length:]])
    # Chains that each rest at one value would otherwise be judged by their rounding errors.
    within = halves.var(axis=1, ddof=1).mean() + 1e-6
    return math.sqrt(max((length - 1) / length + halves.mean(axis=1).var(ddof=1) / within, 1.0))


def rival_modes(draws: Ints) -> tuple[Ints, Floats]:
    """The most typical draw of each distinct mode and its share of the draws, largest first; none if there is one."""
    rows = np.unique(np.linspace(0, len(draws) - 1, _DRAWS_COMPARED).astype(int))
    compared = draws[rows, :: -(-draws.shape[1] // _NODES_COMPARED)]
    apart = np.array([np.count_nonzero(compared != row, axis=1) for row in compared]) / compared.shape[1]
    # A draw's usual distance from others of its mode: the nearest few are its neighbours in the chain.
    usual = np.median(np.sort(apart, axis=1)[:, math.ceil(_LEAST_SHARE * len(rows))])
    bar = max(_CLEARLY_APART * usual, usual + _LEAST_DIFFERENCE, _FEW_NODES / compared.shape[1])
    mode = largest_first(fcluster(linkage(squareform(apart), "average"), bar, "distance"))
    shares = np.bincount(mode) / len(mode)
    shares = shares[shares >= _LEAST_SHARE]
    if len(shares) < 2:
        return rows[:0], shares[:0]
    members = [np.flatnonzero(mode == number) for number in range(len(shares))]
    return rows[[own[apart[np.ix_(own, own)].sum(axis=1).argmin()] for own in members]], shares
