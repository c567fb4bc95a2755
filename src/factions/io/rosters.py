"""A roster: the nodes of a network, with their attributes and who did not answer."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.ids import as_index, find
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.graph.sides import Sides, join_sides
from factions.graph.unobserved import Unobserved
from factions.io.cells import as_attribute, as_ids
from factions.io.columns import distinct_names, find_column, kind_of_node, node_column, node_name_rank, plain
from factions.io.delimited import Table, as_table
from factions.io.lines import is_numeric, split_lines
from factions.io.marks import TOTALS
from factions.io.numbering import typed_like, united
from factions.io.options import Options
from factions.io.parquet import read_parquet
from factions.io.sources import Source, is_file, open_source
from factions.io.tables import source_takes, table_text
from factions.io.workbooks import NODE_SHEETS

_ANSWERED = ("responded", "answered", "respondent", "participated", "surveyed", "hasanswered", "hasresponded")
_SILENT = (
    "nonrespondent",
    "nonresponse",
    "noresponse",
    "noanswer",
    "didnotanswer",
    "didnotrespond",
    "unanswered",
)
_TRUTH = dict.fromkeys(("yes", "y", "true", "1", "10", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "00"), False
)


def nodes_named(ids: pd.Index, cells: Any) -> int:
    """How many distinct nodes a column names."""
    values = pd.Series(cells).dropna()
    if values.dtype == object and not all(map(pd.api.types.is_hashable, values)):
        return 0
    found = find(ids, values)
    return int(np.count_nonzero(np.bincount(found[found >= 0])))


def _id_column(titles: Sequence[Any], columns: list[Any], ids: pd.Index, name: str, wanted: Any) -> int:
    """The column that names the most nodes. One that is called an id needs only half as many."""
    if wanted is not None:
        return find_column(titles, wanted, "node_id", name)
    matches = [nodes_named(ids, column) for column in columns]
    plausible = [at for at, count in enumerate(matches) if 2 * count >= max(matches)]
    return min(plausible, key=lambda at: (node_name_rank(titles[at]), titles[at] == "", -matches[at]))


def _starts_with_header(table: Table, ids: pd.Index) -> bool:
    """Unknown words head a table if none is a node or a number, or comes again below."""
    first = [column[0].as_py() for column in table.columns]
    if len(table.columns[0]) < 2 or nodes_named(ids, first):
        return False
    if len(first) == 1:
        return not is_numeric(first[0]) and all(map(is_numeric, table.columns[0][1:200].to_pylist()))
    recurs = any(
        cell and cell in column[1:1000].to_pylist() for cell, column in zip(first, table.columns, strict=True)
    )
    return not recurs and not any(map(is_numeric, first))


def names_nodes(cells: Sequence[str]) -> bool:
    return node_column(cells) is not None


def _read_text(source: Source, ids: pd.Index, options: Options) -> Table:
    text, options = table_text(source, options, NODE_SHEETS)
    whole_lines = [line.strip() for line in text[:100_000].split("\n")]
    lines = split_lines(text, source.name, options, names_nodes)
    first_cells = [cell for _, cells in lines.head for cell in cells]
    if options.separator is None and nodes_named(ids, whole_lines[: len(lines.head)]) > nodes_named(
        ids, first_cells
    ):
        lines = split_lines(
            text, source.name, replace(options, separator="\t"), names_nodes
        )  # 'Lee, Ann' is one id
    table = as_table(lines, options.header, names_nodes)
    if options.header is None and not table.header and _starts_with_header(table, ids):
        table = as_table(lines, True, names_nodes)
    return table.without_empty_rows().without_empty_columns()


def table_roster(table: Table, ids: pd.Index, options: Options) -> pd.DataFrame:
    if not table.columns or not len(table.columns[0]):
        raise InputError(f"{table.name} has a header but no rows. It needs a row for each node.")
    titles = table.header or [""] * len(table.columns)
    column = _id_column(titles, list(map(as_ids, table.columns)), ids, table.name, options.node_id)
    nodes = as_ids(table.columns[column])
    if nodes.hasnans:
        raise InputError(
            f"{table.name}, {table.place(int(np.argmax(nodes.isna())))}: the node's id is missing."
        )
    if (
        len(titles) > 1
        and len(nodes) > 1
        and plain(nodes.iloc[-1]) in TOTALS
        and not nodes_named(ids, nodes[-1:])
    ):
        return table_roster(replace(table, columns=[cells[:-1] for cells in table.columns]), ids, options)
    names = distinct_names(titles)
    row_numbers = pa.array(np.arange(len(nodes) + 1)).cast(pa.string())
    attributes = {
        names[at]: as_attribute(table, at, options.decimal)
        for at, cells in enumerate(table.columns)
        if at != column and (titles[at] or cells.combine_chunks() not in (row_numbers[1:], row_numbers[:-1]))
    }
    return pd.DataFrame(attributes, index=nodes.index).set_axis(as_index(nodes).rename(names[column]))


def frame_roster(frame: pd.DataFrame, ids: pd.Index, name: str, options: Options) -> pd.DataFrame:
    titles, columns = list(frame.columns), [frame.iloc[:, at] for at in range(frame.shape[1])]
    numbered = frame.index.name is None and frame.index.dtype.kind == "i"
    titled = node_column(titles) if numbered else None
    if titled is None or not nodes_named(ids, columns[titled]):
        titles.append(frame.index.name or ("" if numbered and titles else "index"))
        columns.append(frame.index.to_series())
    column = _id_column(titles, columns, ids, name, options.node_id)
    if columns[column].hasnans:
        raise InputError(f"{name}, row {np.argmax(columns[column].isna()) + 1}: the node's id is missing.")
    others = frame.iloc[:, [at for at in range(frame.shape[1]) if at != column]]
    return others.set_axis(as_index(columns[column]).rename(titles[column] or "index"))


def _read_roster(nodes: Any, ids: pd.Index, options: Options, rows: Rows) -> tuple[pd.DataFrame, str]:
    """Attributes, indexed by id; and the roster's name."""
    if isinstance(nodes, Source) or is_file(nodes):
        source = nodes if isinstance(nodes, Source) else open_source(nodes)
        rows.takes |= {"node_id", "responded"} | (source_takes(source) & {"encoding", "decimal"})
        if source.is_parquet:
            return frame_roster(read_parquet(source), ids, source.name, options), source.name
        own = Options(encoding=options.encoding, decimal=options.decimal, node_id=options.node_id)
        table = _read_text(source, ids, own)
        rows.notes += [finding for finding in source.notes if finding.kind == "encoding"]
        return table_roster(table, ids, own), source.name
    if hasattr(nodes, "to_pandas"):
        nodes = nodes.to_pandas()
    if isinstance(nodes, Mapping) and all(isinstance(entry, Mapping) for entry in nodes.values()):
        rows.takes.add("responded")
        return pd.DataFrame(list(nodes.values()), as_index(nodes)), "nodes"
    if isinstance(nodes, pd.Series | pd.DataFrame):
        rows.takes |= {"node_id", "responded"}
        return frame_roster(pd.DataFrame(nodes), ids, "nodes", options), "nodes"
    if isinstance(nodes, Iterable) and not isinstance(nodes, Mapping | bytes):
        return pd.DataFrame(index=as_index(nodes)), "nodes"
    raise InputError("nodes takes a path, a table, a list of ids, or a dict from id to a dict of attributes.")


def roster_of(nodes: Any, ids: pd.Index) -> pd.DataFrame:
    """A table about the nodes of a network that has been read already, indexed by id."""
    nothing = np.empty(0, np.int64)
    return _read_roster(nodes, ids, Options(), Rows("nodes", ids, nothing, nothing))[0]


def _without_repeats(roster: pd.DataFrame, name: str) -> pd.DataFrame:
    if roster.index.is_unique:
        return roster
    cells = roster.astype(str).set_axis(range(roster.shape[1]), axis=1).assign(node=roster.index)
    roster = roster[~cells.duplicated().to_numpy()]
    if not roster.index.is_unique:
        twice = roster.index[roster.index.duplicated()][0]
        raise InputError(f"{name} lists '{shown(twice)}' twice, with different attributes. Keep one row.")
    return roster


def lone_nodes(roster: pd.DataFrame, name: str, options: Options) -> Rows:
    """A roster by itself, as a network without ties."""
    roster, nothing = _without_repeats(roster, name), np.empty(0, np.int64)
    rows = Rows(name, roster.index.rename(None), nothing, nothing, directed=options.directed)
    rows.node_columns = roster.reset_index(drop=True) if len(roster.columns) else None
    rows.notes.append(note("lone_nodes"))
    rows.takes, rows.evidence = {"node_id"}, 0
    return rows


def _flags(column: pd.Series, blank: bool) -> Flags | None:
    values = [blank if pd.isna(cell) else _TRUTH.get(plain(cell)) for cell in column]
    return None if None in values else np.array(values, bool)


def _silent_nodes(roster: pd.DataFrame, name: str, responded: Any) -> tuple[Any, Flags] | None:
    """The column that says who answered, and the rows of those who did not."""
    titles: Collection[Any] = [title for title in roster if plain(title) in _ANSWERED + _SILENT]
    if responded != "auto":
        titles = (
            []
            if responded is None
            else [roster.columns[find_column(list(roster), responded, "responded", name)]]
        )
    for title in titles:
        inverted = plain(title) in _SILENT
        # People mark either the exceptions or those who answered, and leave the rest blank.
        stated = _flags(roster[title].dropna(), False)
        if stated is not None:
            flags = np.asarray(_flags(roster[title], not inverted and not stated.any()))
            return title, flags if inverted else ~flags
        if responded != "auto":
            raise InputError(
                f"responded: the column '{shown(title)}' of {name} must hold yes and no, or 1 and 0."
            )
    return None


def _mark_silent(rows: Rows, roster: pd.DataFrame, position: Any, name: str, responded: Any) -> None:
    found = _silent_nodes(roster, name, responded)
    if found is None or not found[1].any():
        return
    title, silent = found[0], np.zeros(len(rows.ids), bool)
    silent[position[found[1]]] = True
    reported = silent[rows.sources] & (rows.sources != rows.targets)
    if rows.directed is None and not reported.any() and silent[rows.targets].any():
        rows.directed = True
        rows.notes.append(note("directed_by_roster"))
    if not rows.directed:
        reported &= silent[rows.targets]
    if reported.any() and responded == "auto":
        raise InputError(
            f"'{shown(title)}' in {name} says that '{shown(rows.ids[rows.sources[np.argmax(reported)]])}' did not "
            f"answer, but {rows.name} has ties from them. To leave those ties out of fits, pass "
            f"responded='{shown(title)}' (--responded); to ignore the column, responded=None (--responded none)."
        )
    rows.unobserved |= Unobserved(senders=rows.ids[silent].tolist())
    nodes = rows.ids[silent].tolist()
    rows.notes.append(note("non_respondents", column=title, nodes=nodes, ignored=reported.sum() or None))


def _roster_sides(roster: pd.DataFrame, rows: Rows, sides: Sides) -> Ints:
    """The side of each of a roster's nodes, or -1: by a column `side`, by the ids' title, or by whom it lists."""
    names = [plain(name) for name in sides.names]
    for title, column in roster.items():
        if plain(title) == "side" and set(map(plain, column)) <= set(names):
            return np.array([names.index(plain(side)) for side in column])
    kinds = [kind_of_node(name) for name in sides.names]
    if plain(roster.index.name) in names:
        return np.full(len(roster), names.index(plain(roster.index.name)))
    if kind_of_node(roster.index.name) in set(kinds) - {None} and kinds[0] != kinds[1]:
        return np.full(len(roster), kinds.index(kind_of_node(roster.index.name)))
    found = find(rows.ids, roster.index)
    met = np.unique(sides.side_of[found[found >= 0]])
    return np.where(found >= 0, sides.side_of[found], met[0] if len(met) == 1 else -1)


def _placed_on_sides(roster: pd.DataFrame, rows: Rows, name: str) -> pd.DataFrame:
    """Add the roster's new nodes to their sides, and give it the ids that the network then has."""
    assert rows.sides is not None
    sides, own = rows.sides, rows.ids if rows.sides.own_ids is None else rows.sides.own_ids
    side_of, position = _roster_sides(roster, rows, sides), find(rows.ids, roster.index)
    if side_of.min() < 0:
        raise InputError(
            f"{name} lists '{shown(roster.index[np.argmin(side_of)])}', whose side is not clear. Call its column of "
            f"ids '{shown(sides.names[0])}' or '{shown(sides.names[1])}', or add a column 'side' of these two words."
        )
    given = roster.index if sides.own_ids is None or position.min() < 0 else own.take(position)
    members = [as_index(own[sides.side_of == side].tolist()) for side in (0, 1)]
    moved, n_before = np.empty(len(own), np.int64), 0
    for side, known in enumerate(members):
        listed_here = given[side_of == side]
        members[side] = as_index(
            known.append(typed_like(listed_here[find(known, listed_here) < 0].unique(), known))
        )
        moved[sides.side_of == side] = n_before + np.arange(len(known))
        position[side_of == side] = n_before + find(members[side], listed_here)
        n_before += len(members[side])
    old_ids, (rows.ids, rows.sides) = rows.ids, join_sides(members[0], members[1], sides.names)
    rows.sources, rows.targets = moved[rows.sources], moved[rows.targets]
    rows.unobserved = rows.unobserved._renamed(old_ids, rows.ids.take(moved))
    if rows.node_columns is not None:
        rows.node_columns = rows.node_columns.set_axis(moved).reindex(range(len(rows.ids)))
    return roster.set_axis(rows.ids.take(position).rename(roster.index.name))


def add_roster(rows: Rows, nodes: Any, options: Options) -> None:
    """Give the rows the roster's attributes, and its nodes that have no tie."""
    own_ids = None if rows.sides is None else rows.sides.own_ids
    known = rows.ids if own_ids is None else united([rows.ids, own_ids])[0]
    roster, name = _read_roster(nodes, known, options, rows)
    if rows.sides is not None and (find(known, roster.index) >= 0).any():
        roster = _placed_on_sides(roster, rows, name)
    roster, n_known = _without_repeats(roster, name), len(rows.ids)
    position = find(rows.ids, roster.index)
    if not (position >= 0).any():
        raise InputError(
            f"{name} names none of the nodes of {rows.name}, such as '{shown(rows.ids[0])}'. "
            "Check that both use the same ids, or name the column with node_id= (--node-id)."
        )
    if np.bincount(position[position >= 0]).max() > 1:
        raise InputError(f"{name} lists a node twice, once as text and once as a number. Keep one row.")
    new = position < 0
    position[new] = n_known + np.arange(new.sum())
    rows.ids = as_index(rows.ids.append(typed_like(roster.index[new], rows.ids))) if new.any() else rows.ids
    if len(roster.columns) or rows.node_columns is not None:
        own = pd.DataFrame() if rows.node_columns is None else rows.node_columns.reset_index(drop=True)
        parts = own.drop(columns=roster.columns, errors="ignore"), roster.set_axis(position)
        rows.node_columns = pd.concat([part.reindex(range(len(rows.ids))) for part in parts], axis=1)
    column = roster.index.name or None
    rows.notes.append(note("roster", name=name, n=len(roster), column=column, attributes=list(roster)))
    if unlisted := rows.ids.delete(position).tolist():
        rows.notes.append(note("not_in_roster", n=len(unlisted), nodes=unlisted))
    _mark_silent(rows, roster, position, name, options.responded)
