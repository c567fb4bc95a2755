"""The posterior of a fitted block model, and where its chains begin."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.layers import Scheme, layered_problem
from factions.blockmodel.nested import new_partition
from factions.blockmodel.partition import Partition
from factions.blockmodel.sampling.chain import BlockChain, Counts
from factions.blockmodel.ties import Correction, Rules
from factions.fitting.embedding import cluster
from factions.fitting.posterior.diagnosis import differing, is_serious_rival, labelling_nats
from factions.graph.observed import Observed
from factions.methods.sbm.contest import smoothers
from factions.methods.sbm.nesting import NestedSearch
from factions.methods.sbm.search import MOST_GROUPS, Search

# A quick start, by judgement: the embedding's columns and steps, its clustering, and its groups over the fit's.
_WIDTH, _STEPS, _K_MEANS_ROUNDS, _SURPLUS = 24, 6, 2, 2
_OTHER_GROUPS = 0.1  # of the nodes: a rival structure that places fewer otherwise adds nothing to the fit's


class BlockTarget(NamedTuple):
    relations: list[Observed]
    schemes: list[Scheme]
    correction: Correction
    structures: tuple[bool, ...]  # whether assortative: the fit's, and then one that came close
    labels: Ints
    counts: Counts
    seed: int
    has_other_optima: bool
    crowded: bool
    ancestors: Ints | None = None  # of a nested fit. Each chain keeps those of the optimum at which it begins
    names_groups: bool = False

    def prepared(self) -> "_Prepared":
        return _Prepared(self)

    def chain(self, prepared: "_Prepared", turn: int | None, random: np.random.Generator) -> BlockChain:
        rules, labels, ancestors = prepared.forms[0], self.labels, self.ancestors
        if turn and self.has_other_optima:
            other = prepared.optimum(prepared.forms[turn % len(prepared.forms)], random)
            if other is not None and prepared.is_rival(other):
                labels, ancestors = other.labels, other.ancestors
                rules = other.rules if differing(labels, self.labels) > _OTHER_GROUPS else rules
        return BlockChain(prepared.problem, rules, labels, self.counts, ancestors)


class _Prepared:
    def __init__(self, target: BlockTarget) -> None:
        self._target, self.problem = target, layered_problem(target.relations, target.schemes, target.labels)
        forms = (self.problem.rules(target.correction, own, unordered=True) for own in target.structures)
        self.forms = [rules._replace(crowded=target.crowded) for rules in forms]

    @cached_property
    def _points(self) -> Floats:
        random = np.random.default_rng(self._target.seed)
        return np.hstack([view.embed(_WIDTH, _STEPS, random) for view in smoothers(self.problem)])

    @cached_property
    def _costs(self) -> list[float]:
        """Of no structure, and of the fit."""
        both = (self.problem.side, None), (self._target.labels, self._target.ancestors)
        return [new_partition(self.problem, self.forms[0], *partition).cost for partition in both]

    def optimum(self, rules: Rules, random: np.random.Generator) -> Partition | None:
        """By a short descent that knows only the fit's number of groups.

        It stops at that number or above, since a chain merges groups far more readily than it splits them.
        """
        problem, counts, fitted_k = self.problem, self._target.counts, int(self._target.labels.max()) + 1
        k = min(round(_SURPLUS * fitted_k), problem.n_nodes, MOST_GROUPS // 2)
        labels = problem.within_sides(cluster(self._points, k, _K_MEANS_ROUNDS, random))
        # Merges that a limit on k forces come last, since early ones can join groups that belong apart.
        for allowed in (range(fitted_k, MOST_GROUPS + 1), counts.allowed):
            kind = Search if self._target.ancestors is None else NestedSearch
            search = kind(problem, rules, allowed, self._points, random, floors=counts.floors)
            search.descend(labels)
            labels = search.best.labels
            if np.isfinite(counts.log_prior(search.best.k)[search.best.k]):
                return search.best
        return None

    def is_rival(self, other: Partition) -> bool:
        """Chains among faint groups are long, and forget a poor start. So there the bar is low."""
        fitted, (unstructured, cost) = self._target.labels, self._costs
        at_stake = max(unstructured - cost, labelling_nats(fitted))
        return is_serious_rival(other.labels, fitted, other.cost - cost, at_stake)
