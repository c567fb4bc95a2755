"""The options that say where a method runs and for how long: `workers`, `executor`, `checkpoint` and `time_limit`."""

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

from factions._version import __version__
from factions.base.errors import InputError, number
from factions.fitting.fitted import FittedResult
from factions.graph.observed import observe, with_unobserved
from factions.io.reading import as_graph
from factions.runtime.scope import Deadline, current, within
from factions.runtime.workers import Workers

Options = ParamSpec("Options")
Output = TypeVar("Output")

_FEW_EDGES = 2000  # below this, threads only queue for Python's lock
INHERITED = ("executor", "checkpoint", "time_limit")
# These cannot change the result, or count as part of the network.
_NOT_SETTINGS = ("g", "unobserved", "workers", "progress", *INHERITED)


def _facts(method: str, given: dict[str, Any]) -> dict[str, Any]:
    """What a checkpoint must share with the run that resumes it. A fit adds its start, once that is read."""
    graph = with_unobserved(given["g"], given.get("unobserved"))
    lengths = None if given.get("length") is None else graph.lengths(given["length"])
    network = graph.ids, graph.sources, graph.targets, graph.weights, observe(graph), lengths
    settings = {name: value for name, value in given.items() if name not in (*_NOT_SETTINGS, "start")}
    if "start" in given:
        settings["choice of start"] = given["start"] is None
    return {"version of factions": __version__, "method": method, "network": network} | settings


def long_running(method: Callable[Options, Output]) -> Callable[Options, Output]:
    """Put into effect whichever of these options a method declares. The methods that it calls inherit them."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    def run(*arguments: Options.args, **options: Options.kwargs) -> Output:
        call = signature.bind(*arguments, **options)
        call.apply_defaults()
        given, deadline = call.arguments, None
        with ExitStack() as stack:
            if given.get("time_limit") is not None:
                deadline = Deadline(number("time_limit", given["time_limit"], 0))
                stack.enter_context(within(deadline=deadline))
            threads = stack.enter_context(Workers(given["workers"]))
            if "g" in given:
                given["g"] = as_graph(given["g"])
            graph = given["g"] if "g" in given else getattr(given["r"], "graph", None)
            is_small = graph is not None and graph.n_edges < _FEW_EDGES
            stack.enter_context(within(threads=threads, is_pooled=is_small or current().is_pooled))
            if given.get("executor") is not None:
                from factions.runtime.cluster import connected

                stack.enter_context(within(cluster=stack.enter_context(connected(given["executor"]))))
            if given.get("checkpoint") is not None:
                from factions.runtime.checkpoint import Checkpoint

                checkpoint = Checkpoint(given["checkpoint"], _facts(method.__name__, given))
                stack.enter_context(within(checkpoint=stack.enter_context(closing(checkpoint))))
            try:
                output: Any = method(*call.args, **call.kwargs)
            except MemoryError:
                raise InputError(
                    f"{method.__name__} ran out of memory. Use fewer workers, a lower k or a larger machine."
                ) from None
        if deadline is not None and deadline.was_met and isinstance(output, FittedResult):
            output = replace(output, converged=False, timed_out=True)
        found: Output = output
        return found

    return run
