"""`assess`: from the user's attributes to an assessment or a ranking."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, whole_number
from factions.base.seeds import Seed
from factions.evaluate.assessing.assessment import Assessment
from factions.evaluate.assessing.evidence import Evidence
from factions.evaluate.assessing.labelling import known_nodes, labelling
from factions.evaluate.assessing.numbers import NumberAssessment
from factions.evaluate.assessing.ranking import Ranking, corrected
from factions.evaluate.assessing.setting import Setting
from factions.evaluate.assessing.testing import outcome_of
from factions.evaluate.assessing.variables import (
    Variable,
    in_plain_form,
    name_of,
    read_given,
    read_tested,
    several_groupings,
)
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.observed import Observed, observe

_USUAL_SHUFFLES = 999
_SHUFFLES_PER_TEST = 100  # so that a corrected p-value can still fall to 0.01


def _rank(one: Assessment) -> tuple[bool, float, float]:
    """By the p-value, which the summary shows. Clear effects all have the least that the shuffles allow."""
    strength = one._outcome.test.score if one.given else one.evidence
    return one.separates_degrees, one.p_value, -strength


@dataclass(frozen=True)
class _Assessor:
    graph: Graph
    observed: Observed
    run: Run
    permutations: int | None
    n_tests: int
    _ties: dict[bytes, Evidence] = field(default_factory=dict)  # tests of the same nodes share one free fit

    def one(self, variable: Variable, given: Sequence[Variable]) -> Assessment:
        graph, run = self.graph, self.run
        kept, labels, names, n_stated, n_unlabelled = labelling(
            graph, self.observed, variable, given, run.seed
        )
        if kept.tobytes() not in self._ties:
            self._ties[kept.tobytes()] = Evidence(graph, kept, run)
        setting = Setting(self._ties[kept.tobytes()], labels < n_stated, variable, given)
        most = self.permutations or max(_USUAL_SHUFFLES, _SHUFFLES_PER_TEST * self.n_tests - 1)
        outcome = outcome_of(setting, labels, most)
        return (NumberAssessment if variable.is_number else Assessment)(
            variable.name,
            p_value=outcome.test.p_value,
            p_corrected=outcome.test.p_value,
            n_nodes=len(labels),
            n_unlabelled=n_unlabelled,
            names=names,
            _labels=labels,
            _n_stated=n_stated,
            _setting=setting,
            _outcome=outcome,
            _graph=graph,
            _settings={"permutations": self.permutations, "seed": run.seed, "most": most},
        )

    def ranking(self, variables: Sequence[Variable], given: Sequence[Variable]) -> Ranking:
        alone = corrected([self.one(variable, given) for variable in variables])
        alone.sort(key=_rank)
        beyond = []
        for entry in alone:
            own = entry._variable
            # An attribute of other nodes, such as those of the other side, cannot stand in for this one.
            rest = [
                other
                for other in variables
                if other is not own and known_nodes(self.observed, own, [other]).any()
            ]
            with suppress(InputError):  # too few nodes have all the values, which the ranking will say
                beyond.append(self.one(own, [*given, *rest]) if rest else entry)
        added = {entry.name: entry for entry in corrected(beyond)}
        return Ranking(tuple(replace(entry, _beyond_rest=added.get(entry.name)) for entry in alone))


@with_shared_parameters
def assess(
    g: Any,
    groups: Any,
    *,
    given: Any = None,
    permutations: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Assessment | Ranking:
    """Test whether a grouping or a number explains the ties, beyond the nodes' degrees and any given attributes.

    Parameters
    ----------
    $g
    groups : str, mapping, Series, path, list, dict or DataFrame
        A node attribute's name, values by node, or a file of node and value. Nodes without a value are left
        out. To rank several, give a list of names or files, a dict from name to values, or a DataFrame indexed
        by node. The summary says whether numbers were taken as quantities or as codes; a name such as
        "age:number" or "dept:category" decides it. Whole numbers by node, or from a file, are groups unless so
        named, or in a Series with a name such as "age".
    given : str, list, path, DataFrame or matrix, optional
        Attributes to account for first: names, a table by node, or a matrix in the order of `g.nodes`. They
        may be categories or numbers. Nodes that lack one are left out.
    permutations : int, optional
        The most shuffles to try: by default 999, or 100 for each attribute of a long ranking. A test stops
        early once 20 do as well as the real values.
    $seed $workers $executor $progress

    Returns
    -------
    Assessment, NumberAssessment or Ranking
        The p-value, the effect and the nodes that fit badly; for several attributes, a ranking of those.

    References
    ----------
    Besag & Clifford (1991), for stopping the test early; Freedman & Lane (1983), for shuffling residuals;
    Holm (1979), for correcting a ranking's p-values.

    Examples
    --------
    >>> import factions as fx
    >>> karate = fx.example("karate")
    >>> fx.assess(karate, karate.truth).explains
    True
    """
    run = Run.of(seed, workers, progress, executor)
    most = None if permutations is None else whole_number("permutations", permutations, 1)
    with run.started(g) as graph:
        groups = in_plain_form(graph, groups)
        several = several_groupings(graph, groups)
        variables = [read_tested(graph, *named) for named in several or [(name_of(groups), groups)]]
        held = read_given(graph, given, variables)
        assessor = _Assessor(graph, observe(graph), run, most, len(variables))
        return assessor.ranking(variables, held) if several else assessor.one(variables[0], held)
