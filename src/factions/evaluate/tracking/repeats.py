"""A tie that lasts is one piece of evidence, however many waves or layers record it.

Otherwise a random network that was surveyed six times would show its chance clusters six times over, and they
would pass for groups. The model says how often a pair would be tied again by chance; the other repeats are
copies, and share one tie's weight.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from factions.base.arrays import Floats, Ints, pair_keys
from factions.evaluate.tracking.rates import rates_of, tally_of
from factions.evaluate.tracking.waves import Sheet, Waves
from factions.runtime.scope import check_for_stop


def _runs(waves: Waves) -> Iterator[list[list[int]]]:
    """The sheets that may copy each other: those of a channel, and then those of a wave and a sign."""
    for keys in (
        [(sheet.channel, 0) for sheet in waves.sheets],
        [(sheet.wave, int(waves.signs[sheet.channel])) for sheet in waves.sheets],
    ):
        runs: dict[tuple[int, int], list[int]] = {}
        for place, key in enumerate(keys):
            runs.setdefault(key, []).append(place)
        yield [run for run in runs.values() if len(run) > 1]


class Repeats:
    def __init__(self, waves: Waves) -> None:
        self._waves = waves
        self._runs = [(run, self._times_tied(run)) for runs in _runs(waves) for run in runs]

    def _keys(self, sheet: Sheet) -> Ints:
        return pair_keys(sheet.sources, sheet.targets, self._waves.n_nodes, True)

    def _times_tied(self, run: Sequence[int]) -> list[Floats]:
        """For each tie of each sheet, in how many of these sheets its pair is tied."""
        sheets, counts = [self._waves.sheets[place] for place in run], []
        keys = np.concatenate([self._keys(sheet) for sheet in sheets])
        keys.sort()
        for own in map(self._keys, sheets):
            counts.append((keys.searchsorted(own, "right") - keys.searchsorted(own)).astype(np.float32))
        return counts

    def discounted(self, labels: Ints) -> tuple[Waves, float]:
        """The waves with copies discounted, given these groups; and the share of the weight that this removes."""
        waves, rates = self._waves, rates_of(self._waves, tally_of(self._waves, labels))

        def products(one: Sheet, other: Sheet) -> tuple[float, float]:
            """Of the pairs' weights in two sheets: as they are, and beyond what the model expects."""
            keys, own = self._keys(other), self._keys(one)
            at = np.minimum(keys.searchsorted(own), len(keys) - 1)
            seen = one.weights.astype(float) @ (other.weights[at] * (keys[at] == own))
            wave, channel = other.wave, other.channel
            group, propensity = labels[:, wave], waves.propensity[:, wave, channel]
            first, inside = group[one.sources], rates.inside[wave, :, channel]
            factor = np.where(first == group[one.targets], inside[first], rates.between[wave, channel])
            mean = np.minimum(propensity[one.sources] * propensity[one.targets] * factor, other.weights.max())
            return seen, seen - one.weights @ mean

        sheets = list(waves.sheets)
        for run, times_tied in self._runs:
            check_for_stop()
            own = [waves.sheets[place] for place in run]
            across, alone = (
                np.sum([products(*pair) for pair in pairs], axis=0)
                for pairs in (itertools.pairwise(own), zip(own[1:], own[1:], strict=True))
            )
            # The correlation of the residuals is the chance of a copy, and the plain one that of any repeat.
            copied = np.clip(across[1] * alone[0] / max(across[0] * alone[1], 1e-9), 0, 1)
            for place, count in zip(run, times_tied, strict=True):
                kept = 1 - np.float32(copied) * (1 - 1 / count)
                sheets[place] = sheets[place]._replace(weights=sheets[place].weights * kept)
        counted = waves.reweighted(sheets)
        return counted, float(1 - counted.whole.sum() / waves.whole.sum())
