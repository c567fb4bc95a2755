"""Which columns hold the ends of a tie: by the options, then the titles, then the values, then their order."""

from dataclasses import replace
from itertools import combinations

from factions.base.errors import InputError
from factions.io import columns as words
from factions.io.choosing.candidates import ALIKE_TEXT, Candidates, Ends, Pair
from factions.io.choosing.lists import as_list, refuse_unsplit
from factions.io.choosing.nominations import find_memberships, find_survey
from factions.io.choosing.pairs import by_order, by_values
from factions.io.choosing.profiles import Profile, likeness
from factions.io.choosing.roles import named
from factions.io.options import Options, as_several

_FEW_TRIPLES = 20  # rows. A judgement: with more, weights no longer overlap the ids by chance


def _is_span(start: Profile, end: Profile) -> bool:
    """From and to may be years or moments."""
    if start.kind == "text" or end.kind == "text":
        return False
    are_times = all(profile.is_stamp or profile.are_years for profile in (start, end))
    in_order = all(first <= last for first, last in zip(start.cells, end.cells, strict=True) if last)
    return start.name == "start" or (start.name == "from" and are_times and in_order)


def _by_titles(table: Candidates) -> Pair | None:
    """The first pair of titles such as from and to that the values do not belie."""
    for first, second in words.named_pairs([profile.title for profile in table.profiles]):
        source, target = pair = table.profiles[first], table.profiles[second]
        if len(table.profiles) == 2:
            return pair
        if "time" in (source.kind, target.kind) or (_is_span(*pair) and len({*table.ids} - {*pair}) > 1):
            continue
        if source.name == "source" and source.kind == "text" and not source.share_in(target):
            # After drug and target, a source with a few values is where the claim came from.
            for rival in table.telling(
                p for p in table.ids if p.at < max(first, second) and p not in pair and p.name != "id"
            ):
                is_coarse = source.n_values < rival.n_values and 2 * source.n_values <= table.n_rows
                is_rival = rival.at < target.at < source.at or (is_coarse and not rival.is_unique)
                if is_rival and not rival.is_copy(target):
                    table.refuse([(rival, target), pair])
        return pair
    return None


def _widened(table: Candidates, source: Profile, target: Profile, evidence: int) -> Ends:
    """With the columns that continue the target's: to2 after to1, and cc."""
    if source.separator and not target.separator:
        source, target = target, source
    stem = words.stem(target.title)
    is_series = table.is_named and len(stem) > 1 and words.stem(source.title) != stem
    others = [profile for profile in table.profiles if profile not in (source, target)]
    further = [p for p in others if p.name in words.COPIES or (is_series and words.stem(p.title) == stem)]
    return Ends(source, [target, *further], evidence)


def _lists_nodes(table: Candidates, key: Profile) -> bool:
    """No other column refers to its column of ids. If that only counts the rows, two others may be ends."""
    others = [profile for profile in table.ids if profile is not key]
    if any(profile.share_in(key) == 1 for profile in others):
        return False
    others = table.telling(others)
    if key.is_counter and len(others) > 1 and not any(profile.name == "name" for profile in others):
        table.refuse(combinations(others[:12], 2), nodes="a table of nodes")
    return True


def _are_few_triples(table: Candidates) -> bool:
    """In a few nameless rows of small numbers every column overlaps, and two ends and a weight are the custom."""
    if table.is_named or len(table.profiles) != 3 or table.n_rows >= _FEW_TRIPLES:
        return False
    first, second, _ = table.profiles
    return (
        all(p.kind == "integer" for p in table.profiles) and first.share_in(second) > 0 and not first.is_clock
    )


def _guess(table: Candidates, may_list_nodes: bool) -> Ends | None:
    is_customary = _are_few_triples(table)
    if is_customary and not table.profiles[0].is_counter:
        return Ends(table.profiles[0], [table.profiles[1]])
    titled = _by_titles(table)
    if titled and words.is_flow(titled[0].title, titled[1].title):
        return _widened(table, *titled, evidence=2)
    key = next(
        (p for p in table.profiles if may_list_nodes and p.name == "id" and p.n_values == len(p.cells)), None
    )
    if key and not titled and any(profile.name == "label" for profile in table.profiles):
        return None  # Gephi's table of nodes
    if survey := find_survey(table, table.compared):
        return survey
    if titled:
        return _widened(table, *titled, evidence=2)
    if memberships := find_memberships(table):
        return memberships
    pair, is_evident = by_values(table) if len(table.profiles) > 2 else None, True
    if pair is None:
        if key and _lists_nodes(table, key):
            return None
        pair = by_order(table)
        is_evident = likeness(*pair) >= ALIKE_TEXT or words.are_two_kinds(pair[0].title, pair[1].title)
    if is_customary and pair != (first := (table.profiles[0], table.profiles[1])):
        table.refuse([first, pair])  # a tree, or numbered rows
    return _widened(table, *pair, evidence=int(is_evident))


def _partner(table: Candidates, known: list[Profile]) -> Profile:
    """The other end, where the user has named one."""
    for pair in words.named_pairs([profile.title for profile in table.profiles]):
        if len(unknown := [table.profiles[at] for at in pair if table.profiles[at] not in known]) == 1:
            return unknown[0]
    others = [profile for profile in table.ids if profile not in known] or table.refuse_missing()
    cover = {other: sum(profile.share_in(other) for profile in known) / len(known) for other in others}
    if len(known) > 1 and (
        egos := [other for other in others if other.is_unique and cover[other] >= ALIKE_TEXT]
    ):
        return max(
            egos, key=lambda ego: (cover[ego], -sum(p.n_equal(ego) for p in known), not ego.is_counter)
        )
    best = max(others, key=lambda other: likeness(known[0], other))
    return best if likeness(known[0], best) >= 2 * ALIKE_TEXT else (table.telling(others) or others)[0]


def choose_ends(
    profiles: list[Profile], name: str, is_named: bool, options: Options, grid: list[int]
) -> Ends | None:
    """None is a table of nodes. The columns of a survey's `grid` are known to be targets."""
    if len(profiles) < 2:
        raise InputError(f"{name} has only one column. An edge list needs a source and a target in each row.")
    claimed = [
        named(profiles, wanted, option, name).at
        for option in ("weight", "relation", "time")
        if not isinstance(wanted := getattr(options, option), bool | None) and wanted != "auto"
    ]
    sources = [] if options.source is None else [named(profiles, options.source, "source", name).at]
    targets = [named(profiles, wanted, "target", name).at for wanted in as_several(options.target)] or grid
    if (
        len({*sources, *targets, *claimed}) < len(sources + targets + claimed)
        or len(profiles) - len(claimed) < 2
    ):
        raise InputError("source, target, weight, relation and time must be different columns.")
    singles, profiles = [profiles[at] for at in sources] or profiles, list(profiles)
    for at in targets or [profile.at for profile in profiles if profile.at not in sources]:
        if options.split is None:
            profiles[at] = as_list(profiles[at], singles)
        elif options.split and str(options.split) in profiles[at].text:
            profiles[at] = replace(profiles[at], separator=str(options.split))

    table = Candidates([profile for profile in profiles if profile.at not in claimed], name, is_named)
    source, several = [profiles[at] for at in sources], [profiles[at] for at in targets]
    if several:
        ends: Ends | None = Ends(source[0] if source else _partner(table, several), several, 2)
    elif source:
        ends = find_survey(table, source) or Ends(source[0], [_partner(table, source)], 2)
    else:
        ends = _guess(table, may_list_nodes=options.format is None and not options.two_mode)
    if ends and options.split:  # also where the sample had no list
        return ends._replace(
            targets=[replace(target, separator=str(options.split)) for target in ends.targets]
        )
    if (
        ends
        and options.split is None
        and ends.targets[0].separator is None
        and ends.targets[0].kind == "text"
    ):
        refuse_unsplit(ends.source, ends.targets[0], name)
    return ends
