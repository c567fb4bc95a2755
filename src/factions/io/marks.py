"""Cells that are no id and no number: the marks of a missing value, and times."""

import re

import numpy as np
import pandas as pd

from factions.base.arrays import Flags

# What spreadsheets and databases write. No node is called so.
ERRORS = (
    *"#N/A #REF! #VALUE! #NAME? #DIV/0! #NULL! #NUM! #SPILL! #CALC! #ERROR! #NV #N/D #N/B #N/V".split(),  # noqa: SIM905
    *"#BEZUG! #WERT! #ZAHL! #VALEUR! #NOM? #NOMBRE! #¡REF! #¡VALOR! #¿NOMBRE? #¡DIV/0! #VALOR! #NOME?".split(),  # noqa: SIM905
    *"#RIF! #VALORE! #VERW! #WAARDE! #NAAM? #SAKNAS! #PUUTTUU! #I/T #ADR! #ARG! #YOK #BLOCKED!".split(),  # noqa: SIM905
    *("#Н/Д", "#ССЫЛКА!", "#ЗНАЧ!", "#ИМЯ?"),  # noqa: RUF001
    *(f"Err:{code}" for code in range(501, 540)),
    *("N/A", "n/a", "<NA>", "\\N"),
)
DASHES = ("-", "--", "\u2013", "\u2014")
# These are missing among numbers, but may be names among names: NA is Namibia.
WORDS = ("NA", "na", "NaN", "nan", "null", "NULL", "Null", "None", "none", "?", ".", *DASHES)
MISSING = (*ERRORS, "NA", "NaN", "nan", "null", "NULL")  # as a label
NO_NUMBER = (*ERRORS, *WORDS)
# What spreadsheets call a last row of sums.
TOTALS = ("total", "totals", "sum", "grandtotal", "summe", "gesamt", "totaal", "totale", "итого", "合计")
_YES = "true yes y x + * \u2022 \u25cf \u2713 \u2714 \u2705 present checked ja oui sí sì si sim tak wahr vrai да 是"
_NO = "false no n \u2717 \u2718 \u274c absent unchecked nein nee nej non não nie falsch faux нет 否"
FLAGS = dict.fromkeys(_YES.split(), "1") | dict.fromkeys(_NO.split(), "0")  # in lower case
is_mark = frozenset(NO_NUMBER).__contains__

_NO_ONE = r"(?i)no ?(one|body)|none|n\.?/?a\.?|null|nan|[-?.\u2013\u2014]+"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]\.?m\.?)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:\d\d?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -](?:\d{{4}}|\d\d))"
)
_TIME = re.compile(
    rf"(?i)([a-z]+,? )?{DAY}([ T,]+{_CLOCK}.*)?|{_CLOCK}|(19|20)\d\d-[01]\d|.* {_CLOCK} .*\d{{4}}"
)


def is_time(cell: str) -> bool:
    return len(cell) < 60 and _TIME.fullmatch(cell) is not None


def missing_ids(ids: pd.Index, na_is_missing: bool) -> Flags:
    """Which of a column's distinct values stand for no node."""
    is_marked = np.asarray(ids.isin(NO_NUMBER)) if ids.dtype.kind == "O" else np.zeros(len(ids), bool)
    if not is_marked.any():
        return is_marked
    others = [str(id_) for id_ in ids[~is_marked][:1000]]
    if others and all(re.search(r"[\d@]", id_) for id_ in others):
        return is_marked
    are_names = all(re.search(r"\w", id_) for id_ in others)  # in a network of symbols, a dash is one more
    # Among words, null may be a word, and among capitals NULL may be a code.
    has_capitals, has_words = any(map(str.isupper, others)), any(id_[:1].islower() for id_ in others)
    nulls = ("NULL",) * (not has_capitals) + ("null", "nan") * (not has_capitals and not has_words)
    return np.asarray(ids.isin([*ERRORS, *DASHES * are_names, *nulls, *["NA"] * na_is_missing]))


def non_answers(named: pd.Index, respondents: pd.Index) -> Flags:
    """Which nominations mean "no one": such words, and codes such as 0 or 99 outside the respondents' numbers."""
    texts, own = pd.Series(named.astype(str)), pd.to_numeric(pd.Series(respondents), errors="coerce")
    codes = pd.to_numeric(texts.where(texts.str.fullmatch(r"-\d{1,4}|0|9{2,4}")))
    is_code = codes.notna() & ~codes.between(own.min(), own.max())
    return np.asarray((is_code | texts.str.fullmatch(_NO_ONE)) & ~texts.isin(respondents.astype(str)))
