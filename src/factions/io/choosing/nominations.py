"""Tables with several ties in a row: a column of respondents, and the columns that name them."""

from collections.abc import Container, Iterable

from factions.io import columns as words
from factions.io.choosing.candidates import ALIKE_NUMBERS, ALIKE_TEXT, FEW_ROWS, Candidates, Ends
from factions.io.choosing.profiles import Profile

_AS_LIKELY = 0.7  # of the best overlap. A judgement: ages and scores fall well below it
_LEAST_NAMED = 0.4  # of the respondents, for numbers to be nominees. A judgement: a rating has fewer values


def _differ_in_rows(group: list[Profile], among: Container[str]) -> bool:
    """Whether nearly every row names each of these nodes once at most."""
    rows = zip(*(profile.rows for profile in group), strict=True)
    named = [[value for cell in row for value in cell if value in among] for row in rows]
    return sum(len(set(row)) < len(row) for row in named) <= 0.1 * len(named)


def _are_numbered_nominees(table: Candidates, ego: Profile, group: list[Profile]) -> bool:
    """Ratings and codes are small numbers too. Nominees differ within a row, and range over the respondents."""
    if any(profile.separator for profile in group):
        return True
    by_title = all(words.names_nominees(profile.title) for profile in group)
    is_pair = len(group) == 2 and words.named_ends([profile.title for profile in group])
    if not by_title and (is_pair or not ego.is_unique or table.n_rows < FEW_ROWS - (len(group) > 2)):
        return False
    named = {value for profile in group for value in profile.counts if value in ego.counts}
    is_spread = len(named) >= _LEAST_NAMED * ego.n_values * ego.coverage
    if not by_title and table.n_rows >= 20:  # a counter of rows runs on past the highest id
        is_spread &= max(max(p.numbers, default=0) for p in group) >= 0.8 * max(ego.numbers, default=0)
    return is_spread and _differ_in_rows(group if by_title else [ego, *group], named)


def _series(table: Candidates, profiles: Iterable[Profile]) -> list[list[Profile]]:
    """Columns such as friend1 and friend2, together. Q1 and Q2 are different questions."""
    series: dict[object, list[Profile]] = {}
    for profile in profiles:
        stem = words.stem(profile.title)
        series.setdefault(
            stem if table.is_named and (len(stem) > 1 or stem.upper() != "Q") else profile, []
        ).append(profile)
    return list(series.values())


def _nominations(table: Candidates, ego: Profile) -> list[Profile]:
    """The columns that name the nodes of this one, if they are several, or lists, or answer a question."""
    least = ALIKE_TEXT if ego.kind == "text" else ALIKE_NUMBERS
    others = [
        p
        for p in table.ids
        if p is not ego and p.kind == ego.kind and not (p.share_in(ego) and p.is_copy(ego))
    ]
    groups = [group for group in _series(table, others) if any(p.share_in(ego) >= least for p in group)]
    if table.is_named and len(stem := words.stem(ego.title)) > 1 and stem != ego.title:
        groups = [
            group for group in groups if words.stem(group[0].title) != stem
        ]  # club1 is not who names club2
    if ego.kind != "text":
        loose = [group[0] for group in groups if len(group) == 1 and not group[0].separator]
        groups = [g for g in groups if g[0] not in loose and _are_numbered_nominees(table, ego, g)]
        loose = [profile for profile in loose if _are_numbered_nominees(table, ego, [profile])]
        groups = groups or [
            [p] for p in loose if len(loose) > 1 and _are_numbered_nominees(table, ego, loose)
        ]
    chosen = sorted((profile for group in groups for profile in group), key=lambda profile: profile.at)
    if any(profile.separator for profile in chosen) or any(len(group) > 1 for group in groups):
        return chosen
    is_asked = len(chosen) > 1 or any(words.is_question(profile.title) for profile in chosen)
    if not (ego.is_unique and is_asked and _differ_in_rows([ego, *chosen], ego.counts)):
        return []
    for profile in others:  # the last few names in ragged rows may all be of those who have no row
        if len(chosen) > 1 and profile.at == chosen[-1].at + 1 and profile.filled < chosen[-1].filled < 1:
            chosen.append(profile)
    return chosen


def _refuse_other_senders(table: Candidates, ends: Ends) -> None:
    """A count of the rows covers any small ids. In a log, another column has the senders."""
    named = ends.targets[0]

    def overlap(profile: Profile) -> float:
        return profile.share_in(named) * named.share_in(profile)

    others = [p for p in table.ids if p not in (ends.source, *ends.targets) and p.filled == 1]
    if rivals := [
        p for p in others if p.kind == "integer" and overlap(p) >= _AS_LIKELY * overlap(ends.source)
    ]:
        table.refuse([], ends, ends._replace(source=max(rivals, key=overlap)))


def find_survey(table: Candidates, egos: Iterable[Profile]) -> Ends | None:
    def merit(ends: Ends) -> tuple[float, ...]:
        ego, named, _ = ends
        cover = min(profile.share_in(ego) for profile in named[:2]) if table.is_named else -ego.at
        n_selves = sum(profile.n_equal(ego) for profile in named)
        return ego.n_values, len(named), cover, -n_selves, not ego.is_counter

    readings = (Ends(ego, _nominations(table, ego)) for ego in egos if not ego.separator and ego.filled > 0.5)
    if (ends := max((ends for ends in readings if ends.targets), key=merit, default=None)) is None:
        return None
    ego, named, _ = ends
    if ego.is_counter and table.n_rows >= FEW_ROWS and not words.names_nominees(named[0].title):
        _refuse_other_senders(table, ends)
    by_title = all(words.names_nominees(profile.title) or profile.separator for profile in named)
    by_values = (ego.kind == "text" and table.n_rows > 2) or max(map(len, _series(table, named))) > 2
    if len(named) > 1 and not by_title and not by_values:
        table.refuse([(ego, named[0]), *[(named[0], named[1])] * ego.is_counter], ends)
    return ends


def find_memberships(table: Candidates) -> Ends | None:
    """A row for each node, with others that have no row in a series of columns: club1, club2, club3."""
    has_people = any(p.is_unique and (p.name == "name" or words.kind_of_node(p.title)) for p in table.ids)

    def is_listing(group: list[Profile]) -> bool:
        """Two such columns may be the ends of one tie, unless one has gaps or they are called friends."""
        if has_people and (words.names_nominees(group[0].title) or group[1].filled < 0.9):
            return True
        return len(group) > 2 and bool(group[1].share_in(group[0]))

    series = [g for g in _series(table, table.ids) if len(g) > 1 and g[0].kind == "text" and is_listing(g)]
    series = [g for g in series if _differ_in_rows(g, {value for profile in g for value in profile.counts})]
    egos = [p for p in table.ids if p.is_unique and not any(p in group for group in series)]
    if not series or not egos:
        return None
    if len(series) > 1 or len(egos) > 1:
        table.refuse([(series[0][0], series[0][1])], Ends((table.telling(egos) or egos)[0], series[0]))
    return Ends(egos[0], series[0])
