"""Moves on whole communities, each with its gain: delete, merge, split and add."""

import itertools
import math

import numpy as np

from factions.base.arrays import Floats, Ints, even_spans
from factions.fitting.multilevel.leiden import LARGE_NETWORK, leiden
from factions.fitting.multilevel.levels import SENT, Level, first_level
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.lists import (
    NO_MOVES,
    NONE,
    Communities,
    Moves,
    alone,
    of_labels,
    runs,
    together,
    unweighted,
)
from factions.methods.affiliation.move_kernels import MEMBERS_PER_CALL, MERGE, SPLIT, find_partners
from factions.runtime.scope import check_for_stop, time_is_up
from factions.runtime.steps import step
from factions.runtime.workers import alongside, filled

# Judgements: laxer ones propose more moves, which finds a few more good ones and takes longer.
_SMALLEST_SPLIT = 6  # members
_NEAR_CLIQUE = 1.3  # the weakest member's strength, at which every pair is tied with chance 0.8
_EXPECTED = 0.7  # a tie less surprising than this, in nats, needs no further community
_SAMPLE = 10_000  # ties, for their median rate
_TRACE, _NOTABLE, _SEED_RESOLUTION = 1e-3, 0.3, 2.0  # shares of a tie's and of a typical surprise; Leiden's


def deletions(editor: Editor) -> Moves:
    """Also refits every community's rate."""
    return editor.refit_rates()


def _weighed(editor: Editor, kind: int, pairs: Ints) -> Moves:
    """A move on each pair of communities. One that did not pay is not weighed again until their members change."""
    if not len(pairs):
        return NO_MOVES
    by_number = editor.keys(editor.numbered)

    def keys_of(pairs: Ints) -> Ints:
        return np.asarray(by_number[pairs[:, 0]] + by_number[pairs[:, int(kind == MERGE)]] * np.uint64(2))

    places, rejected = editor.rejected.get(kind, ({}, NO_MOVES))
    place = np.array([places.get(key, NONE) for key in keys_of(pairs).tolist()])
    is_new = place == NONE
    known = rejected.taken(place[~is_new])._replace(removed=pairs[~is_new])
    found = editor.weighed(kind, editor.numbered, pairs[is_new])
    failed = found.taken((found.gain < 0).nonzero()[0])
    places.update(zip(keys_of(failed.removed).tolist(), itertools.count(len(rejected.gain)), strict=False))
    editor.rejected[kind] = places, together(rejected, failed)
    return together(found, known)


def merges(editor: Editor) -> Moves:
    """Each community with the one that shares most of its ties."""
    communities, ties, k = editor.listed(), editor.problem.ties, editor.k
    rows = communities.rows(editor.problem.data.n_nodes)
    # A hub that is in every community would tie them all together, and says nothing of any two.
    reach = rows.n_held * (ties.indptr[1:] - ties.indptr[:-1]).astype(np.int64)
    rows.n_held[reach > max(len(ties.data), LARGE_NETWORK)] = 0
    slots = (
        ties.indptr.astype(np.uint32),
        ties.indices.astype(np.int32, copy=False).view(np.uint32),
        ties.data,
    )
    scratch = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k + 1, np.uint32)
    partner = np.full(k, NONE)
    for span in even_spans(communities.bounds, MEMBERS_PER_CALL):
        check_for_stop()
        if time_is_up():
            return NO_MOVES
        find_partners(slots, communities, rows, (int(span.start), int(span.stop)), scratch, partner)
    own = np.arange(k)
    is_first = (partner != NONE) & ((own < partner) | (partner[partner] != own))
    pairs = np.array([np.minimum(own, partner), np.maximum(own, partner)]).T[is_first]
    return _weighed(editor, MERGE, editor.numbers[pairs[np.lexsort(pairs.T[::-1])]])


def _splittable(editor: Editor) -> Ints:
    """A near clique is split only to reach a given k."""
    communities = editor.listed()
    can_split = communities.sizes >= _SMALLEST_SPLIT
    if editor.problem.code.learns_overlap and communities.k:
        can_split &= np.minimum.reduceat(communities.strengths, communities.bounds[:-1]) < _NEAR_CLIQUE
    return np.asarray(editor.numbers[can_split])


def splits(editor: Editor) -> Moves:
    return _weighed(editor, SPLIT, alone(_splittable(editor)))


def _surprising(editor: Editor) -> tuple[Level, Ints]:
    """The network of the ties that are least explained, weighted by their surprise; and its nodes."""
    data, expected = editor.problem.data, _EXPECTED
    if data.n_edges >= LARGE_NETWORK and (sample := editor.rates[:: data.n_edges // _SAMPLE]).any():
        typical = np.median(sample[sample > 0])  # in a vast community every tie is unlikely
        expected -= math.log(-math.expm1(-typical))

    def measure(ties: slice) -> Floats:
        inside = -np.expm1(-editor.rates[ties].astype(np.float32))
        nats = -np.log(np.minimum(inside + editor.floors[ties] * (1 - inside), 1))
        return np.asarray(np.maximum(nats - expected, _TRACE * nats + 1e-9))

    surprise = filled(np.float32, measure, editor.rates)
    kept = (surprise > _NOTABLE * (surprise @ surprise) / surprise.sum()).nonzero()[0]
    ends, place = editor.problem.ends.take(kept, axis=1).astype(np.intp), np.zeros(data.n_nodes, np.intp)
    place[ends] = 1
    nodes = place.nonzero()[0]
    place[nodes] = np.arange(len(nodes))
    sources, targets = place[ends]
    return first_level(len(nodes), sources, targets, surprise[kept]), nodes.astype(np.uint32)


def _seeds(editor: Editor, most: int, random: np.random.Generator) -> Communities:
    """Clusters of the ties that are least explained, and neighbourhoods of the nodes that have most."""
    level, nodes = _surprising(editor)
    clusters = of_labels(leiden(level, random, _SEED_RESOLUTION), 2)
    largest = clusters.taken((-clusters.sizes).argsort(kind="stable")[:most])
    delay = -level.totals[:, SENT] * random.random(len(nodes))
    centres = delay.argpartition(min(most, len(nodes) - 1))[:most]
    centres = centres[delay[centres].argsort()]
    # Each takes one slot more, for its centre.
    bounds, slots = runs(level.start[centres], level.stop[centres] - level.start[centres] + 1)
    near = level.neighbour.take(slots, mode="clip")
    near[bounds[1:] - 1] = centres
    return unweighted(
        np.concatenate([largest.sizes, bounds[1:] - bounds[:-1]]),
        nodes[np.concatenate([largest.nodes, near])],
    )


def additions(editor: Editor, seeds: Communities, price_share: float) -> Moves:
    moves = editor.grown(seeds, price_share)
    keys = np.concatenate([editor.keys(editor.listed()), editor.keys(moves.added)[::2]])
    firsts = np.unique(keys, return_index=True)[1] - editor.k
    return moves.taken(np.sort(firsts[firsts >= 0]))


def _proposed(editor: Editor, most_seeds: int, price_share: float) -> Moves:
    if time_is_up():
        return NO_MOVES
    if editor.works_on_copies:  # so the rates hold still for the seeds
        random = np.random.default_rng(editor.random.integers(2**63))
        moves, seeds = alongside(lambda: splits(editor), lambda: _seeds(editor, most_seeds, random))
    else:
        moves, seeds = splits(editor), _seeds(editor, most_seeds, editor.random)
    return together(moves, additions(editor, seeds, price_share))


def splits_and_additions(editor: Editor, most_seeds: int, price_share: float = 1.0) -> Moves:
    """A step of a checkpoint. Later steps depend on the splits that it rejects, so those are kept with it."""

    def work() -> tuple[Moves, Moves, Ints, Ints]:
        moves = _proposed(editor, most_seeds, price_share)
        places, rejected = editor.rejected.get(SPLIT, ({}, NO_MOVES))
        return moves, rejected, np.fromiter(places, np.uint64), np.fromiter(places.values(), np.int64)

    def rebuilt(*arrays: Ints) -> tuple[Moves, Moves, Ints, Ints]:
        moves, rejected = (
            Moves(gain, removed, Communities(*added)) for gain, removed, *added in (arrays[:5], arrays[5:10])
        )
        return moves, rejected, arrays[10], arrays[11]

    rounded = () if editor.works_on_copies else editor.rates  # by taking a community out and putting it back
    moves, rejected, keys, places = step(work, editor.random, rounded, reads=editor.listed(), kept_as=rebuilt)
    editor.rejected[SPLIT] = dict(zip(keys.tolist(), places.tolist(), strict=True)), rejected
    return moves
