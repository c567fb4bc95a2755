"""The options of the mixed membership stochastic blockmodel."""

from dataclasses import dataclass
from typing import Literal

from factions.fitting.options import FitOptions, option

Structure = Literal["general", "assortative"]


@dataclass(frozen=True, kw_only=True)
class MMSBOptions(FitOptions):
    method, title, short_title = "mmsb", "Mixed membership block model", "MMSB"
    purpose = "Find the mix of roles that each node plays."
    tables = (
        ("intervals", "Write 90% intervals for the memberships."),
        ("tie_roles", "Write the likeliest roles at the ends of each tie."),
    )
    adjustments = ("threshold",)

    structure: Structure = option("general", "The form of the block matrix.")
    alpha: float | tuple[float, ...] | None = option(None, "Fix the Dirichlet parameter.  [default: learned]")
    sparsity: float = option(0.0, "The share of ties that go unrecorded.")
    exact: bool | None = option(None, "Visit every pair.  [default: where affordable]")
