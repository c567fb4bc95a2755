"""Delimited text as lines of cells: finding the separator and the comments."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from factions.base.errors import InputError
from factions.base.words import shown
from factions.io.marks import ERRORS
from factions.io.options import Options

SPACES = " "
SEPARATOR_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", SPACES: "space"}
_SAMPLE_LINES = 200
_SAMPLE_SIZE = 1 << 20
_LONGEST_LINE = 131_000  # of those sampled; the csv module refuses a longer cell
_NUMERIC = re.compile(r"[+-]?([.,]?\d[\d.,]*)([eE][+-]?\d+)?")
_COMMENT = re.compile(rf"(?!{'|'.join(map(re.escape, ERRORS))})[#%]")  # but a spreadsheet's #N/A is a cell
_MARKED_LINE = re.compile(rf"\n(?=[#%]){_COMMENT.pattern}[^\n]*")
_QUOTED_CELL = re.compile(r'(?<![^\n,;\t])"(?:[^"]++|"")*+"(?![^\n,;\t])')
IsHeader = Callable[[Sequence[str]], bool]


@dataclass
class Lines:
    """Text whose separator is known and whose comments are blanked."""

    name: str
    text: str
    separator: str
    head: list[tuple[int, list[str]]]  # the first lines that hold anything: their number from 0, and cells
    n_comments: int

    def count_rows(self) -> int:
        return len(
            re.findall(
                rf'(?m)^[\t {re.escape(self.separator)}"]*[^\s{re.escape(self.separator)}"]', self.text
            )
        )

    def ends_short(self) -> bool:
        """Whether the last row has fewer cells than all those before it, as in a truncated file."""
        widths = {len(cells) for _, cells in self.head[-5:-1]}
        last = self.text.rstrip("\n").rpartition("\n")[2]
        return len(widths) == 1 and len(_cells(last, self.separator)) < min(widths) and self.separator in last


def is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def _cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    line = line[:_LONGEST_LINE].replace("\n", "\1")  # a break within a cell; no text holds that character
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.replace("\1", "\n").strip() for cell in cells]


def n_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _guess_separator(lines: list[str]) -> str:
    """The one that most often gives the same number of columns. Spaces and commas also occur in cells."""
    lines = [line for line in lines if line.strip() and not _COMMENT.match(line)] or lines

    def agreement(separator: str) -> float:
        widths = [len(_cells(line, separator)) for line in lines if line.strip()]
        split = [width for width in widths if width > 1]
        if (
            separator == "\t"
            and sum(n_filled(_cells(line, separator)) > 1 for line in lines) < len(split) / 2
        ):
            return 0.0
        return (len(split) + max(Counter(split).values(), default=0) / 1e3) / max(len(widths), 1)

    scores = {separator: agreement(separator) for separator in SEPARATOR_NAMES}
    best = next((mark for mark in "\t;,|" if scores[mark] > 0.5), max(scores, key=scores.__getitem__))
    is_even = len({len(_cells(line, ",")) for line in lines}) == 1
    if is_even and best not in lines[0] and "," in lines[0]:
        return ","  # the other mark divides lists within cells
    even_when_spaced = len({len(_cells(line, SPACES)) for line in lines}) == 1
    if best == "\t" and even_when_spaced and scores[SPACES] > scores[best]:
        return SPACES  # tabs on some lines and spaces on others
    if best in "\t;|" and scores[","] > scores[best] + 0.1:
        return ","
    if best == "," and all(
        re.fullmatch(r"([^\s,]+\s+){2}[+-]?\d+,\d+\s*", line) for line in lines if "," in line
    ):
        return SPACES  # the commas are decimal marks
    return best


def _strip_comments(
    text: str, name: str, separator: str, sample: list[list[str]], comments: bool | None, is_header: IsHeader
) -> tuple[str, int]:
    """Blank the comment lines. `#metoo,ann` could be a tie or a tie struck out, so it needs evidence."""
    if comments is False or ("#" not in text and "%" not in text):
        return text, 0
    width = Counter(map(n_filled, sample)).most_common(1)[0][0] if sample else 0
    numeric_ids = bool(sample) and all(is_numeric(cells[0]) for cells in sample[1:] or sample)
    marked_ids = not sample or any(_COMMENT.match(cell) for cells in sample for cell in cells[1:2])
    has_header = any(is_header(cells) for cells in sample)
    text, count = "\n" + text, 0

    def replace(match: re.Match[str]) -> str:
        nonlocal count, has_header
        line = match[0][1:]
        bare = line.lstrip("#% \t")
        cells = _cells(bare, separator) if bare else []
        if not comments and not has_header and len(cells) == width and is_header(cells):
            has_header = True
            return "\n" + bare
        could_be_tie = len(line) - len(bare) == 1 and n_filled(cells) > 1 and width in (0, n_filled(cells))
        if not comments and could_be_tie and not numeric_ids:
            if marked_ids or cells[1][:1] in ("#", "%"):
                return match[0]
            raise InputError(
                f"{name}, line {text.count(chr(10), 0, match.end())}: '{shown(line)}' could be a comment or "
                "a row of data. Pass comments=True or False (--comments, --no-comments)."
            )
        count += 1
        return "\n"

    return _MARKED_LINE.sub(replace, text)[1:], count


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    if "  " in text or " \n" in text or "\n " in text or text[:1] == " " or text[-1:] == " ":
        if '"' in text:
            text = re.sub(r'("[^"\n]*")| +', lambda match: match[1] or " ", text)
        else:
            text = re.sub("  +", " ", text)
        text = text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    return text


def first_lines(text: str) -> list[str]:
    lines = text[:_SAMPLE_SIZE].split("\n")
    lines = lines[:-1] if len(text) > _SAMPLE_SIZE and len(lines) > 1 else lines
    for cell in islice(_QUOTED_CELL.finditer(text, 0, _LONGEST_LINE), _SAMPLE_LINES):
        if "\n" in cell[0]:  # its record goes on the line where it starts, and those after it are left empty
            start = first = text.count("\n", 0, cell.start())
            while not lines[start]:
                start -= 1
            stop = first + cell[0].count("\n") + 1
            lines[start:stop] = [
                "\n".join([lines[start], *lines[first + 1 : stop]]),
                *[""] * (stop - start - 1),
            ]
    return lines


def _checked_separator(separator: str) -> str:
    separator = {word: mark for mark, word in SEPARATOR_NAMES.items()}.get(separator, separator)
    separator = "\t" if separator == r"\t" else separator
    if (
        not isinstance(separator, str)
        or len(separator) != 1
        or not separator.isascii()
        or separator in '"\n\r'
    ):
        raise InputError(f"separator must be one character, 'tab' or 'space', not {separator!r}.")
    return separator


def split_lines(text: str, name: str, options: Options, is_header: IsHeader) -> Lines:
    """`is_header` says whether a row holds column names that this kind of table is known to have."""
    lines = list(islice((line for line in first_lines(text) if line.strip()), 50 * _SAMPLE_LINES))
    unmarked = [line for line in lines if not _COMMENT.match(line)][:_SAMPLE_LINES]
    bare = [line.rstrip().removesuffix(";") for line in unmarked]
    if (
        options.separator != ";"
        and unmarked[1:]
        and all(line.rstrip()[-1] == ";" for line in unmarked[1:])
        and ";" not in "".join(bare)
    ):
        text, unmarked = (
            re.sub(r";[ \t]*(?=\n|$)", "", text),
            bare,
        )  # it ends each line, and is no part of an id
    if options.separator is None:
        separator = _guess_separator(unmarked or lines[:_SAMPLE_LINES])
    else:
        separator = _checked_separator(options.separator)
    sample = [cells for line in unmarked if n_filled(cells := _cells(line, separator))]
    text, n_comments = _strip_comments(text, name, separator, sample, options.comments, is_header)
    if separator == SPACES:
        text = _single_spaced(text)
    elif '"' in text and '" ' in text:
        text = re.sub(rf'" +(?={re.escape(separator)}|\n|$)', '"', text)
    numbered = ((number, _cells(line, separator)) for number, line in enumerate(first_lines(text)) if line)
    head = list(islice(((number, cells) for number, cells in numbered if n_filled(cells)), _SAMPLE_LINES))
    if not head:
        raise InputError(
            f"{name} is empty{' but for comments' if n_comments else ''}. It needs a row of data."
        )
    return Lines(name, text, separator, head, n_comments)
