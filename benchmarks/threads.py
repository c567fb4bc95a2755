"""Two workers against one, on a small and a large input for each method."""

import factions as fx
from benchmarks import networks, scale
from benchmarks.harness import check, heading, row, timed


def run(options):
    small, large = networks.planted(200, 1200, seed=5), scale.model(200_000).sample(5)
    middling = networks.planted(20_000, 100_000, seed=5)
    methods = {
        "edge_betweenness": (middling, {}),
        "girvan_newman": (middling, {"max_removals": 20}),
        "leiden": (large, {}),
        **{name: (large, {"k": scale.K}) for name in ("communities", "sbm", "mmsb", "bigclam", "agm")},
    }
    heading("Two workers against one", "Method", "Edges", "One, s", "Two, s", "Speed-up", "Same answer")
    for name, (big, given) in methods.items():
        if options.only and name not in options.only:
            continue
        if big is large:  # compiles the kernels that only large networks use
            getattr(fx, name)(scale.model(30_000).sample(), **given)
        for graph, arguments in ((small, {"k": 4} if "k" in given else {}), (big, given)):
            (one, first), (two, second) = (
                timed(getattr(fx, name), graph, workers=workers, progress=False, **arguments)
                for workers in (1, 2)
            )
            same = (
                first.equals(second)
                if name == "edge_betweenness"
                else first.to_frame().equals(second.to_frame())
            )
            row(name, graph.n_edges, one, two, one / two, check(same, f"{name} with two workers"))
