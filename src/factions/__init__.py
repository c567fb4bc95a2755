"""Find the groups in a network, and how far to trust them."""

import importlib
from typing import TYPE_CHECKING, Any

from factions._version import __version__ as __version__
from factions.base.address_space import load_libraries, spare_address_space
from factions.base.errors import InputError as InputError

spare_address_space()

if TYPE_CHECKING:
    from factions import models as models
    from factions.archive.saving import load as load
    from factions.blockmodel.given.result import GivenResult as GivenResult
    from factions.evaluate.assessing import Assessment as Assessment
    from factions.evaluate.assessing import NumberAssessment as NumberAssessment
    from factions.evaluate.assessing import Ranking as Ranking
    from factions.evaluate.assessing import assess as assess
    from factions.evaluate.checking import FitCheck as FitCheck
    from factions.evaluate.checking import check_fit as check_fit
    from factions.evaluate.comparing import Comparison as Comparison
    from factions.evaluate.comparing import compare as compare
    from factions.evaluate.refitting import Stability as Stability
    from factions.evaluate.refitting import stability as stability
    from factions.evaluate.scoring import Scores as Scores
    from factions.evaluate.scoring import score as score
    from factions.evaluate.suggesting.listing import suggest_edges as suggest_edges
    from factions.evaluate.tracking.fit import track as track
    from factions.evaluate.tracking.result import Tracking as Tracking
    from factions.fitting.fitted import FittedResult as FittedResult
    from factions.fitting.overlapping import OverlappingResult as OverlappingResult
    from factions.fitting.result import Result as Result
    from factions.graph.graph import Graph as Graph
    from factions.graph.unobserved import Unobserved as Unobserved
    from factions.io.examples import example as example
    from factions.io.reading import read as read
    from factions.methods.affiliation.fit import agm as agm
    from factions.methods.affiliation.fit import bigclam as bigclam
    from factions.methods.affiliation.result import AGMResult as AGMResult
    from factions.methods.affiliation.result import BigCLAMResult as BigCLAMResult
    from factions.methods.communities.fit import communities as communities
    from factions.methods.communities.result import CommunitiesResult as CommunitiesResult
    from factions.methods.girvan_newman.explanation import Explanation as Explanation
    from factions.methods.girvan_newman.explanation import explain_betweenness as explain_betweenness
    from factions.methods.girvan_newman.fit import girvan_newman as girvan_newman
    from factions.methods.girvan_newman.result import GirvanNewmanResult as GirvanNewmanResult
    from factions.methods.girvan_newman.scores import edge_betweenness as edge_betweenness
    from factions.methods.leiden.fit import leiden as leiden
    from factions.methods.leiden.result import LeidenResult as LeidenResult
    from factions.methods.mmsb.fit import mmsb as mmsb
    from factions.methods.mmsb.result import MMSBResult as MMSBResult
    from factions.methods.sbm.fit import sbm as sbm
    from factions.methods.sbm.result import SBMResult as SBMResult
    from factions.priors.prior import Prior as Prior

# Imported on first use, so that `factions --help` loads neither pandas nor Numba.
_EXPORTS = {
    "archive.saving": ["load"],
    "evaluate.assessing": ["assess", "Assessment", "NumberAssessment", "Ranking"],
    "evaluate.checking": ["check_fit", "FitCheck"],
    "evaluate.comparing": ["compare", "Comparison"],
    "evaluate.refitting": ["stability", "Stability"],
    "evaluate.scoring": ["score", "Scores"],
    "evaluate.suggesting.listing": ["suggest_edges"],
    "evaluate.tracking.fit": ["track"],
    "evaluate.tracking.result": ["Tracking"],
    "fitting.fitted": ["FittedResult"],
    "fitting.overlapping": ["OverlappingResult"],
    "fitting.result": ["Result"],
    "graph.graph": ["Graph"],
    "graph.unobserved": ["Unobserved"],
    "io.examples": ["example"],
    "io.reading": ["read"],
    "methods.affiliation.fit": ["agm", "bigclam"],
    "methods.affiliation.result": ["AGMResult", "BigCLAMResult"],
    "methods.communities.fit": ["communities"],
    "blockmodel.given.result": ["GivenResult"],
    "methods.communities.result": ["CommunitiesResult"],
    "methods.girvan_newman.explanation": ["explain_betweenness", "Explanation"],
    "methods.girvan_newman.fit": ["girvan_newman"],
    "methods.girvan_newman.result": ["GirvanNewmanResult"],
    "methods.girvan_newman.scores": ["edge_betweenness"],
    "methods.leiden.fit": ["leiden"],
    "methods.leiden.result": ["LeidenResult"],
    "methods.mmsb.fit": ["mmsb"],
    "methods.mmsb.result": ["MMSBResult"],
    "methods.sbm.fit": ["sbm"],
    "methods.sbm.result": ["SBMResult"],
    "priors.prior": ["Prior"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = ["InputError", "models", *_HOMES]


def __dir__() -> list[str]:
    return __all__


def _import(name: str) -> Any:
    if name == "models":
        return importlib.import_module("factions.models")
    if name not in _HOMES:
        raise AttributeError(f"module 'factions' has no attribute '{name}'")
    load_libraries()
    globals()[name] = getattr(importlib.import_module(f"factions.{_HOMES[name]}"), name)
    return globals()[name]


if not TYPE_CHECKING:
    __getattr__ = _import
