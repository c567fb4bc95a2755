"""The options of the Leiden algorithm."""

from dataclasses import dataclass

from factions.base.errors import number
from factions.fitting.options import Options, option


@dataclass(frozen=True, kw_only=True)
class LeidenOptions(Options):
    method, title = "leiden", "Leiden"
    purpose = "Find connected communities of high modularity."

    resolution: float = option(1.0, "Higher gives more and smaller communities.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("resolution", number("resolution", self.resolution, 0))
