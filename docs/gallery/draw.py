"""Redraw the gallery: python docs/gallery/draw.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

import factions as fx


def pairs(n_nodes, k, inside, between, seed=0):
    chances = np.where(np.eye(k), inside, between)
    return fx.models.SBM([n_nodes // k] * k, chances).sample(seed).edges[["source", "target"]]


def guests():
    visits = pairs(28, 2, 0.7, 0.06).query("source % 2 != target % 2").to_numpy()
    rows = [sorted(visit, key=lambda node: node % 2) for visit in visits]
    table = pd.DataFrame(
        [(f"guest {a // 2}", f"event {b // 2}") for a, b in rows], columns=["guest", "event"]
    )
    return fx.read(table, two_mode=True)


def camps():
    return fx.read(pd.concat([pairs(18, 3, 0.8, 0).assign(weight=1), pairs(18, 3, 0, 0.2).assign(weight=-1)]))


def merging():
    waves = [
        pairs(24, 2, 0.35, between, wave).assign(wave=wave) for wave, between in enumerate((0, 0.03, 0.15), 1)
    ]
    return fx.read(pd.concat(waves))


def figures():
    sampson, karate, lesmis = (fx.example(name) for name in ("sampson", "karate", "lesmis"))
    roles, blocks = fx.mmsb(sampson, k=3), fx.sbm(lesmis.unweighted())
    overlap = fx.bigclam(lesmis.unweighted())
    halves = {node: place % 2 for place, node in enumerate(karate.nodes)}

    overview = Figure((11, 4.8))
    overlap.plot("network", ax=overview.add_axes((0, 0.04, 0.58, 0.88)), legend=False)
    roles.plot("matrix", ax=overview.add_axes((0.665, 0.04, 0.325, 0.72)))
    overview.text(0.29, 0.95, "Overlapping groups in Les Misérables", ha="center", size=11)
    overview.text(0.83, 0.95, "Sampson's monks, sorted by faction", ha="center", size=11)
    yield "overview", overview
    club = fx.communities(karate)
    wide = Figure((8, 3.8), layout="constrained")
    yield "tutorial-groups", club.plot(ax=wide.subplots())
    yield "tutorial-doubt", club.plot("membership")
    yield "network", roles.plot("network")
    yield (
        "groups",
        fx.sbm(fx.models.planted_sbm(6000, 12, mean_degree=14, contrast=40).sample()).plot("network"),
    )
    yield "matrix", blocks.plot("matrix")
    yield "blocks", blocks.plot("blocks")
    yield "membership", roles.plot("membership")
    yield "triangle", roles.plot("triangle")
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
    yield "hierarchy", fx.sbm(lesmis, structure="nested").plot()
    yield "sides", fx.communities(guests(), k=2).plot()
    signed = fx.sbm(camps(), k=3)
    yield "signs", signed.plot()
    yield "layers", signed.plot("layers")
    yield "waves", fx.communities(merging(), k=2).plot()


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for name, figure in figures():
        path = folder / f"{name}.png"
        figure.savefig(path, dpi=150 if name == "overview" else 110)
        Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
            path, optimize=True
        )
