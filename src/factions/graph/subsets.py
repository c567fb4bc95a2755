"""Some of the ties, pairs or nodes of what was measured."""

from dataclasses import replace

import numpy as np

from factions.base.arrays import Flags, Ints
from factions.graph.observed import Observed


def with_ties(data: Observed, ties: Ints | Flags) -> Observed:
    """The same pairs, with only these of their ties."""
    weights = None if data.weights is None else data.weights[ties]
    return replace(data, sources=data.sources[ties], targets=data.targets[ties], weights=weights)


def by_sign(data: Observed) -> tuple[Observed, Observed]:
    """The positive ties and the negative ties, each with their sizes as weights. Without weights, none is negative."""
    is_negative = np.zeros(data.n_edges, bool) if data.weights is None else data.weights < 0
    sizes = replace(data, weights=None if data.weights is None else abs(data.weights))
    return with_ties(sizes, ~is_negative), with_ties(sizes, is_negative)


def hiding(data: Observed, taken: Observed) -> Observed:
    """Without the pairs that the other's ties have taken."""
    sources, targets = np.r_[data.hidden_sources, taken.sources], np.r_[data.hidden_targets, taken.targets]
    return replace(data, hidden_sources=sources, hidden_targets=targets)


def with_nodes(data: Observed, kept: Flags) -> Observed:
    """As if only these nodes had been observed. The others keep their places."""
    if kept.all():
        return data
    hidden = kept[data.hidden_sources] & kept[data.hidden_targets]
    return replace(
        with_ties(data, kept[data.sources] & kept[data.targets]),
        sends=data.sends & kept,
        receives=data.receives & kept,
        hidden_sources=data.hidden_sources[hidden],
        hidden_targets=data.hidden_targets[hidden],
    )


def among(data: Observed, kept: Flags) -> Observed:
    """These nodes alone, numbered from 0."""
    if kept.all():
        return data
    return with_nodes(data, kept).renumbered(np.where(kept, np.cumsum(kept) - 1, -1), int(kept.sum()))
