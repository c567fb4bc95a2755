"""What a method tells the rest of the package about itself, and what it is given to fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from factions.base.arrays import Floats
from factions.base.errors import InputError, group_counts
from factions.fitting.fitted import FittedResult
from factions.fitting.heldout import Fold
from factions.fitting.informing.ties import TieModel
from factions.fitting.options import FitOptions, GroupCount, Options
from factions.fitting.result import Result
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.groupings import Grouping
from factions.graph.observed import Observed, observe
from factions.io.groups import read_grouping_on
from factions.priors.knowledge import Knowledge
from factions.priors.prior import Prior

Own = TypeVar("Own", bound=Options)
Found = TypeVar("Found", bound=Result)
OwnFit = TypeVar("OwnFit", bound=FitOptions)
Fitted = TypeVar("Fitted", bound=FittedResult)


@dataclass(frozen=True)
class Data:
    graph: Graph
    start: Any = None  # as the method's `read_start` gave it
    # From k=(3, 4): the groups on each side. The options that a fit is given then hold their sum.
    side_k: tuple[int, int] | None = None
    prepared: Any = None  # as the method's `prepare` gave it

    @cached_property
    def observed(self) -> Observed:
        observed = observe(self.graph)
        if not observed.receives.any():
            raise InputError("Every node is unobserved, so there is nothing to fit.")
        return observed

    def allowed(self, k: GroupCount) -> range | None:
        """The values of k; None leaves it to the fit."""
        return group_counts(k, int(self.observed.receives.sum()))


class Trial(NamedTuple):
    """How a fit with one value of k did, on the whole network or on a fold."""

    evidence: float  # in nats
    bic: float
    scores: Floats  # of the held-out pairs
    ending: Floats  # where a quick fit ended, in the method's own terms: one with fewer groups starts from it
    unsaved: FittedResult | None = None  # a checkpoint leaves it out, so a resumed run fits the winner again


def starting_groups(start: Any, graph: Graph) -> Grouping:
    grouping = read_grouping_on(start, "start", graph.ids)
    if not len(grouping.node):
        raise InputError("start names none of the network's nodes. Check that both use the same ids.")
    return grouping


@dataclass(frozen=True, kw_only=True)
class Method(Generic[Own, Found]):
    options: type[Own]
    result: type[Found]
    fit: Callable[[Data, Own, Run], Found]
    is_random: bool = True  # whether another seed can give other groups
    # Adds what only a summary needs, within the caller's run. Fits that are steps of other work skip it.
    finish: Callable[[Found, Run], Found] | None = None
    result_with_given: type[Found] | None = None  # the class of its result under `given`, if it takes that


@dataclass(frozen=True, kw_only=True)
class ModelMethod(Method[OwnFit, Fitted]):
    """One that fits a distribution. Its `fit` is free: the prior and the criterion are applied around it."""

    demands: Callable[[Prior, OwnFit], OwnFit]  # refuses what it cannot honour, and sets what the prior needs
    refit: Callable[[Fitted, Knowledge, Run], Fitted]
    run_bytes: Callable[[Observed, int], float]  # of one fit with this k
    takes_direction: bool = True
    splits_sides: bool = False  # whether each group lies on one of two sides, so that k may be a pair
    read_start: Callable[[Any, Graph], Any] = starting_groups
    # The ties as a free fit saw them, if pins and attributes can seed its refit.
    tie_model: Callable[[Fitted], TieModel] | None = None
    # What must be decided from the data once, and hold for every k and fold.
    prepare: Callable[[Data, OwnFit, Run], Any] | None = None
    # For a fit that takes only a single k: the values to choose among.
    candidates: Callable[[Data, OwnFit], range] | None = None
    # Quick fits to the training pairs of the fold at some place. Each takes k, and the ending of a larger k if any.
    trials: Callable[[Data, OwnFit, Run, Fold, int], Callable[[int, Floats | None], Trial]] | None = None
    # With them: a cheap guess at k, up to some limit, which says only where their search begins.
    guess_k: Callable[[Data, int, Run], int] | None = None
