"""Block models in which one set of groups has several block matrices: for returned ties, signs or relations."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, contains, distinct, pair_keys
from factions.base.errors import InputError, number, one_of
from factions.base.families import Family
from factions.base.words import listed
from factions.graph.data import Origin
from factions.graph.dyads import Dyads, seen_either_way
from factions.graph.graph import Graph
from factions.graph.layers import with_parts
from factions.graph.observed import Observed, observe
from factions.graph.subsets import by_sign, hiding
from factions.models.base import Model, block_matrix
from factions.models.sbm import SBM


def _reversed(keys: Ints, n_nodes: int) -> Ints:
    return np.asarray(keys % n_nodes * n_nodes + keys // n_nodes)


class ReciprocalSBM(SBM):
    """A directed `SBM` in which a pair can also be tied both ways at once.

    Parameters
    ----------
    groups, blocks : array_like
        As for `SBM`. They give the ties that each direction draws by itself.
    mutual : float or array_like
        The chance that a pair is tied both ways at once: one, or a symmetric k by k matrix.
    family : {"bernoulli", "normal", "lognormal"}, default "bernoulli"
        Whether ties have weights, and on which scale.
    mutual_propensity : mapping or array_like, optional
        By node, as `propensity` is for the other ties.
    correlation : float, default 0
        Between the two weights of a mutual pair, about their means; above -1 and below 1.
    **options
        Those of `SBM`, but for `directed`.

    Attributes
    ----------
    mutual : SBM
        The undirected model of the pairs that are tied both ways at once.

    Examples
    --------
    >>> from factions.models import ReciprocalSBM
    >>> model = ReciprocalSBM([2], [[0.2]], mutual=0.5)
    >>> model.edge_probability([(0, 1)]).round(3).tolist()
    [0.6]
    """

    def __init__(
        self,
        groups: Any,
        blocks: Any,
        mutual: Any,
        *,
        family: Family = "bernoulli",
        mutual_propensity: Any = None,
        correlation: float = 0.0,
        **options: Any,
    ) -> None:
        one_of("family", family, ("bernoulli", "normal", "lognormal"))
        super().__init__(groups, blocks, family=family, directed=True, **options)
        chances = block_matrix("mutual", mutual, self.k, False, 0, 1)
        self.mutual = SBM(pd.Series(self._labels, self._ids), chances, propensity=mutual_propensity)
        self.correlation = number("correlation", correlation, -1, 1)
        if abs(self.correlation) == 1:
            raise InputError("correlation must be above -1 and below 1.")

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        rates: Floats = self._pair_rates(sources, targets) + self.mutual._pair_rates(sources, targets)
        return -np.expm1(-rates)

    def _ties_log_likelihood(self, data: Observed) -> float:
        dyads, alone = Dyads.of(data), super()._probability(data.sources, data.targets)
        first = dyads.first_of_unrefused
        pairs = seen_either_way(data, first)
        at_once, reverse = self.mutual._probability(pairs.sources, pairs.targets), dyads.reverse[first]
        separately = alone[first] * np.where(reverse < 0, 1.0, alone[reverse])
        tied = np.log(alone[dyads.is_refused]).sum() + np.log(at_once + (1 - at_once) * separately).sum()
        return float(tied - self._untied_rate(data) - self.mutual._untied_rate(pairs))

    def _noise_log_likelihood(self, data: Observed, noise: Floats) -> float:
        dyads, fresh, spread = Dyads.of(data), noise.copy(), np.sqrt(1 - self.correlation**2)
        first = dyads.first_of_mutual
        fresh[first] = (noise[first] - self.correlation * noise[dyads.reverse[first]]) / spread
        return float(super()._noise_log_likelihood(data, fresh) - len(first) * np.log(spread))

    def _meetings(self, random: np.random.Generator, side: Ints | None) -> tuple[Ints, Ints]:
        own, pairs = super()._meetings(random, side)[0], self.mutual._meetings(random, side)[0]
        keys = distinct(np.concatenate([own, pairs, _reversed(pairs, len(self._ids))]))
        return keys, np.ones(len(keys), np.int64)

    def _noise(self, keys: Ints, random: np.random.Generator) -> Floats:
        noise, back = super()._noise(keys, random), _reversed(keys, len(self._ids))
        first = np.flatnonzero((keys < back) & contains(keys, back))
        returned = noise[np.searchsorted(keys, back[first])]
        noise[first] = self.correlation * returned + np.sqrt(1 - self.correlation**2) * noise[first]
        return noise


class _Stacked(Model):
    """Layers on the same nodes and groups. A pair has a tie if it has one in any."""

    def __init__(self, layers: Mapping[Any, Any]) -> None:
        self._layers: dict[Any, SBM | SignedSBM] = dict(layers)
        first, *others = self._layers.values()
        if not all(layer.groups.equals(first.groups) for layer in others):
            raise InputError("Every layer must have the same nodes, in the same groups.")
        super().__init__(first._ids, any(layer.directed for layer in self._layers.values()), first.seed)
        self.k: int = first.k

    @property
    def layers(self) -> Mapping[Any, Any]:
        """Each layer's model, by its name."""
        layers = {name: copy.copy(layer) for name, layer in self._layers.items()}
        for layer in layers.values():
            layer._sides = self._sides
        return MappingProxyType(layers)

    @property
    def groups(self) -> pd.Series:
        """Each node's group."""
        return next(iter(self._layers.values())).groups

    def _truth(self) -> Any:
        return self.groups.to_dict()

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        untied = [1 - layer._probability(sources, targets) for layer in self._layers.values()]
        return np.asarray(1 - np.prod(untied, axis=0))


class SignedSBM(_Stacked):
    """A block model of positive and negative ties, of which a pair has at most one.

    Parameters
    ----------
    positive : SBM
        The positive ties. Any weights must be log-normal; without them, each is 1.
    negative : SBM
        Likewise the negative ties and their sizes, among the pairs that drew no positive one.

    Examples
    --------
    >>> from factions.models import SBM, SignedSBM
    >>> model = SignedSBM(SBM([2, 1], [[1, 0], [0, 1]]), SBM([2, 1], [[0, 1], [1, 0]]))
    >>> model.sample().edges.weight.tolist()
    [1.0, -1.0, -1.0]
    """

    _title = "signed stochastic block model"

    def __init__(self, positive: SBM, negative: SBM) -> None:
        if not all(
            isinstance(layer, SBM) and layer.family in ("bernoulli", "lognormal")
            for layer in (positive, negative)
        ):
            raise InputError(
                "positive and negative each take an SBM of the bernoulli or the lognormal family."
            )
        if positive.directed != negative.directed:
            raise InputError("positive and negative must both be directed, or neither.")
        super().__init__({"positive": positive, "negative": negative})

    def _log_likelihood(self, data: Observed) -> float:
        positive, negative = by_sign(data)
        parts = zip(self._layers.values(), (positive, hiding(negative, positive)), strict=True)
        return sum(layer._log_likelihood(part) for layer, part in parts)

    def _draw(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        drawn = [layer._draw(random) for layer in self.layers.values()]
        sizes = [np.ones(len(keys)) if weights is None else weights for keys, weights in drawn]
        keys, first = np.unique(np.concatenate([keys for keys, _ in drawn]), return_index=True)
        return keys, np.concatenate([sizes[0], -sizes[1]])[first]


class LayeredSBM(_Stacked):
    """A block model of several relations, which are independent given the groups.

    Its `edge_probability` is that of a tie in any relation. Each one's own model is in `layers`.

    Parameters
    ----------
    layers : mapping
        By the name of each relation, an `SBM` or a `SignedSBM`. They share their nodes and groups.

    Examples
    --------
    >>> from factions.models import SBM, LayeredSBM
    >>> model = LayeredSBM({"advice": SBM([2], [[0.5]]), "friend": SBM([2], [[0.2]])})
    >>> model.edge_probability([(0, 1)]).round(3).tolist()
    [0.6]
    """

    _title = "layered stochastic block model"

    def __init__(self, layers: Mapping[Any, SBM | SignedSBM]) -> None:
        is_named = isinstance(layers, Mapping) and len(layers) > 1
        if not is_named or not all(isinstance(layer, SBM | SignedSBM) for layer in layers.values()):
            raise InputError("layers takes a mapping from two or more names to an SBM or a SignedSBM each.")
        super().__init__(layers)

    def _log_likelihood(self, data: Observed) -> float:
        """Ties of no named relation have none."""
        raise InputError(
            f"The model's relations are {listed(list(self._layers))}, and the network must have the same."
        )

    def _log_likelihood_of(self, graph: Graph) -> float:
        if set(graph.layers) != set(self._layers):
            return self._log_likelihood(observe(graph))
        return float(sum(layer._log_likelihood_of(graph.layer(name)) for name, layer in self.layers.items()))

    def _sample(self, random: np.random.Generator, origin: Origin) -> Graph:
        drawn: list[Graph] = [layer._sample(random, origin) for layer in self.layers.values()]
        parts = [replace(graph._pooled, layer=place) for place, graph in enumerate(drawn)]
        return with_parts(replace(drawn[0], layers=tuple(self._layers)), parts)

    def _draw(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        pooled = self._sample(random, Origin(self._title))
        return pair_keys(pooled.sources, pooled.targets, len(self._ids), self.directed), pooled.weights
