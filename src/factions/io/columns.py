"""Which column of an edge table is which."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from factions.base.errors import InputError
from factions.base.words import listed, shown

_END_NAMES = [
    pair.split("/")
    for pair in """source/target from/to src/dst src/dest src/tgt src/trg source/dest source/destination
    origin/destination origin/dest sender/receiver sender/recipient ego/alter head/tail start/end u/v i/j
    parent/child citing/cited follower/followee follower/followed caller/callee bait/prey
    respondent/nominee nominator/nominee person/friend name/friend user/friend user/item
    regulator/target tf/target mentor/mentee advisor/advisee adviser/advisee employer/employee buyer/seller
    exporter/importer lender/borrower winner/loser predator/prey plant/pollinator who/whom giver/receiver""".split()  # noqa: SIM905
]
_NODE_WORDS = (
    "node|vertex|id|name|person|user|actor|author|protein|gene|interactor|character|team|item|word|species"
    "|city|member|student|country|var|col|column|v|x|end"
)
_KINDS_OF_NODE = {
    *_NODE_WORDS.split("|"),
    "friend",
    "partner",
    "contact",
    "employee",
    "colleague",
    "coauthor",
    "lawyer",
    "pupil",
    "participant",
    "subject",
    "individual",
}
# These may be nodes too, so they make a header only where they occur nowhere else.
TITLE_WORDS = {
    *_KINDS_OF_NODE,
    *(name for pair in _END_NAMES for name in pair),
    *(
        "focal",
        "initiator",
        "aggressor",
        "donor",
        "host",
        "parasite",
        "consumer",
        "resource",
        "ligand",
        "receptor",
    ),
}
_ID_NAMES = ("node", "nodeid", "id", "vertex", "name")
_AFFIXES = re.compile(r"^(node|id)|(nodeid|node|id|name|label|vertex)$")
_NUMBERED = re.compile(rf"^((?:{_NODE_WORDS})+|.*interactor)([12ab])$")
_WEIGHT_NAMES = """weight weights w wt edgeweight strength value count counts n freq frequency score
combinedscore confidence intensity""".split()  # noqa: SIM905
# One letter may as well be a node, so these alone never make a row a header.
_WEAK_NAMES = {"u", "v", "i", "j", "v1", "v2", "x1", "x2"}

# How logs name their columns: actor and recipient, from_account and to_account, user_id and target_user_id.
_SENDING = "source|src|from|sender|actor|initiator|caller|follower|payer"
_RECEIVING = "target|tgt|dst|dest|destination|to|recipient|receiver|callee|followee|followed|payee"
_ACCOUNT = "(?:user|account|member|customer|person|player|author|profile|node)"
_HANDLE = "(?:id|uid|uuid|name|screenname|login|handle|email|address|addr|ip|key)"
_PARTY = f"{_ACCOUNT}?{_HANDLE}?"
_SENDER = re.compile(f"(?:{_SENDING}){_PARTY}|{_ACCOUNT}{_HANDLE}?(?:{_SENDING})")
_RECEIVER = re.compile(
    f"(?:{_RECEIVING}|(?:in)?replyto|mentioned){_PARTY}|{_ACCOUNT}{_HANDLE}?(?:{_RECEIVING})|other{_ACCOUNT}{_HANDLE}?"
)
_USER = re.compile(f"{_ACCOUNT}{_HANDLE}?")
_EVENT = "(?:event|row|log|record|message|interaction|transaction)"
_WHEN_OR_HOW = re.compile(
    f"{_EVENT}?(?:timestamp|datetime|time|date|ts)(?:utc|ms)?|(?:created|updated|sent|occurred)at|{_EVENT}type"
)
_ROW_ID = re.compile(f"{_EVENT}id")


class Roles(NamedTuple):
    """Positions of columns."""

    source: int
    target: int
    weight: int | None


def plain(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def node_name_rank(name: Any) -> float:
    """How surely a column of this name holds node ids: 0 is surest, infinity not at all."""
    simple = plain(name)
    if simple in _ID_NAMES:
        return _ID_NAMES.index(simple)
    kind = re.sub("(id|name)$", "", simple)
    return len(_ID_NAMES) if len(kind) > 3 and kind in _KINDS_OF_NODE - {"column"} else math.inf


def node_column(names: Sequence[Any]) -> int | None:
    ranks = [node_name_rank(name) for name in names]
    return ranks.index(min(ranks)) if min(ranks, default=math.inf) < math.inf else None


def named_ends(names: Sequence[Any]) -> tuple[int, int] | None:
    """The source and target columns, if their names say which they are."""
    exact = [plain(name) for name in names]
    for simple in (exact, [_AFFIXES.sub("", name) for name in exact]):
        for source, target in _END_NAMES:
            if source in simple and target in simple:
                return simple.index(source), simple.index(target)
    for position, name in enumerate(exact):
        match = _NUMBERED.match(name)
        if match and match[2] in "1a" and (partner := match[1] + chr(ord(match[2]) + 1)) in exact:
            return position, exact.index(partner)
    return _ends_of_log(exact)


def _ends_of_log(simple: list[str]) -> tuple[int, int] | None:
    """The one column that names who acts, and the one that names on whom. Among several, an id is preferred."""

    def only(pattern: re.Pattern[str]) -> list[int]:
        places = [place for place, name in enumerate(simple) if pattern.fullmatch(name)]
        return [place for place in places if simple[place].endswith("id")] or places

    senders, receivers = only(_SENDER), only(_RECEIVER)
    if len(receivers) == 1 and simple[receivers[0]] != "target":  # a bare target may be a class to predict
        # Beside user_id and target_user_id, a bare source is where the event came from.
        senders = [place for place in senders if simple[place] != "source"] or only(_USER) or senders
    return (senders[0], receivers[0]) if len(senders) == len(receivers) == 1 else None


def _past_bookkeeping(simple: list[str], places: list[int]) -> list[int]:
    """Where a log begins with times or row ids, the two columns that are left, or none if there is doubt."""
    rest = [place for place in places if not _WHEN_OR_HOW.fullmatch(simple[place])]
    if len(places) < 3:
        return places
    if len(rest) > 2 and _ROW_ID.fullmatch(simple[rest[0]]):
        return []
    return rest if len(rest) == 2 or rest[:2] == places[:2] else []


def lists_choices(names: Sequence[Any]) -> bool:
    """A survey's columns for each person's first and second nominee."""
    simple = {plain(name) for name in names}
    return any(
        {f"{word}1", f"{word}2"} <= simple for word in ("friend", "alter", "choice", "nominee", "nomination")
    )


def is_header(cells: Sequence[str]) -> bool:
    if lists_choices(cells[1:]):
        return True
    ends = named_ends(cells)
    if ends is None:  # two different words for kinds of node, such as Student and Friend
        words = {plain(cell) for cell in cells[:2]}
        return len(words) == 2 and all(len(word) > 3 and word in _KINDS_OF_NODE for word in words)
    return plain(cells[ends[0]]) not in _WEAK_NAMES


def find_column(names: Sequence[Any], wanted: Any, option: str, table: str) -> int:
    """A column by its name, in any case, or by its number from 1."""
    for matches in (lambda name: name == wanted, lambda name: str(name).casefold() == str(wanted).casefold()):
        for position, name in enumerate(names):
            if matches(name):
                return position
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(f"{option}: {table} has no column '{shown(wanted)}'. Its columns are: {listed(names)}.")


def assign_roles(names: Sequence[Any], table: str, source: Any, target: Any, weight: Any) -> Roles:
    """Follow the options, then the names, then the order. `weight="auto"` goes by name alone."""
    if len(names) < 2:
        raise InputError(
            f"{table} has only one column. An edge list needs a source and a target in each row."
        )
    simple = [plain(name) for name in names]
    guessed = named_ends(names)
    ends = [
        None if wanted is None else find_column(names, wanted, option, table)
        for option, wanted in (("source", source), ("target", target))
    ]
    weight_column = next((simple.index(name) for name in _WEIGHT_NAMES if name in simple), None)
    if weight != "auto":
        weight_column = None if weight is None else find_column(names, weight, "weight", table)
    # A nameless first column holds the row numbers that R and pandas write.
    first = int(len(names) > 2 and (simple[0] == "" or simple[0] == "unnamed0"))
    named = [simple.index(name) if name in simple else None for name in ("source", "target")]
    unclaimed = [place for place in range(first, len(names)) if place not in (weight_column, *named)]
    if not guessed and (lone := [place for place in named if place is not None]) and ends == [None, None]:
        unclaimed = [place for place in unclaimed if abs(place - lone[0]) == 1]  # one further off is no end
    elif not guessed and None in ends:
        unclaimed = _past_bookkeeping(simple, unclaimed)
    for end in (0, 1):
        choices = [*([guessed[end], guessed[1 - end]] if guessed else []), named[end], *unclaimed]
        if ends[end] is None:
            ends[end] = next((place for place in choices if place is not None and place not in ends), None)
    if ends[0] is None or ends[1] is None:
        raise InputError(
            f"{table} has no {'source' if ends[0] is None else 'target'} column. Its columns are: "
            f"{listed(names)}. Name the two ends with source= and target= (--source, --target)."
        )
    if ends[0] == ends[1] or (weight != "auto" and weight_column in ends):
        raise InputError("source, target and weight must be different columns.")
    return Roles(ends[0], ends[1], None if weight_column in ends else weight_column)
