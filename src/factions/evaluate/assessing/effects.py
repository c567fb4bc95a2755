"""An attribute's effect in plain terms: how alike tied nodes are, and how alike they would be by chance."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints
from factions.blockmodel.layers import varies
from factions.evaluate.assessing.background import ranks
from factions.evaluate.assessing.permuting import shuffled_orders
from factions.evaluate.assessing.setting import Setting
from factions.graph.observed import Observed
from factions.graph.subsets import by_sign, with_ties
from factions.runtime.scope import check_for_stop

_PAIRS_DRAWN, _FEWEST_SHUFFLES, _MOST_SHUFFLES = 200_000, 5, 200  # chance then errs in its third digit
_RANGES = 8  # of differences; more would leave a small network few ties in each


def _sorts_of_ties(data: Observed, is_one_sided: bool) -> dict[str, Observed]:
    if data.weights is None or not varies(data.weights):
        return {"all": data}
    if is_one_sided:
        return {"all": data, "agreeing": with_ties(data, data.weights > 0)}
    if data.weights.min() < 0 < data.weights.max():
        return dict(zip(("positive", "negative"), by_sign(data), strict=True))
    middle = np.median(data.weights)
    is_heavier = data.weights > middle if middle < data.weights.max() else data.weights == middle
    return {"all": data, "heavier": with_ties(data, is_heavier)}


def _sorts(setting: Setting) -> list[tuple[dict[str, Any], Observed]]:
    """Each sort of tie in each layer, with the cells that name it."""
    layers = [{"layer": name} for name in setting.ties.graph.layers] or [{}]
    return [
        (layer | {"ties": sort}, data)
        for layer, relation in zip(layers, setting.relations, strict=True)
        for sort, data in _sorts_of_ties(relation, setting.is_one_sided).items()
        if data.n_edges
    ]


def _orders(setting: Setting) -> Iterator[Ints]:
    n_pairs, random = sum(data.n_edges for data in setting.relations), setting.ties.run.random(1, 3)
    for _ in range(np.clip(_PAIRS_DRAWN // max(n_pairs, 1), _FEWEST_SHUFFLES, _MOST_SHUFFLES)):
        check_for_stop()
        yield shuffled_orders(setting.background.strata, 1, random)[0]


def _shuffler(setting: Setting, table: Floats) -> Callable[[Ints], Floats]:
    """From an order to the table with its residuals in that order, as the test shuffles them."""
    residuals = setting.background.residuals(table)

    def shuffled(order: Ints) -> Floats:
        moved = setting.background.off_trend(residuals[order])
        growth = np.linalg.norm(residuals) / max(float(np.linalg.norm(moved)), np.finfo(float).tiny)
        return np.asarray(table - residuals + growth * moved)

    return shuffled


def _table(setting: Setting, measure: Callable[[Observed], tuple[float, float]]) -> pd.DataFrame:
    rows = [
        cells | dict(zip(("observed", "by_chance"), measure(data), strict=True))
        for cells, data in _sorts(setting)
    ]
    return pd.DataFrame(rows, columns=None if rows else ["ties", "observed", "by_chance"])


def shares_inside(setting: Setting) -> pd.DataFrame:
    """The share of each sort of tie that joins nodes with one label."""
    labels, columns = setting.values, setting.columns
    shuffled = _shuffler(setting, columns)

    def measure(data: Observed) -> tuple[float, float]:
        def inside(own: Ints) -> float:
            return float(np.mean(own[data.sources] == own[data.targets]))

        def product(rows: Floats) -> float:
            return float(np.vdot(rows[data.sources], rows[data.targets])) / data.n_edges

        # Labels that are swapped in a stratum lose their trends, so those are added back.
        shares = [
            inside(labels[order])
            + (product(shuffled(order)) - product(columns[order]) if setting.given else 0)
            for order in _orders(setting)
        ]
        return inside(labels), float(np.clip(np.mean(shares), 0, 1))

    return _table(setting, measure)


def _stand_ins(setting: Setting) -> Iterator[Floats]:
    """The same values on each side, dealt out so that they follow the background as closely as the real ones."""
    values = setting.values
    shuffled = _shuffler(setting, ranks(values, setting.side))
    rising = values[np.lexsort((values, setting.side))]
    for order in _orders(setting):
        dealt = np.empty_like(values)
        dealt[np.lexsort((shuffled(order), setting.side))] = rising
        yield dealt


def _gaps(values: Floats, data: Observed) -> Floats:
    return np.asarray(abs(values[data.sources] - values[data.targets]))


def mean_differences(setting: Setting) -> pd.DataFrame:
    """Between the two ends of each sort of tie."""
    values = setting.values

    def measure(data: Observed) -> tuple[float, float]:
        by_chance = [_gaps(dealt, data).mean() for dealt in _stand_ins(setting)]
        return float(_gaps(values, data).mean()), float(np.mean(by_chance))

    return _table(setting, measure)


def ties_by_difference(setting: Setting) -> pd.DataFrame:
    """For each sort of tie, in ranges of difference that chance would fill about evenly."""
    values, tables = setting.values, []
    for cells, data in _sorts(setting):
        sample = _gaps(next(_stand_ins(setting)), data)
        bounds = np.quantile(sample, np.arange(1, _RANGES) / _RANGES, method="lower")
        bounds = np.unique([float(f"{bound:.2g}") for bound in bounds])

        def counts(own: Floats, bounds: Floats = bounds, data: Observed = data) -> Ints:
            return np.bincount(np.searchsorted(bounds, _gaps(own, data)), minlength=len(bounds) + 1)

        real, by_chance = counts(values), np.mean([*map(counts, _stand_ins(setting))], axis=0)
        ends = {"from": np.r_[0, bounds], "to": np.r_[bounds, max(np.ptp(values), bounds[-1])]}
        table = pd.DataFrame(cells | ends | {"observed": real, "by_chance": by_chance})
        tables.append(table[real + by_chance > 0])
    if not tables:
        return pd.DataFrame(columns=["ties", "from", "to", "observed", "by_chance", "ratio"])
    table = pd.concat(tables, ignore_index=True)
    return table.assign(ratio=table["observed"] / table["by_chance"].where(table["by_chance"] > 0))
