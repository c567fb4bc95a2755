"""What a fit says of the attributes that it was given: how far it trusts each, and what marks each group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from factions.base.arrays import Floats
from factions.base.words import listed, percent, shown
from factions.graph.attributes import Attribute, Attributes

COLUMNS = ["community", "attribute", "value", "in_group", "elsewhere", "z"]
_LEVEL = 0.05  # of listing any trait by chance, over all groups and values of an attribute
_MOST_TRAITS, _TRAITS_SHOWN = 10, 3  # for each group: of each attribute in the table, and of all in a summary


def _of_one(attribute: Attribute, members: sparse.csr_array) -> pd.DataFrame:
    """Each group's mean against that of the other nodes, in standard errors. A category's mean is its share."""
    values, members = attribute.matrix[attribute.known], members[attribute.known]
    n_nodes, sizes = values.shape[0], members.sum(axis=0)
    mean = values.mean(axis=0)
    variance = np.maximum((values * values).mean(axis=0) - mean**2, 1e-12 * mean**2 + 1e-300)
    sums = (members.T @ values).tocoo()
    size, rest = sizes[sums.row], np.maximum(n_nodes - sizes[sums.row], 1e-9)
    inside, elsewhere = sums.data / size, (n_nodes * mean[sums.col] - sums.data) / rest
    z = (inside - elsewhere) / np.sqrt(variance[sums.col] * (1 / size + 1 / rest))
    is_number = attribute.kind == "quantity"
    # A rare token's few uses are far from normal, so they must be several.
    is_often = is_number | (((members.T @ (values != 0))[sums.row, sums.col]) >= 3)
    is_clear = (abs(z) if is_number else z) > -ndtri(_LEVEL / 2 / max(members.shape[1] * values.shape[1], 1))
    kept = np.flatnonzero(is_clear & is_often & (rest >= 1))
    named = [None if is_number else attribute.names[column] for column in sums.col[kept]]
    columns = (
        sums.row[kept],
        attribute.name,
        pd.Series(named, dtype=object),
        inside[kept],
        elsewhere[kept],
        z[kept],
    )
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    return table.sort_values("z", key=abs, ascending=False).groupby("community").head(_MOST_TRAITS)


def traits(attributes: list[Attribute], members: sparse.csr_array) -> pd.DataFrame:
    """With each community as its position."""
    tables = [table for attribute in attributes if len(table := _of_one(attribute, members))]
    if not tables:
        return pd.DataFrame(columns=COLUMNS).astype({"community": np.int64})
    table = pd.concat(tables).sort_values("z", key=abs, ascending=False, kind="stable")
    return table.sort_values("community", kind="stable", ignore_index=True)


def _means(inside: float, elsewhere: float, is_date: bool) -> list[str]:
    """With enough digits to tell them apart, as years need."""
    if is_date:
        return [str(np.datetime64(int(np.floor(day)), "D")) for day in (inside, elsewhere)]
    largest = max(abs(inside), abs(elsewhere))
    digits = max(3, int(np.log10(largest / abs(inside - elsewhere))) + 2, min(int(np.log10(largest)) + 1, 12))
    return [f"{mean:.{digits}g}" for mean in (inside, elsewhere)]


def _in_words(row: Any, attribute: Attribute) -> str:
    name, kind = shown(row.attribute), attribute.kind
    if kind == "quantity":
        inside, elsewhere = _means(row.in_group, row.elsewhere, attribute.is_date)
        return f"{name} {inside} on average, against {elsewhere} elsewhere"
    if kind == "categories":
        return (
            f"{name} {shown(row.value)} ({percent(row.in_group)} of its members, "
            f"against {percent(row.elsewhere)} elsewhere)"
        )
    return f"{name} {shown(row.value)}"


def trait_lines(table: pd.DataFrame, attributes: Attributes, most: int) -> Iterator[str]:
    by_name = {attribute.name: attribute for attribute in attributes}
    for community, rows in list(table.groupby("community", sort=False))[:most]:
        parts = [_in_words(row, by_name[row.attribute]) for row in rows.head(_TRAITS_SHOWN).itertuples()]
        yield f"Group {shown(community)} is marked by {'; '.join(parts)}."


def trust_lines(attributes: Attributes, trust: Floats) -> Iterator[str]:
    used = [
        f"{shown(name, 33)} ({value:.2f})"
        for name, value in zip(attributes.names, trust, strict=True)
        if value
    ]
    ignored = [name for name, value in zip(attributes.names, trust, strict=True) if not value]
    if used:
        yield (
            "These attributes informed the groups, each with a trust from 0 (ignored) to 1 (taken at face "
            f"value): {listed(used, len(used))}."
        )
    if ignored:
        yield f"These attributes added nothing to what is known of the groups, and were ignored: {listed(ignored)}."
    yield from filter(None, (attribute.assumption for attribute in attributes))
