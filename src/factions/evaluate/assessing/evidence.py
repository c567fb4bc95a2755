"""How briefly a grouping describes the ties, once every node's degree is known.

This is the degree-corrected description length less two parts. A grouping stated in advance need not be
described, and a grouping by degree must gain nothing from describing the degrees.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Flags, Ints
from factions.blockmodel.partition import Partition
from factions.blockmodel.schemes import problem_for
from factions.blockmodel.ties import Problem
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.observed import observe, with_unobserved
from factions.graph.unobserved import Unobserved
from factions.methods.sbm.fit import sbm
from factions.methods.sbm.result import SBMResult
from factions.methods.sbm.search import MOST_GROUPS as MOST_GROUPS
from factions.runtime.memory import require_memory

_BYTES_PER_EDGE = 130.0  # at the peak of one description length; more would refuse networks that fit


def partition_nats(labels: Ints) -> float:
    """What it takes to say who is in which group."""
    sizes, n_nodes = np.bincount(labels), len(labels)
    of_sizes = gammaln(n_nodes) - gammaln(len(sizes)) - gammaln(n_nodes - len(sizes) + 1)
    return float(math.log(n_nodes) + of_sizes + gammaln(n_nodes + 1) - gammaln(sizes + 1).sum())


class Evidence:
    """The ties among the `kept` nodes. Labels are for those nodes, and use every group from 0 up."""

    def __init__(self, graph: Graph, kept: Flags, run: Run) -> None:
        require_memory(_BYTES_PER_EDGE * graph.n_edges, "Assessing a grouping", "Use a part of the network.")
        self.graph = with_unobserved(graph, Unobserved(nodes=graph.ids[~kept].tolist()))
        self.kept, self.run = kept, replace(run, executor=None)  # it is sent to the cluster itself
        self.data = observe(self.graph).renumbered(np.where(kept, np.cumsum(kept) - 1, -1), int(kept.sum()))
        self.weighted = self.data.weights is not None and len(np.unique(self.data.weights)) > 1

    @cached_property
    def _problem(self) -> Problem:
        return problem_for(self.graph, self.kept)

    @cached_property
    def _no_groups(self) -> float:
        return self._nats(self._problem.side)

    def _nats(self, labels: Ints) -> float:
        """In the better of the general and assortative forms. With two modes, no group has inner ties."""
        problem, forms = self._problem, (False, True)[: 1 if self.data.side is not None else 2]
        partitions = (Partition(problem, problem.rules(True, form), labels) for form in forms)
        return min(partitions, key=Partition.rank).ties_length()

    def gain(self, labels: Ints) -> float:
        """The nats saved against no groups."""
        return self._no_groups - self._nats(labels)

    def gain_from_weights(self, labels: Ints) -> float:
        if not self.weighted:
            return 0.0
        plain = Evidence(self.graph.unweighted(), self.kept, self.run)
        return self.gain(labels) - plain.gain(labels)

    @cached_property
    def free_fit(self) -> SBMResult:
        return sbm(
            self.graph,
            degree_corrected=True,
            seed=self.run.seed,
            workers=self.run.workers,
            progress=self.run.progress,
        )
