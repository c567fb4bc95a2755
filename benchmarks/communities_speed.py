"""`leiden` and `communities` beside igraph's and networkit's Leiden, one thread each."""

import numpy as np

import factions as fx
from benchmarks import networks
from benchmarks.harness import check, heading, headline, peer, row, timed

SIZES = {
    "wiki-Vote": (7115, 100_762),
    "email-Enron": (36_692, 183_831),
    "ca-AstroPh": (18_772, 198_050),
    "com-dblp": (317_080, 1_049_866),
}
PLANTED = {"planted-1M": (100_000, 100), "planted-3M": (300_000, 10)}  # nodes and groups, of mean degree 20
SHORTFALL = 0.005  # of the better peer's modularity


def graphs(options):
    for _, title, graph in networks.chosen(options, SIZES):
        yield title, graph
    for name, size in PLANTED.items():
        if not options.only or name in options.only:
            yield name, fx.models.planted_sbm(*size, 20, contrast=3 * size[1], degree_spread=0.5).sample()


def with_networkit(networkit, graph):
    networkit.setNumberOfThreads(1)
    network = networkit.Graph(graph.n_nodes)
    network.addEdges((graph.sources.astype(np.uint64), graph.targets.astype(np.uint64)))
    seconds, found = timed(lambda: networkit.community.ParallelLeiden(network).run().getPartition())
    return seconds, networkit.community.Modularity().getQuality(found, network)


def with_igraph(igraph, graph):
    seconds, found = timed(networks.to_igraph(igraph, graph).community_leiden, "modularity")
    return seconds, found.modularity


def run(options):
    igraph, networkit = peer("igraph"), peer("networkit")
    small = fx.models.planted_sbm(200, 4, 10).sample()
    fx.leiden(small), fx.communities(small)
    columns = (
        "leiden",
        "igraph",
        "networkit",
        "Modularity: ours",
        "igraph",
        "networkit",
        "Within 0.5%",
        "communities",
    )
    heading("Seconds on one thread", "Network", "Edges", *columns)
    ratios = {pair: {} for pair in (("leiden", "igraph"), ("leiden", "networkit"), ("communities", "igraph"))}
    for title, graph in graphs(options):
        seconds, ours = timed(fx.leiden, graph, workers=1)
        modelled = timed(fx.communities, graph, workers=1)[0]
        first = with_igraph(igraph, graph) if igraph else (None, 0.0)
        second = with_networkit(networkit, graph) if networkit else (None, 0.0)
        is_close = check(
            ours.modularity >= (1 - SHORTFALL) * max(first[1], second[1]), f"modularity on {title}"
        )
        qualities = (f"{value:.4f}" for value in (ours.modularity, first[1], second[1]))
        row(title, graph.n_edges, seconds, first[0], second[0], *qualities, is_close, modelled)
        times = (first[0], seconds), (second[0], seconds), (graph.n_edges >= 990_000 and first[0], modelled)
        for found, (theirs, own) in zip(ratios.values(), times, strict=True):
            found.update({title: theirs / own} if theirs else {})
    for (method, name), found in ratios.items():
        heading(f"`{method}` against {name}", "Network", "Ratio")
        for entry in found.items():
            row(*entry)
        headline(f"{name}'s Leiden", found.values())
    heading("`communities` on about 1,000 edges, with defaults", "Network", "Seconds")
    random = fx.models.SBM([200], [[0.05]]).sample()
    weighted = fx.read(random.edges.assign(weight=np.random.default_rng(0).lognormal(size=random.n_edges)))
    for title, graph in {"Planted": small, "Random": random, "Random, weighted": weighted}.items():
        row(title, timed(fx.communities, graph)[0])
