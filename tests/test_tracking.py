"""Following groups through waves."""

import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.evaluate.tracking.lineage import events_of, has_moved, linked
from factions.evaluate.tracking.rates import rates_of, tally_of
from factions.evaluate.tracking.staying import learned_steps
from factions.evaluate.tracking.sweeping import sweep
from factions.evaluate.tracking.waves import undirected_parts, waves_of
from factions.fitting.multilevel.strengths import Counting
from factions.jit.chance import new_seed
from factions.models import planted_waves


@pytest.fixture(autouse=True)
def fewer_sweeps(monkeypatch):
    monkeypatch.setattr("factions.evaluate.tracking.posterior._MOST_DRAWS", 32)
    monkeypatch.setattr("factions.evaluate.tracking.search._SWEEPS", 4)


def agreement(found, planted):
    """The mean ARI of the waves, over the nodes that are present."""
    pairs = ((found.labels[time], planted.labels[time]) for time in found.times)
    return np.mean([fx.score(own[own >= 0].to_dict(), true[own >= 0].to_dict()).ari for own, true in pairs])


def with_parts(graph, change):
    return replace(graph, parts=tuple(map(change, graph.parts)))


def transition_matrices(steps):
    n_waves, k = steps.share.shape
    matrices = steps.leak[:, :, None] * steps.share[:, None, :]
    rows = np.repeat(np.arange(n_waves * k), np.diff(steps.start))
    np.add.at(matrices, (rows // k, rows % k, steps.heir), steps.chance)
    return matrices


@pytest.fixture(scope="module")
def tracked():
    graph = planted_waves(90, 3, 14, n_waves=4, events={3: "split"}, absent=0.05).sample()
    names = {0: "<script>alert(1)</script>", 1: "=1+1"}
    waves = {
        f"<b>{time}": graph.wave(time).edges.map(lambda node: names.get(node, f"n{node}"))
        for time in graph.times
    }
    return fx.track(waves)


@pytest.mark.parametrize("is_two_mode", [False, True])
def test_a_sweep_draws_each_path_with_its_exact_probability(is_two_mode):
    """Against every possible path, scored over every pair. Each node is judged given those before it."""
    planted, random = (
        planted_waves(14, 3, 5, n_waves=3, moving=0.3, absent=0.1, contrast=4),
        np.random.default_rng(0),
    )
    graph, side = planted.sample(), np.arange(14, dtype=np.int8) % 2
    if is_two_mode:
        across = lambda part: side[part.sources] != side[part.targets]  # noqa: E731
        graph = with_parts(
            replace(graph, side_of=side),
            lambda part: replace(
                part, sources=part.sources[across(part)], targets=part.targets[across(part)]
            ),
        )
    signed = with_parts(
        graph, lambda part: replace(part, weights=random.choice([1.0, 2, -1], len(part.sources)))
    )
    waves = waves_of(undirected_parts(signed), Counting("ranks"))
    labels = np.where(waves.is_present, planted.labels, -1).astype(np.int32, order="C")
    tally, state = tally_of(waves, labels), labels.copy()
    rates, (steps, _) = rates_of(waves, tally), learned_steps(waves, labels, tally.size)
    surprise = sweep(waves, labels, tally, rates, steps, new_seed(random))

    matrices, ties = transition_matrices(steps), np.zeros((3, 2, 14, 14))
    for wave, channel, sources, targets, weights in waves.sheets:
        ties[wave, channel, sources, targets] = ties[wave, channel, targets, sources] = weights

    def probability(node, times, path):
        chance = steps.share[times[0], path[0]]
        chance *= math.prod(
            matrices[time, *step] for time, *step in zip(times[1:], path, path[1:], strict=False)
        )
        others = side != side[node] if is_two_mode else np.arange(14) != node
        for (time, group), channel in itertools.product(zip(times, path, strict=True), range(2)):
            factor = np.where(
                state[:, time] == group, rates.inside[time, group, channel], rates.between[time, channel]
            )
            mean = waves.propensity[node, time, channel] * waves.propensity[:, time, channel] * factor
            chance *= np.prod((factor ** ties[time, channel, node] * np.exp(-mean))[others])
        return chance

    expected = 0.0
    for node in np.flatnonzero(waves.is_present.any(axis=1)):
        times = np.flatnonzero(waves.is_present[node])
        total = sum(probability(node, times, path) for path in itertools.product(range(3), repeat=len(times)))
        expected -= math.log(probability(node, times, labels[node, times]) / total)
        state[node] = labels[node]
    assert surprise == pytest.approx(expected) and expected > 1
    assert matrices.sum(axis=2) == pytest.approx(1, abs=1e-3)
    for kept, counted in zip(tally, tally_of(waves, labels), strict=True):
        assert kept == pytest.approx(counted, abs=1e-5)


def test_waves_too_faint_alone_lend_each_other_strength():
    planted = planted_waves(400, 4, 8, contrast=5)
    found = fx.track(planted.sample())
    assert found.k == 4 and found.changed and found.events.empty
    assert agreement(found, planted) > 0.94 and found.staying == pytest.approx(0.95, abs=0.015)
    truth, chances = planted.labels.to_numpy(), found.move_probability.to_numpy()[:, 1:]
    moved = truth[:, 1:] != truth[:, :-1]
    assert moved[chances > 0.9].mean() > 0.9 and moved[chances < 0.1].mean() < 0.02
    assert moved[chances > 0.1].mean() == pytest.approx(chances[chances > 0.1].mean(), abs=0.1)


def test_without_change_nobody_moves():
    found = fx.track(planted_waves(150, 3, 8, n_waves=4, moving=0, contrast=6, absent=0.1).sample())
    assert (found.k, found.changed, len(found.moves)) == (3, False, 0)
    assert found.summary().startswith("The groups stayed the same")


@pytest.mark.parametrize("event", ["split", "merge", "birth", "end", "reshuffle"])
def test_an_event_is_found_at_its_wave(event):
    planted = planted_waves(160, 4, 12, n_waves=4, events={3: event})
    found = fx.track(planted.sample())
    assert found.events[["time", "event"]].to_numpy().tolist() == [[3, event]]
    assert agreement(found, planted) > 0.93


def test_one_group_that_splits_is_not_two_that_were_always_there():
    found = fx.track(planted_waves(120, 1, 12, n_waves=3, events={2: "split"}, moving=0).sample())
    assert found.p_value < 0.001 and found.events[["time", "event"]].to_numpy().tolist() == [[2, "split"]]


def test_a_group_whose_members_all_leave_has_ended():
    planted = planted_waves(60, 3, 12, n_waves=2, moving=0)
    graph, left = planted.sample(), np.flatnonzero(planted.labels[2] == 0)
    last = graph.wave(2).edges
    found = fx.track([graph.wave(1).edges, last[~last.isin(left).any(axis=1)]])
    assert found.events[["time", "event", "nodes"]].to_numpy().tolist() == [[2, "end", len(left)]]
    assert found.moves.empty and found.verdict.startswith("Whole groups came or went")


@pytest.mark.parametrize("k", ["auto", 3])
def test_a_time_limit_gives_a_rough_answer_and_says_so(k, tracked, tmp_path):
    fx.track(tracked.graph, k, time_limit=0).save(path := tmp_path / "rough.factions")
    rough = fx.load(path)
    assert rough.timed_out and not tracked.timed_out and "time limit" in rough.summary()
    assert k in ("auto", rough.k) and ((rough.labels < 0) == (tracked.labels < 0)).all(axis=None)


@pytest.mark.parametrize("trap", [{"lasting": 1}, {"lasting": 0.6, "directed": True}, {"degree_spread": 1.2}])
def test_noise_is_one_group(trap):
    found = fx.track(planted_waves(150, 1, 6, n_waves=4, **trap).sample())
    assert (found.k, found.p_value) == (1, 1.0) and found.summary().startswith("One group")


def test_many_groups_and_lasting_ties():
    planted = planted_waves(400, 20, 10, n_waves=3, contrast=80, lasting=0.7)
    found = fx.track(planted.sample())
    assert found.k == 20 and agreement(found, planted) > 0.97


@pytest.mark.parametrize("k", [1, 2, 5, range(4, 6)])
def test_k_is_the_most_groups_in_a_wave(k):
    assert fx.track(planted_waves(60, 3, 12, n_waves=2).sample(), k).k in (k if isinstance(k, range) else [k])


def test_k_holds_where_the_ties_do_not_bear_it_out():
    found = fx.track([[(0, 1), (1, 2), (2, 3)], [(0, 4), (4, 5)]], k=3)
    assert found.k == 3 and "k asked for them" in found.summary()


def test_groups_that_only_weights_mark_and_a_layer_that_copies_another():
    planted, random = planted_waves(90, 2, 1, n_waves=2), np.random.default_rng(0)
    noise, truth = planted_waves(90, 1, 24, n_waves=2).sample(), planted.labels
    ties = pd.concat([noise.wave(time).edges.assign(wave=time) for time in (1, 2)])
    is_inner = np.equal(*(truth.to_numpy()[ties[end], ties.wave - 1] for end in ("source", "target")))
    ties["weight"] = random.lognormal(2.5 * is_inner)
    found = fx.track(pd.concat([ties.assign(relation=name) for name in "ab"]))
    assert agreement(found, planted) > 0.9 and "50% of the ties only repeat" in found.summary()


def test_absence_and_an_empty_wave():
    planted = planted_waves(60, 2, 12, n_waves=2, moving=0.1, absent=0.1)
    first, second = map(planted.sample().wave, (1, 2))
    found = fx.track([first, [], second])
    assert found.times == (1, 2, 3) and (found.labels[2] == -1).all() and found.events.empty
    assert ((found.labels[[1, 3]] < 0).to_numpy() == (planted.labels < 0)).all(axis=None)
    assert set(found.moves.time) == {3} and found.confidence[2].isna().all()
    assert found.wave(2).k == 0


def test_waves_may_be_a_stack_of_matrices_or_a_generator():
    stack = np.array([np.eye(4, k=1), np.eye(4, k=3)])
    for waves in stack, (matrix for matrix in stack):
        assert fx.track(waves).labels.to_numpy().T.tolist() == [[0, 0, 0, 0], [0, -1, -1, 0]]


def test_numbers_events_and_moves_by_hand():
    columns = ["aaaaaabbbbbb", "xxxxyyzzzzz-", "ppppqqqqqqqq", "rsrsrsrsrsrs"]
    labels = np.array([[ord(letter) if letter != "-" else -1 for letter in column] for column in columns]).T
    labels = linked(labels, renews=True)
    assert ["".join(map(str, column)) for column in labels.T] == [
        "000000111111",
        "00002211111-1",
        "000011111111",
        "343434343434",
    ]
    events = events_of(labels)
    assert events == [(1, "split", 0, 2, 2), (2, "merge", 2, 1, 2), (3, "reshuffle", -1, -1, 12)]
    assert has_moved(labels, events).sum(axis=0).tolist() == [0, 0, 0, 12]


def test_the_tables_agree(tracked):
    labels, (first, second) = tracked.labels, tracked.times[:2]
    counts = labels[(labels[[first, second]] >= 0).any(axis=1)].groupby([first, second]).size()
    step = tracked.transitions[tracked.transitions.from_time == first]
    assert step.set_index(["from_group", "to_group"]).nodes.to_dict() == counts.to_dict()
    assert all(labels.loc[move.node, move.time] == move.to_group for move in tracked.moves.itertuples())
    assert len(tracked.to_frame()) == tracked.sizes.sum(axis=None) == (labels >= 0).sum(axis=None)
    assert tracked.wave(second).labels.tolist() == labels[second].tolist()


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_workers_do_not_change_the_answer():
    graph = planted_waves(60, 2, 8, n_waves=3).sample()
    pd.testing.assert_frame_equal(*(fx.track(graph, workers=count).to_frame() for count in (1, 2)))


def test_archives_and_the_shell(tracked, shell, tmp_path):
    tracked.save(path := tmp_path / "waves.factions")
    assert fx.load(path).summary() == tracked.summary()
    run = shell("load", path, "--json", "-o", "long.csv", "-o", "all.xlsx", "--labels", "wide.csv")
    assert json.loads(run.stdout)["labels"] == tracked.labels.to_numpy().tolist()
    assert list(pd.read_csv("wide.csv")) == ["node", *tracked.times]
    assert "\n'=1+1," in (tmp_path / "long.csv").read_text()
    for words in (["stability"], ["posterior"], ["suggest-edges"], ["score", path], ["load", "--cut", 2]):
        run = shell(*words, path)
        assert run.exit_code == 2 and ("waves" in run.stderr or "track" in run.stderr)
    with pytest.raises(fx.InputError, match="whole tracking"):
        tracked.wave(tracked.times[0]).save(tmp_path / "one.factions")
    replace(tracked, _groups=tracked._groups - 2).save(path)
    with pytest.raises(fx.InputError, match="damaged"):
        fx.load(path)


def test_the_report_escapes_names(tracked, tmp_path):
    tracked.report(path := tmp_path / "waves.html")
    page = path.read_text(encoding="utf-8")
    assert "<script>alert" not in page and "<b>" not in page and "<b>" not in tracked._repr_html_()
    assert 'alt="Bars and ribbons.' in page and "At wave &lt;b&gt;3, group 3 split from" in page


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([("a", "b"), ("b", "c")], {}, "has no waves. Name the column"),
        ([[("a", "b")]], {}, "has no waves"),
        ([[("a", "b")], []], {}, "has ties in 1 wave"),
        ([[("a", "b")], [("c", "d")]], {}, "use the same ids"),
        ([[("a", "b")], [("c", "d")]], {"k": 3}, "fullest wave"),
        ([[("a", "b")], [("c", "d")]], {"k": range(1, 4, 2)}, "cannot have a step"),
        ([[("a", "b")], [("c", "d")]], {"k": 0}, "at least 1"),
    ],
)
def test_bad_input_gets_one_clear_error(data, options, message):
    with pytest.raises(fx.InputError, match=message):
        fx.track(data, **options)


def test_work_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("factions.evaluate.tracking.fit._BYTES_PER_CELL", 1e15)
    with pytest.raises(fx.InputError, match=r"GB of memory.*fewer waves"):
        fx.track([[("a", "b")], [("a", "c")]])
