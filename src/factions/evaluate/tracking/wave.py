"""One wave of a tracking, as an ordinary result."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.base.words import counted, shown
from factions.fitting.options import Options
from factions.fitting.result import Members, Result


@dataclass(frozen=True, kw_only=True)
class WaveOptions(Options):
    method, title = "track", "tracked wave"


def _refuse(action: str) -> NoReturn:
    raise InputError(f"A wave's groups rest on all the waves, so call {action} on the whole tracking.")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Wave(Result):
    """Its groups have the tracking's numbers, and so its colours."""

    _membership_is = "probability"
    _called = "group", "groups"

    time: Any
    group_of: Ints
    confidence: Floats
    paragraph: str  # the methods of the whole tracking

    @property
    def _strongest(self) -> Ints:
        return self.group_of

    @cached_property
    def _members(self) -> Members:
        nodes = np.flatnonzero(self.group_of >= 0)
        return Members(nodes, self.group_of[nodes], self.confidence[nodes])

    def _reordered(self, order: Ints) -> Self:
        return replace(self, group_of=np.append(np.argsort(order), -1)[self.group_of])

    def _findings(self) -> list[str]:
        return []

    def _answer(self) -> list[str]:
        found = counted(self.k, "group")
        return [f"Wave {shown(self.time)} has {found}, found with the help of the other waves."]

    def _doubts(self) -> list[str]:
        absent = int((self.group_of < 0).sum())
        return [f"No group is given for the {counted(absent, 'node')} without a tie in this wave."] * (
            absent > 0
        )

    def _account(self) -> Iterator[str]:
        yield self.paragraph.partition("\n")[0]

    def _record(self) -> dict[str, Any]:
        _refuse("save")

    def methods(self) -> str:
        return self.paragraph

    def report(self, path: str | os.PathLike[str]) -> None:
        _refuse("report")
