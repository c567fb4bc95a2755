"""A method's options as a typed record. The command line is built from these, so nothing heavy is imported."""

import typing
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from factions.base.errors import InputError, one_of, whole_number

if TYPE_CHECKING:
    from factions.priors.prior import Prior

Value = TypeVar("Value")
# A pair is for a method that keeps two sides in separate groups: the number on each.
GroupCount = int | range | tuple[int, int] | Literal["auto"]
Criterion = Literal["auto", "cv", "bic"]
# The `tables` of a method whose groups have a posterior.
POSTERIOR_TABLES = (
    ("draws", "Write 100 partitions drawn from the posterior; the posterior command has more."),
    ("rivals", "Write each node's group under each rival explanation."),
)
EFFECTS_TABLE = "effects", "Write the effect on ties of each --given attribute, with its interval."
GIVEN_HELP = "Account for these node attributes first, and find the groups that remain."


def option(default: Value, help: str, metavar: str | None = None, shell_name: str | None = None) -> Value:
    """A field that the shell offers, with its line in --help."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "shell_name": shell_name})


def attributes_option(help: str) -> Any:
    """A field for node attributes as a user gives them. By the time of the fit it holds `Attributes`, or None."""
    metadata = {"help": help, "metavar": "NAMES", "shell_name": None, "holds_attributes": True}
    return field(default=None, metadata=metadata)


INFORMING = "Attributes or files of them, with commas between, that may inform the groups."
ATTRIBUTE_TABLES = (
    ("attribute_trust", "Write how far each of --attributes was trusted."),
    ("traits", "Write the values of --attributes that mark each community."),
)


def shell_name(entry: Field[Any]) -> str:
    """An option needs another name in the shell only where a reading option has its own."""
    return str(entry.metadata.get("shell_name") or entry.name)


def choices(entry: Field[Any]) -> tuple[Any, ...]:
    """Every value that the field's type allows; none if it is open-ended."""

    def listed(hint: Any) -> tuple[Any, ...]:
        parts = typing.get_args(hint)
        if typing.get_origin(hint) is Literal:
            return parts
        if parts:
            return tuple(value for part in parts for value in listed(part))
        return {bool: (True, False), type(None): (None,)}.get(hint, (...,))

    return () if ... in (values := listed(entry.type)) else values


@dataclass(frozen=True, kw_only=True)
class Options:
    """What decides a method's answer, besides the network and the seed. Field names are the public ones."""

    method: ClassVar[str]  # its name as a function, and in archives
    title: ClassVar[str]
    purpose: ClassVar[str]  # its line in --help
    tables: ClassVar[
        tuple[tuple[str, str], ...]
    ] = ()  # the result's own tables that the shell can write, with their help
    adjustments: ClassVar[tuple[Literal["threshold", "cut"], ...]] = ()  # what can change without a refit

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            if allowed := choices(entry):
                one_of(entry.name, value, allowed)
            elif isinstance(value, Integral) and not isinstance(value, bool):
                self._set(entry.name, int(value))

    @classmethod
    def check_requests(cls, given: Mapping[str, Any], requests: Iterable[str]) -> None:
        """Refuse, before any work, the tables and adjustments that a fit with these options will lack."""
        if "effects" in requests and "given" not in given:
            raise InputError("--effects needs attributes to account for. Add --given.")
        for table in ("traits", "attribute_trust"):
            if table in requests and "attributes" not in given:
                raise InputError(f"--{table.replace('_', '-')} applies only to a fit with --attributes.")

    @property
    def lengths_used(self) -> tuple[str, ...]:
        """The columns of distances that the answer depends on."""
        return ()

    @property
    def attribute_sets(self) -> dict[str, Any]:
        """By name, those of the fields for node attributes that are set."""
        names = [entry.name for entry in fields(self) if entry.metadata.get("holds_attributes")]
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


@dataclass(frozen=True, kw_only=True)
class FitOptions(Options):
    """Those of every method that fits a model."""

    short_title: ClassVar[str]  # for a figure that sets the models side by side

    k: GroupCount = "auto"
    prior: "Prior | None" = None
    criterion: Criterion = option("auto", "How to choose k.")
    restarts: int | None = option(None, "Independent searches.  [default: more on small networks]")
    start: bool = False  # whether the search began from the user's groups

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.restarts is not None:
            whole_number("restarts", self.restarts, 1)

    def n_restarts(self, n_edges: int, edges_worth: int, most: int) -> int:
        """As asked; otherwise as many as fit in the work of one run on so many edges."""
        return self.restarts or min(max(edges_worth // max(n_edges, 1), 1), most)
