"""Redraw the gallery: python docs/gallery/draw.py [FOLDER]"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import factions as fx


def figures():
    sampson, karate, lesmis = (fx.example(name) for name in ("sampson", "karate", "lesmis"))
    roles, blocks = fx.mmsb(sampson, k=3), fx.sbm(lesmis.unweighted())
    overlap = fx.bigclam(lesmis.unweighted())
    mixed = fx.mmsb(fx.models.planted_mmsb(150, 3, mean_degree=30, alpha=0.3).sample(), k=3)
    halves = {node: place % 2 for place, node in enumerate(karate.nodes)}

    overview = Figure((11, 4.8))
    overlap.plot("network", ax=overview.add_axes((0, 0.04, 0.58, 0.88)), legend=False)
    roles.plot("matrix", ax=overview.add_axes((0.665, 0.04, 0.325, 0.72)))
    overview.text(0.29, 0.95, "Overlapping groups in Les Misérables", ha="center", size=11)
    overview.text(0.83, 0.95, "Sampson's monks, sorted by faction", ha="center", size=11)
    yield "overview", overview
    yield "network", roles.plot("network")
    yield (
        "groups",
        fx.sbm(fx.models.planted_sbm(6000, 12, mean_degree=14, contrast=40).sample()).plot("network"),
    )
    yield "matrix", blocks.plot("matrix")
    yield "blocks", blocks.plot("blocks")
    yield "membership", roles.plot("membership")
    yield "triangle", mixed.plot("triangle")
    yield "dendrogram", fx.girvan_newman(karate).plot("dendrogram")
    yield "explanation", fx.explain_betweenness(fx.example("textbook"), root="E").plot()
    yield "selection", fx.mmsb(sampson).plot("selection")
    yield "convergence", overlap.plot("convergence")
    yield "stability", fx.stability(blocks).plot()
    yield "fit", fx.check_fit(blocks).plot()
    yield "null", fx.assess(karate, karate.truth).plot()
    yield "ranking", fx.assess(karate, {"club": karate.truth, "odd or even": halves}).plot()
    planted = fx.models.planted_waves(120, 3, mean_degree=12, n_waves=4, events={3: "split"})
    yield "alluvial", fx.track(planted.sample()).plot()
    yield "comparison", fx.compare(lesmis).plot()


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for name, figure in figures():
        path = folder / f"{name}.png"
        figure.savefig(path, dpi=150 if name == "overview" else 110)
        Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
            path, optimize=True
        )
