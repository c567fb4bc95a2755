"""The nodes that an attribute is tested on, the pairs among them, and what is held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, run_starts
from factions.blockmodel.layers import relations_of, varies
from factions.blockmodel.values import normal_scores
from factions.evaluate.assessing.background import Background, ranks, smooth_ranks
from factions.evaluate.assessing.evidence import Evidence
from factions.evaluate.assessing.kinds import Kind, kinds_of
from factions.evaluate.assessing.residuals import group_columns, number_columns
from factions.evaluate.assessing.variables import Variable
from factions.graph.observed import Observed
from factions.graph.subsets import among
from factions.runtime.memory import require_memory

# Of those that share a partner, each is paired with so many others. More would cost time, and favour hubs.
_MOST_PAIRED, _FEWEST_PAIRED, _ENOUGH_PAIRS = 20, 2, 200_000
_BYTES_PER_NODE = 3200.0  # two tables of nodes by landmarks, while the trends are learned


def _sharing(data: Observed, tested: Flags, random: np.random.Generator) -> Observed:
    """The pairs on one side that share a partner on the other. A pair is heavy if its ties agree in weight."""
    is_source = tested[data.sources]
    own, partner = np.where(is_source, (data.sources, data.targets), (data.targets, data.sources))
    partner = 2 * partner.astype(np.int64) + is_source * data.directed
    order = np.argsort(partner + random.random(data.n_edges))
    reach = int(np.clip(_ENOUGH_PAIRS // max(data.n_edges, 1), _FEWEST_PAIRED, _MOST_PAIRED))
    first, second = np.hstack([(order[:-step], order[step:]) for step in range(1, reach + 1)])
    is_shared = partner[first] == partner[second]
    first, second, weights = first[is_shared], second[is_shared], None
    if data.weights is not None and varies(data.weights):
        scores = normal_scores(data.weights)[0][:, 0]
        weights = scores[first] * scores[second]
    place, everyone, nothing = np.cumsum(tested) - 1, tested[tested], np.empty(0, np.int64)
    ends = place[own[first]], place[own[second]]
    return Observed(len(everyone), False, *ends, weights, everyone, everyone, nothing, nothing)


@dataclass(frozen=True, eq=False)
class Setting:
    ties: Evidence
    tested: Flags  # of the nodes that `ties` keeps: all, or one side
    variable: Variable
    given: Sequence[Variable]

    @cached_property
    def nodes(self) -> Ints:
        """Their positions in the graph."""
        return np.flatnonzero(self.ties.kept)[self.tested]

    @cached_property
    def values(self) -> Floats:
        """The numbers, or the labels from 0 up."""
        values = self.variable.values[self.nodes]
        return np.asarray(values if self.variable.is_number else np.unique(values, return_inverse=True)[1])

    @cached_property
    def columns(self) -> Floats:
        """The product of two nodes' rows says how alike they are."""
        if self.variable.is_number:
            return number_columns(smooth_ranks(self.values, self.side))
        return group_columns(self.values, self.ties.run.random(1, 4))

    @property
    def is_one_sided(self) -> bool:
        return not self.tested.all()

    @cached_property
    def side(self) -> Ints:
        side = self.ties.data.side
        return np.zeros(len(self.nodes), np.int64) if side is None else side[self.tested].astype(np.int64)

    @cached_property
    def degrees(self) -> Ints:
        data = self.ties.data
        return np.bincount(np.r_[data.sources, data.targets], minlength=data.n_nodes)[self.tested]

    @cached_property
    def relations(self) -> list[Observed]:
        """For each layer, the pairs of tested nodes that are tied, or that share a partner."""
        layers = [among(data, self.ties.kept) for data in relations_of(self.ties.graph)]
        if not self.is_one_sided:
            return layers
        random = self.ties.run.random(1, 1)
        return [_sharing(data, self.tested, random) for data in layers]

    @cached_property
    def kinds(self) -> list[Kind]:
        return [kind for data in self.relations for kind in kinds_of(data)]

    @cached_property
    def background(self) -> Background:
        needed = len(self.nodes) * (_BYTES_PER_NODE if self.given else _BYTES_PER_NODE / 4)
        require_memory(needed, "Comparing alike nodes", "Use a part of the network.")
        categories: list[Ints] = []
        numbers: list[Floats] = []
        for variable in self.given:
            values = np.nan_to_num(variable.values[self.nodes])  # still missing only on a whole side
            if variable.components is not None:
                numbers += list(np.nan_to_num(variable.components[self.nodes]).T)
            elif variable.is_number:
                numbers.append(values)
            else:
                categories.append(np.unique(values, return_inverse=True)[1])
        degrees = np.column_stack([self.degrees, *(kind.activity for kind in self.kinds)])
        tested = (
            np.c_[self.values, ranks(self.values, self.side)] if self.variable.is_number else self.columns
        )
        return Background.of(
            self.side, degrees, categories, numbers, tested.astype(float), self.ties.run.random(1, 2)
        )

    def restates(self, number: Floats) -> bool:
        """Whether the variable only ranks the number again, or cuts it into ranges."""
        own, other = (ranks(values, self.side) for values in (self.values, number))
        for on_side in (self.side == side for side in np.unique(self.side)):
            order = np.flatnonzero(on_side)[np.argsort(other[on_side])]
            steps, runs = np.diff(own[order]), own[order][run_starts(own[order])]
            if (steps != 0)[np.diff(other[order]) == 0].any() or len(np.unique(runs)) < len(runs):
                return False
            if self.variable.is_number and (steps > 0).any() and (steps < 0).any():
                return False
        return True
