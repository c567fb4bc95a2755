"""What was read, with the rest of each list that the graph's summary cuts short."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from factions.base.words import shown
from factions.graph.graph import Graph
from factions.graph.ids import find_lookalikes, find_respellings
from factions.graph.notes import MOST_KEPT

_MORE = re.compile(r"and ([\d,]+) more")


class Line(NamedTuple):
    before: str
    rest: Sequence[str] = ()  # the names that "and 7 more" stands for, or the first of them
    n_more: int = 0
    after: str = ""


def _lists(graph: Graph) -> Iterator[tuple[Sequence[Any], int]]:
    """The start of every list that the summary draws on, and its length."""
    for note in graph.origin.findings:
        yield from (
            (fact["first"], fact["count"]) for fact in note.facts.values() if isinstance(fact, Mapping)
        )
    for whole in graph.layers, graph.times or ():
        yield whole[:MOST_KEPT], len(whole)
    for find in find_lookalikes, find_respellings:
        ids = find(graph.ids)
        yield ids[:MOST_KEPT], len(ids)


def _unfolded(text: str, graph: Graph) -> Line:
    """A list is known by its length, and by the names that the line has already given."""
    if (more := _MORE.search(text)) is None:
        return Line(text)
    before, n_more = text[: more.start()], int(more[1].replace(",", ""))
    for start, length in _lists(graph):
        n_named = length - n_more
        if 0 < n_named < len(start) and all(shown(name) in before for name in start[:n_named]):
            return Line(before, list(map(shown, start[n_named:])), n_more, text[more.end() :])
    return Line(text)


def what_was_read(graph: Graph) -> list[Line]:
    return [_unfolded(text, graph) for text in graph.summary().split("\n  ")]
