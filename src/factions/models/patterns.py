"""Ready-made block matrices, and their scaling to a mean degree."""

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError, number, one_of, whole_number
from factions.priors.prior import PATTERNS, Pattern

# The largest sd of a log-normal dial. Past it, a few nodes or groups would take nearly everything.
MOST_SPREAD = 5


def block_pattern(name: Pattern, k: int, high: float, low: float) -> Floats:
    """A block matrix in a named pattern.

    Parameters
    ----------
    name : {"assortative", "disassortative", "ordered", "core-periphery"}
        High inside groups; high between them; high inside, halfway between neighbours in the order and low
        elsewhere; or falling evenly from the first group to the last.
    k : int
        The number of groups.
    high, low : float
        The highest and the lowest value.

    Returns
    -------
    numpy.ndarray
        Symmetric, k by k.

    Examples
    --------
    >>> from factions.models import block_pattern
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
