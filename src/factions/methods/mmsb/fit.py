"""Fitting the mixed membership stochastic blockmodel."""

import math
import os
from typing import Any

import numpy as np

from factions.base.arrays import Floats
from factions.base.errors import InputError, one_of
from factions.fitting.guiding import takes_prior
from factions.fitting.prior import Prior
from factions.fitting.restarts import Request, check_request, require_same_start
from factions.fitting.running import long_running
from factions.graph.ids import find
from factions.graph.overlaps import incidence
from factions.graph.unobserved import Unobserved
from factions.methods.mmsb.choosing import Selection, Setting
from factions.methods.mmsb.guided import refit_mmsb
from factions.methods.mmsb.result import MMSBResult
from factions.models.base import node_rows
from factions.models.mmsb import MEMBER_FROM, MMSB, check_alpha, check_sparsity
from factions.runtime.memory import require_memory

_AFFORDABLE_PAIRS = 50_000
_PAIRS_PER_TIE = 8  # a graph this dense costs little more pair by pair
_MOST_ROLES = 100  # that "auto" tries
_FEWEST_TIES = 10  # with which pairs can be held out


def _given_mixes(start: Any) -> Any:
    """The start's table of memberships, if it is one."""
    if isinstance(start, MMSB | MMSBResult):
        return start.membership
    is_table = getattr(start, "ndim", 0) == 2 and np.asarray(start).dtype.kind in "biuf"
    return start if is_table and np.allclose(np.asarray(start).sum(axis=1), 1, atol=0.05) else None


def _starting_shares(request: Request, mixes: Any) -> Floats | None:
    """A node that the start leaves out begins evenly mixed."""
    n_nodes, start = request.graph.n_nodes, request.start
    if mixes is not None:
        is_plain = isinstance(mixes, np.ndarray)
        ids, rows = node_rows("start", mixes, request.graph.ids if is_plain else None)
        position = find(ids, request.graph.ids)
        if (position < 0).all():
            raise InputError("start names none of the network's nodes. Check that both use the same ids.")
        shares = rows[position] * (position >= 0)[:, None]
    elif start is not None:
        require_memory(24.0 * n_nodes * start.k, "The MMSB from this start", "Start from fewer groups.")
        shares = incidence(start.node, start.group, n_nodes, start.k).toarray()
    else:
        return None
    shares[~shares.any(axis=1)] = 1.0
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _demands(prior: Prior, options: dict[str, Any]) -> None:
    is_general = prior.blocks is not None or prior.pattern not in (None, "assortative")
    if is_general and options["structure"] == "assortative":
        raise InputError('The prior\'s blocks or pattern need structure="general".')


@long_running
@takes_prior(refit_mmsb, _demands, has_criteria=True)
def mmsb(
    g: Any,
    k: int | range | str = "auto",
    *,
    structure: str = "general",
    alpha: Any = None,
    sparsity: float = 0.0,
    criterion: str = "auto",
    exact: bool | None = None,
    prior: Prior | None = None,
    start: Any = None,
    unobserved: Unobserved | None = None,
    restarts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> MMSBResult:
    """Find the mix of roles that each node plays, by fitting a mixed membership stochastic blockmodel.

    `structure="assortative"` gives all ties between roles one chance. `alpha` is learned unless given.
    `criterion` chooses k: "auto", "cv" or "bic". `exact` overrules the choice between the exact bound and
    the form that is linear in the edges.

    >>> import factions as fx
    >>> fx.mmsb(fx.example("sampson")).k
    3

    Airoldi, Blei, Fienberg & Xing (2008), Mixed membership stochastic blockmodels.
    """
    one_of("structure", structure, ("general", "assortative"))
    one_of("criterion", criterion, ("auto", "cv", "bic"))
    one_of("exact", exact, (None, True, False))
    mixes = _given_mixes(start)
    request = check_request("mmsb", g, k, start if mixes is None else None, unobserved, restarts, seed)
    data, shares = request.data, _starting_shares(request, mixes)
    most = min(int(data.receives.sum()), _MOST_ROLES, math.isqrt(data.n_edges) + 1)
    allowed = request.allowed or range(1, most + 1 if data.n_edges >= _FEWEST_TIES else 2)
    if shares is not None:
        if request.allowed is not None and shares.shape[1] not in allowed:
            raise InputError(
                f"start has {shares.shape[1]} groups, which k does not allow. Leave k out to use them."
            )
        allowed = range(shares.shape[1], shares.shape[1] + 1)
    if np.ndim(alpha) and len(allowed) > 1:
        raise InputError("An alpha for each role needs a single k. Give k, or one number for alpha.")
    if data.n_edges > (1 - check_sparsity(sparsity)) * data.n_pairs:
        raise InputError(
            f"sparsity {sparsity:g} is impossible: {data.n_edges / data.n_pairs:.0%} of the pairs are tied. Lower it."
        )
    fixed = None if alpha is None else check_alpha(alpha, allowed[0] if len(allowed) == 1 else 1)
    alpha = None if fixed is None else float(fixed[0]) if np.ndim(alpha) == 0 else tuple(fixed.tolist())
    request.settings.update(
        start=start is not None, structure=structure, alpha=alpha, criterion=criterion, exact=exact
    )
    request.settings["sparsity"] = check_sparsity(sparsity)
    if exact is None:
        exact = data.n_pairs <= max(_AFFORDABLE_PAIRS, _PAIRS_PER_TIE * data.n_edges)
    if mixes is not None:
        require_same_start(shares)
    form = structure == "assortative", fixed, request.settings["sparsity"], exact
    selection = Selection(request, Setting(data, *form, shares, request.settings["seed"]), criterion, workers)
    fit = selection.best(allowed, progress)
    fields = fit.converged, selection.table(), MEMBER_FROM, fit.trace
    parameters = fit.membership, fit.gamma, fit.blocks, fit.alpha
    return MMSBResult(request.graph, request.settings, *fields, *parameters, exact)
