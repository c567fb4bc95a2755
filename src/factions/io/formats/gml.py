"""GML. networkx refuses repeated edges, repeated labels and text that is not ASCII."""

import re
from collections.abc import Iterator
from typing import Any

from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.rows import Rows
from factions.io.formats.network import DAMAGED, choose_graph
from factions.io.formats.records import Attributes, Records, unescape
from factions.io.options import Options

_GAP = r"(?:\s+|#.*)*+"
_STEP = re.compile(rf'{_GAP}(?:([^\W\d][\w.-]{{0,253}}+){_GAP}("[^"]*"|\[|[^\s\[\]"]+)|(\])|(\S)|\Z)')
_DRAWING = {"graphics", "LabelGraphics", "edgeAnchor"}
_DEEPEST = 3
_LIST_MARK = '"_networkx_list_start"'

Pairs = list[tuple[str, Any]]  # a value is a word, a quoted string or more pairs


def _parse(text: str, name: str) -> Pairs:
    current: Pairs = []
    enclosing = []
    for step in _STEP.finditer(text):
        key, value, closing, stray = step.groups()
        if value == "[":
            enclosing.append(current)
            current = []
            enclosing[-1].append((key, current))
        elif key:
            current.append((key, value))
        elif closing and enclosing:
            current = enclosing.pop()
        elif closing or stray:
            line = text.count("\n", 0, step.end()) + 1
            found = text[step.end() - 1 : step.end() + 30].partition("\n")[0]
            raise InputError(
                f"{name}, line {line:,}: expected a key and a value, not '{shown(found)}'. {DAMAGED}"
            )
    if enclosing:
        raise InputError(f"{name} ends before its last ']'. {DAMAGED}")
    return current


def _text(value: str) -> str:
    return unescape(value[1:-1]) if value[0] == '"' else value


def _flattened(pairs: Pairs, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    for key, value in pairs:
        if isinstance(value, str):
            if value != _LIST_MARK:
                yield prefix + key, value
        elif depth < _DEEPEST and key not in _DRAWING:
            yield from _flattened(value, f"{prefix}{key}.", depth + 1)


def _fields(pairs: Pairs) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for key, value in _flattened(pairs):
        fields.setdefault(key, []).append(value)
    return fields


def _take(fields: dict[str, list[str]], key: str, name: str) -> str | None:
    values = fields.pop(key, [])
    if len(values) > 1:
        raise InputError(f"{name}: one list has both '{key} {shown(values[0])}' and another {key}. {DAMAGED}")
    return _text(values[0]) if values else None


def _direction(fields: dict[str, list[str]], default: str, name: str) -> str:
    flag = _take(fields, "directed", name)
    if flag is not None and flag.lower() not in ("0", "1", "false", "true"):
        raise InputError(f"{name}: directed is '{shown(flag)}'. Make it 0 or 1.")
    return default if flag is None else "directed" if flag.lower() in ("1", "true") else "undirected"


def _store(fields: dict[str, list[str]], row: int, attributes: Attributes) -> None:
    for key, values in fields.items():
        attributes.values[key][row] = "|".join(map(_text, values))
        if values[0][0] == '"' and values[0] != '""':
            attributes.kinds[key] = "string"
        else:
            attributes.kinds.setdefault(key, "long")


def _settings(graph: Pairs) -> Pairs:
    return [(key, value) for key, value in graph if isinstance(value, str)]


def _title(graph: Pairs) -> str:
    return next((_text(value) for key, value in _settings(graph) if key in ("label", "name")), "")


def read(text: str, name: str, options: Options) -> Rows:
    top, records = _parse(text, name), Records(name)
    graphs = [value for key, value in top if key.lower() == "graph" and isinstance(value, list)]
    if any(key in ("node", "edge") for key, _ in top):
        raise InputError(f"{name} has a node or an edge outside its graph. {DAMAGED}")
    graph = graphs[choose_graph(list(map(_title, graphs)), name, options, records.notes)]
    default = _direction(_fields(_settings(graph)), "undirected", name)
    for key, pairs in graph:
        if key not in ("node", "edge"):
            continue
        if isinstance(pairs, str):
            raise InputError(f"{name}: expected '[' after {key}, not '{shown(pairs)}'. {DAMAGED}")
        fields = _fields(pairs)
        if key == "node":
            id_ = _take(fields, "id", name) or f"unnamed{len(records.ids) + 1}"  # an isolated node needs none
            _store(fields, records.add_node(id_), records.nodes)
        else:
            source, target = _take(fields, "source", name), _take(fields, "target", name)
            fields.pop("id", None)
            _store(fields, records.add_edge(source, target, _direction(fields, default, name)), records.edges)
    weight = "value" if records.edges.kinds.get("value") == "long" else None
    return records.rows(default == "directed", options, adds_nodes=False, weight=weight)
