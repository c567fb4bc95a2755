import json

import pytest

import factions as fx
from factions.methods.registry import OPTIONS
from factions.models import SBM, planted_sbm

CLEAR = planted_sbm(80, 4, mean_degree=15, contrast=60).sample()
RANDOM = SBM([80], [[0.12]]).sample()


@pytest.mark.parametrize("method", OPTIONS)
def test_clear_groups_are_stable_and_forced_ones_are_not(method):
    fit = fx.leiden if method == "leiden" else lambda graph: getattr(fx, method)(graph, 4)
    result = fit(CLEAR)
    clear, forced = fx.stability(result, runs=2), fx.stability(fit(RANDOM), runs=2)
    assert clear.agreement > 0.95 and not clear.rivals
    assert clear.consensus.tolist() == result.labels.tolist()
    assert fx.score(clear.consensus_communities, CLEAR.truth).f1 > 0.98
    assert min(clear.nodes["agreement"].mean(), clear.communities["agreement"].min()) > 0.9
    assert forced.agreement < 0.6 and "unstable" in forced.summary()
    assert (clear.restart_agreement is None) == (method == "girvan_newman")


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_a_ring_has_rival_solutions_whatever_the_workers():
    result = fx.sbm([(node, (node + step) % 60) for node in range(60) for step in (1, 2, 3)], 3)
    one, two = (fx.stability(result, runs=4, workers=count) for count in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert one.rivals and all(fx.score(rival, result).ari < 0.9 for rival in one.rivals)


def test_refits_keep_the_options():
    rivals = fx.stability(fx.sbm(RANDOM, 4, structure="assortative", degree_corrected=True), runs=2).rivals
    assert {(rival.structure, rival.degree_corrected, rival.k) for rival in rivals} == {
        ("assortative", True, 4)
    }


def test_girvan_newman_survives_resamples_that_cut_off_nodes():
    stars = fx.read([(hub, hub + leaf) for hub in (0, 100) for leaf in range(1, 30)] + [(0, 100)])
    result = fx.girvan_newman(fx.read(stars.edges.assign(km=2.0)), 2, length="km")
    assert 0.7 < fx.stability(result, runs=3).agreement < 1


def test_one_group_and_its_crumbs_is_not_stable():
    clique = [(one, other) for one in range(20) for other in range(one)]
    found = fx.stability(fx.girvan_newman([*clique, (0, 20), (1, 21)], 3), runs=2)
    assert found.only_crumbs and (found.agreement, found.resample_agreement) == (0, 1)


def test_bad_input_is_refused():
    with pytest.raises(fx.InputError, match="takes a result"):
        fx.stability(CLEAR)
    with pytest.raises(fx.InputError, match="no communities"):
        fx.stability(fx.bigclam(RANDOM))


def test_shell(shell):
    fx.sbm(CLEAR).save("fit.factions")
    assert json.loads(shell("stability", "fit.factions", "--runs", 1, "--json").stdout)["agreement"] > 0.95
