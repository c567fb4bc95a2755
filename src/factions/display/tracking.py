"""What a report and a notebook say about groups that were followed through waves."""

import numpy as np
import pandas as pd

from factions.base.words import listed, percent, shown
from factions.display.contents import Cell, Contents, Table, _size, _table, contents
from factions.display.palette import group_colours
from factions.evaluate.tracking import wording
from factions.evaluate.tracking.result import Tracking

_MOST_WAVES = 24  # columns; more are thinned out evenly
_FIRST_MEMBERS, _MOST_MEMBERS = 5, 1000  # the download has all


def _members(ids: pd.Index) -> Cell:
    names = list(map(shown, ids[:_MOST_MEMBERS]))
    first, rest = names[:_FIRST_MEMBERS], names[_FIRST_MEMBERS:]
    return Cell(listed(ids, _FIRST_MEMBERS), names=first, rest=rest, n_more=len(ids) - len(first))


def _groups(tracking: Tracking, most: int) -> Table:
    n_waves, k = tracking._sizes.shape
    waves = np.linspace(0, n_waves - 1, min(n_waves, _MOST_WAVES)).round().astype(int).tolist()
    rows = [
        [
            Cell(str(group), group=(group, colour)),
            *(Cell(f"{size:,}" if size else "", size) for size in tracking._sizes[waves, group].tolist()),
            _members(members),
        ]
        for (group, colour), members in zip(
            enumerate(group_colours(range(min(k, most)))), wording.steadiest(tracking), strict=False
        )
    ]
    columns = [("Group", False), *((shown(tracking.times[wave]), True) for wave in waves)]
    note = "The number of members in each wave" + f", for {len(waves)} of the {n_waves:,}" * (
        len(waves) < n_waves
    )
    return Table("Groups", f"{note}.", [*columns, ("Members, the steadiest first", False)], rows, k)


def _moves(tracking: Tracking, most: int) -> Table:
    moves = tracking.moves.set_axis(
        [*tracking.moves.columns[:-5], "wave", "from", "to", "then", "ever"], axis=1
    )
    note = (
        "'Then' is the chance that the node moved in just that wave, and 'ever' that it moved at some time."
    )
    table = _table("Who moved", moves.rename(columns=str.capitalize), most, note, ids=("Node", "Id", "Wave"))
    rows = [
        [*row[:-2], *(Cell(wording.sure(cell.number or 0), cell.number) for cell in row[-2:])]
        for row in table.rows
    ]
    return table._replace(rows=rows)


@contents.register
def tracking_contents(tracking: Tracking, most: int) -> Contents:
    facts = [*_size(tracking.graph)[:-1], ("waves", f"{len(tracking.times):,}")]
    if not wording.is_one_group(tracking):
        facts += [
            ("groups", f"{tracking._sizes.shape[1]:,}"),
            ("stay at each step", percent(tracking.staying)),
        ]
    return Contents(
        topic="Groups over waves",
        headline=tracking.verdict,
        findings=[*wording.findings(tracking), *wording.event_lines(tracking)],
        doubts=wording.doubts(tracking),
        tables=[_groups(tracking, most), _moves(tracking, most)],
        facts=facts,
        graph=tracking.graph,
    )
