"""The network that every method takes."""

import copy
import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.base.seam import above
from factions.base.showing import Plottable
from factions.base.words import counted, figure, listed, shown
from factions.graph.data import GraphData
from factions.graph.ids import find_lookalikes, find_respellings
from factions.graph.layers import described, membership_columns
from factions.graph.preparing import (
    drop_direction,
    drop_weights,
    keep_degrees_from,
    keep_largest_component,
    keep_layer,
    keep_wave,
    keep_weights_from,
)
from factions.runtime.files import Inputs


@dataclass(frozen=True, eq=False, repr=False)
class Graph(GraphData, Plottable):
    """An immutable network without self-loops or repeated edges.

    `factions.read` makes one. Nodes are in canonical order. Edges are sorted, and an undirected one is stored
    once, with its earlier node as the source.

    Parameters
    ----------
    ids : pandas.Index
        The nodes' ids.
    sources, targets : numpy.ndarray
        The ends of each edge, as positions in `ids`.
    directed : bool
        Whether an edge runs from its source to its target.
    weights : numpy.ndarray or None
        The strength of each edge.
    least_weights : numpy.ndarray or None
        The weight column read as a distance, where repeated rows make that differ from `weights`.
    edge_columns, node_columns : pandas.DataFrame or None
        The other columns that were read, a row for each edge or node.
    unobserved : Unobserved
        The pairs that were never measured.
    known_groups : dict, list of set or None
        What `truth` gives.
    origin : Origin
        The file, its checksum, the options that it was read with, and what was found on the way.
    side_of : numpy.ndarray or None
        With two modes, 0 or 1 for each node.
    side_names : tuple of str
        The names of sides 0 and 1.
    own_ids : pandas.Index or None
        The ids as they were given, if the two sides shared some.
    layers : tuple
        The names of the relations; empty if there is only one.
    times : tuple or None
        The waves, in order.
    parts : tuple
        The ties of each layer in each wave, with their own direction and weights. The edges above pool them.

    Examples
    --------
    >>> import factions as fx
    >>> fx.read([("ann", "bo"), ("bo", "cy")])
    <Graph: 3 nodes, 2 edges, undirected, unweighted>
    """

    _tag = "graph"

    @property
    def _inputs(self) -> Inputs:
        origin = self.origin
        paths = tuple(filter(None, (origin.path, origin.roster_path, *origin.stream_paths)))
        is_there = origin.path is not None and os.path.exists(origin.path)  # noqa: PTH110 (never raises)
        return Inputs(paths, (origin.checksum,) if origin.checksum and not is_there else ())

    @cached_property
    def nodes(self) -> tuple[Any, ...]:
        """The ids, in canonical order: numbers by value, then text.

        Examples
        --------
        >>> import factions as fx
        >>> fx.read([("n10", "n2")]).nodes
        ('n2', 'n10')
        """
        return tuple(self.ids.tolist())

    @property
    def edges(self) -> pd.DataFrame:
        """A table of source, target, weight if any, and the other columns that were read.

        Examples
        --------
        >>> import factions as fx
        >>> fx.read([("a", "b", 2)]).edges
          source target  weight
        0      a      b     2.0
        """
        table = self.edge_table(slice(None))
        if self.weights is not None:
            table["weight"] = self.weights.copy()
        return table if self._pooled_columns is None else pd.concat([table, self._pooled_columns], axis=1)

    @property
    def _pooled_columns(self) -> pd.DataFrame | None:
        if not self.parts:
            return self.edge_columns
        return pd.concat([pd.DataFrame(membership_columns(self)), self.edge_columns], axis=1)

    @property
    def attributes(self) -> pd.DataFrame:
        """A table of the nodes' attributes, indexed by node.

        Examples
        --------
        >>> import factions as fx
        >>> fx.read([("a", "b")], nodes={"a": {"age": 30}, "b": {"age": 41}}).attributes.age.tolist()
        [30, 41]
        """
        index = self.ids.rename("node")
        return pd.DataFrame(index=index) if self.node_columns is None else self.node_columns.set_axis(index)

    @property
    def truth(self) -> Any:
        """The planted or published groups: a dict from node to group, a list of sets, or None.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("karate").truth[0]
        'Mr. Hi'
        """
        return copy.copy(self.known_groups)

    @property
    def sides(self) -> pd.Series | None:
        """With two modes, a Series by node of its side's name; otherwise None.

        Examples
        --------
        >>> import factions as fx
        >>> import pandas as pd
        >>> visits = pd.DataFrame({"guest": ["ann", "bo"], "party": ["gala", "gala"]})
        >>> fx.read(visits, two_mode=True).sides.to_dict()
        {'ann': 'guest', 'bo': 'guest', 'gala': 'party'}
        """
        if self.side_of is None:
            return None
        return pd.Series(pd.Index(self.side_names).take(self.side_of), self.ids.rename("node"), name="side")

    def _node_table(self, positions: Ints | slice = slice(None)) -> pd.DataFrame:
        """How tables name these nodes: `node`; with two modes `side`; and `id` if the sides' own ids clash."""
        columns = {"node": self.ids[positions]}
        if self.side_of is not None:
            columns["side"] = pd.Index(self.side_names).take(self.side_of[positions])
        if self.own_ids is not None:
            columns["id"] = self.own_ids[positions]
        return pd.DataFrame(columns)

    def edge_table(self, edges: Ints | slice, **columns: Any) -> pd.DataFrame:
        """List some edges by their nodes' ids.

        Parameters
        ----------
        edges : numpy.ndarray or slice
            Positions among the edges.
        **columns : array_like
            Further columns, a value for each of those edges.

        Returns
        -------
        pandas.DataFrame
            Source, target and the further columns.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").edge_table(slice(1), score=[5])
          source target  score
        0      A      B      5
        """
        ends = {"source": self.ids.take(self.sources[edges]), "target": self.ids.take(self.targets[edges])}
        return pd.DataFrame(ends | columns)

    def unweighted(self) -> "Graph":
        """Set the weights aside.

        Returns
        -------
        Graph
            The same ties, without strengths.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.read([("a", "b", 2), ("b", "c", 5)])
        >>> g.unweighted()
        <Graph: 3 nodes, 2 edges, undirected, unweighted>
        """
        return drop_weights(self)

    def undirected(self) -> "Graph":
        """Set direction aside.

        Returns
        -------
        Graph
            A tie wherever either direction has one. The two directions merge as repeated rows do.

        Examples
        --------
        >>> import factions as fx
        >>> fx.read([("a", "b"), ("b", "a")], directed=True).undirected()
        <Graph: 2 nodes, 1 edge, undirected, unweighted>
        """
        return drop_direction(self)

    def layer(self, name: Any) -> "Graph":
        """Take one relation.

        Parameters
        ----------
        name : str
            One of `layers`.

        Returns
        -------
        Graph
            Every node, with that relation's ties, direction and weights. Its waves stay.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.read({"advice": [("a", "b")], "lunch": [("a", "b"), ("b", "c")]})
        >>> g.layer("advice")
        <Graph: 3 nodes, 1 edge, undirected, unweighted>
        """
        return keep_layer(self, name)

    def wave(self, time: Any) -> "Graph":
        """Take one wave.

        Parameters
        ----------
        time : int or str
            One of `times`.

        Returns
        -------
        Graph
            Every node, with the ties of that wave. Its layers stay.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.read([("a", "b", {"wave": 1}), ("b", "c", {"wave": 2})])
        >>> g.wave(2)
        <Graph: 3 nodes, 1 edge, undirected, unweighted>
        """
        return keep_wave(self, time)

    def pooled(self) -> "Graph":
        """Forget the layers and waves.

        Returns
        -------
        Graph
            A tie wherever any of them has one, with their weights added.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.read({"advice": [("a", "b")], "lunch": [("a", "b"), ("b", "c")]})
        >>> g.pooled().layers
        ()
        """
        return replace(self, layers=(), times=None, parts=())

    def largest_component(self) -> "Graph":
        """Keep the largest set of nodes that are connected, ignoring direction.

        Returns
        -------
        Graph
            Those nodes and their ties.

        Examples
        --------
        >>> import factions as fx
        >>> fx.read([("a", "b"), ("b", "c"), ("x", "y")]).largest_component().nodes
        ('a', 'b', 'c')
        """
        return keep_largest_component(self)

    def with_min_weight(self, weight: float) -> "Graph":
        """Drop the weaker ties.

        Parameters
        ----------
        weight : float
            The least weight to keep.

        Returns
        -------
        Graph
            Every node, with the ties that remain.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.read([("a", "b", 2), ("b", "c", 5)])
        >>> g.with_min_weight(3)
        <Graph: 3 nodes, 1 edge, undirected, weighted>
        """
        return keep_weights_from(self, weight)

    def with_min_degree(self, degree: int) -> "Graph":
        """Keep the largest part in which every node has so many edges: the k-core.

        Parameters
        ----------
        degree : int
            The least number of edges at a node, in either direction.

        Returns
        -------
        Graph
            Those nodes and their ties.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("karate").with_min_degree(4).n_nodes
        10
        """
        return keep_degrees_from(self, degree)

    def layout(self, seed: int = 0) -> pd.DataFrame:
        """Give the places at which figures draw the nodes, to pass as `pos` to other figures.

        Parameters
        ----------
        seed : int, default 0
            Another seed gives another layout.

        Returns
        -------
        pandas.DataFrame
            By node, `x` and `y` from -1 to 1. They follow from the ties alone.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.example("karate")
        >>> figure = g.with_min_degree(4).plot(pos=g.layout())
        """
        points = above("display.layout:layout")(self, seed)
        return pd.DataFrame(points, self.ids.rename("node"), ["x", "y"], copy=True)

    def to_networkx(self) -> Any:
        """Hand the network to networkx.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            With weights, edge columns and node attributes.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").to_networkx().number_of_edges()
        9
        """
        return above("archive.adapters:to_networkx")(self)

    def to_igraph(self) -> Any:
        """Hand the network to igraph.

        Returns
        -------
        igraph.Graph
            With weights, edge columns and node attributes. The ids are its `name`.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").to_igraph().ecount()
        9
        """
        return above("archive.adapters:to_igraph")(self)

    def to_scipy(self) -> Any:
        """Give the adjacency matrix.

        Returns
        -------
        scipy.sparse.csr_array
            In the order of `nodes`. A row holds the ties that a node sends.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").to_scipy().shape
        (7, 7)
        """
        return above("archive.adapters:to_scipy")(self)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the network for other tools.

        Parameters
        ----------
        path : str or path-like
            Its extension picks the format: .csv, .tsv, .json, .xlsx, .parquet, .graphml or .gexf.

        Examples
        --------
        >>> import factions as fx
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fx.example("textbook").export(f"{folder}/ties.graphml")
        """
        above("archive.exporting:write_network")(self, path)

    def strengths(self, method: str) -> Floats | None:
        """Give the weights to a method that needs them to be positive, or refuse.

        Parameters
        ----------
        method : str
            What the refusal calls the method.

        Returns
        -------
        numpy.ndarray or None
            A weight for each edge, if there are weights.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.read([("a", "b", 2), ("b", "c", 5)])
        >>> g.strengths("This method").tolist()
        [2.0, 5.0]
        """
        if self.weights is not None and (self.weights <= 0).any():
            edge = np.argmin(self.weights)
            ends = f"{shown(self.ids[self.sources[edge]])} - {shown(self.ids[self.targets[edge]])}"
            raise InputError(
                f"{method} needs positive weights, and the tie {ends} has {self.weights[edge]:g}. "
                "Remove the negative ties, or ignore weights (weight=None, --unweighted)."
            )
        return self.weights

    def is_weight(self, column: str | None) -> bool:
        """Tell whether a column is the one that gave the weights.

        Parameters
        ----------
        column : str or None
            A column's name, in any case.

        Returns
        -------
        bool
            False also if there are no weights.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.read([("a", "b", 2), ("b", "c", 5)])
        >>> g.is_weight("weight")
        True
        """
        names = "weight", str(self.origin.weight_column or "weight").casefold()
        return self.weighted and column is not None and str(column).casefold() in names

    def lengths(self, column: str) -> Floats:
        """Read a column as distances. Among repeated rows the shortest counts.

        Parameters
        ----------
        column : str
            A column's name, in any case.

        Returns
        -------
        numpy.ndarray
            A positive length for each edge.

        Examples
        --------
        >>> import factions as fx
        >>> g = fx.read([("a", "b", 2), ("b", "c", 5)])
        >>> g.lengths("weight").tolist()
        [2.0, 5.0]
        """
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
        """Give the summary's figures as plain data.

        Returns
        -------
        dict
            What `factions info --json` prints.

        Examples
        --------
        >>> import factions as fx
        >>> fx.example("textbook").to_dict()["n_components"]
        1
        """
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
            **({"sides": list(self.side_names)} if self.side_of is not None else {}),
            **({"layers": list(self.layers)} if self.layers else {}),
            **({"times": list(self.times)} if self.times else {}),
            "checksum": self.origin.checksum,
            "notes": self._notes,
        }

    def summary(self) -> str:
        """Describe what was read, and all that was guessed, merged or dropped.

        Returns
        -------
        str
            A line for each finding.

        Examples
        --------
        >>> import factions as fx
        >>> print(fx.read([("a", "b"), ("b", "b")]).summary())
        Read the list of edges: 2 nodes, 1 edge, undirected, unweighted.
          Dropped 1 self-loop.
          All in one piece. Ties per node (degree): 1 to 1, median 1, mean 1.0.
        """
        return "\n  ".join([f"Read {self.origin.name}: {self._size()}.", *self._notes, self._shape()])

    def _shape(self) -> str:
        sizes, degrees = np.bincount(self.components), self.degrees
        parts = f"In {len(sizes):,} unconnected pieces (components), the largest of {counted(sizes.max(), 'node')}"
        weights = (
            ""
            if not self.n_edges or self.weights is None
            else f" Weights {figure(self.weights.min(), 6)} to {figure(self.weights.max(), 6)}."
        )
        return (
            f"{'All in one piece' if len(sizes) == 1 else parts}. "
            f"Ties per node (degree): {degrees.min():,} to {degrees.max():,}, "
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
        if self.side_of is not None:
            sizes = zip(np.bincount(self.side_of, minlength=2), self.side_names, strict=True)
            notes.append(f"Two modes: {' and '.join(f'{n:,} of {shown(name)!r}' for n, name in sizes)}.")
        if self.own_ids is not None:
            notes.append(
                f"The sides share ids, so each id begins with its side, as in '{shown(self.ids[0])}'."
            )
        notes += described(self)
        if isolated := int((self.degrees == 0).sum()):
            notes.append(f"Kept {counted(isolated, 'isolated node')}.")
        if lookalikes := find_lookalikes(self.ids):
            notes.append(
                f"Kept apart ids that differ only by case, width or a final .0: {listed(lookalikes)}."
            )
        if respelt := find_respellings(self.ids):
            notes.append(
                f"Kept apart ids that differ only by a dot for a space, as R writes them: {listed(respelt)}."
            )
        return notes

    def __repr__(self) -> str:
        return f"<Graph: {self._size()}>"
