"""The options of the stochastic block model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from factions.base.errors import InputError
from factions.base.families import Family
from factions.fitting.options import (
    ATTRIBUTE_TABLES,
    EFFECTS_TABLE,
    GIVEN_HELP,
    INFORMING,
    POSTERIOR_TABLES,
    FitOptions,
    attributes_option,
    option,
)

DegreeLaw = Literal["shared", "histogram"]
Structure = Literal["general", "assortative", "nested"]


@dataclass(frozen=True, kw_only=True)
class SBMOptions(FitOptions):
    method, title, short_title = "sbm", "Stochastic block model", "SBM"
    purpose = "Find roles: groups with the same pattern of ties."
    tables = (
        ("levels", "Write each node's group at every level of a nested fit, finest first."),
        *POSTERIOR_TABLES,
        *ATTRIBUTE_TABLES,
        EFFECTS_TABLE,
    )
    adjustments = ("cut",)

    family: Literal["auto", Family] = option("auto", "How ties and their weights are modelled.")
    degree_corrected: Literal["auto"] | bool = option(
        "auto", "Let degrees vary within a group.  [default: auto]"
    )
    degree_law: Literal["auto", DegreeLaw] = option(
        "auto", "One law of degrees for all groups, or a histogram each."
    )
    structure: Literal["auto", Structure] = option("auto", "The form of the block matrix.")
    layered: bool = option(True, "Give each relation, and each sign, its own block matrix.  [default: yes]")
    reciprocity: Literal["auto"] | bool = option(
        "auto", "Model mutual ties apart from one-way ties.  [default: auto]"
    )
    activity: Literal["auto"] | bool = option(
        "auto", "Let weights follow how active both ends are.  [default: auto]"
    )
    attributes: Any = attributes_option(INFORMING)
    given: Any = attributes_option(GIVEN_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degree_corrected is False and self.degree_law != "auto":
            raise InputError("degree_law is a part of degree correction, which is turned off. Leave one out.")
        if self.activity is True and self.family in ("bernoulli", "poisson"):
            raise InputError(f'activity needs the family "normal" or "lognormal", not {self.family!r}.')
        if self.reciprocity is True and self.family == "poisson":
            raise InputError("reciprocity is for ties that are present or absent, not for Poisson counts.")

    @classmethod
    def check_requests(cls, given: Mapping[str, Any], requests: Iterable[str]) -> None:
        super().check_requests(given, requests)
        for name in requests:
            if name in ("levels", "cut") and given.get("structure") != "nested" and "given" not in given:
                raise InputError(f"--{name} needs a hierarchy. Add --structure nested.")

    @property
    def is_classic(self) -> bool:
        """Whether to count as Peixoto (2017) does: every node is in a group, and the groups are numbered."""
        return self.correction is True or self.degree_corrected is False

    @property
    def correction(self) -> Literal[True, "shared"]:
        """Degree correction by name is Peixoto's. The shared law is the one that competes with none."""
        by_default = self.degree_law == "auto" and self.degree_corrected is True
        return True if by_default or self.degree_law == "histogram" else "shared"
