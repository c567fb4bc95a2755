"""What every method in the registry does alike: seeds, silence, refusals and alignment."""

import inspect
import itertools
from dataclasses import fields

import numpy as np
import pytest
from matplotlib.colors import to_hex

import factions as fx
from factions.base import notices
from factions.display.drawing.groups import groups_of
from factions.evaluate.common import MODELS
from factions.methods.registry import OPTIONS

pytestmark = pytest.mark.usefixtures("threads_on_small_networks_too")

KARATE = fx.example("karate")


def fit(name, network, k, **options):
    has_k = "k" in inspect.signature(getattr(fx, name)).parameters
    return getattr(fx, name)(network, *[k] * has_k, **options)


def cliques(*sizes_and_firsts):
    return [
        pair
        for size, first in sizes_and_firsts
        for pair in itertools.combinations(range(first, first + size), 2)
    ]


@pytest.mark.parametrize("name", OPTIONS)
def test_a_function_and_its_options_agree(name):
    parameters = inspect.signature(getattr(fx, name)).parameters
    defaults = {entry.name: entry.default for entry in fields(OPTIONS[name]) if entry.name != "start"}
    assert defaults and defaults == {name: parameters[name].default for name in defaults}


@pytest.mark.parametrize("name", OPTIONS)
def test_a_drawn_seed_is_recorded_and_repeats_the_run(name):
    drawn = [fit(name, KARATE, 3, seed=seed) for seed in (None, None, *map(np.random.default_rng, (1, 1)))]
    assert drawn[0].seed != drawn[1].seed and drawn[2].seed == drawn[3].seed == drawn[3].settings["seed"]
    assert fit(name, KARATE, 3, seed=drawn[0].seed).membership.equals(drawn[0].membership)


def test_a_checkpoint_needs_a_seed_that_can_be_given_again(tmp_path):
    with pytest.raises(fx.InputError, match="same seed"):
        fx.sbm(KARATE, seed=None, checkpoint=tmp_path / "run")


@pytest.mark.parametrize("quiet", [False, True])
def test_a_quiet_call_prints_nothing_even_from_its_threads(quiet, capsys, shell, monkeypatch):
    from factions.methods.sbm import rounds as module

    restart = module._restart
    monkeypatch.setattr(module, "_restart", lambda *job: notices.notify("compiling") or restart(*job))
    fx.sbm(KARATE, workers=2, progress=False if quiet else None)
    assert (capsys.readouterr().err == "") == quiet
    assert (shell("sbm", "--example", "karate", *["--quiet"] * quiet).stderr == "") == quiet
    assert not notices.is_quiet()


@pytest.mark.parametrize("name", MODELS)
def test_a_criterion_needs_a_choice(name):
    for fixed in ({"k": 2}, {"prior": fx.Prior(k=2)}):
        with pytest.raises(fx.InputError, match="k is fixed at 2"):
            getattr(fx, name)(KARATE, criterion="bic", **fixed)


@pytest.mark.parametrize("name", MODELS)
def test_an_empty_prior_changes_nothing(name):
    plain, empty = (
        getattr(fx, name)(KARATE, range(2, 4), restarts=1, prior=prior) for prior in (None, fx.Prior())
    )
    assert plain.selection.equals(empty.selection) and plain.summary() == empty.summary()


@pytest.mark.parametrize("name", MODELS)
def test_a_summary_fits_nothing(name, monkeypatch):
    result = getattr(fx, name)(KARATE, 2)
    monkeypatch.setattr("factions.fitting.running.Run.started", lambda *_: pytest.fail("a second fit began"))
    assert "Communities:" in result.summary()


@pytest.mark.parametrize("name", OPTIONS)
def test_a_group_keeps_its_label_name_and_colour_when_another_vanishes(name, tmp_path):
    def looks(result, node):
        position = next(at for at, members in enumerate(result.communities) if node in members)
        return result.labels[node], result.names[position], to_hex(groups_of(result).colours[position])

    first = fit(name, cliques((14, 0), (12, 20), (10, 40)), 3)
    second = fit(name, cliques((14, 0), (10, 40)), 2).align(first)
    second.save(tmp_path / "saved")
    second.export(tmp_path / "groups.csv")
    assert looks(second, 40) == looks(first, 40) == looks(fx.load(tmp_path / "saved"), 40)
    assert set(second.labels) == {0, 2}
    for earlier in (second, second.labels, tmp_path / "groups.csv"):
        third = fit(name, cliques((14, 0), (10, 40), (16, 60)), 3).align(earlier)
        assert looks(third, 40) == looks(first, 40) and looks(third, 60)[:2] == (3, 3)
    assert set(fx.stability(second, runs=1).consensus) == {0, 2}


def test_the_number_of_the_last_group_is_not_used_again_once_it_has_gone(tmp_path):
    def cliques(*firsts):
        return fx.leiden([(first + a, first + b) for first in firsts for a in range(5) for b in range(a)])

    cliques(0, 10).align(cliques(0, 10, 20)).save(tmp_path / "second.factions")
    third = cliques(0, 10, 30).align(tmp_path / "second.factions")
    assert third.labels[[0, 10, 30]].tolist() == [0, 1, 3] and third.names == (0, 1, 3)


def test_a_cut_at_the_same_k_keeps_the_alignment():
    karate = fx.example("karate")
    for result in (fx.girvan_newman(karate, k=2), fx.communities(karate)):
        assert result.align(karate.truth).cut(2).names == ("Mr. Hi", "Officer")


def test_a_start_may_be_an_archive(tmp_path):
    karate = fx.example("karate")
    (first := fx.communities(karate, k=3)).save(tmp_path / "first")
    assert (
        fx.sbm(karate, k=3, start=tmp_path / "first").communities
        == fx.sbm(karate, k=3, start=first).communities
    )


@pytest.mark.usefixtures("few_folds")
def test_every_random_answer_records_the_seed_that_it_drew():
    karate = fx.example("karate")
    estimate = fx.edge_betweenness(karate, samples=4, seed=None)
    assert estimate.equals(fx.edge_betweenness(karate, samples=4, seed=estimate.attrs["seed"]))
    ranking = fx.assess(karate, ["club"], permutations=19, seed=None)
    again = fx.assess(karate, "club", permutations=19, seed=ranking.seed)
    assert (again._shuffled == ranking[0]._shuffled).all() and again.seed == ranking.seed
    assert fx.compare(karate, k=1, seed=7).seed == 7


def test_tables_by_node_name_their_nodes(shell, tmp_path):
    shell("communities", "--example", "sampson", "--levels", "levels.csv", "--save", "saved")
    assert (tmp_path / "levels.csv").read_text().startswith("node,")
    shell("load", "saved", "--levels", "again.csv")
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "levels.csv").read_text()
    assert "does not apply" in shell("load", "saved", "--removals", "removals.csv").stderr
