"""One network in each layout, among other columns of unknown name and order: it is read rightly, or refused."""

import ast
import re
from collections import Counter
from io import StringIO

import numpy as np
import pandas as pd
import pytest

import factions as fx

SEEDS = range(15)
SYLLABLES = ["ka", "zu", "mo", "pi", "xe", "lo", "qua", "vy", "dro", "shi"]


def words(random, count, length=3):
    found = {}
    while len(found) < count:
        found["".join(random.choice(SYLLABLES, length))] = None
    return list(found)


def node_ids(random, count):
    forms = [
        [word.title() for word in words(random, count, 4)],
        [
            f"{first.title()} {last.title()}"
            for first, last in zip(words(random, count), words(random, count), strict=True)
        ],
        [f"{word}@example.org" for word in words(random, count)],
        [f"P{number:03}" for number in range(count)],
        list(map(str, range(1, count + 1))),
        list(map(str, random.choice(np.arange(1000, 9999), count, replace=False))),
    ]
    return forms[random.integers(len(forms))]


def nominations(random):
    """Each node names one to three others."""
    ids = node_ids(random, random.integers(12, 40))
    return {
        node: list(
            map(
                str,
                random.choice(
                    [other for other in ids if other != node], random.integers(1, 4), replace=False
                ),
            )
        )
        for node in map(str, random.permutation(ids))
    }


def extra_columns(random, n_rows, numbers=True):
    seconds = 1_700_000_000 + np.sort(random.integers(10**7, size=n_rows))
    times = pd.to_datetime(seconds, unit="s")
    kinds = [
        [
            np.arange(n_rows) + random.choice([0, 1, 500]),
            [f"r{value:08x}" for value in random.integers(2**32, size=n_rows)],
        ],
        [seconds, times.astype(str), times.strftime("%m/%d/%Y %H:%M"), times.strftime("%Y-%m-%d")],
        [
            random.choice(words(random, random.integers(2, 5), 2), n_rows),
            *[random.integers(1, 4, n_rows)] * numbers,
        ],
    ]
    return [forms[random.integers(len(forms))] for forms in kinds if random.random() < 0.7]


def table_of(random, own, extras):
    """`own` maps titles to columns, which keep their order among the others. A title of None is invented."""
    columns = list(own)
    for column in extras:
        columns.insert(random.integers(len(columns) + 1), (None, column))
    titles = words(random, len(columns), 5)
    return pd.DataFrame({title or titles[at]: list(column) for at, (title, column) in enumerate(columns)})


def edge_list(random, header=True):
    pairs = random.permutation(
        [(node, other) for node, named in nominations(random).items() for other in named]
    )
    extras = extra_columns(random, len(pairs), numbers=header)  # a nameless third number is a weight
    return table_of(random, [(None, pairs[:, 0]), (None, pairs[:, 1])], extras), pairs.tolist(), header


def bare_edge_list(random):
    return edge_list(random, header=False)


def two_modes(random):
    people, events = node_ids(random, 25), [f"E-{word}" for word in words(random, 9)]
    pairs = np.array(
        [(person, event) for person in people for event in random.choice(events, 3, replace=False)]
    )
    pairs = random.permutation(pairs)
    own = [(None, pairs[:, 0]), (None, pairs[:, 1])]
    return table_of(random, own, extra_columns(random, len(pairs))), pairs.tolist(), True


def survey(random, one_cell=False):
    answers, stem = nominations(random), words(random, 1)[0]
    own = [(None, list(answers))]
    if one_cell:
        mark = random.choice([", ", ";", "; ", "|"])
        own.append((None, [mark.join(named) for named in answers.values()]))
    else:
        own += [
            (f"{stem}{at + 1}", [[*named, None, None][at] for named in answers.values()]) for at in range(3)
        ]
    pairs = [[node, other] for node, named in answers.items() for other in named]
    return table_of(random, own, extra_columns(random, len(answers))), pairs, True


def one_cell(random):
    return survey(random, one_cell=True)


def grid(random):
    answers, question = nominations(random), words(random, 1)[0]
    named = {f"N{node}": [f"N{other}" for other in others] for node, others in answers.items()}
    own = [(None, list(named))]
    own += [(f"{question} [{node}]", [int(node in others) for others in named.values()]) for node in named]
    pairs = [[node, other] for node, others in named.items() for other in others]
    return table_of(random, own, extra_columns(random, len(named))), pairs, True


def messages(random):
    """Each sender writes twice, to one or several."""
    rows = [(node, part) for node, named in nominations(random).items() for part in (named, named[:1])]
    own = [(None, [node for node, _ in rows]), (None, ["; ".join(named) for _, named in rows])]
    pairs = [[node, other] for node, named in rows for other in named]
    return table_of(random, own, extra_columns(random, len(rows))), pairs, True


def ties(graph):
    return {frozenset(map(str, ends)) for ends in graph.edges[["source", "target"]].to_numpy().tolist()}


def printed_options(error):
    """The options that a refusal offers."""
    calls = (
        ast.parse(f"read({text})", mode="eval").body
        for text in re.findall(r"pass (\w+=.*?) \(--", str(error))
    )
    return [{word.arg: ast.literal_eval(word.value) for word in call.keywords} for call in calls]


def outcome(data, expected, depth=2, **options):
    try:
        graph = fx.read(data(), **options)
    except fx.InputError as error:
        offered = printed_options(error) if depth else []
        settled = any(
            outcome(data, expected, depth - 1, **options | more) in ("right", "asked") for more in offered
        )
        return "asked" if settled else f"refused: {error}"
    is_right = ties(graph) == expected and not graph.weighted
    return "right" if is_right else f"misread: {graph.summary()}"


def outcomes(layout, seed):
    table, pairs, header = layout(np.random.default_rng(seed))
    text, expected = table.to_csv(index=False, header=header), set(map(frozenset, pairs))
    yield outcome(lambda: StringIO(text), expected), text
    yield outcome(lambda: pd.read_csv(StringIO(text), header=0 if header else None), expected), text


@pytest.mark.parametrize("layout", [edge_list, bare_edge_list, two_modes, survey, one_cell, grid, messages])
def test_a_layout_is_read_rightly_or_a_printed_option_reads_it(layout):
    tally = Counter()
    for seed in SEEDS:
        for found, text in outcomes(layout, seed):
            assert found in ("right", "asked"), (seed, text[:300])
            tally[found] += 1
    # Without titles or overlap to go by, two modes among other columns are mostly asked about.
    assert tally["right"] >= (0.1 if layout is two_modes else 0.8) * tally.total()


@pytest.mark.parametrize("seed", [146, 147])
def test_a_count_of_the_messages_is_not_their_sender(seed):
    assert {found for found, _ in outcomes(messages, seed)} <= {"right", "asked"}


@pytest.mark.parametrize("seed", range(12))
def test_lists_of_neighbours_and_tables_of_flags(seed):
    random = np.random.default_rng(seed)
    answers, mark = nominations(random), random.choice(list(",;\t"))
    expected = {frozenset((node, other)) for node, named in answers.items() for other in named}
    adjacency = "\n".join(mark.join([node, *named]) for node, named in answers.items())
    sif = "\n".join(
        "\t".join([node, random.choice(["binds", "blocks"]), *named]) for node, named in answers.items()
    )
    flags = pd.DataFrame((random.random((len(answers), 7)) < 0.4) * 1, list(answers), words(random, 7, 2))
    attended = {frozenset(pair) for pair, flag in flags.stack().items() if flag}
    for text, network in ((adjacency, expected), (sif, expected), (flags.to_csv(sep=mark), attended)):
        assert outcome(lambda text=text: StringIO(text), network) in ("right", "asked"), text[:300]
