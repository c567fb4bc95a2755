"""A grouping that was assessed, as a result, so that it is drawn and tabulated like one."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from factions.base.arrays import Ints
from factions.display.drawing.groups import groups_of
from factions.evaluate.assessing import Assessment
from factions.fitting.result import Members, Result


@dataclass(frozen=True, eq=False, repr=False)
class StatedGroups(Result):
    group_of: Ints  # -1 for a node without a label

    @property
    def _strongest(self) -> Ints:
        return self.group_of

    @property
    def _members(self) -> Members:
        nodes = np.flatnonzero(self.group_of >= 0)
        return Members(nodes, self.group_of[nodes], np.ones(len(nodes)))

    def _findings(self) -> list[str]:
        return []

    def _doubts(self) -> list[str]:
        return []

    def _reordered(self, order: Ints, names: tuple[Any, ...]) -> Self:
        return replace(self, group_of=np.append(np.argsort(order), -1)[self.group_of], group_names=names)


def stated_groups(assessment: Assessment) -> StatedGroups:
    groups = groups_of(assessment)
    return StatedGroups(groups.graph, {"method": "assess"}, groups.strongest, group_names=groups.names)
