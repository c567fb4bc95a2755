"""Nodes and edges that come one by one, each with its own keys, as in GML, GraphML and GEXF."""

import re
from collections import defaultdict
from dataclasses import replace
from html.entities import html5

import numpy as np
import pandas as pd
import pyarrow as pa

from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.notes import Note, note
from factions.graph.rows import Rows
from factions.io.columns import WEIGHTS, plain
from factions.io.formats.network import DAMAGED, Nodes, Ties, as_ids, network_rows
from factions.io.formats.scanning import as_floats
from factions.io.options import Options

MOST_UNSTATED_CELLS = 50_000_000
_NUMERIC = {"int", "integer", "long", "short", "byte", "float", "double", "bigdecimal", "biginteger"}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6})|(\w+));")


def _character(entity: re.Match[str]) -> str:
    if entity[3]:
        return html5.get(entity[3] + ";", entity[0])
    code = int(entity[1]) if entity[1] else int(entity[2], 16)
    return chr(code) if 0 < code < 0xD800 or 0xE000 <= code <= 0x10FFFF else entity[0]


def unescape(text: str) -> str:
    """Unlike `html.unescape`, this leaves the "&copy=1" of an address alone."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def _typed(texts: list[str | None], kind: str) -> pd.Series:
    """A column stays text if any of its values is not of the declared kind."""
    if kind in _NUMERIC or kind == "boolean":
        trimmed = as_ids(texts)
        if kind == "boolean":
            truths = pd.Series(trimmed).astype(object).map(lambda text: _TRUTHS.get(str(text).lower()))
            if (truths.isna() == trimmed.isna()).all():
                return truths.infer_objects()
        else:
            words = pa.array(trimmed, pa.large_string())
            if (
                kind not in ("float", "double")
                and trimmed.dropna().astype(str).str.fullmatch(r"-?[0-9]+").all()
            ):
                is_long = trimmed.dropna().str.len().max() > 15  # a float would round it
                if not trimmed.hasnans or is_long:
                    try:
                        return words.cast(pa.int64()).to_pandas(
                            types_mapper={pa.int64(): pd.Int64Dtype()}.get if trimmed.hasnans else None
                        )
                    except pa.ArrowInvalid:
                        return words.to_pandas()
            numbers = as_floats(words)
            if all(word.lower().lstrip("+-") == "nan" for word in trimmed[np.isnan(numbers)].dropna()):
                return pd.Series(numbers)
    return pa.array(texts, pa.large_string()).to_pandas()


class Attributes:
    """Values by title and row, as text until the table is asked for."""

    def __init__(self) -> None:
        self.values: dict[str, dict[int, str]] = defaultdict(dict)
        self.kinds: dict[str, str] = {}
        self.defaults: dict[str, str] = {}

    def declare(self, title: str, kind: str, default: str | None) -> None:
        """networkx declares a title once for each type of its values."""
        kind = kind.lower()
        earlier = self.kinds.setdefault(title, kind)
        if earlier != kind:
            self.kinds[title] = "double" if {earlier, kind} <= _NUMERIC else "string"
        if default is not None:
            self.defaults[title] = default
            self.values.setdefault(title, {})

    def find(self, title: str) -> str | None:
        return title if title in self.values else next((t for t in self.values if plain(t) == title), None)

    def texts(self, title: str, count: int) -> list[str | None]:
        stated, default = self.values[title], self.defaults.get(title)
        return [stated.get(row, default) for row in range(count)]

    def check_size(self, count: int, name: str) -> None:
        width = len(self.values) + sum(map(len, self.defaults.values())) // 8
        if count * width > MOST_UNSTATED_CELLS + 20 * sum(map(len, self.values.values())):
            raise InputError(
                f"{name} has attributes that would fill over {MOST_UNSTATED_CELLS:,} cells with blanks and "
                "defaults. Export it with fewer attributes."
            )

    def table(self, count: int, name: str) -> pd.DataFrame:
        self.check_size(count, name)
        return pd.DataFrame(
            {title: _typed(self.texts(title, count), self.kinds.get(title, "")) for title in self.values}
        )


class Records:
    def __init__(self, name: str) -> None:
        self.name = name
        self.ids: list[str | None] = []
        self.ends: list[str | None] = []
        self.directions: list[str] = []  # "directed", "undirected" or "mutual"
        self.nodes, self.edges = Attributes(), Attributes()
        self.notes: list[Note] = []
        self.manifest: str | None = None

    def add_node(self, id_: str | None) -> int:
        self.ids.append(id_)
        return len(self.ids) - 1

    def add_edge(self, source: str | None, target: str | None, direction: str) -> int:
        self.ends += (source, target)
        self.directions.append(direction)
        return len(self.directions) - 1

    def _checked_ids(self, ends: pd.Index, adds_nodes: bool) -> pd.Index:
        ids = as_ids(self.ids, keep_blank=True)
        if ids.hasnans:
            raise InputError(f"{self.name}: node {np.argmax(ids.isna()) + 1} has no id. {DAMAGED}")
        if not ids.is_unique:
            twice = ids[ids.duplicated()][0]
            raise InputError(f"{self.name}: two nodes have the id '{shown(twice)}'. Give each its own.")
        if ends.hasnans:
            edge = np.argmax(ends.isna()) // 2 + 1
            raise InputError(f"{self.name}: edge {edge} lacks a source or a target. {DAMAGED}")
        named = ends.unique()
        unlisted = named[ids.get_indexer(named) < 0]
        if not len(unlisted):
            return ids
        if not adds_nodes:
            raise InputError(
                f"{self.name}: an edge names '{shown(unlisted[0])}', which is no node's id. {DAMAGED}"
            )
        self.notes.append(note("unlisted_nodes", n=len(unlisted), nodes=list(unlisted)))
        return ids.append(unlisted)

    def _take_labels(self, ids: pd.Index) -> pd.Index | None:
        self.nodes.check_size(len(ids), self.name)
        if self.manifest is not None:  # our own export has the user's ids, and copies of them for viewers
            for copy in {"label", "name"} & self.nodes.values.keys():
                if self.nodes.texts(copy, len(self.ids)) == self.ids:
                    del self.nodes.values[copy]
            return None
        title = self.nodes.find("label")
        # igraph and Cytoscape number their nodes, and keep the user's ids under "name".
        by_name = title is None and bool(ids.astype(str).str.fullmatch(r"n?\d+").all())
        title = self.nodes.find("name") if by_name else title
        if title is None:
            return None
        labels = as_ids(self.nodes.texts(title, len(ids)))
        if by_name and (labels.hasnans or not labels.is_unique):
            return None
        del self.nodes.values[title]
        return labels

    def _with_weight(self, options: Options, fallback: str | None) -> Options:
        title = self.edges.find("weight") or self.edges.find("edgeweight") or fallback
        if title is None or options.weight not in ("auto", title):
            return options
        if self.edges.kinds.get(title) not in _NUMERIC:
            self.edges.kinds[title] = "double"
        if title != "weight":
            self.notes.append(note("weight_key", key=title))
        unstated = len(self.directions) - len(self.edges.values[title])
        if unstated and title not in self.edges.defaults and self.manifest is None:
            self.edges.defaults[title] = "1"
            self.notes.append(note("default_weights", n=unstated))
        return options if plain(title) in WEIGHTS[:3] else replace(options, weight=title)

    def rows(self, directed: bool, options: Options, adds_nodes: bool, weight: str | None = None) -> Rows:
        """`directed` counts only where there are no edges, and `weight` where no key is called so."""
        ends = as_ids(self.ends, keep_blank=True)
        ids = self._checked_ids(ends, adds_nodes)
        labels = self._take_labels(ids)
        options = self._with_weight(options, weight)
        places = ids.get_indexer(ends)
        kinds = set(self.directions)
        ties = Ties(
            places[0::2],
            places[1::2],
            kinds != {"undirected"} if kinds else directed,
            self.edges.table(len(self.directions), self.name),
        )
        if ties.directed:
            ties.both_ways = np.array([kind != "directed" for kind in self.directions], bool)
        nodes = Nodes(ids, labels, self.nodes.table(len(ids), self.name))
        return replace(network_rows(self.name, nodes, ties, options, self.notes), manifest=self.manifest)
