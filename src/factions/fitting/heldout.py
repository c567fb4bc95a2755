"""Judging a fit on pairs that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, pair_keys
from factions.graph.observed import Observed

_UNTIED_PER_TIE = 10  # pairs sampled; a judgement between the noise of a score and the time to get it
# How many ties to hold out in all, if there are so many: judgements between the noise of a score and the number of
# fits. A rule that allows for that noise, by its standard error, needs fewer than one that takes the best score.
_HELD_OUT, _HELD_OUT_IF_GUARDED = 3000, 1000
# From so many edges, and up to this density, held-out pairs are too few of all pairs for a fit to feel their absence.
_THINNED_EDGES, _THINNED_DENSITY = 20_000, 0.01
_NEVER_SURE = 1e-12  # keeps the log of a wrong certainty finite, well clear of rounding error


@dataclass(frozen=True)
class Fold:
    """The held-out pairs are unobserved in `training`. If that is thinned, they all look absent instead.

    Either way it says nothing of which are tied. Thinning spares a fit the work of leaving each pair out.
    """

    training: Observed
    sources: Ints
    targets: Ints
    tied: Flags
    untied_weight: float  # how many pairs each sampled one without a tie stands for
    odds_factor: float  # training lost a larger share of the ties than of the other pairs; this restores them
    weights: Floats | None  # of the held-out ties, which come first
    dyads: Ints  # by held-out tie, a number that it shares with its return
    is_thinned: bool = False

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


def make_folds(
    data: Observed, n_parts: int, n_folds: int, random: np.random.Generator, may_thin: bool = False
) -> list[Fold]:
    """Each fold holds out one of `n_parts` parts of the ties, and a sample of the other pairs.

    A tie goes with its return. Left in training, that would give it away to any fit that follows the noise.
    """
    dyads = np.arange(data.n_edges)
    if data.directed:
        dyads = np.unique(pair_keys(data.sources, data.targets, data.n_nodes, False), return_inverse=True)[1]
    n_dyads = int(dyads.max(initial=-1)) + 1
    parts = np.array_split(random.permutation(n_dyads), n_parts)[:n_folds]
    ties = [np.flatnonzero(np.isin(dyads, part)) for part in parts]
    is_thinned = may_thin and _THINNED_EDGES <= data.n_edges <= _THINNED_DENSITY * data.n_pairs
    n_drawn = n_folds if is_thinned else n_parts  # parts; a denser network may need all its pairs listed
    pool = untied_pairs(data, _UNTIED_PER_TIE * data.n_edges * n_drawn // n_parts, random)
    n_untied, folds = max(data.n_pairs - data.n_edges, 1), []
    hidden = slice(0 if is_thinned else None)
    for held, keys in zip(ties, np.array_split(pool, n_drawn), strict=False):
        sources = np.r_[data.sources[held], keys // data.n_nodes]
        targets = np.r_[data.targets[held], keys % data.n_nodes]
        training = replace(
            data,
            sources=np.delete(data.sources, held),
            targets=np.delete(data.targets, held),
            weights=None if data.weights is None else np.delete(data.weights, held),
            hidden_sources=np.r_[data.hidden_sources, sources[hidden]],
            hidden_targets=np.r_[data.hidden_targets, targets[hidden]],
        )
        tied, weight = np.arange(len(sources)) < len(held), n_untied / max(len(pool) * n_parts / n_drawn, 1)
        odds_factor = max(1 - len(keys[hidden]) / n_untied, 0.5) / (1 - 1 / n_parts)
        weights = None if data.weights is None else data.weights[held]
        own_dyads = np.unique(dyads[held], return_inverse=True)[1]
        folds.append(
            Fold(training, sources, targets, tied, weight, odds_factor, weights, own_dyads, is_thinned)
        )
    return folds


def tenfold(data: Observed, random: np.random.Generator, is_guarded: bool = False) -> list[Fold]:
    """Tenths of the ties: all ten for a small network, and fewer as it grows."""
    wanted = _HELD_OUT_IF_GUARDED if is_guarded else _HELD_OUT
    return make_folds(data, 10, int(np.clip(10 * wanted // max(data.n_edges, 1), 1, 10)), random, is_guarded)


def standard_error(scores: Sequence[Floats], folds: Sequence[Fold]) -> float:
    """Of the sum of some scores by pair.

    The numbers of ties and of other pairs are fixed, so each varies alone. A tie and its return vary together.
    """
    values, tied = np.concatenate(scores), np.concatenate([fold.tied for fold in folds])
    mean = values[tied].sum() / max(tied.sum(), 1)
    by_dyad = [
        np.bincount(fold.dyads, part[fold.tied] - mean) for part, fold in zip(scores, folds, strict=True)
    ]
    others = 0.0 if tied.all() else (~tied).sum() * values[~tied].var()
    return float(np.sqrt(sum(sums @ sums for sums in by_dyad) + others))


def degree_only_rates(fold: Fold, weights: Floats | None = None) -> Floats:
    """The baseline in which a pair's rate follows only its two nodes' degrees, or their sums of these weights.

    Each has a half added, so that no rate is 0.
    """
    data = fold.training
    sent, received = (np.bincount(end, weights, data.n_nodes) + 0.5 for end in (data.sources, data.targets))
    if not data.directed:
        sent = received = sent + received
    rate = (data.n_edges if weights is None else weights.sum()) / max(data.pair_mass(sent, received), 1e-9)
    return np.asarray(rate * sent[fold.sources] * received[fold.targets])


def degree_only_chances(fold: Fold) -> Floats:
    return -np.expm1(-degree_only_rates(fold))
