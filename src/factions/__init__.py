"""Find the groups in a network, and how far to trust them."""

import importlib
from typing import TYPE_CHECKING, Any

from factions._version import __version__ as __version__
from factions.base.errors import InputError as InputError
from factions.runtime.memory import spare_address_space

spare_address_space()

if TYPE_CHECKING:
    from factions import models as models
    from factions.archive.saving import load as load
    from factions.evaluate.assessing import assess as assess
    from factions.evaluate.checking import check_fit as check_fit
    from factions.evaluate.comparing import compare as compare
    from factions.evaluate.refitting import stability as stability
    from factions.evaluate.scoring import score as score
    from factions.evaluate.suggesting import suggest_edges as suggest_edges
    from factions.fitting.prior import Prior as Prior
    from factions.fitting.result import Result as Result
    from factions.graph.graph import Graph as Graph
    from factions.graph.unobserved import Unobserved as Unobserved
    from factions.io.examples import example as example
    from factions.io.reading import read as read
    from factions.methods.affiliation.fit import agm as agm
    from factions.methods.affiliation.fit import bigclam as bigclam
    from factions.methods.girvan_newman.explanation import explain_betweenness as explain_betweenness
    from factions.methods.girvan_newman.fit import girvan_newman as girvan_newman
    from factions.methods.girvan_newman.scores import edge_betweenness as edge_betweenness
    from factions.methods.mmsb.fit import mmsb as mmsb
    from factions.methods.sbm.fit import sbm as sbm

# Imported on first use, so that `factions --help` loads neither pandas nor Numba.
_HOMES = {
    "Graph": "graph.graph",
    "Prior": "fitting.prior",
    "Result": "fitting.result",
    "Unobserved": "graph.unobserved",
    "agm": "methods.affiliation.fit",
    "assess": "evaluate.assessing",
    "bigclam": "methods.affiliation.fit",
    "check_fit": "evaluate.checking",
    "compare": "evaluate.comparing",
    "edge_betweenness": "methods.girvan_newman.scores",
    "example": "io.examples",
    "explain_betweenness": "methods.girvan_newman.explanation",
    "girvan_newman": "methods.girvan_newman.fit",
    "load": "archive.saving",
    "mmsb": "methods.mmsb.fit",
    "read": "io.reading",
    "sbm": "methods.sbm.fit",
    "score": "evaluate.scoring",
    "stability": "evaluate.refitting",
    "suggest_edges": "evaluate.suggesting",
}
__all__ = ["InputError", "models", *_HOMES]


def __dir__() -> list[str]:
    return __all__


def _import(name: str) -> Any:
    if name == "models":
        return importlib.import_module("factions.models")
    if name not in _HOMES:
        raise AttributeError(f"module 'factions' has no attribute '{name}'")
    globals()[name] = getattr(importlib.import_module(f"factions.{_HOMES[name]}"), name)
    return globals()[name]


if not TYPE_CHECKING:
    __getattr__ = _import
