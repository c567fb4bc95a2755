"""The search for groups that pins and attributes inform, whose answer seeds the method's own refit.

The start decides which optimum EM ends in. So the free fit's groups race against groups that spread from the
pins, and against clusters of the attributes smoothed over the ties.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from factions.base.arrays import Floats, Ints
from factions.fitting.embedding import Smoother, cluster, leading_directions
from factions.fitting.informing.joint import MOST_STEPS, Joint
from factions.fitting.informing.pins import learned, names_join_groups, pinned_start, unnamed_groups
from factions.fitting.informing.relevance import directions, is_related
from factions.fitting.informing.ties import TieModel
from factions.fitting.informing.tokens import Tokens
from factions.graph.attributes import Attribute
from factions.graph.matching import match_groups
from factions.graph.overlaps import incidence
from factions.priors.knowledge import Knowledge, Seeds
from factions.runtime.memory import require_memory
from factions.runtime.scope import time_is_up

_SMOOTHING_STEPS, _K_MEANS_ROUNDS = 20, 15  # about as far as pins spread; and until few nodes change
_TRIAL_STEPS = 9  # after which the starts are nearly in their final order
_START_WORK, _MOST_STARTS = 1e6, 12  # nodes and ties times groups, over all clusterings: about a second
_CLEARLY, _CLEAR_ERRORS = 3.0, 1.5  # nats, the customary bar for strong evidence; and standard errors
_FOLDS, _HELD_OUT = 5, 2000  # as many folds are tried as hold out so many ties, for an error of a few nats
_PATIENCE, _GROWTH = 2, 4  # values of k that may fail in a row; each is larger by one in so many
_TABLES_HELD = 10  # of nodes by groups, in the best fit and its challenger


def _clusters(
    points: Floats, side: Ints | None, counts: Sequence[int], random: np.random.Generator
) -> Floats:
    start = np.zeros((len(points), sum(counts)))
    for own, count in enumerate(counts):
        nodes = np.arange(len(points)) if side is None else np.flatnonzero(side == own)
        start[nodes, own * counts[0] + cluster(points[nodes], count, _K_MEANS_ROUNDS, random)] = 1.0
    return start


def _named_like(start: Floats, stated: Floats) -> Floats:
    """Each of the prior's groups takes the column that holds most of its pins, and the rest go largest first."""
    k = stated.shape[1]
    start = np.pad(start, ((0, 0), (0, max(k - start.shape[1], 0))))
    partners = match_groups(sparse.csr_array(stated, dtype=float), sparse.csr_array(start))
    spare = np.setdiff1d(np.arange(start.shape[1]), partners)
    partners[partners < 0] = spare[np.argsort(-start.sum(axis=0)[spare], kind="stable")][
        : (partners < 0).sum()
    ]
    return start[:, partners]


class Seeding:
    def __init__(
        self, model: TieModel, found: Ints, attributes: Sequence[Attribute], random: np.random.Generator
    ) -> None:
        """`found` has the free fit's groups, and -1 for none."""
        self._model, self._found, self._random, self._n_nodes = model, found, random, len(found)
        placed = np.flatnonzero(found >= 0)
        self._free = incidence(placed, found[placed], len(found), max(int(found.max()), 0) + 1)
        self._is_related, self._tokens, self._points = np.zeros(len(attributes), bool), [], []
        for at, attribute in enumerate(attributes):
            points = directions(tokens := Tokens(attribute), random)
            if is_related(points, np.flatnonzero(attribute.known), *self._yardsticks, random):
                self._is_related[at] = True
                self._tokens.append(tokens)
                self._points.append(points)

    @property
    def has_attributes(self) -> bool:
        return bool(self._tokens)

    @cached_property
    def _links(self) -> sparse.csr_array:
        """The positive ties, each both ways."""
        parts = [layer.matrix for layer in self._model.layers if not layer.is_negative]
        links = sum(parts, sparse.csr_array((self._n_nodes,) * 2))
        return sparse.csr_array(links + links.T)

    @cached_property
    def _yardsticks(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The ties and the free groups, scaled so that hubs and large groups do not drown the rest."""
        parts = [layer.matrix * (-1 if layer.is_negative else 1) for layer in self._model.layers]
        ties = sum(parts[1:], parts[0])
        scale = sparse.diags_array((abs(ties).sum(axis=0) + abs(ties).sum(axis=1) + 1) ** -0.5)
        by_size = sparse.diags_array((self._free.sum(axis=0) + 1.0) ** -0.5)
        return (scale @ ties @ scale).astype(np.float32), self._free @ by_size

    @cached_property
    def _smoothed(self) -> Floats:
        walk = self._links + sparse.eye_array(self._n_nodes)
        walk = (sparse.diags_array(1 / walk.sum(axis=1)) @ walk).astype(np.float32)
        total = reach = np.hstack(self._points)
        for _ in range(_SMOOTHING_STEPS):
            total = total + (reach := walk @ reach)
        return np.asarray(total - total.mean(axis=0))

    @cached_property
    def _by_ties(self) -> Floats:
        return Smoother(self._links, directed=False).embed(24, 6, self._random)

    def _attribute_starts(self, counts: Sequence[int], most: int) -> Iterator[Floats]:
        """Smoothing suits dense groups. Some starts take the attributes as they are, beside the ties' own pattern."""
        k = sum(counts)
        for turn in range(int(np.clip(_START_WORK // (k * (self._model.n_ties + self._n_nodes)), 2, most))):
            parts = (
                [*self._points, leading_directions(self._by_ties, k)] if turn % 4 == 1 else [self._smoothed]
            )
            points = np.hstack([part / (np.linalg.norm(part) + 1e-30) for part in parts]).astype(np.float32)
            yield _clusters(
                points * np.float32(np.sqrt(self._n_nodes)), self._model.side, counts, self._random
            )

    def _starts(self, knowledge: Knowledge, tokens: Sequence[Tokens], most: int) -> Iterator[Floats]:
        free, side, stated = self._free.toarray().astype(float), self._model.side, knowledge.stated
        if side is not None:
            yield free
            n_second = int((side @ free > 0).sum())
            yield from self._attribute_starts([free.shape[1] - n_second, n_second], most) if tokens else ()
            return
        start = pinned_start(self._links, stated, self._found) if stated.any() else None
        # The ties alone would choose other groups, even where many pins say that those are not the ones meant.
        if start is not None and names_join_groups(self._found, stated):
            yield (
                (start + learned(self._smoothed, stated)) / 2
                if tokens and stated.any(axis=0).all()
                else start
            )
            return
        if free.shape[1] >= knowledge.k or stated.any() or not tokens:
            yield _named_like(free, stated)
        if start is not None:
            yield start
            most = 2  # the pins know more than any clustering
        for start in self._attribute_starts([knowledge.k], most) if tokens else ():
            yield _named_like(start, stated)

    def _joint(self, knowledge: Knowledge, tokens: Sequence[Tokens], start: Floats) -> Joint:
        """With groups on sides, the method itself matches the pins to them."""
        is_stated = len(knowledge.nodes) and self._model.side is None
        return Joint(self._model, tokens, start, knowledge.odds_by_node() if is_stated else 0.0)

    def _best(
        self,
        knowledge: Knowledge,
        tokens: Sequence[Tokens],
        most: int = _MOST_STARTS,
        steps: int = MOST_STEPS,
    ) -> Joint:
        k = knowledge.k
        needed = 8.0 * _TABLES_HELD * self._n_nodes * k + 3 * sum(each.table_bytes(k) for each in tokens)
        require_memory(needed, f"Informing {k:,} groups by pins or attributes", "Give a lower k.")
        starts = self._starts(knowledge, tokens, most)
        fits = (self._joint(knowledge, tokens, start).settle(_TRIAL_STEPS) for start in starts)
        return max(fits, key=lambda fit: (fit.n_used, fit.merit)).settle(steps)

    def _without_attributes(self, knowledge: Knowledge, informed: Joint) -> Joint:
        fits = self._joint(knowledge, [], informed.beliefs).settle(), self._best(knowledge, [])
        return max(fits, key=lambda fit: fit.merit)

    def steered_k(
        self, knowing: Callable[[int], Knowledge], k: int, allowed: Sequence[int], n_named: int
    ) -> int:
        """The prior's groups, and those of the free fit that they leave. More than it had must pay their way."""
        stated = knowing(k).stated
        wanted = max(n_named, int(stated.any(axis=0).sum()) + len(unnamed_groups(self._found, stated)))
        steered = min(allowed, key=lambda value: abs(value - wanted))
        if steered <= k:
            return steered
        return max(k, steered, key=lambda count: self._best(knowing(count), self._tokens).merit)

    def _on(self, model: TieModel) -> "Seeding":
        """The same attributes and free groups, with other ties."""
        other = copy.copy(self)
        other._model = model
        for derived in ("_links", "_smoothed", "_by_ties"):
            vars(other).pop(derived, None)
        return other

    def raised_k(self, knowing: Callable[[int], Knowledge], k: int, allowed: Sequence[int]) -> int:
        """More groups, while they predict held-out ties better and that is owed to the attributes.

        The evidence would not do, as the rates of many tokens can be fitted to the ties. Finer groups that the
        ties alone show were open to the method, which chose its scale without them.
        """
        folds = [self._random.integers(_FOLDS, size=len(layer.say)) for layer in self._model.layers]
        n_folds = int(np.clip(_HELD_OUT * _FOLDS // self._model.n_ties, 1, _FOLDS))
        splits = [self._model.split([own == fold for own in folds]) for fold in range(n_folds)]
        trials = [(self._on(rest), held) for rest, held in splits]

        def scores(count: int) -> Floats:
            """Of each held-out tie, with the attributes and without."""
            parts = []
            for trial, held in trials:
                informed = trial._best(knowing(count), self._tokens, most=3, steps=3 * _TRIAL_STEPS)
                alone = (
                    informed
                    if k == 1
                    else trial._joint(knowing(count), [], informed.beliefs).settle(3 * _TRIAL_STEPS)
                )
                parts.append([informed.predicts(held), alone.predicts(held)])
            return np.hstack(parts)

        first = best = scores(k)
        chosen, tried, failures = k, k, 0
        for count in allowed:
            if failures == _PATIENCE or time_is_up():
                break
            if count > tried + (tried // _GROWTH - 1) * (tried > 2 * _GROWTH):
                found, tried, failures = scores(count), count, failures + 1
                gains, (in_all, of_ties) = found[0] - best[0], (found - first).sum(axis=1)
                is_clear = gains.sum() > max(_CLEAR_ERRORS * np.linalg.norm(gains), _CLEARLY)
                if is_clear and (k == 1 or in_all > 2 * of_ties):
                    best, chosen, failures = found, count, 0
        return chosen

    def seeds(self, knowledge: Knowledge) -> Seeds | None:
        """None if neither pins nor attributes have anything to add."""
        trust = np.zeros(len(self._is_related))
        if knowledge.k > 1 and self._tokens:
            fit = self._best(knowledge, self._tokens)
            if fit.trust.any() and fit.merit > self._without_attributes(knowledge, fit).merit:
                trust[self._is_related] = fit.trust
                return Seeds(fit.beliefs, fit.odds, trust)
        if not len(knowledge.nodes) or self._model.side is not None:
            return None
        reached, within = np.ones(self._n_nodes, bool), self
        if knowledge.stated.any(axis=0).all():
            # Ties cannot say which name suits a component without pins. The model would put them all in one group.
            components = connected_components(sum(layer.matrix for layer in self._model.layers))[1]
            reached = np.isin(components, components[knowledge.nodes])
            within = self._on(self._model.split([~reached[layer.sources] for layer in self._model.layers])[0])
        return Seeds(within._best(knowledge, []).beliefs, None, trust, reached)
