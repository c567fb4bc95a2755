"""Whatever can be said in Python can be said in the shell, or there is a reason why not."""

import inspect

import pytest

import factions as fx
from factions.cli import main

PLANTED = {f"planted_{name}": name for name in ("sbm", "mmsb", "agm", "bigclam", "waves")} | {
    "planted_partition": "sbm"
}
FUNCTIONS = {name: getattr(fx, name) for name in fx.__all__ if inspect.isfunction(getattr(fx, name))}
FUNCTIONS |= {name: getattr(fx.models, name) for name in PLANTED}
SUBCOMMANDS = {"read": "info", "example": "info"}
# The shell's own name for a parameter.
RENAMED = {"g": "file", "r": "file", "data": "file", "path": "file", "found": "file", "name": "example"}
REASONS = {}


def command_for(name):
    if name in PLANTED:
        return main.commands["generate"].commands[PLANTED[name]]
    return main.commands[SUBCOMMANDS.get(name, name.replace("_", "-"))]


def missing_in_the_shell(name):
    offered = {parameter.name for parameter in command_for(name).params}
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    return {parameter for parameter in parameters if RENAMED.get(parameter, parameter) not in offered}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_option_has_a_counterpart_or_a_reason(name):
    assert missing_in_the_shell(name) == set(REASONS.get(name, ()))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_both_interfaces_have_the_same_defaults(name):
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    for option in command_for(name).params:
        default = option.to_info_dict()["default"]
        if option.name in parameters and default is not None:
            assert parameters[option.name].default in (default, inspect.Parameter.empty), option.name


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_shared_options_have_one_default_in_every_function():
    shared = (
        "seed",
        "restarts",
        "workers",
        "executor",
        "progress",
        "start",
        "prior",
        "unobserved",
        "time_limit",
    )
    for function in FUNCTIONS.values():
        for name, parameter in inspect.signature(function).parameters.items():
            if name in shared:
                assert (parameter.default, parameter.kind) == (
                    0 if name == "seed" else None,
                    parameter.KEYWORD_ONLY,
                )
