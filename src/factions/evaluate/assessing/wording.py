"""The sentences that assessments and rankings share."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from factions.base.words import counted, series, shown
from factions.evaluate.assessing.variables import Variable
from factions.graph.graph import Graph
from factions.graph.layers import pooling
from factions.graph.observed import observe

_MOST_NAMED, _MOST_EFFECTS = 6, 6  # so that a summary fits on a screen
_SORTS = {"all": "", "agreeing": "like-weighted "}
REFERENCES = {
    "Besag & Clifford 1991": "Besag, J. & Clifford, P. (1991). Sequential Monte Carlo p-values. Biometrika 78, "
    "301-304.",
    "Freedman & Lane 1983": "Freedman, D. & Lane, D. (1983). A nonstochastic interpretation of reported "
    "significance levels. Journal of Business & Economic Statistics 1, 292-298.",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal "
    "of Statistics 6, 65-70.",
}


def quoted(names: Sequence[Any]) -> str:
    parts = [f"'{shown(name, 200)}'" for name in names]
    if len(parts) > _MOST_NAMED:
        parts[_MOST_NAMED - 1 :] = [f"{len(parts) - _MOST_NAMED + 1:,} more"]
    return series(parts)


def effect_lines(
    effects: pd.DataFrame, sentence: Callable[[str, float, float], str], one_sided: bool
) -> list[str]:
    """`sentence` takes the name of a sort of tie, what was observed, and what chance gives."""
    lines = []
    for row in effects.head(_MOST_EFFECTS).to_dict("records"):
        noun = _SORTS.get(row["ties"], f"{row['ties']} ") + (
            "pairs that share a partner" if one_sided else "ties"
        )
        noun += f" in '{shown(row['layer'])}'" if "layer" in row else ""
        lines.append(sentence(noun, row["observed"], row["by_chance"]))
    return lines + ["The other layers are in .effects, and in --json."] * (len(effects) > _MOST_EFFECTS)


def method_of(variable: Variable, by_evidence: bool, alike_in: str, most: int) -> str:
    """For the methods paragraph."""
    stopping = f"up to {most:,} times, stopping once 20 did as well (Besag & Clifford 1991)"
    if by_evidence:
        return (
            f"In a permutation test, labels were shuffled among {alike_in}, {stopping}. The statistic was the "
            "description length of the ties under a degree-corrected block model."
        )
    values, statistic = (
        ("a cosine series of the smoothed ranks", "the closeness in rank of tied nodes")
        if variable.is_number
        else (
            "the groups' indicators",
            "the excess of ties within groups, or of any block pattern if that was larger",
        )
    )
    return (
        f"In a permutation test, the residuals of {values} were shuffled among {alike_in} (Freedman & Lane 1983), "
        f"{stopping}. The statistic was {statistic}, over its standard error."
    )


def network_lines(graph: Graph) -> list[str]:
    """Says how the ties were read: a survey read without its direction gives other figures."""
    data = observe(graph)
    silent = int((data.receives & ~data.sends).sum())
    ties = counted(data.n_edges, "directed tie" if graph.directed else "undirected tie")
    unknown = f"; those from {counted(silent, 'non-respondent')} are unknown" if silent else ""
    return [f"The network has {ties}{unknown}.", *pooling(graph, keeps_layers=True)]
