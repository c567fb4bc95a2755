"""Misspelt choices. Never run: strict mypy fails on an ignore comment that silences nothing."""

from typing import assert_type

import factions as fx


def misspell_choices(graph: fx.Graph) -> bool:
    result = fx.sbm(graph, structure="assortative")
    result.plot("blocks")
    fx.sbm(graph, structure="asortative")  # type: ignore[call-overload]
    fx.compare(graph, criterion="aic")  # type: ignore[arg-type]
    fx.Prior(pattern="asortative")  # type: ignore[arg-type]
    result.plot("block")  # type: ignore[arg-type]
    return result.pattern == "asortative"  # type: ignore[comparison-overlap]


def given_decides_the_result(graph: fx.Graph) -> None:
    assert_type(fx.communities(graph), fx.CommunitiesResult)
    assert_type(fx.communities(graph, given="office"), fx.GivenResult)
    assert_type(fx.sbm(graph, 2, given=["office", "age"], seed=1), fx.GivenResult)
