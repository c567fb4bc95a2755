"""The Trivial Graph Format: a node and its label on each line, a line with #, then the edges likewise."""

import re

from factions.base.errors import InputError
from factions.graph.rows import Rows
from factions.io.formats.network import DAMAGED
from factions.io.formats.records import Records
from factions.io.options import Options

_DIVIDE = re.compile(r"\n#[ \t]*\n")


def _sections(text: str) -> tuple[list[list[str]], list[list[str]]]:
    nodes, edges, *_ = *_DIVIDE.split(text, maxsplit=1), ""
    return (
        [line.split(None, 1) for line in nodes.split("\n") if line.strip()],
        [line.split(None, 2) for line in edges.split("\n") if line.strip()],
    )


def is_tgf(text: str) -> bool:
    """A bare # may also be a comment in an edge list, whose ids would then repeat above it, or be new below."""
    if text[:100].lstrip()[:1] in "#%" or "#" not in text or not _DIVIDE.search(text):
        return False
    nodes, edges = _sections(text)
    ids = {node[0] for node in nodes}
    return (
        bool(edges)
        and len(ids) == len(nodes)
        and all(len(edge) > 1 and ids.issuperset(edge[:2]) for edge in edges)
        and not all(node[-1] in ids and len(node) > 1 for node in nodes)
    )


def read(text: str, name: str, options: Options) -> Rows:
    records, (nodes, edges) = Records(name), _sections(text)
    if not edges or min(map(len, edges)) < 2:
        raise InputError(f"{name} needs its nodes, a line with #, and then two ids on each line. {DAMAGED}")
    for id_, *label in nodes:
        row = records.add_node(id_)
        records.nodes.values["label"].update({row: label[0].strip()} if label else {})
    for source, target, *label in edges:
        row = records.add_edge(source, target, "undirected")
        if label:
            records.edges.values["label"][row] = label[0].strip()
    return records.rows(False, options, adds_nodes=False)
