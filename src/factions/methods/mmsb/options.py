"""The options of the mixed membership stochastic blockmodel."""

from dataclasses import dataclass
from typing import Any, Literal

from factions.base.errors import InputError
from factions.fitting.options import ATTRIBUTE_TABLES, INFORMING, FitOptions, attributes_option, option

Structure = Literal["general", "assortative"]


@dataclass(frozen=True, kw_only=True)
class MMSBOptions(FitOptions):
    method, title, short_title = "mmsb", "Mixed membership block model", "MMSB"
    purpose = "Find the mix of roles that each node plays."
    tables = (
        ("intervals", "Write 90% intervals for the memberships."),
        ("tie_roles", "Write the likeliest roles at the ends of each tie."),
        *ATTRIBUTE_TABLES,
    )
    adjustments = ("threshold",)

    degree_corrected: Literal["auto"] | bool = option(
        "auto", "Let degrees vary among nodes of the same roles.  [default: auto]"
    )
    structure: Structure = option("general", "The form of the block matrix.")
    alpha: float | tuple[float, ...] | None = option(None, "Fix the Dirichlet parameter.  [default: learned]")
    sparsity: float = option(0.0, "The share of ties that go unrecorded.")
    exact: bool | None = option(
        None, "Visit every pair, without degree correction.  [default: where affordable]"
    )
    attributes: Any = attributes_option(INFORMING)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exact and self.degree_corrected is True:
            raise InputError("exact is for the model without degree correction. Leave one of them out.")
        if self._estimates_coupling and self.degree_corrected is True:
            raise InputError(
                "role_coupling cannot be estimated with degree correction: it shows mainly in the degrees, which "
                "propensities would explain too. Give it a value, or leave out degree_corrected."
            )

    @property
    def rules_out_correction(self) -> bool:
        return self.degree_corrected is False or self.exact is True or self._estimates_coupling

    @property
    def _estimates_coupling(self) -> bool:
        return isinstance(getattr(self.prior, "role_coupling", None), str)

    @property
    def may_use_counts(self) -> bool:
        """A prior's blocks are chances of a tie, whatever the weights."""
        return not self.rules_out_correction and not (self.prior is not None and self.prior.blocks)
