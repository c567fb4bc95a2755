"""A table of ties as rows for a graph, once `choosing` has said what each column is."""

import numpy as np
import pandas as pd

from factions.base.arrays import Ints, distinct, pair_keys
from factions.base.words import listed
from factions.graph.ids import find
from factions.graph.notes import Note, note
from factions.graph.rows import Rows
from factions.graph.sides import SIDE_NAMES
from factions.graph.unobserved import Unobserved
from factions.io import columns as words
from factions.io.attributed import give_roles
from factions.io.choosing.candidates import Ends
from factions.io.choosing.ends import choose_ends
from factions.io.choosing.modes import has_two_modes
from factions.io.choosing.profiles import LISTED, Profile, profiled
from factions.io.choosing.roles import Roles, is_category, table_roles
from factions.io.frames import Frame
from factions.io.options import Options, ambiguous
from factions.io.reshaping import reshaped
from factions.io.sides import SIDE_COLUMNS, follow_side_columns
from factions.io.tie_ends import End, TieEnds, tie_ends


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


def _questions(ends: Ends, column_of: Ints) -> pd.Categorical | None:
    """With several questions, each of which takes several names, the question that each tie answers."""
    stems = [str(t.title) if t.separator else words.stem(t.title) for t in ends.targets]
    if any(target.name in words.COPIES for target in ends.targets) or len(set(stems)) < 2:
        return None
    is_own = (
        t.separator or stems.count(stem) > 1 or words.is_question(stem)
        for t, stem in zip(ends.targets, stems, strict=True)
    )
    codes, names = pd.factorize(pd.Series(stems))
    return pd.Categorical.from_codes(codes[column_of], names, ordered=True) if any(is_own) else None


def _spread_over_ties(
    rows: Rows, frame: Frame, ends: Ends, found: TieEnds, roles: Roles, options: Options
) -> Roles:
    """Each of a row's ties gets the row's values, the question that it answers, and its strength in a grid."""
    row_of, column_of = found.row_of, found.column_of
    if row_of is None or column_of is None:
        return roles
    rows.columns = rows.columns.iloc[row_of].reset_index(drop=True) if rows.columns.shape[1] else rows.columns
    rows.place = lambda tie: frame.place(int(row_of[tie]))
    is_open = frame.is_named and options.relation is None and roles.relation is None
    if is_open and (asked := _questions(ends, column_of)) is not None:
        rows.columns, roles = rows.columns.assign(question=asked), roles._replace(relation="question")
    if frame.strengths and options.weight == "auto":
        ones = np.ones(len(frame.cells[0]))
        strengths = np.array([frame.strengths.get(target.at, ones) for target in ends.targets])[
            column_of, row_of
        ]
        if (strengths != 1).any():
            rows.columns, roles = rows.columns.assign(weight=strengths), roles._replace(weight="weight")
    return roles


def _as_survey(rows: Rows, frame: Frame, respondents: End, answers: list[Profile], options: Options) -> None:
    """Other answers are attributes, and whom those without a row would name is unobserved."""
    rows.directed = options.directed is not False
    if answers:
        table = pd.DataFrame({p.title: frame.attribute(p.at, options.decimal) for p in answers})
        table = table.set_axis(respondents.codes)
        rows.node_columns = table[~table.index.duplicated(keep="last")].reindex(range(len(rows.ids)))
    silent = rows.ids[len(respondents.ids) :].tolist() if rows.directed else []  # respondents come first
    rows.unobserved = Unobserved(senders=silent)
    rows.notes += [note("survey", n=len(respondents.ids), attributes=[p.title for p in answers])]
    rows.notes += [note("named_only", nodes=silent)] * bool(silent)


def _columns_note(ends: Ends, roles: Roles) -> Note:
    target = ends.targets[0]
    titles = {"target": None, "targets": [end.title for end in ends.targets]}
    return note(
        "columns",
        source=ends.source.title,
        **(titles if ends.are_several else {"target": target.title, "targets": None}),
        split=target.separator if target.separator != LISTED else None,
        **roles._asdict(),
    )


def _unused_notes(unused: list[Profile], ends: Ends, may_be_relation: bool) -> list[Note]:
    texts = [p for p in unused if p.kind == "text"]
    holding = [p.title for p in texts if max(p.share_in(ends.source), p.share_in(ends.targets[0])) >= 0.5]
    kinds = [p.title for p in texts if may_be_relation and is_category(p) and p.title not in holding]
    return [
        note(kind, columns=titles)
        for kind, titles in (("unused_ids", holding), ("unused_categories", kinds))
        if titles
    ]


def frame_rows(frame: Frame, options: Options) -> Rows | None:
    """None if it is a table of nodes."""
    frame, notes = reshaped(frame, options)
    name, is_named, profiles = frame.name, frame.is_named, profiled(frame.titles, frame.cells)
    if (ends := choose_ends(profiles, name, is_named, options, grid=list(frame.strengths))) is None:
        return None
    roles = table_roles(frame, profiles, ends, options)
    two_mode = has_two_modes(ends, name, is_named) if options.two_mode is None else options.two_mode
    found = tie_ends(frame, ends)
    if two_mode is None:
        two_mode = not (find(found.first.ids, found.second.ids) >= 0).any()
    states_sides = set(SIDE_COLUMNS) <= set(frame.titles) and options.two_mode is not False
    side_names = ends.titles if is_named else SIDE_NAMES
    ids, sources, targets, sides = found.joined(side_names if two_mode and not states_sides else None)

    is_asked = ends.are_several or words.is_question(ends.targets[0].title)
    is_survey = is_asked and is_named and not two_mode and ends.may_be_answers
    others = [p for p in profiles if p.at not in {end.at for end in (ends.source, *ends.targets)}]
    answers = [p for p in others if is_survey and ends.source.is_unique and p.title not in roles]
    others = [p for p in others if p not in answers]
    columns = {
        p.title: p.column
        if p.title in roles[1:]
        else frame.values(p.at, options.decimal, p.title == roles.weight)
        for p in others
    }
    rows = Rows(
        name, ids, sources, targets, pd.DataFrame(columns, copy=False), place=frame.place, sides=sides
    )
    rows.directed, rows.evidence, rows.takes = options.directed, ends.evidence, {"source", "target", "split"}
    rows.notes = [*notes, _columns_note(ends, roles)]
    roles = _spread_over_ties(rows, frame, ends, found, roles, options)
    if found.marks:
        rows.keep(np.flatnonzero(found.are_whole()))
        rows.notes.append(note("missing_ends", n=len(sources) - len(rows.sources), marks=found.marks))
    if is_survey:
        _as_survey(rows, frame, found.first, answers, options)
    are_apart = len(ids) == len(found.first.ids) + len(found.second.ids) < len(sources)
    if states_sides:
        follow_side_columns(rows)
    elif are_apart and options.two_mode is None and not two_mode:
        rows.notes.append(note("looks_two_mode"))

    others = [p for p in others if p.title in rows.columns]
    unused = [p for p in others if p.title not in roles]
    rows.notes += _unused_notes(unused, ends, roles.relation is None and options.relation is None)
    if options.weight == "auto" and roles.weight is None and roles.sign is None:
        _refuse_all_pairs(rows)
    give_roles(rows, roles, others, options)
    return rows
