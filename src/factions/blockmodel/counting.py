"""Logarithms of factorials and of the counts of integer partitions, fast enough for a search."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, spence

from factions.base.arrays import Floats, Ints
from factions.jit.kernel import helper, inline, kernel
from factions.runtime.workers import by_rows

_LARGEST_TABLE = 1 << 22  # 32 MB of log-factorials; larger ones are computed as needed
_SMALL_TOTAL = 400  # a search looks up q(total, parts) below this, and approximates it above: 1.3 MB
_EXACT_TOTAL = 10_000  # a reported description length counts it exactly below this, in quadratic time
_STEPS_PER_UNIT, _WIDEST_SHAPE = 512, 16  # a grid for Szekeres's formula, which is flat past its end


class Tables(NamedTuple):
    log_factorial: Floats
    small_partitions: Floats
    szekeres: Floats  # ln f and g of Szekeres's formula, by parts / sqrt(total)


@kernel
def _count_partitions(ways: Floats, totals: Ints, parts: Ints, found: Floats) -> None:
    """q for each total and number of parts, sorted by parts. Parts of at most that size are counted alike."""
    ways[0], size = 1.0, 0
    for query in range(len(totals)):
        while size < parts[query]:
            size += 1
            for total in range(size, len(ways)):
                ways[np.uint64(total)] += ways[np.uint64(total - size)]
        found[query] = max(ways[totals[query]], 1.0)


def _exact_log_partitions(totals: Ints, parts: Ints) -> Floats:
    parts = np.minimum(parts, 30 * np.sqrt(totals) + 30).astype(np.int64)  # more parts add under 1e-14
    order, found = np.argsort(parts), np.empty(len(totals))
    _count_partitions(np.zeros(totals.max(initial=0) + 1), totals[order], parts[order], found)
    return np.log(found[np.argsort(order)])


def _szekeres(shape: Floats) -> tuple[Floats, Floats]:
    """ln f(u) and g(u), where q(a, b) is about f / a * exp(g * sqrt(a)) and u = b / sqrt(a) (Peixoto 2017)."""
    v = shape * np.minimum(shape, 1.28)  # v tends to u squared for small u, and to u pi / sqrt(6) for large
    for _ in range(8):  # Newton's method for v = u * sqrt(spence(exp(-v)))
        root = np.sqrt(spence(np.exp(-v)))
        v -= (v - shape * root) / (1 - shape * v / (-2 * root * np.expm1(-v)) * np.exp(-v))
    log_f = np.log(v / (shape * np.pi * 2**1.5)) - np.log(-np.expm1(-v) - np.exp(-v) * shape**2 / 2) / 2
    return log_f, 2 * v / shape - shape * np.log(-np.expm1(-v))


def precise_log_partitions(totals: Ints, parts: Ints) -> float:
    """The sum of ln q(total, parts): the ways to write a total as at most that many whole parts."""
    parts, small = np.minimum(parts, totals), totals < _EXACT_TOTAL
    summed = _exact_log_partitions(totals[small], parts[small]).sum()
    totals, parts = totals[~small], parts[~small]
    if not len(totals):
        return float(summed)
    log_f, g = _szekeres(parts / np.sqrt(totals))
    few_parts = gammaln(totals) - gammaln(parts) - gammaln(totals - parts + 1) - gammaln(parts + 1)
    many_parts = log_f - np.log(totals) + g * np.sqrt(totals)
    return float(summed + np.where(parts**4.0 < totals, few_parts, many_parts).sum())


@functools.cache
def _partition_tables() -> tuple[Floats, Floats]:
    parts, totals = np.divmod(np.arange(_SMALL_TOTAL**2), _SMALL_TOTAL)
    small = _exact_log_partitions(totals, parts).reshape(_SMALL_TOTAL, _SMALL_TOTAL).T.copy()
    shapes = np.maximum(np.arange(_STEPS_PER_UNIT * _WIDEST_SHAPE + 2), 0.5) / _STEPS_PER_UNIT
    return small, np.column_stack(_szekeres(shapes))


def new_tables(largest: int) -> Tables:
    table = np.arange(1.0, min(largest, _LARGEST_TABLE) + 3)
    by_rows(lambda at: gammaln(table[at], out=table[at]), table)
    return Tables(table, *_partition_tables())


@inline
def log_factorial(table: Floats, count: int) -> float:
    if np.uint64(count) < np.uint64(len(table)):
        return float(table[np.uint64(count)])
    return math.lgamma(count + 1.0)


@inline
def log_count(table: Floats, count: int) -> float:
    """ln(count), and 0 for 0."""
    return log_factorial(table, count) - log_factorial(table, max(count - 1, 0))


@inline
def log_choose(table: Floats, among: int, chosen: int) -> float:
    return log_factorial(table, among) - log_factorial(table, chosen) - log_factorial(table, among - chosen)


@helper
def log_partitions(tables: Tables, total: int, parts: int) -> float:
    """Within about 0.03 of ln q, and smooth, so that differences are far closer."""
    parts = min(parts, total)
    if total < _SMALL_TOTAL:
        return float(tables.small_partitions[np.uint64(total), np.uint64(parts)])
    root, table = math.sqrt(total), tables.log_factorial
    if parts * parts < root:
        return log_choose(table, total - 1, parts - 1) - log_factorial(table, parts)
    position = min(parts / root, _WIDEST_SHAPE) * _STEPS_PER_UNIT
    step = int(position)
    lower = tables.szekeres[np.uint64(step), 0] + root * tables.szekeres[np.uint64(step), 1]
    upper = tables.szekeres[np.uint64(step + 1), 0] + root * tables.szekeres[np.uint64(step + 1), 1]
    return float(lower + (upper - lower) * (position - step) - log_count(table, total))


@kernel
def rough_partitions(tables: Tables, totals: Ints, parts: Ints) -> float:
    """The sum of ln q as the search counts it."""
    summed = 0.0
    for group in range(len(totals)):
        summed += log_partitions(tables, totals[group], parts[group])
    return summed
