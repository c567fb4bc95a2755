"""What `seed=` takes, and the number that stands for it."""

import numpy as np

from factions.base.errors import whole_number

Seed = int | np.random.Generator | None


def drawn_seed(seed: Seed) -> int:
    """A number that repeats the run: the one given, or one drawn from a generator or from the system."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**32))
    return whole_number("seed", seed, 0)
