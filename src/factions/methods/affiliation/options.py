"""The options of the affiliation graph model and of BigCLAM."""

from dataclasses import dataclass

from factions.fitting.options import FitOptions


@dataclass(frozen=True, kw_only=True)
class AGMOptions(FitOptions):
    method, title, short_title = "agm", "Affiliation graph model", "AGM"
    purpose = "Find overlapping communities, with yes-or-no members."


@dataclass(frozen=True, kw_only=True)
class BigCLAMOptions(FitOptions):
    method, title, short_title = "bigclam", "BigCLAM", "BigCLAM"
    purpose = "Find overlapping communities, with graded members."
    adjustments = ("threshold",)
