"""The options of the stochastic block model."""

from dataclasses import dataclass
from typing import Literal

from factions.fitting.options import FitOptions, option

Family = Literal["bernoulli", "poisson", "normal", "lognormal"]
Structure = Literal["general", "assortative"]


@dataclass(frozen=True, kw_only=True)
class SBMOptions(FitOptions):
    method, title, short_title = "sbm", "Stochastic block model", "SBM"
    purpose = "Find roles: groups with the same pattern of ties."

    family: Literal["auto", Family] = option("auto", "How ties and their weights are modelled.")
    degree_corrected: Literal["auto"] | bool = option(
        "auto", "Let degrees vary within a group.  [default: auto]"
    )
    structure: Literal["auto", Structure] = option("auto", "The form of the block matrix.")
