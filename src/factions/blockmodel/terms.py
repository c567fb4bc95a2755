"""The terms of the description length, in nats, each for one cell, one group or the whole partition.

They are the microcanonical ones of Peixoto (2017), and for an assortative structure those of Zhang & Peixoto
(2020), in which all ties between groups share one cell. The term for weights is in `values`, and those
of the shared law of degrees are in `degrees`.
"""

import math

from factions.base.arrays import Floats
from factions.blockmodel.counting import Tables, log_choose, log_count, log_factorial, log_partitions
from factions.blockmodel.ties import Rules
from factions.jit.kernel import inline

_LN_2, _LN_2_PI = math.log(2), math.log(2 * math.pi)


@inline
def adjacency_term(table: Floats, ties: int) -> float:
    """Of a cell: the order of its ties does not matter."""
    return -log_factorial(table, ties)


@inline
def inner_adjacency_term(directed: bool, ties: int) -> float:
    """Of a group's own cell: nor does the order of an undirected tie's ends."""
    return 0.0 if directed else -ties * _LN_2


@inline
def pooled_adjacency_term(directed: bool, table: Floats, k: int, ties: int) -> float:
    """Of the one cell between groups: each of its ties falls on any pair of groups."""
    return ties * (log_count(table, k) + log_count(table, k - 1) - (0 if directed else _LN_2))


@inline
def partition_term(rules: Rules, table: Floats, n_nodes: int, k: int) -> float:
    """Of a side: k, its groups' sizes, and their members, less `members_term` for each group."""
    if n_nodes == 0:
        return 0.0
    sizes = log_count(table, n_nodes) + log_choose(table, n_nodes - 1, k - 1)
    return sizes + log_factorial(table, n_nodes) - rules.unordered * log_factorial(table, k)


@inline
def members_term(table: Floats, count: int) -> float:
    """Of a group, or of its nodes of one degree: their order does not matter."""
    return -log_factorial(table, count)


@inline
def block_counts_term(table: Floats, n_cells: int, n_ties: int) -> float:
    """Of a layer: a flat prior on the number of ties in each cell."""
    return log_choose(table, n_cells + n_ties - 1, n_ties)


@inline
def assortative_counts_term(table: Floats, k: int, n_ties: int, inner: int) -> float:
    """Of a layer: how many of its ties are inside groups, and in which."""
    return block_counts_term(table, k, inner) + log_count(table, n_ties + 1)


@inline
def degrees_term(rules: Rules, tables: Tables, degree: int, members: int) -> float:
    """Of a group and a channel: how its ends of ties fall on its members."""
    table = tables.log_factorial
    if not rules.degree_corrected:
        return degree * log_count(table, members)
    orders = log_factorial(table, degree)
    if rules.by_histogram:
        return orders + log_factorial(table, members) + log_partitions(tables, degree, members)
    return orders


@inline
def known_count_term(table: Floats, count: int) -> float:
    """What the shared law saves by knowing a count that chance would blur: about ln sqrt(2 pi count)."""
    return -(_LN_2_PI + log_count(table, count)) / 2 if count else 0.0


@inline
def unobserved_term(ties: float, hidden: float, pairs: float) -> float:
    """Of a cell: its ties have less room when some of the mass of its pairs is hidden."""
    return ties * math.log1p(-hidden / pairs) if ties > 0 and hidden > 0 else 0.0
