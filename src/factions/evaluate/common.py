"""What the questions share: the methods by name, checks on results, and tables as text."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from factions.base.errors import InputError
from factions.fitting.fitted import FittedResult
from factions.fitting.result import Result
from factions.methods.affiliation.fit import agm, bigclam
from factions.methods.girvan_newman.fit import girvan_newman
from factions.methods.mmsb.fit import mmsb
from factions.methods.sbm.fit import sbm

METHODS: dict[str, Callable[..., Any]] = {
    method.__name__: method for method in (girvan_newman, sbm, mmsb, agm, bigclam)
}


def as_result(value: Any, question: str) -> Result:
    if not isinstance(value, Result):
        raise InputError(
            f"{question} takes a result, such as fx.sbm(g) or fx.load(path), not a {type(value).__name__}."
        )
    return value


def as_fitted(value: Any, question: str) -> FittedResult:
    result = as_result(value, question)
    if not isinstance(result, FittedResult):
        raise InputError(
            f"{question} needs a model, and a Girvan-Newman result has no model. Fit sbm, mmsb, agm or bigclam."
        )
    return result


def table_lines(table: pd.DataFrame) -> list[str]:
    def figure(value: float) -> str:
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3g}"

    return ["  " + line for line in table.to_string(index=False, float_format=figure).split("\n")]
