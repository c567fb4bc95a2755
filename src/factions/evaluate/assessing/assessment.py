"""The answer to whether an attribute explains the ties."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints
from factions.base.seam import above
from factions.base.showing import Reportable
from factions.base.words import counted, percent
from factions.evaluate.assessing.densities import densities
from factions.evaluate.assessing.effects import shares_inside
from factions.evaluate.assessing.evidence import Evidence, partition_nats
from factions.evaluate.assessing.labelling import split_by_side
from factions.evaluate.assessing.misfits import better_groups
from factions.evaluate.assessing.setting import Setting
from factions.evaluate.assessing.testing import Outcome
from factions.evaluate.assessing.variables import Variable
from factions.evaluate.assessing.wording import (
    REFERENCES,
    effect_lines,
    method_of,
    network_lines,
    quoted,
)
from factions.evaluate.common import table_lines
from factions.fitting.fitted import FittedResult
from factions.graph.graph import Graph
from factions.runtime.files import Inputs

LEVEL = 0.05  # the customary balance of false alarms and missed groupings
_MOST_GROUPS_SHOWN, MISFITS_SHOWN = 4, 5  # so that a summary fits on a screen


class Answer(Reportable):
    """What an assessment and a ranking share."""

    if TYPE_CHECKING:

        @property
        def _graph(self) -> Graph: ...
        @property
        def seed(self) -> int: ...
        def _account(self) -> Iterator[str]: ...

    def methods(self) -> str:
        """Describe the test, for a paper.

        Returns
        -------
        str
            One paragraph, and then the references that it cites.

        Examples
        --------
        >>> import factions as fx
        >>> "permutation test" in fx.assess(fx.example("karate"), "club", permutations=99).methods()
        True
        """
        return str(
            above("archive.paragraph:methods_of_test")(self._graph, self._account(), REFERENCES, self.seed)
        )


@dataclass(frozen=True, eq=False)
class Assessment(Answer):
    """Whether a stated grouping explains the ties, as `assess` gives it.

    Attributes
    ----------
    name : str
        The attribute, file, Series or key that held the grouping, or else "groups".
    p_value : float
        From shuffling the labels among nodes that are alike in degree, and in the given attributes. It is 1 if
        nothing could be tested.
    p_corrected : float
        In a `Ranking`, the p-value after Holm's correction for the number of tests. Otherwise the p-value.
    n_nodes, n_unlabelled : int
        The nodes that were tested, and those left out for lacking a label or a given attribute.
    names : tuple
        The groups' names.
    kind : str
        "categories", or "quantity" for a `NumberAssessment`.

    Examples
    --------
    >>> import factions as fx
    >>> answer = fx.assess(fx.example("karate"), "club", permutations=99)
    >>> answer.names, answer.p_value
    (('Mr. Hi', 'Officer'), 0.01)
    """

    kind: ClassVar[str] = "categories"
    _FIGURES: ClassVar[tuple[str, ...]] = ("k", "evidence", "evidence_against_free_fit", "share")
    _TABLES: ClassVar[tuple[str, ...]] = ("effects", "blocks", "misfits")

    name: str
    p_value: float
    p_corrected: float
    n_nodes: int
    n_unlabelled: int
    names: tuple[Any, ...]
    _labels: Ints = field(repr=False)
    _n_stated: int = field(repr=False)  # later names are the modules of a side that had no labels
    _setting: Setting = field(repr=False)
    _outcome: Outcome = field(repr=False)
    _graph: Graph = field(repr=False)  # as given: that of `_ties` hides the nodes without a label
    _settings: Mapping[str, Any] = field(repr=False)
    _beyond_rest: "Assessment | None" = field(default=None, repr=False)  # in a ranking

    @property
    def _ties(self) -> Evidence:
        return self._setting.ties

    @property
    def _variable(self) -> Variable:
        return self._setting.variable

    @property
    def _shuffled(self) -> Floats:
        return self._outcome.test.shuffled

    @property
    def _is_scored_by_evidence(self) -> bool:
        return not self.given and not self._variable.is_number

    @property
    def _inputs(self) -> Inputs:
        inputs = self._graph._inputs
        for variable in (self._variable, *self._setting.given):
            inputs |= variable.inputs
        return inputs

    @property
    def given(self) -> tuple[str, ...]:
        """The names of the attributes that were accounted for first, a tuple."""
        return tuple(variable.title for variable in self._setting.given)

    @property
    def testable(self) -> bool:
        """False if nothing was left to test, as when the given attributes fix this one. The verdict says why."""
        return not self._outcome.obstacle

    @property
    def separates_degrees(self) -> bool:
        """True if the attribute only separates high degrees from low."""
        return self._outcome.separates_degrees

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
        """True if `p_corrected` is below 0.05, and the attribute does more than separate high degrees from low."""
        return self.p_corrected < LEVEL and not self.separates_degrees

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A DataFrame of the share of ties that lie inside a group, as `observed` and `by_chance`.

        It has a row for each `layer`, and for each sort of `ties`: all and heavier, or positive and negative.
        Chance keeps the degrees and the given attributes.
        """
        return shares_inside(self._setting)

    @cached_property
    def evidence(self) -> float:
        """The nats that the groups save against no groups, given the degrees alone, a float.

        It is negative if they do not pay for their block matrix.
        """
        return self._ties.gain(self._blocks[0])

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
        blocks, member = self._blocks
        names = pd.Index(self.names, tupleize_cols=False)[self._labels[member]]
        return densities(self._ties.data, blocks, names, self._graph.side_names)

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
        """A sentence that says whether the attribute explains the ties."""
        name, beyond = quoted([self.name]), f" beyond {quoted(self.given)}" if self.given else ""
        if self.separates_degrees:
            return f"{name} does not explain the ties: it only separates those with many from those with few."
        if not self.testable:
            return f"{name} cannot be tested{beyond}: {self._outcome.obstacle}."
        p = f"{'corrected ' * (self.p_corrected > self.p_value)}p = {self.p_corrected:.2g}"
        if not self.explains:
            return f"{name} does not explain the ties{beyond or ' better than chance'} ({p})."
        return f"{name} explains the ties{beyond} ({p}){self._manner}."

    @property
    def _manner(self) -> str:
        return ", but only faintly" * (self._is_scored_by_evidence and self.evidence <= 0)

    @property
    def _row(self) -> dict[str, Any]:
        shared = "name", "kind", "n_nodes", "n_unlabelled", "explains", "p_value", "p_corrected"
        figures = [name for name in self._FIGURES if not self.given or name == "k"]  # the rest ignore `given`
        return {name: getattr(self, name) for name in (*shared, *figures)}

    @property
    def table(self) -> pd.DataFrame:
        """A DataFrame with one row of the main figures, with the first of the `effects`."""
        given = {"given": ", ".join(self.given)} if self.given else {}
        return pd.DataFrame([self._row | given]).join(self.effects[["observed", "by_chance"]].head(1))

    def to_dict(self) -> dict[str, Any]:
        """Give the assessment as plain data: what `--json` prints.

        Returns
        -------
        dict
            The verdict and the figures, with each table as a list of rows.

        Examples
        --------
        >>> import factions as fx
        >>> fx.assess(fx.example("karate"), "club", permutations=99).to_dict()["explains"]
        True
        """
        more = "verdict", "n_permutations", "separates_degrees", "testable"
        tables = {name: getattr(self, name).to_dict("records") for name in self._TABLES}
        return self._row | {name: getattr(self, name) for name in more} | {"given": [*self.given]} | tables

    def _in_figures(self, value: float) -> str:
        return percent(value)

    def _effect(self, ties: str, observed: float, by_chance: float) -> str:
        return (
            f"Of the {ties}, {percent(observed)} are within a group, against {percent(by_chance)} by chance."
        )

    def _effect_lines(self) -> list[str]:
        if not self.effects["by_chance"].any():  # as when the two sides share no label
            return []
        return effect_lines(self.effects, self._effect, self._setting.is_one_sided)

    @property
    def _alike_in(self) -> str:
        """The nodes among which a shuffle swaps."""
        degree = f"{'equal' if self.separates_degrees else 'similar'} degree"
        where = " on the same side" * (self._graph.side_of is not None)
        return f"nodes of {degree}{where}" + (
            f" that are alike in {quoted(self.given)}" if self.given else ""
        )

    def _too_few_shuffles(self, n_tests: int = 1) -> Iterator[str]:
        if n_tests / (self._settings["most"] + 1) >= LEVEL:
            yield (
                f"With {counted(self._settings['most'], 'shuffle')}, no {'corrected ' * (n_tests > 1)}p can be "
                f"below {LEVEL}. Ask for more (permutations=, --permutations)."
            )

    def _test_lines(self) -> Iterator[str]:
        if self.n_permutations:
            yield from self._too_few_shuffles()
            yield (
                f"Chance is what shuffling among {self._alike_in} gives; "
                f"p is how often that did as well, in {counted(self.n_permutations, 'shuffle')}."
            )
        if self.given and (alone := int((np.bincount(self._setting.background.strata) == 1).sum())):
            yield f"{counted(alone, 'node')} had nobody alike to be compared with, and so added nothing."
        yield from self._left_out()
        yield from (each.assumption for each in (self._variable, *self._setting.given) if each.assumption)
        yield from network_lines(self._graph)

    def _account(self) -> Iterator[str]:
        yield method_of(self._variable, self._is_scored_by_evidence, self._alike_in, self._settings["most"])
        yield self.verdict
        yield from self._effect_lines() if self.n_permutations else ()
        yield from self._left_out()

    def _left_out(self) -> Iterator[str]:
        if self.n_unlabelled:
            lacking = (
                "one of the values" if self.given else "a value" if self._variable.is_number else "a label"
            )
            yield f"Left out {counted(self.n_unlabelled, 'node')} without {lacking}."

    def _strength_lines(self) -> Iterator[str]:
        if self.given:
            return
        yield (
            f"Its {self.k:,} groups of {counted(self.n_nodes, 'node')} capture {percent(self.share)} of the pattern "
            f"that any groups could; a cautious fit to the ties alone has {counted(self.free_fit.k, 'group')}."
        )
        if self._n_stated < self.k:
            modules = counted(self.k - self._n_stated, "module")
            yield f"One side has no labels, so the ties divided it into {modules}, which were not shuffled."

    def _table_lines(self) -> Iterator[str]:
        if self.k <= _MOST_GROUPS_SHOWN:
            yield "Density, the share of pairs that are tied, with a 95% interval from low to high:"
            yield from table_lines(self.blocks)
        if self.explains and not self.given and len(self.misfits):
            yield (
                f"{counted(len(self.misfits), 'node')} would fit another group better. "
                "The worst, where a gain of 3 is odds of 20 to 1:"
            )
            yield from table_lines(self.misfits.head(MISFITS_SHOWN))

    def summary(self) -> str:
        """Set out the assessment in words.

        Returns
        -------
        str
            The verdict and the effect; then how it was tested, a short table and the worst misfits.

        Examples
        --------
        >>> import factions as fx
        >>> fx.assess(fx.example("karate"), "club", permutations=99).summary().splitlines()[0]
        "'club' explains the ties (p = 0.01)."
        """
        if not self.n_permutations:
            return "\n  ".join([self.verdict, *self._test_lines()])
        answer = self.verdict, *self._effect_lines(), *self._strength_lines()
        return "\n  ".join([*answer, *self._test_lines(), *self._table_lines()])
