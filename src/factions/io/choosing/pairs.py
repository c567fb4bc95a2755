"""Tables with one tie in a row, whose titles do not say which two columns are its ends."""

from itertools import combinations

from factions.io import columns as words
from factions.io.choosing.candidates import ALIKE_NUMBERS, ALIKE_TEXT, FEW_ROWS, Candidates, Ends, Pair
from factions.io.choosing.profiles import Profile, likeness

_CLEAR_LEAD = 0.15  # in likeness, of one pair over another. A judgement: small tables vary about so much
_LONGEST_SCALE = 7  # as from strongly disagree to strongly agree
_ROW_NUMBERS = ("id", "index", "row", "rownumber", "no", "nr", "number", "line")


def _n_nodes(pair: Pair) -> int:
    return len(pair[0].counts.keys() | pair[1].counts.keys())


def _describes(pair: Pair, nodes: Pair) -> bool:
    """Whether one pair of columns holds an attribute, or another name, of the nodes in the other."""
    facts = {fact for end in (0, 1) for fact in zip(nodes[end].cells, pair[end].cells, strict=True)}
    return len(facts) == len({node for node, _ in facts})


def _picks_from(column: Profile, pair: Pair) -> bool:
    """Whether a third column repeats one of the ends, as the winner of a match does."""
    return column not in pair and sum(map(column.n_equal, pair)) >= 0.9 * column.counts.total() > 1


def _primary(pairs: list[Pair]) -> list[Pair]:
    """Without the pairs that have gaps, or that only say more about another."""
    kept: list[Pair] = []
    complete = [pair for pair in pairs if pair[0].filled == pair[1].filled == 1]
    for pair in sorted(complete or pairs, key=lambda pair: -_n_nodes(pair)):
        if not any(_describes(pair, other) or any(_picks_from(p, other) for p in pair) for other in kept):
            kept.append(pair)
    return kept


def _by_kinds(table: Candidates) -> Pair | None:
    """The two titles that are words for nodes, such as customer and product."""
    kinds = [profile for profile in table.ids if table.is_named and words.kind_of_node(profile.title)]
    kinds = kinds if len(kinds) == 2 else [profile for profile in kinds if not profile.is_unique]
    return (kinds[0], kinds[1]) if len(kinds) == 2 else None


def _among_numbers(table: Candidates, pairs: list[Pair]) -> Pair | None:
    """Numbers overlap by chance, so it takes a clear lead to overrule the first two columns."""
    first, best = (table.ids[0], table.ids[1]), pairs[0]
    lead = likeness(*best) - likeness(*first)
    has_counter = first[0].is_counter or first[1].is_counter or (first[0].is_clock and first[0] not in best)
    if first == best or (lead < _CLEAR_LEAD and not table.is_named and not has_counter):
        return first
    if table.n_rows < FEW_ROWS and not (has_counter and (table.is_named or not likeness(*first))):
        return None
    pairs = _primary(pairs)
    has_rival = any(p.kind == "text" and not p.is_unique and p.n_values > _n_nodes(best) for p in first)
    if len(pairs) == 1 and lead > likeness(*first) and (has_counter or table.is_named) and not has_rival:
        return pairs[0]
    if (
        first[0].kind == first[1].kind == "text"
        and not table.is_named
        and not any(p.is_unique for p in first)
    ):
        return None
    table.refuse([*pairs, *[first] * (first not in pairs)])


def _are_answers(table: Candidates, pair: Pair) -> bool:
    """Beside a column of names, the few words of a scale. They meet in a row, as the ends of a tie do not."""
    first, second = pair
    has_names = any(p.kind == "text" and p.is_unique and p not in pair for p in table.ids)
    if not has_names or _n_nodes(pair) > _LONGEST_SCALE:
        return False
    n_alike = sum(p.share_in(first) >= ALIKE_NUMBERS for p in table.ids)
    often_meet = first.n_equal(second) > max(first.n_equal_by_chance(second) / 3, 1)
    return often_meet or (n_alike > 2 and 2 * _n_nodes(pair) <= table.n_rows)


def by_values(table: Candidates) -> Pair | None:
    """The pair of columns that draw on the same nodes, or whose titles are twins."""
    fit = {pair: likeness(*pair) for pair in combinations(table.compared, 2)}
    first = next(iter(fit), None)
    twins = [
        (a, b)
        for pair in fit
        for a, b in (pair, pair[::-1])
        if table.is_named and words.are_twins(a.title, b.title)
    ]
    texts = [pair for pair in fit if "text" in (pair[0].kind, pair[1].kind) and fit[pair] >= ALIKE_TEXT]
    numbers = [
        (a, b)
        for a, b in sorted(fit, key=lambda pair: -fit[pair])
        if fit[a, b] >= ALIKE_NUMBERS
        and (a, b) not in texts
        # A counter covers any small numbers, and ids cover any few codes.
        and (((a, b) == first and not (twins or texts)) or not (a.is_counter or b.is_counter))
        and 3 * min(a.n_values, b.n_values) > max(a.n_values, b.n_values)
    ]
    numbers = [pair for pair in numbers if fit[pair] > fit[numbers[0]] - _CLEAR_LEAD]
    named = {profile for pair in twins for profile in pair}
    pairs = twins + [pair for pair in texts + numbers if named.isdisjoint(pair)]
    if (kinds := _by_kinds(table)) and all(pair in numbers and {*pair} & {*kinds} for pair in pairs):
        return kinds
    if not twins and not texts:
        return _among_numbers(table, numbers) if numbers else None

    best, *rivals = _primary(pairs)
    if _are_answers(table, best):
        table.refuse([best], matrix="ties between its rows and its columns", nodes="a table of nodes")
    if first in (best, *rivals) and all(pair == first or pair in numbers for pair in (best, *rivals)):
        return first
    rivals = [pair for pair in rivals if 2 * _n_nodes(pair) > _n_nodes(best)]
    # Two columns of yes and no are alike too, beside ends that are of two modes.
    finer = [
        p
        for p in table.telling(table.ids)
        if p not in best and not p.is_unique and p.n_values > _n_nodes(best)
    ]
    rivals += [(finer[0], finer[1])] if len(finer) > 1 and best != first else []
    if rivals:
        alike = sorted(
            {profile for pair in (best, *rivals) for profile in pair}, key=lambda profile: profile.at
        )
        table.refuse([best, *rivals], *[Ends(alike[0], alike[1:])] * (len(alike) <= 1 + len(rivals)))
    return best


def _beside(table: Candidates, lone: Profile) -> Pair:
    """The other end of a column called source or target is next to it."""
    beside = [profile for profile in table.ids if abs(profile.at - lone.at) == 1] or table.refuse_missing()
    return (lone, beside[-1]) if lone.name == "source" else (beside[0], lone)


def by_order(table: Candidates) -> Pair:
    """No two columns share values, as with two modes. The first two will do, if no other is as likely."""
    if len(table.flags) > 2 and not (
        len(table.ids) > 1 and table.ids[0].kind == table.ids[1].kind and not table.ids[0].is_unique
    ):
        table.refuse(
            combinations(table.ids[:2], 2), matrix="ties between its rows and its columns of 0 and 1"
        )
    ids = (
        table.ids if len(table.ids) > 1 else [p for p in table.profiles if p in table.ids or p in table.flags]
    )
    if len(ids) < 2:
        table.refuse_missing()
    if lone := next((profile for profile in table.ids if profile.name in ("source", "target")), None):
        return _beside(table, lone)
    first = ids[0], ids[1]
    if not table.is_named and first[1].at == 1 and first[0].kind == first[1].kind:
        ids = [*first, *(profile for profile in ids[2:] if profile.kind == "text")]  # numbers are weights
    # A counter may also number the nodes, and a constant may be the hub of a star.
    is_idle = {
        p: (
            p.is_counter
            and (p.name in _ROW_NUMBERS or (p.name.endswith("id") and not words.kind_of_node(p.title)))
        )
        or (p.n_values == 1 and (table.is_named or p is not first[0]))
        for p in ids
    }
    busy = [p for p in ids if not is_idle[p] and (p in first or p in table.telling(ids))]
    if (
        len(busy) == 2
        and table.n_rows > 2
        and not (is_idle[first[0]] and first[0].is_counter and first[1].share_in(first[0]) > 0.9)
    ):
        return busy[0], busy[1]
    if len(busy) < 2 or table.n_rows < FEW_ROWS:
        return first
    repeating = [profile for profile in busy if not profile.is_unique]
    ranked = sorted(repeating if len(repeating) > 1 else busy, key=lambda profile: -profile.n_values)
    is_clear = len(busy) > 2 and (len(ranked) == 2 or 2 * ranked[2].n_values <= ranked[1].n_values)
    if is_clear and {*ranked[:2]} == {*busy[:2]}:
        return busy[0], busy[1]
    pairs = sorted(
        dict.fromkeys([first, *combinations(busy[:12], 2)]), key=lambda pair: {*pair} != {*ranked[:2]}
    )
    table.refuse(pairs, **{"nodes": "a table of nodes"} if first[0].is_unique else {})
