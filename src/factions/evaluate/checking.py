"""Whether a fitted model produces networks like the real one."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, whole_number
from factions.base.glossary import explained
from factions.base.seeds import Seed
from factions.base.showing import Plottable
from factions.base.words import joined
from factions.evaluate.common import as_fitted, table_lines
from factions.evaluate.statistics import CLUSTERING_NODES, PATH_ROOTS, statistics, weight_statistics
from factions.fitting.fitted import FittedResult
from factions.fitting.result import Result
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.observed import Observed, observe
from factions.models.base import Model
from factions.runtime.memory import require_memory
from factions.runtime.tasks import Shared

_DRAW_EDGES, _FEWEST_DRAWS, _MOST_DRAWS = 1_000_000, 20, 100  # judgements between time and a steady range
_BYTES_PER_EDGE, _BYTES_PER_NODE = 140.0, 40.0  # allowed for a draw; more would refuse networks that fit
_CLEAR_SPREADS, _LEAST_GAP = 3.0, 0.1  # judgements: a failure must be both beyond chance and large
# Draws add their own noise to fitted degrees, so real degrees that are more even are no fault.
_FAIL_ONLY_HIGH = ("degree_spread", "largest_degree")
_TRY_DEGREES = "Try a model with degree correction, or with graded members."
_TITLES = {
    "degree_spread": "spread of ties per node",
    "largest_degree": "most ties at one node",
    "clustering": "closed triangles",
    "four_cycles": "shared partners",
    "weight_spread": "spread of weights",
    "weight_activity": "likeness of neighbouring weights",
    "reciprocity": "returned ties",
    "path_length": "steps between nodes",
}
_ADVICE = {
    "degree_spread": f"Nodes differ in their numbers of ties more than the model allows. {_TRY_DEGREES}",
    "largest_degree": f"The model cannot produce the largest hub. {_TRY_DEGREES}",
    "clustering": "The model is wrong about how often friends of friends are tied. Try more groups (k), "
    "or overlapping communities.",
    "four_cycles": "Nodes do not share partners as independent ties would make them. Try more groups (k).",
    "weight_spread": "Weights do not vary as the model says. Try another model of them (family=).",
    "weight_activity": "A tie's weight does not follow its ends' other weights as it does in the model.",
    "reciprocity": "A tie and its return are not independent. Try sbm, or read the network as undirected.",
    "path_length": "Distances differ: the ties may follow space or a hierarchy. Try more groups (k).",
}


@dataclass(frozen=True, eq=False)
class FitCheck(Plottable):
    """Whether a fitted model produces networks like the real one, as `check_fit` gives it.

    Attributes
    ----------
    table : pandas.DataFrame
        For each `statistic`: its `real` value, its mean in the draws (`drawn`), their 95% range from `low`
        to `high`, and whether it `fails`.
    failures : tuple of str
        The statistics outside that range, and over three standard deviations and 10% from the mean. Degrees
        fail only if they vary more than in the draws.
    n_draws : int
        The number of networks drawn.
    notes : tuple of str
        What was not checked, or only sampled.
    seed : int
        The seed that was given or drawn.

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.sbm(fx.example("karate"), k=2)
    >>> fx.check_fit(result, draws=5).table["statistic"].tolist()
    ['degree_spread', 'largest_degree', 'clustering', 'path_length']
    """

    table: pd.DataFrame = field(repr=False)
    failures: tuple[str, ...]
    n_draws: int
    notes: tuple[str, ...] = field(repr=False)
    seed: int = field(repr=False)

    @property
    def advice(self) -> dict[str, str]:
        """A dict from each failure to the assumption at fault, and what to try."""
        return {name: _ADVICE[_kind(name)] for name in self.failures}

    @property
    def verdict(self) -> str:
        """A sentence that names the failures, if there are any."""
        if self.failures:
            return f"The model misses some features of the real network: {joined(list(map(in_words, self.failures)))}."
        return "The model passes every check: networks drawn from it look like the real one."

    @property
    def _overview(self) -> pd.DataFrame:
        table = self.table.assign(statistic=self.table["statistic"].map(in_words))
        return table.rename(columns={"statistic": "feature", "fails": "missed"})

    def to_dict(self) -> dict[str, Any]:
        """Give the check as plain data: what `--json` prints.

        Returns
        -------
        dict
            The verdict, failures, advice, n_draws and notes, and the table as a list of rows.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> fx.check_fit(result, draws=5).to_dict()["n_draws"]
        5
        """
        figures = "verdict", "failures", "advice", "n_draws", "notes"
        return {name: getattr(self, name) for name in figures} | {"table": self.table.to_dict("records")}

    def summary(self) -> str:
        """Set out the check in words.

        Returns
        -------
        str
            The verdict, the table, the advice and the notes.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> "against 5 drawn" in fx.check_fit(result, draws=5).summary()
        True
        """
        lines = [self.verdict, f"The real network, against {self.n_draws:,} drawn from the fit:"]
        key = (
            "Drawn is the mean over the drawn networks, and 95% of them lie between low and high. "
            "A feature is missed if the real value is well outside that range."
        )
        (advice,) = explained(dict.fromkeys(self.advice.values()))
        return "\n  ".join([*lines, *table_lines(self._overview), key, *advice, *self.notes])


class _Yardstick(NamedTuple):
    """How the real network and each draw are measured alike."""

    real: Observed
    nodes: Ints  # in random order
    side_names: tuple[str, ...]
    unit: float  # of weight
    layer: Any  # the relation's name, or None for the whole network

    def measure(self, data: Observed) -> dict[str, float]:
        found = statistics(data, self.nodes, self.side_names) | weight_statistics(data, self.unit)
        return found if self.layer is None else {f"{name} in {self.layer}": found[name] for name in found}

    def as_observed(self, drawn: Graph) -> Observed:
        """A draw without the pairs that were never measured in the real network."""
        drawn = drawn if self.layer is None else drawn.layer(self.layer)
        kept = self.real.is_observed(drawn.sources, drawn.targets)
        weights = None if drawn.weights is None else drawn.weights[kept]
        return replace(self.real, sources=drawn.sources[kept], targets=drawn.targets[kept], weights=weights)


def _typical_weight(data: Observed) -> float:
    sizes = np.empty(0) if data.weights is None else abs(data.weights[data.weights != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


def _yardsticks(result: FittedResult, nodes: Ints) -> list[_Yardstick]:
    """One for each relation that has its own model and some ties, or else one for the whole network."""
    graph = result.graph
    if result._keeps_layers:
        relations = {name: observe(graph.layer(name)) for name in graph.layers}
    else:
        relations = {None: result._observed if result.model.directed else result._observed.undirected()}
    return [
        _Yardstick(real, nodes[real.receives[nodes]], graph.side_names, _typical_weight(real), name)
        for name, real in relations.items()
        if real.n_edges
    ]


def _draw(shared: Shared[tuple[Model, list[_Yardstick]]], seed: int) -> dict[str, float]:
    model, yardsticks = shared.value
    drawn = model.sample(seed)
    return dict(entry for each in yardsticks for entry in each.measure(each.as_observed(drawn)).items())


def _kind(name: str) -> str:
    """A statistic's name, without its side or relation."""
    return name.partition(" ")[0]


def in_words(name: str) -> str:
    return _TITLES[_kind(name)] + name.removeprefix(_kind(name))


def _row(name: str, real: float, drawn: pd.Series) -> dict[str, Any]:
    mean, (low, high) = drawn.mean(), drawn.quantile([0.025, 0.975])
    gap = real - mean if _kind(name) in _FAIL_ONLY_HIGH else abs(real - mean)
    scale = 1.0 if _kind(name) == "weight_activity" else mean  # a correlation's mean can be 0
    fails = gap > max(_CLEAR_SPREADS * drawn.std(), _LEAST_GAP * scale) and not low <= real <= high
    return {"statistic": name, "real": real, "drawn": mean, "low": low, "high": high, "fails": bool(fails)}


def _check_fit(result: FittedResult, draws: int | None, run: Run) -> FitCheck:
    model, random = result.model, np.random.default_rng(run.seed)
    nodes = random.permutation(np.flatnonzero(result._observed.receives))
    yardsticks = _yardsticks(result, nodes)
    if not (n_edges := sum(each.real.n_edges for each in yardsticks)):
        raise InputError("The network has no observed ties, so there is nothing to check.")
    affordable = int(np.clip(_DRAW_EDGES // n_edges, _FEWEST_DRAWS, _MOST_DRAWS))
    draws = affordable if draws is None else whole_number("draws", draws, 2)
    seeds, shared = random.integers(2**62, size=draws).tolist(), Shared((model, yardsticks))
    draw_bytes = _BYTES_PER_EDGE * n_edges + _BYTES_PER_NODE * result.graph.n_nodes
    require_memory(draw_bytes, "Checking this fit", "Use a larger machine.")
    faster = "Ask for fewer draws (draws=, --draws)."
    drawn = pd.DataFrame(
        run.each("Drawing networks", _draw, shared, seeds, faster=faster, bytes_each=draw_bytes)
    )
    measured = dict(entry for each in yardsticks for entry in each.measure(each.real).items())
    table = pd.DataFrame(
        [_row(name, value, drawn[name]) for name, value in measured.items() if name in drawn]
    )
    notes = {
        **dict.fromkeys(result._pooling(), True),
        "The model sets direction aside, so returned ties were not checked.": result.graph.directed
        != model.directed,
        "The model draws no weights, so they were not checked.": any(name not in drawn for name in measured),
        f"Paths were measured from {PATH_ROOTS} sampled nodes.": len(nodes) > PATH_ROOTS,
        f"Triangles and shared partners were measured at {CLUSTERING_NODES:,} sampled nodes.": len(nodes)
        > CLUSTERING_NODES,
    }
    failures = tuple(table["statistic"][table["fails"]])
    return FitCheck(table, failures, draws, tuple(note for note in notes if notes[note]), run.seed)


@with_shared_parameters
def check_fit(
    r: Result,
    *,
    draws: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> FitCheck:
    """Compare degrees, clustering, reciprocity, paths and weights with those of networks drawn from the fit.

    Parameters
    ----------
    r : FittedResult
        A result with a model.
    draws : int, optional
        How many networks to draw, at least 2. By default 100 up to 10,000 edges, falling to 20.
    $seed $workers $executor $progress

    Returns
    -------
    FitCheck
        Each statistic beside its range in the draws, the failures, and what to try.

    Examples
    --------
    >>> import factions as fx
    >>> "clustering" in fx.check_fit(fx.sbm(fx.example("lesmis"), k=1)).failures
    True
    """
    result, run = as_fitted(r, "check_fit"), Run.of(seed, workers, progress, executor)
    with run.started(result.graph):
        return _check_fit(result, draws, run)
