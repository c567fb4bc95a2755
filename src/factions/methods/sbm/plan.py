"""What a fit describes, and which numbers of groups it may give."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.blockmodel.layers import relations_of
from factions.blockmodel.schemes import Wishes
from factions.blockmodel.ties import Correction
from factions.fitting.method import Data
from factions.graph.graph import Graph
from factions.graph.ids import locate
from factions.graph.observed import Observed
from factions.graph.subsets import among
from factions.methods.sbm.options import SBMOptions
from factions.methods.sbm.search import MOST_GROUPS
from factions.priors.prior import Prior


class Plan(NamedTuple):
    relations: list[Observed]  # among the nodes that are fitted
    fitted: Flags  # by node of the graph
    isolated: Flags  # those that were observed without a tie, and are set aside
    allowed: range
    floors: tuple[int, int]  # the fewest groups on each side
    forms: list[tuple[Correction, bool, bool]]  # as `Problem.rules` takes them, the most flexible first
    wishes: Wishes
    nested: bool


def isolated_nats(fitted: Flags, isolated: Flags) -> float:
    """To say which nodes are set aside."""
    n_fitted, n_isolated = int(fitted.sum()), int(isolated.sum())
    orders = math.lgamma(n_fitted + n_isolated + 1) - math.lgamma(n_isolated + 1) - math.lgamma(n_fitted + 1)
    return math.log(n_fitted + n_isolated) + orders if n_isolated else 0.0


def seen_and_tied(relations: Sequence[Observed]) -> tuple[Flags, Flags]:
    """By node, in any relation."""
    tied = np.zeros(relations[0].n_nodes, bool)
    for data in relations:
        tied[data.sources] = tied[data.targets] = True
    return np.any([data.receives for data in relations], axis=0), tied


def pinned_sides(prior: Prior, graph: Graph) -> dict[str, int]:
    """With two modes, the side of each group in which the prior puts a node."""
    assert graph.side_of is not None
    sides: dict[str, int] = {}
    own = graph.side_of[locate(graph.ids, list(prior.members), "The prior")].tolist()
    for side, shares in zip(own, prior.members.values(), strict=True):
        for group in (group for group, share in shares.items() if share):
            if sides.setdefault(str(group), side) != side:
                raise InputError(
                    f"The prior puts nodes of both sides in '{shown(group)}', and the SBM keeps the sides in "
                    "separate groups. Give each side's groups their own names."
                )
    return sides


def _floors(given: Data, options: SBMOptions) -> tuple[int, int]:
    if (sizes := given.observed.side_sizes) is None:
        return 1, 0
    if not all(sizes):
        raise InputError("Every node of one side is unobserved, so there is nothing to fit.")
    if options.prior is not None and options.prior.pattern is not None:
        raise InputError("The prior's pattern is for one mode. With two, give its blocks or its members.")
    pinned = list(pinned_sides(options.prior or Prior(), given.graph).values())
    floors = min(max(pinned.count(0), 1), sizes[0]), min(max(pinned.count(1), 1), sizes[1])
    if given.side_k is not None and np.less(given.side_k, floors).any():
        raise InputError(
            f"The prior names {floors[0]} and {floors[1]} groups on the two sides, and k is {given.side_k}."
        )
    return given.side_k or floors


def _allowed(asked: range, fewest: int) -> range:
    if asked[-1] < fewest:
        raise InputError(
            f"With two modes, k counts the groups of both sides and must here be at least {fewest}, not "
            f"{asked[-1]}. To give each side's number, pass k=(3, 4) (-k 3,4)."
        )
    asked = asked[len(range(asked[0], fewest, asked.step)) :]
    if asked[0] > MOST_GROUPS:
        raise InputError(f"The SBM takes at most {MOST_GROUPS:,} groups, not {asked[0]:,}.")
    return range(asked[0], min(asked[-1], MOST_GROUPS) + 1, asked.step)


def _forms(options: SBMOptions, side: Ints | None) -> list[tuple[Correction, bool, bool]]:
    corrections: list[Correction] = [options.correction] * (options.degree_corrected is not False)
    corrections += [False] * (options.degree_corrected is not True)
    structures = {"auto": [False, True], "assortative": [True]}.get(options.structure, [False])
    if side is not None:
        if options.structure == "assortative":
            raise InputError(
                "With two modes no group has ties inside it, so the structure cannot be assortative. "
                "For groups that join both sides, use communities."
            )
        structures = [False]
    return [
        (correction, structure, not options.is_classic)
        for correction in corrections
        for structure in structures
    ]


def new_plan(given: Data, options: SBMOptions) -> Plan:
    observed, floors = given.observed, _floors(given, options)
    relations = relations_of(given.graph) if options.layered else [observed]
    if options.reciprocity is True and not any(data.directed for data in relations):
        raise InputError("reciprocity is for directed ties, and this network has none.")
    if options.activity is True and all(data.weights is None for data in relations):
        raise InputError("activity describes weights, and this network has none.")
    seen, tied = seen_and_tied(relations)
    allowed = _allowed(given.allowed(options.k) or range(1, int(seen.sum()) + 1), sum(floors))
    # The shared law knows a degree before any group, so a node without ties says nothing of the groups.
    sizes = np.bincount((0 * tied if observed.side is None else observed.side)[tied], minlength=2)
    fitted = (
        tied if not options.is_classic and sizes.sum() >= allowed[0] and (sizes >= floors).all() else seen
    )
    wishes = Wishes(options.family, options.layered, options.reciprocity, options.activity)
    relations = [among(data, fitted) for data in relations]
    forms, nested = _forms(options, observed.side), options.structure == "nested"
    return Plan(relations, fitted, seen & ~fitted, allowed, floors, forms, wishes, nested)
