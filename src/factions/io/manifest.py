"""What our own GraphML, GEXF and Excel exports say of themselves, as JSON, because those formats cannot."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.graph.data import GraphData
from factions.graph.ids import as_index
from factions.graph.layers import common_unobserved
from factions.graph.rows import Layer, Rows
from factions.graph.unobserved import Unobserved
from factions.io.numbering import typed_like

KEY = "factions"  # the name of the attribute, or of the hidden sheet, that holds it
_CELL = 16_000  # letters: half of what Excel allows, since an escape can double them


def written(graph: GraphData) -> str:
    def hidden(unobserved: Unobserved) -> list[Any]:
        pairs = [[str(end) for end in pair] for pair in unobserved.pairs]
        return [pairs, list(map(str, unobserved.nodes)), list(map(str, unobserved.senders))]

    own = graph.ids if graph.own_ids is None else graph.own_ids
    sides = [own] if graph.side_of is None else [own[graph.side_of == side] for side in (0, 1)]
    parts = {part.layer: part for part in graph.parts}
    facts = {
        "integer_ids": [ids.inferred_type == "integer" for ids in sides],
        "unobserved": hidden(common_unobserved(graph) if graph.layers else graph.unobserved),
        "layers": [
            [name, parts[at].directed, hidden(parts[at].unobserved)] for at, name in enumerate(graph.layers)
        ],
        "times": graph.times or [],
    }
    return json.dumps(facts, default=str)


def in_cells(graph: GraphData) -> list[str]:
    """In pieces that fit Excel's cells. Brackets keep a piece from being trimmed, or taken for a number."""
    text = written(graph)
    return [f"[{text[start : start + _CELL]}]" for start in range(0, len(text), _CELL)]


def from_cells(cells: Iterable[str]) -> str:
    return "".join(cell[1:-1] for cell in cells)


def _restore_integers(rows: Rows, by_side: list[bool]) -> None:
    sides = rows.sides
    ids = rows.ids if sides is None or sides.own_ids is None else sides.own_ids
    values, side_of = np.array(ids, object), np.zeros(len(ids)) if sides is None else sides.side_of
    for side in np.flatnonzero(by_side if sides else [all(by_side)]):
        values[side_of == side] = typed_like(pd.Index(values[side_of == side]), as_index([0])).tolist()
    if sides is not None and sides.own_ids is not None:
        rows.sides = sides._replace(own_ids=as_index(values.tolist()))
    else:
        rows.ids = as_index(values.tolist())


@dataclass
class Manifest:
    layers: dict[Any, Layer] = field(default_factory=dict)
    times: list[Any] = field(default_factory=list)

    @classmethod
    def restored(cls, rows: Rows) -> "Manifest":
        """Give the rows their typed ids and unobserved pairs. Nodes that were since deleted are passed over."""

        def hidden(texts: list[Any]) -> Unobserved:
            return Unobserved(*texts)._among(rows.ids)._renamed(rows.ids, rows.ids)

        if rows.manifest is None:
            return cls()
        try:
            facts = json.loads(rows.manifest)
            if any(facts["integer_ids"]):
                _restore_integers(rows, facts["integer_ids"])
            rows.unobserved |= hidden(facts["unobserved"])
            layers = {
                name: Layer(name, bool(arcs), False, hidden(gaps)) for name, arcs, gaps in facts["layers"]
            }
            return cls(layers, list(dict.fromkeys(facts["times"])))
        except (ValueError, TypeError, LookupError, RecursionError):
            raise InputError(
                f"{rows.name}: its entry '{KEY}' is damaged. Delete it, or export again."
            ) from None
