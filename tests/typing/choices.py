"""Misspelt choices. Never run: strict mypy fails on an ignore comment that silences nothing."""

import factions as fx


def misspell_choices(graph: fx.Graph) -> bool:
    result = fx.sbm(graph, structure="assortative")
    result.plot("blocks")
    fx.sbm(graph, structure="asortative")  # type: ignore[arg-type]
    fx.compare(graph, criterion="aic")  # type: ignore[arg-type]
    fx.Prior(pattern="asortative")  # type: ignore[arg-type]
    result.plot("block")  # type: ignore[arg-type]
    return result.pattern == "asortative"  # type: ignore[comparison-overlap]
