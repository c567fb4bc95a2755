"""How well `communities` agrees with known groups, beside igraph's Leiden and Infomap; and how often it sees none."""

import random

import numpy as np
import pandas as pd

import factions as fx
from benchmarks import networks
from benchmarks.harness import check, heading, peer, row

# The stand-ins' nodes, groups and mean degree.
LABELLED = {
    "karate": (34, 2, 5),
    "football": (115, 12, 11),
    "polblogs": (1222, 2, 27),
    "email-Eu-core": (986, 42, 33),
    "cora": (2485, 7, 4),
    "school-day1": (236, 11, 50),
    "lazega-friends": (69, 3, 12),
    "digits-knn": (1797, 10, 19),
}
SEEDS = range(5)


def labelled(options, name):
    """The largest component without direction, with the file's weights, and its known groups."""
    if options.data is None:
        graph = fx.models.planted_sbm(*LABELLED[name], degree_spread=0.5).sample().largest_component()
        return f"synthetic, as {name}", graph, graph.truth
    graph = fx.read(options.data / name / "edges.tsv.gz", directed=False, largest_component=True)
    known = pd.read_csv(options.data / name / "labels.tsv", sep="\t", header=None, dtype=str)
    return name, graph, known.set_index(0)[1].reindex(graph.nodes).to_dict()


def agreement(find, graph, truth):
    """The mean adjusted Rand index over the seeds, of a function from a seed to labels in node order."""
    return float(
        np.mean([fx.score(dict(zip(graph.nodes, find(seed), strict=True)), truth).ari for seed in SEEDS])
    )


def ours(method, graph, *arguments):
    return lambda seed: method(graph, *arguments, seed=seed).labels


def igraphs(igraph, graph, method, **options):
    def find(seed):
        random.seed(seed)
        return getattr(network, method)(**options).membership

    network = networks.to_igraph(igraph, graph)
    return find


def known_groups(options, igraph):
    columns = "communities", "k given", "leiden", "igraph's Leiden", "igraph's Infomap"
    heading(
        "Adjusted Rand index with the known groups, mean of 5 seeds", "Network", "Known", "Found", *columns
    )
    rows = []
    for name in LABELLED:
        title, graph, truth = labelled(options, name)
        k = len(set(truth.values()))
        finders = [ours(fx.communities, graph), ours(fx.communities, graph, k), ours(fx.leiden, graph)]
        if igraph:
            leiden = {"objective_function": "modularity", "weights": graph.weights}
            finders.append(igraphs(igraph, graph, "community_leiden", **leiden))
            finders.append(igraphs(igraph, graph, "community_infomap", edge_weights=graph.weights))
        rows.append([agreement(find, graph, truth) for find in finders])
        row(title, k, fx.communities(graph).k, *(f"{value:.2f}" for value in rows[-1]))
    row("Mean", None, None, *(f"{value:.3f}" for value in np.mean(rows, axis=0)))


def lfr(networkit, n_nodes, mixing):
    networkit.setSeed(0, False)
    generator = networkit.generators.LFRGenerator(n_nodes)
    generator.generatePowerlawDegreeSequence(20, 50, -2)
    generator.generatePowerlawCommunitySizeSequence(20, 100, -1)
    generator.setMu(mixing)
    generator.run()
    return fx.read(list(generator.getGraph().iterEdges())), dict(
        enumerate(generator.getPartition().getVector())
    )


def lfr_graphs(igraph, networkit):
    heading("LFR graphs, adjusted Rand index", "Nodes", "Mixing", "communities", "igraph's Leiden")
    for n_nodes in (1000, 5000):
        for mixing in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6):
            graph, truth = lfr(networkit, n_nodes, mixing)
            theirs = igraphs(igraph, graph, "community_leiden", objective_function="modularity")
            row(
                n_nodes,
                mixing,
                *(agreement(find, graph, truth) for find in (ours(fx.communities, graph), theirs)),
            )


def noise(n_nodes, kind, seed):
    draws = np.random.default_rng(seed)
    propensity = draws.pareto(2, n_nodes) + 1 if kind == "heavy tails" else np.ones(n_nodes)
    edges = (
        fx.models.SBM([n_nodes], [[6 / n_nodes]], propensity=propensity / propensity.mean())
        .sample(seed)
        .edges
    )
    return fx.read(edges.assign(weight=draws.lognormal(0, 1.5, len(edges))) if kind == "weights" else edges)


def random_graphs():
    kinds = "plain", "heavy tails", "weights"
    heading("Random graphs of mean degree 6: seeds of 20 that give one group", "Nodes", *kinds)
    for n_nodes in (30, 100, 1000, 10_000, 100_000):
        row(
            n_nodes,
            *(sum(fx.communities(noise(n_nodes, kind, seed)).k == 1 for seed in range(20)) for kind in kinds),
        )


def assortative_search(options):
    title = "The assortative block model's description, in nats"
    heading(title, "Network", "Groups", "With defaults", "From Leiden's groups", "No longer")
    names = (
        sorted(path.parent.name for path in options.data.glob("*/edges.tsv.gz")) if options.data else LABELLED
    )
    for name in names:
        title, graph = networks.load(options, name, (500, 3000))
        if graph.n_edges < 250_000:
            own, guided = (
                fx.sbm(graph, structure="assortative", start=at) for at in (None, fx.leiden(graph))
            )
            lengths = own.description_length, guided.description_length
            row(
                title, own.k, *lengths, check(lengths[0] <= lengths[1] + 1e-6, f"assortative nats on {title}")
            )


def run(options):
    igraph, networkit = peer("igraph"), peer("networkit")
    wanted = options.only or ("known", "lfr", "random", "assortative")
    if "known" in wanted:
        known_groups(options, igraph)
    if "lfr" in wanted and igraph and networkit:
        lfr_graphs(igraph, networkit)
    if "random" in wanted:
        random_graphs()
    if "assortative" in wanted:
        assortative_search(options)
