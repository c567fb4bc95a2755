"""Learning what a missing tie looks like, by hiding some that are known.

Every score of a hidden tie comes from the network without it, and the model is fitted again without it too. A fit
that had seen the tie would rate it too well, and the blend would trust the model too much.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, contains, distinct, pair_keys
from factions.evaluate.common import MODELS
from factions.evaluate.suggesting.blend import (
    STRAIGHT,
    Blend,
    Curve,
    Examples,
    learn_blend,
    learn_curve,
    learn_plain_share,
    mixed,
    shift_to_total,
    unflattered_logits,
)
from factions.evaluate.suggesting.scores import Scorer
from factions.evaluate.suggesting.walks import Found, Reach
from factions.fitting.driver import fit_within
from factions.fitting.fitted import FittedResult
from factions.fitting.method import Data
from factions.fitting.options import FitOptions
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.observed import Observed, observe
from factions.graph.preparing import keep_edges
from factions.methods.registry import method_named
from factions.runtime.tasks import Shared

USUAL_MISSING = 0.1  # the share of ties that studies of link prediction hide
_PARTS = 10  # one is hidden at a time, so that the rest still looks like the network
_FEWEST_TIES = 10  # below this some part would be empty, and the plain score decides
# Judgements between the noise in the weights and the time of the refits.
_HIDDEN_WANTED, _MOST_FOLDS = 5000, _PARTS
_MOST_PAIRS = 400_000  # sampled from one network; the same judgement, and memory
_LEAST_QUOTA = 5  # pairs of each kind that are sampled at a node, besides one for each tie
_LEVEL_PAIRS = 50_000  # further pairs for the level of the chances; a judgement between its noise and time
_MOST_MODELLED = 100_000  # ties, for a model that nobody asked for: beyond, it takes longer than all the rest


class Predictor(NamedTuple):
    scorer: Scorer
    blend: Blend
    curve: Curve
    # Added to the log-odds: of a pair that was observed, one that was not, and one with a node that was not.
    shifts: Floats

    def logits(self, found: Found) -> Floats:
        shifts = self.shifts[_cases(self.scorer.data, found)]
        return np.asarray(self.curve(self.blend.logits(self.scorer.scores(found))) + shifts)


def _cases(data: Observed, found: Found) -> Ints:
    if data.sends.all() and not len(data.hidden_sources):
        return np.zeros(len(found.sources), np.int8)
    is_silent = ~(data.sends[found.sources] & data.receives[found.targets])
    return np.where(is_silent, 2, ~data.is_observed(found.sources, found.targets))


def _appeal(degrees: Ints, side: Ints) -> Floats:
    """Each node's chance to be drawn from its side: half by popularity, and half evenly over the octaves of degree.

    Without the second half, a rare kind of pair, such as two nodes without ties, is met only as a hidden tie, and
    passes for a sure one.
    """
    octave = 2 * np.frexp(degrees)[1] + side
    parts = degrees + _LEAST_QUOTA, 1 / np.bincount(octave)[octave]
    return np.asarray(np.mean([part / np.bincount(side, part)[side] for part in parts], axis=0))


def _sample(
    scorer: Scorer, nodes: Ints, hidden: Ints, random: np.random.Generator, more: int = 0
) -> tuple[Found, Flags, Floats]:
    """Pairs from some of these nodes, whether each is among the `hidden` keys, and how many it stands for.

    Hidden ties and near pairs are all taken. The far ones are drawn, by the target's appeal.
    `more` is added to each node's quota.
    """
    arcs, n_nodes = scorer.arcs, scorer.data.n_nodes
    quotas = scorer.degrees + _LEAST_QUOTA + more
    n_kept = math.ceil(len(nodes) * min(_MOST_PAIRS / (2 * quotas[nodes].sum()), 1))
    nodes = np.sort(random.permutation(nodes)[:n_kept])
    hidden = hidden[contains(nodes, hidden // n_nodes)]
    appeal = _appeal(scorer.degrees, arcs.side)
    keys = [hidden]
    for side in range(arcs.sides_sum + 1):
        own = nodes[arcs.side[nodes] == side]
        if len(others := np.flatnonzero(arcs.side == arcs.sides_sum - side)):
            sources = np.repeat(own, quotas[own])
            keys.append(
                pair_keys(sources, random.choice(others, len(sources), p=appeal[others]), n_nodes, True)
            )
    found = scorer.explore(nodes, quotas[nodes], distinct(np.concatenate(keys)))
    is_hidden = contains(hidden, pair_keys(found.sources, found.targets, n_nodes, True))
    drawn = 1 - (1 - appeal[found.targets]) ** quotas[found.sources]
    weights = np.where(is_hidden | found.is_shortlisted, 1, 1 / drawn)
    return found, is_hidden, weights / (1 if scorer.data.directed else 2)  # each end finds an undirected pair


def _fitted(graph: Graph, options: FitOptions, run: Run) -> Any:
    return fit_within(method_named(options.method), Data(graph), replace(options, restarts=1), run.inner())


def _examples(shared: Shared[tuple[Graph, FitOptions | None, Reach, Run]], job: tuple[int, Ints]) -> Examples:
    (graph, options, reach, run), (fold, edges) = shared.value, job
    kept, random = np.ones(graph.n_edges, bool), run.random(1, fold)
    kept[edges] = False
    thinned = keep_edges(graph, kept)
    data = observe(thinned)
    scorer = Scorer(data, None if options is None else _fitted(thinned, options, run).model, reach, random)
    ends = graph.sources[edges], graph.targets[edges]
    hidden = [pair_keys(*way, graph.n_nodes, True) for way in (ends, ends[::-1])[: 2 - graph.directed]]
    found, is_hidden, weights = _sample(
        scorer, np.flatnonzero(data.sends), np.sort(np.concatenate(hidden)), random
    )
    keys = pair_keys(found.sources, found.targets, graph.n_nodes, False)
    return Examples(scorer.scores(found), is_hidden, weights, keys).among(_cases(data, found) == 0)


def _ceiling(missing: float) -> float:
    """Of the true ties that a thinned network lacks, the share that we hid."""
    hidden = (1 - missing) / _PARTS
    return hidden / (hidden + missing)


def _shifts(predictor: Predictor, missing: float, random: np.random.Generator) -> Floats:
    """The level of the chances, which the stated share of missing ties decides.

    Observed pairs hold that share between them. An unobserved pair was never seen to be empty, which would have
    multiplied its odds by that share. A node that was not observed is taken to have ties at the usual rate.
    """
    data = predictor.scorer.data
    density = (data.n_edges or 0.5) / (1 - missing) / max(data.n_pairs, 1)

    def shift(case: int, nodes: Flags, rate: float) -> float:
        if not nodes.any():
            return 0.0
        sources = np.flatnonzero(nodes)
        more = min(_LEVEL_PAIRS // len(sources), data.n_nodes)
        found, _, weights = _sample(predictor.scorer, sources, np.empty(0, np.int64), random, more)
        kept = _cases(data, found) == case
        return shift_to_total(predictor.logits(found)[kept], weights[kept], rate * weights[kept].sum())

    observed = shift(0, data.sends, missing * density * data.n_pairs / max(data.n_pairs - data.n_edges, 1))
    return np.array([observed, observed - math.log(missing), shift(2, ~data.sends, density)])


def learn(graph: Graph, result: FittedResult | None, missing: float, run: Run) -> Predictor:
    data, random = observe(graph), run.random(0)
    can_learn, reach = min(data.n_edges, data.n_pairs - data.n_edges) >= _FEWEST_TIES, Reach.of(data)
    if result is None and can_learn and data.n_edges <= _MOST_MODELLED:
        result = _fitted(graph, MODELS["sbm"](), run)
    examples = None
    if can_learn:
        edges = random.permutation(np.flatnonzero(data.is_observed(graph.sources, graph.targets)))
        n_folds = min(math.ceil(_HIDDEN_WANTED * _PARTS / data.n_edges), _MOST_FOLDS)
        shared = Shared(
            (graph, None if result is None else result._options_to_repeat(graph), reach, run.inner())
        )
        jobs = list(enumerate(np.array_split(edges, _PARTS)[:n_folds]))
        folds = run.each("Learning from hidden ties", _examples, shared, jobs, faster="")
        examples = Examples(*(np.concatenate(parts, axis=-1) for parts in zip(*folds, strict=True)))
    scorer = Scorer(data, None if result is None else result.model, reach, random)
    if examples is not None and examples.is_hidden.any():
        # The blend is learned for the usual share, so that the stated one changes the chances and not their order.
        blend = learn_blend(examples, _ceiling(USUAL_MISSING), random)
        logits = unflattered_logits(blend, examples, _ceiling(USUAL_MISSING), random)
        blend = blend._replace(plain_share=learn_plain_share(logits, examples))
        curve = learn_curve(mixed(logits, examples.scores, blend.plain_share), examples, _ceiling(missing))
    else:
        blend, curve = Blend.plain(len(scorer.scores(scorer.explore(np.arange(1), np.ones(1))))), STRAIGHT
    predictor = Predictor(scorer, blend, curve, np.zeros(3))
    return predictor._replace(shifts=_shifts(predictor, missing, random))
