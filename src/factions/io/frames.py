"""A table of ties, from a file or from memory, as rows for a graph."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Ints, distinct, pair_keys
from factions.base.errors import InputError
from factions.base.words import listed
from factions.graph.ids import as_index, find
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.graph.sides import SIDE_NAMES, Sides, join_sides
from factions.graph.unobserved import Unobserved
from factions.io import columns as words
from factions.io.attributed import give_roles
from factions.io.cells import as_attribute, as_text, as_values, tidy
from factions.io.choosing.candidates import Ends
from factions.io.choosing.ends import choose_ends, has_two_modes
from factions.io.choosing.profiles import LISTED, Profile, profiled
from factions.io.choosing.roles import Roles, choose_roles, holds_signs, is_category, unnamed_weight
from factions.io.delimited import Table
from factions.io.marks import TOTALS, missing_ids, non_answers
from factions.io.numbering import looked_up, numbered, typed_like, united, without
from factions.io.options import Options, ambiguous
from factions.runtime.workers import in_threads

_CYTOSCAPE_NAME = r"(?P<source>.+?) \((?P<interaction>[^()]+)\) (?P<target>.+)"
SIDE_COLUMNS = ("source_side", "target_side")  # as our own edge tables have them

End = tuple[Ints, pd.Index]  # for each tie, a position among the ids


@dataclass
class Frame:
    """Columns with their titles. Those of a text file hold text, until they are asked for as values."""

    name: str
    header: list[Any] | None
    cells: list[pd.Series]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    table: Table | None = None

    @classmethod
    def of_text(cls, table: Table) -> "Frame":
        return cls(table.name, table.header, list(map(as_text, table.columns)), table.place, table)

    @property
    def titles(self) -> list[Any]:
        return words.distinct_names(self.header or [""] * len(self.cells))

    @property
    def is_named(self) -> bool:
        """R's and pandas's default names say nothing."""
        return not all(
            re.fullmatch(r"([VX]|Var|column_?)?\d+|Unnamed: 0", str(title)) for title in self.titles
        )

    def between(self, start: int, stop: int) -> "Frame":
        def place(row: int) -> str:
            return self.place(row + start)

        table = self.table and replace(
            self.table, columns=[c[start:stop] for c in self.table.columns], place=place
        )
        cells = [column.iloc[start:stop].reset_index(drop=True) for column in self.cells]
        return replace(self, cells=cells, place=place, table=table)

    def values(self, at: int, decimal: str | None, is_weight: bool) -> pd.Series:
        return self.cells[at] if self.table is None else as_values(self.table, at, decimal, is_weight)

    def attribute(self, at: int, decimal: str | None) -> pd.Series:
        return self.cells[at] if self.table is None else as_attribute(self.table, at, decimal)


def _trimmed(frame: Frame) -> tuple[Frame, list[Any]]:
    """Without the further header rows of Qualtrics, and a last row of totals."""
    n_rows, notes = len(frame.cells[0]), []
    above = [[str(column.iloc[row]) for column in frame.cells[:4]] for row in range(min(n_rows, 2))]
    start = max(
        (at + 1 for at, row in enumerate(above) if words.restates(frame.header or [], row)), default=0
    )
    last = [column.iloc[-1] for column in frame.cells[:3]]
    is_total = (
        n_rows > 2
        and len(last) > 2
        and any(words.plain(last[at]) in TOTALS and pd.isna(last[1 - at]) is True for at in (0, 1))
    )
    notes += [note("header_rows", n=start)] * bool(start) + [note("totals", line="row")] * is_total
    if start == n_rows:
        raise InputError(
            f"{frame.name} has a header but no rows. It needs a source and a target in each row."
        )
    return frame.between(start, n_rows - is_total) if notes else frame, notes


def _with_cytoscape_ends(frame: Frame) -> Frame:
    """Cytoscape's table of edges has their ends only in their names: "A (pp) B"."""
    for at, title in enumerate(frame.titles):
        column = frame.cells[at]
        is_name = words.plain(title) in ("name", "sharedname") and not words.named_ends(frame.titles)
        if is_name and all(re.fullmatch(_CYTOSCAPE_NAME, str(cell)) for cell in column.iloc[:100]):
            parts = column.astype(str).str.extract(f"^{_CYTOSCAPE_NAME}$")
            added = [title for title in parts if title not in frame.titles]
            cells = [parts[title].astype("string[pyarrow]") for title in added]
            table = frame.table and replace(
                frame.table,
                columns=[
                    *frame.table.columns,
                    *(pa.chunked_array([c.fillna("").tolist()]) for c in cells),
                ],
            )
            return replace(frame, header=[*frame.titles, *added], cells=[*frame.cells, *cells], table=table)
    return frame


def _members(target: Profile) -> pd.Series:
    """A column's ids, indexed by their row. A blank cell names no one."""
    column = target.column.dropna()
    if target.separator == LISTED:
        members = column.explode().dropna()
        return pd.Series(as_index(members.tolist()), members.index)
    if target.separator is None:
        return column[column != ""] if column.dtype.kind == "O" else column
    text = pa.array(column.astype(str), pa.large_string())
    lists = pc.split_pattern(
        text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text, target.separator
    )
    members = pd.Series(pd.arrays.ArrowStringArray(pc.utf8_trim_whitespace(lists.flatten())))
    members.index = column.index[np.asarray(pc.list_parent_indices(lists))]
    return members[members != ""]


def _numbered_ends(frame: Frame, ends: Ends) -> tuple[End, End, Ints | None, Ints]:
    """Sources by row; targets by tie; with several ties in a row, each one's row; and each target column's count."""
    targets, row_of, counts = ends.targets[0].column, None, np.zeros(0, np.int64)
    try:
        if len(ends.targets) > 1 or ends.targets[0].separator:
            members, like = (
                list(map(_members, ends.targets)),
                as_index(ends.source.column.dropna().iloc[:100]),
            )
            row_of = np.concatenate([named.index.to_numpy(np.int64) for named in members])
            typed = [pd.Series(typed_like(as_index(named), like)) for named in members if len(named)]
            targets = pd.concat(typed, ignore_index=True) if typed else ends.source.column.iloc[:0]
            counts = np.array(list(map(len, members)))
        both = in_threads(numbered, [ends.source.column, targets])
    except TypeError:
        raise InputError(
            f"{frame.name} has node ids that cannot be hashed, such as lists. Use text."
        ) from None
    for at, (end, (codes, ids)) in enumerate(zip(("source", "target"), both, strict=True)):
        if codes.min(initial=0) < 0:
            raise InputError(
                f"{frame.name}, {frame.place(int(np.argmin(codes)))}: the {end} is missing. Each row needs both "
                "ends of a tie: correct the row, or check that the file is not truncated."
            )
        if frame.table is not None and len(ids) and (tidied := tidy(raw := pa.array(ids))) is not raw:
            ids, (merged,) = united([pd.Index(pd.arrays.ArrowStringArray(tidied))])
            both[at] = looked_up(merged, codes), ids
    return both[0], both[1], row_of, counts


def _joined(
    first: End, second: End, names: tuple[str, str] | None
) -> tuple[pd.Index, Ints, Ints, Sides | None]:
    """With the sides' `names`, an id in one column is never the node of that id in the other."""
    if names:
        ids, sides = join_sides(first[1], second[1], names)
        return ids, first[0], second[0] + np.int32(len(first[1])), sides
    ids, (of_first, of_second) = united([first[1], second[1]])
    return ids, looked_up(of_first, first[0]), looked_up(of_second, second[0]), None


def _with_stated_sides(rows: Rows) -> None:
    """Our own edge tables give each end's id and side. The first row's source is on the first side."""
    stated = [rows.columns[title].astype(str) for title in SIDE_COLUMNS]
    names = list(dict.fromkeys(name for column in stated for name in column.unique()))
    if len(names) != 2:
        return
    on_second = [np.asarray(column == names[1]) for column in stated]
    keys = [
        second * len(rows.ids) + end
        for second, end in zip(on_second, (rows.sources, rows.targets), strict=True)
    ]
    if ((on_second[0] == on_second[1]) & (rows.sources != rows.targets)).any():
        return
    nodes = distinct(np.concatenate(keys))
    side, own = np.divmod(nodes, len(rows.ids))
    rows.ids, rows.sides = join_sides(
        rows.ids[own[side == 0]], rows.ids[own[side == 1]], (names[0], names[1])
    )
    rows.sources, rows.targets = (np.searchsorted(nodes, end) for end in keys)
    rows.columns = rows.columns.drop(columns=list(SIDE_COLUMNS))


def _refuse_repeated_header(frame: Frame, ends: Ends, source_ids: pd.Index) -> None:
    """Joining files end to end leaves their headers among the rows."""
    source, target = ends.source, ends.targets[0]
    if frame.table and frame.header and words.is_header(frame.header) and (source_ids == source.title).any():
        again = ((source.column == source.title) & (target.column == target.title)).fillna(False)
        if again.any():
            raise InputError(
                f"{frame.name}, {frame.place(int(again.argmax()))}: the header is repeated. Delete that line."
            )


def _refuse_all_pairs(rows: Rows) -> None:
    """A table of every pair, tied or not, would be read as a complete network."""
    n, n_second = len(rows.ids), 0 if rows.sides is None else int(rows.sides.side_of.sum())
    n_pairs = n_second * (n - n_second) or n * (n - 1) // 2
    if n < 3 or len(rows.sources) < n_pairs:
        return
    flags = [
        t
        for t, column in rows.columns.items()
        if column.dtype.kind in "iufb" and 1 < column.eq(0).sum() < len(column)
    ]
    keys = (
        pair_keys(rows.sources, rows.targets, n, False)[rows.sources != rows.targets]
        if flags
        else np.zeros(0)
    )
    if len(distinct(keys)) == n_pairs:
        cause = f"it lists every pair of nodes, so a 0 in {listed(flags)} may mean no tie"
        raise ambiguous(
            rows.name, cause, {"that": {"weight": flags[0]}, "a tie in every row": {"weight": None}}
        )


def _table_roles(frame: Frame, profiles: list[Profile], ends: Ends, options: Options) -> Roles:
    used = sorted(profile.at for profile in (ends.source, *ends.targets))
    is_wide = len(used) > 2 or ends.targets[0].separator is not None
    # In a respondent's row, a score or a type describes the respondent.
    is_respondent = (
        frame.is_named and ends.source.is_unique and not words.names_neighbours(ends.targets[0].title)
    )
    if is_wide and is_respondent and not words.is_flow(ends.source.title, ends.targets[0].title):
        options = replace(
            options,
            weight=None if options.weight == "auto" else options.weight,
            relation=options.relation or False,
        )
    roles = choose_roles(profiles, used, frame.name, options, words.WEIGHTS + words.STRENGTHS)
    if frame.header or is_wide:
        return roles
    following = profiles[used[-1] + 1 :]
    if (
        options.weight == "auto"
        and following
        and {"+", "-"} & {*following[0].cells}
        and holds_signs(following[0])
    ):
        return roles._replace(sign=following[0].title)
    may_weigh = options.weight == "auto" and following and (used == [0, 1] or len(following) == 1)
    if may_weigh and following[0].title not in roles and unnamed_weight(following[0], frame.name):
        roles = roles._replace(weight=following[0].title)
    if (
        options.relation is None
        and used == [0, 2]
        and is_category(profiles[1])
        and roles.time != profiles[1].title
    ):
        roles = roles._replace(relation=profiles[1].title)  # as in "ann likes bo"
    return roles


def _questions(ends: Ends, counts: Ints) -> pd.Categorical | None:
    """With several questions, each of which takes several names, the question that each tie answers."""
    stems = [str(t.title) if t.separator else words.stem(t.title) for t in ends.targets]
    if any(target.name in words.COPIES for target in ends.targets) or len(set(stems)) < 2:
        return None
    is_own = (
        t.separator or stems.count(stem) > 1 or words.is_question(stem)
        for t, stem in zip(ends.targets, stems, strict=True)
    )
    codes, names = pd.factorize(pd.Series(stems))
    return pd.Categorical.from_codes(np.repeat(codes, counts), names, ordered=True) if any(is_own) else None


def frame_rows(frame: Frame, options: Options) -> Rows | None:
    """None if it is a table of nodes."""
    if not frame.cells or not len(frame.cells[0]):
        raise InputError(
            f"{frame.name} has a header but no rows. It needs a source and a target in each row."
        )
    frame, notes = _trimmed(frame)
    frame = frame if options.names_ends else _with_cytoscape_ends(frame)
    name, titles, is_named = frame.name, frame.titles, frame.is_named
    profiles = profiled(titles, frame.cells)
    if (ends := choose_ends(profiles, name, is_named, options)) is None:
        return None
    source, target, roles = ends.source, ends.targets[0], _table_roles(frame, profiles, ends, options)
    others = [p for p in profiles if p.at not in {end.at for end in (source, *ends.targets)}]
    states_sides = set(SIDE_COLUMNS) <= set(titles) and options.two_mode is not False
    two_mode = has_two_modes(ends, name, is_named) if options.two_mode is None else options.two_mode
    first, second, row_of, counts = _numbered_ends(frame, ends)
    _refuse_repeated_header(frame, ends, first[1])

    quotes_ids = frame.table is not None and frame.table.quotes_all_but_na()
    marks = [missing_ids(first[1], quotes_ids), missing_ids(second[1], quotes_ids)]
    marks[1] = (
        marks[1]
        if row_of is None or words.names_neighbours(target.title)
        else marks[1] | non_answers(second[1], first[1])
    )
    marked = list(dict.fromkeys([*first[1][marks[0]], *second[1][marks[1]]]))
    first, second = without(*first, marks[0]), without(*second, marks[1])
    respondents, first = first[0], first if row_of is None else (first[0][row_of], first[1])
    kept = np.flatnonzero((first[0] >= 0) & (second[0] >= 0)) if marked else None
    if two_mode is None:
        two_mode = not (find(first[1], second[1]) >= 0).any()
    names = (str(source.title), words.stem(target.title) if len(ends.targets) > 1 else str(target.title))
    ids, sources, targets, sides = _joined(
        first, second, (names if is_named else SIDE_NAMES) if two_mode and not states_sides else None
    )

    is_asked = row_of is not None or words.is_question(target.title)
    is_survey = is_asked and is_named and not two_mode and not words.is_flow(source.title, target.title)
    is_survey &= not words.names_neighbours(target.title)
    answers = [p for p in others if is_survey and source.is_unique and p.title not in roles]
    columns = {
        p.title: p.column
        if p.title in roles[1:]
        else frame.values(p.at, options.decimal, p.title == roles.weight)
        for p in others
        if p not in answers
    }
    rows = Rows(
        name, ids, sources, targets, pd.DataFrame(columns, copy=False), place=frame.place, sides=sides
    )
    rows.directed = True if is_survey and options.directed is None else options.directed
    rows.evidence, rows.takes = ends.evidence, {"source", "target", "split"}
    several = [end.title for end in ends.targets] if row_of is not None else None
    rows.notes = [
        *notes,
        note(
            "columns",
            source=source.title,
            target=None if several else target.title,
            targets=several,
            split=target.separator if target.separator != LISTED else None,
            **roles._asdict(),
        ),
    ]
    if row_of is not None:
        rows.columns = rows.columns.iloc[row_of].reset_index(drop=True) if columns else rows.columns
        rows.place = lambda tie: frame.place(int(row_of[tie]))
        if (
            is_named
            and options.relation is None
            and roles.relation is None
            and (asked := _questions(ends, counts)) is not None
        ):
            rows.columns, roles = rows.columns.assign(question=asked), roles._replace(relation="question")
    if kept is not None:
        rows.notes.append(note("missing_ends", n=len(sources) - len(kept), marks=marked))
        rows.keep(kept)
    if answers:
        table = pd.DataFrame({p.title: frame.attribute(p.at, options.decimal) for p in answers}).set_axis(
            respondents
        )
        rows.node_columns = table[~table.index.duplicated(keep="last")].reindex(range(len(ids)))
    if is_survey:  # the respondents come first among the ids
        silent = ids[len(first[1]) :].tolist() if rows.directed else []
        rows.unobserved = Unobserved(senders=silent)
        rows.notes += [note("survey", n=len(first[1]), attributes=[p.title for p in answers])]
        rows.notes += [note("named_only", nodes=silent)] * bool(silent)
    if states_sides:
        _with_stated_sides(rows)
    elif (
        options.two_mode is None
        and not two_mode
        and len(ids) == len(first[1]) + len(second[1]) < len(sources)
    ):
        rows.notes.append(note("looks_two_mode"))

    unused = [p for p in others if p not in answers and p.title not in roles and p.title in rows.columns]
    if holding := [
        p.title for p in unused if p.kind == "text" and max(p.share_in(source), p.share_in(target)) >= 0.5
    ]:
        rows.notes.append(note("unused_ids", columns=holding))
    if (
        roles.relation is None
        and options.relation is None
        and (kinds := [p.title for p in unused if is_category(p) and p.title not in holding])
    ):
        rows.notes.append(note("unused_categories", columns=kinds))
    if options.weight == "auto" and roles.weight is None and roles.sign is None:
        _refuse_all_pairs(rows)
    give_roles(rows, roles, [p for p in others if p.title in rows.columns], options)
    return rows
