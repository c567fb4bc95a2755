"""A directed survey with non-respondents, through the fits and the questions about them."""

from dataclasses import replace

import numpy as np
import pytest

import factions as fx
from factions.evaluate.refitting import _refit, _thinned
from factions.graph.observed import with_unobserved
from factions.models import SBM

SILENT = [3, 25, 50]
# Two circles of friends, and twenty people who have hardly any.
WHOLE = SBM([20, 20, 20], [[0.7, 0.02, 0.01], [0.02, 0.7, 0.01], [0.01] * 3], directed=True).sample()
ANSWERED = ~np.isin(WHOLE.sources, SILENT)
RECORDED = with_unobserved(WHOLE, fx.Unobserved(senders=SILENT))
SURVEY = replace(RECORDED, sources=WHOLE.sources[ANSWERED], targets=WHOLE.targets[ANSWERED])
GROUPS = {node: node // 20 for node in range(60)}


@pytest.fixture(scope="module")
def roles():
    return fx.mmsb(SURVEY, range(2, 4), prior=fx.Prior(members={0: "north", 45: "south"}))


def test_assess_ignores_what_non_respondents_would_have_said():
    found, other = fx.assess(SURVEY, GROUPS), fx.assess(RECORDED, GROUPS)
    assert (found.evidence, found.p_value) == (other.evidence, other.p_value)
    assert found.blocks["pairs"].tolist() == (19 * (20 - np.eye(3))).ravel().tolist()
    said = f"{SURVEY.n_edges} directed ties; those from 3 non-respondents are unknown"
    assert said in found.summary() and said in fx.assess(SURVEY, {"a": GROUPS, "b": GROUPS}).summary()


def test_a_small_group_alone_makes_no_misfit():
    graph = SBM([40, 8, 2], [[0.4, 0.01, 0], [0.01, 0.9, 0], [0, 0, 0]]).sample()
    stated = {node: "large" if 0 < node < 40 else "small" for node in range(50)}
    assert fx.assess(graph, stated).misfits["node"].tolist() == [0]


def test_reciprocity_counts_only_ties_whose_return_was_observed(roles):
    ties = set(zip(SURVEY.sources.tolist(), SURVEY.targets.tolist(), strict=True))
    returned = [(target, source) in ties for source, target in ties if target not in SILENT]
    row = fx.check_fit(roles, draws=20).table.set_index("statistic").loc["reciprocity"]
    assert row["real"] == pytest.approx(np.mean(returned)) and not row["fails"]


def test_refits_keep_the_names_and_the_non_respondents(roles):
    refit = _refit(roles, _thinned(SURVEY, np.random.default_rng(0)), 1)
    assert refit.names == roles.names == ("north", "south", 2)
    assert refit._observed.n_pairs == 57 * 59


def test_stability_sizes_are_those_that_it_compares():
    mixed = fx.mmsb(fx.example("karate"), 3)
    found = fx.stability(mixed, runs=1)
    assert len(mixed.shared) and "strongest role alone" in found.summary()
    assert found.communities["size"].tolist() == np.bincount(mixed.labels, minlength=3).tolist()
    rounded = replace(found, agreement=0.897)
    assert "are stable" in rounded.verdict and "agreement is 0.90" in rounded.summary()


def test_a_pin_that_names_the_role_of_few_ties_is_doubted(roles):
    assert "Role south ties with every role" in roles.summary() and "puts 45 there" in roles.summary()
    assert "Role north" not in roles.summary() and "is the strongest for" not in roles.summary()


def test_a_role_that_holds_nearly_everyone_is_doubted():
    graph = SBM([92, 8], [[0.05, 0.05], [0.05, 1.0]], directed=True).sample()
    assert "is the strongest for 92 of 100 nodes" in fx.mmsb(graph, 2).summary()


def test_methods_tell_of_non_respondents_and_of_a_k_at_the_limit(roles):
    assert "Ties from 3 non-respondents were treated as unknown" in roles.methods()
    assert "largest value allowed" in roles.methods() and "0 in none" not in roles.methods()
