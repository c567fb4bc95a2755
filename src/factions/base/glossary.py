"""The technical terms that several summaries use, each explained once, where it first appears."""

import re
from collections.abc import Iterable

_MEANINGS = {
    r"[Dd]egree correction": "Degree correction allows for some nodes having many more ties than others.",
    r"[Dd]escription length": "That length is what it takes to write down the groups and then the "
    "ties: shorter is better.",
    r"[Ll]og-likelihood": "The log-likelihood says how probable the model makes the ties: higher is better.",
    r"\bnats\b": "Nats are units of evidence: a lead of 3 nats makes the ties about 20 times as probable.",
    r"\bBIC\b": "The BIC is a score that rewards a close fit and charges for each thing estimated.",
    r"held-out": "Held-out pairs of nodes are hidden from a fit, to test how well it predicts their ties.",
    r"[Mm]odularity(?! is undefined)": "Modularity is the share of ties inside groups, less the share that "
    "chance would put there.",
    r"\(p [<=]": "The p-value (p) is how often chance alone would do as well: the smaller, the surer.",
    r"^Density": "Density is the share of pairs of nodes that are tied.",
}


def explained(*sections: Iterable[str]) -> list[list[str]]:
    """The sections, with each term's meaning after the first line that uses it and any indented under that."""
    unexplained, found = dict(_MEANINGS), []
    for section in sections:
        lines: list[str] = []
        due: list[str] = []
        for line in section:
            if not line.startswith("  "):
                lines += [" ".join(due)] * bool(due)
                due = []
            lines.append(line)
            due += [unexplained.pop(term) for term in list(unexplained) if re.search(term, line)]
        found.append(lines + [" ".join(due)] * bool(due))
    return found
