"""Lines of words, split and turned into numbers in bulk."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Flags, Floats, Ints, offsets
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.ids import NUMBER
from factions.io.formats.network import DAMAGED

# Decoded text never holds these control characters, so they can stand for separators inside quotes.
_HIDE, _REVEAL = str.maketrans(" \t,=:", "\1\2\3\4\5"), str.maketrans("\1\2\3\4\5", " \t,=:")
_MISSING = ["na", "n/a", "nan", ".", "?", "#n/a", "null"]


def protect_quoted(text: str, quotes: str) -> str:
    """Make each quoted phrase one word."""
    phrase = "|".join(rf"{mark}(?<![^\s,=:]{mark})[^{mark}\n]*{mark}" for mark in quotes)
    return re.sub(phrase, lambda found: found[0].translate(_HIDE), text)


def unquoted(word: str) -> str:
    quoted = len(word) > 1 and word[0] == word[-1] and word[0] in "\"'"
    return (word[1:-1] if quoted else word).translate(_REVEAL)


def as_floats(words: pa.Array) -> Floats:
    """NaN where a word is no number."""
    try:
        numbers = words.cast(pa.float64())
    except pa.ArrowInvalid:
        words = pc.replace_substring_regex(words, r"([\d.])[dD]([+-]?\d+)$", r"\1e\2")  # Fortran's exponent
        numbers = pc.if_else(pc.match_substring_regex(words, NUMBER), words, None).cast(pa.float64())
    return np.array(numbers.fill_null(np.nan))


def as_count(word: str, where: str) -> int:
    if not re.fullmatch(r"[0-9]{1,30}", word):
        raise InputError(f"{where}: expected a count, not '{shown(word)}'. {DAMAGED}")
    return int(word)


class Words:
    """The words of a text, end to end. Blank lines and % comments are left out."""

    def __init__(self, text: str, name: str, first_line: int = 1) -> None:
        lines = pc.ascii_trim_whitespace(
            pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
        )
        kept = pc.and_not(pc.not_equal(lines, ""), pc.starts_with(lines, "%"))
        self.name = name
        self.lines = lines.filter(kept)
        self.line_numbers = np.flatnonzero(np.asarray(kept)) + first_line
        split = pc.ascii_split_whitespace(self.lines)
        self.words = split.flatten()
        self.counts = np.asarray(pc.list_value_length(split), np.int64)
        self.starts = offsets(self.counts)

    def place(self, line: int) -> str:
        return f"{self.name}, line {self.line_numbers[line]:,}"

    def refuse_lines(self, lines: Ints, expected: str) -> None:
        if len(lines):
            found = shown(self.lines[lines[0]].as_py().translate(_REVEAL))
            raise InputError(f"{self.place(lines[0])}: expected {expected}, not '{found}'. {DAMAGED}")

    def refuse_words(self, at: Ints, expected: str) -> None:
        if len(at):
            line = int(np.searchsorted(self.starts, at[0], side="right")) - 1
            found = shown(unquoted(self.words[at[0]].as_py()))
            raise InputError(f"{self.place(line)}: expected {expected}, not '{found}'. {DAMAGED}")

    def matching(self, at: Ints, pattern: str) -> Flags:
        return np.asarray(pc.match_substring_regex(self.words.take(at), pattern), bool)

    def texts(self, at: Ints) -> list[str]:
        return [unquoted(word) for word in self.words.take(at).to_pylist()]

    def values(self, at: Ints) -> Floats:
        """Numbers, with NaN for the marks of a missing value."""
        values = as_floats(self.words.take(at))
        odd = at[~np.isfinite(values)]
        missing = pc.is_in(pc.ascii_lower(self.words.take(odd)), pa.array(_MISSING))
        self.refuse_words(odd[~np.asarray(missing, bool)], "a finite number")
        return values

    def nodes(self, at: Ints, count: int, first: int = 1, labels: pd.Index | None = None) -> Ints:
        """Node numbers, as positions. With Pajek's `labels`, a label will do, and a number may have a sign."""
        numbers = as_floats(self.words.take(at))
        numbers = (numbers if labels is None else np.abs(numbers)) - first
        if labels is not None and labels.is_unique and (is_word := np.isnan(numbers)).any():
            numbers[is_word] = labels.get_indexer(self.texts(at[is_word]))
        sound = (numbers >= 0) & (numbers < count) & (numbers == np.floor(numbers))
        self.refuse_words(at[~sound], f"a node's number from {first} to {count + first - 1}")
        return numbers.astype(np.int32)


def spans(starts: Ints, counts: Ints) -> Ints:
    """The runs of positions with these starts and lengths, end to end."""
    before = offsets(counts)
    positions: Ints = np.repeat(starts - before[:-1], counts) + np.arange(before[-1])
    return positions
