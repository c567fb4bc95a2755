"""The options of the Girvan-Newman method."""

from dataclasses import dataclass

from factions.base.errors import InputError, number, whole_number
from factions.fitting.options import GroupCount, Options, option


@dataclass(frozen=True, kw_only=True)
class GirvanNewmanOptions(Options):
    method, title = "girvan_newman", "Girvan-Newman"
    purpose = "Find communities by removing the busiest edges."
    tables = (
        ("removals", "Write the edges in the order removed."),
        ("cuts", "Write the modularity of every cut."),
    )
    adjustments = ("cut",)

    k: GroupCount = "auto"
    directed: bool = option(False, "Let paths follow arcs.  [default: no]", shell_name="follow_arcs")
    recompute: bool = option(True, "Score again after each removal.  [default: yes]")
    threshold: float | None = option(None, "Remove the edges that score this or more, instead of -k.")
    max_removals: int | None = option(None, "Stop after this many removals.")
    length: str | None = option(None, "Measure paths by this column, not by hops.", "COLUMN")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_removals is not None:
            whole_number("max_removals", self.max_removals, 0)
        if self.threshold is not None:
            self._set("threshold", number("threshold", self.threshold, 0))
            if self.k != "auto":
                raise InputError("Give k or threshold, not both: each says where to stop.")

    @property
    def lengths_used(self) -> tuple[str, ...]:
        return () if self.length is None else (self.length,)
