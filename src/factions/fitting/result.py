"""What every method returns."""

import itertools
import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from factions._version import __version__
from factions.base.arrays import Flags, Floats, Ints, contains, offsets
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError
from factions.base.glossary import explained
from factions.base.records import Recorded, require
from factions.base.seam import above
from factions.base.showing import Reportable
from factions.base.words import counted, listed
from factions.fitting.dendrogram import Dendrogram
from factions.fitting.options import GroupCount, Options
from factions.fitting.overview import overview
from factions.graph.graph import Graph
from factions.graph.groupings import Grouped, Grouping
from factions.graph.ids import as_index
from factions.graph.layers import pooling
from factions.graph.matching import match_successors
from factions.graph.overlaps import incidence
from factions.io.groups import read_grouping
from factions.runtime.files import Inputs
from factions.runtime.memory import require_memory

_COMMUNITIES_SHOWN = 10  # so that a summary fits on a screen


Meaning = Literal["whole", "probability", "mix", "strength"]


class Members(NamedTuple):
    """Who belongs where: an entry for each membership, sorted by node and then community."""

    node: Ints
    community: Ints
    value: Floats


def only_value(k: GroupCount) -> int | None:
    if isinstance(k, tuple):
        return sum(k)
    return k if isinstance(k, int) else k[0] if isinstance(k, range) and len(k) == 1 else None


def range_in_words(k: GroupCount) -> str:
    if not isinstance(k, range):
        return ""
    return f" from {min(k)} to {max(k)}" + (f" in steps of {abs(k.step)}" if abs(k.step) > 1 else "")


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Reportable, Grouped, Recorded):
    """Communities found in a graph: what every method returns. It is immutable.

    Print it for a summary. `communities`, `labels` and `to_frame` give the groups.

    Attributes
    ----------
    $result_attributes

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.sbm(fx.example("karate"), k=2)
    >>> isinstance(result, fx.Result), result.k, len(result.labels)
    (True, 2, 34)
    """

    _tag = "result"
    _references: ClassVar[Mapping[str, str]] = {}  # what `_account` may cite, by the words that cite it
    # What a membership below 1 means, if there can be one.
    _membership_is: ClassVar[Meaning] = "whole"
    _called: ClassVar[tuple[str, str]] = "community", "communities"  # what a summary calls one, and several

    graph: Annotated[Graph, "graph"]
    options: Options
    seed: Annotated[int, "seed"]
    group_names: Annotated[tuple[Any, ...] | None, "group_names"] = None
    group_numbers: Annotated[tuple[int, ...] | None, "group_numbers"] = None
    next_number: Annotated[int, "next_number"] = 0
    version: Annotated[str, "version"] = __version__
    timed_out: Annotated[bool, "timed_out"] = False
    input_paths: Annotated[tuple[str, ...], "input_paths"] = ()

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Result.__post_init__(self)

    def _record(self) -> dict[str, Any]:
        return {"method": self.options.method, "options": dict(vars(self.options))} | super()._record()

    def _check(self) -> None:
        require(self.seed >= 0 and 0 <= self.next_number <= 2**31)
        for attributes in self.options.attribute_sets.values():
            require(attributes.entries[0].n_nodes == self.graph.n_nodes)
        require(self.group_names is None or len(set(self.names)) == len(self.names) == self.k)
        if self.group_numbers is not None:
            require(len(self.group_numbers) == len(set(self.group_numbers)) == len(self.group_names or ()))
            require(all(0 <= number < 2**31 for number in self.group_numbers))

    @property
    def settings(self) -> Mapping[str, Any]:
        """A read-only mapping of the method's name, its options and the seed."""
        return MappingProxyType({"method": self.options.method, **vars(self.options), "seed": self.seed})

    @property
    def _inputs(self) -> Inputs:
        return self.graph._inputs | Inputs(self.input_paths)

    def _also_from(self, inputs: Inputs) -> Self:
        known = self._inputs.paths
        new = tuple(path for path in inputs.paths if path not in known)
        return replace(self, input_paths=self.input_paths + new) if new else self

    def _cut_short(self) -> Self:
        return replace(self, timed_out=True)

    def _options_to_repeat(self, graph: Graph) -> Options:
        """Those that would find as many groups again, in this graph or a thinned copy of it."""
        return self.options

    def _adjustments(self) -> dict[str, Any]:
        """The cut or threshold that a command must give to arrive at this result."""
        return {}

    @abstractmethod
    def _account(self) -> Iterator[str]:
        """The method's sentences in the methods paragraph."""

    @property
    def _keeps_layers(self) -> bool:
        """Whether the method fitted each layer apart."""
        return False

    def _pooling(self) -> list[str]:
        return pooling(self.graph, self._keeps_layers)

    def _facts(self) -> list[tuple[str, str]]:
        """Figures for the head of a report, by title."""
        return []

    def _block_figure(self) -> tuple[Floats, str] | None:
        """A value for each pair of groups, NaN if there is none, and what it measures."""
        return None

    def _layer_figures(self) -> dict[Any, tuple[Floats, str]]:
        """The same for each layer that was fitted apart."""
        return {}

    @property
    def _ties_leave_groups(self) -> bool:
        """Whether its groups are tied elsewhere, so that a layout would hide them."""
        return False

    @property
    def _levels(self) -> list[Ints]:
        """If it has a hierarchy: for each level, finest first, each node's group or -1."""
        return []

    @property
    def _dendrogram(self) -> Dendrogram | None:
        return None

    @property
    @abstractmethod
    def _strongest(self) -> Ints:
        """Each node's strongest community, or -1."""

    def _answer(self) -> list[str]:
        """What was found, in everyday words and with no figure that needs explaining. Its first line stands alone."""
        return [f"Found {counted(self.k, *self._called)}."]

    def _lead(self) -> list[str]:
        """How a summary, a report and a notebook's view all begin."""
        sizes = np.bincount(self._members.community)
        return [*self._answer(), *overview(self.graph, self._strongest, sizes, *self._called)]

    @abstractmethod
    def _findings(self) -> list[str]:
        """What was fitted, and the figures behind the answer, a sentence to a line."""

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

    @property
    def _are_members(self) -> Flags:
        """Which of the shares make their node a member."""
        members, (node, group, _) = self._members, self._shares
        return contains(members.node * self.k + members.community, node * self.k + group)

    @property
    def _share_intervals(self) -> tuple[Floats, Floats] | None:
        """If the method has them: the low and high ends of a 90% interval for each of `_shares`."""
        return None

    def _interval_doubts(self) -> list[str]:
        """What those intervals warn of. `_doubts` has it too where they are quick to work out."""
        return []

    @cached_property
    def k(self) -> int:
        """The number of communities, an int."""
        return int(self._members.community.max(initial=-1)) + 1

    @property
    def names(self) -> tuple[Any, ...]:
        """A tuple with a name for each community: from a prior or an alignment, or else its number."""
        return self.group_names or tuple(range(self.k))

    @property
    def _numbers(self) -> Ints:
        """Each community's value in `.labels`, which also picks its colour."""
        return np.arange(self.k) if self.group_numbers is None else np.array(self.group_numbers, np.int64)

    def _as_labels(self, positions: Ints) -> Ints:
        return np.append(self._numbers, -1)[positions]

    @abstractmethod
    def _reordered(self, order: Ints) -> Self:
        """The same result, with these of its communities first to last."""

    def align(self, other: Any) -> Self:
        """Give the communities the order, labels, names and colours of the groups that they overlap most.

        A community without a counterpart comes after the rest, under a new number.

        Parameters
        ----------
        other : Result, mapping, list of sets or path
            An earlier result, in memory or saved, or known groups.

        Returns
        -------
        Result
            A copy of the same class, with the same communities.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> result.align(result.graph.truth).names
        ('Mr. Hi', 'Officer')
        """
        earlier = read_grouping(other, "other")
        reference, n_nodes = earlier.on(self.graph.ids), self.graph.n_nodes
        if not len(reference.node):
            raise InputError("There is nothing to align with: it names none of the network's nodes.")
        own = incidence(self._members.node, self._members.community, n_nodes, self.k)
        theirs = incidence(reference.node, reference.group, n_nodes, reference.k)
        partners = match_successors(own, theirs, np.bincount(earlier.group, minlength=earlier.k))
        order = np.argsort(np.where(partners < 0, reference.k, partners), kind="stable")

        def inherited(known: list[Any]) -> tuple[Any, ...]:
            """A gap in the earlier numbers is a group that has gone, so it is not filled."""
            spare = itertools.count(
                max(
                    [
                        len(known),
                        earlier.next_number,
                        *(int(text) + 1 for text in map(str, known) if text.isdecimal()),
                    ]
                )
            )
            return tuple(known[partner] if partner >= 0 else next(spare) for partner in partners[order])

        numbers = np.arange(earlier.k) if earlier.numbers is None else earlier.numbers
        is_numbered = list(map(str, numbers)) == list(map(str, earlier.names))  # a file gives numbers as text
        names = inherited(
            (numbers if is_numbered and earlier.numbers is not None else earlier.names).tolist()
        )
        aligned = replace(
            self._reordered(order),
            group_names=names,
            group_numbers=inherited(numbers.tolist()),
            next_number=max(earlier.next_number, int(numbers.max()) + 1),
        )
        return aligned._also_from(earlier.inputs)

    @property
    def _grouping(self) -> Grouping:
        groups = *self._members[:2], as_index(self.names), self._strongest
        return Grouping(
            self.graph.ids,
            *groups,
            is_cover=True,
            inputs=self._inputs,
            numbers=self._numbers,
            next_number=self.next_number,
        )

    @cached_property
    def _ties_inside(self) -> Floats:
        """For each membership, the node's ties to other members."""
        graph, (node, community, _) = self.graph, self._members
        if len(node) == np.count_nonzero(self._strongest >= 0):  # no overlap, so no product is needed
            is_inner = self._strongest[graph.sources] == self._strongest[graph.targets]
            return np.asarray(
                sum(np.bincount(end, is_inner, graph.n_nodes)[node] for end in (graph.sources, graph.targets))
            )
        ties = sparse.csr_array(
            (np.ones(graph.n_edges), (graph.sources, graph.targets)), (graph.n_nodes,) * 2
        )
        return np.asarray(
            ((ties + ties.T) @ incidence(node, community, graph.n_nodes, self.k))[node, community]
        )

    @cached_property
    def _by_centrality(self) -> Ints:
        """The memberships by community, and then by most ties inside times membership, or else most ties."""
        node, community, value = self._members
        return np.lexsort((-self.graph.degrees[node] * value, -self._ties_inside * value, community))

    def _member_lists(self, order: Ints | None = None) -> list[list[Any]]:
        members = self._members
        ids = self.graph.ids.take(
            members.node[np.argsort(members.community, kind="stable") if order is None else order]
        ).tolist()
        bounds = offsets(np.bincount(members.community)).tolist()
        return [ids[bounds[number] : bounds[number + 1]] for number in range(self.k)]

    @cached_property
    def communities(self) -> tuple[frozenset[Any], ...]:
        """A tuple with a frozenset of node ids for each community: largest first, unless named or aligned."""
        return tuple(map(frozenset, self._member_lists()))

    @property
    def labels(self) -> pd.Series:
        """A Series by node: the number of its strongest community, or -1 for none."""
        return pd.Series(self._as_labels(self._strongest), self.graph.ids.rename("node"), name="community")

    @property
    def unassigned(self) -> tuple[Any, ...]:
        """A tuple of the nodes in no community."""
        return tuple(self.graph.ids[self._strongest < 0].tolist())

    @property
    def membership(self) -> pd.DataFrame:
        """A DataFrame of nodes by communities, in [0, 1]. It is refused if it cannot fit in memory."""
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
        """List the memberships in a long table, which is cheap at any size.

        Returns
        -------
        pandas.DataFrame
            A row for each membership: `node`, `community` (its name) and `membership`. A node in no
            community has one row, with community -1. With two modes, `side` follows, and then the node's
            own `id` if the sides share some.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> list(result.to_frame())
        ['node', 'community', 'membership']
        """
        members, outsiders = self._members, np.flatnonzero(self._strongest < 0)
        nodes = np.concatenate([members.node, outsiders])
        order, names = np.argsort(nodes, kind="stable"), as_index([*self.names, -1])
        table = self.graph._node_table(nodes[order])
        table.insert(1, "community", names.take(np.r_[members.community, np.full(len(outsiders), -1)][order]))
        table.insert(2, "membership", np.r_[members.value, np.zeros(len(outsiders))][order])
        return table

    def _table_for_file(self, name: str, **options: Any) -> pd.DataFrame:
        """One of the result's tables, in which an index of nodes becomes the columns that name them."""
        table = found(**options) if callable(found := getattr(self, name)) else found
        if table.index.name != "node":
            return table
        nodes = slice(None) if table.index.equals(self.graph.ids) else self.graph.ids.get_indexer(table.index)
        return pd.concat([self.graph._node_table(nodes), table.reset_index(drop=True)], axis=1)

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain data: what `--json` prints.

        Returns
        -------
        dict
            The keys graph, settings, version, k, names, communities and doubts, and the method's own figures.
            With two modes, "nodes" lists each node with its side, as `to_frame` does.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> result.to_dict()["graph"]["n_edges"]
        78
        """
        graph = self.graph
        facts = {name: getattr(graph, name) for name in ("n_nodes", "n_edges", "directed", "weighted")}
        named = {name: attributes.names for name, attributes in self.options.attribute_sets.items()}
        return {
            "graph": facts | {"notes": list(graph.origin.notes)},
            "settings": {**self.settings, **named},
            "version": self.version,
            "k": self.k,
            **self._figures(),
            "names": self.names,
            "communities": self._member_lists(),
            "doubts": self._doubts(),
        } | ({} if graph.side_of is None else {"nodes": graph._node_table().to_dict("records")})

    def _remarks(self) -> list[str]:
        """What the summary says of each community after its size."""
        return [""] * self.k

    def _roster(self) -> list[str]:
        groups = self._member_lists(self._by_centrality)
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
        """Give the answer in everyday words, then the groups, what to doubt, the figures and what was read.

        Returns
        -------
        str
            Several lines, which `print(result)` also shows.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> "Communities:" in result.summary()
        True
        """
        answer, *more = self._lead()
        doubts, findings = explained(self._doubts(), [*self._findings(), *self._pooling()])
        sections = {
            "Communities:": self._roster(),
            "How far to trust it:": doubts,
            "How it was found:": findings,
        }
        parts = [[answer, *more], *([title, *lines] for title, lines in sections.items() if lines)]
        return "\n\n".join([*map("\n  ".join, parts), self.graph.summary()])

    def methods(self) -> str:
        """Write a methods paragraph for a paper.

        Returns
        -------
        str
            The data, the method and its settings, followed by the references that it cites.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> "34 nodes" in result.methods()
        True
        """
        return str(above("archive.paragraph:methods")(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an archive of the whole result, with its graph and settings, which `factions.load` reads.

        Parameters
        ----------
        path : path
            Where to write it, by custom with the extension .factions. It is written whole or not at all.

        Examples
        --------
        >>> import factions as fx
        >>> import pathlib, tempfile
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.save(pathlib.Path(folder, "club.factions"))
        """
        above("archive.saving:save")(self, path)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a file for other tools, whole or not at all, and never over an input.

        Parameters
        ----------
        path : path
            Its extension picks the format: .csv, .tsv, .parquet or .xlsx for the table of `to_frame`;
            .graphml or .gexf for the network with its memberships; .txt or .cmty for a community to a line;
            .json for `to_dict`; .factions for the archive.

        Examples
        --------
        >>> import factions as fx
        >>> import pathlib, tempfile
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.export(path := pathlib.Path(folder, "groups.txt"))
        ...     len(path.read_text().splitlines())
        2
        """
        above("archive.exporting:export")(self, path)

    def __repr__(self) -> str:
        found = counted(self.k, "community", "communities")
        return f"<{type(self).__name__}: {found} among {counted(self.graph.n_nodes, 'node')}>"
