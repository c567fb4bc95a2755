"""What every format comes down to, and the rules they share for ids, direction, weights and layers."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.notes import Note, note
from factions.graph.rows import Rows
from factions.graph.sides import SIDE_NAMES, join_sides
from factions.graph.unobserved import Unobserved
from factions.io.attributed import attributed_rows
from factions.io.options import MOST_DECLARED_NODES, Options
from factions.io.sides import divides

_MACHINE_ID = r"[nrc]?-?\d+(::n\d+)*"  # any other id is the user's own
DAMAGED = "The file is truncated or damaged: correct it, or export it again."


@dataclass
class Nodes:
    ids: pd.Index
    labels: pd.Index | None = None
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    n_first: int = 0  # with two modes, the nodes of the first, which come first


@dataclass
class Ties:
    sources: Ints
    targets: Ints
    directed: bool
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    both_ways: Flags | None = None  # those that become two arcs if the network is directed
    unobserved: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))


def as_ids(texts: list[str | None] | list[str] | pa.Array, keep_blank: bool = False) -> pd.Index:
    """Trimmed and in NFC. Blank ones are missing, unless kept."""
    ids = pc.utf8_trim_whitespace(pa.array(texts, pa.large_string()))
    ids = ids if keep_blank else pc.if_else(pc.equal(ids, ""), None, ids)
    index = pd.Index(ids.to_pandas())
    return index if pc.all(pc.string_is_ascii(ids), min_count=0).as_py() else index.str.normalize("NFC")


def serial_ids(count: int, first: int = 1, prefix: str = "") -> pd.Index:
    numbers = pa.array(np.arange(first, first + count)).cast(pa.string())
    return pd.Index(pc.binary_join_element_wise(prefix, numbers, "").to_pandas())


def check_declared(count: int, name: str) -> None:
    if count > MOST_DECLARED_NODES:
        raise InputError(
            f"{name} declares {count:,} nodes, and the limit is {MOST_DECLARED_NODES:,}. If the count is "
            "right, save the ties as an edge list."
        )


def choose_graph(titles: list[str], name: str, options: Options, notes: list[Note]) -> int:
    """The position of the graph to read, where each has its own nodes. Titles may be blank."""
    if not titles:
        raise InputError(f"{name} holds no graph. {DAMAGED}")
    at = (options.picker.pick(titles, "graph") or [0])[0]
    choices = [f"{at + 1} '{shown(title, 30)}'" if title else str(at + 1) for at, title in enumerate(titles)]
    if len(titles) > 1:
        notes.append(note("part", noun="graph", chosen=choices.pop(at), n=len(titles), others=choices))
    return at


def _name_nodes(nodes: Nodes, notes: list[Note]) -> tuple[pd.Index, pd.DataFrame]:
    labels = nodes.labels
    if labels is None or labels.isna().all() or labels.equals(nodes.ids):
        return nodes.ids, nodes.columns
    if np.mean(nodes.ids.astype(str).str.fullmatch(_MACHINE_ID)) < 0.5:
        return nodes.ids, _with_column(nodes.columns, "label", labels)
    if nodes.n_first and not labels.hasnans and not labels.is_unique:
        first, second = labels[: nodes.n_first], labels[nodes.n_first :]
        if first.is_unique and second.is_unique:
            notes.append(note("by_labels"))
            return labels, nodes.columns
    if labels.hasnans or not labels.is_unique:
        notes.append(note("labels_missing" if labels.hasnans else "labels_repeat"))
        return nodes.ids, _with_column(nodes.columns, "label", labels)
    if any(nodes.ids.equals(serial_ids(len(labels), *form)) for form in ((0, ""), (1, ""), (0, "n"))):
        notes.append(note("by_labels"))
        return labels, nodes.columns
    notes.append(note("by_labels_with_ids"))
    return labels, _with_column(nodes.columns, "id", nodes.ids)


def _with_column(columns: pd.DataFrame, title: str, values: pd.Index) -> pd.DataFrame:
    while title in columns:
        title += "_"
    return columns.assign(**{title: values})


def _as_arcs(ties: Ties, notes: list[Note]) -> Ties:
    if ties.both_ways is None:
        return ties
    doubled = np.flatnonzero(ties.both_ways & (ties.sources != ties.targets))
    if not len(doubled):
        return ties
    notes.append(note("two_way_ties", n=len(doubled)))
    columns = ties.columns
    if len(columns.columns):
        columns = pd.concat([columns, columns.iloc[doubled]], ignore_index=True)
    return replace(
        ties,
        sources=np.concatenate([ties.sources, ties.targets[doubled]]),
        targets=np.concatenate([ties.targets, ties.sources[doubled]]),
        columns=columns,
    )


def network_rows(name: str, nodes: Nodes, ties: Ties, options: Options, notes: list[Note]) -> Rows:
    if not len(nodes.ids):
        raise InputError(f"{name} has no nodes. Check that it was exported whole.")
    ids, node_columns = _name_nodes(nodes, notes)
    sides = None
    if nodes.n_first:
        ids, sides = join_sides(ids[: nodes.n_first], ids[nodes.n_first :], SIDE_NAMES)
        node_columns = node_columns.assign(mode=sides.side_of.astype(np.int64) + 1)
    directed = ties.directed if options.directed is None else options.directed
    if directed:
        if not ties.directed and ties.both_ways is None:
            notes.append(note("directed_as_asked"))
        ties = _as_arcs(ties, notes)
    elif ties.directed:
        notes.append(note("direction_set_aside"))
    ends = np.column_stack([ties.sources, ties.targets])
    rows = attributed_rows(name, ids, ends, ties.columns, node_columns, directed, options)
    rows.notes[:0] = notes
    rows.takes.add("encoding")
    if sides is not None and divides(rows, sides.side_of):
        rows.sides = sides
    elif sides is not None:
        rows.notes.append(note("ties_within_sides", attribute="mode"))
    if len(ties.unobserved):
        first, second = ties.unobserved.T
        rows.unobserved = Unobserved(pairs=list(zip(ids[first], ids[second], strict=True)))
        rows.notes.append(note("missing_values", n=len(first)))
    return rows
