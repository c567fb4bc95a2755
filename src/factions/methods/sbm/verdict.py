"""From the searches of a fit to its result: the winning form, its lead over the rest, and each node's groups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, largest_first
from factions.blockmodel.estimates import Cells, better_scale
from factions.blockmodel.layers import Scheme
from factions.blockmodel.posterior import Assignment, assign
from factions.fitting.method import Data
from factions.fitting.result import Members, only_value
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.methods.sbm.nesting import arbitrary_levels
from factions.methods.sbm.options import SBMOptions
from factions.methods.sbm.plan import Plan, isolated_nats
from factions.methods.sbm.result import SBMResult
from factions.methods.sbm.rounds import Entry

_LEAST_SHARE = 1e-9  # smaller probabilities are not stored, which keeps the table sparse
_FAMILIES = "bernoulli", "poisson", "lognormal", "normal"  # several relations go by the last that any has


def _widest(schemes: tuple[Scheme, ...]) -> str:
    return max((scheme.family for scheme in schemes), key=_FAMILIES.index)


def _describe(entry: Entry) -> dict[str, Any]:
    rules, is_nested = entry.search.rules, entry.search.best.ancestors is not None
    return {
        "family": _widest(entry.schemes),
        "degree_corrected": rules.degree_corrected,
        "structure": "assortative" if rules.assortative else "nested" if is_nested else "general",
        "reciprocity": any(scheme.reciprocal for scheme in entry.schemes),
        "activity": any(scheme.activity for scheme in entry.schemes),
    }


def _attempts(entries: list[Entry], extra: float) -> pd.DataFrame:
    """Every k and form that was seen, shortest first."""
    rows = [
        {"k": k, "description_length": cost + offset, **_describe(entry)}
        for entry in entries
        for best in [entry.search.best]
        for offset in [best.description_length() - best.cost + extra]
        for k, cost in (entry.search.seen or {best.k: best.cost}).items()
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: (round(row["description_length"], 6), row["k"])))


def _margins(attempts: pd.DataFrame, chosen: dict[str, Any], nats: float) -> dict[str, float]:
    titles = {
        "k": f"k = {chosen['k']}",
        "family": "the Poisson family" if chosen["family"] == "poisson" else "weights apart from ties",
        "degree_corrected": "degree correction" if chosen["degree_corrected"] else "no degree correction",
    }
    titles |= {"structure": f"{chosen['structure']} structure"} if chosen["k"] > 1 else {}
    titles |= {name: name for name in ("reciprocity", "activity") if chosen[name]}
    lengths = attempts["description_length"].to_numpy()
    differs = {name: attempts[name].to_numpy() != chosen[name] for name in titles}
    for name in {"reciprocity", "activity"} & set(titles):  # another family lacks them for other reasons
        differs[name] &= ~differs["family"]
    rivals = {title: lengths[differs[name]] for name, title in titles.items()}
    return {title: float(others.min()) - nats for title, others in rivals.items() if len(others)}


def _unplaced(plan: Plan, labels: Ints, side: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Kinds of node that the fit left out, the groups open to them, and their chances of each.

    One that was never observed gets the groups' proportions, and one without ties is evenly unsure.
    """
    for own in np.unique(side):
        groups, sizes = np.unique(labels[plan.fitted & (side == own)], return_counts=True)
        for kind, odds in ((plan.isolated, np.ones(len(sizes))), (~plan.isolated & ~plan.fitted, sizes)):
            yield np.flatnonzero(kind & (side == own)), groups, odds / odds.sum()


def _over_all_nodes(assignment: Assignment, plan: Plan, side: Ints | None) -> tuple[Ints, Members]:
    """For the model's sake, nodes without ties are dealt out among the groups. Other absent ones go in the largest."""
    labels, k = np.zeros(len(plan.fitted), np.int64), assignment.labels.max() + 1
    labels[plan.fitted] = assignment.labels
    is_label = assignment.groups == assignment.labels[:, None]
    is_label &= is_label.cumsum(axis=1) == 1  # unused places also hold group 0
    rows, columns = np.nonzero((assignment.probabilities > _LEAST_SHARE) | is_label)
    parts = [
        (
            np.flatnonzero(plan.fitted)[rows],
            assignment.groups[rows, columns],
            assignment.probabilities[rows, columns],
        )
    ]
    for nodes, groups, shares in list(_unplaced(plan, labels, 0 * labels if side is None else side)):
        labels[nodes] = np.where(plan.isolated[nodes], np.resize(groups, len(nodes)), groups[shares.argmax()])
        parts.append(
            (np.repeat(nodes, len(groups)), np.tile(groups, len(nodes)), np.tile(shares, len(nodes)))
        )
    nodes, groups, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(nodes * k + groups, kind="stable")
    return labels, Members(nodes[order], groups[order], (values / np.bincount(nodes, values)[nodes])[order])


def _by_size(assignment: Assignment) -> Assignment:
    labels = largest_first(assignment.labels)
    number = np.empty(labels.max() + 1, np.int64)
    number[assignment.labels] = labels
    return assignment._replace(labels=labels, groups=number[assignment.groups])


def _with_scale(data: Observed, scheme: Scheme, labels: Ints, asked: str) -> Scheme:
    """The search sees only the order of the weights. The model states them plainly, or as logarithms."""
    if scheme.family != "normal":
        return scheme
    if scheme.signed or asked != "auto":
        return scheme._replace(family="lognormal" if scheme.signed else asked)
    return scheme._replace(family=better_scale(Cells(data, labels, False)))


def best_result(data: Data, options: SBMOptions, run: Run, plan: Plan, entries: list[Entry]) -> SBMResult:
    winner, extra = (
        min(entries, key=lambda entry: entry.search.best.rank()),
        isolated_nats(plan.fitted, plan.isolated),
    )
    best, form, attempts = winner.search.best, _describe(winner), _attempts(entries, extra)
    forms = {(search.problem, search.rules.degree_corrected): search for search, _ in entries}
    one_group = min(search.partition(best.problem.side).description_length() for search in forms.values())
    assignment = _by_size(assign(best, one_group, only_value(options.k) is not None, run.random(2)))
    margins = _margins(attempts, form | {"k": best.k}, best.description_length() + extra)
    labels, shares = _over_all_nodes(assignment, plan, data.observed.side)
    schemes = tuple(
        _with_scale(relation, scheme, assignment.labels, options.family)
        for relation, scheme in zip(plan.relations, winner.schemes, strict=True)
    )
    if form["family"] == "normal":
        attempts["family"] = attempts["family"].replace("normal", _widest(schemes))
    tried = attempts.drop(columns=["reciprocity", "activity"]).drop_duplicates("k")
    final = best.with_labels(assignment.labels)
    return SBMResult(
        graph=data.graph,
        options=options,
        seed=run.seed,
        converged=winner.search.converged and assignment.converged,
        tried=tried.sort_values("k", ignore_index=True),
        group_of=labels,
        share_nodes=shares.node,
        share_groups=shares.community,
        share_values=shares.value,
        description_length=final.description_length() + extra,
        ancestors=final.ancestors,
        arbitrary_levels=arbitrary_levels(final, run.random(8)),
        margins=margins,
        one_group_length=one_group + extra,
        labels_are_most_probable=assignment.most_probable,
        family=_widest(schemes),  # type: ignore[arg-type]
        degree_corrected=form["degree_corrected"],
        structure=form["structure"],
        schemes=tuple(map(tuple, schemes)),
        crowded=best.rules.crowded,
        ungrouped=np.flatnonzero(plan.isolated) if plan.isolated.any() else None,
    )
