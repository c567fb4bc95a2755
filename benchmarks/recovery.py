"""How well `sbm` recovers planted groups, and whether it invents any."""

import itertools

import numpy as np

import factions as fx
from benchmarks.harness import heading, row
from factions.priors.prior import PATTERNS

RATIOS = (0.8, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2.0, 2.4)


def belief_propagation(graph, c_in, c_out):
    """Two equal groups with the true parameters: the best that any known fast method does."""
    senders, receivers = np.r_[graph.sources, graph.targets], np.r_[graph.targets, graph.sources]
    contrast = (c_in - c_out) / (c_in + c_out)
    heard, field = np.random.default_rng(0).normal(0, 0.1, len(senders)), 0.0
    for _ in range(400):
        total = np.bincount(receivers, heard, graph.n_nodes)
        for _ in range(3):  # Newton's method for the field of the pairs without ties
            leaning = np.tanh(total + field)
            pull = (c_in - c_out) / 2
            field -= (field + pull * leaning.mean()) / (1 + pull * (1 - leaning**2).mean())
        cavity = total[senders] + field - np.roll(heard, graph.n_edges)
        heard = (heard + np.arctanh(contrast * np.tanh(cavity))) / 2
    return total + field > 0


def accuracy(labels, graph):
    share = np.mean(np.asarray(labels) == np.array(list(graph.truth.values())))
    return max(share, 1 - share)


def near_the_limit(degree=8):
    heading(
        "Two groups near the limit", "Times the limit", "Belief propagation", "factions", "Largest shortfall"
    )
    curve = []
    for ratio in RATIOS:
        gap = ratio * 2 * degree**0.5
        graphs = [fx.models.planted_partition(10_000, 2, degree, gap).sample(seed) for seed in range(5)]
        best = np.array(
            [accuracy(belief_propagation(g, degree + gap / 2, degree - gap / 2), g) for g in graphs]
        )
        ours = np.array([accuracy(fx.sbm(g, k=2).labels, g) for g in graphs])
        curve.append((best.mean(), ours.mean()))
        row(ratio, best.mean(), ours.mean(), f"{(best - ours).max():.3f}")
    return np.array(curve)


def draw(curve, path):
    from matplotlib.figure import Figure

    figure = Figure((6, 3.6), layout="constrained")
    axis = figure.subplots()
    axis.plot(RATIOS, curve[:, 0], color="#999999", linewidth=3, label="Belief propagation, true parameters")
    axis.plot(RATIOS, curve[:, 1], "o", color="#0072B2", label="fx.sbm(g, k=2)")
    axis.axvline(1, color="black", linestyle=":", linewidth=1)
    axis.set(xlabel="c_in - c_out, in multiples of the detectability limit", ylabel="Share of nodes right")
    axis.spines[["top", "right"]].set_visible(False)
    axis.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=130)


def planted():
    heading("Planted groups, defaults", "Family", "Graphs", "Right k and pattern", "Lowest NMI")
    for family in ("bernoulli", "poisson", "normal"):
        outcomes = []
        for pattern, directed, seed in itertools.product(PATTERNS, (False, True), range(3)):
            k, degree = (2, 60) if pattern == "core-periphery" else (4, 100)
            model = fx.models.planted_sbm(1000, k, degree, pattern=pattern, family=family, directed=directed)
            graph = model.sample(seed)
            result = fx.sbm(graph)
            outcomes.append(((result.k, result.pattern) == (k, pattern), fx.score(result, graph.truth).nmi))
        row(family, len(outcomes), sum(right for right, _ in outcomes), min(nmi for _, nmi in outcomes))


def random_graph(kind, seed, n_nodes):
    random, propensity = np.random.default_rng(seed), np.ones(n_nodes)
    if kind == "heavy-tailed degrees":
        propensity = random.pareto(1.5, n_nodes) + 1
        propensity = np.minimum(propensity / propensity.mean(), (n_nodes / 10) ** 0.5)
    model = fx.models.SBM([n_nodes], [[10 / n_nodes]], propensity=propensity, directed=kind == "directed")
    graph = model.sample(seed)
    weights = {
        "ratings of 1 to 5": lambda size: random.integers(1, 6, size),
        "geometric counts": lambda size: random.geometric(0.3, size),
        "log-normal weights": lambda size: random.lognormal(0, 1.5, size),
    }
    return fx.read(graph.edges.assign(weight=weights[kind](graph.n_edges))) if kind in weights else graph


def no_structure():
    sizes = 200, 2000
    heading("Random graphs that give one group, of 20", "Kind", *(f"{n:,} nodes" for n in sizes))
    kinds = (
        "Poisson degrees",
        "directed",
        "heavy-tailed degrees",
        "ratings of 1 to 5",
        "geometric counts",
        "log-normal weights",
    )
    for kind in kinds:
        row(kind, *(sum(fx.sbm(random_graph(kind, seed, n)).k == 1 for seed in range(20)) for n in sizes))


def published(folder):
    heading("Published groups", "Network", "k given", "k", "Pattern", "NMI")
    for name, k in (("polblogs", 2), ("football", "auto"), ("adjnoun", 2)):
        result = fx.sbm(folder / name / "edges.tsv.gz", k)
        row(name, k, result.k, result.pattern, fx.score(result, folder / name / "labels.tsv").nmi)


def run(options):
    curve = near_the_limit()
    if options.figure:
        draw(curve, options.figure)
    planted()
    no_structure()
    if options.data:
        published(options.data)
