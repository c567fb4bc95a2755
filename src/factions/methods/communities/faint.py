"""Communities so faint that the search for the shortest description loses them.

Near the detectability limit no one partition pays for its labels, and the best puts nearly all nodes in one group.
The posterior's mass is elsewhere, spread over very many partitions near the true one. So a chain begins at clusters
of the leading eigenvectors (Saade et al. 2014), sheds the groups that it does not need, and gives each node the
group where it most often has it.
"""

import numpy as np
from scipy import sparse
from scipy.special import kl_div

from factions.base.arrays import Flags, Floats, Ints
from factions.fitting.embedding import cluster
from factions.fitting.multilevel.levels import RECEIVED, SENT, SIZE, compact, connected_pieces, homes
from factions.fitting.multilevel.scales import Search, entropy_of, is_clear, n_groups
from factions.fitting.posterior.chains import mean_chances
from factions.graph.overlaps import incidence
from factions.methods.communities.sampling import CommunityChain
from factions.runtime.scope import check_for_stop, time_is_up

# Of the nats that state the labels. Searches that lost planted groups saved up to a quarter, and a higher share
# would only cost real networks time.
_FAINT_SHARE = 0.3
_FEWEST_NODES = (
    200  # a judgement: below it the spectrum has no sharp edge, and clear groups too can fail to pay
)
_WIDTHS = (
    16,
    64,
)  # eigenvectors sought, at first and at most; a judgement between the groups in reach and time
_ROUNDS, _DEGREE = 5, 8  # of the filter. They lift a group at 1.2 times the limit several hundredfold
_CLUSTERING_STEPS = 16  # a judgement; the chain mends what they leave
# Clusters for each eigenvalue that stands out. A chain can lose groups but not find them, and of 30 planted groups
# only 12 stood out.
_SURPLUS = 4
# Judgements between mixing and time: a round's sweeps, which are fewer on a large network, and how many rounds
# without a merge end the chain.
_SWEEPS, _FEWEST_SWEEPS, _MOST_VISITS, _QUIET_ROUNDS = 30, 10, 400_000, 3
# Judgements: the evidence for a merge, beyond what the choice of a pair explains; and the share of the mean size
# below which a group is taken to be dying.
_MERGING_NATS, _WITHERED = 3.0, 0.2


def _scaled(ties: sparse.csr_array) -> sparse.csr_array:
    """So that an eigenvalue above 1 is a negative one of the Bethe Hessian, which noise does not give."""
    variances = ties.power(2).sum(axis=1)
    one_tie = (ties.data**4).sum() / variances.sum()
    branching = max(variances @ variances / variances.sum() - one_tie, one_tie)
    scale = sparse.diags_array(branching**0.25 / np.sqrt(branching - one_tie + variances))
    return sparse.csr_array(scale @ ties @ scale)


def _leading(ties: sparse.csr_array, width: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Eigenvalues and vectors, highest first, by a Chebyshev filter that damps all between -1 and 1."""
    vectors = random.standard_normal((ties.shape[0], width))
    for _ in range(_ROUNDS):
        before, vectors = vectors, ties @ vectors
        for _ in range(_DEGREE - 1):
            check_for_stop()
            before, vectors = vectors, 2 * (ties @ vectors) - before
        vectors = np.linalg.qr(vectors)[0]
    values, axes = np.linalg.eigh(vectors.T @ (ties @ vectors))
    return values[::-1], vectors @ axes[:, ::-1]


def _spectral_start(
    ties: sparse.csr_array, fewest: int, random: np.random.Generator, must_stand_out: bool
) -> tuple[Ints, int] | None:
    """Many clusters, and the number of groups that stand out of the noise; None if that is very high."""
    for width in _WIDTHS:
        if fewest < width and not time_is_up():
            values, vectors = _leading(ties, width, random)
            if must_stand_out and values[1] <= 1:
                return None
            if abs(values).min() < 1:
                count = max(int(np.count_nonzero(values > 1)), 2)
                # A few groups all stand out, and dividing them further only blurs them.
                known = max(count, fewest)
                n_clusters = min(max(_SURPLUS * count, 2 * fewest), known * (known - 1), len(vectors))
                points = vectors[:, : max(2 * count - 2, fewest)].astype(np.float32)
                return cluster(points, n_clusters, _CLUSTERING_STEPS, random), count
    return None


def _without_surplus(
    search: Search, ties: sparse.csr_array, labels: Ints, is_free: Flags, fewest: int, most: int
) -> Ints:
    """Merge free nodes' groups that have withered, or are tied far more than the rate between groups allows.

    A chain would drain one half of a group into the other too, but only by a slow random walk.
    """
    groups, owner = np.unique(labels[is_free]), np.arange(n_groups(labels))
    k, totals = len(groups), search.totals(labels)[groups]
    members = incidence(np.flatnonzero(is_free), compact(labels[is_free]), len(labels), k)
    tied, expected = (members.T @ ties @ members).toarray(), np.outer(totals[:, SENT], totals[:, RECEIVED])
    expected, apart = expected + expected.T + 1e-12, ~np.eye(k, dtype=bool)
    expected *= tied[apart].sum() / expected[apart].sum()
    nats = np.where(apart, kl_div(tied, expected) * np.sign(tied - expected), -np.inf)
    bar, partner = (2 * np.log(k) + _MERGING_NATS) / search.objective.precision, nats.argmax(axis=1)
    urgency = np.where(totals[:, SIZE] < _WITHERED * totals[:, SIZE].mean(), np.inf, nats.max(axis=1))
    is_merged = np.zeros(k, bool)
    for group in np.argsort(-urgency, kind="stable"):
        pair = [group, partner[group]]
        if k > fewest and (urgency[group] > bar or k > most) and not is_merged[pair].any():
            owner[groups[group]], is_merged[pair], k = groups[partner[group]], True, k - 1
    return compact(owner[labels])


def _likeliest(
    search: Search,
    ties: sparse.csr_array,
    labels: Ints,
    is_free: Flags,
    counts: range,
    random: np.random.Generator,
) -> Ints:
    """Each node's likeliest group, once the free nodes' groups have fallen to one of the counts and stay there."""
    n_sweeps = np.clip(_MOST_VISITS // search.n_nodes, _FEWEST_SWEEPS, _SWEEPS)
    bounds, n_quiet = compact(np.where(is_free, 0, labels + 1)), 0
    while True:
        chain, before = CommunityChain(search, labels, bounds, np.empty((0, 0))), n_groups(labels)
        chances = mean_chances(chain, n_sweeps, random)
        most = counts[-1] if n_quiet else before
        labels = _without_surplus(search, ties, chain.labels, is_free, counts[0], most)
        n_quiet = n_quiet + 1 if n_groups(labels) == before else 0
        if n_quiet == _QUIET_ROUNDS or time_is_up():
            modes = compact(chances.argmax(axis=1))
            return modes if len(np.unique(modes[is_free])) >= counts[0] else labels


def _connected(search: Search, ties: sparse.csr_array, labels: Ints) -> Ints | None:
    """Each group keeps its largest piece, and the other nodes join the group that they are most tied to.

    None if most nodes lie outside those pieces, as on a path or a tree: such groups are no communities.
    """
    pieces, k = connected_pieces(search.level, labels), n_groups(labels)
    order = np.argsort(-np.bincount(pieces), kind="stable")
    cores = order[np.unique(homes(pieces, labels)[order], return_index=True)[1]]
    labels = np.where(np.isin(pieces, cores), labels.astype(np.int64), -1)
    if np.mean(labels < 0) > 0.5:
        return None
    while True:
        strays, placed = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)
        pull = (ties[strays] @ incidence(placed, labels[placed], len(labels), k)).toarray()
        if not (is_reached := pull.any(axis=1)).any():
            return search.settled(compact(labels + 1))
        labels[strays[is_reached]] = pull[is_reached].argmax(axis=1)


def faint_groups(
    search: Search, best: Ints, allowed: range, random: np.random.Generator, must_stand_out: bool = False
) -> Ints | None:
    """Groups to report in place of the search's, whose shortest description is `best`; None if those will do.

    Only the largest component is divided anew. Where `best` clearly pays for itself, they must save more. Where
    nothing else shows that there are groups, two must stand out in the spectrum, which spares noise the chain.
    """
    is_free = search.components == np.bincount(search.components).argmax()
    nodes, n_others = np.flatnonzero(is_free), len(np.unique(best[~is_free]))
    fewest, most = max(allowed[0] - n_others, 2), allowed[-1] - n_others
    if len(nodes) < _FEWEST_NODES or most < fewest or time_is_up():
        return None
    saved = search.gain(best) - search.floor[0]
    labelling = search.n_nodes * (entropy_of(best) - search.floor[1])
    pays = is_clear(saved, labelling)
    # One small group is cheap to state and says nothing of the rest, so a label costs at least one bit here.
    if pays and saved > _FAINT_SHARE * max(labelling, len(nodes) * np.log(2)):
        return None
    level, bounds = search.level, np.append(search.level.start, search.level.stop[-1])
    ties = sparse.csr_array((level.weight.astype(float), level.neighbour, bounds), (search.n_nodes,) * 2)
    if (start := _spectral_start(_scaled(ties[nodes][:, nodes]), fewest, random, must_stand_out)) is None:
        return None
    labels, counts = best.astype(np.int64), range(min(max(fewest, start[1]), most), most + 1)
    labels[nodes] = n_groups(best) + start[0]
    found = _connected(search, ties, _likeliest(search, ties, compact(labels), is_free, counts, random))
    if found is None or time_is_up() or n_groups(found) not in allowed:
        return None
    return None if pays and search.gain(found) <= search.gain(best) else found
