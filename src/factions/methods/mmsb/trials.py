"""The quick fits by which k is chosen: a guess at k, and fits that each begin by merging the roles of the last."""

import copy
import math

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.embedding import Smoother
from factions.fitting.heldout import Fold, degree_only_rates
from factions.fitting.method import Data, Trial
from factions.fitting.running import Run
from factions.graph.matrices import tie_matrix
from factions.methods.mmsb.corrected import CorrectedFit
from factions.methods.mmsb.forms import new_problem, roles_of
from factions.methods.mmsb.inference import Fit, Parameters
from factions.methods.mmsb.options import MMSBOptions
from factions.methods.mmsb.racing import TRIAL_SWEEPS, best_fit, continued_fit, notable, quick_fit


def guess_k(given: Data, most: int, run: Run) -> int:
    """Each role adds a direction to the ties that stands out from their noise."""
    data = given.observed
    ties = tie_matrix(data, data.weights if given.prepared else None)
    return Smoother(ties, data.directed).n_clear_directions(most, run.random(5))


def merged_roles(blocks: Floats, sizes: Floats, side: Ints, wanted: Ints) -> Ints:
    """Each role's place among fewer, once those most alike on each side have merged until it has so many.

    This is Ward's rule on the square roots of how each role shares out its ties. On that scale every count has
    the same noise, so the cost is about the likelihood that a merge loses.
    """
    ties = np.hstack([blocks, blocks.T]) * np.outer(sizes, np.r_[sizes, sizes]) + 1e-12
    sizes, place = ties.sum(axis=1), np.arange(len(blocks))
    profiles = np.sqrt(ties / sizes[:, None])
    for own, count in enumerate(wanted):
        while len(roles := np.unique(place[side == own])) > count:
            products, shares = profiles[roles] @ profiles[roles].T, 1 / sizes[roles]
            squares = products.diagonal()
            costs = (squares[:, None] + squares - 2 * products) / (shares[:, None] + shares)
            np.fill_diagonal(costs, math.inf)
            pair = roles[list(divmod(costs.argmin(), len(roles)))]
            profiles[pair[0]] = sizes[pair] @ profiles[pair] / sizes[pair].sum()
            sizes[pair[0]], place[place == pair[1]] = sizes[pair].sum(), pair[0]
    return np.unique(place, return_inverse=True)[1]


def _count_scores(fit: CorrectedFit, fold: Fold) -> Floats:
    """How much likelier each held-out count is than by activity alone, given that there is a tie."""
    counts, scores = np.asarray(fold.weights), np.zeros(len(fold.tied))
    both = fit.rates(fold.sources, fold.targets), degree_only_rates(fold, fold.training.weights)
    for sign, rates in zip((1, -1), both, strict=True):
        rates = rates[fold.tied]
        scores[fold.tied] += sign * (counts * np.log(rates) - rates - np.log(-np.expm1(-rates)))
    return scores


def _packed(fit: Fit) -> Floats:
    """As one array, which a checkpoint can hold: the sizes, the parameters, and the notable memberships."""
    known, shares = fit.parameters(), notable(fit.beliefs.share)
    parts = *known, shares.indptr, shares.indices, shares.data
    return np.concatenate([[part.size for part in parts], *(part.ravel() for part in parts)])


def _unpacked(ending: Floats, n_nodes: int) -> tuple[sparse.csr_array, Parameters]:
    blocks, alpha, propensity, bounds, roles, shares = np.split(ending[6:], ending[:5].astype(int).cumsum())
    table = sparse.csr_array((shares, roles.astype(int), bounds.astype(int)), (n_nodes, len(alpha)))
    return table, Parameters(blocks.reshape(len(alpha), -1), alpha, propensity.reshape(n_nodes, -1))


class FoldTrials:
    """Fits to one fold's training pairs."""

    def __init__(self, given: Data, options: MMSBOptions, run: Run, fold: Fold, place: int) -> None:
        self._given, self._options, self._run, self._fold, self._place = given, options, run, fold, place
        self._problem = new_problem(given, options, not options.rules_out_correction, fold.training)

    def _sides(self, k: int) -> Ints:
        side = roles_of(self._given, self._options, k)[1]
        return np.zeros(k, np.uint8) if side is None else side

    def _merged(self, ending: Floats, k: int) -> tuple[sparse.csr_array, Parameters]:
        shares, (blocks, alpha, propensity) = _unpacked(ending, self._fold.training.n_nodes)
        sizes = shares.sum(axis=0) + 1e-9
        joined = np.eye(k)[merged_roles(blocks, sizes, self._sides(len(blocks)), np.bincount(self._sides(k)))]
        parts = sizes[:, None] * joined / (sizes @ joined)
        known = Parameters(parts.T @ blocks @ parts, np.minimum(alpha @ joined, 1.0), propensity)
        return shares @ sparse.csr_array(joined), known

    def __call__(self, k: int, above: Floats | None) -> Trial:
        problem, fold = copy.copy(self._problem), self._fold
        problem.alpha, problem.role_side = roles_of(self._given, self._options, k)
        random = self._run.random(-k % 2**32, self._place)
        if above is not None:
            fit = continued_fit(problem, *self._merged(above, k), random)
        elif problem.corrected:
            fit = quick_fit(problem, k, random)
        else:
            fit = best_fit(problem, k, TRIAL_SWEEPS, None, random)
        bic, ending = fit.bic(), _packed(fit)
        scores = fold.scores(fit.hedge().chances(fold.sources, fold.targets))
        if isinstance(fit, CorrectedFit) and problem.has_counts:
            scores += _count_scores(fit, fold)
        return Trial(fit.bound, bic, scores, ending)
