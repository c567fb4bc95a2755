"""The methods paragraph is true of each variant, and the commands repeat the run."""

import hashlib
import json
import re
import shlex

import pytest

import factions as fx
from factions.archive.paragraph import reproduce

KARATE, SAMPSON, LESMIS = map(fx.example, ("karate", "sampson", "lesmis"))
PINS = fx.Prior(k=2, members={0: "Hi", 33: "Officer"})
# A run, what its paragraph must say, and what it must not.
RUNS = {
    "auto": (lambda: fx.girvan_newman(KARATE), "highest modularity. This gave 5", "Leicht"),
    "once": (lambda: fx.girvan_newman(KARATE, 3, recompute=False), "computed once", "highest"),
    "range": (lambda: fx.girvan_newman(LESMIS, range(2, 5)), "from 2 to 4 communities", "unweighted"),
    "recut": (lambda: fx.girvan_newman(LESMIS.unweighted()).cut(2), "specified", "weighted networks"),
    "threshold": (lambda: fx.girvan_newman(KARATE, threshold=60), "scored 60 or more", "highest"),
    "limit": (lambda: fx.girvan_newman(KARATE, max_removals=12), "limit of 12 edges", "highest"),
    "directed": (lambda: fx.girvan_newman(SAMPSON, directed=True), "Leicht", "Newman & Girvan"),
    "trimmed": (
        lambda: fx.girvan_newman(LESMIS.with_min_weight(3).largest_component()),
        "kept the largest component",
        "isolated",
    ),
    "undirected": (lambda: fx.girvan_newman(SAMPSON.undirected()), "dropped direction", "Leicht"),
    "plain": (lambda: fx.sbm(KARATE, degree_corrected=False, seed=3), "seed 3", "Karrer"),
    "assortative": (lambda: fx.sbm(KARATE, 2, structure="assortative", restarts=2), "Zhang", "was chosen"),
    "bic": (lambda: fx.sbm(KARATE, range(1, 4), criterion="bic"), "from 1 to 3 by the Bayesian", "held-out"),
    "pins": (lambda: fx.sbm(KARATE, prior=PINS), "2 nodes (held fixed)", "Louvain"),
    "weights on k": (lambda: fx.agm(KARATE, prior=fx.Prior(k={2: 1, 3: 2})), "prior weights", "BigCLAM"),
    "start": (lambda: fx.agm(KARATE, 2, start=KARATE.truth), "groups that we supplied", "Blondel"),
    "graded": (lambda: fx.bigclam(SAMPSON, 3).with_threshold(0.2), "reached 0.2", "Leskovec 2012"),
    "named": (lambda: fx.bigclam(KARATE, prior=PINS), "refitted under the prior", "Direction"),
    "hidden": (lambda: fx.sbm(KARATE, unobserved=fx.Unobserved(nodes=[5])), "33 unobserved pairs", "prior"),
    "mixed": (lambda: fx.mmsb(SAMPSON, 3, alpha=0.1, exact=False), "fixed at 0.1", "Schwarz"),
    "held out": (
        lambda: fx.mmsb(SAMPSON, range(1, 3), criterion="cv", restarts=1),
        "held-out pairs",
        "Schwarz",
    ),
    "coupled": (
        lambda: fx.mmsb(SAMPSON, 3, prior=fx.Prior(role_coupling="estimate", pattern="assortative")),
        "roles of a pair (estimated)",
        "was chosen",
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_saved_run_is_described_and_repeated(name, shell):
    run, said, unsaid = RUNS[name]
    run().save("saved")
    result = fx.load("saved")
    paragraph, references = result.methods().split("\n\nReferences\n")
    assert said in paragraph and unsaid not in paragraph + references
    cited = set(re.findall(r"\(([A-Z][a-z]+)[^()]* (\d{4})\)", paragraph))
    assert cited == set(re.findall(r"^(\w+),.*?\((\d{4})\)", references, re.M))

    python, commands = reproduce(result)
    names = {
        "prior": result.settings.get("prior"),
        "start": KARATE.truth,
        "unobserved": result.graph.unobserved,
    }
    exec(python, names)
    assert names["result"].membership.equals(result.membership)
    assert names["result"].communities == result.communities
    if "# Supply" not in commands:
        outputs = [shell(*shlex.split(line)[1:], "--json").stdout for line in commands.split("\n")]
        assert tuple(map(frozenset, json.loads(outputs[-1])["communities"])) == result.communities


def test_the_input_is_described(write, shell):
    ties = write("from,to,weight\nann,bo,1\nbo,ann,2\nbo,cy,1\ncy,di,5\ned,ed,1\n", "my ties.csv")
    roster = write("id,age\nann,1\nbo,2\ncy,3\ned,4\n", "people.csv")
    result = fx.girvan_newman(fx.read(ties, nodes=roster, weight=None, directed=False), k=3)
    checksum = hashlib.sha256(ties.read_bytes()).hexdigest()
    assert f"5 nodes (1 isolated) and 3 edges, read from my ties.csv (SHA-256 {checksum})" in result.methods()
    assert (
        "kept 1 node that the roster lacks; dropped 1 self-loop; merged 1 repeated row." in result.methods()
    )
    assert reproduce(result) == (
        "import factions as fx\n"
        "result = fx.girvan_newman(fx.read('my ties.csv', nodes='people.csv', directed=False, weight=None), k=3)",
        "factions girvan-newman 'my ties.csv' --nodes people.csv --undirected --unweighted -k 3",
    )
    result.save("saved")
    assert shell("load", "saved", "--methods").stdout == result.methods() + "\n"
    assert shell("load", "saved", "--methods", "-o", "out.csv").exit_code == 2


def test_the_order_of_preparation_is_kept():
    graph = LESMIS.with_min_degree(4).with_min_weight(3)
    python, commands = reproduce(fx.girvan_newman(graph))
    assert ".with_min_degree(4).with_min_weight(3.0)" in python
    assert commands.startswith("# Only Python")
