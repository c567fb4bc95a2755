"""The methods. Only their options are imported here, so that the command line starts at once."""

import pkgutil
from typing import TYPE_CHECKING, Any

from factions.base.errors import InputError
from factions.fitting.options import Options
from factions.methods.affiliation.options import AGMOptions, BigCLAMOptions
from factions.methods.communities.options import CommunitiesOptions
from factions.methods.girvan_newman.options import GirvanNewmanOptions
from factions.methods.leiden.options import LeidenOptions
from factions.methods.mmsb.options import MMSBOptions
from factions.methods.sbm.options import SBMOptions

if TYPE_CHECKING:
    from factions.fitting.method import Method

# Where each `Method` is, in the order in which they are offered.
_HOMES: dict[type[Options], str] = {
    CommunitiesOptions: "communities.fit:COMMUNITIES",
    LeidenOptions: "leiden.fit:LEIDEN",
    SBMOptions: "sbm.fit:SBM",
    BigCLAMOptions: "affiliation.fit:BIGCLAM",
    AGMOptions: "affiliation.fit:AGM",
    MMSBOptions: "mmsb.fit:MMSB",
    GirvanNewmanOptions: "girvan_newman.fit:GIRVAN_NEWMAN",
}
OPTIONS = {options.method: options for options in _HOMES}


def method_named(name: str) -> "Method[Any, Any]":
    if name not in OPTIONS:
        raise InputError(f"A result of {name} cannot be fitted again by itself.")
    method: Method[Any, Any] = pkgutil.resolve_name(f"factions.methods.{_HOMES[OPTIONS[name]]}")
    return method
