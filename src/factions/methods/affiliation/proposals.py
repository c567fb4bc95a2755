"""Moves on whole communities, each with its gain: delete, merge, split and add."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from factions.base.arrays import Floats, Ints, members_by_label
from factions.fitting.multilevel.leiden import LARGE_NETWORK, leiden_of_matrix
from factions.graph.matrices import tie_matrix, ties_between
from factions.methods.affiliation.editing import Editor, Move
from factions.methods.affiliation.network import STRONGEST, Community
from factions.runtime.scope import time_is_up
from factions.runtime.workers import alongside, filled

# Judgements: laxer ones propose more moves, which finds a few more good ones and takes longer.
_WORTH_MERGING = 0.15  # the ties between two communities, over the geometric mean of those inside them
_WORTH_SPLITTING, _SMALLEST_SPLIT = 0.62, 6  # the share of ties that the two sides must keep; members
_NEAR_CLIQUE = 1.3  # the weakest member's strength, at which every pair is tied with chance 0.8
_EXPECTED = 0.7  # a tie less surprising than this, in nats, needs no further community
_SAMPLE = 10_000  # ties, for their median rate
_TRACE, _NOTABLE, _SEED_RESOLUTION = 1e-3, 0.3, 2.0  # shares of a tie's and of a typical surprise; Leiden's

Numbers = tuple[int, ...]


def deletions(editor: Editor) -> list[Move]:
    """Also refits every community's rate."""
    return [Move(-worth, (number,), ()) for number, worth in editor.refit_rates().items()]


def _weighed(
    editor: Editor, propose: Callable[[Editor, Numbers], Move | None], offers: list[Numbers]
) -> list[Move]:
    """A move on each set of communities. One that did not pay is not weighed again until their members change."""
    keys = {
        numbers: b"|".join(editor.communities[number].nodes.tobytes() for number in numbers)
        for numbers in offers
    }
    known = {numbers: editor.rejected[key] for numbers, key in keys.items() if key in editor.rejected}
    new = [numbers for numbers in offers if numbers not in known]
    found = dict(editor.each(lambda own, numbers: (numbers, propose(own, numbers)), new))
    editor.rejected |= {keys[numbers]: move for numbers, move in found.items() if not move or move.gain < 0}
    return [move._replace(removed=numbers) for numbers, move in (found | known).items() if move]


def _merge(editor: Editor, pair: Numbers) -> Move:
    one, other = (editor.communities[number] for number in pair)
    loss, nodes = editor.shift_numbered(pair), np.union1d(one.nodes, other.nodes)
    if editor.problem.soft:
        squares = np.zeros(len(nodes), np.float32)
        for community in (one, other):
            squares[np.searchsorted(nodes, community.nodes)] += community.strengths**2
        merged, worth = editor.fitted(nodes, np.sqrt(squares))
    else:
        merged, worth = editor.grown(nodes)
    editor.shift_numbered(pair, 1)
    return Move(loss + worth, pair, (merged,))


def merges(editor: Editor) -> list[Move]:
    """Each community with the one that shares most of its ties."""
    numbers = list(editor.communities)
    members = editor.members().tocsr()
    reach = np.diff(members.indptr) * np.diff(editor.problem.ties.indptr).astype(np.int64)
    # A hub that is in every community would tie them all together, and says nothing of any two.
    members.data[np.repeat(reach > max(editor.problem.ties.nnz, LARGE_NETWORK), np.diff(members.indptr))] = 0
    members.eliminate_zeros()
    between = ties_between(editor.problem.ties, members).tocoo()
    scale = np.sqrt(between.diagonal() + 1e-12)
    affinity = between.data / (scale[between.row] * scale[between.col]) * (between.row != between.col)
    strong = np.flatnonzero(affinity > _WORTH_MERGING)
    order = strong[np.lexsort((-affinity[strong], between.row[strong]))]
    best = order[np.unique(between.row[order], return_index=True)[1]]
    pairs = zip(between.row[best].tolist(), between.col[best].tolist(), strict=True)
    distinct = sorted({tuple(sorted(pair)) for pair in pairs})
    return _weighed(editor, _merge, [(numbers[first], numbers[second]) for first, second in distinct])


def _grown_halves(editor: Editor, whole: Community, side: Floats) -> Iterator[Community]:
    for leaning in (side, -side):
        yield editor.grown(whole.nodes[leaning > 0])[0]


def _shared_halves(whole: Community, side: Floats) -> Iterator[Community]:
    """Undecided nodes are in both, at strengths that leave their rates as they were."""
    for leaning in (side, -side):
        strengths = np.minimum(whole.strengths * (1 + leaning) / 2**0.5, STRONGEST).astype(np.float32)
        yield Community(whole.nodes[leaning >= 0], strengths[leaning >= 0])


def _split(editor: Editor, numbers: Numbers) -> Move | None:
    whole = editor.communities[numbers[0]]
    side, within = editor.sides(whole)
    if within < _WORTH_SPLITTING:
        return None
    loss, moves, least = editor.shift(whole, -1), [], editor.problem.least_size
    for way in [_grown_halves(editor, whole, side), *([_shared_halves(whole, side)] * editor.problem.soft)]:
        # Each half is counted before the next one grows.
        counted = [(half, editor.shift(half, 1)) for half in way if len(half.nodes) >= least]
        for half, _ in counted:
            editor.shift(half, -1)
        if len(counted) == 2:
            (one, gain), (other, further_gain) = counted
            moves.append(Move(loss + gain + further_gain, numbers, (one, other)))
    editor.shift(whole, 1)
    return max(moves, key=lambda move: move.gain, default=None)


def _splittable(editor: Editor) -> list[int]:
    """A near clique is split only to reach a given k."""
    densest = _NEAR_CLIQUE if editor.problem.code.learns_overlap else np.inf
    return [
        number
        for number, (nodes, strengths) in editor.communities.items()
        if len(nodes) >= _SMALLEST_SPLIT and strengths.min() < densest
    ]


def splits(editor: Editor) -> list[Move]:
    return _weighed(editor, _split, [(number,) for number in _splittable(editor)])


def _seeds(editor: Editor, most: int, random: np.random.Generator) -> Iterator[Ints]:
    """Clusters of the ties that are least explained, and neighbourhoods of the nodes that have most."""
    data = editor.problem.data
    expected = _EXPECTED
    if data.n_edges >= LARGE_NETWORK and (sample := editor.rates[:: data.n_edges // _SAMPLE]).any():
        typical = np.median(sample[sample > 0])  # in a vast community every tie is unlikely
        expected -= np.log(-np.expm1(-typical))

    def measure(ties: slice) -> Floats:
        nats = -np.log(
            np.minimum(1 - (1 - editor.floors[ties].astype(float)) * np.exp(-editor.rates[ties]), 1)
        )
        return np.asarray(np.maximum(nats - expected, _TRACE * nats + 1e-9))

    surprise = filled(float, measure, editor.rates)
    kept = np.flatnonzero(surprise > _NOTABLE * (surprise @ surprise) / surprise.sum())
    ties = tie_matrix(replace(data, sources=data.sources[kept], targets=data.targets[kept]), surprise[kept])
    clusters = members_by_label(leiden_of_matrix(ties, False, random, _SEED_RESOLUTION), 2)
    yield from sorted(clusters, key=len, reverse=True)[:most]
    priority = ties.sum(axis=1) * random.random(data.n_nodes)
    foremost = np.argpartition(-priority, min(most, data.n_nodes - 1))[:most]
    for node in sorted(foremost[priority[foremost] > 0].tolist(), key=lambda node: -priority[node]):
        yield np.append(ties.indices[ties.indptr[node] : ties.indptr[node + 1]], node).astype(np.uint32)


def additions(editor: Editor, seeds: list[Ints], price_share: float) -> Iterator[Move]:
    known = {community.nodes.tobytes() for community in editor.communities.values()}
    for community, worth in editor.each(lambda own, seed: own.grown(seed, price_share), seeds):
        if worth > -np.inf and community.nodes.tobytes() not in known:
            known.add(community.nodes.tobytes())
            yield Move(worth, (), (community,))


def splits_and_additions(editor: Editor, most_seeds: int, price_share: float = 1.0) -> list[Move]:
    if time_is_up():
        return []
    if editor.works_on_copies(len(_splittable(editor))):  # so the rates hold still for the seeds
        random = np.random.default_rng(editor.random.integers(2**63))
        moves, seeds = alongside(lambda: splits(editor), lambda: list(_seeds(editor, most_seeds, random)))
    else:
        moves, seeds = splits(editor), list(_seeds(editor, most_seeds, editor.random))
    return [*moves, *additions(editor, seeds, price_share)]
