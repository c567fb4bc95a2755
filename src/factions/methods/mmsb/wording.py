"""A mixed membership fit in words: for its summary, and for a methods paragraph."""

import math
from collections.abc import Iterator

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.words import counted, figure, joined, listed, percent, shown
from factions.blockmodel.naming import MEANINGS, TWO_MODE_MEANINGS, pattern_line
from factions.fitting.fitted import LARGEST_MATRIX_SHOWN
from factions.fitting.result import only_value
from factions.methods.mmsb.mixes import FittedMixes

_NEARLY_ALL = 0.9  # of the nodes; a judgement between missing a catch-all role and doubting a large group
_MOST_MIXED_SHOWN = 3  # a line each, so that a summary fits on a screen

Intervals = tuple[Floats, Floats] | None  # for each of the result's memberships


def _has_roles_to_tell_apart(result: FittedMixes) -> bool:
    return result.k > (1 if result.column_side is None else 2)


def _form_lines(result: FittedMixes) -> list[str]:
    options = result.options
    fitted = (
        "fitted to every pair of nodes" if result.exact else "with a shortcut for the pairs without a tie"
    )
    form = "with degree correction" if result.degree_corrected else fitted
    pattern = "roles that keep to themselves" if options.structure == "assortative" else "any pattern of ties"
    lines = [
        f"The method is a mixed membership block model, {form}. It looks for {pattern} (the {options.structure} form)."
    ]
    if not result.degree_corrected and not options.rules_out_correction and not result.timed_out:
        lines.append(
            "The nodes' numbers of ties vary no more than the roles explain, so they needed no correction."
        )
    if result.family == "poisson":
        lines.append("Weights were taken as counts.")
    elif result.graph.weighted and options.may_use_counts:
        lines.append(
            "Weights were set aside: they are not spread as counts of independent events (Poisson) are."
        )
    elif result.graph.weighted:
        lines.append("Weights were set aside.")
    return lines


def _perhaps_single(result: FittedMixes, intervals: Intervals) -> Ints:
    """The nodes with a listed second role whose interval starts at 0."""
    if intervals is None:
        return np.empty(0, np.int64)
    node, role, _ = result._members
    is_second = role != result._strongest[node]
    return np.unique(node[is_second & (intervals[0] == 0)])


def _some(count: int, total: int) -> str:
    return "that one" if total == 1 else "each" if count == total else f"{count:,} of them"


def answer(result: FittedMixes, intervals: Intervals) -> list[str]:
    if not _has_roles_to_tell_apart(result):
        return [_found(result)]
    n_mixed, n_doubted = len(result.shared), len(_perhaps_single(result, intervals))
    mixed = counted(n_mixed, "node plays", "nodes play") if n_mixed else "none plays"
    doubt = f", though for {_some(n_doubted, n_mixed)} a second role may be nothing" * bool(n_doubted)
    return [_found(result), f"A role is a group that a node can belong to in part; {mixed} several{doubt}."]


def _found(result: FittedMixes) -> str:
    roles, meanings = counted(result.k, "role"), MEANINGS
    if (sides := result._sides_of_communities) is not None:
        first, second = (
            f"{(sides == side).sum():,} for {shown(result.graph.side_names[side])}" for side in (0, 1)
        )
        roles, meanings = f"{roles} ({first}, {second})", TWO_MODE_MEANINGS
    if _has_roles_to_tell_apart(result):
        return f"Found {roles}: {meanings[result.pattern]}."
    return (
        f"Found {roles}: the ties show no structure beyond chance."
        if len(result.tried) > 1
        else f"Found {roles}."
    )


def _block_lines(result: FittedMixes) -> list[str]:
    blocks, sides, directed = result.blocks, result._sides_of_communities, result.graph.directed
    if sides is not None and not directed:
        blocks = blocks.loc[sides == 0, sides == 1]
    if max(blocks.shape) > LARGEST_MATRIX_SHOWN:
        return []
    what = "Mean count" if result.family == "poisson" else "Chance of a tie"
    what += " between averagely active nodes" * result.degree_corrected
    rows = blocks.to_string(float_format=figure).split("\n")
    return [f"{what}, {'from row to column' if directed else 'by role'}:", *("  " + row for row in rows)]


def _mix_lines(result: FittedMixes, intervals: Intervals) -> list[str]:
    """The most mixed of the nodes that are in several roles, each with its shares."""
    (node, role, share), ids = result._members, result.graph.ids
    several = np.flatnonzero(np.bincount(node) > 1)
    lines = []
    for mixed in several[np.argsort(-result.mixedness.to_numpy()[several], kind="stable")][
        :_MOST_MIXED_SHOWN
    ]:
        own = np.flatnonzero(node == mixed)
        parts = []
        for at in own[np.argsort(-share[own], kind="stable")]:
            part = f"{percent(share[at])} in role {shown(result.names[role[at]])}"
            if intervals is not None:
                low, high = intervals[0][at], min(intervals[1][at], 0.999)  # the grid's last cell ends at 1
                part += f" ({percent(low)} to {percent(high)}{': may be nothing' * bool(low == 0)})"
            parts.append(part)
        lines.append(f"  {shown(ids[mixed])}: {joined(parts, _MOST_MIXED_SHOWN + 1)}.")
    if intervals is not None:
        sureness = "and in brackets its likely range (a 90% interval)"
    elif result.column_coupling is None:
        sureness = "an estimate whose likely range is in .intervals(), or --intervals"
    else:
        sureness = "an estimate whose range is unknown when roles are coupled"
    return [
        f"The most mixed nodes, with the share of the time that each plays a role, {sureness}:",
        *lines,
    ] * bool(lines)


def findings(result: FittedMixes, intervals: Intervals) -> list[str]:
    lines = [*_form_lines(result), *result._given_lines()]
    if result.chosen_by == "guarded":
        lines.append(
            f"Of {len(result.tried)} numbers of roles tried, this has the best BIC among those that held-out "
            "pairs support."
        )
    lines.append(
        f"The log-likelihood is {result.log_likelihood:,.1f}. The tendency to mix roles (alpha) averages "
        f"{result.alpha.mean():.2g}: near 0 most nodes keep to one, and from 1 most mix them."
    )
    if blank := result.unassigned:
        lines.append(f"Without ties, and so in no community: {counted(len(blank), 'node')}: {listed(blank)}.")
    if not _has_roles_to_tell_apart(result):
        return lines
    if result.column_coupling is not None:
        logs = np.log(result.column_coupling)
        kappa = logs.diagonal().mean() - logs[~np.eye(len(logs), dtype=bool)].mean()
        lines.append(
            f"Roles are coupled: a shared role is {math.exp(kappa):.3g} times as likely (its logarithm, "
            f"kappa, is {kappa:.2f})."
        )
    return [
        *lines,
        pattern_line(result.pattern, result.column_side is not None),
        f"A node is a member of its strongest role, and of any in which its share reaches {100 * result.threshold:g}%.",
        result._overlap_lines()[0],
        *_mix_lines(result, intervals),
        *_block_lines(result),
    ]


def _role_doubts(result: FittedMixes) -> Iterator[str]:
    """Roles that a reader would take for groups, though they only hold whoever is left."""
    data, sides = result._observed, result._sides_of_communities
    everyone = np.bincount(result._strongest[data.receives & ~result._is_blank], minlength=result.k)
    for sizes in [everyone] if sides is None else [everyone * (sides == side) for side in (0, 1)]:
        if sizes.max() >= _NEARLY_ALL * sizes.sum() and (
            sides is None or (sides == sides[sizes.argmax()]).sum() > 1
        ):
            yield (
                f"Role {shown(result.names[sizes.argmax()])} is the strongest for {sizes.max():,} of "
                f"{sizes.sum():,} nodes: the others may only mark a few unusual nodes. Try one role to a node."
            )
    chances = result.tie_chances[np.ix_(result._columns, result._columns)]
    density = data.n_edges / max(data.n_pairs, 1)
    stated = result.options.prior.members if result.options.prior else {}
    for role in np.flatnonzero(np.maximum(chances, chances.T).max(axis=1) < density):
        name = result.names[role]
        doubt = (
            f"Role {shown(name)} ties with every role, itself included, less than an average pair does "
            f"({density:.2g}): a share in it may only mean few ties."
        )
        if pinned := [node for node, shares in stated.items() if shares.get(name)]:
            doubt += (
                f" The prior puts {listed(pinned)} there; to name a group, pin one of its well-tied members."
            )
        yield doubt


def _degree_doubts(result: FittedMixes) -> Iterator[str]:
    """For a fit that was told not to correct for degree."""
    if isolated := int(((result.graph.degrees == 0) & result._observed.receives).sum()):
        yield (
            f"{counted(isolated, 'node')} without ties went to the role with the fewest ties, "
            "and lowered its chances of a tie."
        )
    if "degree_only" in result.tried:
        row = result.tried.set_index("k").loc[result._n_columns]
        if row["degree_only"] >= row["held_out"]:
            yield (
                "The roles may only reflect how many ties each node has: that alone predicts held-out pairs as well. "
                "Try degree_corrected=True (--degree-corrected)."
            )


def interval_doubts(result: FittedMixes, intervals: Intervals) -> list[str]:
    if intervals is None:
        return []
    if not len(nodes := np.unique(result._members.node[intervals[0] < result.threshold])):
        return []
    doubt = (
        f"{counted(len(nodes), 'node')} may not belong to a role shown for {'it' if len(nodes) == 1 else 'them'}: "
        f"{listed(result.graph.ids[nodes])}. The likely range of the share (a 90% interval) reaches below the "
        f"{100 * result.threshold:g}% that makes a member."
    )
    if n_single := len(_perhaps_single(result, intervals)):
        doubt += f" For {_some(n_single, len(nodes))} it starts at 0, so a second role may be nothing."
    return [doubt]


def doubts(result: FittedMixes, intervals: Intervals) -> list[str]:
    found = list(_role_doubts(result)) if _has_roles_to_tell_apart(result) else []
    found += interval_doubts(result, intervals)
    if unused := result._n_columns - result.k:
        found.append(f"{unused:,} of the {result._n_columns:,} roles fitted made no distinct community.")
    if result.options.sparsity and result.family == "bernoulli" and (result.model.blocks > 1 - 1e-9).any():
        found.append(
            "A chance of a tie is at the most that this sparsity allows, which distorts the fit. Lower sparsity."
        )
    if result.k > 1 and result.options.rules_out_correction:
        found += _degree_doubts(result)
    return found


def _account_of_form(result: FittedMixes) -> Iterator[str]:
    options = result.options
    bound = "the exact bound" if result.exact else "an approximate bound whose cost is linear in the edges"
    yield (
        "We fitted a mixed membership stochastic blockmodel (Airoldi et al. 2008) with "
        f"{'an assortative' if options.structure == 'assortative' else 'a general'} block matrix, "
        f"by variational expectation-maximisation on {bound}."
    )
    if result.degree_corrected:
        is_counted = result.family == "poisson"
        ties = (
            "Each weight was a Poisson count" if is_counted else "A tie stood for a Poisson count above zero"
        )
        yield (
            f"The model was corrected for degree (Karrer & Newman 2011). {ties}, whose rate was multiplied by a "
            "propensity for each end; the propensities had a gamma prior with an estimated shape."
        )
    if options.degree_corrected == "auto" and not options.rules_out_correction and not result.timed_out:
        if not result.degree_corrected:
            yield "Degree correction was not needed: it did not improve the Bayesian information criterion."
        else:
            yield (
                "The software applies this correction where it improves the Bayesian information criterion, and "
                "always to counts, two modes and networks with isolated nodes."
            )
    if result.column_side is not None:
        yield "Each side had its own roles, and pairs within a side were not counted."


def account(result: FittedMixes) -> Iterator[str]:
    yield from _account_of_form(result)
    options, alpha = result.options, result.options.alpha
    values = alpha if isinstance(alpha, tuple) else (alpha,)
    concentration = "estimated" if alpha is None else f"fixed at {', '.join(f'{a:g}' for a in values)}"
    yield f"The Dirichlet parameter was {concentration}, and the sparsity was fixed at {options.sparsity:g}."
    if result.graph.weighted and result.family == "bernoulli":
        yield f"Weights were not used{', since they were not Poisson counts' * options.may_use_counts}."
    if len(result.tried) == 1 and only_value(options.k) is None:
        why = "was that of the starting point" if options.start else "had only one admissible value"
        yield f"The number of groups {why}."
    else:
        yield result._choice_of_k(result._evidence_words)
    yield (
        "A node counted as a member of its strongest group, and of any in which its membership "
        f"reached {result.threshold:.3g}."
    )
