"""What every method returns."""

import itertools
import os
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from factions._version import __version__
from factions.base.arrays import Floats, Ints, offsets
from factions.base.errors import InputError
from factions.base.showing import Reportable
from factions.base.words import counted, listed
from factions.graph.graph import Graph
from factions.graph.groupings import Grouped, Grouping
from factions.graph.ids import as_index
from factions.runtime.files import Inputs
from factions.runtime.memory import require_memory

_COMMUNITIES_SHOWN = 10


class Members(NamedTuple):
    """Who belongs where: an entry for each membership, sorted by node and then community."""

    node: Ints
    community: Ints
    value: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Result(Reportable, Grouped):
    """Communities found in a graph. Subclasses say how; their fields are what an archive holds."""

    graph: Graph
    settings: Mapping[str, Any]
    group_names: tuple[Any, ...] | None = field(default=None, kw_only=True)
    version: str = field(default=__version__, kw_only=True)  # of factions, when it made the fit

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", MappingProxyType(dict(self.settings)))
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"settings": dict(self.settings)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Result.__post_init__(self)

    @property
    @abstractmethod
    def _strongest(self) -> Ints:
        """Each node's strongest community, or -1."""

    @abstractmethod
    def _findings(self) -> list[str]:
        """What was fitted and found, a sentence to a line."""

    @abstractmethod
    def _doubts(self) -> list[str]:
        """What a reader should not take for granted."""

    def _figures(self) -> dict[str, Any]:
        """The method's own numbers, for `to_dict`."""
        return {}

    @cached_property
    def _members(self) -> Members:
        return Members(np.arange(self.graph.n_nodes), self._strongest, np.ones(self.graph.n_nodes))

    @property
    def _shares(self) -> Members:
        """Every membership above zero, including those too weak to make a node a member."""
        return self._members

    @cached_property
    def k(self) -> int:
        """The number of communities."""
        return int(self._members.community.max(initial=-1)) + 1

    @property
    def names(self) -> tuple[Any, ...]:
        """A name for each community."""
        return self.group_names or tuple(range(self.k))

    @abstractmethod
    def _reordered(self, order: Ints, names: tuple[Any, ...]) -> Self:
        """The same result, with these of its communities first to last, under these names."""

    def align(self, other: Any) -> Self:
        """The same communities, ordered and named like those of an earlier result or of known groups.

        A community without a counterpart comes after the rest, under a new number.
        """
        from factions.graph.groupings import as_grouping
        from factions.graph.matching import match_successors
        from factions.graph.overlaps import incidence

        earlier = as_grouping(other, "other")
        reference, n_nodes = earlier.on(self.graph.ids), self.graph.n_nodes
        if not len(reference.node):
            raise InputError("There is nothing to align with: it names none of the network's nodes.")
        own = incidence(self._members.node, self._members.community, n_nodes, self.k)
        theirs = incidence(reference.node, reference.group, n_nodes, reference.k)
        partners = match_successors(own, theirs, np.bincount(earlier.group, minlength=earlier.k))
        order, known = (
            np.argsort(np.where(partners < 0, reference.k, partners), kind="stable"),
            reference.names.tolist(),
        )
        # A gap in the earlier numbers is a group that has gone, so it is not filled.
        spare = itertools.count(
            max([reference.k, *(int(name) + 1 for name in map(str, known) if name.isdecimal())])
        )
        return self._reordered(
            order, tuple(known[partner] if partner >= 0 else next(spare) for partner in partners[order])
        )

    @property
    def _grouping(self) -> Grouping:
        members = self._members
        return Grouping(self.graph.ids, *members[:2], as_index(self.names), self._strongest, True)

    @property
    def _inputs(self) -> Inputs:
        return self.graph._inputs

    def _member_lists(self) -> list[list[Any]]:
        members = self._members
        ids = self.graph.ids.take(members.node[np.argsort(members.community, kind="stable")]).tolist()
        bounds = offsets(np.bincount(members.community)).tolist()
        return [ids[bounds[number] : bounds[number + 1]] for number in range(self.k)]

    @cached_property
    def communities(self) -> tuple[frozenset[Any], ...]:
        """Each community's nodes: largest first, unless they were named or aligned."""
        return tuple(map(frozenset, self._member_lists()))

    @property
    def labels(self) -> pd.Series:
        """By node, the position of its strongest community; -1 for none."""
        return pd.Series(self._strongest.astype(np.int64), self.graph.ids.rename("node"), name="community")

    @property
    def membership(self) -> pd.DataFrame:
        """Nodes by communities, in [0, 1]."""
        shape = self.graph.n_nodes, self.k
        require_memory(8.0 * shape[0] * shape[1], "The membership matrix", "Use .to_frame() instead.")
        return pd.DataFrame(
            self._membership_matrix(), self.graph.ids.rename("node"), list(self.names), copy=False
        )

    def _membership_matrix(self) -> Floats:
        matrix, shares = np.zeros((self.graph.n_nodes, self.k)), self._shares
        matrix[shares.node, shares.community] = shares.value
        return matrix

    def to_frame(self) -> pd.DataFrame:
        """A row for each membership: node, community, membership. A node in none has community -1."""
        members, outsiders = self._members, np.flatnonzero(self._strongest < 0)
        nodes = np.concatenate([members.node, outsiders])
        order, names = np.argsort(nodes, kind="stable"), as_index([*self.names, -1])
        return pd.DataFrame(
            {
                "node": self.graph.ids.take(nodes[order]),
                "community": names.take(
                    np.concatenate([members.community, np.full(len(outsiders), -1)])[order]
                ),
                "membership": np.concatenate([members.value, np.zeros(len(outsiders))])[order],
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data: what `--json` prints."""
        graph = self.graph
        facts = {name: getattr(graph, name) for name in ("n_nodes", "n_edges", "directed", "weighted")}
        return {
            "graph": facts | {"notes": list(graph.origin.notes)},
            "settings": dict(self.settings),
            "version": self.version,
            "k": self.k,
            **self._figures(),
            "names": self.names,
            "communities": self._member_lists(),
            "doubts": self._doubts(),
        }

    def _remarks(self) -> list[str]:
        """What the summary says of each community after its size."""
        return [""] * self.k

    def _roster(self) -> list[str]:
        groups = self._member_lists()
        lines = [
            f"{name}: {counted(len(nodes), 'node')}{remark}: {listed(nodes)}"
            for name, nodes, remark in zip(
                self.names, groups[:_COMMUNITIES_SHOWN], self._remarks(), strict=False
            )
        ]
        if rest := groups[_COMMUNITIES_SHOWN:]:
            lines.append(f"and {len(rest):,} more, of up to {counted(max(map(len, rest)), 'node')}.")
        return lines

    def summary(self) -> str:
        """In plain words: what was read, what was fitted, what was found, and what to doubt."""
        sections = [self.graph.summary(), "\n  ".join(self._findings())]
        for title, lines in (("Communities:", self._roster()), ("How far to trust it:", self._doubts())):
            if lines:
                sections.append("\n  ".join([title, *lines]))
        return "\n\n".join(sections)

    def methods(self) -> str:
        """A methods paragraph for a paper, followed by the references that it cites."""
        from factions.archive.paragraph import methods

        return methods(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a lossless archive, which `factions.load` reads."""
        from factions.archive.saving import save

        save(self, path)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a file for other tools. Its extension picks the format."""
        from factions.archive.exporting import export

        export(self, path)

    def __repr__(self) -> str:
        found = counted(self.k, "community", "communities")
        return f"<{type(self).__name__}: {found} among {counted(self.graph.n_nodes, 'node')}>"
