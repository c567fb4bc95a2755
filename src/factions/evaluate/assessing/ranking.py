"""Several attributes of one network: what each explains alone, and what it adds to the rest."""

import functools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factions.base.words import counted, shown
from factions.evaluate.assessing.assessment import Answer, Assessment
from factions.evaluate.assessing.wording import method_of, network_lines, quoted
from factions.evaluate.common import table_lines
from factions.graph.graph import Graph
from factions.runtime.files import Inputs


def corrected(tests: Sequence[Assessment]) -> list[Assessment]:
    """Holm (1979): the chance of any false alarm among them stays below the level."""
    p_values = np.array([test.p_value for test in tests])
    order, found = np.argsort(p_values, kind="stable"), np.empty(len(tests))
    found[order] = np.maximum.accumulate(p_values[order] * np.arange(len(tests), 0, -1))
    return [replace(test, p_corrected=min(float(p), 1.0)) for test, p in zip(tests, found, strict=True)]


def _cells(entry: Assessment | None) -> tuple[str, str]:
    """What chance gives, and the corrected p-value."""
    if entry is None or not entry.testable:
        return "-", "no test"
    if entry.separates_degrees:
        return "-", "degrees"
    return _effect(entry, "by_chance"), f"{entry.p_corrected:.2g}"


def _effect(entry: Assessment, column: str) -> str:
    return entry._in_figures(entry.effects[column].iloc[0]) if entry._effect_lines() else "-"


@dataclass(frozen=True, eq=False)
class Ranking(Answer):
    """Several attributes of one network, as `assess` ranks them. Index it by name or by place.

    Attributes
    ----------
    assessments : tuple of Assessment
        Each attribute's own test, by rising p-value; then by falling evidence, or with `given` by the test's
        score. Those that only separate degrees come last. Their p-values are corrected together.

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
        if isinstance(key, int | np.integer):
            return self.assessments[key]
        return {entry.name: entry for entry in self.assessments}[key]

    def __contains__(self, key: object) -> bool:
        return any(key is entry or key == entry.name for entry in self.assessments)

    @property
    def _inputs(self) -> Inputs:
        return functools.reduce(operator.or_, (entry._inputs for entry in self.assessments))

    @property
    def _graph(self) -> Graph:
        return self.assessments[0]._graph

    @property
    def seed(self) -> int:
        """The seed that was given or drawn, an int."""
        return self.assessments[0].seed

    def __len__(self) -> int:
        return len(self.assessments)

    @property
    def beyond_rest(self) -> dict[str, Assessment]:
        """A dict, by name, of each attribute's `Assessment` given all the others.

        These p-values are corrected together too. One is absent if too few nodes have all the values.
        """
        return {
            entry.name: replace(entry._beyond_rest, name=entry.name)
            for entry in self.assessments
            if entry._beyond_rest is not None
        }

    @staticmethod
    def _addition(entry: Assessment) -> dict[str, Any]:
        beyond = entry._beyond_rest
        is_tested = beyond is not None and beyond.testable
        return {
            "adds": beyond is not None and beyond.explains,
            "p_beyond_rest": beyond.p_value if beyond and is_tested else np.nan,
            "p_beyond_rest_corrected": beyond.p_corrected if beyond and is_tested else np.nan,
        }

    @property
    def table(self) -> pd.DataFrame:
        """A DataFrame with each attribute's `Assessment.table`, best first.

        It also has whether the attribute `adds` to the rest, with `p_beyond_rest` and `p_beyond_rest_corrected`.
        """
        rows = [entry.table.assign(**self._addition(entry)) for entry in self.assessments]
        table = pd.concat(rows, ignore_index=True)
        return table.astype({"k": "Int64"}) if "k" in table and table["k"].hasnans else table

    def to_dict(self) -> dict[str, Any]:
        """Give the ranking as plain data: what `--json` prints.

        Returns
        -------
        dict
            The verdict; and under "assessments", best first, each one's own `to_dict` with what it adds.

        Examples
        --------
        >>> import factions as fx
        >>> len(fx.assess(fx.example("karate"), ["club"], permutations=99).to_dict()["assessments"])
        1
        """
        entries = [entry.to_dict() | self._addition(entry) for entry in self.assessments]
        return {"verdict": self.verdict, "assessments": entries}

    @property
    def verdict(self) -> str:
        """A sentence that names the attributes which explain the ties."""
        names, given = [entry.name for entry in self.assessments if entry.explains], self[0].given
        beyond, tested = f" beyond {quoted(given)}" if given else "", counted(len(self), "attribute")
        if not names:
            return f"Of {tested}, none explains the ties{beyond}."
        return f"Of {tested}, {quoted(names)} explain{'s' * (len(names) == 1)} the ties{beyond}."

    def _findings(self) -> Iterator[str]:
        tested = [entry for entry in self.assessments if entry.testable and not entry.separates_degrees]
        yield from self._additions(tested) if len(self) > 1 else ()
        yield from (entry.verdict for entry in self.assessments if entry not in tested)

    def _additions(self, tested: Sequence[Assessment]) -> Iterator[str]:
        adding, idle, obstacles = [], [], []
        for entry in tested:
            if (beyond := entry._beyond_rest) is None or not beyond.testable:
                why = beyond._outcome.obstacle if beyond else "too few nodes have all the values"
                obstacles.append(f"{quoted([entry.name])} cannot be tested beyond the others: {why}.")
            elif beyond.explains:
                adding.append(entry.name)
            elif entry.explains:
                idle.append(entry.name)
        if adding:
            yield f"{quoted(adding)} {'adds' if len(adding) == 1 else 'each add'} to what the others explain."
        if idle:
            yield f"{quoted(idle)} add{'s' * (len(idle) == 1)} nothing clear to the others."
        yield from obstacles

    @property
    def _overview(self) -> pd.DataFrame:
        """The main figures, as text."""
        rows = []
        for entry in self.assessments:
            measure = "difference" if entry._variable.is_number else "within groups"
            row = {"attribute": shown(entry.name), "measure": measure, "observed": _effect(entry, "observed")}
            row |= zip(("by chance", "p"), _cells(entry), strict=True)
            if len(self) > 1:
                row |= zip(("by the rest", "p beyond"), _cells(entry._beyond_rest), strict=True)
            rows.append(row)
        return pd.DataFrame(rows)

    @property
    def _key(self) -> str:
        """How to read the overview."""
        first = self[0].effects.head(1).to_dict("records")
        ties = "".join(f"{row['ties']} " for row in first if row["ties"] != "all") + "ties"
        ties += "".join(f" in '{shown(row['layer'])}'" for row in first if "layer" in row)
        measures = {
            False: f"the share of {ties} within a group",
            True: f"a number's mean difference across {ties}",
        }
        used = " or ".join(dict.fromkeys(measures[entry._variable.is_number] for entry in self.assessments))
        rest = " 'By the rest' and 'p beyond' also keep the other attributes." * (len(self) > 1)
        return (
            f"'Observed' is {used}. 'By chance' is the same after shuffling, and p is how often a shuffle does as "
            f"well, corrected for {counted(len(self), 'test')} (Holm). The lowest p comes first, and among equals "
            f"the strongest evidence.{rest}"
        )

    def _account(self) -> Iterator[str]:
        alone = self.assessments
        tests = [
            method_of(one._variable, one._is_scored_by_evidence, one._alike_in, one._settings["most"])
            for one in alone
        ]
        yield from dict.fromkeys(tests)
        if len(self) > 1:
            yield (
                "Each attribute was also tested beyond all the others, by shuffling its residuals among nodes alike "
                f"in those (Freedman & Lane 1983). Each set of {len(self):,} p-values was corrected (Holm 1979)."
            )
        yield from (self.verdict, *self._findings())

    def _notes(self) -> Iterator[str]:
        first, everything = self[0], [*self.assessments, *self.beyond_rest.values()]
        yield from first._too_few_shuffles(len(self))
        if len({entry._ties for entry in self.assessments}) > 1:
            yield "They label different nodes, so their evidence is about different ties."
        if most := max(entry.n_unlabelled for entry in everything):
            yield f"Each test left out the nodes that lack one of its values: up to {counted(most, 'node')}."
        variables = [*(entry._variable for entry in self.assessments), *first._setting.given]
        yield from (variable.assumption for variable in variables if variable.assumption)
        yield from network_lines(first._graph)

    def summary(self) -> str:
        """Set out the ranking in words.

        Returns
        -------
        str
            Which attributes explain the ties and which add to the rest; then a table, and how to read it.

        Examples
        --------
        >>> import factions as fx
        >>> fx.assess(fx.example("karate"), ["club"], permutations=99).summary().splitlines()[0]
        "Of 1 attribute, 'club' explains the ties."
        """
        return "\n  ".join(
            [self.verdict, *self._findings(), *table_lines(self._overview), self._key, *self._notes()]
        )
