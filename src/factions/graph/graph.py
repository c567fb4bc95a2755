"""The network that every method takes."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, frozen
from factions.base.errors import InputError
from factions.base.records import Recorded, require, require_numbers, require_positions, require_sorted_pairs
from factions.base.seam import above
from factions.base.showing import Plottable
from factions.base.words import counted, listed, shown
from factions.graph.ids import find_lookalikes, locate
from factions.graph.unobserved import Unobserved
from factions.runtime.files import Inputs


@dataclass(frozen=True)
class Origin(Recorded):
    """Where a graph came from, and what happened to it on the way."""

    _tag = "origin"

    name: Annotated[str, "name"] = "the network"
    notes: Annotated[tuple[str, ...], "notes"] = ()
    path: Annotated[str | None, "path"] = None
    weight_column: Annotated[str | None, "weight_column"] = None
    # For each column that cannot serve as a length, the first row that shows why.
    length_faults: Annotated[Mapping[str, str], "length_faults"] = field(default_factory=dict)
    roster_path: Annotated[str | None, "roster_path"] = None
    checksum: Annotated[str | None, "checksum"] = None  # SHA-256 of the file as it lies on disk
    options: Annotated[Mapping[str, Any], "options"] = field(
        default_factory=dict
    )  # those given to `read`, to read it again
    stream_paths: Annotated[tuple[str, ...], "stream_paths"] = ()  # the files behind streams that were read


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Plottable, Recorded):
    """An immutable network without self-loops or repeated edges. `factions.read` makes one.

    Nodes are in canonical order, and `sources` and `targets` are positions in that order. Edges are
    sorted; an undirected one is stored once, with its earlier node as the source.
    """

    _tag = "graph"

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

    def __post_init__(self) -> None:
        for name in ("sources", "targets", "weights", "least_weights"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, frozen(getattr(self, name)))

    def _check(self) -> None:
        n_nodes, n_edges, unobserved = self.n_nodes, self.n_edges, self.unobserved
        require(n_nodes and len(self.ids.unique()) == n_nodes)
        require_positions(self.sources, n_edges, n_nodes)
        require_positions(self.targets, n_edges, n_nodes)
        require((self.sources != self.targets if self.directed else self.sources < self.targets).all())
        require_sorted_pairs(self.sources, self.targets, n_nodes)
        require_numbers(self.weights, (n_edges,))
        require_numbers(self.least_weights, (n_edges,))
        for table, length in ((self.node_columns, n_nodes), (self.edge_columns, n_edges)):
            require(table is None or len(table) == length or not table.shape[1])
        if unobserved:
            ends = (end for pair in unobserved.pairs for end in pair)
            locate(self.ids, [*unobserved.nodes, *unobserved.senders, *ends], "unobserved")

    @property
    def _inputs(self) -> Inputs:
        origin = self.origin
        paths = tuple(filter(None, (origin.path, origin.roster_path, *origin.stream_paths)))
        is_there = origin.path is not None and os.path.exists(origin.path)  # noqa: PTH110 (never raises)
        return Inputs(paths, (origin.checksum,) if origin.checksum and not is_there else ())

    @cached_property
    def nodes(self) -> tuple[Any, ...]:
        return tuple(self.ids.tolist())

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return len(self.sources)

    @property
    def weighted(self) -> bool:
        return self.weights is not None

    @property
    def edges(self) -> pd.DataFrame:
        """Source, target, weight if any, and the other columns that were read."""
        table = self.edge_table(slice(None))
        if self.weights is not None:
            table["weight"] = self.weights.copy()
        return table if self.edge_columns is None else pd.concat([table, self.edge_columns], axis=1)

    @property
    def attributes(self) -> pd.DataFrame:
        """Node attributes, indexed by node."""
        index = self.ids.rename("node")
        return pd.DataFrame(index=index) if self.node_columns is None else self.node_columns.set_axis(index)

    @property
    def truth(self) -> Any:
        """The planted or published groups: a dict from node to group, a list of sets, or None."""
        return copy.copy(self.known_groups)

    @cached_property
    def degrees(self) -> Ints:
        """The number of edges at each node, in either direction."""
        n = self.n_nodes
        return frozen(np.bincount(self.sources, minlength=n) + np.bincount(self.targets, minlength=n))

    @cached_property
    def components(self) -> Ints:
        """Each node's connected component, ignoring direction."""
        from scipy.sparse import csgraph, csr_array

        starts = np.searchsorted(self.sources, np.arange(self.n_nodes + 1, dtype=self.sources.dtype))
        ties = np.ones(self.n_edges), self.targets.astype(np.int32), starts.astype(np.int32)
        return frozen(
            csgraph.connected_components(csr_array(ties, (self.n_nodes,) * 2), connection="weak")[1]
        )

    def edge_table(self, edges: Ints | slice, **columns: Any) -> pd.DataFrame:
        """Some edges by the user's ids, with further columns."""
        ends = {"source": self.ids.take(self.sources[edges]), "target": self.ids.take(self.targets[edges])}
        return pd.DataFrame(ends | columns)

    def unweighted(self) -> "Graph":
        return replace(self, weights=None, least_weights=None)

    def undirected(self) -> "Graph":
        """Without direction. A tie in either direction is a tie, and the two directions merge as repeats do."""
        from factions.graph.preparing import drop_direction

        return drop_direction(self)

    def largest_component(self) -> "Graph":
        """The largest set of nodes that are connected, ignoring direction."""
        from factions.graph.preparing import keep_largest_component

        return keep_largest_component(self)

    def with_min_weight(self, weight: float) -> "Graph":
        """Without the weaker ties. Every node stays."""
        from factions.graph.preparing import keep_weights_from

        return keep_weights_from(self, weight)

    def with_min_degree(self, degree: int) -> "Graph":
        """The largest part in which every node has so many edges, in either direction: the k-core."""
        from factions.graph.preparing import keep_degrees_from

        return keep_degrees_from(self, degree)

    def to_networkx(self) -> Any:
        """A networkx Graph or DiGraph, with weights, edge columns and node attributes."""
        return above("archive.adapters:to_networkx")(self)

    def to_igraph(self) -> Any:
        """An igraph Graph, with weights, edge columns and node attributes. The ids are its `name`."""
        return above("archive.adapters:to_igraph")(self)

    def to_scipy(self) -> Any:
        """The sparse adjacency matrix, in the order of `.nodes`."""
        return above("archive.adapters:to_scipy")(self)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the network for other tools. Its extension picks the format."""
        above("archive.exporting:write_network")(self, path)

    def strengths(self, method: str) -> Floats | None:
        """The weights, for a method that needs them to be positive."""
        if self.weights is not None and (self.weights <= 0).any():
            edge = np.argmin(self.weights)
            ends = f"{shown(self.ids[self.sources[edge]])} - {shown(self.ids[self.targets[edge]])}"
            raise InputError(
                f"{method} needs positive weights, and the tie {ends} has {self.weights[edge]:g}. "
                "Remove the negative ties, or ignore weights (weight=None, --unweighted)."
            )
        return self.weights

    def is_weight(self, column: str | None) -> bool:
        names = "weight", str(self.origin.weight_column or "weight").casefold()
        return self.weighted and column is not None and str(column).casefold() in names

    def lengths(self, column: str) -> Floats:
        """A column as distances. Among repeated rows the shortest counts."""
        others = [] if self.edge_columns is None else list(self.edge_columns)
        if column not in others:
            column = next((name for name in others if str(name).casefold() == str(column).casefold()), column)
        if column not in others and not self.is_weight(column):
            known = others + [self.origin.weight_column or "weight"] * self.weighted
            found = f"Its columns are: {listed(known)}." if known else "It has only sources and targets."
            raise InputError(f"length: {self.origin.name} has no column '{shown(column)}'. {found}")
        name = (self.origin.weight_column or column) if self.is_weight(column) else column
        if name in self.origin.length_faults:
            raise InputError(f"{self.origin.length_faults[name]}. A length must be a finite number above 0.")
        if self.is_weight(column):
            return np.array(self.weights if self.least_weights is None else self.least_weights)
        assert self.edge_columns is not None
        return np.array(self.edge_columns[column], np.float64)

    def _size(self) -> str:
        kind = f"{'directed' if self.directed else 'undirected'}, {'' if self.weighted else 'un'}weighted"
        return f"{counted(self.n_nodes, 'node')}, {counted(self.n_edges, 'edge')}, {kind}"

    def to_dict(self) -> dict[str, Any]:
        """The summary's figures as plain data."""
        sizes = np.bincount(self.components)
        return {name: getattr(self, name) for name in ("n_nodes", "n_edges", "directed", "weighted")} | {
            "n_components": len(sizes),
            "largest_component": int(sizes.max()),
            "n_isolated": int((self.degrees == 0).sum()),
            "degrees": {
                measure.__name__: float(measure(self.degrees))
                for measure in (np.min, np.median, np.mean, np.max)
            },
            "attributes": list(self.attributes),
            "checksum": self.origin.checksum,
            "notes": self._notes,
        }

    def summary(self) -> str:
        """What was read, and all that was guessed, merged or dropped."""
        return "\n  ".join([f"Read {self.origin.name}: {self._size()}.", *self._notes, self._shape()])

    def _shape(self) -> str:
        sizes, degrees = np.bincount(self.components), self.degrees
        parts = f"{len(sizes):,} components, the largest of {counted(sizes.max(), 'node')}"
        weights = (
            ""
            if not self.n_edges or self.weights is None
            else f" Weights {self.weights.min():g} to {self.weights.max():g}."
        )
        return (
            f"{'Connected' if len(sizes) == 1 else parts}. Degrees {degrees.min():,} to {degrees.max():,}, "
            f"median {np.median(degrees):,g}, mean {degrees.mean():,.1f}.{weights}"
        )

    @cached_property
    def _notes(self) -> list[str]:
        notes, hidden = list(self.origin.notes), self.unobserved
        kinds = {"pair": hidden.pairs, "whole node": hidden.nodes, "non-respondent": hidden.senders}
        if hidden:
            notes.append(
                f"Unobserved: {', '.join(counted(len(set(named)), kind) for kind, named in kinds.items() if named)}."
            )
        if isolated := int((self.degrees == 0).sum()):
            notes.append(f"Kept {counted(isolated, 'isolated node')}.")
        if lookalikes := find_lookalikes(self.ids):
            notes.append(
                f"Kept apart ids that differ only by case, width or a final .0: {listed(lookalikes)}."
            )
        return notes

    def __repr__(self) -> str:
        return f"<Graph: {self._size()}>"
