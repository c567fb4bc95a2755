"""How well `mmsb` recovers planted memberships, their intervals and k."""

import itertools

import numpy as np
from scipy.optimize import linear_sum_assignment

import factions as fx
from benchmarks.harness import heading, row, timed
from factions.models import MMSB, planted_mmsb
from factions.priors.prior import PATTERNS


def aligned(found, planted):
    """The order of the found roles that matches the planted ones best."""
    return linear_sum_assignment(np.abs(planted[:, :, None] - found[:, None, :]).sum(axis=0))[1]


def error(result, other):
    """Mean total variation."""
    found, planted = result.model.membership.to_numpy(), other.membership.to_numpy()
    return float(np.abs(found[:, aligned(found, planted)] - planted).sum(axis=1).mean() / 2)


def coverage(result, model, slack=0.02):
    """The share of the possible entries, and of the middling ones, that 90% intervals hold, give or take the slack."""
    planted, table = model.membership.to_numpy(), result.intervals(0.9)
    order = aligned(result.membership.to_numpy(), planted)
    found, low, high = (
        table[name].to_numpy().reshape(planted.shape)[:, order] for name in ("membership", "low", "high")
    )
    holds = (low - slack <= planted) & (planted <= high + slack)
    return holds[high > 0].mean(), holds[(found > 0.1) & (found < 0.9)].mean()


def planted_patterns():
    columns = (
        "Graphs",
        "Error",
        "Over that from the truth",
        "Exact against linear",
        "Held",
        "Held, 0.1 to 0.9",
    )
    heading("Planted memberships: the worst of three seeds, directed and not", *columns)
    for pattern, (n, degree) in itertools.product(PATTERNS, ((1000, 40), (200, 50))):
        outcomes = []
        for directed, seed in itertools.product((False, True), range(3)):
            k = 2 if pattern == "core-periphery" else 3
            model = planted_mmsb(n, k, degree, pattern=pattern, contrast=20, directed=directed, seed=seed)
            graph = model.sample(seed)
            result = fx.mmsb(graph, k)
            forms = error(fx.mmsb(graph, k, exact=not result.exact), result.model) if seed == 0 else 0.0
            errors = error(result, model), error(fx.mmsb(graph, start=model), model)
            outcomes.append(
                (errors[0], errors[0] / errors[1], forms, *(-share for share in coverage(result, model)))
            )
        row(f"{pattern}, {n:,} nodes, degree {degree}", *np.abs(np.max(outcomes, axis=0)).tolist())
    model = planted_mmsb(20_000, 10, 20, alpha=0.05, contrast=200, directed=True)
    graph = model.sample()
    result = fx.mmsb(graph, 10)
    errors = error(result, model), error(fx.mmsb(graph, start=model), model)
    row(
        "20,000 nodes, k = 10, one graph",
        errors[0],
        errors[0] / errors[1],
        None,
        *map(float, coverage(result, model)),
    )


def with_hubs(k, degree, contrast, spread, seed, form="undirected"):
    """2,000 nodes, whose log propensities have this standard deviation. With two modes, each side has k roles."""
    random, directed = np.random.default_rng(seed), form == "directed"
    even = planted_mmsb(2000, k, degree, contrast=contrast, directed=directed, seed=seed)
    sent, received = random.lognormal(-(spread**2) / 2, spread, (2, 2000))
    options = {"propensity": sent, "in_propensity": received if directed else None, "directed": directed}
    if form != "two modes":
        return MMSB(
            even.membership, even.blocks, family="poisson" if form == "counts" else "bernoulli", **options
        )
    side = np.arange(2000) % 2
    rows = np.hstack([even.membership.to_numpy() * (side == own)[:, None] for own in (0, 1)])
    blocks = np.kron([[0, 2], [2, 0]], even.blocks)
    return MMSB(rows, blocks, **options).with_sides(dict(enumerate(side.tolist())))


def uneven_degrees():
    columns = "Graphs", "Error", "Without correction", "Held, strictly", "Held strictly, 0.1 to 0.9"
    heading("Log-normal degrees, 2,000 nodes: the mean of three seeds", *columns)
    cases = [(4, 30, 30, 0.8, form) for form in ("undirected", "directed", "counts", "two modes")]
    cases += [(3, 30, 30, 0.8, "undirected"), (4, 30, 20, 1.0, "undirected"), (4, 20, 10, 0.8, "undirected")]
    for k, degree, contrast, spread, form in cases:
        outcomes = []
        for seed in range(3):
            model = with_hubs(k, degree, contrast, spread, seed, form)
            graph = model.sample(seed)
            result = fx.mmsb(graph, model.k)
            plain = np.nan if form == "two modes" else error(fx.mmsb(graph, k, degree_corrected=False), model)
            outcomes.append((error(result, model), plain, *coverage(result, model, slack=0.0)))
        means = [None if np.isnan(mean) else mean for mean in np.mean(outcomes, axis=0).tolist()]
        row(f"{form}, k = {k}, degree {degree}, contrast {contrast}, spread {spread}", *means)


def choosing_k():
    heading("Choosing k for the MMSB", "Graph", "Planted k", "Chosen", "Time, s")
    cases = [
        ("assortative", 150, 2, 20, False),
        ("assortative", 150, 3, 20, True),
        ("assortative", 500, 4, 30, False),
        ("assortative", 1000, 7, 30, True),
        ("assortative", 3000, 12, 40, False),
        ("disassortative", 200, 2, 20, False),
        ("disassortative", 500, 3, 50, True),
        ("ordered", 600, 4, 60, True),
        ("core-periphery", 200, 2, 30, False),
        ("core-periphery", 800, 2, 40, True),
        ("random", 300, 1, 10, False),
        ("random", 60, 1, 6, True),
    ]
    for pattern, n, k, degree, directed in cases:
        model = planted_mmsb(
            n,
            k,
            degree,
            pattern=pattern if k > 1 else "assortative",
            alpha=0.05,
            contrast=30,
            directed=directed,
        )
        seconds, result = timed(fx.mmsb, model.sample())
        row(f"{pattern}, {n:,} nodes{', directed' * directed}", k, result.k, seconds)


def run(options):
    planted_patterns()
    uneven_degrees()
    choosing_k()
