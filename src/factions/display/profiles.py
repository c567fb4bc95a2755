"""Each community in a line: its size, how closed it is, its top members and its typical attributes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, offsets
from factions.base.words import shown
from factions.fitting.result import Members, Result
from factions.graph.graph import Graph

_TOP_MEMBERS, _MOST_TRAITS = 5, 3
_FEW_VALUES = 8  # up to here, numbers are codes for categories
_LEAST_SHARE, _LEAST_EXCESS = 0.4, 0.15


class Profile(NamedTuple):
    community: int
    size: int
    inside: float  # the share of its members' ties that go to other members
    top_members: str
    traits: str


def on_sides(graph: Graph, members: Members, k: int) -> Flags:
    """Sides by groups: whether the group has members there. With one mode, every group is on both."""
    present = np.full((2, k), graph.side_of is None)
    if graph.side_of is not None:
        present[graph.side_of[members.node], members.community] = True
    return present


def keeps_sides_apart(result: Result) -> bool:
    """Whether there are two modes and no community joins them, so that no tie is inside one."""
    return result.k > 0 and not on_sides(result.graph, result._members, result.k).all(axis=0).any()


def quantities(column: pd.Series) -> Floats | None:
    """An attribute as numbers, if it measures something. None if it names categories."""
    if column.dtype.kind in "bMmc" or texts(column).nunique() <= _FEW_VALUES:
        return None
    numbers = pd.to_numeric(texts(column), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return numbers if np.isfinite(numbers).sum() == column.count() else None


def texts(column: pd.Series) -> pd.Series:
    text = column.astype("string")
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def _common_values(column: pd.Series, members: Members, sizes: Ints) -> pd.DataFrame:
    """Values that much of a community has, and far less of the network."""
    codes, values = pd.factorize(texts(column))
    held = codes[members.node]
    keys, counts = np.unique((members.community * len(values) + held)[held >= 0], return_counts=True)
    community, value = np.divmod(keys, max(len(values), 1))
    share = counts / sizes[community]
    excess = share - np.bincount(codes[codes >= 0])[value] / len(codes)
    kept = np.flatnonzero((counts > 1) & (share >= _LEAST_SHARE) & (excess >= _LEAST_EXCESS))
    text = [f"{shown(values[value[at]])} ({share[at]:.0%})" for at in kept]
    return pd.DataFrame({"community": community[kept], "excess": excess[kept], "text": text})


def _unusual_medians(numbers: Floats, members: Members) -> pd.DataFrame:
    """Medians of the communities whose members rank well above or below the middle."""
    table = pd.DataFrame({"value": numbers})
    table["rank"] = (table["value"].rank() - 0.5) / table["value"].count()
    groups = table.take(members.node).groupby(members.community)
    excess = (groups["rank"].mean() - 0.5).abs()
    kept = (excess >= _LEAST_EXCESS) & (groups["value"].count() > 1)
    overall = np.nanmedian(numbers)
    text = [f"median {median:g} (all: {overall:g})" for median in groups["value"].median()[kept]]
    return pd.DataFrame({"community": kept.index[kept], "excess": excess[kept].to_numpy(), "text": text})


def _traits(result: Result, sizes: Ints) -> dict[int, str]:
    found = []
    for name, column in result.graph.attributes.items():
        if (numbers := quantities(column)) is None:
            table = _common_values(column, result._members, sizes)
        else:
            table = _unusual_medians(numbers, result._members)
        if len(table):
            found.append(table.assign(text=f"{shown(name)}: " + table["text"]))
    if not found:
        return {}
    ranked = pd.concat(found).sort_values("excess", ascending=False, kind="stable")
    return dict(ranked.groupby("community").head(_MOST_TRAITS).groupby("community")["text"].agg("; ".join))


def profiles(result: Result, most: int) -> list[Profile]:
    """The largest communities, in the result's order. Top members have most ties inside, times membership."""
    if not result.k:
        return []
    graph, (node, community, _) = result.graph, result._members
    sizes, inside = np.bincount(community), result._ties_inside
    all_ties = np.bincount(community, graph.degrees[node])
    share = np.bincount(community, inside) / np.where(all_ties > 0, all_ties, np.nan)
    ranked, starts = node[result._by_centrality], offsets(sizes)
    traits, ids = _traits(result, sizes), graph.nodes

    def profile(group: int) -> Profile:
        top = ranked[starts[group] : starts[group + 1]][:_TOP_MEMBERS]
        names = ", ".join(shown(ids[member]) for member in top)
        return Profile(group, int(sizes[group]), float(share[group]), names, traits.get(group, ""))

    return [profile(group) for group in np.sort(np.argsort(-sizes, kind="stable")[:most]).tolist()]
