"""An edge table, from a file or from memory, as rows for a graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.base.words import listed
from factions.graph.build import Rows
from factions.graph.ids import as_index
from factions.graph.notes import Note, note
from factions.graph.sides import join_sides
from factions.io.columns import Roles, is_header, named_ends, plain
from factions.io.options import Options
from factions.runtime.workers import filled, in_threads

_MANY_ROWS = 10_000

Tidy = Callable[[Any], Any]


def _as_serial_numbers(column: pd.Series) -> Ints | None:
    """Ids that merely count the nodes need no hash table, which in a large file outgrows the cache."""
    if isinstance(column.dtype, pd.StringDtype) and not column.hasnans and column.iloc[0].isdecimal():
        text = pa.array(column)
        lengths = pc.binary_length(text)
        is_padded = pc.and_(pc.starts_with(text, "0"), pc.greater(lengths, 1))
        if (
            not pc.all(pc.ascii_is_decimal(text)).as_py()
            or pc.any(is_padded).as_py()
            or pc.max(lengths).as_py() > 9
        ):
            return None
        numbers = np.asarray(text.cast(pa.int32()))
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        numbers = column.to_numpy()
    else:
        return None
    return numbers if numbers.min() >= 0 and numbers.max() < 4 * len(numbers) else None


def _looked_up(table: Ints, codes: Ints) -> Ints:
    return filled(np.int32, lambda at: table[codes[at]], codes)


def _numbered(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each cell's position among the distinct values; -1 for a missing one."""
    if len(column) > _MANY_ROWS and (numbers := _as_serial_numbers(column)) is not None:
        is_used = np.zeros(numbers.max() + 1, bool)
        is_used[numbers] = True
        used = np.flatnonzero(is_used)
        if column.dtype.kind not in "iu":
            used = pd.arrays.ArrowStringArray(pa.array(used).cast(pa.large_string()))
        return _looked_up(np.cumsum(is_used, dtype=np.int32) - 1, numbers), pd.Index(used, column.dtype)
    codes, distinct = pd.factorize(column)
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    return codes, distinct


def number_ends(
    sources: pd.Series, targets: pd.Series, name: str, place: Callable[[int], str], tidy: Tidy | None = None
) -> tuple[pd.Index, Ints, Ints]:
    """The distinct ids, and each row's two ends as positions among them. `tidy` may merge spellings."""
    try:
        (source_codes, source_ids), (target_codes, target_ids) = in_threads(_numbered, [sources, targets])
    except TypeError:
        raise InputError(f"{name} has node ids that cannot be hashed, such as lists. Use text.") from None
    for end, codes in (("source", source_codes), ("target", target_codes)):
        if codes.min(initial=0) < 0:
            raise InputError(
                f"{name}, {place(int(np.argmin(codes)))}: the {end} is missing. Each row needs both "
                "ends of a tie: correct the row, or check that the file is not truncated."
            )
    if source_ids.dtype != target_ids.dtype:  # a common type could round large ids
        source_ids, target_ids = source_ids.astype(object), target_ids.astype(object)
    both = pd.concat([pd.Series(source_ids), pd.Series(target_ids)], ignore_index=True)
    joint, ids = pd.factorize(
        both if tidy is None else pd.Series(pd.arrays.ArrowStringArray(tidy(pa.array(both))))
    )
    joint = joint.astype(np.int32)
    return as_index(ids), _looked_up(joint, source_codes), _looked_up(joint[len(source_ids) :], target_codes)


def _stated_direction(columns: pd.DataFrame, name: str) -> bool | None:
    """What Gephi's Type column says."""
    for title, column in columns.items():
        if plain(title) == "type" and column.dtype.kind not in "iufb":
            kinds = {plain(kind) for kind in column.dropna().astype(str).unique()}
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


def unused_numbers_note(columns: pd.DataFrame) -> list[Note]:
    numeric = [
        title
        for title, column in columns.items()
        if column.dtype.kind in "iuf" and not plain(title).endswith("id")
    ]
    return [note("unused_numbers", columns=numeric)] if numeric else []


def _are_among(cells: pd.Series, many: pd.Series | pd.Index) -> Flags:
    """`cells.isin(many)`, without hashing the many."""
    return np.asarray(cells.isin(many[many.isin(cells.dropna().unique())].unique()))


def _unused_ids_note(columns: pd.DataFrame, ids: pd.Index) -> list[Note]:
    """Ids in a further column mean that the wrong ends were taken, or that a row lists several ties."""
    holding = [
        title
        for title, column in columns.items()
        if isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype)
        and 2 * _are_among(column, ids).sum() >= column.count() > 0
    ]
    return [note("unused_ids", columns=holding)] if holding else []


def _refuse_relation_as_target(frame: pd.DataFrame, roles: Roles, name: str) -> None:
    """In `a likes b`, as in Cytoscape's SIF, the sources recur in the third column and never in the second."""
    sources, targets = frame.iloc[:, roles.source], frame.iloc[:, roles.target]
    if roles.target + 1 in (frame.shape[1], roles.weight) or _are_among(targets, sources).any():
        return
    third = frame.iloc[:, roles.target + 1]
    if not isinstance(third.dtype, pd.StringDtype | pd.CategoricalDtype):
        return
    if _are_among(third, sources).any() and targets.nunique() < third.nunique():
        raise InputError(
            f"{name} seems to have a kind of tie between its two ends, as a SIF file does. Name the ends: "
            f"source={roles.source + 1}, target={roles.target + 2} (--source, --target)."
        )


def _refuse_several_targets(frame: pd.DataFrame, roles: Roles, rows: Rows) -> None:
    """A row for each node, with its friends or neighbours beside it, would lose all but the first."""
    if roles.target + 1 in (frame.shape[1], roles.source, roles.weight):
        return
    title, following = map(plain, frame.columns[roles.target : roles.target + 2])
    further = frame.iloc[:, roles.target + 1].dropna()
    further = further[further.astype(str) != ""]
    numbered = title != "column2" and (title[-1:], following) in (
        ("1", f"{title[:-1]}2"),
        ("2", f"{title[:-1]}3"),
    )
    numbered = numbered and len(title) > 4  # V3 and Var3 are R's names for any third column
    ragged = following == "column3" and 0 < len(further) < len(frame) and not is_numeric_dtype(further)
    if numbered or (ragged and 2 * _are_among(further, rows.ids).sum() >= len(further)):
        raise InputError(
            f"{rows.name} seems to list several ties in a row. Give each tie a row of its own, as pandas's "
            "melt and R's pivot_longer do, or choose two columns with source= and target= (--source, --target)."
        )


def _refuse_all_pairs(rows: Rows) -> None:
    """A table of every pair, tied or not, would be read as a complete network."""
    n = len(rows.ids)
    if n < 3 or len(rows.sources) < n * (n - 1) // 2:
        return
    flags = [
        title
        for title, column in rows.columns.items()
        if column.dtype.kind in "iufb" and 1 < column.eq(0).sum() < len(column)
    ]
    if not flags:
        return
    tied = np.eye(n, dtype=bool)
    tied[rows.sources, rows.targets] = tied[rows.targets, rows.sources] = True
    if tied.all():
        raise InputError(
            f"{rows.name} lists every pair of nodes, so a 0 in {listed(flags)} may mean no tie. Name that "
            "column with weight= (--weight), or make every row a tie with weight=None (--unweighted)."
        )


def refuse_other_layouts(frame: pd.DataFrame, roles: Roles, rows: Rows, options: Options) -> None:
    """Tables that read as edge lists, but as the wrong network."""
    if options.source is None and options.target is None:
        titles = list(frame.columns)
        if titles[:2] == ["column1", "column2"] or not is_header(titles):
            _refuse_relation_as_target(frame.iloc[:10_000], roles, rows.name)
        _refuse_several_targets(frame.iloc[:10_000], roles, rows)
    if options.weight == "auto" and roles.weight is None:
        _refuse_all_pairs(rows)


def frame_rows(
    frame: pd.DataFrame,
    roles: Roles,
    name: str,
    options: Options,
    place: Callable[[int], str] = lambda row: f"row {row + 1}",
    tidy: Tidy | None = None,
) -> Rows:
    titles, sides = list(frame.columns), None
    ids, sources, targets = number_ends(
        frame.iloc[:, roles.source], frame.iloc[:, roles.target], name, place, tidy
    )
    if options.two_mode:
        (first, sources), (second, targets) = (
            np.unique(end, return_inverse=True) for end in (sources, targets)
        )
        ids, sides = join_sides(
            ids[first], ids[second], (str(titles[roles.source]), str(titles[roles.target]))
        )
        targets += len(first)
    others = frame.iloc[:, [at for at in range(len(titles)) if at not in roles[:2]]].reset_index(drop=True)
    others = others.rename(columns={end: f"{end} (unused)" for end in ("source", "target")})
    weight = None if roles.weight is None else titles[roles.weight]
    notes = [note("columns", source=titles[roles.source], target=titles[roles.target], weight=weight)]
    notes += _unused_ids_note(others.iloc[:10_000], ids)
    if weight is None:
        notes += unused_numbers_note(others)
    directed = _stated_direction(others, name) if options.directed is None else options.directed
    takes = {"source", "target", "weight", "repeats", "two_mode"}
    return Rows(
        name,
        ids,
        sources,
        targets,
        others,
        weight,
        directed,
        notes=notes,
        place=place,
        takes=takes,
        sides=sides,
    )
