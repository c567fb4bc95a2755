"""Files of groups: a table of node and group, or one community to a line."""

import os
import re
import unicodedata
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from factions.base.errors import InputError
from factions.base.seam import above
from factions.graph.groupings import Grouped, Grouping, as_grouping, is_membership_matrix
from factions.graph.unobserved import Unobserved
from factions.io.cells import as_ids, as_labels
from factions.io.columns import is_header, named_ends, node_column, plain
from factions.io.delimited import as_table
from factions.io.lines import split_lines
from factions.io.options import Options
from factions.io.sources import files_of, open_source
from factions.io.tables import table_text
from factions.runtime.files import Inputs

LINE_FORMATS = (".txt", ".cmty")
_GROUP_NAMES = ("community", "group", "cluster", "block", "class", "faction", "truth", "complex", "label")


def _named_column(names: Sequence[str], choices: Sequence[str]) -> int | None:
    simple = [plain(name) for name in names]
    return next((simple.index(choice) for choice in choices if choice in simple), None)


def names_a_node_column(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and node_column(cells) is not None


def _community_lines(text: str) -> list[list[str]] | None:
    """The lines' members, unless the lines look like rows of a table."""
    lines = [
        line for line in unicodedata.normalize("NFC", text).split("\n") if line.strip() and line[:2] != "# "
    ]
    members = [line.strip().split("\t" if "\t" in text else None) for line in lines]
    if not members or names_a_node_column(members[0]) or all(re.search("[,;]", line) for line in lines):
        return None
    is_table = all(len(row) == 2 for row in members) and len({row[1] for row in members}) < len(members)
    return None if is_table else members


def _roles(names: Sequence[Any], n_columns: int, where: str) -> dict[str, int]:
    """The columns of a table that hold the node, its group and perhaps its membership."""
    node, group = node_column(names), _named_column(names, _GROUP_NAMES)
    strength = _named_column(names, ["membership"])
    if n_columns == 2:
        node = (0 if group is None else 1 - group) if node is None else node
        group, strength = 1 - node, None
    node = node or 0
    if group is None or group == node:
        raise InputError(f"{where} needs two columns, or a header that names 'node' and 'group'.")
    roles = {"node": node, "community" if names and plain(names[group]) == "community" else "group": group}
    return roles if strength is None else roles | {"membership": strength}


def _read_groups(path: Any) -> Any:
    source = open_source(path)
    text, options = table_text(source, Options())
    is_table = options.separator or {".csv", ".tsv"} & set(Path(source.name.lower()).suffixes)
    if not is_table and (members := _community_lines(text)):
        return members
    lines = split_lines(text, source.name, options, names_a_node_column)
    table = as_table(lines, options.header, names_a_node_column).without_empty_columns()
    columns = _roles(table.header or [], len(table.columns), source.name)
    cells = {
        name: (as_ids if name == "node" else as_labels)(table.columns[at]) for name, at in columns.items()
    }
    return pd.DataFrame(cells).dropna(how="all")


def _is_zip_but_no_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as packed:
            return "[Content_Types].xml" not in packed.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return zipfile.is_zipfile(path)


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Whether a file is a saved result, by its contents."""
    return Path(path).suffix.lower() != ".zip" and _is_zip_but_no_workbook(Path(path).expanduser())


def opened(groups: Any) -> Any:
    """The result that an archive's path stands for. Anything else is given back."""
    if not isinstance(groups, str | os.PathLike):
        return groups
    if Path(groups).suffix.lower() == ".json":
        raise InputError(
            f"{groups} is JSON. Give a saved result (--save), or a table of node and group (-o FILE.csv)."
        )
    return (
        above("archive.saving:load_result")(groups)._also_from(files_of(groups))
        if is_archive(groups)
        else groups
    )


def read_grouping(value: Any, name: str) -> Grouping:
    """Groups from a file's path, or in any form that `as_grouping` takes."""
    if isinstance(value := opened(value), str | os.PathLike):
        return replace(as_grouping(_read_groups(value), name), inputs=files_of(value))
    if isinstance(value, pd.DataFrame) and not is_membership_matrix(value):
        columns = _roles(list(value.columns), value.shape[1], name)
        value = value.iloc[:, list(columns.values())].set_axis(list(columns), axis=1)
    return as_grouping(value, name)


def read_grouping_on(value: Any, name: str, ids: pd.Index) -> Grouping:
    """A result or a file may be about more nodes than these. A typed mapping should not be."""
    return read_grouping(value, name).on(
        ids, None if isinstance(value, Grouped | str | os.PathLike) else name
    )


def inputs_behind(groups: Any) -> Inputs:
    return groups._grouping.inputs if isinstance(groups, Grouped) else files_of(groups)


def read_unobserved(path: str) -> Unobserved:
    """Two ids are a pair. `*` stands for every node: `ann,*` is a sender, and `ann` alone a whole node."""
    source = open_source(path)
    text, options = table_text(source, Options())
    marks = [mark for mark in "\t;," if mark in text] or [" "]
    text = "\n".join(
        line if marks[0] in line or not line else f"{line}{marks[0]}**" for line in text.split("\n")
    )
    lines = split_lines(text, source.name, replace(options, separator=marks[0]), is_header)
    table = as_table(lines, options.header, is_header)
    first, second = named_ends(table.header or []) or (0, 1)
    rows = list(zip(as_ids(table.columns[first]), as_ids(table.columns[second]).fillna("**"), strict=True))
    return Unobserved(
        pairs=[row for row in rows if row[1] not in ("*", "**")],
        nodes=[source for source, target in rows if target == "**" and not pd.isna(source)],
        senders=[source for source, target in rows if target == "*"],
    )
