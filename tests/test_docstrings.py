"""Everything public has a numpydoc docstring. Its examples run with those of the manual."""

import dataclasses
import functools
import inspect
import re
import typing

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import factions as fx
from factions.base.showing import FigureKind
from factions.display.figures import KINDS

OPTIONAL = {
    "ES01",  # an extended summary: one line often says it all
    "SA01",  # See Also: the manual links the topics
    "GL01",  # a line break before the summary: PEP 257 allows either
}
OPTIONAL_FOR_PROPERTIES = {"EX01", "RT01"}  # the summary gives the type and the meaning
OPTIONAL_FOR_DATACLASSES = {"PR01"}  # their fields, which may be under Attributes, have a test of their own


def is_property(value):
    return isinstance(value, property | functools.cached_property)


def public_objects():
    """By dotted name. An inherited member is listed once."""
    found = {}
    for module in (fx, fx.models):
        for name in module.__all__:
            if inspect.ismodule(value := getattr(module, name)):
                continue
            found.setdefault(value, f"{module.__name__}.{name}")
            for base in value.__mro__ if inspect.isclass(value) else ():
                for member in vars(base) if base.__module__.startswith("factions.") else ():
                    entry = inspect.getattr_static(value, member)
                    if not member.startswith("_") and (is_property(entry) or inspect.isroutine(entry)):
                        found.setdefault(entry, f"{module.__name__}.{name}.{member}")
    return {name: value for value, name in found.items()}


PUBLIC = public_objects()
DATACLASSES = [name for name, value in PUBLIC.items() if dataclasses.is_dataclass(value)]


def test_the_walk_reaches_every_kind_of_member():
    reached = set(PUBLIC.values())
    assert {
        fx.load,
        fx.Prior,
        fx.Result.plot,
        fx.Result.k,
        fx.Result.labels,
        fx.models.Model.sample,
    } <= reached


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_is_complete(name):
    optional = OPTIONAL | (OPTIONAL_FOR_PROPERTIES if is_property(PUBLIC[name]) else set())
    optional |= OPTIONAL_FOR_DATACLASSES if name in DATACLASSES else set()
    optional |= {"PR01"} if "It is not made directly" in PUBLIC[name].__doc__ else set()
    assert [error for error in validate(name)["errors"] if error[0] not in optional] == []
    assert re.findall(r"\$\w+", PUBLIC[name].__doc__) == []


@pytest.mark.parametrize("name", DATACLASSES)
def test_fields_are_described(name):
    kind = PUBLIC[name]
    sections = NumpyDocString(inspect.getdoc(kind))
    entries = [
        entry for entry in sections["Parameters"] + sections["Attributes"] if entry.type and entry.desc
    ]
    described = {field for entry in entries for field in entry.name.split(", ")}
    fields = {field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")}
    assert fields - described == set()
    assert described - fields - set(dir(kind)) == set()


def test_the_type_of_figure_kinds_lists_them_all():
    assert set(typing.get_args(FigureKind)) == set(KINDS)
