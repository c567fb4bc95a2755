"""What a UCINET DL file says before DATA:."""

import re
from dataclasses import dataclass, field

import pandas as pd

from factions.base.errors import InputError
from factions.base.words import shown
from factions.io.formats.cells import check_count
from factions.io.formats.network import DAMAGED, as_ids
from factions.io.formats.scanning import as_count, unquoted

_FORMS = {
    **{form: form for form in ("fullmatrix", "upperhalf", "lowerhalf", "nodelist1b")},
    **{form + mode: form + mode for form in ("edgelist", "nodelist") for mode in "12"},
    **{"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf", "edgelist": "edgelist1"},
    **{
        "nodelist": "nodelist1",
        "el1": "edgelist1",
        "el2": "edgelist2",
        "nl1": "nodelist1",
        "nl2": "nodelist2",
    },
}
_PHRASE = re.compile(
    r"""(?<![^\s,])(?:
        (?P<size>n[rcm]?)(?:\s*+=\s*+(?P<count>[^\s,]+)|[ \t]++(?P<bare>[0-9]+))
      | format(?:\s*+=\s*+|[ \t]++)(?P<form>\w+)
      | diag(?:onal)?[\s=:]++(?P<diagonal>present|absent)
      | (?:(?P<owner>row|col|column|level|matrix)[ \t]++)?labels
        (?:[\s=:]++(?P<embedded>embedded)[ \t]*+:?|[ \t]*+:)
      | (?P<all>embedded)\b:?
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_OWNERS = {"": ["row", "col"], "row": ["row"], "col": ["col"], "column": ["col"]}


@dataclass
class Header:
    name: str
    sizes: dict[str, int] = field(default_factory=dict)
    form: str = "fullmatrix"
    diagonal: bool = True
    embedded: set[str] = field(default_factory=set)  # of "row" and "col"
    label_texts: dict[str, str] = field(default_factory=dict)  # by "row", "col" and "level"

    def size(self, side: str) -> int | None:
        return self.sizes.get("n" + side[0], self.sizes.get("n"))

    def labels(self, owner: str, count: int | None) -> pd.Index | None:
        """Labels with spaces should be quoted; one a line or between commas will do if the count agrees."""
        text = self.label_texts.get(owner, "")
        readings = [
            [label for piece in re.split(gap, text) if (label := piece.strip(" \t,"))]
            for gap in (r"[\s,=]+", r"[\n,]", r"\n")
        ]
        labels = next((reading for reading in readings if len(reading) == count), readings[0])
        if not labels:
            return None
        if count is not None:
            check_count(len(labels), count, f"{owner.replace('col', 'column')} labels", self.name)
        return as_ids([unquoted(label) for label in labels])


def read_header(text: str, name: str) -> Header:
    """`text` lies between DL and DATA:."""
    header, position = Header(name), 0
    owners: list[str] = []

    def take(between: str) -> None:
        if not owners and between.strip(" \t\n,:"):
            raise InputError(
                f"{name}: '{shown(between.strip())}' is not a DL phrase that can be read. Remove it."
            )
        header.label_texts.update(dict.fromkeys(owners, between))

    for phrase in _PHRASE.finditer(text):
        if owners and (phrase["bare"] or phrase["all"] or (phrase["form"] and "=" not in phrase[0])):
            continue  # these are labels
        take(text[position : phrase.start()])
        position, owners = phrase.end(), []
        owner = (phrase["owner"] or "").lower()
        if phrase["size"]:
            header.sizes[phrase["size"].lower()] = as_count(phrase["count"] or phrase["bare"], name)
        elif phrase["form"]:
            if phrase["form"].lower() not in _FORMS:
                raise InputError(
                    f"{name} has the DL format '{shown(phrase['form'])}', which cannot be read. Export it as a "
                    "full matrix or an edge list."
                )
            header.form = _FORMS[phrase["form"].lower()]
        elif phrase["diagonal"]:
            header.diagonal = phrase["diagonal"].lower() == "present"
        elif phrase["embedded"] or phrase["all"]:
            header.embedded.update(_OWNERS.get(owner, ["level"]))
        else:
            owners = _OWNERS.get(owner, ["level"])
    take(text[position:])
    if "level" in header.embedded:
        raise InputError(f"{name} embeds its matrix labels. List them under MATRIX LABELS: instead.")
    if header.sizes.get("nm") == 0:
        raise InputError(f"{name} declares no matrix. {DAMAGED}")
    return header
