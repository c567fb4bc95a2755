"""The effects of the given attributes, and the model behind them, in words."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from factions.base.words import counted, series, shown
from factions.blockmodel.given.effects import LEVEL
from factions.fitting import references
from factions.fitting.fitted import FittedResult
from factions.fitting.posterior import sampled
from factions.graph.attributes import Attributes

REFERENCES = {
    **FittedResult._references,
    **sampled.REFERENCES,
    **references.ASSORTATIVE,
    "Zou 2004": "Zou, G. (2004). A modified Poisson regression approach to prospective studies with binary data. "
    "American Journal of Epidemiology, 159(7), 702-706.",
}
COLUMNS = "attribute", "outcome", "term", "step", "effect", "low", "high"
_FIRST_LINES, _MOST_LINES = 3, 12  # so that the answer is short, and a summary fits on a screen


def _figure(value: float, digits: int) -> str:
    if not 1e-4 <= value < 1e6:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(value)), 0)}f}"


def _sentence(row: dict[str, Any]) -> str:
    name, within = shown(row["attribute"]), f" in {shown(row['relation'])}" if "relation" in row else ""
    if math.isnan(row["effect"]):
        what = f"{row['outcome']}s{within}"
        return f"the effect of {name} on {what} cannot be told from that of busy nodes, groups or other attributes"
    figures = row["effect"], row["low"], row["high"]
    is_close = row["high"] < 1.1 * row["low"] or any(1 <= value < 1.15 for value in figures)
    digits = 3 if is_close else 2
    effect, low, high = (_figure(value, digits) for value in figures)
    cause = (
        f"having the same {name}"
        if row["term"] == "same"
        else f"each difference of {row['step']:,g} in {name}"
    )
    change = f"makes a {row['outcome']}{within} {effect} times as likely"
    if row["outcome"].endswith("weight"):
        change = f"gives a pair {effect} times the {row['outcome']}{within}"
    return (
        f"{cause} {change} ({low} to {high}){', which could be no effect' * (row['low'] <= 1 <= row['high'])}"
    )


def _sentences(effects: pd.DataFrame) -> list[str]:
    return [
        _sentence({str(name): value for name, value in row.items()}) for row in effects.to_dict("records")
    ]


def _lines(effects: pd.DataFrame) -> list[str]:
    return [f"{text[0].upper()}{text[1:]}." for text in _sentences(effects)]


def first_effect_lines(effects: pd.DataFrame, has_groups: bool) -> list[str]:
    beside = ["how many ties each node has"] + ["the groups"] * has_groups
    beside += ["the other attributes"] * (effects["attribute"].nunique() > 1)
    return [
        *_lines(effects.iloc[:_FIRST_LINES]),
        f"Effects allow for {series(beside)}. In brackets is the likely range (a {LEVEL:.0%} interval).",
    ]


def other_effect_lines(effects: pd.DataFrame) -> list[str]:
    return [*_lines(effects.iloc[_FIRST_LINES:_MOST_LINES]), "All the effects are in .effects, or --effects."]


def missing_lines(given: Attributes) -> list[str]:
    return [
        f"'{shown(entry.name)}' is missing for {counted(count, 'node')}. Their ties stood in for it."
        for entry in given
        if (count := int((~entry.known).sum()))
    ]


def model_account(given: Attributes, structure: str, stratified: bool) -> Iterator[str]:
    form = (
        "an assortative structure (Zhang & Peixoto 2020)"
        if structure == "assortative"
        else "a free block matrix"
    )
    parts = [
        f"their difference in {shown(entry.name)}"
        if entry.kind == "quantity"
        else f"their categories of {shown(entry.name)}"
        for entry in given
    ]
    yield (
        f"We fitted a block model with degree correction (Karrer & Newman 2011) and {form}, in which the rate of a "
        f"pair of nodes was multiplied by a factor learned from {series(parts)}."
    )
    if stratified:
        yield "The groups had separate rates among the pairs that this factor favoured and among the rest."
    if any(not entry.known.all() for entry in given):
        yield "For the groups, a missing value was imputed from the node's ties; for the effects, it was left missing."


def effect_account(effects: pd.DataFrame) -> Iterator[str]:
    yield (
        "Effects were estimated by a log-linear regression over pairs, with a term for each node and each block, "
        f"and {LEVEL:.0%} intervals from a sandwich estimate of variance (Zou 2004) that took the groups as known."
    )
    yield f"In it, {'; '.join(_sentences(effects))}."
