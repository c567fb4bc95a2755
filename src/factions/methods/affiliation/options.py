"""The options of the affiliation graph model and of BigCLAM."""

from dataclasses import dataclass
from typing import Literal

from factions.fitting.options import FitOptions, option


@dataclass(frozen=True, kw_only=True)
class AffiliationOptions(FitOptions):
    degree_corrected: Literal["auto"] | bool = option(
        "auto", "Give each node its own propensity for ties.  [default: auto]"
    )


@dataclass(frozen=True, kw_only=True)
class AGMOptions(AffiliationOptions):
    method, title, short_title = "agm", "Affiliation graph model", "AGM"
    purpose = "Find overlapping communities, with yes-or-no members."


@dataclass(frozen=True, kw_only=True)
class BigCLAMOptions(AffiliationOptions):
    method, title, short_title = "bigclam", "BigCLAM", "BigCLAM"
    purpose = "Find overlapping communities, with graded members."
    adjustments = ("threshold",)
