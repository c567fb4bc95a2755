"""An edge table, from a file or from memory, as rows for a graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from factions.core.arrays import Ints
from factions.core.build import Rows
from factions.core.errors import InputError
from factions.core.ids import as_index
from factions.core.words import listed, shown
from factions.io.columns import Roles, named_ends, plain


def number_ends(
    sources: pd.Series, targets: pd.Series, name: str, place: Callable[[int], str]
) -> tuple[pd.Index, Ints, Ints]:
    """The distinct ids, and each row's two ends as positions among them."""
    for end, column in (("source", sources), ("target", targets)):
        if column.isna().any():
            raise InputError(
                f"{name}, {place(int(np.argmax(column.isna())))}: the {end} is missing. Each row needs both "
                "ends of a tie: correct the row, or check that the file is not truncated."
            )
    if sources.dtype != targets.dtype:  # a common type could round large ids
        sources, targets = sources.astype(object), targets.astype(object)
    try:
        codes, ids = pd.factorize(pd.concat([sources, targets], ignore_index=True))
    except TypeError:
        raise InputError(f"{name} has node ids that cannot be hashed, such as lists. Use text.") from None
    return as_index(ids), codes[: len(sources)], codes[len(sources) :]


def _stated_direction(columns: pd.DataFrame, name: str) -> bool | None:
    """What Gephi's Type column says."""
    for title, column in columns.items():
        if plain(title) == "type" and column.dtype.kind not in "iufb":
            kinds = {plain(kind) for kind in column.dropna().map(str).unique()}
            if kinds == {"directed", "undirected"}:
                raise InputError(
                    f"{name} mixes directed and undirected ties in its '{title}' column. "
                    "Pass directed=True or False (--directed, --undirected)."
                )
            if kinds in ({"directed"}, {"undirected"}):
                return kinds == {"directed"}
    return None


def distinct_names(names: list[Any]) -> list[Any]:
    """Blank and repeated names become the column's number, from 1."""
    return [
        f"column{place + 1}" if name == "" or name in names[:place] else name
        for place, name in enumerate(names)
    ]


def refuse_indicator_table(frame: pd.DataFrame, name: str) -> None:
    """Read as an edge list, a table of people by events or by people would have nodes called 0 and 1."""
    if min(frame.shape) < 3 or frame.shape[1] < 4:
        return
    first = 0 if named_ends(list(frame.columns)) else 1  # past what may be row labels
    if all(frame.iloc[:, at].isin([0, 1, "0", "1"]).all() for at in range(first, frame.shape[1])):
        raise InputError(
            f"{name} is a matrix of 0s and 1s, not an edge list. List its ties a row each, or name the two "
            "ends with source= and target= (--source, --target)."
        )


def unused_numbers_note(columns: pd.DataFrame) -> list[str]:
    numeric = [title for title, column in columns.items() if column.dtype.kind in "iuf"]
    return (
        [f"Not used as weights: {listed(numeric)}. To use one, pass weight= (--weight)."] if numeric else []
    )


def _unused_ids_note(columns: pd.DataFrame, ids: pd.Index) -> list[str]:
    """Ids in a further column mean that the wrong ends were taken, or that a row lists several ties."""
    holding = [
        title
        for title, column in columns.items()
        if isinstance(column.dtype, pd.StringDtype) and 2 * column.isin(ids).sum() >= column.count() > 0
    ]
    if not holding:
        return []
    return [
        f"Not used, though they hold node ids: {listed(holding)}. Each row is read as one tie; "
        "to choose its ends, pass source= and target= (--source, --target)."
    ]


def frame_rows(
    frame: pd.DataFrame,
    roles: Roles,
    name: str,
    directed: bool | None,
    place: Callable[[int], str] = lambda row: f"row {row + 1}",
) -> Rows:
    ids, sources, targets = number_ends(frame.iloc[:, roles.source], frame.iloc[:, roles.target], name, place)
    titles = list(frame.columns)
    others = frame.iloc[:, [at for at in range(len(titles)) if at not in roles[:2]]].reset_index(drop=True)
    others = others.rename(columns={end: f"{end} (unused)" for end in ("source", "target")})
    weight = None if roles.weight is None else titles[roles.weight]
    used = [
        f"{role} '{shown(titles[at])}'"
        for role, at in zip(Roles._fields, roles, strict=True)
        if at is not None
    ]
    notes = [f"Columns: {', '.join(used)}."]
    notes += _unused_ids_note(others, ids)
    if weight is None:
        notes += unused_numbers_note(others)
    if directed is None:
        directed = _stated_direction(others, name)
    return Rows(name, ids, sources, targets, others, weight, directed, notes=notes, place=place)
