"""Reading and checking the ties of nodes that a fit lacks."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from factions.base.arrays import Flags, Floats, Ints
from factions.base.errors import InputError
from factions.base.words import counted, listed, shown
from factions.graph.graph import Graph
from factions.graph.ids import as_index, find
from factions.graph.layers import position_among
from factions.graph.observed import Observed, observe
from factions.graph.sides import join_sides
from factions.graph.subsets import with_ties
from factions.io.objects.kinds import holds_layers
from factions.io.reading import read


@dataclass(frozen=True)
class Newcomers:
    """The new nodes are numbered after the fit's own."""

    ids: pd.Index
    fitted: Graph
    given: Graph
    position: Ints  # of each of the given nodes
    side: Ints | None  # of all nodes
    only_layer: Any  # the name of the given ties' relation, if they have just one and name it
    odds: Floats | None = None  # by new node and group: what its attributes add to the log-probability

    def ties(self, known: Observed, layer: Any = None) -> Observed:
        """Those with a new end, in one layer or pooled. `known` is the same relation in the fit."""
        given, n_known = self.given, known.n_nodes
        is_listed = True
        if layer is not None:
            if not given.layers and self.only_layer is None:
                raise InputError(
                    f"The fit keeps its layers apart ({listed(self.fitted.layers)}), and the ties name none. "
                    "Give them a column called layer, or pass a dict of ties by layer."
                )
            at = find(as_index(given.layers or [self.only_layer]), [layer])[0]
            is_listed = at >= 0
            given = given.layer(given.layers[at]) if given.layers and is_listed else given
        if is_listed and known.directed and not given.directed:
            raise InputError("The fit is directed and the ties are not. Read them with directed=True.")
        data = observe(given if known.directed else given.undirected())
        data = data.renumbered(self.position, n_known + len(self.ids), self.side)
        data = with_ties(data, (np.maximum(data.sources, data.targets) >= n_known) & is_listed)
        # A node that the fit did not hear from is still silent, unless these ties show otherwise.
        flags = []
        for was, now, ends in (
            (known.sends, data.sends, data.sources),
            (known.receives, data.receives, data.targets),
        ):
            flags.append(now & np.r_[was, np.ones(len(self.ids), bool)])
            flags[-1][ends if known.directed else np.r_[data.sources, data.targets]] = True
        data = replace(data, directed=known.directed, sends=flags[0], receives=flags[1])
        if data.weights is not None and data.weights.min(initial=0) < 0 and not has_negative_ties(known):
            raise InputError(
                f"The fitted network has no negative weights or counts, and {self.named(data, data.weights < 0)} "
                f"has {data.weights[data.weights < 0][0]:g}."
            )
        return data

    def named(self, data: Observed, ties: Flags) -> str:
        """The first of these ties, for an error."""
        ends = self.given.ids[
            [np.argmax(self.position == end[ties][0]) for end in (data.sources, data.targets)]
        ]
        return f"the tie {shown(ends[0])} - {shown(ends[1])}"

    def check_weights(self, data: Observed, family: str) -> None:
        """Refuse those that the fitted family cannot give."""
        if family == "bernoulli" or not data.n_edges:
            return
        if data.weights is None:
            raise InputError(
                "The fit uses weights or counts, and these ties have none. Give each tie its own."
            )
        weights = data.weights
        if family == "poisson" and (bad := (weights < 0) | (weights != np.rint(weights))).any():
            raise InputError(
                f"The fit takes weights as counts, and {self.named(data, bad)} has {weights[bad][0]:g}. "
                "A count is a whole number, and not negative."
            )
        if family == "lognormal" and (bad := weights <= 0).any():
            raise InputError(
                f"The fit takes the logarithms of weights, and {self.named(data, bad)} has {weights[bad][0]:g}."
            )


def has_negative_ties(data: Observed) -> bool:
    return data.weights is not None and bool((data.weights < 0).any())


def _read(ties: Any, fitted: Graph, options: Mapping[str, Any]) -> Graph:
    """As the fit's network was read, unless the options say otherwise."""
    if isinstance(ties, Graph) and not options:
        return ties
    usual: dict[str, Any] = {"directed": True} if fitted.directed else {}
    usual |= {"repeats": "count"} if fitted.origin.options.get("repeats") == "count" else {}
    if fitted.side_of is None or fitted.own_ids is not None:  # otherwise the known nodes tell the sides
        usual["two_mode"] = fitted.side_of is not None
    return read(ties, **usual | dict(options))


def _as_the_fit_names_them(given: Graph, fitted: Graph) -> pd.Index:
    """Where the fit's sides share ids, each begins with its side. Unnamed sides are taken in the fit's order."""
    own = given.ids if given.own_ids is None else given.own_ids
    if given.side_of is None or fitted.own_ids is None or (find(fitted.ids, own) >= 0).any():
        return own if own.is_unique else given.ids
    first, second = fitted.side_names
    is_swapped = given.side_names[0] == second or given.side_names[1] == first
    members = [np.flatnonzero(given.side_of == side ^ is_swapped) for side in (0, 1)]
    led = join_sides(own[members[0]], own[members[1]], (first, second), always_lead=True)[0]
    return led.take(np.argsort(np.concatenate(members)))


def _only_layer(ties: Any, given: Graph, fitted: Graph) -> Any:
    """A reader makes no layer of a single relation."""
    if given.layers or not fitted.layers:
        return None
    if holds_layers(ties):
        return next(iter(ties))
    if (chosen := given.origin.options.get("layer")) is not None and find(as_index(fitted.layers), [chosen])[
        0
    ] >= 0:
        return chosen
    titles = {str(title).casefold() for title in (fitted.origin.relation_column, "layer", "relation")}
    for title, column in () if given.edge_columns is None else given.edge_columns.items():
        if str(title).casefold() in titles and column.nunique() == 1:
            return column.dropna().iloc[0]
    return None


def _joined(first: Ints, second: Ints, n_nodes: int) -> Ints:
    links = sparse.csr_array((np.ones(len(first)), (first, second)), (n_nodes, n_nodes))
    return np.asarray(connected_components(links, directed=False)[1])


def _sides(given: Graph, ids: pd.Index, position: Ints, fitted: Graph) -> Ints | None:
    """A new node is on the side opposite its ties."""
    if fitted.side_of is None:
        return None
    # Two points for each node: that it is on side 0, and on side 1. A tie joins claims that imply each other.
    # All the known nodes share points 0 and 1, of which the first is true.
    n_known, is_known = fitted.n_nodes, position < fitted.n_nodes
    point = np.where(
        is_known, fitted.side_of[np.minimum(position, n_known - 1)], 2 * (position - n_known + 1)
    )
    first, second, n_points = point[given.sources], point[given.targets], 2 * (~is_known).sum() + 2

    def claims(n_ties: int) -> Ints:
        near, far = first[:n_ties], second[:n_ties]
        return _joined(np.r_[near, near ^ 1], np.r_[far ^ 1, far], n_points)

    def is_contrary(joined: Ints) -> bool:
        return bool((joined[::2] == joined[1::2]).any())

    if is_contrary(joined := claims(given.n_edges)):
        tie = bisect_left(range(given.n_edges), True, key=lambda last: is_contrary(claims(last + 1)))
        raise InputError(
            f"The fit has two modes, and the tie {shown(ids[given.sources[tie]])} - {shown(ids[given.targets[tie]])} "
            "would lie within one side. A new node's ties must all go to the other side."
        )
    return np.concatenate([fitted.side_of, joined[2::2] != joined[0]]).astype(np.int8)


def read_newcomers(ties: Any, fitted: Graph, options: Mapping[str, Any]) -> Newcomers:
    given = _read(ties, fitted, options)
    ids = _as_the_fit_names_them(given, fitted)
    position = find(fitted.ids, ids)
    is_new = position < 0
    if not is_new.any():
        raise InputError(
            "The ties name no new node: the fit has them all. Their groups are in its membership."
        )
    is_adrift = ~np.isin(given.components, given.components[~is_new])
    is_adrift &= (given.degrees > 0) | (fitted.side_of is not None) | is_new.all()
    if is_adrift.any():
        raise InputError(
            f"No path of ties leads from {counted(int(is_adrift.sum()), 'new node')} to a node of the fit: "
            f"{listed(ids[is_adrift])}. Check the ids against the fit's, such as '{shown(fitted.ids[0])}', "
            "or leave those nodes out."
        )
    position[is_new] = fitted.n_nodes + np.arange(is_new.sum())
    only_layer = _only_layer(ties, given, fitted)
    for name in given.layers or [only_layer] * (only_layer is not None):
        position_among(fitted.layers, name, "layer")
    side = _sides(given, ids, position, fitted)
    return Newcomers(as_index(ids[is_new].tolist()), fitted, given, position, side, only_layer)
