"""Each community in a line: its size, how closed it is, its top members and its typical attributes.

report/scripts/profiles.js does the same in the browser, for another level or another reading of an attribute.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, offsets
from factions.base.words import percent, shown
from factions.fitting.result import Members, Result
from factions.graph.attributes import days, quantities, texts
from factions.graph.graph import Graph
from factions.graph.overlaps import incidence

TOP_MEMBERS, MOST_TRAITS = 5, 3
LEAST_SHARE, LEAST_EXCESS = 0.4, 0.15


class Profile(NamedTuple):
    community: int
    size: int
    inside: float  # the share of its members' positive ties that go to other members
    top_members: list[str]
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


def measures(column: pd.Series) -> Floats | None:
    """An attribute as numbers, if it is a quantity. A model counts dates in days, which would mislead a reader."""
    return None if days(column) is not None else quantities(column)


def _common_values(column: pd.Series, members: Members, sizes: Ints) -> pd.DataFrame:
    """Values that much of a community has, and far less of the network."""
    codes, values = pd.factorize(texts(column))
    held = codes[members.node]
    keys, counts = np.unique((members.community * len(values) + held)[held >= 0], return_counts=True)
    community, value = np.divmod(keys, max(len(values), 1))
    share = counts / sizes[community]
    excess = share - np.bincount(codes[codes >= 0])[value] / len(codes)
    kept = np.flatnonzero((counts > 1) & (share >= LEAST_SHARE) & (excess >= LEAST_EXCESS))
    text = [f"{shown(values[value[at]])} ({percent(share[at])})" for at in kept]
    return pd.DataFrame({"community": community[kept], "excess": excess[kept], "text": text})


def _unusual_medians(numbers: Floats, members: Members) -> pd.DataFrame:
    """Medians of the communities whose members rank well above or below the middle."""
    table = pd.DataFrame({"value": numbers})
    table["rank"] = (table["value"].rank() - 0.5) / table["value"].count()
    groups = table.take(members.node).groupby(members.community)
    excess = (groups["rank"].mean() - 0.5).abs()
    kept = (excess >= LEAST_EXCESS) & (groups["value"].count() > 1)
    overall = np.nanmedian(numbers)
    text = [f"median {median:g} (all: {overall:g})" for median in groups["value"].median()[kept]]
    return pd.DataFrame({"community": kept.index[kept], "excess": excess[kept].to_numpy(), "text": text})


def _traits(result: Result, sizes: Ints) -> dict[int, str]:
    found = []
    for name, column in result.graph.attributes.items():
        if (numbers := measures(column)) is None:
            table = _common_values(column, result._members, sizes)
        else:
            table = _unusual_medians(numbers, result._members)
        if len(table):
            found.append(table.assign(text=f"{shown(name)}: " + table["text"]))
    if not found:
        return {}
    ranked = pd.concat(found).sort_values("excess", ascending=False, kind="stable")
    return dict(ranked.groupby("community").head(MOST_TRAITS).groupby("community")["text"].agg("; ".join))


def negative_ties(graph: Graph) -> Flags:
    return np.zeros(graph.n_edges, bool) if graph.weights is None else np.asarray(graph.weights < 0)


def _shares_inside(result: Result) -> Floats:
    """Negative ties are left out: that enemies lie outside does not make a community open."""
    graph, (node, community, _) = result.graph, result._members
    inside, degrees = result._ties_inside, graph.degrees
    if (is_negative := negative_ties(graph)).any():
        ends = graph.sources[is_negative], graph.targets[is_negative]
        cover = incidence(node, community, graph.n_nodes, result.k)
        enmities = incidence(np.r_[ends], np.r_[ends[::-1]], graph.n_nodes, graph.n_nodes)
        inside = inside - (enmities @ cover)[node, community]
        degrees = degrees - np.bincount(np.r_[ends], minlength=graph.n_nodes)
    all_ties = np.bincount(community, degrees[node])
    return np.asarray(np.bincount(community, inside) / np.where(all_ties > 0, all_ties, np.nan))


def profiles(result: Result, most: int) -> list[Profile]:
    """The largest communities, in the result's order. Top members have most ties inside, times membership."""
    if not result.k:
        return []
    graph, (node, community, _) = result.graph, result._members
    sizes, share = np.bincount(community), _shares_inside(result)
    ranked, starts = node[result._by_centrality], offsets(sizes)
    traits, ids = _traits(result, sizes), graph.nodes

    def profile(group: int) -> Profile:
        top = ranked[starts[group] : starts[group + 1]][:TOP_MEMBERS]
        names = [shown(ids[member]) for member in top]
        return Profile(group, int(sizes[group]), float(share[group]), names, traits.get(group, ""))

    return [profile(group) for group in np.sort(np.argsort(-sizes, kind="stable")[:most]).tolist()]
