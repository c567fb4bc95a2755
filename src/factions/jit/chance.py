"""Random numbers inside kernels, from a state of one unsigned 64-bit integer."""

import numpy as np

from factions.base.arrays import Ints
from factions.jit.kernel import inline


def new_seed(random: np.random.Generator) -> Ints:
    return random.integers(2**63, size=1, dtype=np.uint64)


@inline
def uniform(seed: Ints) -> float:
    """The top 53 bits of Knuth's MMIX generator."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(np.int64(seed[0] >> np.uint64(11))) * 2.0**-53


@inline
def below(seed: Ints, count: int) -> int:
    return int(uniform(seed) * count)
