"""Scoring found communities against known ones."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from factions.core import agreement
from factions.core.errors import InputError, one_of
from factions.core.ids import as_index, find
from factions.core.words import counted
from factions.io.groups import read_grouping


@dataclass(frozen=True)
class Scores:
    """1 is perfect agreement. `nmi` and `ari` are None where a node has several groups and no strongest."""

    nmi: float | None
    ari: float | None
    onmi: float
    f1: float
    omega: float
    n_nodes: int
    n_covered: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> str:
        titles = {"nmi": "NMI", "ari": "Adjusted Rand", "onmi": "Overlapping NMI", "f1": "Best-match F1"}
        lines = [
            f"Compared on {counted(self.n_nodes, 'node')}, of which the truth covers {self.n_covered:,}."
        ]
        for name, title in (titles | {"omega": "Omega index"}).items():
            value = getattr(self, name)
            lines.append(
                f"{title:<16} {'undefined for overlapping groups' if value is None else f'{value:.4f}'}"
            )
        return "\n  ".join(lines)


def score(found: Any, truth: Any, *, covered_only: bool | None = None) -> Scores:
    """Compare two groupings: results, mappings from node to group, lists of sets, or files.

    NMI and adjusted Rand use the nodes that the truth covers. For the other scores, a node that labels
    omit is unknown and is left out, while a node that a list of sets omits counts as being in no group.
    `covered_only` overrules that.

    >>> import factions as fx
    >>> fx.score([{1, 2}, {3, 4}], {1: "a", 2: "a", 3: "b"}).nmi
    1.0
    """
    one_of("covered_only", covered_only, (None, True, False))
    ours, theirs = read_grouping(found, "found"), read_grouping(truth, "truth")
    position = find(ours.ids, theirs.ids)
    if len(ours.ids) and len(theirs.ids) and (position < 0).all():
        raise InputError(
            "The truth names none of the nodes that were grouped. Check that both use the same ids."
        )
    # Only a list of sets can have dropped a node; other groupings list the whole network.
    dropped = theirs.ids[(position < 0) & ours.lists_only_members]
    ids = as_index([*ours.ids, *dropped]) if len(dropped) else ours.ids
    covered = np.unique(theirs.on(ids).node)
    if not len(covered):
        raise InputError(
            "The truth puts none of these nodes in a group, so there is nothing to score against."
        )
    if covered_only or (covered_only is None and not theirs.is_cover):
        ids, covered = ids.take(covered), np.arange(len(covered))
    ours, theirs = ours.on(ids), theirs.on(ids)
    nmi = ari = None
    if ours.labels is not None and theirs.labels is not None:
        labels = ours.labels[covered], theirs.labels[covered]
        nmi, ari = agreement.normalised_mutual_information(*labels), agreement.adjusted_rand(*labels)
    covers = [agreement.as_cover(side.node, side.group, len(ids)) for side in (ours, theirs)]
    measures = agreement.overlapping_nmi, agreement.best_match_f1, agreement.omega_index
    onmi, f1, omega = (measure(*covers) for measure in measures)
    return Scores(nmi, ari, onmi, f1, omega, len(ids), len(covered))
