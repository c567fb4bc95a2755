"""A graph, a result or an assessment, as the groups to colour it by."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from factions.base.arrays import Flags, Floats, Ints, offsets
from factions.display.drawing.style import name_ticks, rectangles
from factions.display.palette import NO_GROUP, group_colours
from factions.evaluate.assessing import Assessment
from factions.fitting.result import Members, Result
from factions.graph.graph import Graph

_MOST_SHARES = 1_000_000
_MOST_INTERVALS = 50_000  # they take about a sweep of the fit, and no more could be told apart
AS_GOOD_AS_ZERO = 0.01


@dataclass(frozen=True)
class Groups:
    graph: Graph
    names: tuple[Any, ...]
    numbers: Ints  # their labels, which pick their colours
    strongest: Ints  # -1 for none
    members: Members
    shares: Members  # what pies and bars show
    fit: Result | None = None

    @property
    def k(self) -> int:
        return len(self.names)

    @cached_property
    def colours(self) -> Floats:
        """RGBA by group. The last row, which -1 picks, is for no group."""
        return np.asarray(to_rgba_array([*group_colours(self.numbers), NO_GROUP]))

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.members.community, minlength=self.k)

    @cached_property
    def intervals(self) -> tuple[Floats, Floats] | None:
        """The low and high end of each share's 90% interval, if the fit has them and they are few enough."""
        is_small = self.graph.n_nodes * self.k <= _MOST_INTERVALS
        return (
            self.fit._share_intervals if self.fit and is_small and not omits_small_shares(self.fit) else None
        )

    @cached_property
    def may_be_zero(self) -> Flags:
        """By share: whether it is large enough to see, and yet its interval starts at about zero."""
        if self.intervals is None:
            return np.zeros(len(self.shares.node), bool)
        return (self.intervals[0] < AS_GOOD_AS_ZERO) & (self.shares.value >= AS_GOOD_AS_ZERO)

    def order(self, within: Floats) -> Ints:
        """Nodes by strongest group, those in none last, and then by falling `within`."""
        return np.lexsort((-within, self.strongest % (self.k + 1)))

    def strip(self, ax: Axes, side: str, ordered: Ints, room: float, thickness: float) -> None:
        """Along an axis with a unit for each entry of `ordered`: a band of the groups' colours, and their names."""
        counts = np.bincount(ordered % (self.k + 1), minlength=self.k + 1)
        used, bounds = np.flatnonzero(counts), offsets(counts[counts > 0])
        near, far = np.full(len(used), -0.25 * thickness), np.full(len(used), -1.25 * thickness)
        corners = rectangles(bounds[:-1], bounds[1:], near, far)
        band = PolyCollection(corners if side == "x" else corners[..., ::-1], fc=self.colours[used], lw=0)
        ax.add_collection(band, autolim=False)
        names = [*self.names, "none"]
        name_ticks(ax, side, (bounds[:-1] + bounds[1:]) / 2, [names[at] for at in used], len(ordered), room)


def negative_ties(graph: Graph) -> Flags:
    return np.zeros(graph.n_edges, bool) if graph.weights is None else graph.weights < 0


def is_signed(graph: Graph) -> bool:
    """Also if pooling its layers or waves cancels every negative tie."""
    return any(
        ties.weights is not None and (ties.weights < 0).any() for ties in graph.parts or [graph._pooled]
    )


def has_shares(result: Result) -> bool:
    """Whether each node's memberships sum to one, so that the small ones mean something too."""
    return result._membership_is in ("probability", "mix")


def omits_small_shares(result: Result) -> bool:
    """A mix has a share for every node and role, which can be too many to list. A triangle needs its three."""
    is_dense = result._membership_is == "mix" and result.k > 3
    return is_dense and result.graph.n_nodes * result.k > _MOST_SHARES


def groups_of(subject: Graph | Result | Assessment) -> Groups:
    if isinstance(subject, Result):
        shares = (
            subject._shares if has_shares(subject) and not omits_small_shares(subject) else subject._members
        )
        return Groups(
            subject.graph,
            subject.names,
            subject._numbers,
            subject._strongest,
            subject._members,
            shares,
            subject,
        )
    graph, names = (subject, ()) if isinstance(subject, Graph) else (subject._ties.graph, subject.names)
    labels = np.full(graph.n_nodes, -1)
    if isinstance(subject, Assessment):
        labels[subject._ties.kept] = subject._labels
    nodes = np.flatnonzero(labels >= 0)
    members = Members(nodes, labels[nodes], np.ones(len(nodes)))
    return Groups(graph, names, np.arange(len(names)), labels, members, members)


def stacked(nodes: Ints, values: Floats) -> Floats:
    """Where each value starts, when those of a node, which lie together, are laid end to end."""
    before = np.cumsum(values) - values
    return np.asarray(before - before[np.searchsorted(nodes, nodes)])
