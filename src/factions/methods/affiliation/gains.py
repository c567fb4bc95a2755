"""What some ties gain from a higher rate, sixteen at a time.

The arrays hold one entry for each tie, and are padded to whole vectors with ties of weight 0.
"""

from factions.base.arrays import Floats
from factions.jit.kernel import helper, inline
from factions.jit.singles import WIDTH, Singles, expm1, greatest, least, load, log, spread, store, total

_SURE = 16.0  # at this rate a tie is certain, to a float's precision
_LEAST_RATE, _NONE_UNTIED = 1e-14, 1e-5  # keeps squared odds within a float; a share that is only rounding
_MOST_STEPS, _SETTLED = 8, 0.05  # judgements: the gain is flat near its top, so a rough scale loses little
_MOST_SHRINK, _MOST_GROWTH, _FROM_ZERO = 8, 4, 0.01  # judgements: longer steps arrive sooner, or overshoot


@inline
def vectors_for(count: int) -> int:
    return (count + WIDTH - 1) // WIDTH


@inline
def _odds(rate: Singles) -> Singles:
    return expm1(least(greatest(rate, spread(_LEAST_RATE)), spread(_SURE)))


@helper
def tie_gain(rates: Floats, shape: Floats, weight: Floats, n_vectors: int, scale: float) -> float:
    """The rise in the ties' terms when each one's rate grows by scale times its shape."""
    summed, one = spread(0), spread(1)
    for vector in range(n_vectors):
        rate, added = load(rates, vector), load(shape, vector) * spread(scale)
        before, after = _odds(rate), _odds(rate + added)
        chance_ratio = after * (one + before) / (before * (one + after))
        summed = summed + load(weight, vector) * (log(chance_ratio) + added)
    return float(total(summed))


@helper
def best_scale(
    rates: Floats, shape: Floats, weight: Floats, n_vectors: int, mass: float, scale: float, cap: float
) -> float:
    """The scale at which `tie_gain` minus scale times mass is highest, by Newton's method from a guess.

    The ties' pull falls about as 1 / scale, so its reciprocal is the function to treat as straight.
    """
    tied = spread(0)
    for vector in range(n_vectors):
        tied = tied + load(shape, vector) * load(weight, vector)
    untied = mass - total(tied)
    if untied <= _NONE_UNTIED * mass:
        return cap
    for _ in range(_MOST_STEPS):
        pulls, slopes = spread(0), spread(0)
        for vector in range(n_vectors):
            along = load(shape, vector)
            against = spread(1) / _odds(load(rates, vector) + along * spread(scale))
            each = load(weight, vector) * along * against
            pulls, slopes = pulls + each, slopes + each * along * (against + spread(1))
        pull = total(pulls)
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
