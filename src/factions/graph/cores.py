"""The k-core: the largest part of a network in which every node has k ties."""

import numpy as np

from factions.base.arrays import Flags, Ints


def in_core(n_nodes: int, sources: Ints, targets: Ints, least: int) -> Flags:
    """Dropping a node lowers its neighbours' degrees, so this goes on until all that remain have enough."""
    ends = np.r_[sources, targets]
    degrees = np.bincount(ends, minlength=n_nodes)
    neighbours, stops = np.r_[targets, sources][np.argsort(ends)], np.cumsum(degrees)
    kept, left = degrees >= least, degrees.copy()
    leaving = np.flatnonzero(~kept)
    while len(leaving):
        counts = degrees[leaving]
        entries = np.repeat(stops[leaving] - np.cumsum(counts), counts) + np.arange(counts.sum())
        touched, losses = np.unique(neighbours[entries], return_counts=True)
        left[touched] -= losses
        leaving = touched[kept[touched] & (left[touched] < least)]
        kept[leaving] = False
    return kept
