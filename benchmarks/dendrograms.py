"""Girvan-Newman with default settings, against igraph."""

import numpy as np

import factions as fx
from benchmarks import networks
from benchmarks.harness import check, heading, headline, in_fresh_process, peer, row, timed

WHOLE = {"football": (115, 700), "jazz": (198, 3_000), "email-arenas": (1_133, 5_500)}
TOO_SLOW_FOR_PEERS = {
    "power": (4_941, 6_600),
    "facebook-combined": (4_039, 88_000),
    "email-Enron": (36_692, 184_000),
}
FIRST_REMOVALS = {"email-Enron": 100}


def replay(igraph, title, graph, result, n_checks):
    """Remove our edges from igraph's graph. At steps from first to last, ours must have had the top score."""
    removed, worst = result.removed_edges, 0.0
    whole = networks.to_igraph(igraph, graph)
    for step in np.unique(np.linspace(0, len(removed) - 1, n_checks).astype(int)):
        left = np.delete(np.arange(graph.n_edges), removed[:step])
        scores = np.array(whole.subgraph_edges(left.tolist()).edge_betweenness())
        ours = scores[np.searchsorted(left, removed[step])], result.removed_betweenness[step]
        worst = max(worst, *(abs(score / scores.max() - 1) for score in ours))
    return f"{check(worst < 1e-9, f'removals on {title}')} ({worst:.0e})"


def _remove(graph, max_removals):
    fx.girvan_newman(fx.example("karate"))  # loads the kernels
    return timed(fx.girvan_newman, graph, max_removals=max_removals)


def run(options):
    igraph = peer("igraph")
    agreement = "Top score on replay (largest error)"
    heading("A whole dendrogram", "Network", "Edges", "igraph, s", "factions, s", "Ratio", agreement)
    ratios = []
    for _, title, graph in networks.chosen(options, WHOLE):
        ours, result = _remove(graph, None)
        theirs = igraph and timed(networks.to_igraph(igraph, graph).community_edge_betweenness)[0]
        agrees = igraph and replay(igraph, title, graph, result, 60)
        ratios.append(theirs and theirs / ours)
        row(title, graph.n_edges, theirs, ours, ratios[-1], agrees)
    headline("igraph", ratios)

    columns = "Network", "Removals", "factions, s", "In igraph scoring passes", "Peak MB", agreement
    heading("Larger runs", *columns)
    for name, title, graph in networks.chosen(options, TOO_SLOW_FOR_PEERS):
        (ours, result), peak = in_fresh_process(_remove, graph, FIRST_REMOVALS.get(name))
        passes = agrees = None
        if igraph and name not in FIRST_REMOVALS:
            passes = ours / timed(networks.to_igraph(igraph, graph).edge_betweenness)[0]
            agrees = replay(igraph, title, graph, result, 60)
        row(title, len(result.removals), ours, passes, peak, agrees)
