"""How readily each node makes ties: the factor on all its rates at which it has about its own degree.

Where ties are rare and there are no communities, that is in proportion to degree. A hub cannot be tied twice to
anyone, so it needs more, and a model without this would spend a community on the hubs.
"""

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.graph.observed import Observed
from factions.runtime.scope import check_for_stop
from factions.runtime.workers import in_threads

_MOST_STEPS, _SETTLED = 30, 0.01  # judgements of time against fit; the nats left to gain for each node
_DAMPING = 0.7  # both ends of a tie move at once, so a full step would swing for ever
_LEAST_RATE, _SURE = 1e-14, 40.0  # within single precision


def by_node(data: Observed, values: Floats | None = None) -> Floats:
    """Summed over each node's ties."""
    spread = in_threads if data.n_edges >= LARGE_NETWORK else map
    sent, received = spread(lambda end: np.bincount(end, values, data.n_nodes), (data.sources, data.targets))
    return np.asarray(sent + received)


def _observed_rates(data: Observed, strengths: sparse.csr_array | Floats) -> Floats:
    """For each node, the sum of its rates over its observed pairs."""
    if data.side is None:
        totals = strengths @ strengths.sum(axis=0) - (strengths * strengths).sum(axis=1)
    else:
        totals = np.where(data.side, *(strengths @ ((data.side == side) @ strengths) for side in (0, 1)))
    if len(data.hidden_sources):
        hidden = (strengths[data.hidden_sources] * strengths[data.hidden_targets]).sum(axis=1)
        for end in (data.hidden_sources, data.hidden_targets):
            totals -= np.bincount(end, hidden, data.n_nodes)
    return np.asarray(totals)


def newton_step(
    data: Observed, degrees: Floats, strengths: sparse.csr_array | Floats, rates: Floats
) -> tuple[Floats, float]:
    """A factor for each node's strengths, and about the nats that the best such factors would gain.

    The background is one of the columns of `strengths`, and is part of the ties' `rates`.
    """
    check_for_stop()
    capped = np.clip(rates, _LEAST_RATE, _SURE, dtype=np.float32)
    share = capped / np.expm1(capped)
    tied, pull, slope = (by_node(data, each) for each in (rates, share, share * (share + capped)))
    pull, slope = pull + 1e-30, slope + 1e-30
    due, n_partners = _observed_rates(data, strengths), _observed_rates(data, np.sign(degrees)[:, None])
    # Half an average pair without a tie keeps the factor finite. An average tie would not do: one to a hub would
    # weigh so much that the node shrank, and the hub grew to match, without end.
    push = np.maximum(due - tied, due / np.maximum(n_partners, 1) / 2) + 1e-30
    step = np.clip(np.log(pull / push) * pull / slope, -1, 1) * (tied > 0)
    return np.exp(_DAMPING * step), float((pull - push) @ step / 2)


def normalised(propensity: Floats, side: Ints) -> Floats:
    """To a mean of 1 over each side's linked nodes."""
    means = np.bincount(side, propensity, 2) / np.maximum(np.bincount(side, propensity > 0, 2), 1)
    return np.asarray(propensity / np.maximum(means, 1e-300)[side])


def without_communities(data: Observed, degrees: Floats) -> Floats:
    """By maximum likelihood, if a pair is tied with chance 1 - exp(-t_u t_v). A node without ties has 0."""
    propensity = degrees * np.sqrt(data.n_edges / max(data.pair_mass(degrees, degrees), 1))
    for _ in range(_MOST_STEPS):
        rates = propensity[data.sources] * propensity[data.targets]
        factor, gain = newton_step(data, degrees, propensity[:, None], rates)
        propensity = propensity * factor
        if gain <= _SETTLED * np.count_nonzero(degrees):
            break
    return np.asarray(propensity)
