"""One fit of the groups to ties, pins and attributes together, by EM.

The attributes set each node's prior over the groups (Newman & Clauset 2016), each with a learned trust from 0 to
1. What is maximised is the likelihood of the ties given the attributes, so an attribute cannot make groups that
the ties do not bear out.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from factions.base.arrays import Floats
from factions.fitting.informing.ties import Exchange, TieModel
from factions.fitting.informing.tokens import Tokens
from factions.priors.knowledge import NEVER
from factions.runtime.scope import check_for_stop, time_is_up

MOST_STEPS, _SETTLED = 60, 1e-3  # the mean change of a node's probabilities at which labels no longer move
_RESCORED_EVERY = 3  # steps; the tokens' rates change more slowly than beliefs do
_LONGEST_STEP = 0.25  # in trust. Newton's method overshoots where the prior is already sure
_FIRST_STEPS = 4  # of that method, on the start


def _normalised(nats: Floats) -> tuple[Floats, Floats]:
    """Each row as probabilities, and the logarithm of its sum."""
    largest = nats.max(axis=1)
    chances = np.exp(nats - largest[:, None])
    totals = chances.sum(axis=1)
    chances /= totals[:, None]
    return chances, largest + np.log(totals)


class Joint:
    def __init__(
        self, model: TieModel, tokens: Sequence[Tokens], start: Floats, stated: Floats | float
    ) -> None:
        """`stated` holds the prior's log-odds. Groups keep the sides on which they start."""
        self.model, self.tokens, self._stated, self.k = model, tokens, stated, start.shape[1]
        self._barred: Floats | float = 0.0
        if model.side is not None:
            on_second = model.side @ start > (1 - model.side) @ start
            self._barred = NEVER * np.not_equal.outer(model.side, on_second)
        self.beliefs = _normalised(np.log(start + 0.1 / self.k) + stated + self._barred)[0]
        self._exchanges = [Exchange(layer, self.beliefs, model.assortative) for layer in model.layers]
        self.trust, self.evidence, self.is_settled, self._n_steps = np.zeros(len(tokens)), -np.inf, False, 0
        self._rescore()
        for _ in range(_FIRST_STEPS):
            self._refit_trust(self.beliefs)

    def _rescore(self) -> None:
        self._scores = np.reshape(
            [each.scores(self.beliefs) for each in self.tokens], (-1, *self.beliefs.shape)
        )

    @property
    def odds(self) -> Floats:
        """What the attributes add to the log-probability of each node's groups."""
        return np.tensordot(self.trust, self._scores, 1)

    def _prior(self) -> Floats:
        return np.asarray(np.log(self.beliefs.sum(axis=0) + 0.5) + self._barred + self.odds)

    def _refit_trust(self, beliefs: Floats) -> None:
        """A step of Newton's method for the logistic regression of the groups on the scores."""
        if not self.tokens:
            return
        chances, scores = _normalised(self._prior())[0], self._scores.reshape(len(self.trust), -1)
        means = np.einsum("anj,nj->an", self._scores, chances)
        slope = scores @ (beliefs - chances).ravel()
        curvature = (scores * chances.ravel()) @ scores.T - means @ means.T + np.eye(len(slope))
        free = np.flatnonzero(np.where(slope > 0, self.trust < 1, self.trust > 0))
        step = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        step *= _LONGEST_STEP / abs(step).max(initial=_LONGEST_STEP)
        self.trust[free] = np.clip(self.trust[free] + step, 0, 1)

    def _step(self) -> None:
        prior = self._prior()
        nats = prior + self._stated
        twice = sum(exchange.hear(self.beliefs, nats) for exchange in self._exchanges)
        new, totals = _normalised(nats)
        self.evidence = float(totals.sum() - _normalised(prior)[1].sum() - twice)
        for exchange in self._exchanges:
            exchange.answer(nats)
        self.is_settled = bool(abs(new - self.beliefs).sum(axis=1).mean() < _SETTLED)
        self.beliefs, self._n_steps = (self.beliefs + new) / 2, self._n_steps + 1
        if self._n_steps % _RESCORED_EVERY == 0:
            self._refit_trust(new)
            self._rescore()

    def settle(self, until_step: int = MOST_STEPS) -> Self:
        while self._n_steps < until_step and not (self._n_steps and time_is_up()):
            check_for_stop()
            self._step()
            if self.is_settled and self._n_steps > _RESCORED_EVERY:
                break
        return self

    @property
    def merit(self) -> float:
        """The evidence in nats, after paying for the parameters."""
        n_trusted, n_nodes = np.count_nonzero(self.trust), len(self.beliefs)
        return self.evidence - self.model.parameter_nats(self.k) - n_trusted * float(np.log(n_nodes)) / 2

    def predicts(self, held: TieModel) -> Floats:
        """For each tie that the fit did not see, the nats by which it is likelier than by degrees alone."""
        return np.concatenate(
            [
                layer.say
                * np.log(
                    ((self.beliefs @ own.rates)[layer.sources] * self.beliefs[layer.targets]).sum(axis=1)
                )
                for layer, own in zip(held.layers, self._exchanges, strict=True)
            ]
        )

    @property
    def n_used(self) -> int:
        return len(np.unique(self.beliefs.argmax(axis=1)))
