"""What the questions share: the methods with a model, checks on results, and tables as text."""

from typing import Any

import pandas as pd

from factions.base.errors import InputError
from factions.base.words import listed
from factions.fitting.fitted import FittedResult
from factions.fitting.options import FitOptions
from factions.fitting.result import Result
from factions.methods.registry import OPTIONS

MODELS = {name: options for name, options in OPTIONS.items() if issubclass(options, FitOptions)}


def as_result(value: Any, question: str) -> Result:
    if not isinstance(value, Result):
        raise InputError(
            f"{question} takes a result, from a method or from fx.load(path), not a {type(value).__name__}."
        )
    return value


def as_fitted(value: Any, question: str) -> FittedResult:
    result = as_result(value, question)
    if not isinstance(result, FittedResult):
        raise InputError(
            f"{question} needs a model, and a {result.options.title} result has no model. Fit one of: {listed(MODELS)}."
        )
    return result


def table_lines(table: pd.DataFrame) -> list[str]:
    def figure(value: float) -> str:  # three significant digits, and never an exponent for a large value
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3g}"

    words = {name: table[name].map({True: "yes", False: "no"}) for name in table.select_dtypes(bool)}
    table = table.assign(**words).rename(columns=lambda name: str(name).replace("_", " "))
    return ["  " + line for line in table.to_string(index=False, float_format=figure).split("\n")]
