"""The order of waves that are named in words, such as "Nov 2019", "Q1 2020" or "before"."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

_MONTHS = "january february march april may june july august september october november december"
_SCALES = (
    {name[:end]: at for at, name in enumerate(_MONTHS.split()) for end in (3, 4, None)},
    {"winter": 0, "spring": 1, "summer": 2, "autumn": 3, "fall": 3},
    dict.fromkeys(("baseline", "pre", "pretest", "before", "start", "early"), 0)
    | dict.fromkeys(("mid", "middle", "midline", "during"), 1)
    | dict.fromkeys(("post", "posttest", "after", "end", "endline", "late"), 2)
    | dict.fromkeys(("follow", "followup"), 3),
    {word: at for at, word in enumerate(("first", "second", "third", "fourth", "fifth", "sixth"))},
)
_YEAR = r"(?<!\d)(?:19|20)\d\d(?!\d)"


def _steps(words: Sequence[list[str]]) -> list[int] | None:
    """Each label's place on a scale that they all use. None if their words differ in some other way."""
    if all(own == words[0] for own in words):
        return [0] * len(words)
    for scale in _SCALES:
        found = [[scale[word] for word in own if word in scale] for own in words]
        if all(len(own) == 1 for own in found):
            return [own[0] for own in found]
    return None


def in_time_order(labels: Sequence[Any]) -> list[Any]:
    """By year, then by month, season or stage, then by any other numbers. Other labels keep their order."""
    if not all(isinstance(label, str) for label in labels):
        return list(labels)
    steps = _steps([re.findall(r"[^\W\d_]+", label.casefold()) for label in labels])
    years = [re.findall(_YEAR, label)[:1] for label in labels]
    if steps is None or len(set(map(len, years))) > 1:
        return list(labels)
    numbers = [list(map(int, re.findall(r"\d{1,18}", label))) for label in labels]
    firsts = [own[0] for own in numbers if own]
    is_counted = len(firsts) == len(labels) and all(
        later - earlier == 1 for earlier, later in pairwise(firsts)
    )
    if not any(years) and (is_counted or not any(steps)):  # as in "1 fall" and "2 spring"
        return list(labels)
    return [
        labels[at] for at in sorted(range(len(labels)), key=lambda at: (years[at], steps[at], numbers[at]))
    ]
