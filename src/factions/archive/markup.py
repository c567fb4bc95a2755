"""GraphML and GEXF 1.2. Whole batches of elements are joined as columns of text, with no tree in memory."""

import json
import re
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.archive.adapters import Listing, listing, node_values
from factions.archive.cells import as_text, batches, beside, cells, joined, require_distinct, write_text
from factions.base.arrays import offsets
from factions.fitting.overlapping import OverlappingResult
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.ids import as_index
from factions.io import manifest

MOST_COMMUNITY_COLUMNS = 32
# A parser would turn a bare tab or line break in an attribute into a space.
_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\t": "&#9;",
    "\n": "&#10;",
    "\r": "&#13;",
}
_ILLEGAL = "[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\ufffe\uffff]"  # in XML 1.0, even as a reference
# Gephi, Cytoscape, igraph or networkx gives each of these names a meaning of its own.
_NODE_WORDS = ("id", "timeset", "suid", "shared name", "selected", "node_for_adding")
_EDGE_WORDS = ("id", "timeset", "suid", "source", "target", "key", "networkx_key", "u_for_edge", "v_for_edge")
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def _escaped(column: pd.Series) -> pa.Array:
    text = as_text(column)
    if _kind(column) == "boolean":
        return pc.utf8_lower(text)
    if (
        column.dtype.kind == "f" and np.isinf(column).any()
    ):  # the one spelling that Java, C and Python all read
        return pc.replace_substring(text, "inf", "Infinity")
    if column.dtype.kind in "iuf":
        return text
    illegal = text.filter(pc.match_substring_regex(text, _ILLEGAL)).to_pylist()
    for letter in set(re.findall(_ILLEGAL, "".join(illegal))):
        text = pc.replace_substring(text, letter, repr(letter)[1:-1])
    if pc.any(pc.match_substring_regex(text, f"[{''.join(_ENTITIES)}]")).as_py():
        for letter, entity in _ENTITIES.items():
            text = pc.replace_substring(text, letter, entity)
    return text


def _kind(column: pd.Series) -> str:
    """A type that both formats have."""
    if column.dtype.kind in "iu" and not (column > 2**63 - 1).any():
        return "int" if column.between(-(2**31), 2**31 - 1).all() else "long"
    return {"b": "boolean", "f": "double"}.get(column.dtype.kind, "string")


def _simplest(column: pd.Series) -> pd.Series:
    """Numbers or flags with gaps often arrive as objects."""
    if (
        isinstance(column.dtype, pd.CategoricalDtype)
        and column.cat.categories.dtype.kind in "iuf"
        and not column.hasnans
    ):
        return column.astype(column.cat.categories.dtype)
    kind = pd.api.types.infer_dtype(column) if column.dtype == object else None
    if kind == "floating":
        return column.astype("Float64")
    return column.convert_dtypes() if kind in ("integer", "boolean") else column


class _Attribute(NamedTuple):
    key: str
    title: str
    kind: str
    text: Callable[[slice], pa.Array]
    default: str


def _attributes(table: pd.DataFrame, prefix: str) -> list[_Attribute]:
    titles = _escaped(pd.Series(list(table), dtype=object)).to_pylist()
    found = []
    for number, (title, (_, column)) in enumerate(zip(titles, table.items(), strict=True)):
        column, default = _simplest(column), ""
        if isinstance(column.dtype, pd.SparseDtype):  # zeros are left to the default
            default, text = "<default>0.0</default>", cells(column, _escaped_unless_zero)
        else:
            text = cells(column, _escaped)
        found.append(_Attribute(f"{prefix}{number}", title, _kind(column), text, default))
    return found


def _escaped_unless_zero(column: pd.Series) -> pa.Array:
    return _escaped(column.sparse.to_dense().replace(0.0, np.nan))


def _values(attributes: list[_Attribute], rows: slice, opening: str, closing: str) -> list[pa.Array]:
    """An element for each value. A missing value has none."""
    return [
        joined(opening.format(entry.key), entry.text(rows), closing).fill_null("") for entry in attributes
    ]


def _memberships(result: Result) -> pd.DataFrame:
    members, n_nodes, names = result._members, result.graph.n_nodes, result.names
    strongest, is_strongest = np.zeros(n_nodes), members.community == result._strongest[members.node]
    strongest[members.node[is_strongest]] = members.value[is_strongest]
    bounds = offsets(np.bincount(members.node, minlength=n_nodes))

    def as_lists(text: pa.Array) -> pd.Series:
        lists = pa.LargeListArray.from_arrays(bounds, text)
        return joined("[", pc.binary_join(lists, pa.scalar(", ", text.type)), "]").to_pandas()

    quoted = pa.array(
        [json.dumps(name, default=str, ensure_ascii=False) for name in names], pa.large_string()
    )
    columns = {
        "community": pd.Series(as_index([*names, -1]).take(result._strongest)),
        "membership": strongest,
        "communities": as_lists(quoted.take(members.community)),
        "memberships": as_lists(as_text(pd.Series(members.value))),
    }
    table = pd.DataFrame(columns)
    if isinstance(result, OverlappingResult):  # viewers can filter and size by a number, but not by a list
        table["n_communities"] = np.diff(bounds)
    if not 0 < result.k <= MOST_COMMUNITY_COLUMNS:
        return table
    shares = {}
    for number in range(result.k):
        own = members.community == number
        dense = np.bincount(members.node[own], members.value[own], n_nodes)
        shares[number] = pd.arrays.SparseArray(dense, fill_value=0.0)
    return beside(table, pd.DataFrame(shares).set_axis([f"membership_{name}" for name in names], axis=1))


def _node_table(graph: Graph, result: Result | None) -> pd.DataFrame:
    """Cytoscape shows `name`, and Gephi `label`: the user's own, where a node has one."""
    users, name = node_values(graph), as_text(pd.Series(graph.ids))
    label = name
    if given := [title for title in users if str(title).casefold() == "label"]:
        label, users = pc.coalesce(as_text(users[given[0]]), name), users.drop(columns=given[0])
    table = pd.DataFrame({"label": label.to_pandas(), "name": name.to_pandas()})
    return beside(beside(table, None if result is None else _memberships(result)), users, _NODE_WORDS)


def _parts(graph: Graph, result: Result | None) -> tuple[pa.Array, pd.DataFrame, Listing]:
    nodes = _node_table(graph, result)
    ids = _escaped(nodes["name"])
    require_distinct(graph.ids, ids)
    ties = listing(graph)
    return ids, nodes, ties._replace(values=beside(ties.values.iloc[:, :0], ties.values, _EDGE_WORDS))


def _manifest(graph: Graph) -> str:
    return str(_escaped(pd.Series([manifest.written(graph)]))[0])


def _ends(ties: Listing, ids: pa.Array, rows: slice) -> list[pa.Array | str]:
    return [' source="', ids.take(ties.sources[rows]), '" target="', ids.take(ties.targets[rows]), '"']


def write_graphml(stream: BinaryIO, graph: Graph, result: Result | None = None) -> None:
    ids, nodes, ties = _parts(graph, result)
    edges = ties.values
    of_nodes, of_edges = _attributes(nodes, "v"), _attributes(edges, "e")
    # Gephi looks for these two by their keys.
    of_nodes[0] = of_nodes[0]._replace(key="label")
    if graph.weighted:
        of_edges[0] = of_edges[0]._replace(key="weight")
    keys = "".join(
        f'<key id="{key}" for="{owner}" attr.name="{title}" attr.type="{kind}">{default}</key>\n'
        for owner, attributes in (("node", of_nodes), ("edge", of_edges))
        for key, title, kind, _, default in attributes
    )
    keys += f'<key id="{manifest.KEY}" for="graph" attr.name="{manifest.KEY}" attr.type="string"/>\n'
    root = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    direction = "directed" if graph.directed else "undirected"
    stream.write(f'{_DECLARATION}{root}\n{keys}<graph id="G" edgedefault="{direction}">\n'.encode())
    stream.write(f'<data key="{manifest.KEY}">{_manifest(graph)}</data>\n'.encode())
    data = '<data key="{}">', "</data>"
    for rows in batches(nodes):
        write_text(
            stream, joined('<node id="', ids[rows], '">', *_values(of_nodes, rows, *data), "</node>\n")
        )
    for rows in batches(edges):
        write_text(
            stream,
            joined("<edge", *_ends(ties, ids, rows), ">", *_values(of_edges, rows, *data), "</edge>\n"),
        )
    stream.write(b"</graph>\n</graphml>\n")


def write_gexf(stream: BinaryIO, graph: Graph, result: Result | None = None) -> None:
    def attvalues(attributes: list[_Attribute], rows: slice) -> list[pa.Array | str]:
        values = _values(attributes, rows, '<attvalue for="{}" value="', '"/>')
        return ["<attvalues>", *values, "</attvalues>"] if values else []

    ids, nodes, ties = _parts(graph, result)
    edges = ties.values
    (label, *of_nodes), of_edges = _attributes(nodes, "v"), _attributes(edges, "e")
    weight = of_edges.pop(0) if graph.weighted else None
    root = '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">'
    root += f"\n<meta><creator>{manifest.KEY}</creator><description>{_manifest(graph)}</description></meta>"
    direction = "directed" if graph.directed else "undirected"
    stream.write(f'{_DECLARATION}{root}\n<graph mode="static" defaultedgetype="{direction}">\n'.encode())
    for owner, attributes in (("node", of_nodes), ("edge", of_edges)):
        declared = "".join(
            f'<attribute id="{key}" title="{title}" type="{"integer" if kind == "int" else kind}">'
            f"{default}</attribute>\n"
            for key, title, kind, _, default in attributes
        )
        if declared:
            stream.write(f'<attributes class="{owner}" mode="static">\n{declared}</attributes>\n'.encode())
    stream.write(b"<nodes>\n")
    for rows in batches(nodes):
        opening = '<node id="', ids[rows], '" label="', label.text(rows), '">'
        write_text(stream, joined(*opening, *attvalues(of_nodes, rows), "</node>\n"))
    stream.write(b"</nodes>\n<edges>\n")
    for rows in batches(edges):
        parts = [
            '<edge id="',
            as_text(pd.Series(np.arange(rows.start, rows.stop))),
            '"',
            *_ends(ties, ids, rows),
        ]
        parts += [] if weight is None else [joined(' weight="', weight.text(rows), '"').fill_null("")]
        write_text(stream, joined(*parts, ">", *attvalues(of_edges, rows), "</edge>\n"))
    stream.write(b"</edges>\n</graph>\n</gexf>\n")
