"""The answer to whether nodes with alike values of a number are tied."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import pandas as pd

from factions.base.words import counted, figure
from factions.evaluate.assessing.assessment import MISFITS_SHOWN, Assessment
from factions.evaluate.assessing.effects import mean_differences, ties_by_difference
from factions.evaluate.assessing.misfits import far_from_contacts
from factions.evaluate.assessing.wording import quoted
from factions.evaluate.common import table_lines

_MOST_ROWS_SHOWN = 8  # one sort of tie, so that a summary fits on a screen


@dataclass(frozen=True, eq=False)
class NumberAssessment(Assessment):
    """Whether nodes with alike values of a number are tied, as `assess` gives it.

    The test uses the values' ranks. For `blocks`, `evidence`, `share` and the colours of figures, the values are
    cut into up to six ranges.

    Attributes
    ----------
    name : str
        The attribute, file, Series or key that held the number, or else "groups".
    p_value, p_corrected : float
        As for an `Assessment`. Both alike and unlike values count as a pattern.
    n_nodes, n_unlabelled : int
        The nodes that were tested, and those left out for lacking a value or a given attribute.
    names : tuple
        The ranges' names.

    Examples
    --------
    >>> import factions as fx
    >>> line = fx.read([(node, node + step) for node in range(40) for step in (1, 2)])
    >>> answer = fx.assess(line, {node: node / 10 for node in line.nodes}, permutations=99)
    >>> answer.verdict
    "'groups' explains the ties (p = 0.01): alike values tie."
    """

    kind: ClassVar[str] = "quantity"
    _FIGURES: ClassVar[tuple[str, ...]] = ("evidence",)
    _TABLES: ClassVar[tuple[str, ...]] = ("effects", "differences", "misfits")

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A DataFrame of the mean difference between tied nodes, as `observed` and `by_chance`.

        It has a row for each `layer`, and for each sort of `ties`: all and heavier, or positive and negative.
        Chance keeps the degrees and the given attributes.
        """
        return mean_differences(self._setting)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A DataFrame that counts the ties whose ends differ by more than `from`, and by at most `to`.

        It has `layer` and `ties` as in `effects`, the counts `observed` and `by_chance`, and their `ratio`.
        The first range includes 0.
        """
        return ties_by_difference(self._setting)

    @cached_property
    def misfits(self) -> pd.DataFrame:
        """A DataFrame of the nodes whose value is far from that of their contacts, worst first.

        It has `node`, its `value`, and the mean value of its `contacts`. It is empty unless alike values tie.
        """
        relations = self._setting.relations if self.explains and self._outcome.likeness > 0 else []
        worst, contacts = far_from_contacts(relations, self._setting.values)
        table = self._graph._node_table(self._setting.nodes[worst])
        return table.assign(value=self._setting.values[worst], contacts=contacts)

    @property
    def _manner(self) -> str:
        if len(self._setting.kinds) > 1:  # layers, signs and weights can differ, so each has its own line
            return ""
        return f": {'alike' if self._outcome.likeness > 0 else 'unlike'} values tie"

    def _in_figures(self, value: float) -> str:
        return figure(value)

    def _effect(self, ties: str, observed: float, by_chance: float) -> str:
        return (
            f"Across the {ties}, {quoted([self.name])} differs by {figure(observed)} on average, "
            f"against {figure(by_chance)} by chance."
        )

    def _strength_lines(self) -> Iterator[str]:
        yield from ()

    def _table_lines(self) -> Iterator[str]:
        if 0 < len(self.differences) <= _MOST_ROWS_SHOWN:
            yield "Ties by how far their ends differ, where a ratio above 1 is more than chance gives:"
            yield from table_lines(self.differences.drop(columns="ties"))
        if not self.given and len(self.misfits):
            yield f"Far from the mean of their contacts: {counted(len(self.misfits), 'node')}. The worst:"
            yield from table_lines(self.misfits.head(MISFITS_SHOWN))
