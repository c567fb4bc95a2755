"""Pajek networks (.net) and projects (.paj)."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.ids import NUMBER
from factions.graph.notes import Note, note
from factions.graph.rows import Rows
from factions.io.dividing import read_layers
from factions.io.formats.cells import cell_ties, check_count, weight_column
from factions.io.formats.network import (
    DAMAGED,
    Nodes,
    Ties,
    as_ids,
    check_declared,
    choose_graph,
    network_rows,
    serial_ids,
)
from factions.io.formats.records import Attributes, unescape
from factions.io.formats.scanning import Words, as_count, protect_quoted, spans, unquoted
from factions.io.options import Options

_LINKS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_OTHERS = ("partition", "vector", "permutation", "cluster", "hierarchy")
_SHAPES = ("ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman")
_UNKNOWN = (9_999_998, 999_999_998)


@dataclass
class _Section:
    keyword: str
    rest: str  # of its heading
    place: str
    lines: Ints


@dataclass
class _Part:
    """A network, partition or vector."""

    kind: str
    title: str
    vertices: _Section | None = None
    links: list[_Section] = field(default_factory=list)


def _parts(words: Words) -> list[_Part]:
    """Whatever precedes the first heading is a title."""
    headings = np.flatnonzero(words.matching(words.starts[:-1], r"^\*"))
    parts: list[_Part] = []
    for line, stop in pairwise([*headings, len(words.counts)]):
        keyword, rest = re.split(r"(?![*A-Za-z])", words.lines[line].as_py(), maxsplit=1)
        section = _Section(keyword[1:].lower(), rest.strip(), words.place(line), np.arange(line + 1, stop))
        is_followed = stop == line + 1 < len(words.counts)
        if section.keyword == "matrix" and is_followed and words.lines[stop].as_py()[:4].lower() == "*ver":
            section.keyword = "network"  # a project's title for a network that is stored as a matrix
        if section.keyword == "network" or section.keyword in _OTHERS:
            parts.append(_Part(section.keyword, unquoted(section.rest)))
            if section.keyword == "network":
                words.refuse_lines(section.lines, "*Vertices")
        elif section.keyword == "vertices":
            if not parts or parts[-1].vertices:
                parts.append(_Part("network", ""))
            parts[-1].vertices = section
        elif section.keyword in _LINKS and parts and parts[-1].kind == "network" and parts[-1].vertices:
            parts[-1].links.append(section)
        else:
            words.refuse_lines(np.array([line]), "a heading such as *Vertices, then *Arcs or *Edges")
    return parts


def _relations(words: Words, part: _Part) -> dict[int, tuple[str, list[_Section]]]:
    """Each relation's title and lines. A heading's `:2 "title"` numbers them, or a line's `2:`."""
    titles: dict[int, str] = {}
    sections: dict[int, list[_Section]] = {}
    for section in part.links:
        heading = re.match(r":\s*([0-9]{1,9})\s*(.*)", section.rest)
        number = int(heading[1]) if heading else 1
        if heading and heading[2]:
            titles[number] = unquoted(heading[2])
        if section.rest.isdecimal() and section.keyword in ("arcs", "edges"):
            check_count(len(section.lines), as_count(section.rest, section.place), "ties", section.place)
        numbers = np.full(len(section.lines), number)
        marked = words.matching(words.starts[section.lines], r"^\d{1,9}:$")
        numbers[marked] = [int(mark[:-1]) for mark in words.texts(words.starts[section.lines[marked]])]
        if heading:
            sections.setdefault(number, [])
        for number, lines in pd.Series(section.lines).groupby(numbers) if len(numbers) else []:
            own = _Section(section.keyword, "", section.place, lines.to_numpy())
            sections.setdefault(int(number), []).append(own)
    return {number: (titles.get(number, ""), sections[number]) for number in sorted(sections)} or {
        1: ("", [])
    }


def _store_parameters(texts: list[str], row: int, attributes: Attributes) -> None:
    """Pairs such as `ic Red`, after an optional shape. Time intervals in brackets are dropped."""
    if texts and texts[0].lower() in _SHAPES:
        attributes.values["shape"][row], *texts = texts
    for key, value in zip(texts[::2], texts[1::2], strict=False):
        if key[:1].isalpha() and key != "weight":
            attributes.values[key][row] = unescape(value)
            attributes.kinds[key] = "long"


def _nodes(words: Words, section: _Section, count: int) -> tuple[Nodes, int]:
    """Also the number of the first vertex, which some programs make 0."""
    at = words.starts[section.lines]
    first = 0 if len(at) == count and words.texts(at[:1]) == ["0"] else 1
    places = words.nodes(at, count, first)
    words.refuse_lines(section.lines[pd.Index(places).duplicated()], "a vertex that is not listed already")
    labels: list[str | None] = [None] * (count if len(at) else 0)
    attributes = Attributes()
    for place, line in zip(places.tolist(), words.lines.take(section.lines).to_pylist(), strict=True):
        _, *texts = map(unquoted, re.split(r"[ \t]+", line))
        if texts:
            labels[place] = unescape(texts.pop(0))
        for axis in "xyz":
            if texts and re.match(NUMBER, texts[0][:40]):
                attributes.values[axis][place], attributes.kinds[axis] = texts.pop(0), "double"
        _store_parameters(texts, place, attributes)
    columns = attributes.table(count, words.name)
    return Nodes(serial_ids(count, first), as_ids(labels) if labels else None, columns), first


def _matrix(
    words: Words, section: _Section, count: int, n_first: int, notes: list[Note]
) -> tuple[Ints, Ints, Floats]:
    n_rows, n_columns = (n_first, count - n_first) if n_first else (count, count)
    counts = words.counts[section.lines]
    if len(counts) == n_rows > 0 and counts.min() == counts.max() > n_columns:
        notes.append(note("surplus_values", n=counts[0] - n_columns))
        counts = np.full(n_rows, n_columns)
    values = words.values(spans(words.starts[section.lines], counts))
    check_count(len(values), n_rows * n_columns, "values", section.place)
    rows, columns = np.divmod(np.flatnonzero(values), n_columns)
    return rows, columns + n_first, values[values != 0]


def _links(
    words: Words, section: _Section, ends: Callable[[Ints], Ints], row: int, attributes: Attributes
) -> tuple[Ints, Ints, Floats]:
    """A weight of NaN was not stated."""
    marked = words.matching(words.starts[section.lines], r"^\d{1,9}:$")
    starts, counts = words.starts[section.lines] + marked, words.counts[section.lines] - marked
    is_list = section.keyword.endswith("list")
    words.refuse_lines(section.lines[counts < (1 if is_list else 2)], "the numbers of two vertices")
    sources = ends(starts)
    if is_list:
        targets = ends(spans(starts + 1, counts - 1))
        return np.repeat(sources, counts - 1), targets, np.full(len(targets), np.nan)
    weighted = counts > 2
    weighted[weighted] = ~words.matching(starts[weighted] + 2, r"^(\[|[A-Za-z_]+\d?$)")
    weighted |= (counts == 3) & ~words.matching(starts + counts - 1, r"^\[")
    weights = np.full(len(starts), np.nan)
    weights[weighted] = words.values(starts[weighted] + 2)
    words.refuse_words(starts[weighted & np.isnan(weights)] + 2, "a weight")
    used = 2 + weighted
    further = np.flatnonzero(counts > used + 1)
    for at, line in zip(further.tolist(), words.lines.take(section.lines[further]).to_pylist(), strict=True):
        texts = re.split(r"[ \t]+", line)[used[at] + marked[at] :]
        _store_parameters(list(map(unquoted, texts)), row + at, attributes)
    return sources, ends(starts + 1), weights


def _ties(
    words: Words, sections: list[_Section], nodes: Nodes, first: int, options: Options, notes: list[Note]
) -> Ties:
    count, n_first = len(nodes.ids), nodes.n_first
    labels = pd.Index([]) if nodes.labels is None else nodes.labels
    if len(sections) == 1 and sections[0].keyword == "matrix":
        cells = _matrix(words, sections[0], count, n_first, notes)
        return cell_ties(*cells, "two-mode" if n_first else "full", options, notes)
    attributes, row = Attributes(), 0
    pieces = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0, bool))]
    for section in sections:
        two_way = section.keyword.startswith("edges")
        if section.keyword == "matrix":
            sources, targets, weights = _matrix(words, section, count, n_first, notes)
            if np.isnan(weights).any():
                raise InputError(
                    f"{section.place}: a matrix with missing values must be its relation's only part."
                )
        else:
            sources, targets, weights = _links(
                words, section, lambda at: words.nodes(at, count, first, labels), row, attributes
            )
        pieces.append((sources, targets, weights, np.full(len(sources), two_way)))
        row += len(sources)
    sources, targets, weights, both_ways = map(np.concatenate, zip(*pieces, strict=True))
    ties = Ties(sources, targets, not both_ways.all(), attributes.table(row, words.name))
    if not np.isnan(weights).all():
        column = weight_column(sources, targets, np.nan_to_num(weights, nan=1), not both_ways.any(), options)
        ties.columns = pd.concat([column, ties.columns], axis=1)
    if ties.directed:
        ties.both_ways = both_ways
    return ties


def _add_partitions(words: Words, parts: list[_Part], nodes: Nodes, notes: list[Note]) -> None:
    unused, columns = [], dict(nodes.columns.items())
    for part in parts:
        if part.kind in ("partition", "vector"):
            if part.vertices is None:
                raise InputError(f"{words.name}: the {part.kind} '{shown(part.title)}' is empty. {DAMAGED}")
            lines, place = part.vertices.lines, part.vertices.place
            values = words.values(spans(words.starts[lines], words.counts[lines]))
            check_count(len(values), _sizes(part.vertices)[0], "values", place)
            if len(values) == len(nodes.ids):
                values[np.isin(values, _UNKNOWN)] = np.nan
                whole = (
                    part.kind == "partition" and ((values == np.floor(values)) & (abs(values) < 1e15)).all()
                )
                title = part.title or part.kind
                title = f"{title} ({len(columns) + 1})" if title in columns else title
                columns[title] = values.astype(np.int64) if whole else values
                continue
        if part.kind != "network":
            unused.append(f"{part.kind} {part.title}".strip())
    nodes.columns = pd.DataFrame(columns)
    if unused:
        notes.append(note("not_read", parts=unused))


def _sizes(vertices: _Section) -> list[int]:
    """The number of vertices, and of those in the first mode (0 if there is one mode)."""
    count, n_first, *_ = [as_count(word, vertices.place) for word in vertices.rest.split()[:2] or [""]] + [0]
    if n_first > count:
        raise InputError(f"{vertices.place}: the first mode has more vertices than the network. {DAMAGED}")
    return [count, n_first % max(count, 1)]


def read(text: str, name: str, options: Options) -> Rows:
    words = Words(protect_quoted(text, '"'), name)
    parts = _parts(words)
    networks = [part for part in parts if part.kind == "network"]
    if not networks or any(part.vertices is None for part in networks):
        raise InputError(f"{name} has a network without *Vertices. {DAMAGED}")
    notes: list[Note] = []
    part = networks[choose_graph([part.title for part in networks], name, options, notes)]
    assert part.vertices is not None
    count, n_first = _sizes(part.vertices)
    check_declared(count, name)
    nodes, first = _nodes(words, part.vertices, count)
    nodes.n_first = n_first
    if not part.links:
        check_count(len(part.vertices.lines), count, "vertices, since it has no ties", name)
        notes.append(note("no_ties"))
    _add_partitions(words, parts, nodes, notes)
    if re.search(r"\[[0-9][-0-9,* ]*\][ \t]*$", text, re.MULTILINE):
        notes.append(note("intervals_set_aside"))
    relations = list(_relations(words, part).values())

    def read_relation(at: int) -> Rows:
        own = list(notes)
        return network_rows(
            name, nodes, _ties(words, relations[at][1], nodes, first, options, own), options, own
        )

    return read_layers([title for title, _ in relations], read_relation, name, options)
