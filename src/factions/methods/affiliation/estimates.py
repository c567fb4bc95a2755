"""From the communities that a search ends with to a result's fields."""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Floats
from factions.fitting.method import Data
from factions.fitting.options import FitOptions
from factions.fitting.running import Run
from factions.methods.affiliation.background import Background, Exposure
from factions.methods.affiliation.climbing import Climb
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.guided import refit_under
from factions.methods.affiliation.lists import Communities
from factions.methods.affiliation.problem import new_problem
from factions.methods.affiliation.result import AGMResult, BigCLAMResult
from factions.models.affiliation import untied_apart
from factions.priors.knowledge import Knowledge

_JUST_BELOW = 0.999  # puts the threshold under a strength despite rounding to single precision
# Of the strangers who set the threshold. A judgement: at 1 it drops true members with few ties, and at 0 it keeps
# every hanger-on.
_LOW_PROPENSITY = 0.4
_REFITS = 3  # overlapping communities' rates depend on one another, and settle in a few turns
Fitted = TypeVar("Fitted", AGMResult, BigCLAMResult)


def _exact_rate(editor: Editor) -> float:
    """The background's rate if it acts only on the pairs that share no community, as in the AGM."""
    data, exposure = editor.problem.data, editor.form.exposure
    untied = untied_apart(editor.listed().matrix(data.n_nodes), exposure.propensity, data)
    products = exposure.product[editor.rates == 0]
    if not len(products):  # the posterior mean, from half an imagined tie at the network's density
        return 0.5 / (untied + 0.5 * (data.n_pairs + 1) / (data.n_edges + 0.5))
    apart = Exposure(exposure.propensity, products, max(untied, 0.5), ())
    return apart.alone.rate


def _propensity(editor: Editor, rate: float) -> Floats:
    """The nodes without ties took no part in the fit, yet a tie of theirs must not be impossible.

    Together they expect as many ties as there are nodes with just one, and a half (Good 1953). A node that was never
    observed is taken to be typical.
    """
    data, fitted = editor.problem.data, editor.form.exposure.propensity
    is_isolated = data.receives & (fitted == 0)
    n_single = np.count_nonzero(np.diff(editor.problem.ties.indptr) == 1)
    expected_at_one = rate * data.pair_mass(fitted + is_isolated, fitted + is_isolated)
    expected_at_one -= rate * data.pair_mass(fitted, fitted) + rate * data.pair_mass(*[1.0 * is_isolated] * 2)
    least = min((n_single + 0.5) / max(expected_at_one, 1e-9), fitted[fitted > 0].min(initial=1.0))
    return np.where(is_isolated, least, np.where(data.receives, fitted, 1.0))


def _weakest_runner_up(communities: Communities) -> float:
    """The least, over communities, of the second highest strength; a lone member stands in for it."""
    # The bits of positive floats sort as their values do.
    keys = np.sort(communities.owners << 32 | communities.strengths.view(np.uint32))
    seconds = keys[np.maximum(communities.bounds[1:] - 2, communities.bounds[:-1])]
    return float(seconds.astype(np.uint32).view(np.float32).min(initial=np.inf))


def _parameters(editor: Editor, communities: Communities) -> dict[str, Any]:
    """A result's fields that describe the fitted model."""
    rate, tilt, _ = editor.background
    if editor.problem.soft:
        # Two members should link more readily than two strangers, but no community should lose its last two.
        filled = communities.at_least(1)
        weakest = _weakest_runner_up(filled)
        strangers = -math.expm1(-rate * (_LOW_PROPENSITY**2 if editor.form.corrected else 1.0))
        threshold = min(strangers, -_JUST_BELOW * math.expm1(-(weakest**2))) if filled.k else strangers
    else:
        editor.background = Background(0.0)  # the search let it act inside communities; the model does not
        for _ in range(_REFITS):
            editor.refit_rates()
        communities, rate, threshold = editor.refitted(communities), _exact_rate(editor), 0.0
    members = communities.matrix(editor.problem.data.n_nodes).tocoo()
    return {
        "threshold": threshold,
        "member_nodes": members.row.astype(np.int64),
        "member_columns": members.col.astype(np.int64),
        "member_strengths": members.data.astype(np.float64),
        "epsilon": -math.expm1(-rate),
        "degree_corrected": editor.form.corrected,
        "node_propensities": _propensity(editor, rate),
        "weight_effect": 0.0 if tilt is None else tilt.slope,
    }


def result_fields(data: Data, options: FitOptions, run: Run, climb: Climb) -> dict[str, Any]:
    ks, objectives = map(np.array, zip(*sorted(dict(climb.trace).items()), strict=True))
    return {
        "graph": data.graph,
        "options": options,
        "seed": run.seed,
        "converged": climb.converged,
        "tried": pd.DataFrame({"k": ks, "objective": objectives}, copy=False),
        "objective_trace": np.array([objective for _, objective in climb.trace]),
        "n_unsupported": climb.n_forced,
    } | _parameters(climb.editor, climb.editor.listed())


def refit_affiliation(free: Fitted, knowledge: Knowledge, run: Run) -> Fitted:
    problem = new_problem(free._observed, isinstance(free, BigCLAMResult), free.degree_corrected)
    if free.degree_corrected and free.node_propensities is not None:
        is_linked = problem.forms[0].exposure.propensity > 0
        problem = problem.only(problem.with_propensity(free.node_propensities * is_linked))
    if isinstance(free.options.k, int):
        problem = problem.for_given_k()
    shape = free.graph.n_nodes, free._n_columns
    found = sparse.csr_array((free.member_strengths, (free.member_nodes, free.member_columns)), shape)
    fields = _parameters(*refit_under(problem, found, knowledge, run.seed))
    stated = fields["member_strengths"][np.isin(fields["member_nodes"], knowledge.nodes)]
    fields["threshold"] = min(fields["threshold"], -_JUST_BELOW * math.expm1(-(stated.min(initial=9.0) ** 2)))
    return replace(
        free, **fields, column_order=np.arange(knowledge.k), group_names=knowledge.names, n_unsupported=0
    )
