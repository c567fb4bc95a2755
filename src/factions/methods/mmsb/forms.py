"""Which form of the model a network gets, and whether its weights are used.

The corrected form contains the paper's: where roles explain the degrees, its propensities all shrink to 1. So it is
the one to race starts and values of k with, and the paper's form takes over if the propensities do not pay.
"""

from dataclasses import replace

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.fitting.method import Data
from factions.fitting.propensities import degrees_vary
from factions.fitting.result import only_value
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.methods.mmsb.corrected import CorrectedFit
from factions.methods.mmsb.options import MMSBOptions
from factions.methods.mmsb.problem import Problem, count_ties, pairs_by_way
from factions.methods.mmsb.racing import quick_fit
from factions.models.mmsb import check_alpha

_AFFORDABLE_PAIRS = 50_000  # up to here, visiting every pair costs no more than setting up the series
_PAIRS_PER_TIE = 8  # a graph this dense costs little more pair by pair
# Judgements for the test of counts. Too few roles leave real structure to look like noise, and too many fit noise.
_PILOT_ROLES, _NODES_PER_PILOT_ROLE = 8, 5
_MOST_DISPERSION = 1.25  # room for the pilot's misfit; noisier counts would blur the roles that the ties show


def n_roles(options: MMSBOptions) -> int:
    return only_value(options.k) or 1


def may_be_plain(given: Data, options: MMSBOptions) -> bool:
    """Only the corrected form takes counts or two modes, and lets a node have no ties whatever its roles."""
    data = given.observed
    has_lone_nodes = data.n_edges and (data.receives & (count_ties(data) == 0)).any()
    needs_correction = given.prepared or data.side is not None or has_lone_nodes
    return options.rules_out_correction or (options.degree_corrected == "auto" and not needs_correction)


def starts_plain(given: Data, options: MMSBOptions) -> bool:
    """Whether the paper's form is settled on before any fit: degrees are even, so there is nothing to correct."""
    data = given.observed
    return options.rules_out_correction or (
        may_be_plain(given, options) and not degrees_vary(data, pairs_by_way(data))
    )


def check_two_modes(options: MMSBOptions) -> None:
    prior = options.prior
    refused = {
        "degree_corrected=False": options.degree_corrected is False,
        "exact=True": options.exact,
        'structure="assortative"': options.structure == "assortative",
        "A prior's pattern": prior is not None and prior.pattern is not None,
        "A prior's role_coupling": prior is not None and prior.role_coupling is not None,
    }
    for what in filter(refused.get, refused):
        raise InputError(
            f"{what} needs a network with one mode, where any node can play any role. "
            "This one has two, and each side has roles of its own. Leave it out."
        )


def _role_side(given: Data, k: int) -> Ints | None:
    """A plain number of roles is shared evenly, and the larger side gets an odd one."""
    side = given.observed.side
    if side is None:
        return None
    if given.start is not None:
        return np.asarray(given.start[side == 1].any(axis=0), np.uint8)
    sizes = np.bincount(side, minlength=2)
    first = int(np.clip((k + (sizes[0] >= sizes[1])) // 2, k - sizes[1], sizes[0]))
    return np.repeat(np.array([0, 1], np.uint8), given.side_k or (first, k - first))


def roles_of(given: Data, options: MMSBOptions, k: int) -> tuple[Floats | None, Ints | None]:
    """All of a problem that depends on k: the alpha that was given, and each role's side."""
    return None if options.alpha is None else check_alpha(options.alpha, k), _role_side(given, k)


def new_problem(given: Data, options: MMSBOptions, corrected: bool, part: Observed | None = None) -> Problem:
    """On the whole network or a part. The whole decides what is affordable, so that all folds are alike."""
    whole, (alpha, role_side) = given.observed, roles_of(given, options, n_roles(options))
    is_affordable = whole.n_pairs <= max(_AFFORDABLE_PAIRS, _PAIRS_PER_TIE * whole.n_edges)
    return Problem(
        part or whole,
        assortative=options.structure == "assortative",
        alpha=alpha,
        sparsity=options.sparsity,
        exact=not corrected and (is_affordable if options.exact is None else options.exact),
        corrected=corrected,
        has_counts=bool(given.prepared),
        role_side=role_side,
    )


def has_poisson_counts(given: Data, options: MMSBOptions, run: Run) -> bool:
    """Whether the weights are counts that vary no more than the model says, in a pilot fit with many roles.

    Other weights would have roles made up to explain them.
    """
    data, weights = given.observed, given.observed.weights
    if weights is None or not options.may_use_counts:
        return False
    if not data.n_edges or weights.min() < 1 or np.ptp(weights) == 0 or (weights % 1).any():
        return False
    is_tied = count_ties(data) > 0
    sizes = np.array([is_tied.sum()]) if data.side is None else np.bincount(data.side[is_tied])
    counts = np.clip(sizes // _NODES_PER_PILOT_ROLE, 1, max(n_roles(options), _PILOT_ROLES)).tolist()
    pilot = replace(given, start=None, prepared=True, side_k=None if data.side is None else tuple(counts))
    fit = quick_fit(new_problem(pilot, MMSBOptions(k=sum(counts)), True), sum(counts), run.random(4))
    assert isinstance(fit, CorrectedFit)
    return fit.dispersion() <= _MOST_DISPERSION
