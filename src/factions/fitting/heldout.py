"""Judging a fit on pairs that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.graph.observed import Observed

_UNTIED_PER_TIE = 10  # pairs sampled; a judgement between the noise of a score and the time to get it
_TENFOLD_EDGES = 3000  # up to here, every tie is held out once; a judgement between noise and ten fits' time
_NEVER_SURE = 1e-12  # keeps the log of a wrong certainty finite, well clear of rounding error


@dataclass(frozen=True)
class Fold:
    """The held-out pairs are unobserved in `training`, which is not the same as absent."""

    training: Observed
    sources: Ints
    targets: Ints
    tied: Flags
    untied_weight: float  # how many pairs each sampled one without a tie stands for
    odds_factor: float  # training lost a larger share of the ties than of the other pairs; this restores them

    def scores(self, chances: Floats) -> Floats:
        """Each pair's weighted log-likelihood."""
        chances = np.clip(chances, _NEVER_SURE, 1 - _NEVER_SURE)
        odds = self.odds_factor * chances / (1 - chances)
        return np.asarray(
            np.where(self.tied, np.log(odds) - np.log1p(odds), -self.untied_weight * np.log1p(odds))
        )


def untied_pairs(data: Observed, wanted: int, random: np.random.Generator) -> Ints:
    """The keys of about so many observed pairs without a tie, in random order; all of them, if that is few more."""
    are_few = data.n_pairs <= 3 * (wanted + data.n_edges)  # so draws would often repeat, or hit a tie
    return random.permutation(data.untied_among(data.candidate_pairs(None if are_few else wanted, random)))


def make_folds(data: Observed, n_parts: int, n_folds: int, random: np.random.Generator) -> list[Fold]:
    """Each fold holds out one of `n_parts` parts of the ties, and a sample of the other pairs."""
    ties = np.array_split(random.permutation(data.n_edges), n_parts)[:n_folds]
    pool = untied_pairs(data, _UNTIED_PER_TIE * data.n_edges, random)
    n_untied, folds = max(data.n_pairs - data.n_edges, 1), []
    for held, keys in zip(ties, np.array_split(pool, n_parts), strict=False):
        sources = np.r_[data.sources[held], keys // data.n_nodes]
        targets = np.r_[data.targets[held], keys % data.n_nodes]
        training = replace(
            data,
            sources=np.delete(data.sources, held),
            targets=np.delete(data.targets, held),
            weights=None if data.weights is None else np.delete(data.weights, held),
            hidden_sources=np.r_[data.hidden_sources, sources],
            hidden_targets=np.r_[data.hidden_targets, targets],
        )
        tied, weight = np.arange(len(sources)) < len(held), n_untied / max(len(pool), 1)
        odds_factor = max(1 - len(keys) / n_untied, 0.5) / (1 - 1 / n_parts)
        folds.append(Fold(training, sources, targets, tied, weight, odds_factor))
    return folds


def tenfold(data: Observed, random: np.random.Generator) -> list[Fold]:
    """Tenths of the ties: all ten for a small network, and fewer as it grows."""
    return make_folds(data, 10, int(np.clip(10 * _TENFOLD_EDGES // max(data.n_edges, 1), 1, 10)), random)


def standard_error(scores: Sequence[Floats], folds: Sequence[Fold]) -> float:
    """Of the sum of some scores by pair. The numbers of ties and of other pairs are fixed, so each varies alone."""
    values, tied = np.concatenate(scores), np.concatenate([fold.tied for fold in folds])
    return float(np.sqrt(sum(len(part) * part.var() for part in (values[tied], values[~tied]) if len(part))))


def degree_only_chances(fold: Fold) -> Floats:
    """The baseline in which a pair's chance follows only its two nodes' degrees, each plus a half to avoid 0."""
    data = fold.training
    sent, received = (np.bincount(end, minlength=data.n_nodes) + 0.5 for end in (data.sources, data.targets))
    if not data.directed:
        sent = received = sent + received
    rate = data.n_edges / max(data.pair_mass(sent, received), 1e-9)
    return np.asarray(-np.expm1(-rate * sent[fold.sources] * received[fold.targets]))
