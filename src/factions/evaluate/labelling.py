"""The groupings that `assess` is given, as labels that can be tested."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Ints, largest_first
from factions.base.errors import InputError
from factions.base.words import counted, listed, shown
from factions.evaluate.evidence import MOST_GROUPS
from factions.fitting.multilevel.leiden import leiden
from factions.fitting.multilevel.levels import first_level
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.groupings import Grouping
from factions.graph.observed import Observed
from factions.io.groups import read_grouping_on
from factions.runtime.files import Inputs

_MOST_MODULES = 20  # a judgement: more would only add the cells of tiny components to every shuffle


class Labelling(NamedTuple):
    kept: Flags  # the nodes that are tested
    labels: Ints  # of those, as positions in `names`
    names: tuple[Any, ...]
    n_stated: int  # names beyond these are the modules of a side that had no labels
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


def _modules(observed: Observed, nodes: Flags, seed: int) -> Ints:
    """Of some nodes, by the ties alone and largest first. The smallest are pooled."""
    level = first_level(observed.n_nodes, observed.sources, observed.targets, None, side=observed.side)
    found = leiden(level, np.random.default_rng(seed), iterations=2)[nodes].astype(np.int64)
    return np.minimum(largest_first(np.unique(found, return_inverse=True)[1]), _MOST_MODULES - 1)


def labelling(graph: Graph, observed: Observed, name: str, groups: Any, seed: int) -> Labelling:
    """If only one of two sides is labelled, the other is divided by the ties, which the labels cannot sway."""
    all_labels, grouping = _read_labels(graph, name, groups)
    kept = (all_labels >= 0) & observed.receives
    if not kept.any():
        raise InputError(f"'{shown(name)}' labels none of the nodes. Check that both use the same ids.")
    used, labels = np.unique(all_labels[kept], return_inverse=True)
    names = tuple(grouping.names.take(used).tolist())
    if observed.side is not None and np.ptp(observed.side[kept]) == 0:
        other = 1 - observed.side[kept][0]
        filled, all_labels = observed.receives & (observed.side == other), all_labels.copy()
        modules = _modules(observed, filled, seed)
        all_labels[kept], all_labels[filled] = labels, len(used) + modules
        kept = kept | filled
        labels = all_labels[kept]
        names += tuple(f"{graph.side_names[other]} module {number}" for number in np.unique(modules))
    n_groups = split_by_side(labels, None if observed.side is None else observed.side[kept]).max() + 1
    if len(used) < 2 or n_groups > min(MOST_GROUPS, len(labels) - 1):
        raise InputError(
            f"'{shown(name)}' makes {counted(len(used), 'group')} of {counted(len(labels), 'node')}. "
            f"A test needs from 2 to {MOST_GROUPS:,} groups, and fewer groups than nodes."
        )
    if not (kept[observed.sources] & kept[observed.targets]).any():
        raise InputError(f"The nodes that '{shown(name)}' labels have no ties among them to explain.")
    return Labelling(kept, labels, names, len(used), int((all_labels < 0).sum()), grouping.inputs)
