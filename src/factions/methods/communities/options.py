"""The options of `communities`."""

from dataclasses import dataclass

from factions.base.errors import whole_number
from factions.fitting.options import POSTERIOR_TABLES, FitOptions, option


@dataclass(frozen=True, kw_only=True)
class CommunitiesOptions(FitOptions):
    method, title, short_title = "communities", "Communities", "Communities"
    purpose = "Find dense groups, or that there are none."
    tables = (("levels", "Write each node's community at every level, finest first."), *POSTERIOR_TABLES)
    adjustments = ("cut",)

    min_size: int = option(1, "The fewest nodes in a community.")

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("min_size", self.min_size, 1)
