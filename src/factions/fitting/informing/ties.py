"""What the ties say of each node's group, given beliefs about the others: a degree-corrected block model.

On a sparse network each tie carries a message each way, which leaves out its receiver (Decelle et al. 2011).
Otherwise a node's own echo matters little, or the messages cost too much, and beliefs are used as they are.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Flags, Floats, Ints, spans
from factions.graph.dyads import Dyads
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.graph.subsets import by_sign, with_ties

_MOST_MESSAGES, _SPARSE = 1_000_000, 15  # ties times groups, which take a twentieth of a second; ties a node
_MOST_PATHS, _PATHS_AT_ONCE = 2e7, 2_000_000  # of two steps, among which triangles are counted in a second
HEAVIER = (0.5, 0.8)  # quantiles that part the weights. A judgement: more classes leave each too few ties


def _novelty(data: Observed) -> Floats:
    """A tie that closes more triangles than chance would repeats what its ends' other ties have said."""
    links = tie_matrix(replace(data, directed=False))
    links.data[:] = 1.0
    degrees = links.sum(axis=1)
    if data.side is not None or not 0 < (n_paths := degrees @ degrees) <= _MOST_PATHS:
        return np.ones(data.n_edges)
    pieces = spans(data.n_edges, int(data.n_edges * _PATHS_AT_ONCE / n_paths))
    closed = np.concatenate(
        [(links[data.sources[at]] * links[data.targets[at]]).sum(axis=1) for at in pieces]
    )
    by_chance = degrees[data.sources] * degrees[data.targets] * n_paths / degrees.sum() ** 2
    return np.asarray(np.sqrt(np.minimum((1 + by_chance) / (1 + closed), 1.0)))


@dataclass(frozen=True)
class Layer:
    """Ties of one kind. Those of two modes all run from the first side."""

    n_nodes: int
    sources: Ints
    targets: Ints
    say: Floats  # what each tie counts for
    is_symmetric: bool
    is_negative: bool

    @classmethod
    def of(cls, data: Observed, say: Floats | float, is_negative: bool) -> "Layer":
        say, ends = say * _novelty(data), (data.sources, data.targets)
        if data.directed:  # a returned tie is no second opinion
            say = say / (1 + (Dyads.of(data).reverse >= 0))
        elif data.side is not None:
            is_turned = data.side[data.sources] == 1
            ends = np.where(is_turned, ends[1], ends[0]), np.where(is_turned, ends[0], ends[1])
        return cls(data.n_nodes, *ends, say, not data.directed and data.side is None, is_negative)

    def only(self, ties: Flags) -> "Layer":
        return replace(self, sources=self.sources[ties], targets=self.targets[ties], say=self.say[ties])

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.say, (self.sources, self.targets)), (self.n_nodes,) * 2)

    @cached_property
    def adders(self) -> list[sparse.csr_array]:
        """Nodes by ties, for each end."""
        ties, shape = np.arange(len(self.say)), (self.n_nodes, len(self.say))
        return [
            sparse.csr_array((np.ones(len(ties)), (end, ties)), shape) for end in (self.sources, self.targets)
        ]

    @cached_property
    def degrees(self) -> Floats:
        """Nodes by ends."""
        both = np.column_stack(
            [np.bincount(end, self.say, self.n_nodes) for end in (self.sources, self.targets)]
        )
        return (both + both[:, ::-1]) / 2 if self.is_symmetric else both


def _by_weight(data: Observed) -> Iterator[Observed]:
    """Light and heavy ties get rates of their own."""
    weights = np.ones(data.n_edges) if data.weights is None else data.weights
    kind = np.searchsorted(np.unique(np.quantile(weights, HEAVIER, method="lower")), weights)
    return (with_ties(data, kind == each) for each in np.unique(kind))


class TieModel(NamedTuple):
    layers: list[Layer]
    assortative: bool
    side: Ints | None = None  # by node, if each group lies on one side

    @classmethod
    def of_relations(cls, relations: Iterable[Observed], assortative: bool) -> "TieModel":
        signs = [(part, bool(sign)) for data in relations for sign, part in enumerate(by_sign(data))]
        layers = [
            Layer.of(own, 1.0, sign) for part, sign in signs if part.n_edges for own in _by_weight(part)
        ]
        side = signs[0][0].side
        return cls(layers, assortative and side is None and len(layers) == 1, side)

    @property
    def n_ties(self) -> int:
        return sum(len(layer.say) for layer in self.layers)

    def split(self, held: Sequence[Flags]) -> tuple["TieModel", "TieModel"]:
        """Without these ties of each layer, and with them alone."""
        rest, own = (
            [layer.only(flags == is_held) for layer, flags in zip(self.layers, held, strict=True)]
            for is_held in (False, True)
        )
        return self._replace(layers=rest), self._replace(layers=own)

    def parameter_nats(self, k: int) -> float:
        """Half the logarithm of the ties behind each rate, and of the nodes behind each group's share."""
        nats = (k - 1) * np.log1p(self.layers[0].n_nodes / k) / 2
        for layer in self.layers if k > 1 else ():
            count = k if self.assortative else k * (k - 1) / (1 + layer.is_symmetric)
            nats += count * np.log1p(layer.say.sum() / count) / 2
        return float(nats)


class Exchange:
    """One layer's part in a fit."""

    def __init__(self, layer: Layer, beliefs: Floats, assortative: bool) -> None:
        self._layer, self._assortative, n_ties = layer, assortative, len(layer.say)
        has_messages = n_ties * beliefs.shape[1] <= _MOST_MESSAGES and n_ties < _SPARSE * layer.n_nodes
        self._sent = [beliefs[layer.sources], beliefs[layer.targets]] if has_messages else []
        self._cells = beliefs.T @ (layer.matrix @ beliefs)

    def _rates(self, cells: Floats, expected: Floats) -> Floats:
        """Against chance. Half an imagined tie keeps every cell possible."""
        cells = (cells + cells.T) / 2 if self._layer.is_symmetric else cells
        rates: Floats = (cells + 0.5) / (expected + 0.5)
        if not self._assortative:
            return rates
        between = (cells.sum() - cells.trace() + 0.5) / (expected.sum() - expected.trace() + 0.5)
        inside = (np.minimum if self._layer.is_negative else np.maximum)(rates.diagonal(), between)
        return np.asarray(between + np.diag(inside - between))

    def hear(self, beliefs: Floats, evidence: Floats) -> float:
        """Refit the rates, and add to each node's nats for each group. Returns what the nodes' sum counts twice."""
        layer, total = self._layer, self._layer.say.sum() + 1e-9
        sending, receiving = layer.degrees.T @ beliefs
        expected = np.outer(sending, receiving) / total
        if self._sent:
            rates = self._rates(self._cells, expected)
            towards = self._sent[1] @ rates.T, self._sent[0] @ rates
            self._heard = [layer.say[:, None] * np.log(each) for each in towards]
            evidence += layer.adders[0] @ self._heard[0] + layer.adders[1] @ self._heard[1]
            chances = np.einsum("ij,ij->i", self._sent[0], towards[0])
            self._cells = rates * ((self._sent[0] * (layer.say / chances)[:, None]).T @ self._sent[1])
            twice = layer.say @ np.log(chances)
        else:
            cells = beliefs.T @ (near := layer.matrix @ beliefs)
            logs = np.log(rates := self._rates(cells, expected))
            evidence += near @ logs.T + (layer.matrix.T @ beliefs) @ logs
            twice = (cells * logs).sum()
        self.rates = rates
        evidence -= layer.degrees @ np.array([rates @ receiving, sending @ rates]) / total
        return float(twice - (rates * expected).sum() - total)

    def answer(self, nats: Floats) -> None:
        """Half a step towards each end's belief without that tie, which cannot swing."""
        for end, message in enumerate(self._sent):
            told = nats[(self._layer.sources, self._layer.targets)[end]] - self._heard[end]
            told = np.exp(told - told.max(axis=1, keepdims=True))
            message += told / told.sum(axis=1, keepdims=True)
            message /= 2
