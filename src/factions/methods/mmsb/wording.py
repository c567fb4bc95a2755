"""A mixed membership fit in words: for its summary, and for a methods paragraph."""

import math
from collections.abc import Iterator

import numpy as np

from factions.base.words import counted, listed, shown
from factions.blockmodel.naming import MEANINGS, TWO_MODE_MEANINGS
from factions.fitting.fitted import LARGEST_MATRIX_SHOWN
from factions.fitting.result import only_value
from factions.methods.mmsb.mixes import FittedMixes

_NEARLY_ALL = 0.9  # of the nodes; a judgement between missing a catch-all role and doubting a large group
_MOST_MIXED_SHOWN = 3  # as many as fit on a line


def _has_roles_to_tell_apart(result: FittedMixes) -> bool:
    return result.k > (1 if result.column_side is None else 2)


def _form_lines(result: FittedMixes) -> list[str]:
    options = result.options
    bound = "the exact bound" if result.exact else "a bound that is linear in the edges"
    form = "with degree correction" if result.degree_corrected else f"fitted by {bound}"
    lines = [f"Mixed membership stochastic blockmodel, {options.structure}, {form}."]
    if not result.degree_corrected and not options.rules_out_correction and not result.timed_out:
        lines.append("Degrees vary no more than the roles explain, so they needed no correction.")
    if result.family == "poisson":
        lines.append("Weights were taken as counts.")
    elif result.graph.weighted and options.may_use_counts:
        lines.append("Weights were set aside: they are not counts that vary as Poisson counts do.")
    elif result.graph.weighted:
        lines.append("Weights were set aside.")
    return lines


def _found(result: FittedMixes) -> str:
    roles, meanings = counted(result.k, "role"), MEANINGS
    if (sides := result._sides_of_communities) is not None:
        first, second = (
            f"{(sides == side).sum():,} for {shown(result.graph.side_names[side])}" for side in (0, 1)
        )
        roles, meanings = f"{roles} ({first}, {second})", TWO_MODE_MEANINGS
    if _has_roles_to_tell_apart(result):
        return f"Found {roles}, {result.pattern}: {meanings[result.pattern]}."
    return f"Found {roles}: no structure." if len(result.tried) > 1 else f"Found {roles}."


def _block_lines(result: FittedMixes) -> list[str]:
    blocks, sides, directed = result.blocks, result._sides_of_communities, result.graph.directed
    if sides is not None and not directed:
        blocks = blocks.loc[sides == 0, sides == 1]
    if max(blocks.shape) > LARGEST_MATRIX_SHOWN:
        return []
    what = "Mean count" if result.family == "poisson" else "Chance of a tie"
    what += " between nodes of average propensity" * result.degree_corrected
    rows = blocks.to_string(float_format="{:.3g}".format).split("\n")
    return [f"{what}, {'from row to column' if directed else 'by role'}:", *("  " + row for row in rows)]


def findings(result: FittedMixes) -> list[str]:
    lines = [*_form_lines(result), *result._given_lines(), _found(result)]
    if result.chosen_by == "guarded":
        lines.append(
            f"Of {len(result.tried)} values of k tried, that is the best BIC among those that held-out pairs support."
        )
    lines.append(f"Log-likelihood {result.log_likelihood:,.1f}; alpha averages {result.alpha.mean():.2g}.")
    if blank := result.unassigned:
        lines.append(f"Without ties, and so in no community: {counted(len(blank), 'node')}: {listed(blank)}.")
    if not _has_roles_to_tell_apart(result):
        return lines
    if result.column_coupling is not None:
        logs = np.log(result.column_coupling)
        kappa = logs.diagonal().mean() - logs[~np.eye(len(logs), dtype=bool)].mean()
        lines.append(
            f"Roles are coupled: a shared role is {math.exp(kappa):.3g} times as likely (kappa {kappa:.2f})."
        )
    most_mixed = result.mixedness[(result.graph.degrees > 0) & ~result._is_blank].nlargest(_MOST_MIXED_SHOWN)
    return [
        *lines,
        f"A node is a member of its strongest role, and of any from {result.threshold:g}.",
        result._overlap_lines()[0],
        "Most mixed, on a scale from 0 for one role to 1 for all roles alike: "
        f"{listed([f'{shown(node, 33)} ({value:.2f})' for node, value in most_mixed.items()])}.",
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
        yield f"{counted(isolated, 'node')} without ties went to the sparsest role, and lowered its blocks."
    if "degree_only" in result.tried:
        row = result.tried.set_index("k").loc[result._n_columns]
        if row["degree_only"] >= row["held_out"]:
            yield (
                "Degrees alone predict held-out pairs as well: the roles may only reflect them. "
                "Try degree_corrected=True (--degree-corrected)."
            )


def doubts(result: FittedMixes) -> list[str]:
    found = list(_role_doubts(result)) if _has_roles_to_tell_apart(result) else []
    if unused := result._n_columns - result.k:
        found.append(f"{unused:,} of the {result._n_columns:,} roles fitted made no distinct community.")
    if result.options.sparsity and result.family == "bernoulli" and (result.model.blocks > 1 - 1e-9).any():
        found.append(
            "A block is at the most that this sparsity allows, which distorts the fit. Lower sparsity."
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
