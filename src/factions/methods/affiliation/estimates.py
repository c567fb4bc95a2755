"""From the communities that a search ends with to a result's fields."""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from factions.fitting.method import Data
from factions.fitting.options import FitOptions
from factions.fitting.running import Run
from factions.graph.overlaps import pairs_by_shared_groups
from factions.methods.affiliation.climbing import Climb
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.guided import refit_under
from factions.methods.affiliation.network import (
    AGM_PRICES,
    BIGCLAM_PRICES_FOR_GIVEN_K,
    Community,
    as_matrix,
    new_problem,
)
from factions.methods.affiliation.result import AGMResult, BigCLAMResult
from factions.priors.knowledge import Knowledge

_JUST_BELOW = 0.999  # puts the threshold under a strength despite rounding to single precision
Fitted = TypeVar("Fitted", AGMResult, BigCLAMResult)


def _parameters(editor: Editor, communities: list[Community]) -> dict[str, Any]:
    """A result's fields that describe the fitted model."""
    if editor.problem.soft:
        epsilon = -math.expm1(-editor.background)
        # Two members should link more readily than two strangers, but no community should lose its last two.
        weakest = [np.sort(community.strengths)[-2:][0] for community in communities if len(community.nodes)]
        threshold = min(
            [epsilon, *(-_JUST_BELOW * math.expm1(-(float(strength) ** 2)) for strength in weakest)]
        )
    else:
        editor.background = 1e-13  # the search let the background act inside communities; the model does not
        for _ in range(3):
            editor.refit_rates()
        communities, epsilon, threshold = editor.refitted(communities), _exact_epsilon(editor), 0.0
    members = as_matrix(communities, editor.problem.data.n_nodes).tocsr().tocoo()
    return {
        "threshold": threshold,
        "member_nodes": members.row.astype(np.int64),
        "member_columns": members.col.astype(np.int64),
        "member_strengths": members.data.astype(np.float64),
        "epsilon": epsilon,
    }


def result_fields(data: Data, options: FitOptions, run: Run, climb: Climb) -> dict[str, Any]:
    rounds = pd.DataFrame(climb.trace, columns=["k", "objective"])
    return {
        "graph": data.graph,
        "options": options,
        "seed": run.seed,
        "converged": climb.converged,
        "tried": rounds.drop_duplicates("k", keep="last").sort_values("k", ignore_index=True),
        "objective_trace": rounds["objective"].to_numpy(copy=True),
        "n_unsupported": climb.n_forced,
    } | _parameters(climb.editor, climb.editor.listed())


def refit_affiliation(free: Fitted, knowledge: Knowledge, run: Run) -> Fitted:
    soft, n_nodes = isinstance(free, BigCLAMResult), free.graph.n_nodes
    problem = new_problem(
        free._observed.undirected(), soft, BIGCLAM_PRICES_FOR_GIVEN_K if soft else AGM_PRICES
    )
    found = sparse.csr_array(
        (free.member_strengths, (free.member_nodes, free.member_columns)), (n_nodes, free._n_columns)
    )
    fields = _parameters(*refit_under(problem, found, knowledge, run.seed))
    stated = fields["member_strengths"][np.isin(fields["member_nodes"], knowledge.nodes)]
    fields["threshold"] = min(fields["threshold"], -_JUST_BELOW * math.expm1(-(stated.min(initial=9.0) ** 2)))
    return replace(
        free, **fields, column_order=np.arange(knowledge.k), group_names=knowledge.names, n_unsupported=0
    )


def _exact_epsilon(editor: Editor) -> float:
    """The share of tied pairs among those that share no community."""
    data = editor.problem.data
    members = as_matrix(editor.listed(), data.n_nodes).tocsr()
    hidden_apart = (
        members[data.hidden_sources].multiply(members[data.hidden_targets]).sum(axis=1) == 0
    ).sum()
    apart = pairs_by_shared_groups(members[np.flatnonzero(data.receives)])[0, 0] - hidden_apart
    return float(np.count_nonzero(editor.rates == 0) / max(apart, 1))
