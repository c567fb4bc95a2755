"""GraphML, with nested graphs flattened and yEd's labels."""

from xml.etree.ElementTree import Element

from factions.base.errors import InputError
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.io.formats.markup import choice, local_name, parse
from factions.io.formats.network import choose_graph
from factions.io.formats.records import Attributes, Records
from factions.io.manifest import KEY
from factions.io.options import Options

_DEFAULTS = {"directed": "directed", "undirected": "undirected"}
_FLAGS = {"true": "directed", "1": "directed", "false": "undirected", "0": "undirected"}


def _declare(root: Element, owner: str, attributes: Attributes) -> dict[str, str]:
    """The title of each key that nodes, or edges, may use."""
    titles = {}
    for key in root.findall("key"):
        if key.get("for", "all") in (owner, "all") and "yfiles.type" not in key.attrib:
            title = titles[key.get("id", "")] = key.get("attr.name") or key.get("id", "")
            attributes.declare(title, key.get("attr.type", "string"), key.findtext("default") or None)
    return titles


def _read_data(element: Element, row: int, titles: dict[str, str], attributes: Attributes) -> None:
    for data in element.findall("data"):
        if len(data):
            drawn = (part.text for part in data.iter() if local_name(part) in ("NodeLabel", "EdgeLabel"))
            if label := next((text for text in drawn if text and text.strip()), None):
                attributes.values["label"].setdefault(row, label)
        elif data.text and data.text.strip():
            key = data.get("key", "")
            attributes.values[titles.get(key, key)][row] = data.text


def read(text: str, name: str, options: Options) -> Rows:
    root, records = parse(text, "graphml", name), Records(name)
    node_titles, edge_titles = _declare(root, "node", records.nodes), _declare(root, "edge", records.edges)
    graphs = root.findall("graph")
    top = graphs[choose_graph([graph.get("id", "") for graph in graphs], name, options, records.notes)]
    records.manifest = top.findtext(f"data[@key='{KEY}']")
    direction = choice(top, "edgedefault", _DEFAULTS, "undirected", name)
    pending, n_nested = [(top, direction)], 0
    while pending:
        graph, inherited = pending.pop()
        default = choice(graph, "edgedefault", _DEFAULTS, inherited, name)
        for element in graph:
            if element.tag == "node":
                _read_data(element, records.add_node(element.get("id")), node_titles, records.nodes)
            elif element.tag == "edge":
                kind = choice(element, "directed", _FLAGS, default, name)
                row = records.add_edge(element.get("source"), element.get("target"), kind)
                _read_data(element, row, edge_titles, records.edges)
            elif element.tag == "hyperedge":
                raise InputError(
                    f"{name} has hyperedges, which join more than a pair. Make each a node tied to its members."
                )
            elif element.tag == "locator":
                raise InputError(f"{name} points to a graph kept elsewhere. Export it as one file.")
            for nested in element.findall("graph"):
                pending.append((nested, default))
                n_nested += 1
    if n_nested:
        records.notes.append(note("nested_graphs", n=n_nested))
    return records.rows(direction == "directed", options, adds_nodes=True)
