"""METIS: the counts of nodes and edges, and then on line i the neighbours of node i."""

import re

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.graph.rows import Rows
from factions.io.formats.cells import cell_ties, check_count, is_symmetric
from factions.io.formats.network import DAMAGED, Nodes, check_declared, network_rows, serial_ids
from factions.io.formats.scanning import Words, spans
from factions.io.options import Options

_HEADER = re.compile(
    r"(?:%.*\n)*+[ \t]*(\d{1,9})[ \t]+(\d{1,12})(?:[ \t]+([01]{1,3})(?:[ \t]+(\d{1,3}))?)?[ \t]*\n"
)


def _cells(text: str, name: str) -> tuple[int, Ints, Ints, Floats | None]:
    if not (header := _HEADER.match(text)):
        raise InputError(f"{name} needs a first line with its counts of nodes and edges. {DAMAGED}")
    n_nodes, n_edges, flags = int(header[1]), int(header[2]), (header[3] or "").zfill(3)
    check_declared(n_nodes, name)
    # The flags say whether a line begins with the node's size, and its weights, and whether edges have weights.
    n_leading, step = int(flags[0]) + int(flags[1]) * int(header[4] or 1), 1 + int(flags[2])
    words = Words(re.sub(r"(?m)^%.*\n", "", text[header.end() :]), name, header[0].count("\n") + 1)
    nodes, counts = words.line_numbers - header[0].count("\n") - 1, words.counts - n_leading
    words.refuse_lines(
        np.flatnonzero((counts < 0) | (counts % step > 0) | (nodes >= n_nodes)), "a node's neighbours"
    )
    check_count(int(counts.sum()) // step, 2 * n_edges, "neighbours", name)
    at = spans(words.starts[:-1] + n_leading, counts)[::step]
    cells = (
        np.repeat(nodes, counts // step),
        words.nodes(at, n_nodes),
        words.values(at + 1) if step > 1 else None,
    )
    if not is_symmetric(*cells):
        raise InputError(f"{name} lists an edge at only one of its ends. {DAMAGED}")
    return n_nodes, *cells


def is_metis(text: str) -> bool:
    """An edge list begins with two numbers too, but they do not add up."""
    if (
        not (header := _HEADER.match(text))
        or not 4 * int(header[2]) <= len(text) <= 64 * (int(header[1]) + int(header[2])) + header.end()
    ):
        return False
    n_nodes, sample = int(header[1]), text[header.end() : header.end() + 10_000].split("\n")[:-1]
    if not int(header[2]) or (
        len(sample) > 100 and len({len(line.split()) for line in sample}) == 1 and len(text) > 64 * n_nodes
    ):
        return False
    if not n_nodes <= text.count("\n", header.end() - 1) <= n_nodes + 100:
        return False
    try:
        _cells(text, "")
    except InputError:
        return False
    return True


def read(text: str, name: str, options: Options) -> Rows:
    n_nodes, sources, targets, weights = _cells(text, name)
    return network_rows(
        name,
        Nodes(serial_ids(n_nodes)),
        cell_ties(sources, targets, weights, "full", options, []),
        options,
        [],
    )
