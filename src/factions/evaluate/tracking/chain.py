"""Sweeps that alternate with learning the rates and the chances of moving, and the evidence that they reveal."""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Ints
from factions.evaluate.tracking.rates import rates_of, tally_of
from factions.evaluate.tracking.staying import fixed_steps, learned_steps
from factions.evaluate.tracking.sweeping import sweep
from factions.evaluate.tracking.waves import Waves
from factions.jit.chance import new_seed

# Groups that were fitted to pooled waves show no moves, and the chance of one would rise only slowly from 0.
_FIRST_MOVING = 0.05


class Evidence(NamedTuple):
    """The log Bayes factor over one group, from below, and its standard error."""

    nats: float
    error: float


class Chain:
    def __init__(
        self,
        waves: Waves,
        labels: Ints,
        random: np.random.Generator,
        *,
        keeps_groups: bool = False,
        is_fixed: bool = False,
    ) -> None:
        self.labels = np.array(labels, np.int32, order="C")
        self._waves, self._seed, self._keeps_groups = waves, new_seed(random), keeps_groups
        self._tally, self._is_fixed = tally_of(waves, self.labels), is_fixed
        self._learn(_FIRST_MOVING)

    def _learn(self, least_moving: float = 0.0) -> float:
        """Returns the log-probability of the ties and the labels, over that under one group."""
        state = self._waves, self.labels, self._tally.size
        self._rates = rates_of(self._waves, self._tally)
        self._steps, nats = fixed_steps(*state) if self._is_fixed else learned_steps(*state, least_moving)
        return nats + float(self._rates.evidence.sum())

    def _sweep(self, is_greedy: bool) -> float:
        state = self._waves, self.labels, self._tally, self._rates, self._steps, self._seed
        return sweep(*state, is_greedy=is_greedy, keeps_groups=self._keeps_groups)

    def step(self) -> float:
        """The evidence is the mean log-probability plus the posterior's entropy, which exceeds the mean surprise."""
        return self._sweep(False) + self._learn()

    def run(self, n_sweeps: int, draws: Ints | None = None) -> Evidence:
        values = np.empty(n_sweeps)
        for turn in range(n_sweeps):
            values[turn] = self.step()
            if draws is not None:
                draws[turn] = self.labels
        return Evidence(float(values.mean()), float(values.std() / np.sqrt(max(n_sweeps - 1, 1))))

    def likeliest(self) -> Ints:
        """Near the last draw. The chain then no longer stands at a draw."""
        self._sweep(True)
        return self.labels
