"""From the searches of a fit to its result: the winning form, its lead over the rest, and each node's groups."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Ints, largest_first
from factions.blockmodel.estimates import Cells, better_scale
from factions.blockmodel.posterior import Assignment, assign
from factions.blockmodel.ties import RECEIVED, SENT
from factions.fitting.method import Data
from factions.fitting.result import Members, only_value
from factions.fitting.running import Run
from factions.methods.sbm.contest import leading
from factions.methods.sbm.degrees import smoothness_gain
from factions.methods.sbm.options import SBMOptions
from factions.methods.sbm.result import SBMResult
from factions.methods.sbm.search import Search

_CLEAR_LEAD = 2.0  # nats, or odds of about 7 to 1
_LEAST_SHARE = 1e-9  # smaller probabilities are not stored, which keeps the table sparse


def _describe(search: Search) -> dict[str, Any]:
    rules = search.rules
    return {
        "family": search.problem.family,
        "degree_corrected": rules.degree_corrected,
        "structure": "assortative" if rules.assortative else "general",
    }


def _attempts(searches: list[Search]) -> pd.DataFrame:
    """Every k and form that was seen, shortest first."""
    rows = [
        {"k": k, "description_length": cost + offset, **_describe(search)}
        for search in searches
        for offset in [search.best.description_length() - search.best.cost]
        for k, cost in (search.seen or {search.best.k: search.best.cost}).items()
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: (round(row["description_length"], 6), row["k"])))


def _margins(attempts: pd.DataFrame, chosen: dict[str, Any], nats: float) -> dict[str, float]:
    titles = {
        "k": f"k = {chosen['k']}",
        "family": "the Poisson family" if chosen["family"] == "poisson" else "weights apart from ties",
        "degree_corrected": "degree correction" if chosen["degree_corrected"] else "no degree correction",
        "structure": f"{chosen['structure']} structure",
    }
    if chosen["k"] == 1:
        del titles["structure"]  # one group has none
    lengths = attempts["description_length"].to_numpy()
    rivals = {title: lengths[attempts[name].to_numpy() != chosen[name]] for name, title in titles.items()}
    return {title: float(others.min()) - nats for title, others in rivals.items() if len(others)}


def _over_all_nodes(assignment: Assignment, observed: Flags) -> tuple[Ints, Members]:
    """Number the groups by size. A node that was never observed gets their proportions, and the largest."""
    labels = np.zeros(len(observed), np.int64)
    labels[observed] = largest_first(assignment.labels)
    number, sizes = np.empty(labels.max() + 1, np.int64), np.bincount(labels[observed])
    number[assignment.labels] = labels[observed]
    rows, columns = np.nonzero(assignment.probabilities > _LEAST_SHARE)
    unseen = np.flatnonzero(~observed)
    nodes = np.concatenate([np.flatnonzero(observed)[rows], np.repeat(unseen, len(sizes))])
    groups = np.concatenate(
        [number[assignment.groups[rows, columns]], np.tile(np.arange(len(sizes)), len(unseen))]
    )
    values = np.concatenate(
        [assignment.probabilities[rows, columns], np.tile(sizes / sizes.sum(), len(unseen))]
    )
    order = np.argsort(nodes * len(sizes) + groups, kind="stable")
    return labels, Members(nodes[order], groups[order], (values / np.bincount(nodes, values)[nodes])[order])


def _winner(searches: list[Search]) -> Search:
    """The shortest description, unless its groups only slice up a smooth spread of degrees."""
    winner = leading(searches)
    problem = winner.problem
    corrected = next((s for s in searches if s.rules.degree_corrected and s.problem is problem), None)
    if winner.rules.degree_corrected or winner.best.k == 1 or corrected is None or 1 not in winner.allowed:
        return winner
    whole = replace(corrected, found=corrected.partition(0 * winner.best.labels), converged=True)
    lead = whole.best.cost - winner.best.cost - _CLEAR_LEAD
    degrees = [problem.ties.totals[problem.data.sends, SENT], problem.ties.totals[:, RECEIVED]][
        : 1 + winner.rules.directed
    ]
    at_most = 3 * sum(np.sqrt(way.sum()) for way in degrees)  # a histogram never costs more than this
    return whole if lead < at_most and lead < sum(map(smoothness_gain, degrees)) else winner


def best_result(data: Data, options: SBMOptions, run: Run, searches: list[Search]) -> SBMResult:
    winner = _winner(searches)
    best, form, attempts = winner.best, _describe(winner), _attempts(searches)
    forms = {(search.problem.family, search.rules.degree_corrected): search for search in searches}
    one_group = min(search.partition(0 * best.labels).description_length() for search in forms.values())
    k_was_given = only_value(options.k) is not None
    assignment = assign(best, one_group, k_was_given, run.random(2))
    margins = _margins(attempts, form | {"k": best.k}, best.description_length())
    labels, shares = _over_all_nodes(assignment, data.observed.receives)
    if form["family"] == "normal":
        asked = options.family
        form["family"] = better_scale(Cells(data.observed, labels, False)) if asked == "auto" else asked
        attempts["family"] = attempts["family"].replace("normal", form["family"])
    return SBMResult(
        graph=data.graph,
        options=options,
        seed=run.seed,
        converged=winner.converged and assignment.converged,
        tried=attempts.drop_duplicates("k").sort_values("k", ignore_index=True),
        group_of=labels,
        share_nodes=shares.node,
        share_groups=shares.community,
        share_values=shares.value,
        description_length=winner.partition(assignment.labels).description_length(),
        margins=margins,
        one_group_length=one_group,
        labels_are_most_probable=assignment.most_probable,
        **form,
    )
