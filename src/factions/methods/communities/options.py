"""The options of `communities`."""

from dataclasses import dataclass
from typing import Any

from factions.base.errors import whole_number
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


@dataclass(frozen=True, kw_only=True)
class CommunitiesOptions(FitOptions):
    method, title, short_title = "communities", "Communities", "Communities"
    purpose = "Find dense groups, or that there are none."
    tables = (
        ("levels", "Write each node's community at every level, finest first."),
        *POSTERIOR_TABLES,
        *ATTRIBUTE_TABLES,
        EFFECTS_TABLE,
    )
    adjustments = ("cut",)

    min_size: int = option(1, "The fewest nodes in a community.")
    attributes: Any = attributes_option(INFORMING)
    given: Any = attributes_option(GIVEN_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("min_size", self.min_size, 1)
