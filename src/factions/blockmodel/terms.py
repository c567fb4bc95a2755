"""The terms of the description length, in nats, each for one cell, one group or the whole partition.

They are the microcanonical ones of Peixoto (2017), and for an assortative structure those of Zhang & Peixoto
(2020), in which all ties between groups share one cell. The term for weights is `values.weights_term`.
"""

import math

from factions.base.arrays import Floats
from factions.blockmodel.counting import Tables, log_choose, log_count, log_factorial, log_partitions
from factions.blockmodel.ties import Rules
from factions.jit.kernel import inline

_LN_2 = math.log(2)


@inline
def adjacency_term(table: Floats, ties: int) -> float:
    """Of a cell: the order of its ties does not matter."""
    return -log_factorial(table, ties)


@inline
def inner_adjacency_term(rules: Rules, ties: int) -> float:
    """Of a group's own cell: nor does the order of an undirected tie's ends."""
    return 0.0 if rules.directed else -ties * _LN_2


@inline
def pooled_adjacency_term(rules: Rules, table: Floats, k: int, ties: int) -> float:
    """Of the one cell between groups: each of its ties falls on any pair of groups."""
    return ties * (log_count(table, k) + log_count(table, k - 1) - (0 if rules.directed else _LN_2))


@inline
def partition_term(table: Floats, n_nodes: int, k: int) -> float:
    """The sizes of k groups. Their members then take ln n!, less `members_term` for each."""
    return log_choose(table, n_nodes - 1, k - 1)


@inline
def members_term(table: Floats, count: int) -> float:
    """Of a group, or of its nodes of one degree: their order does not matter."""
    return -log_factorial(table, count)


@inline
def block_counts_term(rules: Rules, table: Floats, k: int, n_ties: int, inner: int) -> float:
    """A flat prior on the number of ties in each cell."""
    if rules.assortative and k > 1:
        return log_choose(table, k + inner - 1, inner) + log_count(table, n_ties + 1)
    return log_choose(table, (k * k if rules.directed else k * (k + 1) // 2) + n_ties - 1, n_ties)


@inline
def degrees_term(rules: Rules, tables: Tables, degree: int, members: int) -> float:
    """Of a group and a direction: how its ends of ties fall on its members."""
    table = tables.log_factorial
    if not rules.degree_corrected:
        return degree * log_count(table, members)
    orders = log_factorial(table, members) + log_factorial(table, degree)
    return orders + log_partitions(tables, degree, members)


@inline
def unobserved_term(ties: float, hidden: float, pairs: float) -> float:
    """Of a cell: its ties have less room when some of the mass of its pairs is hidden."""
    return ties * math.log1p(-hidden / pairs) if ties > 0 and hidden > 0 else 0.0
