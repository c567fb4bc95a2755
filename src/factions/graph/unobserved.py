"""Ties that were never measured, which is not the same as absent."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, Any

import pandas as pd

from factions.base.errors import InputError
from factions.base.records import Recorded
from factions.graph.ids import find


def _collection(name: str, values: Any) -> tuple[Any, ...]:
    if values is None:
        return ()
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"Unobserved({name}=) takes a list, not {values!r}.")
    return tuple(values.itertuples(index=False) if hasattr(values, "itertuples") else values)


def as_pairs(name: str, values: Any) -> tuple[tuple[Any, Any], ...]:
    pairs = _collection(name, values)
    for pair in pairs:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"{name} must hold pairs of node ids, not {pair!r}.")
    return tuple((first, second) for first, second in pairs)


@dataclass(frozen=True)
class Unobserved(Recorded):
    """Pairs that were never measured. A fit leaves them out of its likelihood, with any tie recorded there.

    Combine two with `|`.

    Parameters
    ----------
    pairs : iterable of pairs of node ids, or DataFrame, optional
        Single pairs. In a directed graph, each is one direction.
    nodes : iterable of node ids, optional
        Every pair with one of these nodes is unobserved.
    senders : iterable of node ids, optional
        So is every tie that one of these could have sent, as with people who did not answer a survey. In an
        undirected graph either end can report a tie, so only pairs of two such nodes are left out.

    Examples
    --------
    >>> import factions as fx
    >>> unobserved = fx.Unobserved(pairs=[(0, 1)]) | fx.Unobserved(nodes=[11])
    >>> "34 unobserved pairs" in fx.sbm(fx.example("karate"), k=2, unobserved=unobserved).summary()
    True
    """

    _tag = "unobserved"

    pairs: Annotated[Any, "pairs"] = ()
    nodes: Annotated[Any, "nodes"] = ()
    senders: Annotated[Any, "senders"] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "pairs", as_pairs("pairs", self.pairs))
        object.__setattr__(self, "nodes", _collection("nodes", self.nodes))
        object.__setattr__(self, "senders", _collection("senders", self.senders))

    def __bool__(self) -> bool:
        return bool(self.pairs or self.nodes or self.senders)

    def _among(self, ids: pd.Index) -> "Unobserved":
        """Without what names other nodes."""
        if not self:
            return self
        ends = find(ids, [end for pair in self.pairs for end in pair]).reshape(-1, 2)
        nodes, senders = (compress(named, find(ids, named) >= 0) for named in (self.nodes, self.senders))
        return Unobserved(compress(self.pairs, ends.min(axis=1) >= 0), nodes, senders)

    def _renamed(self, old: pd.Index, new: pd.Index) -> "Unobserved":
        """With each id, which must be among the old ones, replaced by the new one in its position."""
        if not self:
            return self
        ends = [end for pair in self.pairs for end in pair]
        ends, nodes, senders = (
            new.take(find(old, named)).tolist() for named in (ends, self.nodes, self.senders)
        )
        return Unobserved(zip(ends[::2], ends[1::2], strict=True), nodes, senders)

    def __or__(self, other: "Unobserved") -> "Unobserved":
        return Unobserved(self.pairs + other.pairs, self.nodes + other.nodes, self.senders + other.senders)
