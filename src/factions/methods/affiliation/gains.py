"""What some ties gain from a higher rate, sixteen at a time.

The arrays hold one entry for each tie, and are padded to whole vectors with ties of shape 0 and floor 1.
"""

import numpy as np

from factions.base.arrays import Floats
from factions.jit.kernel import helper, inline
from factions.jit.singles import WIDTH, Singles, expm1, greatest, least, load, log, spread, store, total

_SURE = 16.0  # at this rate a tie is certain, to a float's precision
_NONE_UNTIED = 1e-5  # a share that is only rounding
_CUBIC_HOLDS = 2.0  # the rate up to which a cubic can stand in for expm1
_MOST_STEPS, _SETTLED = 8, 0.05  # judgements: the gain is flat near its top, so a rough scale loses little
_MOST_SHRINK, _MOST_GROWTH, _FROM_ZERO = 8, 4, 0.01  # judgements: longer steps arrive sooner, or overshoot


@inline
def vectors_for(count: int) -> int:
    return (count + WIDTH - 1) // WIDTH


@inline
def _cubic(rate: np.float32) -> np.float32:
    return np.float32(rate * (np.float32(1) + rate * (np.float32(0.5) + rate * np.float32(0.25))))


@inline
def rough_lift(added: float, rate: float, floor: float) -> np.float32:
    """For one tie, about the share by which exp(rate) - 1 + floor grows if so much is added to its rate."""
    more, one, half = np.float32(added), np.float32(1), np.float32(0.5)
    lift = _cubic(more)
    if more > _CUBIC_HOLDS:
        lift = _cubic(np.float32(min(more, np.float32(_SURE)) * np.float32(1 / 8)))
        for _ in range(3):  # each doubles the rate
            lift *= lift + np.float32(2)
    odds = np.float32(rate) * (one + half * np.float32(rate))
    return np.float32(lift * (one + odds) / (odds + np.float32(floor)))


@inline
def _odds(rate: Singles) -> Singles:
    return expm1(least(rate, spread(_SURE)))


@helper
def tie_gain(rates: Floats, shape: Floats, floors: Floats, n_vectors: int, scale: float) -> float:
    """The rise in the ties' terms when each one's rate grows by scale times its shape."""
    summed, one = spread(0), spread(1)
    for vector in range(n_vectors):
        rate, floor, added = load(rates, vector), load(floors, vector), load(shape, vector) * spread(scale)
        before, after = _odds(rate), _odds(rate + added)
        chance_ratio = (after + floor) * (one + before) / ((before + floor) * (one + after))
        summed = summed + log(chance_ratio) + added
    return float(total(summed))


@helper
def best_scale(
    rates: Floats, shape: Floats, floors: Floats, n_vectors: int, mass: float, scale: float, cap: float
) -> float:
    """The scale at which `tie_gain` minus scale times mass is highest, by Newton's method from a guess.

    The ties' pull falls about as 1 / scale, so its reciprocal is the function to treat as straight. A tie with a
    floor above 1, whose weight speaks against a community, pushes as the pairs without a tie do.
    """
    tied, zero, one = spread(0), spread(0), spread(1)
    for vector in range(n_vectors):
        tied = tied + load(shape, vector)
    missing = max(mass - total(tied), 0.0)
    for _ in range(_MOST_STEPS):
        pulls, pushes, slopes = zero, zero, zero
        for vector in range(n_vectors):
            along, floor = load(shape, vector), load(floors, vector)
            odds = _odds(load(rates, vector) + along * spread(scale))
            against = along / (odds + floor)
            each = (one - floor) * against
            pulling = greatest(each, zero)
            pulls, pushes = pulls + pulling, pushes + pulling - each
            slopes = slopes + pulling * against * (odds + one)
        pull, untied = total(pulls), missing + total(pushes)
        if untied <= _NONE_UNTIED * mass:
            return cap
        step = pull * (pull - untied) / (untied * total(slopes) + 1e-30) if pull > 0 else -scale
        better = min(
            max(scale + step, scale / _MOST_SHRINK), scale * _MOST_GROWTH + _FROM_ZERO, scale + 1, cap
        )
        if abs(better - scale) < _SETTLED * scale:
            return better
        scale = better
    return scale


@inline
def add_scaled(rates: Floats, shape: Floats, n_vectors: int, scale: float) -> None:
    for vector in range(n_vectors):
        store(rates, vector, greatest(load(rates, vector) + load(shape, vector) * spread(scale), spread(0)))
