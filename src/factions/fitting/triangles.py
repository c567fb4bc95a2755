"""Whether closed triangles alone could give groups as strong as those that were found.

Where friends of friends are friends, any patch of a network keeps most of its ties inside, so a model of
independent ties cuts it into groups although it has no boundaries. To tell, we draw small worlds (Watts &
Strogatz 1998) with the network's degrees. Nodes lie on a ring in random order, and two are tied if they are
nearer than the product of their degrees allows. Then ties are rewired at random until the clustering is the
network's. Such a ring has no groups, so if arcs as large as the groups have their modularity, it proves little.

Apart from a few passes over the list of ties, the work is on samples of a fixed size.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Flags, Floats, Ints, contains, distinct, offsets, pair_keys
from factions.fitting.method import Fitted
from factions.fitting.running import Run
from factions.graph.observed import Observed

# Sample sizes: judgements between noise and the time that they add to a fit.
_CENTRES, _WEDGES, _RING_NODES, _DRAWS = 1000, 4000, 600, 3
_HALVINGS = 6  # of the range of the rewired share, which leaves it within 0.01
# Below these, by judgement, there are too few triangles to make groups, or the groups are of another kind.
_LEAST_CLUSTERING, _LEAST_MODULARITY = 0.02, 0.25
# Clustering over what the groups explain. It was 0.9 to 1.1 for planted groups, the football and political
# blogs networks, and from 1.45 for Watts-Strogatz rings of degree 4 to 10.
_CLEAR_EXCESS = 1.3
# Arcs are not fitted, so they fall a little short. They reached 0.9 to 1 of the modularity of groups fitted to
# rings and geometric graphs, and at most 0.83 for the karate, football, dolphin and blog communities.
_NEARLY = 0.85
_CLOSE_CALL = 0.08  # a judgement: a first draw further than this from the bar decides alone, which saves time


class Wedges(NamedTuple):
    """Pairs of nodes that share a neighbour, and whether each is tied."""

    one: Ints
    other: Ints
    closed: Flags


def _wedges(
    n_nodes: int, sources: Ints, targets: Ints, directed: bool, random: np.random.Generator
) -> Wedges:
    """Of sorted ties, in either direction. Each centre has an equal say, as in mean local clustering."""
    is_centre = np.zeros(n_nodes, bool)
    is_centre[random.choice(n_nodes, min(n_nodes, _CENTRES), replace=False)] = True
    ways = (sources, targets), (targets, sources)
    arcs = [pair_keys(near[is_centre[near]], far[is_centre[near]], n_nodes, True) for near, far in ways]
    centres, neighbours = np.divmod(distinct(np.concatenate(arcs)), n_nodes)
    degrees = np.unique(centres, return_counts=True)[1]
    usable = np.flatnonzero(degrees > 1)
    chosen = random.choice(usable, _WEDGES if len(usable) else 0)
    first = random.integers(degrees[chosen])
    second = (first + random.integers(1, degrees[chosen])) % degrees[chosen]
    one, other = (neighbours[offsets(degrees)[chosen] + place] for place in (first, second))
    keys = pair_keys(sources, targets, n_nodes, True)
    closed = contains(keys, pair_keys(one, other, n_nodes, directed))
    return Wedges(
        one, other, closed | contains(keys, pair_keys(other, one, n_nodes, True)) if directed else closed
    )


def _chances(wedges: Wedges, labels: Ints, degrees: Floats, ends: sparse.csr_array) -> Floats:
    """Of each wedge being closed, in the degree-corrected block model whose cells hold these ends of ties."""
    volumes, squares = np.bincount(labels, degrees), np.bincount(labels, degrees**2)
    row, column = labels[wedges.one], labels[wedges.other]
    mass = volumes[row] * volumes[column] - (row == column) * squares[row]
    return np.asarray(np.minimum(degrees[wedges.one] * degrees[wedges.other] * ends[row, column] / mass, 1))


def _small_world(degrees: Floats, clustering: float, random: np.random.Generator) -> tuple[Ints, float]:
    """The lengths of the ties that stay on the ring, and the share that had to be rewired."""
    n_nodes = len(degrees)
    longest = min(int(degrees.max() ** 2 / (2 * degrees.mean())) + 1, n_nodes // 2)
    # Pairs by their length, going one way round. Those straight across an even ring would come twice.
    steps, sources = np.divmod(np.arange(min(longest * n_nodes, n_nodes * (n_nodes - 1) // 2)), n_nodes)
    lengths = steps + 1
    targets = (sources + lengths) % n_nodes
    reach = degrees[sources] * degrees[targets] / (2 * degrees.mean())
    ties = random.permutation(np.flatnonzero(lengths - random.random(len(lengths)) < reach))
    sources, targets = sources[ties], targets[ties]
    share = step = 0.5
    for _ in range(_HALVINGS):
        moved = round(share * len(ties))
        stubs = random.permutation(np.r_[sources[:moved], targets[:moved]])
        ends = np.r_[stubs[:moved], sources[moved:]], np.r_[stubs[moved:], targets[moved:]]
        keys = distinct(pair_keys(*ends, n_nodes, False)[ends[0] != ends[1]])
        closed = _wedges(n_nodes, *np.divmod(keys, n_nodes), False, random).closed
        step /= 2
        share += step if closed.sum() > clustering * len(closed) else -step
    return lengths[ties], share


def _modularity_of_arcs(
    degrees: Floats, sizes: Ints, clustering: float, random: np.random.Generator
) -> float:
    """A large network's ring is a sample of it: ties are as long, in nodes, as they would be on the whole one."""
    lengths, rewired = _small_world(random.permutation(degrees)[:_RING_NODES], clustering, random)
    # A tie of length l lies inside an arc of s nodes from s - l of its places on the ring.
    longer = np.cumsum(np.bincount(sizes)[::-1])[::-1]
    places = np.append(np.cumsum(longer[::-1])[::-1][1:], 0)
    inside = places[np.minimum(lengths, len(places) - 1)].mean() / sizes.sum()
    return float((1 - rewired) * (inside - np.square(sizes / sizes.sum()).sum()))


def small_world_figures(data: Observed, labels: Ints, random: np.random.Generator) -> dict[str, float] | None:
    """The clustering, the groups' modularity and that of the draws; None unless the draws do as well.

    Weights and direction are set aside. A node at -1 is in a group of the others like it.
    """
    if data.side is not None or not data.n_edges:  # two modes have no triangles
        return None
    wedges = _wedges(data.n_nodes, data.sources, data.targets, data.directed, random)
    seen = data.is_observed(wedges.one, wedges.other) | data.is_observed(wedges.other, wedges.one)
    wedges = Wedges(*(column[seen] for column in wedges))
    if wedges.closed.sum() <= _LEAST_CLUSTERING * len(wedges.closed):
        return None
    data, labels, k = data.undirected(), labels + 1, int(labels.max()) + 2
    degrees = np.bincount(np.r_[data.sources, data.targets], minlength=data.n_nodes).astype(float)
    cells = sparse.csr_array((np.ones(data.n_edges), (labels[data.sources], labels[data.targets])), (k, k))
    modularity = cells.trace() / data.n_edges - np.square(np.bincount(labels, degrees) / degrees.sum()).sum()
    clustering, explained = wedges.closed.mean(), _chances(wedges, labels, degrees, cells + cells.T).mean()
    if modularity < _LEAST_MODULARITY or clustering < _CLEAR_EXCESS * explained:
        return None
    degrees, sizes = degrees[degrees > 0], np.bincount(labels[degrees > 0])
    draws = [_modularity_of_arcs(degrees, sizes, clustering, random)]
    if abs(draws[0] / modularity - _NEARLY) < _CLOSE_CALL:
        draws += [_modularity_of_arcs(degrees, sizes, clustering, random) for _ in range(_DRAWS - 1)]
    drawn = np.mean(draws)
    figures = {"clustering": float(clustering), "modularity": float(modularity), "drawn": float(drawn)}
    return figures if drawn >= _NEARLY * modularity else None


def with_triangle_check(result: Fitted, run: Run) -> Fitted:
    """The `finish` of a method that fits a partition."""
    if result.k < 2:
        return result
    random = np.random.default_rng(run.seed)
    return replace(result, small_world=small_world_figures(result._observed, result._strongest, random))
