"""The models and a degree-only baseline, scored on the same held-out pairs."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, group_counts, one_of
from factions.base.glossary import explained
from factions.base.seeds import Seed
from factions.base.showing import Reportable
from factions.base.words import counted, percent, series
from factions.evaluate.common import MODELS, table_lines
from factions.fitting.choosing import Setting, choose_k, held_out_chances, training_graph
from factions.fitting.driver import fit_within, require_choice_of_k
from factions.fitting.heldout import Fold, degree_only_chances, make_folds, standard_error
from factions.fitting.method import Data
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.result import only_value
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.layers import pooling
from factions.graph.matrices import tie_matrix
from factions.graph.observed import observe
from factions.jit.kernel import kernel
from factions.methods.registry import method_named
from factions.runtime.files import Inputs
from factions.runtime.memory import require_memory
from factions.runtime.tasks import Shared

BASELINE = "degree_only"
_HEADINGS = {
    "k": "groups",
    "log_likelihood": "score",
    "standard_error": "score error",
    "gap": "gap",
    "gap_error": "gap error",
    "auc": "AUC",
    "seconds": "seconds",
}
_FEWEST_TIES = 10  # two for each of five folds, the fewest that have a spread
_FIVEFOLD_EDGES = 500  # up to here every tie is held out once; a judgement between noise and five fits' time
_FOLD_EDGES, _MOST_FOLDS = 6000, 3  # beyond that, tenths are held out; the same judgement sets how many
_AMPLE_TIES = 50_000  # held out; more would cost time, and sharpen gaps that are already plain
_MOST_GUIDED = 32  # groups; a judgement between missing a larger k and the time of a fit at each value
_CLEAR_ERRORS = 2.0  # standard errors: the customary 95%
_SLIGHT_NATS = 1.0  # no evidence, however steady: models that are the same differ by their rounding
_BYTES_PER_TIE, _BYTES_PER_SHARE = 800.0, 128.0  # allowed for folds and fits; more would refuse what fits


class Prediction(NamedTuple):
    chances: Floats
    k: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Comparison(Reportable):
    """The models and a degree-only baseline, ranked on held-out pairs, as `compare` gives them.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each `model`, best first: its held-out `log_likelihood` in nats with its `standard_error`,
        its `gap` to the best with the paired `gap_error`, `auc`, the median `k` over folds, and `seconds`.
        With one mode, `adamic_adar_auc` stands beside `auc`, and is the same in every row.
    leaders : tuple of str
        The models within two standard errors of the best, or one nat.
    n_folds, n_held_out : int
        The number of folds, and of ties held out in all of them.
    notes : tuple of str
        What was set aside or cut short.

    Examples
    --------
    >>> import factions as fx
    >>> "degree_only" in fx.compare(fx.example("karate"), k=1).table["model"].tolist()
    True
    """

    table: pd.DataFrame = field(repr=False)
    leaders: tuple[str, ...]
    n_folds: int
    n_held_out: int
    notes: tuple[str, ...] = field(repr=False)
    _graph: Graph = field(repr=False)
    _settings: Mapping[str, Any] = field(repr=False)

    @property
    def _inputs(self) -> Inputs:
        return self._graph._inputs

    @property
    def seed(self) -> int:
        """The seed that was given or drawn, an int."""
        return int(self._settings["seed"])

    @property
    def winner(self) -> str | None:
        """The name of the only leader, or None if there are several."""
        return self.leaders[0] if len(self.leaders) == 1 else None

    @property
    def adamic_adar_auc(self) -> float | None:
        """The AUC of shared neighbours on the same pairs, a float. None for two modes, whose sides share none."""
        return float(self.table["adamic_adar_auc"].iloc[0]) if "adamic_adar_auc" in self.table else None

    @property
    def verdict(self) -> str:
        """A sentence that names the winner, or the models that are level."""
        if self.winner == BASELINE:
            return (
                "No model's groups help: hidden ties are predicted best just by how many ties each node has."
            )
        if self.winner:
            return (
                f"The model '{self.winner}' is clearly the best at predicting ties that were hidden from it."
            )
        no_help = " No model clearly gains from its groups." if BASELINE in self.leaders else ""
        if self.table["k"].max() <= 1:
            no_help = " No model has more than one group."
        level = series(
            ["a guess without groups" if name == BASELINE else f"'{name}'" for name in self.leaders]
        )
        return f"There is no clear winner: {level} predict hidden ties about equally well.{no_help}"

    @property
    def _overview(self) -> pd.DataFrame:
        """The table, under names that a reader knows."""
        titles = {
            name: options.title + f" ({name})" * (options.title.lower() != name)
            for name, options in MODELS.items()
        }
        models = self.table["model"].map(titles | {BASELINE: "No groups"})
        return pd.concat([models, self.table[list(_HEADINGS)].rename(columns=_HEADINGS)], axis=1)

    def _findings(self) -> list[str]:
        return [
            f"The test hid {counted(self.n_held_out, 'tie')} in {counted(self.n_folds, 'round')}, with pairs that "
            "have none. Each model was fitted without them, and then had to predict them.",
            f"The top one rates a hidden tie above a pair without one {percent(self.table['auc'].iloc[0])} of the "
            "time. That share is the AUC, and a coin would get 50%.",
        ] + (
            []
            if self.adamic_adar_auc is None
            else [f"Shared neighbours alone (Adamic-Adar) have an AUC of {self.adamic_adar_auc:.3g}."]
        )

    @property
    def _key(self) -> list[str]:
        key = (
            "The score is the log-likelihood of the hidden pairs, in nats, and the gap is how far it is behind the "
            "best. An error is the usual size of the luck in a figure: a model within two gap errors, or one nat, "
            "is level with the best. 'No groups' goes only by how many ties each node has."
        )
        return explained([key])[0]

    def to_dict(self) -> dict[str, Any]:
        """Give the comparison as plain data: what `--json` prints.

        Returns
        -------
        dict
            The verdict, winner, leaders, n_folds, n_held_out and notes, and the table as a list of rows.

        Examples
        --------
        >>> import factions as fx
        >>> fx.compare(fx.example("karate"), k=1).to_dict()["n_held_out"]
        78
        """
        figures = "verdict", "winner", "leaders", "n_folds", "n_held_out", "notes"
        return {name: getattr(self, name) for name in figures} | {"table": self.table.to_dict("records")}

    def summary(self) -> str:
        """Set out the comparison in words.

        Returns
        -------
        str
            The verdict, the table and the notes.

        Examples
        --------
        >>> import factions as fx
        >>> "78 ties in 5 rounds" in fx.compare(fx.example("karate"), k=1).summary()
        True
        """
        table = ["Models, best first:", *table_lines(self._overview), *self._key]
        return "\n  ".join([self.verdict, *self._findings(), *table, *self.notes])


def _likely_counts(found: list[int]) -> range:
    """A few values of k that span those which other models found."""
    found = [min(k, _MOST_GUIDED) for k in found if k] or [1]
    low, high = min(found), max(*found, 3)  # one model may see groups where the others see none
    return range(low, high + 1, 1 if high - low <= 3 else math.ceil((high - low) / 2))


def predict(graph: Graph, fold: Fold, k: GroupCount, criterion: Criterion, run: Run) -> dict[str, Prediction]:
    """Each model's chances for a fold's pairs, from fits that cannot tell which of them are tied."""
    data, began, baseline = Data(training_graph(graph, fold)), time.perf_counter(), degree_only_chances(fold)
    found = {BASELINE: Prediction(baseline, 0, time.perf_counter() - began)}
    methods: list[Any] = [method_named(name) for name in MODELS]
    for method in sorted(methods, key=lambda method: method.candidates is not None):
        # A model that fits each k in turn goes last, and tries only values near those that the others found.
        is_guided, began = method.candidates is not None and k == "auto", time.perf_counter()
        allowed: Any = _likely_counts([entry.k for entry in found.values()]) if is_guided else k
        options = method.options(k=allowed, criterion=criterion if only_value(allowed) is None else "auto")
        if is_guided and fold.training.n_edges <= _FIVEFOLD_EDGES and criterion == "auto":
            # Ten folds within each of five would take ten times as long as all the rest.
            result = choose_k(Setting(method, data, replace(options, restarts=1), run, []), allowed, "bic")
        else:
            result = fit_within(method, data, options, run)
        found[options.method] = Prediction(
            held_out_chances(result, fold), result.k, time.perf_counter() - began
        )
    return found


def _predict_fold(shared: Shared[tuple[Any, ...]], place: int) -> dict[str, Prediction]:
    graph, folds, *options = shared.value
    return predict(graph, folds[place], *options)


def area_under_curve(chances: Floats, tied: Flags) -> float:
    """How often a tie outranks a pair without one. Equal chances count half."""
    others = np.sort(chances[~tied])
    below = np.searchsorted(others, chances[tied], "left") + np.searchsorted(others, chances[tied], "right")
    return float(below.mean() / (2 * len(others)))


@kernel
def _sum_shared(
    bounds: Ints, neighbour: Ints, worth: Floats, ends: Ints, marked_by: Ints, sums: Floats
) -> None:
    """Pairs come sorted by their first end, whose neighbours are then marked only once."""
    for pair in range(len(sums)):
        first, second = ends[0, pair], ends[1, pair]
        if pair == 0 or first != ends[0, pair - 1]:
            for slot in range(bounds[first], bounds[first + 1]):
                marked_by[neighbour[slot]] = first
        for slot in range(bounds[second], bounds[second + 1]):
            if marked_by[neighbour[slot]] == first:
                sums[pair] += worth[neighbour[slot]]


def adamic_adar(fold: Fold) -> Floats:
    """For each of a fold's pairs, its shared neighbours in training, each over the log of its degree."""
    ties = tie_matrix(fold.training.undirected())
    degrees, ends = np.diff(ties.indptr), np.array([fold.sources, fold.targets], np.int64)
    ends = np.where(
        degrees[ends[0]] < degrees[ends[1]], ends[::-1], ends
    )  # a hub's row is too long to repeat
    order, sums = np.argsort(ends[0]), np.zeros(ends.shape[1])
    rows = ties.indptr.astype(np.int64), ties.indices.astype(np.int32), 1 / np.log(np.maximum(degrees, 2))
    _sum_shared(*rows, ends.take(order, axis=1), np.full(len(degrees), -1), sums)
    return np.bincount(order, sums)


def _table(folds: list[Fold], predictions: list[dict[str, Prediction]]) -> pd.DataFrame:
    by_model = {
        name: list(zip(folds, [p[name] for p in predictions], strict=True)) for name in predictions[0]
    }
    scores = {name: [fold.scores(p.chances) for fold, p in runs] for name, runs in by_model.items()}
    totals = {name: float(np.concatenate(parts).sum()) for name, parts in scores.items()}
    ranked = sorted(totals, key=lambda name: -totals[name])
    plain = {}
    if folds[0].training.side is None:
        plain["adamic_adar_auc"] = np.mean([area_under_curve(adamic_adar(fold), fold.tied) for fold in folds])
    rows = [
        {
            "model": name,
            "log_likelihood": totals[name],
            "standard_error": standard_error(scores[name], folds),
            "gap": totals[ranked[0]] - totals[name],
            "gap_error": standard_error(list(map(np.subtract, scores[name], scores[ranked[0]])), folds),
            "auc": np.mean([area_under_curve(p.chances, fold.tied) for fold, p in by_model[name]]),
            **plain,
            "k": sorted(p.k for _, p in by_model[name])[len(folds) // 2],
            "seconds": sum(p.seconds for _, p in by_model[name]),
        }
        for name in ranked
    ]
    return pd.DataFrame(rows)


def _compare(given: Graph, criterion: Criterion, k: GroupCount, run: Run) -> Comparison:
    graph = given.pooled().unweighted()
    data = observe(graph)
    require_choice_of_k(criterion, group_counts(k, int(data.receives.sum())))
    if min(data.n_edges, data.n_pairs - data.n_edges) < _FEWEST_TIES:
        raise InputError(
            f"compare needs at least {_FEWEST_TIES} observed ties, and as many pairs without one, to hold out. "
            f"This network has {data.n_edges:,} and {round(data.n_pairs) - data.n_edges:,}."
        )
    n_folds = int(np.clip(_FOLD_EDGES // data.n_edges, 1, _MOST_FOLDS))
    n_parts, n_folds = (
        (5, 5) if data.n_edges <= _FIVEFOLD_EDGES else (max(10, data.n_edges // _AMPLE_TIES), n_folds)
    )
    roles = max(group_counts(k, data.n_nodes) or [1])
    require_memory(
        _BYTES_PER_TIE * data.n_edges + _BYTES_PER_SHARE * roles * data.n_nodes,
        "Comparing the models on this network",
        "Lower k, or fit one model at a time.",
    )
    folds = make_folds(data, n_parts, n_folds, np.random.default_rng(run.seed), may_thin=True)
    if n_folds == 1:  # then each fit spreads its own work
        table = _table(folds, [predict(graph, folds[0], k, criterion, run)])
    else:
        shared, faster = Shared((graph, folds, k, criterion, run.inner())), "A given k is faster."
        table = _table(
            folds, list(run.each("Comparing models", _predict_fold, shared, range(n_folds), faster=faster))
        )
    methods: dict[str, Any] = {name: method_named(name) for name in sorted(MODELS)}
    undirected = series([name for name, method in methods.items() if not method.takes_direction])
    guided = series([name for name, method in methods.items() if method.candidates])
    notes = {
        "Weights were set aside.": given.weighted,
        **dict.fromkeys(pooling(given), True),
        f"{undirected} set direction aside; their chances were rescaled to one direction.": graph.directed,
        f"{guided} tried only a few numbers of groups, among those that the others found and at most {_MOST_GUIDED}.": k
        == "auto",
    }
    leaders = tuple(
        table["model"][table["gap"] <= np.maximum(_CLEAR_ERRORS * table["gap_error"], _SLIGHT_NATS)]
    )
    n_held_out = sum(int(fold.tied.sum()) for fold in folds)
    settings = {"criterion": criterion, "k": k, "seed": run.seed}
    return Comparison(table, leaders, n_folds, n_held_out, tuple(filter(notes.get, notes)), given, settings)


@with_shared_parameters
def compare(
    g: Any,
    criterion: Criterion = "auto",
    k: GroupCount = "auto",
    *,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Comparison:
    """Score every model and a degree-only baseline on the same held-out pairs.

    Each fit chooses k from its training pairs alone. Weights are set aside. The network needs at least 10
    observed ties, and as many pairs without one.

    Parameters
    ----------
    $g $criterion
    k : int, range or "auto", default "auto"
        The number of groups for every model, or the values for each to choose among.
    $seed $workers $executor $progress

    Returns
    -------
    Comparison
        The models, best first, and which of them are level.

    Examples
    --------
    >>> import factions as fx
    >>> two_sides = [(a, b) for a in range(10) for b in range(10, 20)]
    >>> "degree_only" in fx.compare(two_sides, k=2).leaders
    False
    """
    one_of("criterion", criterion, get_args(Criterion))
    run = Run.of(seed, workers, progress, executor)
    with run.started(g) as graph:
        return _compare(graph, criterion, k, run)
