"""A grouping that was assessed, or a level of a hierarchy, as a result, so that it is drawn and tabulated like one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from factions.base.arrays import Ints
from factions.display.drawing.groups import groups_of
from factions.evaluate.assessing import Assessment
from factions.fitting.options import Options
from factions.fitting.result import Members, Result
from factions.graph.graph import Graph


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StatedGroups(Result):
    group_of: Ints  # -1 for a node without a label

    _called = "group", "groups"

    @property
    def _strongest(self) -> Ints:
        return self.group_of

    @property
    def _members(self) -> Members:
        nodes = np.flatnonzero(self.group_of >= 0)
        return Members(nodes, self.group_of[nodes], np.ones(len(nodes)))

    def _findings(self) -> list[str]:
        return []

    def _account(self) -> Iterator[str]:
        yield from ()

    def _doubts(self) -> list[str]:
        return []

    def _reordered(self, order: Ints) -> Self:
        return replace(self, group_of=np.append(np.argsort(order), -1)[self.group_of])


def labelled(graph: Graph, labels: Ints, names: tuple[Any, ...] | None = None) -> StatedGroups:
    return StatedGroups(graph=graph, options=Options(), seed=0, group_of=labels, group_names=names)


def stated_groups(assessment: Assessment) -> StatedGroups:
    groups = groups_of(assessment)
    return labelled(groups.graph, groups.strongest, groups.names)
