"""What `assess` is given, as one value for each node."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, svds

from factions.base.arrays import Flags, Floats
from factions.base.errors import InputError
from factions.base.words import shown
from factions.fitting.result import Result
from factions.graph.attributes import Attribute, Kind, kind_by_title, typed
from factions.graph.graph import Graph
from factions.graph.groupings import is_membership_matrix
from factions.io.attributes import read_attributes, split_suffix, without_commas
from factions.io.columns import node_column
from factions.io.groups import read_grouping_on
from factions.io.rosters import nodes_named
from factions.io.sources import files_of
from factions.runtime.files import NO_INPUTS, Inputs

_COMPONENTS = 8  # that stand for many features; more would leave each less well held


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    values: Floats  # numbers, or positions in `names`; NaN where missing
    names: pd.Index | None  # None for a number
    assumption: str | None = None
    sources: tuple[str | Path, ...] = ()  # the attributes and files, as they were asked for
    inputs: Inputs = NO_INPUTS
    components: Floats | None = None  # if it is many features, whose first component is `values`

    @property
    def is_number(self) -> bool:
        return self.names is None

    @property
    def title(self) -> str:
        """The name without a file's folders, which can be private."""
        is_file = any(
            isinstance(each, Path) and Path(split_suffix(str(each))[0]) == Path(self.name)
            for each in self.sources
        )
        return Path(self.name).name if is_file else self.name

    @property
    def is_known(self) -> Flags:
        return np.asarray(~np.isnan(self.values))


def _is_indexed_by_node(graph: Graph, table: pd.DataFrame) -> bool:
    """As against a table with a column of nodes, or one of memberships."""
    by_column = {str(title): nodes_named(graph.ids, column) for title, column in table.items()}
    if not by_column or is_membership_matrix(table):
        return False
    titled = node_column(list(by_column))
    if titled is not None and list(by_column.values())[titled] and table.index.name is None:
        return False
    return nodes_named(graph.ids, table.index) > max(by_column.values()) or len(by_column) == 1


def in_plain_form(graph: Graph, groups: Any) -> Any:
    """Names become a list, columns a dict, and values in the order of the nodes a Series."""
    if isinstance(groups, pd.DataFrame) and _is_indexed_by_node(graph, groups):
        groups = [column.rename(str(title)) for title, column in groups.items()]
        return groups[0] if len(groups) == 1 else groups
    if isinstance(groups, pd.Index):
        return list(groups)
    is_flat = isinstance(groups, np.ndarray) and groups.shape == (graph.n_nodes,)
    if is_flat and nodes_named(graph.ids, np.arange(graph.n_nodes)) < graph.n_nodes:
        return pd.Series(groups, graph.ids)
    return without_commas(groups, graph)


def name_of(groups: Any) -> str:
    if isinstance(groups, pd.Series) and isinstance(groups.name, str):
        return groups.name
    return str(groups) if isinstance(groups, str | os.PathLike) else "groups"


def several_groupings(graph: Graph, groups: Any) -> list[tuple[str, Any]] | None:
    """The groupings with their names, unless `groups` is a single one."""
    if isinstance(groups, Mapping) and groups:
        if all(isinstance(entry, Mapping | pd.Series | Result | os.PathLike) for entry in groups.values()):
            return [(str(name), entry) for name, entry in groups.items()]
    elif isinstance(groups, list | tuple) and groups:
        is_text = all(isinstance(entry, str | os.PathLike) for entry in groups)
        are_names = (
            is_text and len(set(groups)) == len(groups) and all(_column(graph, name) for name in groups)
        )
        if are_names or (is_text and len(groups) != graph.n_nodes):  # else a label for each node
            return [(str(entry), entry) for entry in dict.fromkeys(groups)]
        if all(isinstance(entry, pd.Series) and isinstance(entry.name, str) for entry in groups):
            return [(name_of(entry), entry) for entry in groups]
    return None


def _column(graph: Graph, text: Any) -> str | None:
    """The node attribute that the text names, with or without a suffix."""
    names = (text, split_suffix(text)[0]) if isinstance(text, str) else ()
    return next((name for name in names if name in graph.attributes), None)


def _source(graph: Graph, text: str | os.PathLike[str]) -> str | Path:
    return str(text) if _column(graph, text) else Path(text)


def _leading_components(attribute: Attribute) -> Floats:
    matrix = attribute.matrix[attribute.known]
    means = matrix.mean(axis=0)
    if min(matrix.shape) <= _COMPONENTS + 1:
        scores = np.linalg.svd(matrix.toarray() - means, full_matrices=False)[0][:, : min(matrix.shape) - 1]
    else:
        centred = LinearOperator(
            matrix.shape,
            lambda vector: matrix @ vector.ravel() - means @ vector.ravel(),
            lambda vector: matrix.T @ vector.ravel() - means * vector.sum(),
            dtype=float,
        )
        scores = svds(centred, _COMPONENTS, v0=np.random.default_rng(0).random(min(matrix.shape)))[0][:, ::-1]
    found = np.full((attribute.n_nodes, max(scores.shape[1], 1)), np.nan)
    found[attribute.known] = scores.round(9) if scores.size else matrix.toarray()
    return found


def _of_attribute(attribute: Attribute) -> Variable:
    if attribute.kind == "features":
        components = _leading_components(attribute)
        said = (
            f"Only the {components.shape[1]} main directions of '{shown(attribute.name)}' were accounted for."
        )
        return Variable(attribute.name, components[:, 0], None, said, components=components)
    names = None if attribute.kind == "quantity" else pd.Index(attribute.names, tupleize_cols=False)
    return Variable(
        attribute.name, np.where(attribute.known, attribute.values, np.nan), names, attribute.assumption
    )


def _of_labels(graph: Graph, name: str, groups: Any, kind: Kind | None) -> Variable:
    """Whole numbers by node are labels, as a method's are, unless `kind` or a Series' name says not, or all differ."""
    grouping = read_grouping_on(groups, name, graph.ids)
    if grouping.labels is None:
        raise InputError(f"'{shown(name)}' puts a node in several groups. Give each node one label.")
    codes = np.where(grouping.labels >= 0, grouping.labels, np.nan)
    variable = Variable(name, codes, grouping.names, inputs=grouping.inputs)
    if kind == "categories" or not grouping.k or (kind is None and isinstance(groups, Result)):
        return variable
    column = pd.Series(grouping.names).infer_objects().reindex(grouping.labels)
    is_file = isinstance(groups, str | os.PathLike)
    title = shown(Path(name).name if is_file else name)
    own_title = name_of(groups) if isinstance(groups, pd.Series) else ""
    is_titled = kind_by_title(own_title) == "quantity"
    attribute = replace(typed(own_title if is_titled else title, column, kind), name=title)
    if attribute.kind != "quantity":
        return variable
    if attribute.is_assumed and not is_titled and column.dropna().duplicated().any():
        how = "write" if is_file else "pass a Series named"
        said = f"The numbers in '{title}' were taken as codes for groups; {how} '{title}:number' if they are not."
        return replace(variable, assumption=said)
    return Variable(name, attribute.values, None, attribute.assumption, inputs=grouping.inputs)


def read_tested(graph: Graph, name: str, groups: Any) -> Variable:
    """`name` is the text that was given, or a key. A suffix on it, or on a Series' name, settles the kind."""
    if column := _column(graph, groups):
        attribute = next(iter(read_attributes([groups], "groups", graph) or ()))
        if attribute.kind == "quantity":
            return replace(_of_attribute(attribute), sources=(groups,))
        labels = _of_labels(graph, column, graph.attributes[column], "categories")
        return replace(labels, assumption=attribute.assumption, sources=(groups,))
    name, kind = split_suffix(name)
    if isinstance(groups, str | os.PathLike):
        path, own = split_suffix(os.fspath(groups))
        if isinstance(groups, str) and not os.path.exists(Path(path).expanduser()):  # noqa: PTH110 (any text)
            read_attributes([groups], "groups", graph)  # raises, and lists the attributes
        return replace(_of_labels(graph, name, path, kind or own), sources=(Path(groups),))
    if isinstance(groups, pd.Series):
        own = split_suffix(str(groups.name))[1]
        kind = kind or own or ("categories" if isinstance(groups.dtype, pd.CategoricalDtype) else None)
    return _of_labels(graph, name, groups, kind)


def read_given(graph: Graph, given: Any, tested: Sequence[Variable]) -> list[Variable]:
    attributes, names = read_attributes(given, "given", graph), [variable.name for variable in tested]
    for name, variable in zip(names, tested, strict=True):
        if names.count(name) > 1:
            raise InputError(f"groups: '{shown(name)}' is given twice.")
        # Two Series, such as the labels of two fits, can share a name and nothing else.
        if attributes and name in attributes.names and variable.sources:
            raise InputError(
                f"'{shown(name)}' is in both groups and given, and cannot explain anything beyond itself."
            )
    if attributes is None:
        return []
    # The first carries where they all came from, since one file can hold several.
    first, *others = map(_of_attribute, attributes)
    inputs = NO_INPUTS
    for path in attributes.input_paths:
        inputs |= files_of(path)
    sources = tuple(_source(graph, text) for text in attributes.asked or ())
    return [replace(first, sources=sources, inputs=inputs), *others]
