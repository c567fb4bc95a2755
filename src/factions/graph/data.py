"""What a Graph stores and how it is checked, for the code beneath `Graph` that derives one from another."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, frozen
from factions.base.records import Recorded, require, require_numbers, require_positions, require_sorted_pairs
from factions.graph.ids import locate
from factions.graph.notes import Note
from factions.graph.sides import SIDE_NAMES
from factions.graph.unobserved import Unobserved

_TIE_FIELDS = ("sources", "targets", "directed", "weights", "least_weights", "edge_columns", "unobserved")


@dataclass(frozen=True)
class Origin(Recorded):
    """Where a graph came from, and what happened to it on the way."""

    _tag = "origin"

    name: Annotated[str, "name"] = "the network"
    findings: Annotated[tuple[Note, ...], "findings"] = ()
    path: Annotated[str | None, "path"] = None
    weight_column: Annotated[str | None, "weight_column"] = None
    # For each column that cannot serve as a length, the first row that shows why.
    length_faults: Annotated[Mapping[str, str], "length_faults"] = field(default_factory=dict)
    roster_path: Annotated[str | None, "roster_path"] = None
    checksum: Annotated[str | None, "checksum"] = None  # SHA-256 of the file as it lies on disk
    # Those given to `read`, to read it again.
    options: Annotated[Mapping[str, Any], "options"] = field(default_factory=dict)
    stream_paths: Annotated[tuple[str, ...], "stream_paths"] = ()  # the files behind streams that were read
    example: Annotated[str | None, "example"] = None  # the name of a bundled network
    has_roster: Annotated[bool, "has_roster"] = False
    relation_column: Annotated[Any, "relation_column"] = None  # what `Graph.edges` calls the layers
    wave_column: Annotated[Any, "wave_column"] = None  # and the waves, if their column was nothing else

    @property
    def notes(self) -> tuple[str, ...]:
        """The findings as sentences."""
        return tuple(map(str, self.findings))


@dataclass(frozen=True, eq=False)
class Ties(Recorded):
    """The ties of one layer in one wave. Each field means what it does in a Graph."""

    _tag = "ties"

    sources: Annotated[Ints, "sources"]
    targets: Annotated[Ints, "targets"]
    directed: Annotated[bool, "directed"] = False
    weights: Annotated[Floats | None, "weights"] = None
    least_weights: Annotated[Floats | None, "least_weights"] = None
    edge_columns: Annotated[pd.DataFrame | None, "edge_columns"] = None
    unobserved: Annotated[Unobserved, "unobserved"] = field(default_factory=Unobserved)  # in this layer alone
    layer: Annotated[int, "layer"] = 0  # a position among the graph's layers, or 0 if it has none
    wave: Annotated[int, "wave"] = 0  # likewise among its times

    def __post_init__(self) -> None:
        _freeze(self, "sources", "targets", "weights", "least_weights")


def _freeze(record: Recorded, *names: str) -> None:
    for name in names:
        if getattr(record, name) is not None:
            object.__setattr__(record, name, frozen(getattr(record, name)))


@dataclass(frozen=True, eq=False, repr=False)
class GraphData(Recorded):
    ids: Annotated[pd.Index, "ids"]
    sources: Annotated[Ints, "sources"]
    targets: Annotated[Ints, "targets"]
    directed: Annotated[bool, "directed"] = False
    weights: Annotated[Floats | None, "weights"] = None
    # The weight column read as a distance, where repeats make that differ from `weights`.
    least_weights: Annotated[Floats | None, "least_weights"] = None
    edge_columns: Annotated[pd.DataFrame | None, "edge_columns"] = None
    node_columns: Annotated[pd.DataFrame | None, "node_columns"] = None
    unobserved: Annotated[Unobserved, "unobserved"] = field(default_factory=Unobserved)
    known_groups: Annotated[Any, "known_groups"] = None
    origin: Annotated[Origin, "origin"] = field(default_factory=Origin)
    side_of: Annotated[Ints | None, "side_of"] = None  # with two modes, 0 or 1 for each node
    side_names: Annotated[tuple[str, ...], "side_names"] = SIDE_NAMES
    # The ids as they were given, where the sides shared some and `ids` therefore begin with a side's name.
    own_ids: Annotated[pd.Index | None, "own_ids"] = None
    layers: Annotated[tuple[Any, ...], "layers"] = ()
    times: Annotated[tuple[Any, ...] | None, "times"] = None
    parts: Annotated[tuple[Ties, ...], "parts"] = ()  # by layer, then wave; the fields above hold them pooled

    def __post_init__(self) -> None:
        _freeze(self, "sources", "targets", "weights", "least_weights", "side_of")

    def _check(self) -> None:
        n_nodes, side_of, n_waves = self.n_nodes, self.side_of, len(self.times or [None])
        require(n_nodes and len(self.ids.unique()) == n_nodes)
        require(
            self.node_columns is None or len(self.node_columns) == n_nodes or not self.node_columns.shape[1]
        )
        require(len(self.side_names) == len(set(self.side_names)) == 2)
        require(self.own_ids is None or (side_of is not None and len(self.own_ids) == n_nodes))
        if side_of is not None:
            require(side_of.dtype == np.int8 and side_of.shape == (n_nodes,) and not (side_of >> 1).any())
        require(bool(self.parts) == bool(self.layers or self.times))
        if self.parts:
            require({part.layer for part in self.parts} == set(range(len(set(self.layers)) or 1)))
            require({part.wave for part in self.parts} == set(range(n_waves)))
        for ties in (self._pooled, *self.parts):
            self._check_ties(ties)

    def _check_ties(self, ties: Ties) -> None:
        sources, targets, n_edges, columns = ties.sources, ties.targets, len(ties.sources), ties.edge_columns
        require_positions(sources, n_edges, self.n_nodes)
        require_positions(targets, n_edges, self.n_nodes)
        require((sources != targets if ties.directed else sources < targets).all())
        require(self.side_of is None or (self.side_of[sources] != self.side_of[targets]).all())
        require_sorted_pairs(sources, targets, self.n_nodes)
        require_numbers(ties.weights, (n_edges,))
        require_numbers(ties.least_weights, (n_edges,))
        require(columns is None or len(columns) == n_edges or not columns.shape[1])
        if unobserved := ties.unobserved:
            ends = (end for pair in unobserved.pairs for end in pair)
            locate(self.ids, [*unobserved.nodes, *unobserved.senders, *ends], "unobserved")

    @property
    def _pooled(self) -> Ties:
        return Ties(**{name: getattr(self, name) for name in _TIE_FIELDS})

    def _with_ties(self, ties: Ties, **changes: Any) -> Self:
        return replace(self, **{name: getattr(ties, name) for name in _TIE_FIELDS} | changes)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, isolated ones included.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").n_nodes
        7
        """
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        """The number of edges. A mutual pair of a directed network counts twice.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").n_edges
        9
        """
        return len(self.sources)

    @property
    def weighted(self) -> bool:
        """Whether the edges have weights.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").weighted
        False
        """
        return self.weights is not None

    @cached_property
    def degrees(self) -> Ints:
        """The number of edges at each node, in either direction, in the order of `nodes`.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").degrees.tolist()
        [2, 3, 2, 4, 2, 3, 2]
        """
        n = self.n_nodes
        return frozen(np.bincount(self.sources, minlength=n) + np.bincount(self.targets, minlength=n))

    @cached_property
    def components(self) -> Ints:
        """The number of each node's connected component, ignoring direction.

        Examples
        --------
        >>> import factions as fx
        >>> fx.read([("a", "b"), ("c", "d")]).components.tolist()
        [0, 0, 1, 1]
        """
        from scipy.sparse import csgraph, csr_array

        starts = np.searchsorted(self.sources, np.arange(self.n_nodes + 1, dtype=self.sources.dtype))
        ties = np.ones(self.n_edges), self.targets.astype(np.int32), starts.astype(np.int32)
        return frozen(
            csgraph.connected_components(csr_array(ties, (self.n_nodes,) * 2), connection="weak")[1]
        )
