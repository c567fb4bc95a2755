"""The search for the groups of all waves: several starts, and then changes that are kept if the evidence rises."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Ints
from factions.evaluate.tracking.chain import Chain, Evidence
from factions.evaluate.tracking.lineage import linked, sizes_of
from factions.evaluate.tracking.merging import merges_of
from factions.evaluate.tracking.rates import rates_of, tally_of
from factions.evaluate.tracking.splitting import inherited_cuts, spectral_cuts
from factions.evaluate.tracking.starts import window_groups
from factions.evaluate.tracking.waves import Waves, labels_before
from factions.fitting.running import Run
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared

# From so many ties, a search trades its rarer proposals for speed. A wave's overhead is worth the second number.
_LARGE_TIES, _TIES_PER_WAVE = 300_000, 5000
_SWEEPS, _SWEEPS_IF_LARGE = 8, 3  # to settle a proposal, and as many to weigh it
_MOST_ROUNDS = 12  # each can double or halve the groups; planted networks were seen to need up to four
_FAINT_NATS = 3.0  # a wave whose ties gain no more from its groups may have none
_FASTER = (
    "Fewer waves (period=, since=, until=) or a time limit (time_limit=, --time-limit) would end it sooner."
)


class Fit(NamedTuple):
    labels: Ints
    evidence: Evidence


class Search:
    def __init__(self, waves: Waves, allowed: range | None, run: Run) -> None:
        self.waves, self._allowed, self._run, self._random = waves, allowed, run, run.random(1)
        self._is_large = waves.n_ties + _TIES_PER_WAVE * waves.n_waves > _LARGE_TIES
        self.keeps_groups = allowed is not None and allowed[0] > 1

    def allows(self, labels: Ints) -> bool:
        return self._allowed is None or np.count_nonzero(sizes_of(labels), axis=1).max() in self._allowed

    def settled(self, labels: Ints) -> Fit:
        chain = Chain(self.waves, linked(labels), self._random, keeps_groups=self.keeps_groups)
        n_sweeps = _SWEEPS_IF_LARGE if self._is_large else _SWEEPS
        chain.run(n_sweeps)
        evidence = chain.run(n_sweeps)
        return Fit(linked(chain.likeliest()), evidence)

    def _in_windows(self, windows: list[range]) -> list[tuple[Ints, bool]]:
        jobs = [(window, self._run.random(0, window.start, window.stop)) for window in windows]
        shared = Shared((self.waves, self._allowed))
        return list(self._run.each("Finding first groups", window_groups, shared, jobs, faster=_FASTER))

    def _start(self, windows: list[range], found: list[tuple[Ints, bool]]) -> Fit:
        columns = [labels for window, (labels, _) in zip(windows, found, strict=True) for _ in window]
        return self.settled(np.where(self.waves.is_present, np.column_stack(columns), -1))

    def first_fit(self) -> Fit:
        """Short windows follow change, and long ones see faint groups. If large, the shortest that see any serve."""
        fits: list[Fit] = []
        for count in reversed(self.waves.window_counts):
            if (fits or count > 1) and time_is_up():  # one window of all the waves gives a rough answer
                continue
            windows = self.waves.windows(count)
            middle = len(windows) // 2
            probe = self._in_windows([windows[middle]])
            if self._is_large and not probe[0][1] and count > 2:
                continue
            found = self._in_windows(windows[:middle] + windows[middle + 1 :])
            found.insert(middle, probe[0])
            if len(found) < count:  # time ran out
                continue
            fit = self._start(windows, found)
            fits.append(self._best_of(fit, self._merged(fit.labels), is_simpler=True))
            if self._is_large and all(is_sound for _, is_sound in found):
                break
        return max(fits, key=lambda fit: (self.allows(fit.labels), fit.evidence.nats))

    def _merged(self, labels: Ints) -> Iterator[Ints]:
        """After all the merges that seem to pay; and failing that, after only the best."""
        first = merges = merges_of(self.waves, labels).disjoint()
        merged = labels
        while len(merges.gain) and self.allows(fewer := linked(merges.applied(merged))):
            merged, merges = fewer, merges_of(self.waves, fewer).disjoint()
        if merged is not labels:
            yield merged
        if len(first.gain):
            yield first.only(slice(1)).applied(labels)

    def _cut(self, labels: Ints, cut: Flags) -> Iterator[Ints]:
        """With the cuts that pay; and failing that with the nearest miss, which sweeps may yet improve."""
        k = int(labels.max()) + 1
        halved, groups = labels + np.int32(k) * cut, np.unique(labels[cut]).astype(np.int64)
        merges = merges_of(self.waves, halved, (groups, groups + k))
        if ((kept := merges.applied(halved)) != labels).any():
            yield kept
        if len(groups) and not self._is_large:
            yield np.where(labels == merges.kept[-1], halved, labels)

    def _split(self, labels: Ints) -> Iterator[Ints]:
        for cut in inherited_cuts(labels, 1 if self._is_large else 2):
            yield from self._cut(labels, cut)
        counts = self.waves.window_counts
        counts = sorted({*counts[::2], counts[-1]}) if self._is_large else counts
        yield from self._cut(labels, spectral_cuts(self.waves, labels, counts, self._random))

    def _dissolved(self, labels: Ints) -> Iterator[Ints]:
        """With one group in the waves whose ties follow none."""
        tally = tally_of(self.waves, labels)
        is_faint = rates_of(self.waves, tally).evidence < _FAINT_NATS
        if (is_faint & (np.count_nonzero(tally.size, axis=1) > 1)).any():
            yield np.where(is_faint, self.waves.one_group(), labels)

    def _redated(self, labels: Ints) -> Iterator[Ints]:
        """With an upheaval, in which most nodes change groups, one wave sooner or later."""
        before = labels_before(labels)
        is_known = (labels >= 0) & (before >= 0)
        upheavals = np.flatnonzero(
            2 * (is_known & (labels != before)).sum(axis=0) > 0.8 * is_known.sum(axis=0)
        )
        for wave in upheavals[: _MOST_ROUNDS // (4 if self._is_large else 1)].tolist():
            for source, target in ((wave - 1, wave), (wave, wave - 1)):
                copied, both = labels.copy(), (labels[:, source] >= 0) & (labels[:, target] >= 0)
                copied[both, target] = labels[both, source]
                yield copied

    def _best_of(self, fit: Fit, proposals: Iterator[Ints], is_simpler: bool) -> Fit:
        """The first proposal that does better. Within the sampling error, the simpler one wins."""
        for labels in filter(self.allows, proposals):
            trial = self.settled(labels)
            error = float(np.hypot(trial.evidence.error, fit.evidence.error))
            if trial.evidence.nats - fit.evidence.nats > (-error if is_simpler else 2 * error):
                return trial
        return fit

    def improved(self, fit: Fit, advance: Callable[[float], None]) -> Fit:
        """Until every kind of proposal has failed in turn."""
        kinds = (self._merged, True), (self._redated, False), (self._dissolved, True), (self._split, False)
        n_failed = 0
        for turn in range(_MOST_ROUNDS * len(kinds)):
            propose, is_simpler = kinds[turn % len(kinds)]
            better = self._best_of(fit, propose(fit.labels), is_simpler)
            fit, n_failed = better, (n_failed + 1) * (better is fit)
            advance(0.5 ** (turn // len(kinds) + 1) / len(kinds))
            if n_failed == len(kinds) or time_is_up():
                break
        return fit
