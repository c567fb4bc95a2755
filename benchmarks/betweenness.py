"""`edge_betweenness` against igraph."""

import numpy as np

import factions as fx
from benchmarks import networks
from benchmarks.harness import check, heading, headline, peer, row, timed

SIZES = {
    "email-Eu-core": (986, 16_000),
    "polblogs": (1_224, 17_000),
    "power": (4_941, 6_600),
    "facebook-combined": (4_039, 88_000),
    "pgp": (10_680, 24_000),
    "wiki-Vote": (7_115, 100_000),
}


def compare(igraph, title, graph, length=None):
    fx.edge_betweenness(graph, length)  # compiles the kernels for this kind of network
    one, table = timed(fx.edge_betweenness, graph, length, workers=1)
    two, _ = timed(fx.edge_betweenness, graph, length, workers=2)
    if igraph is None:
        row(title, graph.n_edges, None, one, None, one / two, None)
        return None
    weights = length and graph.lengths(length).tolist()
    theirs, scores = timed(networks.to_igraph(igraph, graph).edge_betweenness, weights=weights)
    agrees = check(np.allclose(table.betweenness, scores, rtol=1e-9), f"betweenness on {title}")
    row(title, graph.n_edges, theirs, one, theirs / one, one / two, agrees)
    return theirs / one


def _other_kinds(options):
    yield "grid, 100 by 100", networks.grid(100)
    yield "random tree", networks.tree(10_000)
    for name in ("polblogs", "wiki-Vote"):
        title, graph = networks.load(options, name, SIZES[name], directed=True)
        yield f"{title}, directed", graph
    yield "grid, 60 by 60, with lengths", networks.with_lengths(networks.grid(60)), "km"
    yield "roads, with lengths", networks.roads(3000), "km"
    for name in ("email-Eu-core", "polblogs", "power"):
        title, graph = networks.load(options, name, SIZES[name])
        yield f"{title}, with lengths", networks.with_lengths(graph), "km"


def _from_pairs(igraph):
    heading("From a list of 2,000 pairs", "Nodes", "igraph on its own graph, s", "factions, s", "Ratio")
    ratios = []
    for n_nodes in (200, 500, 1000):
        ties = networks.planted(n_nodes, 4000).edges.sample(2000, random_state=0)
        pairs = list(ties.itertuples(index=False, name=None))
        ours = timed(fx.edge_betweenness, pairs, workers=1)[0]
        theirs = igraph and timed(igraph.Graph(pairs).edge_betweenness)[0]
        ratios.append(theirs and theirs / ours)
        row(n_nodes, theirs, ours, ratios[-1])
    headline("igraph", ratios)


def run(options):
    igraph = peer("igraph")
    columns = "Network", "Edges", "igraph, s", "factions, s", "Ratio", "Two workers over one", "Agree"
    heading("Edge betweenness, one thread each", *columns)
    headline("igraph", [compare(igraph, title, graph) for _, title, graph in networks.chosen(options, SIZES)])
    if not options.only:
        heading("Other kinds of network", *columns)
        headline("igraph", [compare(igraph, *case) for case in _other_kinds(options)])
        _from_pairs(igraph)
