"""The nodes on which an attribute can be tested, and their labels: its groups, or ranges of its values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, largest_first
from factions.base.errors import InputError
from factions.base.words import counted, shown
from factions.evaluate.assessing.background import ranks
from factions.evaluate.assessing.evidence import MOST_GROUPS
from factions.evaluate.assessing.variables import Variable
from factions.evaluate.assessing.wording import quoted
from factions.fitting.multilevel.leiden import leiden
from factions.fitting.multilevel.levels import first_level
from factions.graph.graph import Graph
from factions.graph.observed import Observed

_NODES_PER_RANGE, _MOST_RANGES = 12, 6  # a judgement: more ranges show more detail, in noisier cells
_MOST_MODULES = 20  # a judgement: more would only add the cells of tiny components to every shuffle


class Labelling(NamedTuple):
    kept: Flags  # the nodes that are tested
    labels: Ints  # of those, as positions in `names`
    names: tuple[Any, ...]
    n_stated: int  # names beyond these are the modules of a side that had no labels
    n_unlabelled: int


def split_by_side(labels: Ints, side: Ints | None) -> Ints:
    """Numbered without gaps. A label that both sides use becomes two groups, and side 0's come first."""
    keys = labels if side is None else labels + (labels.max() + 1) * side.astype(np.int64)
    return np.unique(keys, return_inverse=True)[1]


def _modules(observed: Observed, nodes: Flags, seed: int) -> Ints:
    """Of some nodes, by the ties alone and largest first. The smallest are pooled."""
    level = first_level(observed.n_nodes, observed.sources, observed.targets, None, side=observed.side)
    found = leiden(level, np.random.default_rng(seed), iterations=2)[nodes].astype(np.int64)
    return np.minimum(largest_first(np.unique(found, return_inverse=True)[1]), _MOST_MODULES - 1)


def _ranges(values: Floats) -> tuple[Ints, tuple[str, ...]]:
    """About equally filled, and named by their least and greatest values."""
    count = np.clip(len(values) // _NODES_PER_RANGE, 2, _MOST_RANGES)
    labels = np.unique(np.floor(count * ranks(values, np.zeros(len(values)))), return_inverse=True)[1]
    ends = pd.Series(values).groupby(labels).agg(["min", "max"]).to_numpy()
    for digits in range(3, 18):  # as few as keep the ends apart
        texts = {
            end: np.format_float_positional(end, digits, fractional=False, trim="-") for end in ends.flat
        }
        if len(set(texts.values())) == len(texts):
            break
    return labels, tuple(" to ".join(dict.fromkeys(texts[end] for end in pair)) for pair in ends)


def known_nodes(observed: Observed, variable: Variable, given: Sequence[Variable]) -> Flags:
    """Those with every value. A given attribute that only one side has is not asked of the other.

    A missing value cannot be a category of its own: there, whatever follows the attribute would stand in for it.
    """
    known = variable.is_known & observed.receives
    for other in given:
        has = other.is_known
        if observed.side is not None and len(np.unique(observed.side[variable.is_known])) > 1:
            has = has | ~np.isin(observed.side, observed.side[has])
        known &= has
    return known


def labelling(
    graph: Graph, observed: Observed, variable: Variable, given: Sequence[Variable], seed: int
) -> Labelling:
    """If only one of two sides is labelled, the other is divided by the ties, which the labels cannot sway."""
    name, kept = variable.name, known_nodes(observed, variable, given)
    if not (variable.is_known & observed.receives).any():
        raise InputError(f"'{shown(name)}' labels none of the nodes. Check that both use the same ids.")
    if not kept.any():
        raise InputError(
            f"No node has a value for each of {quoted([name, *(other.name for other in given)])}."
        )
    if variable.names is None:
        labels, names = _ranges(variable.values[kept])
    else:
        used, labels = np.unique(variable.values[kept].astype(np.int64), return_inverse=True)
        names = tuple(variable.names.take(used).tolist())
    n_stated, is_left_out = len(names), ~variable.is_known | (observed.receives & ~kept)
    if observed.side is not None and np.ptp(observed.side[kept]) == 0:
        other = 1 - observed.side[kept][0]
        filled, all_labels = observed.receives & (observed.side == other), np.full(graph.n_nodes, -1)
        modules = _modules(observed, filled, seed)
        all_labels[kept], all_labels[filled] = labels, n_stated + modules
        kept, is_left_out = kept | filled, is_left_out & ~filled
        labels = all_labels[kept]
        names += tuple(f"{graph.side_names[other]} module {number}" for number in np.unique(modules))
    n_groups = split_by_side(labels, None if observed.side is None else observed.side[kept]).max() + 1
    if variable.is_number and n_stated < 2:
        raise InputError(
            f"'{shown(name)}' has one value among the nodes that can be tested. A test needs two."
        )
    if n_stated < 2 or n_groups > min(MOST_GROUPS, len(labels) - 1):
        raise InputError(
            f"'{shown(name)}' makes {counted(n_stated, 'group')} of {counted(len(labels), 'node')}. "
            f"A test needs from 2 to {MOST_GROUPS:,} groups, and fewer groups than nodes."
        )
    if not (kept[observed.sources] & kept[observed.targets]).any():
        raise InputError(f"The nodes that '{shown(name)}' labels have no ties among them to explain.")
    return Labelling(kept, labels, names, n_stated, int(is_left_out.sum()))
