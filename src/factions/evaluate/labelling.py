"""The groupings that `assess` is given, as labels that can be tested."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.base.words import counted, listed, shown
from factions.evaluate.evidence import MOST_GROUPS
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.groupings import Grouping
from factions.graph.observed import Observed
from factions.io.groups import read_grouping_on
from factions.runtime.files import Inputs


class Labelling(NamedTuple):
    kept: Flags  # the nodes that are tested
    labels: Ints  # of those, as positions in `names`
    names: tuple[Any, ...]
    n_unlabelled: int
    inputs: Inputs


def several_groupings(graph: Graph, groups: Any) -> dict[str, Any] | None:
    """The groupings by name, unless `groups` is a single one."""
    if isinstance(groups, Mapping) and groups:
        if all(isinstance(entry, Mapping | pd.Series | Result | os.PathLike) for entry in groups.values()):
            return {str(name): entry for name, entry in groups.items()}
    elif isinstance(groups, list | tuple) and groups:
        is_text = all(isinstance(entry, str | os.PathLike) for entry in groups)
        if is_text and len(groups) != graph.n_nodes:  # else a label for each node
            return {str(entry): entry for entry in groups}
    return None


def source_of(graph: Graph, groups: Any) -> str | Path | None:
    if isinstance(groups, str) and groups in graph.attributes:
        return groups
    return Path(groups) if isinstance(groups, str | os.PathLike) else None


def _read_labels(graph: Graph, name: str, groups: Any) -> tuple[Ints, Grouping]:
    if isinstance(groups, str):
        attributes = graph.attributes
        if groups in attributes:
            groups = attributes[groups]
        elif not os.path.exists(Path(groups).expanduser()):  # noqa: PTH110 (any text, however long)
            known = listed(list(attributes)) or "none"
            raise InputError(
                f"groups: '{shown(groups)}' is neither a node attribute nor a file. The attributes are: {known}."
            )
    grouping = read_grouping_on(groups, name, graph.ids)
    if grouping.labels is None:
        raise InputError(f"'{shown(name)}' puts a node in several groups. Give each node one label.")
    return grouping.labels, grouping


def split_by_side(labels: Ints, side: Ints | None) -> Ints:
    """Numbered without gaps. A label that both sides use becomes two groups, and side 0's come first."""
    keys = labels if side is None else labels + (labels.max() + 1) * side.astype(np.int64)
    return np.unique(keys, return_inverse=True)[1]


def labelling(graph: Graph, observed: Observed, name: str, groups: Any) -> Labelling:
    all_labels, grouping = _read_labels(graph, name, groups)
    kept = (all_labels >= 0) & observed.receives
    if not kept.any():
        raise InputError(f"'{shown(name)}' labels none of the nodes. Check that both use the same ids.")
    used, labels = np.unique(all_labels[kept], return_inverse=True)
    n_groups = split_by_side(labels, None if observed.side is None else observed.side[kept]).max() + 1
    if len(used) < 2 or n_groups > min(MOST_GROUPS, len(labels) - 1):
        raise InputError(
            f"'{shown(name)}' makes {counted(len(used), 'group')} of {counted(len(labels), 'node')}. "
            f"A test needs from 2 to {MOST_GROUPS:,} groups, and fewer groups than nodes."
        )
    if not (kept[observed.sources] & kept[observed.targets]).any():
        raise InputError(f"The nodes that '{shown(name)}' labels have no ties among them to explain.")
    names = tuple(grouping.names.take(used).tolist())
    return Labelling(kept, labels, names, int((all_labels < 0).sum()), grouping.inputs)
