"""Groups to start from: the communities of runs of waves, pooled."""

import numpy as np

from factions.base.arrays import Ints
from factions.evaluate.tracking.waves import Waves
from factions.fitting.multilevel.network import new_search, placeable
from factions.fitting.multilevel.scales import SPECTRAL_WIDTH, n_groups
from factions.graph.subsets import among
from factions.runtime.tasks import Shared


def _with_count(labels: Ints, allowed: range, nodes: Ints) -> Ints:
    """If the ties give too many groups, the smallest join up; if too few among these nodes, single ones part."""
    rank = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    labels = np.minimum(rank[labels], allowed[-1] - 1)
    groups, firsts = np.unique(labels[nodes], return_index=True)
    spare = np.delete(nodes, firsts)[: max(allowed[0] - len(groups), 0)]
    labels[spare] = np.setdiff1d(np.arange(allowed[-1]), groups)[: len(spare)]
    return labels


def window_groups(
    shared: Shared[tuple[Waves, range | None]], job: tuple[range, np.random.Generator]
) -> tuple[Ints, bool]:
    """A group for every node, and whether this window shows them clearly by itself."""
    (waves, allowed), (window, random) = shared.value, job
    ties, labels, is_sound = waves.pooled(window), np.zeros(waves.n_nodes, np.int64), False
    if (placed := placeable(ties, 1)).any():
        search, fewest = new_search(among(ties, placed)), allowed[0] if allowed else 1
        fine = search.first_groups(random, 0, min(fewest, int(placed.sum())))
        found = [search.shortest(fine, random)]
        is_sound = search.is_sound(found[0])
        if not is_sound and fewest <= SPECTRAL_WIDTH:
            # Groups too faint to pay in this window may still pay with the help of the others.
            found = [groups for groups in found if search.gain(groups) > search.floor[0] + 1e-6]
            found += [search.first_groups(random, 1), search.spectral_groups(random, allowed or range(2, 4))]
        if allowed is not None:
            found = [groups if n_groups(groups) >= fewest else fine for groups in found]
            counts = [min(n_groups(groups), allowed[-1]) for groups in found]
            found = [
                search.polished(search.settled(groups, count), random, count)
                for groups, count in zip(found, counts, strict=True)
            ]
        best = max(found, key=search.gain)
        labels[:], labels[placed] = np.bincount(best).argmax(), best
    if allowed is not None:
        is_present = waves.is_present[:, window]
        labels = _with_count(labels, allowed, np.flatnonzero(is_present[:, is_present.sum(axis=0).argmax()]))
    return labels, is_sound
