"""Ways to cut every group in two at once. Merging the halves again then shows in which waves each cut pays."""

from collections.abc import Iterator

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.evaluate.tracking.lineage import commonest
from factions.evaluate.tracking.merging import choice_nats, surplus
from factions.evaluate.tracking.waves import Sheet, Waves, labels_before
from factions.runtime.scope import check_for_stop

# Chebyshev's recurrence damps all eigenvalues below the first number. In so many steps, one that stands a tenth
# above the noise gains a factor of about 20 on it.
_DAMPED_BELOW, _STEPS = 0.3, 36
_FEWEST_INHERITED = 3  # nodes that move together; fewer could not pay for a group


def _halves(waves: Waves, sheets: list[Sheet], group: Ints, k: int, start: Floats) -> tuple[Flags, Floats]:
    """By the leading eigenvector of each group's own modularity matrix; and the nats that each cut saves."""
    ties = waves.matrix(sheets)
    ties = ties + ties.T
    degree = ties.sum(axis=1)
    volume = np.maximum(np.bincount(group, degree, k), 1e-9)
    scale = 1 / (degree + (volume / np.maximum(np.bincount(group, degree > 0, k), 1))[group] / 2)
    earlier, vector = np.zeros(len(group)), start * (degree > 0)
    for _ in range(_STEPS):
        check_for_stop()
        spread = (
            ties @ vector.astype(np.float32)
            - degree * (np.bincount(group, degree * vector, k) / volume)[group]
        )
        shifted = (2 * scale * spread + (1 - _DAMPED_BELOW) * vector) / (1 + _DAMPED_BELOW)
        earlier, vector = vector, 2 * shifted - earlier
    half = vector > 0
    inside = np.bincount(group, half * (ties @ half.astype(np.float32)), k)
    reach = np.bincount(group, half * degree, k)
    across, chance = reach - inside, reach * (volume - reach) / volume
    saved = surplus(across, chance) + surplus(volume / 2 - across, volume / 2 - chance)
    cost = choice_nats(np.bincount(group, half, k), np.bincount(group, ~half & (degree > 0), k))
    return half, np.where(across < chance, saved - cost, -np.inf)


def spectral_cuts(waves: Waves, labels: Ints, counts: list[int], random: np.random.Generator) -> Flags:
    """By cell, its half. Each group is cut as the window of waves has it in which a cut saves most."""
    k = int(labels.max()) + 1
    best, cut = np.full(k, -np.inf), np.zeros(labels.shape, bool)
    for window in (window for count in counts for window in waves.windows(count)):
        group, sheets = commonest(labels[:, window]), []
        for sheet in waves.during(window):
            own = np.where(labels[:, sheet.wave] == group, group, -1)
            first = own[sheet.sources]
            inner = (first >= 0) & (first == own[sheet.targets]) & (waves.signs[sheet.channel] > 0)
            sheets.append(Sheet(sheet.wave, sheet.channel, *(column[inner] for column in sheet[2:])))
        half, saved = _halves(waves, sheets, np.maximum(group, 0), k, random.standard_normal(len(group)))
        is_better, best = np.append(saved > best, False), np.maximum(saved, best)
        if is_better.any():
            cut = np.where(is_better[labels], half[:, None] & (labels == group[:, None]), cut)
    return cut


def _inflows(labels: Ints, rank: int) -> Flags:
    """By cell: in each group, from their arrival on, the nodes of the one that sent it most at once, or next most."""
    k, before = int(labels.max()) + 1, labels_before(labels)
    nodes, waves = np.nonzero((labels >= 0) & (before >= 0) & (labels != before))
    flows = (waves * k + before[nodes, waves]) * k + labels[nodes, waves]
    flows, counts = np.unique(flows, return_counts=True)
    flows = flows[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= _FEWEST_INHERITED)]]
    for _ in range(rank):
        flows = np.delete(flows, np.unique(flows % k, return_index=True)[1])
    groups, largest = np.unique(flows % k, return_index=True)
    arrival, source = np.full(k + 1, labels.shape[1] - 1), np.full(k + 1, k)
    arrival[groups], source[groups] = np.divmod(flows[largest] // k, k)
    came_from = np.take_along_axis(before, arrival[labels], axis=1)
    return np.asarray((came_from == source[labels]) & (np.arange(labels.shape[1]) >= arrival[labels]))


def inherited_cuts(labels: Ints, n_ranks: int) -> Iterator[Flags]:
    """The cuts that would date a merge later or a split earlier, or undo it. The other waves make them cheap."""
    for rank in range(n_ranks):
        yield from filter(np.any, (_inflows(labels, rank), _inflows(labels[:, ::-1], rank)[:, ::-1]))
