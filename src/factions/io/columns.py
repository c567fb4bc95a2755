"""What the title of a column says about it. The values have the last word: see `choosing`."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import Any

from factions.base.errors import InputError
from factions.base.words import listed, shown


def _words(text: str) -> list[str]:
    return text.split()


_FLOWS = "source/target from/to src/dst src/dest src/tgt src/trg source/dest source/destination"
_ROLES = """origin/destination origin/dest sender/receiver sender/recipient ego/alter head/tail u/v i/j
parent/child citing/cited follower/followee follower/followed caller/callee bait/prey respondent/nominee
nominator/nominee person/friend name/friend user/friend user/item regulator/target tf/target mentor/mentee
advisor/advisee adviser/advisee employer/employee buyer/seller exporter/importer lender/borrower winner/loser
predator/prey plant/pollinator who/whom giver/receiver von/nach von/an quelle/ziel absender/empfänger
sender/empfänger source/cible émetteur/destinataire expéditeur/destinataire origen/destino origem/destino
remitente/destinatario mittente/destinatario van/naar start/end"""
_END_NAMES = [pair.split("/") for pair in _words(f"{_FLOWS} {_ROLES}")]
_PLACEHOLDERS = _words("node vertex id name interactor var col column v x end")
_PEOPLE = _words("""person people user actor author character member student friend partner contact employee
colleague coauthor lawyer pupil participant subject individual woman women man men customer client director player
patient reviewer voter legislator senator attendee guest visitor developer inventor respondent child reader""")
_THINGS = _words("""item product movie film book song track artist album event meeting party group club board
company firm organization organisation course class school paper article publication patent project repo repository
team committee tag keyword topic venue place location store shop business hotel restaurant game page document word
term skill bill disease drug gene protein plant pollinator insect host parasite site species country city forum
subreddit thread post video category""")
_NOMINEES = _words(
    "friend alter choice nominee nomination nom nominate advisor adviser pick peer buddy classmate"
)
_NEIGHBOURS = _words("neighbor neighbors neighbour neighbours adjacent adjacency adj")
_HANDLES = "id|uid|uuid|name|screenname|login|handle|email|address|addr|ip|key|code|no|number|title"
_ID_NAMES = ("node", "nodeid", "id", "vertex", "name")
_AFFIXES = re.compile(r"^(node|id)|(nodeid|node|id|name|label|vertex)$")
_NUMBERED = re.compile(rf"^((?:{'|'.join(_PLACEHOLDERS + _PEOPLE + _THINGS)})+|.*interactor)([12ab])$")
# Two titles that differ only by such a pair of words are twins: a_number and b_number, Bird 1 and Bird 2.
_TWINS = {*(tuple(pair) for pair in _END_NAMES), ("1", "2"), ("a", "b"), ("x", "y"), ("left", "right")}
_BEFORE_NAME = re.compile(
    r"\[| [-\u2013\u2014] |: |[_.]"
)  # in "Whom do you ask? [Ann]", "Friends - Ann" and "knows_Ann"
_ORDINAL = re.compile(r"(?i)\b(first|second|third|fourth|fifth)\b|\d+(st|nd|rd|th)\b|\d+(?=\D*$)")

# How logs name their columns: actor and recipient, from_account and to_account, user_id and target_user_id.
_SENDING = "source|src|from|sender|actor|initiator|caller|follower|payer"
_RECEIVING = "target|tgt|dst|dest|destination|to|recipients?|receiver|callee|followee|followed|payee"
_ACCOUNT = "(?:user|account|member|customer|person|player|author|profile|node)"
_PARTY = f"{_ACCOUNT}?(?:{_HANDLES})?"
_USER = f"{_ACCOUNT}(?:{_HANDLES})?"
_SENDER = f"(?:{_SENDING}){_PARTY}|{_USER}(?:{_SENDING})"
_RECEIVER = f"(?:{_RECEIVING}|(?:in)?replyto|mentioned){_PARTY}|{_USER}(?:{_RECEIVING})|other{_USER}"

WEIGHTS = _words("weight weights edgeweight w wt")
STRENGTHS = _words("strength value count counts n freq frequency score combinedscore confidence intensity")
SIGNS = _words("sign signs valence polarity")
RELATIONS = _words("layer relation relations relationship relationtype relationshiptype tietype edgetype")
KINDS = _words("type kind tie network interaction interactiontype linktype eventtype")  # relations, if few
WAVES = _words("wave waves timepoint period snapshot")
TIMES = _words("time timestamp datetime date ts year month day week createdat updatedat sentat occurredat")
MEASURES = _words("rating amount duration distance length cost price age quantity")
COPIES = _words("cc bcc")  # further recipients


def plain(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def _tokens(name: Any) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def stem(name: Any) -> str:
    """A title without its number: what friend1, friend2 and "Third friend" have in common."""
    if names_nominees(name):
        name = re.sub(r"[ _][a-jA-J]$", "", str(name))
    return " ".join(_ORDINAL.sub("", str(name)).split()).strip(" _-.:#[]()")


def kind_of_node(name: Any) -> str | None:
    """ "person" for any word for people; for a thing, its own word."""
    bare = re.sub(f"(?<=...)({_HANDLES})$", "", plain(name))
    word = next(
        (word for word in (plain(name), bare, bare.removesuffix("s")) if word in _PEOPLE + _THINGS), None
    )
    return "person" if word in _PEOPLE else word


def are_two_kinds(first: Any, second: Any) -> bool:
    kinds = {kind_of_node(first), kind_of_node(second)}
    return len(kinds - {None}) == 2


def names_nominees(name: Any) -> bool:
    return any(token.removesuffix("s") in _NOMINEES for token in _tokens(name))


def names_neighbours(name: Any) -> bool:
    return not set(_tokens(name)).isdisjoint(_NEIGHBOURS)


def is_question(name: Any) -> bool:
    return "?" in str(name) or len(str(name).split()) > 4


def is_title_word(name: Any) -> bool:
    """These may be nodes too, so they make a header only where they occur nowhere else."""
    words = (*_PLACEHOLDERS, *(word for pair in _END_NAMES for word in pair), "focal", "initiator", "donor")
    known = plain(name) in words or kind_of_node(name) is not None or plain(name).endswith("id")
    return known or names_nominees(name) or names_neighbours(name) or is_question(name)


def node_name_rank(name: Any) -> float:
    """How surely a column of this name holds node ids: 0 is surest, infinity not at all."""
    if plain(name) in _ID_NAMES:
        return _ID_NAMES.index(plain(name))
    kind = re.sub("(id|name)$", "", plain(name))
    is_node = kind in (
        *_PEOPLE,
        "node",
        "vertex",
        "protein",
        "gene",
        "item",
        "word",
        "species",
        "team",
        "city",
        "country",
    )
    return len(_ID_NAMES) if is_node else math.inf


def node_column(names: Sequence[Any]) -> int | None:
    ranks = [node_name_rank(name) for name in names]
    return ranks.index(min(ranks)) if min(ranks, default=math.inf) < math.inf else None


def named_pairs(names: Sequence[Any]) -> Iterator[tuple[int, int]]:
    """The columns whose titles call them a source and a target, the surest first."""
    exact = [plain(name) for name in names]
    for simple in (exact, [_AFFIXES.sub("", name) for name in exact]):
        yield from ((simple.index(a), simple.index(b)) for a, b in _END_NAMES if a in simple and b in simple)

    def only(pattern: str) -> list[int]:
        places = [place for place, name in enumerate(exact) if re.fullmatch(pattern, name)]
        return [place for place in places if exact[place].endswith("id")] or places

    senders, receivers = only(_SENDER), only(_RECEIVER)
    if len(receivers) == 1 and exact[receivers[0]] != "target":  # a bare target may be a class to predict
        # Beside user_id and target_user_id, a bare source is where the event came from.
        senders = [place for place in senders if exact[place] != "source"] or only(_USER) or senders
    if len(senders) == len(receivers) == 1:
        yield senders[0], receivers[0]


def is_flow(first: Any, second: Any) -> bool:
    """Whether the titles say that a row is a message or a tie, and not somebody's answers."""
    return bool(re.fullmatch(_SENDER, plain(first)) and re.fullmatch(_RECEIVER, plain(second)))


def has_flow(names: Sequence[Any]) -> bool:
    return any(is_flow(names[first], names[second]) for first, second in named_pairs(names))


def are_twins(first: Any, second: Any) -> bool:
    one, other = _tokens(first), _tokens(second)
    if len(one) != len(other) or len(one) < 2:
        return bool(
            (match := _NUMBERED.match(plain(first))) and plain(second) == match[1] + chr(ord(match[2]) + 1)
        )
    differences = [pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]]
    return len(differences) == 1 and differences[0] in _TWINS


def named_ends(names: Sequence[Any]) -> tuple[int, int] | None:
    """The source and target columns, if their titles alone can tell."""
    exact = [plain(name) for name in names]
    numbered = (
        (at, exact.index(partner))
        for at, match in enumerate(map(_NUMBERED.match, exact))
        if match and match[2] in "1a" and (partner := match[1] + chr(ord(match[2]) + 1)) in exact
    )
    return next(named_pairs(names), None) or next(numbered, None)


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row is a header whatever stands below it. One letter, as in u or v1, may as well be a node."""
    if (ends := named_ends(cells)) is not None:
        return plain(cells[ends[0]]) not in ("u", "v", "i", "j", "v1", "x1")
    words = {plain(cell) for cell in cells[:2]}
    return len(words) == 2 and all(len(word) > 3 and node_name_rank(word) < math.inf for word in words)


def grids(questions: Sequence[Any], respondents: Container[str]) -> dict[str, dict[int, str]]:
    """The questions that are asked about each respondent in turn, with the name at each of their columns."""
    asked: dict[str, dict[int, str]] = defaultdict(dict)
    for at, text in enumerate(map(str, questions)):
        for mark in _BEFORE_NAME.finditer(text):
            asked[text[: mark.start()].strip()][at] = text[mark.end() :].removesuffix("]").strip()
    n_known = {
        question: sum(name in respondents for name in names.values()) for question, names in asked.items()
    }
    return {
        question: names
        for question, names in asked.items()
        if n_known[question] >= max(3, min(len(names) / 2, 100))
    }


def restates(header: Sequence[Any], row: Sequence[str]) -> bool:
    """Qualtrics follows its header with the questions in words, and then with their ids in JSON."""
    same = [
        str(title) != cell
        for title, cell in zip(header, row, strict=False)
        if plain(title) == plain(cell) != ""
    ]
    return (len(same) > 1 and any(same) and " " in "".join(row)) or row[0].startswith('{"ImportId"')


def find_column(names: Sequence[Any], wanted: Any, option: str, table: str) -> int:
    """A column by its name, in any case, or by its number from 1."""
    for matches in (lambda name: name == wanted, lambda name: str(name).casefold() == str(wanted).casefold()):
        for position, name in enumerate(names):
            if matches(name):
                return position
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(f"{option}: {table} has no column '{shown(wanted)}'. Its columns are: {listed(names)}.")


def distinct_names(names: Sequence[Any]) -> list[Any]:
    """Blank and repeated names become the column's number, from 1."""
    return [f"column{at + 1}" if name == "" or name in names[:at] else name for at, name in enumerate(names)]
