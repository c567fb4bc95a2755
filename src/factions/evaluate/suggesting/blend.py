"""One number from a pair's many scores, and the chance that it stands for.

The blend is a logistic regression with a few smooth bends (one hidden layer), under a prior that leaves a plain
score in charge where there is little to learn from. Ties that are really missing lie among the pairs that count
as untied, so even a sure tie is only sometimes one that we hid: the likelihood has a ceiling (Elkan & Noto 2008).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from factions.base.arrays import Flags, Floats, Ints
from factions.runtime.scope import check_for_stop

_BENDS = 12  # hidden units; a judgement between what they can learn and the time to score a pair
# The prior's precisions, for scores of unit spread: of a score's own weight, and of the weights in a bend.
# On a dozen small real networks, looser bends learned noise, and the first mattered little between 2 and 40.
_LINEAR_PRECISION, _BEND_PRECISION = 6.0, 15.0
_PILOT_STEPS, _STEPS = 40, 120  # of L-BFGS; a judgement between the last gains and their time
_UNTIED_PER_TIE = 4  # pairs kept for the bends; a judgement between noise and time
_DOUBTED_TIES = 3  # of a kind that was never seen, three may still be expected: the "rule of three"
_KNOTS = 0.1, 0.4, 0.7, 0.9  # quantiles of the hidden ties' blend, between which the curve is straight
# Without evidence, slopes stay near each other and, less firmly, near 1. None may upset the order.
_KINK_PRECISION, _SLOPE_PRECISION, _LEAST_SLOPE = 10.0, 0.5, 0.05
# With fewer hidden ties than this for each weight, a blend flatters the ties that it learned from.
# At 12, the likeliest pairs of a citation network were still given a quarter too much.
_TIES_PER_WEIGHT, _CHECKS = 20, 3
_PLAIN_SHARES = np.linspace(0, 1, 6)
# A share counts e times less for each so many standard errors that it falls short of the best. A judgement:
# taking only the best followed the noise on small networks.
_SHORTFALL_ERRORS = 0.5


class Examples(NamedTuple):
    """Pairs without a tie in some thinned network."""

    scores: Floats
    is_hidden: Flags
    weights: Floats  # how many pairs each stands for
    keys: Ints  # the same from either end

    def among(self, kept: Flags) -> "Examples":
        return Examples(*(np.compress(kept, column, axis=-1) for column in self))


def _loss(logits: Floats, examples: Examples, ceiling: float) -> tuple[float, Floats]:
    """The negative log-likelihood if a pair is hidden with chance ceiling * expit(logit), and its slopes."""
    chances = special.expit(np.clip(logits.astype(float), -60, 30))
    hidden = ceiling * chances
    losses = -np.log(np.where(examples.is_hidden, hidden, 1 - hidden))
    slopes = (1 - chances) * np.where(examples.is_hidden, -1, hidden / (1 - hidden))
    return float(examples.weights @ losses), (examples.weights * slopes).astype(np.float32)


def _minimum(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, steps: int, **more: Any
) -> Floats:
    found = optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=lambda _: check_for_stop(),
        options={"maxiter": steps, "ftol": 1e-6},
        **more,
    )
    return np.asarray(found.x)


def shift_to_total(logits: Floats, weights: Floats, total: float) -> float:
    """What to add to the logits so that the chances add up to a total, or as near as leaves each in doubt."""
    if not len(logits):
        return 0.0
    most = weights.sum()
    total = np.clip(total, 1e-9 * min(most, 1), most * most / (most + 1))
    low, high = -logits.max() - 80.0, -logits.min() + 80.0
    return float(optimize.brentq(lambda shift: weights @ special.expit(logits + shift) - total, low, high))


def mixed(logits: Floats, scores: Floats, plain_share: float) -> Floats:
    return np.asarray((1 - plain_share) * logits + plain_share * scores[0])


class Blend(NamedTuple):
    """Row 0 of `inner` is the regression, and each other row feeds a bend. Its last column is the intercept."""

    inner: Floats
    outer: Floats
    # The first score's own odds, times the exponential of this, are added to the blend's. They decide among pairs
    # unlike any hidden tie, as where all nodes have one degree, and hiding a tie lowers it.
    doubt: float = -np.inf
    plain_share: float = 0.0  # of the first score in the final logits

    @classmethod
    def plain(cls, n_scores: int) -> "Blend":
        """The first score alone."""
        return cls(np.eye(1, n_scores + 1, dtype=np.float32), np.zeros(0, np.float32))

    def _layers(self, scores: Floats) -> tuple[Floats, Floats]:
        sums = self.inner[:, :-1] @ scores + self.inner[:, -1:]
        bends = np.tanh(sums[1:])
        return sums[0] + self.outer @ bends, bends

    def logits(self, scores: Floats) -> Floats:
        learned = np.asarray(np.logaddexp(self._layers(scores)[0], scores[0] + self.doubt), float)
        return mixed(learned, scores, self.plain_share)


def _trained(start: Blend, prior: Floats, examples: Examples, ceiling: float, steps: int) -> Blend:
    shape, size = start.inner.shape, start.inner.size
    means, precisions = np.zeros(size + len(start.outer)), np.full(size + len(start.outer), _BEND_PRECISION)
    means[: shape[1]], precisions[: shape[1]], precisions[shape[1] - 1] = prior, _LINEAR_PRECISION, 0.0

    def unpacked(values: Floats) -> Blend:
        return Blend(values[:size].reshape(shape).astype(np.float32), values[size:].astype(np.float32))

    def objective(values: Floats) -> tuple[float, Floats]:
        blend, pulls = unpacked(values), precisions * (values - means)
        logits, bends = blend._layers(examples.scores)
        loss, slopes = _loss(logits, examples, ceiling)
        by_sum = np.vstack([slopes, (1 - bends * bends) * slopes * blend.outer[:, None]])
        by_inner = np.column_stack([by_sum @ examples.scores.T, by_sum.sum(axis=1)])
        return loss + pulls @ (values - means) / 2, np.r_[by_inner.ravel(), bends @ slopes] + pulls

    return unpacked(_minimum(objective, np.r_[start.inner.ravel(), start.outer].astype(float), steps))


def _thinned(examples: Examples, logits: Floats, random: np.random.Generator) -> Examples:
    """Every hidden tie, and the untied pairs that could most easily pass for one, weighted to stand for all."""
    doubts = examples.weights * np.sqrt(special.expit(logits)) * ~examples.is_hidden + 1e-30
    wanted = max(_UNTIED_PER_TIE * examples.is_hidden.sum(), 5000)
    rates = np.where(examples.is_hidden, 1, np.minimum(doubts * wanted / doubts.sum(), 1))
    return examples._replace(weights=examples.weights / rates).among(random.random(len(rates)) < rates)


def learn_blend(examples: Examples, ceiling: float, random: np.random.Generator) -> Blend:
    n_hidden = examples.weights @ examples.is_hidden
    doubt = shift_to_total(examples.scores[0].astype(float), examples.weights, n_hidden / ceiling)
    doubt += np.log(_DOUBTED_TIES / (_DOUBTED_TIES + n_hidden))
    centres, spreads = examples.scores.mean(axis=1), np.maximum(examples.scores.std(axis=1), 0.05)
    examples = examples._replace(scores=(examples.scores - centres[:, None]) / spreads[:, None])
    blend = Blend.plain(len(centres))
    blend.inner[0, 0] = spreads[0]
    prior = blend.inner[0].copy()
    blend.inner[0, -1] = shift_to_total(blend.logits(examples.scores), examples.weights, n_hidden / ceiling)
    blend = _trained(
        blend, prior, _thinned(examples, blend.logits(examples.scores), random), ceiling, _PILOT_STEPS
    )
    examples = _thinned(examples, blend.logits(examples.scores), random)
    bends = random.normal(0, len(prior) ** -0.5, (_BENDS, len(prior)))
    blend = Blend(np.vstack([blend.inner, bends]), random.normal(0, 0.1, _BENDS))
    inner, outer, *_ = _trained(blend, prior, examples, ceiling, _STEPS)
    inner[:, :-1] /= spreads
    inner[:, -1] -= inner[:, :-1] @ centres
    return Blend(inner, outer, float(doubt))


def unflattered_logits(
    blend: Blend, examples: Examples, ceiling: float, random: np.random.Generator
) -> Floats:
    """The blend of each example. If they are few, it is from a blend that was learned without that pair."""
    logits = blend.logits(examples.scores)
    if examples.weights @ examples.is_hidden < _TIES_PER_WEIGHT * blend.inner.size:
        pairs = np.unique(examples.keys, return_inverse=True)[1]
        parts = random.integers(_CHECKS, size=pairs.max() + 1)[pairs]
        for part in range(_CHECKS):
            if examples.is_hidden[parts != part].any():
                other = learn_blend(examples.among(parts != part), ceiling, random)
                logits[parts == part] = other.logits(examples.scores[:, parts == part])
    return logits


def _average_precision(logits: Floats, examples: Examples) -> float:
    order = np.argsort(-logits, kind="stable")
    weights = examples.weights[order]
    hidden = weights * examples.is_hidden[order]
    return float(hidden @ (hidden.cumsum() / weights.cumsum()) / hidden.sum())


def learn_plain_share(logits: Floats, examples: Examples) -> float:
    """How much of the first score to mix back into unflattered logits, so that the top of the list is best.

    The likelihood weighs all pairs, so a blend can gain on it and still lose to the plain score at the top.
    """
    precisions = np.array(
        [_average_precision(mixed(logits, examples.scores, share), examples) for share in _PLAIN_SHARES]
    )
    error = precisions.max() / np.sqrt(examples.weights @ examples.is_hidden)
    return float(_PLAIN_SHARES @ special.softmax(precisions / (_SHORTFALL_ERRORS * error)))


class Curve(NamedTuple):
    """A rising line with bends at the knots, from the blend to the log-odds of a tie, but for a constant."""

    knots: Floats
    slopes: Floats

    def _pieces(self, logits: Floats) -> Floats:
        lows, highs = np.r_[-np.inf, self.knots], np.r_[self.knots, np.inf]
        pieces = np.clip(logits, lows[:, None], highs[:, None])
        return np.asarray(pieces - np.clip(0, lows, highs)[:, None])

    def __call__(self, logits: Floats) -> Floats:
        return np.asarray((self.slopes[:, None] * self._pieces(logits)).sum(axis=0))


STRAIGHT = Curve(np.empty(0), np.ones(1))


def learn_curve(logits: Floats, examples: Examples, ceiling: float) -> Curve:
    curve = Curve(np.quantile(logits[examples.is_hidden], _KNOTS), np.ones(len(_KNOTS) + 1))
    pieces, own = curve._pieces(logits), np.eye(len(curve.slopes))
    precisions = _SLOPE_PRECISION * own + _KINK_PRECISION * np.diff(own) @ np.diff(own).T

    def objective(values: Floats) -> tuple[float, Floats]:
        loss, slopes = _loss(values[0] + values[1:] @ pieces, examples, ceiling)
        pulls = precisions @ (values[1:] - 1)
        return loss + pulls @ (values[1:] - 1) / 2, np.r_[slopes.sum(dtype=float), pieces @ slopes + pulls]

    start = shift_to_total(logits, examples.weights, examples.weights @ examples.is_hidden / ceiling)
    bounds = [(None, None)] + [(_LEAST_SLOPE, None)] * len(curve.slopes)
    return curve._replace(
        slopes=_minimum(objective, np.r_[start, curve.slopes], _PILOT_STEPS, bounds=bounds)[1:]
    )
