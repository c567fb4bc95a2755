"""The columns that hold the ends of ties, as positions among their nodes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.graph.ids import as_index
from factions.graph.sides import Sides, join_sides
from factions.io import columns as words
from factions.io.cells import tidy
from factions.io.choosing.candidates import Ends
from factions.io.choosing.profiles import LISTED, Profile
from factions.io.frames import Frame
from factions.io.marks import missing_ids, non_answers
from factions.io.numbering import looked_up, numbered, typed_like, united, without
from factions.runtime.workers import in_threads


class End(NamedTuple):
    codes: Ints  # a position among the ids, or -1 where a mark stands for a missing one
    ids: pd.Index


class TieEnds(NamedTuple):
    first: End  # by row
    second: End  # by tie
    row_of: Ints | None  # by tie, if a row may hold several
    column_of: Ints | None  # likewise: which of the columns of targets it is from
    marks: list[Any]  # those that were found in place of an id

    def joined(self, names: tuple[str, str] | None) -> tuple[pd.Index, Ints, Ints, Sides | None]:
        """Ids, sources, targets and sides. With the sides' `names`, the two ends never share a node."""
        first, second = self.first, self.second
        sources = first.codes if self.row_of is None else first.codes[self.row_of]
        if names:
            ids, sides = join_sides(first.ids, second.ids, names)
            return ids, sources, second.codes + np.int32(len(first.ids)), sides
        ids, (of_first, of_second) = united([first.ids, second.ids])
        return ids, looked_up(of_first, sources), looked_up(of_second, second.codes), None

    def are_whole(self) -> Flags:
        """Whether each tie has both of its ends."""
        has_source = self.first.codes >= 0
        return (has_source if self.row_of is None else has_source[self.row_of]) & (self.second.codes >= 0)


def _members(target: Profile) -> pd.Series:
    """A column's ids, indexed by their row. A blank cell names no one."""
    column = target.column.dropna()
    if target.separator == LISTED:
        members = column.explode().dropna()
        return pd.Series(as_index(members.tolist()), members.index)
    if target.separator is None:
        return column[column != ""] if column.dtype.kind == "O" else column
    text = pa.array(column.astype(str), pa.large_string())
    lists = pc.split_pattern_regex(
        text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text, target.pattern
    )
    members = pd.Series(pd.arrays.ArrowStringArray(pc.utf8_trim_whitespace(lists.flatten())))
    members.index = column.index[np.asarray(pc.list_parent_indices(lists))]
    return members[members != ""]


def _listed_targets(ends: Ends) -> tuple[pd.Series, Ints, Ints]:
    """The targets of all columns end to end, with the row and the column of each."""
    members, like = list(map(_members, ends.targets)), as_index(ends.source.column.dropna().iloc[:100])
    typed = [pd.Series(typed_like(as_index(named), like)) for named in members if len(named)]
    return (
        pd.concat(typed, ignore_index=True) if typed else ends.source.column.iloc[:0],
        np.concatenate([named.index.to_numpy(np.int64) for named in members]),
        np.repeat(np.arange(len(members), dtype=np.int32), list(map(len, members))),
    )


def _tidied(end: End, frame: Frame, role: str) -> End:
    if end.codes.min(initial=0) < 0:
        raise InputError(
            f"{frame.name}, {frame.place(int(np.argmin(end.codes)))}: the {role} is missing. Each row needs both "
            "ends of a tie: correct the row, or check that the file is not truncated."
        )
    if frame.table is None or not len(end.ids) or (tidied := tidy(raw := pa.array(end.ids))) is raw:
        return end
    ids, (merged,) = united([pd.Index(pd.arrays.ArrowStringArray(tidied))])
    return End(looked_up(merged, end.codes), ids)


def _refuse_repeated_header(frame: Frame, ends: Ends, source_ids: pd.Index) -> None:
    """Joining files end to end leaves their headers among the rows."""
    source, target = ends.source, ends.targets[0]
    if frame.table and frame.header and words.is_header(frame.header) and (source_ids == source.title).any():
        again = ((source.column == source.title) & (target.column == target.title)).fillna(False)
        if again.any():
            raise InputError(
                f"{frame.name}, {frame.place(int(again.argmax()))}: the header is repeated. Delete that line."
            )


def tie_ends(frame: Frame, ends: Ends) -> TieEnds:
    try:
        targets, row_of, column_of = (
            _listed_targets(ends) if ends.are_several else (ends.targets[0].column, None, None)
        )
        sources, named = in_threads(numbered, [ends.source.column, targets])
    except TypeError:
        raise InputError(
            f"{frame.name} has node ids that cannot be hashed, such as lists. Use text."
        ) from None
    first, second = _tidied(End(*sources), frame, "source"), _tidied(End(*named), frame, "target")
    _refuse_repeated_header(frame, ends, first.ids)
    quotes_ids = frame.table is not None and frame.table.quotes_all_but_na()
    no_source, no_target = missing_ids(first.ids, quotes_ids), missing_ids(second.ids, quotes_ids)
    if ends.are_several and not words.names_neighbours(ends.targets[0].title):
        no_target = no_target | non_answers(second.ids, first.ids)
    marks = list(dict.fromkeys([*first.ids[no_source], *second.ids[no_target]]))
    return TieEnds(
        End(*without(*first, no_source)), End(*without(*second, no_target)), row_of, column_of, marks
    )
