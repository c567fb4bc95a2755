"""What was guessed or changed while a network was read: a kind and its facts, worded only here.

A wording is a format string in pieces, divided by `|`. A piece whose fact is absent is left out. `{n:#row}`
counts rows, `{text:raw}` is not shortened, and a list is given by its first few members.
"""

import string
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any

import numpy as np

from factions.base.records import Recorded
from factions.base.words import counted, listed, shown

MOST_KEPT = 1000  # of a list: a wording shows its start, and a report unfolds the rest

# Changes to the data. The first piece of each also goes into a paper's methods paragraph.
_CHANGES = {
    "self_loops": "Dropped {n:#self-loop}|.",
    "zero_weights": "Read {n:#row} of weight 0 as no tie|.",
    "repeats_dropped": 'Merged {n:#repeated row}|; repeats="count" would make them weights.',
    "repeats_added": "Merged {n:#repeated row} by adding their weights|.",
    "repeats_counted": "Merged {n:#repeated row} by counting them as weights|.",
    "both_ways": "Every tie was listed both ways with equal weights: kept one copy|.",
    "both_ways_in_layer": "Kept one copy of each tie in the layers that list every tie both ways with equal weights|.",
    "layers": "Kept {names} of {n:#relation}|.",
    "wave": "Kept wave {time} of {n:,}|.",
    "time_range": "Kept the ties from {since} to {until}: dropped {rows:#row} and {nodes:#node}|.",
    "periods": "Divided '{column}' into waves of a {period}|; period= (--period) takes another.",
    "missing_ends": "Dropped {n:#tie} with a missing end|: {marks}.",
    "removed_ties": "Kept the ties as they stand at the end: dropped {n:#row} that removals undo|.",
    "nan_cells": "Read {n:#NaN cell} as {meaning}|.",
    "surplus_values": "Left out {n:#value} past the end of each row of the matrix|.",
    "further_repeats": "Merged {n:#further repeated row} by adding weights|.",
    "largest_component": "Kept the largest component: dropped {nodes:#node} and {edges:#edge}|.",
    "min_degree": "Kept the nodes with at least {least:#tie} among them: dropped {nodes:#node} and {edges:#edge}|.",
    "min_weight": "Dropped {edges:#edge} of weight below {least:g}|.",
    "direction_dropped": "Dropped direction, which merged {n:#mutual pair}|.",
    "direction_set_aside": "The file is directed: set direction aside, as asked|.",
    "symmetric": "Every tie is matched by an equal one back: read as undirected|.",
    "symmetric_despite_comment": "Its comment says directed, but every tie is listed both ways: read as undirected|.",
    "two_way_ties": "Read {n:#two-way tie} as two arcs each|.",
    "mirrored": "The {side} triangle is blank: mirrored the other|.",
    "na_cells": "Read {n:#NA cell} as unobserved|.",
    "blanks_as_asked": "Read {n:#blank cell} as {meaning}|.",
    "blanks_zero": "Read {n:#blank cell} as zero, since it has no explicit 0|.",
    "blanks_unobserved": "Read {n:#blank cell} as unobserved, since it has an explicit 0|.",
    "missing_values": "Read {n:#missing value} as unobserved|.",
    "text_columns": "Left out of the matrix the columns that describe its rows: {columns}|.",
    "totals": "Left out its {line} of totals|.",
    "not_in_roster": "Kept {n:#node} that the roster lacks|: {nodes}.",
    "unlisted_nodes": "Added {n:#node} that only edges name|: {nodes}.",
    "unnamed_nodes": "Added {n:#unnamed node}: the file declares more than it names|.",
    "default_weights": "Gave weight 1 to {n:#edge} without one|.",
    "nested_graphs": "Flattened {n:#nested graph}; each group is a node too|.",
    "nested_nodes": "Flattened {n:#group} of nodes; each group is a node too|.",
    "time_set_aside": "Set time aside: every tie counts, and an attribute has its last listed value|.",
    "intervals_set_aside": "Set time intervals aside: every tie counts|.",
}
_REMARKS = {
    "quoted": "{text:raw}",  # a credit, or a sentence from an archive that kept no facts
    "unpacked": "Unpacked '{member}'.",
    "parquet_folder": "A folder of {n:#Parquet file}.",
    "sheet": "Sheet '{chosen}'; layer= (--layer) picks another: {others}.",
    "part": "Read {noun} {chosen:raw} of {n:,}. For another, pass layer= (--layer): {others:20}.",
    "text_table": "{separator}-separated, with {header} header.",
    "sheet_table": "An Excel sheet, with {header} header.",
    "comments": "Skipped {n:#comment line}.",
    "titles": "Skipped {n:#title row}, starting '{first}'.",
    "columns": "Columns: source '{source}'|, target '{target}'|, targets {targets}|, split at '{split}'|"
    ", weight '{weight}'|, sign '{sign}'|, relation '{relation}'|, time '{time}'|.",
    "count_line": "Skipped the first line, which counts the nodes and the ties.",
    "header_rows": "Skipped {n:#further header row}.",
    "neighbour_lists": "Each line is a node|, {between}| and its neighbours.",
    "survey": "A survey of {n:#respondent}|; their other answers are attributes: {attributes}|.",
    "named_only": "Named by others, but without a row, so whom they would name is unobserved: {nodes}.",
    "looks_two_mode": "No source is a target. If they are two kinds of node, pass two_mode=True (--two-mode).",
    "ties_within_sides": "Read as one mode, since there are ties within the sides that '{attribute}' gives.",
    "unused_categories": "Not used as relations: {columns}. To keep kinds of tie apart, pass relation= (--relation).",
    "neighbour_graph": "Its neighbour graph is obsp['{key}'].",
    "encoding": "The encoding is a guess: {encoding}. It gives {names:5}. "
    "If that is wrong, pass encoding= (--encoding).",
    "no_ties": "It lists no ties. Is it truncated?",
    "unused_numbers": "Not used as weights: {columns}. To use one, pass weight= (--weight).",
    "unused_ids": "Not used, though they hold node ids: {columns}. Each row is read as one tie; "
    "to choose its ends, pass source= and target= (--source, --target).",
    "doubtful_header": "'{first}' and '{second}' occur only in the first row. If it is a header, pass "
    "header=True (--header).",
    "na_node": "Read NA as a node. If it marks a missing end, delete that row.",
    "looks_directed": "It looks directed: {mutual:,} of {n:#tie} are listed both ways. "
    "If so, pass directed=True (--directed).",
    "directed_as_asked": "Read as directed, as asked: each tie runs from the end that is listed first.",
    "directed_by_comment": "{direction}, as its comment says.",
    "directed_by_roster": "Directed, since those who did not answer are named by others and name no one.",
    "matrix": "A matrix of {rows:#row} by {columns:#column}.",
    "konect": "KONECT: {structure} {values}.",
    "shortfall": "Its comment declares {declared:#edge}, but it has only {n:#row}. Is it truncated?",
    "lone_nodes": "A table of nodes, without ties. Pass it as nodes= (--nodes) beside an edge list, or name two "
    "of its columns with source= and target= (--source, --target).",
    "roster": "Roster {name:raw}: {n:#node}| by '{column}'|, with {attributes}|.",
    "non_respondents": "By its column '{column}', these did not answer: {nodes}.|"
    " Fits leave out the {ignored:#tie} listed for them.",
    "by_labels": "Nodes go by their labels.",
    "by_labels_with_ids": "Nodes go by their labels. The file's ids are kept as an attribute.",
    "labels_missing": "Nodes go by the file's ids, since some nodes have no label. Labels are kept as an attribute.",
    "labels_repeat": "Nodes go by the file's ids, since labels repeat. Labels are kept as an attribute.",
    "weight_key": "Weights are the edges' '{key:raw}'.",
    "not_read": "Not read: {parts}.",
    "no_limit": "The groups differ in mean degree, so no detectability limit applies.",
    "detectable": "The ties' contrast is {contrast:.2f} times the detectability limit, so they reveal the groups.",
    "undetectable": "The ties' contrast is {contrast:.2f} times the detectability limit, so they alone cannot "
    "reveal the groups.",
}


class _Wording(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Mapping):
            first = value["first"][: int(format_spec or 8)]
            more = value["count"] - len(first)
            return listed(first, len(first)) + (f" and {more:,} more" if more else "")
        if format_spec.startswith("#"):
            return counted(value, format_spec[1:])
        if isinstance(value, str):
            return value if format_spec == "raw" else shown(value)
        return format(value, format_spec)


@dataclass(frozen=True)
class Note(Recorded):
    _tag = "note"

    kind: Annotated[str, "kind"]
    facts: Annotated[Mapping[str, Any], "facts"]

    def _pieces(self) -> list[str]:
        wording = _Wording()
        return [
            wording.vformat(piece, (), self.facts)
            for piece in (_CHANGES.get(self.kind) or _REMARKS[self.kind]).split("|")
            if all(name is None or name in self.facts for _, name, _, _ in wording.parse(piece))
        ]

    def __str__(self) -> str:
        layer = self.facts.get("in_layer")
        return "".join(self._pieces()) + ("" if layer is None else f" (In '{shown(layer)}'.)")

    @property
    def change(self) -> str | None:
        """What was done to the data, if anything, as a clause without advice or lists of nodes."""
        clause = self._pieces()[0] if self.kind in _CHANGES else self.facts.get("change")
        layer = f" (in '{shown(self.facts['in_layer'])}')" if "in_layer" in self.facts else ""
        return clause and clause[0].lower() + clause[1:] + layer

    def _check(self) -> None:
        _ = str(self), self.change


def _fact(value: Any) -> Any:
    if isinstance(value, list):
        return {"count": len(value), "first": [str(member) for member in value[:MOST_KEPT]]}
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, Real) else str(value)


def note(kind: str, **facts: Any) -> Note:
    """None and an empty list are absent facts. Of a long list, only the length and the start are kept."""
    present = {name: value for name, value in facts.items() if value is not None}
    return Note(kind, {name: _fact(value) for name, value in present.items() if not _is_empty(value)})


def _is_empty(value: Any) -> bool:
    return isinstance(value, list) and not value
