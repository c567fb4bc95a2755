"""Every public function and subcommand, on ordinary and awkward networks: seconds, and peak memory in MB."""

import functools
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import factions as fx
from benchmarks import networks
from benchmarks.harness import heading, in_shell, peak_memory, row

PATIENCE = 30  # seconds


def _from_ends(sources, targets, **options):
    return fx.read(pd.DataFrame({"source": sources, "target": targets}), **options)


def _hub(size=100_000):
    """Its neighbours have a few ties among themselves, so that it is no tree."""
    rim = networks.planted(size, size, seed=3).edges
    return _from_ends(np.r_[np.full(size, size), rim["source"]], np.r_[np.arange(size), rim["target"]])


def _triangles(count=100_000):
    nodes = np.arange(3 * count)
    return _from_ends(nodes, nodes // 3 * 3 + (nodes + 1) % 3)


def _text_ids():
    ties = networks.planted(20_000, 100_000, seed=4).edges
    return _from_ends(*("用户 " + ties[end].astype(str) + "@example.org" for end in ("source", "target")))


def _varied(kind):
    ties, random = networks.planted(5000, 50_000, seed=6).edges, np.random.default_rng(0)
    if kind == "two modes":
        return _from_ends("p" + ties.source.astype(str), "q" + (ties.target // 3).astype(str), two_mode=True)
    if kind == "layers":
        return fx.read(ties.assign(relation=random.choice(["advice", "friend", "work"], len(ties))))
    return fx.read(ties.assign(weight=random.lognormal(ties.source // 50 == ties.target // 50)))


def _traits(graph, result):
    """A category that follows the groups, and a number and a category that do not."""
    random, n_nodes = np.random.default_rng(0), graph.n_nodes
    team = np.where(random.random(n_nodes) < 0.7, result.labels % 4, random.integers(4, size=n_nodes))
    columns = {"team": np.array(list("abcd"))[team], "age": random.normal(40, 10, n_nodes).round(1)}
    return pd.DataFrame({"node": graph.ids, **columns, "site": random.choice(["north", "south"], n_nodes)})


def _with_traits(at):
    return fx.read(at / "ties.csv", nodes=at / "nodes.csv")


SHAPES = {
    "small": lambda: networks.planted(300, 2000, seed=2),
    "large": lambda: fx.models.planted_sbm(50_000, 20, 20, contrast=40, degree_spread=0.5).sample(2),
    "hub": _hub,
    "triangles": _triangles,
    "path": lambda: _from_ends(np.arange(99_999), np.arange(1, 100_000)),
    "dense": lambda: fx.models.planted_sbm(3000, 4, 900, contrast=4).sample(2),
    "text ids": _text_ids,
    **{kind: functools.partial(_varied, kind) for kind in ("two modes", "layers", "weights")},
}
K = 8
# Each is a call in Python, on a graph g, a saved fit r and a folder, and the words of its subcommand.
CALLS = {
    "read": (lambda g, r, at: fx.read(at / "ties.csv").summary(), "info ties.csv"),
    "edge_betweenness": (lambda g, r, at: fx.edge_betweenness(g), "edge-betweenness ties.csv"),
    "explain_betweenness": (
        lambda g, r, at: fx.explain_betweenness(g, g.nodes[0]).summary(),
        "explain-betweenness ties.csv --root ROOT",
    ),
    "girvan_newman, 10 removals": (
        lambda g, r, at: fx.girvan_newman(g, max_removals=10).summary(),
        "girvan-newman ties.csv --max-removals 10",
    ),
    "leiden": (lambda g, r, at: fx.leiden(g).summary(), "leiden ties.csv"),
    "communities": (lambda g, r, at: fx.communities(g).summary(), "communities ties.csv"),
    "communities, attributes": (
        lambda g, r, at: fx.communities(_with_traits(at), attributes=["team", "age"]).summary(),
        "communities ties.csv --nodes nodes.csv --attributes team,age",
    ),
    "communities, given": (
        lambda g, r, at: fx.communities(_with_traits(at), given="site").summary(),
        "communities ties.csv --nodes nodes.csv --given site",
    ),
    "track": (lambda g, r, at: fx.track(at / "waves.csv").summary(), "track waves.csv"),
    "sbm": (lambda g, r, at: fx.sbm(g).summary(), "sbm ties.csv"),
    "sbm, nested": (
        lambda g, r, at: fx.sbm(g, structure="nested").summary(),
        "sbm ties.csv --structure nested",
    ),
    f"mmsb, k = {K}": (lambda g, r, at: fx.mmsb(g, K).summary(), f"mmsb ties.csv -k {K}"),
    "mmsb": (lambda g, r, at: fx.mmsb(g).summary(), "mmsb ties.csv"),
    "agm": (lambda g, r, at: fx.agm(g).summary(), "agm ties.csv"),
    "bigclam": (lambda g, r, at: fx.bigclam(g).summary(), "bigclam ties.csv"),
    "score": (lambda g, r, at: fx.score(r, r.labels % 3).summary(), "score fit.factions groups.csv"),
    "assess": (lambda g, r, at: fx.assess(g, r.labels).summary(), "assess ties.csv --groups groups.csv"),
    "assess, given": (
        lambda g, r, at: fx.assess(_with_traits(at), "age", given="team").summary(),
        "assess ties.csv --nodes nodes.csv --groups age --given team",
    ),
    "compare": (lambda g, r, at: fx.compare(g).summary(), "compare ties.csv"),
    "stability": (lambda g, r, at: fx.stability(r).summary(), "stability fit.factions"),
    "check_fit": (lambda g, r, at: fx.check_fit(r).summary(), "check-fit fit.factions"),
    "suggest_edges": (lambda g, r, at: fx.suggest_edges(r), "suggest-edges fit.factions"),
    "predict": (lambda g, r, at: r.predict(at / "new.csv"), "predict fit.factions new.csv"),
    "sample": (lambda g, r, at: r.model.sample(), "generate sbm -n NODES -o drawn.csv"),
    "save, load": (
        lambda g, r, at: (r.save(at / "b.factions"), fx.load(at / "b.factions")),
        "load fit.factions",
    ),
    "export": (lambda g, r, at: r.export(at / "out.graphml"), "load fit.factions -o out.graphml"),
    "plot": (lambda g, r, at: r.plot("network").savefig(at / "out.png"), "load fit.factions --plot out.png"),
    "report": (lambda g, r, at: r.report(at / "out.html"), "report fit.factions -o out.html"),
}


def _call(name, folder, answers):
    result = fx.load(folder / "fit.factions")
    began = time.perf_counter()
    try:
        CALLS[name][0](result.graph, result, folder)
        answers.send((time.perf_counter() - began, peak_memory()))
    except fx.InputError:
        answers.send("refused")
    except Exception as error:
        answers.send(f"FAILED: {error!r}"[:80])


def _in_python(name, folder):
    """In a fork of this process, which has compiled everything, so that each peak is the call's own."""
    answers, pipe = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_call, args=(name, folder, pipe))
    process.start()
    answer = answers.recv() if answers.poll(PATIENCE) else f"over {PATIENCE}"
    process.kill()
    return answer


def _prepare(shape, folder):
    SHAPES[shape]().export(folder / "ties.csv")
    in_shell("sbm", "ties.csv", "-k", K, "--save", "fit.factions", "-o", "groups.csv", folder=folder)
    graph = (result := fx.load(folder / "fit.factions")).graph
    _traits(graph, result).to_csv(folder / "nodes.csv", index=False)
    ties = graph.edges[["source", "target"]]
    waves = (ties.sample(frac=0.6, random_state=wave).assign(wave=wave) for wave in (1, 2, 3))
    pd.concat(waves).to_csv(folder / "waves.csv", index=False)
    new = graph.edges[ties.source.isin(graph.ids[:100])]
    new = new.assign(source=new.source + ("+" if graph.ids.dtype.kind not in "iu" else 10**7))
    new.to_csv(folder / "new.csv", index=False)
    return {"ROOT": graph.nodes[0], "NODES": graph.n_nodes}


def _cell(cost):
    return cost if isinstance(cost, str) else f"{cost[0]:.3g} s, {cost[1]:,.0f} MB"


def run(options):
    shapes = [shape for shape in SHAPES if shape in (options.only or SHAPES)] or list(SHAPES)
    calls = [name for name in CALLS if name in (options.only or CALLS)] or list(CALLS)
    with tempfile.TemporaryDirectory() as name:
        folders = {shape: Path(name) / shape for shape in ("warm-up", *shapes)}
        for folder in folders.values():
            folder.mkdir()
        _prepare("small", folders["warm-up"])
        result = fx.load(folders["warm-up"] / "fit.factions")
        for call in calls:
            CALLS[call][0](result.graph, result, folders["warm-up"])
        facts = {shape: _prepare(shape, folders[shape]) for shape in shapes}
        heading("From Python", "Call", *shapes)
        for call in calls:
            row(call, *(_cell(_in_python(call, folders[shape])) for shape in shapes))
        ordinary = [shape for shape in shapes if shape in ("small", "large")]
        if not ordinary:
            return
        heading("From the shell", "Subcommand", *ordinary)
        for call in calls:
            commands = {
                shape: [facts[shape].get(word, word) for word in CALLS[call][1].split()] for shape in ordinary
            }
            costs = (
                in_shell(*commands[shape], folder=folders[shape], patience=PATIENCE) for shape in ordinary
            )
            row(f"`{CALLS[call][1]}`", *map(_cell, costs))
