"""How often `assess` finds an effect: where there is none beyond the given attributes, and where there is."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

import factions as fx
from benchmarks.harness import check, heading, row, timed

TRIALS, POWER_TRIALS, NODES = 1000, 100, 100
SHUFFLES = 39  # a valid test then gives p <= 0.05 exactly one time in twenty
Trial = tuple[fx.Graph, np.ndarray, dict[str, np.ndarray]]  # a network, what is tested, and what is given


def ties(random, pull, degree=10, directed=False):
    """Pairs are tied in proportion to `pull`."""
    pull = pull * (1 - np.eye(len(pull)))
    is_tied = random.random(pull.shape) < pull * degree * len(pull) / pull.sum()
    return pd.DataFrame(np.argwhere(is_tied if directed else np.triu(is_tied)), columns=["source", "target"])


def network(table, n_nodes=NODES, directed=False):
    weights = table.get("weight", np.ones(len(table)))
    matrix = sparse.csr_array((weights, (table["source"], table["target"])), (n_nodes, n_nodes))
    return fx.read(matrix if directed else matrix + matrix.T, directed=directed)


def same(labels, contrast=6):
    return np.where(labels[:, None] == labels, contrast, 1.0)


def near(values, reach=0.4):
    return np.exp(-abs(values[:, None] - values) / reach)


def hubs(random, n_nodes=NODES):
    activity = random.lognormal(0, 0.8, n_nodes)
    return np.outer(activity, activity)


def copied(random, labels, share):
    return np.where(
        random.random(len(labels)) < share, labels, random.integers(labels.max() + 1, size=len(labels))
    )


def blurred(random, values, noise):
    return values + random.normal(0, noise, len(values))


def thirds(values):
    return np.digitize(values, [-0.43, 0.43])


def following(first, second, own_effect=False, n_nodes=NODES, with_hubs=False, missing=0.0):
    """The first makes the ties. The second follows it, and may make them too."""

    def pull(values, is_first):
        if values.dtype.kind == "i":
            return same(values, 6 if is_first else 3)
        return near(values, 0.4 if is_first else 0.6)

    def trial(random):
        one = random.integers(3, size=n_nodes) if first == "category" else random.normal(size=n_nodes)
        other = second(random, one)
        pulls = pull(one, True) * (pull(other, False) if own_effect else 1)
        graph = network(ties(random, pulls * (hubs(random, n_nodes) if with_hubs else 1)), n_nodes)
        return graph, other, {"first": np.where(random.random(n_nodes) < missing, np.nan, one)}

    return trial


def several_given(kind, own_effect=False, noise=0.4):
    def trial(random):
        office, age, pay = random.integers(3, size=NODES), *random.normal(size=(2, NODES))
        second = blurred(random, (office - 1 + age + pay) / 1.6, noise)
        second = thirds(second) if kind == "category" else second
        own = (same(second, 3) if kind == "category" else near(second, 0.6)) if own_effect else 1
        graph = network(ties(random, same(office) * near(age, 0.8) * near(pay, 0.8) * own))
        return graph, second, {"office": office, "age": age, "pay": pay}

    return trial


def unrelated(make, follows_degree=False):
    def trial(random):
        graph = make(random)
        values = random.normal(size=graph.n_nodes)
        return graph, np.log1p(graph.degrees) + 0.2 * values if follows_degree else values, {}

    return trial


def grouped(random, **options):
    return ties(random, same(random.integers(3, size=NODES)) * hubs(random), **options)


def weighted(random):
    table, activity = grouped(random), random.normal(size=NODES)
    weights = np.exp(blurred(random, activity[table["source"]] + activity[table["target"]], 0.5))
    return network(table.assign(weight=weights)), blurred(random, activity, 0.3), {}


def layered(random):
    return fx.read({name: network(grouped(random)) for name in "ab"})


def two_modes(random):
    is_tied = (
        random.random((60, 40)) < 0.05 * (same(random.integers(3, size=NODES), 4) * hubs(random))[:60, 60:]
    )
    return fx.read(pd.DataFrame(np.argwhere(is_tied), columns=["user", "film"]), two_mode=True)


def one_side(random):
    graph, values, given = unrelated(two_modes)(random)
    return graph, np.where(graph.side_of == 0, values, np.nan), given


FOLLOWERS = {
    "category after a category": ("category", lambda random, one: copied(random, one, 0.6)),
    "category closely after a category": ("category", lambda random, one: copied(random, one, 0.9)),
    "number after a category": ("category", lambda random, one: blurred(random, one, 0.4)),
    "number after a number": ("number", lambda random, one: blurred(random, one, 0.5)),
    "number closely after a number": ("number", lambda random, one: blurred(random, one, 0.1)),
    "category after a number": ("number", lambda random, one: thirds(blurred(random, one, 0.5))),
    "category closely after a number": ("number", lambda random, one: thirds(blurred(random, one, 0.15))),
}
NO_EFFECT: dict[str, Callable[[np.random.Generator], Trial]] = {
    **{name: following(*pair) for name, pair in FOLLOWERS.items()},
    "category after a category, with hubs": following(
        *FOLLOWERS["category after a category"], with_hubs=True
    ),
    "number after a number, with hubs": following(*FOLLOWERS["number after a number"], with_hubs=True),
    "number after a number, a fifth missing": following(*FOLLOWERS["number after a number"], missing=0.2),
    "category after three attributes": several_given("category"),
    "number after three attributes": several_given("number"),
    "number closely after three attributes": several_given("number", noise=0.1),
    "number closely after a number, 500 nodes": following(
        *FOLLOWERS["number closely after a number"], n_nodes=500
    ),
    "unrelated number": unrelated(lambda random: network(ties(random, np.ones((NODES, NODES))))),
    "unrelated number, hubs and groups": unrelated(lambda random: network(grouped(random))),
    "number after degree": unrelated(lambda random: network(ties(random, hubs(random))), True),
    "unrelated number, direction": unrelated(
        lambda random: network(grouped(random, directed=True), directed=True)
    ),
    "number after the weight of ties": weighted,
    "unrelated number, two layers": unrelated(layered),
    "unrelated number, two modes": unrelated(two_modes),
    "unrelated number on one side": one_side,
}
OWN_EFFECT = {
    **{name: following(*pair, own_effect=True) for name, pair in FOLLOWERS.items()},
    **{f"{kind} after three attributes": several_given(kind, True) for kind in ("category", "number")},
}


def p_values(trial, count, **options):
    found = []
    for seed in range(count):
        graph, tested, given = trial(np.random.default_rng([seed, 20]))
        answer = fx.assess(graph, pd.Series(tested, graph.ids), given=given, seed=seed, workers=1, **options)
        found.append(answer.p_value)
    return np.array(found)


def large(n_nodes=20_000, n_ties=200_000):
    """Ties between nodes of near age, with an office and a pay that follow it."""
    random = np.random.default_rng(0)
    age, sources = np.sort(random.uniform(20, 70, n_nodes)), random.integers(n_nodes, size=n_ties)
    targets = (sources + random.laplace(0, n_nodes / 10, n_ties).astype(int)) % n_nodes
    people = {"node": range(n_nodes), "age": age, "pay": blurred(random, age, 5)}
    people["office"] = np.digitize(blurred(random, age, 10), [35, 45, 55])
    return fx.read(pd.DataFrame({"source": sources, "target": targets}), nodes=pd.DataFrame(people))


def run(options):
    def chosen(trials):
        return {name: trial for name, trial in trials.items() if not options.only or name in options.only}

    title = f"assess with no effect, {TRIALS:,} trials of {NODES} nodes"
    heading(title, "Tested", "Significant at 5%", "Within 3-7.5%")
    for name, trial in chosen(NO_EFFECT).items():
        share = float(np.mean(p_values(trial, TRIALS, permutations=SHUFFLES) <= 0.05))
        row(name, share, check(0.03 <= share <= 0.075, f"the calibration of assess: {name}"))
    heading(f"assess with an effect of its own, {POWER_TRIALS} trials", "Tested", "Significant at 5%")
    for name, trial in chosen(OWN_EFFECT).items():
        row(name, float(np.mean(p_values(trial, POWER_TRIALS, permutations=SHUFFLES) <= 0.05)))
    graph = large()
    heading(f"assess on {graph.n_edges:,} ties, with its summary", "Question", "Seconds", "p")
    questions = {"age": ("age", None), "pay given age": ("pay", "age"), "office given age": ("office", "age")}
    for name, (tested, given) in chosen(questions).items():
        seconds, answer = timed(lambda groups, held: _summarised(graph, groups, held), tested, given)
        row(name, seconds, answer.p_value)


def _summarised(graph, groups, given):
    answer = fx.assess(graph, groups, given=given)
    answer.summary()
    return answer
