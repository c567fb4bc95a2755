"""GEXF 1.0 to 1.3, with hierarchies flattened and time set aside."""

from xml.etree.ElementTree import Element

from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.io.formats.markup import choice, parse
from factions.io.formats.network import choose_graph
from factions.io.formats.records import Attributes, Records
from factions.io.manifest import KEY
from factions.io.options import Options

_DIRECTIONS = {
    **{kind: kind for kind in ("directed", "undirected", "mutual")},
    **{"dir": "directed", "sim": "undirected", "simple": "undirected", "dou": "mutual", "double": "mutual"},
}


def _declare(graph: Element, owner: str, attributes: Attributes) -> dict[str, str]:
    """The title of each attribute that nodes, or edges, may use."""
    titles = {}
    for group in graph.findall("attributes"):
        for attribute in group.findall("attribute") if group.get("class", "node") == owner else []:
            title = titles[attribute.get("id", "")] = attribute.get("title") or attribute.get("id", "")
            attributes.declare(title, attribute.get("type", "string"), attribute.findtext("default") or None)
    return titles


def _read_values(
    element: Element, own: tuple[str, ...], row: int, titles: dict[str, str], attributes: Attributes
) -> set[str]:
    """Returns the titles that take several values over time."""
    stated: dict[str, str] = {}
    varying = set()
    for group in element.findall("attvalues"):
        for attvalue in group:
            key = attvalue.get("for", attvalue.get("id", ""))  # version 1.0 says id
            title, value = titles.get(key, key), attvalue.get("value", "")
            if value and stated.get(title, value) != value:
                varying.add(title)
            if value:
                stated[title] = value
    for title in own:
        if value := element.get(title, ""):
            if title == "label" and stated.get(title, value) != value:
                attributes.values["label (attribute)"][row] = stated.pop(title)
            stated.setdefault(title, value)
    for title, value in stated.items():
        attributes.values[title][row] = value
    return varying


def read(text: str, name: str, options: Options) -> Rows:
    root, records = parse(text, "gexf", name), Records(name)
    graphs = root.findall("graph")
    if root.findtext("meta/creator") == KEY:
        records.manifest = root.findtext("meta/description")
    graph = graphs[choose_graph([""] * len(graphs), name, options, records.notes)]
    node_titles, edge_titles = _declare(graph, "node", records.nodes), _declare(graph, "edge", records.edges)
    records.edges.kinds.setdefault("weight", "double")
    default = choice(graph, "defaultedgetype", _DIRECTIONS, "undirected", name)
    varying = set()
    for node in graph.iter("node"):
        varying |= _read_values(
            node, ("label", "pid"), records.add_node(node.get("id")), node_titles, records.nodes
        )
    for edge in graph.iter("edge"):
        kind = choice(edge, "type", _DIRECTIONS, default, name)
        row = records.add_edge(edge.get("source"), edge.get("target"), kind)
        changing = _read_values(edge, ("label", "weight", "kind"), row, edge_titles, records.edges)
        for title in changing:
            if title.lower() == ("weight" if options.weight == "auto" else str(options.weight).lower()):
                raise InputError(
                    f"{name}: an edge's '{shown(title)}' changes over time. Export one period, or ignore "
                    "weights (weight=None, --unweighted)."
                )
        varying |= changing
    if n_groups := sum(node.find("nodes") is not None for node in graph.iter("node")):
        records.notes.append(note("nested_nodes", n=n_groups))
    if varying or graph.get("mode") == "dynamic":
        records.notes.append(note("time_set_aside"))
    return records.rows(default != "undirected", options, adds_nodes=True)
