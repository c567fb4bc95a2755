"""Waves, from wave numbers or from dates, and a range of either."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.io.choosing.profiles import Profile
from factions.io.chronology import in_time_order
from factions.io.columns import WAVES, plain
from factions.io.marks import DAY
from factions.io.numbering import labelled
from factions.io.options import MOST_PARTS, Options, ambiguous

PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
# Without period=, the shortest that gives at most so many waves. A judgement: two years still come by month.
_MOST_WAVES = 24


def written_days(texts: pd.Series, name: str, day_first: bool | None) -> pd.Series:
    """01/02/2024 needs another date in the column that shows the order, or the option."""
    parts = texts.str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.]\d+$")
    first, second = pd.to_numeric(parts[0]), pd.to_numeric(parts[2])
    if day_first is None:
        day_first = bool((first > 12).any() or (parts[1] == ".").any())
        if not day_first and not (second > 12).any() and (differs := first.notna() & (first != second)).any():
            readings = {"the day first": {"day_first": True}, "the month first": {"day_first": False}}
            raise ambiguous(
                name, f"'{texts[differs].iloc[0]}' could begin with the day or the month", readings
            )
    is_local = first.notna()
    days = pd.to_datetime(texts.mask(is_local), format="mixed", errors="coerce")
    local = pd.to_datetime(texts.where(is_local), format="mixed", dayfirst=day_first, errors="coerce")
    return days.mask(is_local, local.where(local.dt.month == (second if day_first else first)))


def _days(column: pd.Series, name: str, day_first: bool | None) -> tuple[Ints, pd.DatetimeIndex] | None:
    """Each row's position among the distinct days, or None if these are not dates. A zone is never converted."""
    profile = Profile(0, "", column)
    if column.dtype.kind == "M":
        codes, days = pd.factorize(pd.DatetimeIndex(column).tz_localize(None).normalize())
    elif profile.is_stamp and min(profile.numbers) < 1e8:
        codes, numbers = pd.factorize(pd.to_numeric(column, errors="coerce"))
        days = pd.to_datetime(numbers.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
    elif profile.is_stamp:
        per_second = 1000 ** int(np.log10(min(profile.numbers) / 3e8) // 3)
        codes, numbers = pd.factorize(pd.to_numeric(column, errors="coerce") // (86_400 * per_second))
        days = pd.to_datetime(np.asarray(numbers, float), unit="D", errors="coerce")
    elif profile.kind == "time":
        codes, texts = pd.factorize(column.astype("string[pyarrow]"))
        written, texts = pd.factorize(
            pd.Series(texts).str.extract(rf"(?i)({DAY}|^\d{{4}}-\d\d$|.* \d{{4}}$)")[0].fillna("")
        )
        codes, days = (
            np.where(codes < 0, -1, written[codes]),
            written_days(pd.Series(texts), name, day_first),
        )
    else:
        return None
    return codes, pd.DatetimeIndex(days)


def _are_iso(column: pd.Series) -> bool:
    return bool(column.iloc[:100].astype(str).str.fullmatch(r"\d{4}(-\d\d){1,2}").all())


def _within(values: Any, options: Options, bound: Any) -> Flags:
    """`bound` turns an option into the first and the last value that it covers."""
    kept = np.ones(len(values), bool)
    for option, end in (("since", 0), ("until", 1)):
        if (given := getattr(options, option)) is not None:
            try:
                limit = bound(given)[end]
            except (ValueError, TypeError):
                raise InputError(
                    f"{option}: '{shown(given)}' is not a time of this input. Write a wave, or a date such as "
                    "2024, 2024-03 or 2024-03-31."
                ) from None
            kept &= np.asarray(values <= limit if end else values >= limit)
    return kept


def _span(given: Any) -> tuple[pd.Timestamp, pd.Timestamp]:
    if isinstance(given, str) and not given[:4].isdecimal():
        raise ValueError("the order of day and month would be a guess")
    period = pd.Period(str(given))
    return period.start_time.normalize(), period.end_time


def _periods(days: pd.DatetimeIndex, period: str) -> list[Any]:
    """A week goes by its Monday."""
    periods = days.to_period(PERIODS[period])
    if period == "year":
        return list(periods.year.tolist())
    return list(periods.start_time.strftime("%Y-%m-%d") if period == "week" else periods.astype(str))


def divide_by_time(rows: Rows, options: Options, known: Sequence[Any]) -> None:
    """Keep the rows in the range, and give each its wave. `known` are waves in the order that an export gave."""
    title, period = rows.time_column, options.period
    column, is_wave = rows.columns[title], plain(title) in WAVES and period is None
    are_labels = is_wave and options.since is None and options.until is None and (known or _are_iso(column))
    dated = None if are_labels else _days(column, rows.name, options.day_first)
    if (
        not dated
        and not len(known)
        and column.dtype.kind not in "iuf"
        and not getattr(column.dtype, "ordered", False)
    ):
        known = in_time_order(labelled(column)[1])
    codes, values = dated or labelled(column, known)
    rows.takes |= {"since", "until", *["period", "day_first"] * bool(dated)}
    if (is_missing := np.r_[pd.isna(pd.Series(values)), True][codes]).any():
        row = int(np.argmax(is_missing))
        found = "is missing" if pd.isna(column.iloc[row]) else f"is '{shown(column.iloc[row])}', not a date"
        raise InputError(
            f"{rows.name}, {rows.place(row)}: '{shown(title)}' {found}. Correct or delete that row."
        )
    if dated:
        kept = _within(values, options, _span)
    elif all(isinstance(value, int | float) for value in values):
        kept = _within(np.array(values), options, lambda given: [float(given)] * 2)
    else:
        kept = _within(
            np.arange(len(values)), options, lambda given: [list(map(str, values)).index(str(given))] * 2
        )
    if not kept.any():
        first, last = (min(values).date(), max(values).date()) if dated else (values[0], values[-1])
        raise InputError(f"{rows.name} has no tie in that range. Its times run from {first} to {last}.")
    if options.time is not None or period is not None or is_wave:
        waves, labels = np.cumsum(kept) - 1, list(compress(values, kept))
        if dated:
            days = pd.DatetimeIndex(labels)
            fitting = (each for each in PERIODS if is_wave or len(set(_periods(days, each))) <= _MOST_WAVES)
            period = period or next(fitting, "year")
            of_day, names = pd.factorize(pd.Series(_periods(days, period)), sort=True)
            waves, labels = of_day[waves], names.tolist()
            rows.notes.append(note("periods", column=title, period=period))
        if len(labels) > MOST_PARTS:
            raise InputError(
                f"time: '{shown(title)}' would give {len(labels):,} waves. Round it, or pass a longer period=."
            )
        rows.times, rows.wave_of = tuple(labels), waves[codes]
        rows.columns = rows.columns if dated and not is_wave else rows.columns.drop(columns=[title])
    if not kept.all():
        n_nodes, had_ties = len(rows.ids), rows.tied_nodes()
        rows.keep(np.flatnonzero(kept[codes]))
        rows.keep_nodes(rows.tied_nodes() | ~had_ties)
        dropped = {"rows": len(codes) - len(rows.sources), "nodes": n_nodes - len(rows.ids)}
        rows.notes.append(
            note(
                "time_range", since=options.since or "the start", until=options.until or "the end", **dropped
            )
        )
