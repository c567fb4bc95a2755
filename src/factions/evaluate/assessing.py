"""Whether a stated grouping explains the ties."""

import functools
import operator
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from factions.base.arrays import Floats, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import whole_number
from factions.base.seeds import Seed
from factions.base.showing import Reportable
from factions.base.words import counted, shown
from factions.blockmodel.estimates import Cells, ratio
from factions.evaluate.common import table_lines
from factions.evaluate.evidence import Evidence, partition_nats
from factions.evaluate.labelling import labelling, several_groupings, source_of, split_by_side
from factions.evaluate.misfits import better_groups
from factions.evaluate.permuting import degree_strata, permutation_test
from factions.fitting.fitted import FittedResult
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.layers import pooling
from factions.graph.observed import observe
from factions.runtime.files import Inputs

_LEVEL = 0.05  # the customary balance of false alarms and missed groupings
_MOST_GROUPS_SHOWN, _MISFITS_SHOWN = 4, 5  # so that a summary fits on a screen
_FIGURES = (
    *("name", "k", "n_nodes", "n_unlabelled", "explains", "p_value"),
    *("evidence", "evidence_against_free_fit", "share"),
)


@dataclass(frozen=True, eq=False)
class Assessment(Reportable):
    """Whether a stated grouping explains the ties, as `assess` gives it.

    Attributes
    ----------
    name : str
        The attribute, file or key that held the grouping, or else "groups".
    p_value : float
        From shuffling the labels among nodes of similar degree.
    evidence : float
        The nats that the grouping saves against no groups, given the degrees. It is negative if the grouping
        does not pay for its block matrix.
    separates_degrees : bool
        Whether the grouping only separates high degrees from low.
    n_nodes, n_unlabelled : int
        The nodes that were tested, and those left out for having no label.
    names : tuple
        The groups' names.

    Examples
    --------
    >>> import factions as fx
    >>> answer = fx.assess(fx.example("karate"), "club", permutations=99)
    >>> answer.names, answer.p_value
    (('Mr. Hi', 'Officer'), 0.01)
    """

    name: str
    p_value: float
    evidence: float
    separates_degrees: bool
    n_nodes: int
    n_unlabelled: int
    names: tuple[Any, ...]
    _labels: Ints = field(repr=False)
    _n_stated: int = field(repr=False)  # later names are the modules of a side that had no labels
    _ties: Evidence = field(repr=False)
    _shuffled: Floats = field(repr=False)  # the evidence of each shuffle that the test tried
    _graph: Graph = field(repr=False)  # as given: that of `_ties` hides the nodes without a label
    _source: str | Path | None = field(repr=False)  # the attribute or file that held the labels
    _label_inputs: Inputs = field(repr=False)
    _settings: Mapping[str, Any] = field(repr=False)

    @property
    def _inputs(self) -> Inputs:
        return self._graph._inputs | self._label_inputs

    @property
    def seed(self) -> int:
        """The seed that was given or drawn, an int."""
        return int(self._settings["seed"])

    @property
    def n_permutations(self) -> int:
        """The number of shuffles that were tried, an int. The test stops once 20 do as well as the grouping."""
        return len(self._shuffled)

    @property
    def k(self) -> int:
        """The number of groups, an int."""
        return len(self.names)

    @property
    def explains(self) -> bool:
        """True if p is below 0.05, and the grouping does more than separate high degrees from low."""
        return self.p_value < _LEVEL and not self.separates_degrees

    @cached_property
    def free_fit(self) -> FittedResult:
        """A `FittedResult`: the best degree-corrected block model of the same ties, fitted on first use."""
        return self._ties.free_fit._also_from(self._inputs)

    @property
    def _free_labels(self) -> Ints:
        return split_by_side(np.maximum(self.free_fit._strongest[self._ties.kept], 0), self._ties.data.side)

    @cached_property
    def _blocks(self) -> tuple[Ints, Ints]:
        """Each node's block, which is its group on its own side; and a member of each block."""
        blocks = split_by_side(self._labels, self._ties.data.side)
        return blocks, np.unique(blocks, return_index=True)[1]

    @cached_property
    def evidence_against_free_fit(self) -> float:
        """The nats saved against `free_fit`, a float.

        It is negative if the free fit does better, even after it pays to say who is in which group.
        """
        labels, side = self._free_labels, self._ties.data.side
        parts = [labels] if side is None else [labels[side == 0], labels[side == 1]]
        stating = sum(partition_nats(part - part.min()) - partition_nats(0 * part) for part in parts)
        return self.evidence - self._ties.gain(labels) + stating

    @cached_property
    def share(self) -> float:
        """A float in [0, 1]: the evidence over what the free fit's groups would have, had they been stated."""
        if self.evidence <= 0 or self.separates_degrees:
            return 0.0
        return self.evidence / max(self._ties.gain(self._free_labels), self.evidence)

    @property
    def blocks(self) -> pd.DataFrame:
        """A DataFrame with a row for each pair of groups.

        It has `from`, `to`, `ties`, `pairs`, the `density` with its 95% Jeffreys interval from `low` to
        `high`, and for a weighted network `mean_weight`. With two modes it also has `from_side` and `to_side`,
        and only pairs between the sides.
        """
        data, (blocks, member) = self._ties.data, self._blocks
        cells, names = (
            Cells(data, blocks, False),
            pd.Index(self.names, tupleize_cols=False)[self._labels[member]],
        )
        possible = (
            np.ones((cells.k, cells.k)) if data.side is None else data.side[member, None] != data.side[member]
        )
        cell = np.nonzero(possible if data.directed else np.triu(possible))
        ties, pairs = cells.ties[cell], cells.pairs[cell]
        low, high = (betaincinv(ties + 0.5, pairs - ties + 0.5, tail) for tail in (0.025, 0.975))
        table = pd.DataFrame(
            {
                "from": names.take(cell[0]),
                "to": names.take(cell[1]),
                "ties": ties.astype(np.int64),
                "pairs": pairs.astype(np.int64),
                "density": ratio(ties, pairs, np.nan),
                "low": np.where(ties > 0, low, 0.0),
                "high": np.where(ties < pairs, high, 1.0),
            }
        )
        if data.weights is not None:
            table["mean_weight"] = ratio(cells.sums(data.weights)[cell], ties, np.nan)
        if data.side is not None:
            for place, (end, at) in enumerate(zip(("from_side", "to_side"), cell, strict=True)):
                table.insert(2 * place, end, pd.Index(self._graph.side_names).take(data.side[member[at]]))
        return table

    @cached_property
    def misfits(self) -> pd.DataFrame:
        """A DataFrame of the nodes that would fit another group better, worst first.

        It has `node`, `group`, `better_group`, and as `gain` the log odds in favour of that group.
        """
        blocks, member = self._blocks
        better, gains = better_groups(self._ties.data, blocks, self._ties.weighted)
        # The odds favour larger groups, which alone would list the members of a small one, even those without ties.
        log_sizes = np.log(np.bincount(blocks))
        listable = np.flatnonzero(gains > np.maximum(log_sizes[better] - log_sizes[blocks] + 1e-6, 0))
        listable = listable[self._labels[listable] < self._n_stated]
        worst = listable[np.argsort(-gains[listable], kind="stable")]
        return self._graph._node_table(np.flatnonzero(self._ties.kept)[worst]).assign(
            group=[self.names[group] for group in self._labels[worst]],
            better_group=[self.names[group] for group in self._labels[member[better[worst]]]],
            gain=gains[worst],
        )

    @property
    def verdict(self) -> str:
        """A sentence that says whether the grouping explains the ties."""
        name = f"'{shown(self.name, 200)}'"
        if self.separates_degrees:
            return f"{name} does not explain the ties: it only separates high degrees from low."
        if not self.explains:
            return f"{name} does not explain the ties better than shuffled labels (p = {self.p_value:.2g})."
        faintly = ", but too faintly to pay for its block matrix" if self.evidence <= 0 else ""
        return f"{name} explains the ties (p = {self.p_value:.2g}){faintly}."

    @property
    def _network_line(self) -> str:
        """Says how the ties were read: a survey read without its direction gives other figures."""
        graph, data = self._graph, observe(self._graph)
        silent = int((data.receives & ~data.sends).sum())
        ties = counted(data.n_edges, "directed tie" if graph.directed else "undirected tie")
        unknown = f"; those from {counted(silent, 'non-respondent')} are unknown" if silent else ""
        return f"The network has {ties}{unknown}."

    @property
    def table(self) -> pd.DataFrame:
        """A DataFrame with one row of the main figures, as in `Ranking.table`."""
        return pd.DataFrame([{name: getattr(self, name) for name in _FIGURES}])

    def to_dict(self) -> dict[str, Any]:
        """Give the assessment as plain data: what `--json` prints.

        Returns
        -------
        dict
            The verdict and the figures, with `blocks` and `misfits` as lists of rows.

        Examples
        --------
        >>> import factions as fx
        >>> fx.assess(fx.example("karate"), "club", permutations=99).to_dict()["explains"]
        True
        """
        figures = *_FIGURES, "verdict", "n_permutations", "separates_degrees"
        tables = {name: getattr(self, name).to_dict("records") for name in ("blocks", "misfits")}
        return {name: getattr(self, name) for name in figures} | tables

    def summary(self) -> str:
        """Set out the assessment in words.

        Returns
        -------
        str
            The verdict, the evidence, the densities of up to four groups, and the worst misfits.

        Examples
        --------
        >>> import factions as fx
        >>> fx.assess(fx.example("karate"), "club", permutations=99).summary().splitlines()[0]
        "'club' explains the ties (p = 0.01)."
        """
        where = " on the same side" * (self._graph.side_of is not None)
        lines = [
            self.verdict,
            self._network_line,
            *pooling(self._graph, keeps_layers=True),
            f"{self.k:,} groups over {counted(self.n_nodes, 'node')}; {self.n_permutations:,} shuffles among "
            f"nodes of {'equal' if self.separates_degrees else 'similar'} degree{where}.",
        ]
        if self._n_stated < self.k:
            modules = counted(self.k - self._n_stated, "module")
            lines.append(
                f"One side has no labels, so the ties divided it into {modules}, which were not shuffled."
            )
        if self.n_unlabelled:
            lines.append(f"Left out {counted(self.n_unlabelled, 'node')} without a label.")
        lines += [
            f"Evidence in nats: {self.evidence:+,.1f} against no groups, {self.evidence_against_free_fit:+,.1f} "
            f"against the best free fit ({counted(self.free_fit.k, 'group')}).",
            f"It captures {self.share:.0%} of the structure that groups can explain.",
        ]
        if self.k <= _MOST_GROUPS_SHOWN:
            lines += ["Density of ties, with 95% intervals:", *table_lines(self.blocks)]
        if self.explains and len(self.misfits):
            lines.append(f"{counted(len(self.misfits), 'node')} would fit another group better. The worst:")
            lines += table_lines(self.misfits.head(_MISFITS_SHOWN))
        return "\n  ".join(lines)


@dataclass(frozen=True, eq=False)
class Ranking(Reportable):
    """Several groupings of one network, as `assess` ranks them. Index it by name or by place.

    Its p-values are not corrected for testing several groupings.

    Attributes
    ----------
    assessments : tuple of Assessment
        By falling evidence, with those that only separate degrees last.

    Examples
    --------
    >>> import factions as fx
    >>> karate = fx.example("karate")
    >>> groupings = {"parity": {node: node % 2 for node in karate.nodes}, "club": karate.truth}
    >>> ranking = fx.assess(karate, groupings, permutations=99)
    >>> ranking[0].name, ranking["parity"].explains
    ('club', False)
    """

    assessments: tuple[Assessment, ...]

    def __getitem__(self, key: str | int) -> Assessment:
        if isinstance(key, int):
            return self.assessments[key]
        return {entry.name: entry for entry in self.assessments}[key]

    @property
    def _inputs(self) -> Inputs:
        return functools.reduce(operator.or_, (entry._inputs for entry in self.assessments))

    @property
    def seed(self) -> int:
        """The seed that was given or drawn, an int."""
        return self.assessments[0].seed

    def __len__(self) -> int:
        return len(self.assessments)

    @property
    def table(self) -> pd.DataFrame:
        """A DataFrame with a row of figures for each grouping, best first."""
        return pd.concat([entry.table for entry in self.assessments], ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """Give the ranking as plain data: what `--json` prints.

        Returns
        -------
        dict
            Under "assessments", each one's own `to_dict`, best first.

        Examples
        --------
        >>> import factions as fx
        >>> len(fx.assess(fx.example("karate"), ["club"], permutations=99).to_dict()["assessments"])
        1
        """
        return {"assessments": [entry.to_dict() for entry in self.assessments]}

    def summary(self) -> str:
        """Set out the ranking in words.

        Returns
        -------
        str
            The table, and each grouping's verdict.

        Examples
        --------
        >>> import factions as fx
        >>> fx.assess(fx.example("karate"), ["club"], permutations=99).summary().splitlines()[0]
        'Groupings, by their evidence in nats:'
        """
        lines = ["Groupings, by their evidence in nats:", *table_lines(self.table)]
        lines += [*(entry.verdict for entry in self.assessments), self.assessments[0]._network_line]
        lines += pooling(self.assessments[0]._graph, keeps_layers=True)
        if len({entry._ties for entry in self.assessments}) > 1:
            lines.append("They label different nodes, so their evidence is about different ties.")
        return "\n  ".join([*lines, "The p-values are not corrected for testing several groupings."])


def _assess(graph: Graph, groups: Any, permutations: int, run: Run) -> Assessment | Ranking:
    observed = observe(graph)
    shared: dict[bytes, Evidence] = {}  # groupings of the same nodes share one free fit

    def one(name: str, given: Any) -> Assessment:
        kept, labels, names, n_stated, n_unlabelled, inputs = labelling(
            graph, observed, name, given, run.seed
        )
        if kept.tobytes() not in shared:
            shared[kept.tobytes()] = Evidence(graph, kept, run)
        ties = shared[kept.tobytes()]
        blocks = split_by_side(labels, ties.data.side)
        strata, separates = degree_strata(ties, blocks)
        strata = np.where(labels < n_stated, strata, -1 - labels)  # modules are not under test, so they stay
        p_value, shuffled = permutation_test(ties, blocks, strata, permutations)
        return Assessment(
            name,
            p_value,
            ties.gain(blocks),
            separates,
            n_nodes=len(labels),
            n_unlabelled=n_unlabelled,
            names=names,
            _labels=labels,
            _n_stated=n_stated,
            _ties=ties,
            _shuffled=shuffled,
            _graph=graph,
            _source=source_of(graph, given),
            _label_inputs=inputs,
            _settings={"permutations": permutations, "seed": run.seed},
        )

    if (several := several_groupings(graph, groups)) is None:
        return one(str(groups) if isinstance(groups, str | os.PathLike) else "groups", groups)
    found = [one(name, given) for name, given in several.items()]
    return Ranking(tuple(sorted(found, key=lambda entry: (entry.separates_degrees, -entry.evidence))))


@with_shared_parameters
def assess(
    g: Any,
    groups: Any,
    *,
    permutations: int = 999,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Assessment | Ranking:
    """Test whether a grouping explains the ties, beyond what the nodes' degrees do.

    Parameters
    ----------
    $g
    groups : str, mapping, Series, path, list or dict
        A node attribute's name, labels by node, or a file of node and group. Nodes without a label are left
        out. To rank several groupings, give a list of names or files, or a dict from name to labels.
    permutations : int, default 999
        The most shuffles to try. The test stops early once 20 do as well as the grouping.
    $seed $workers $executor $progress

    Returns
    -------
    Assessment or Ranking
        The p-value, the evidence and the nodes that fit badly; for several groupings, a ranking of those.

    References
    ----------
    Besag & Clifford (1991), for stopping the test early.

    Examples
    --------
    >>> import factions as fx
    >>> karate = fx.example("karate")
    >>> fx.assess(karate, karate.truth).explains
    True
    """
    run = Run.of(seed, workers, progress, executor)
    with run.started(g) as graph:
        return _assess(graph, groups, whole_number("permutations", permutations, 1), run)
