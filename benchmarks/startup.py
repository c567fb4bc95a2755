"""Every subcommand on a bundled example, the first time and once compiled."""

import os
import tempfile

import pandas as pd

import factions as fx
from benchmarks.harness import heading, in_shell, row

COMMANDS = [
    "--help",
    *(f"{name} --example karate" for name in ("info", "edge-betweenness", "girvan-newman", "compare")),
    *(f"{method} --example karate" for method in ("communities", "leiden", "sbm", "agm", "bigclam", "mmsb")),
    "mmsb --example sampson",
    "explain-betweenness --example textbook --root E",
    "assess --example karate --groups groups.csv",
    "track waves.csv",
    "predict fit.factions new.csv",
    "generate sbm -o drawn.csv",
    "score fit.factions groups.csv",
    *(f"{name} fit.factions" for name in ("load", "stability", "check-fit", "suggest-edges")),
    "report fit.factions -o fit.html",
]


def run(options):
    heading("On a bundled example", "Command", "First run ever, s", "Once compiled, s")
    with tempfile.TemporaryDirectory() as folder:
        in_shell(
            "sbm", "--example", "karate", "-k", 2, "--save", "fit.factions", "-o", "groups.csv", folder=folder
        )
        ties = fx.example("karate").edges[["source", "target"]]
        pd.concat(ties.assign(wave=wave) for wave in (1, 2)).to_csv(f"{folder}/waves.csv", index=False)
        ties[:3].assign(source=99).to_csv(f"{folder}/new.csv", index=False)
        for words in COMMANDS:
            if options.only and words.split()[0] not in options.only:
                continue
            with tempfile.TemporaryDirectory() as cache:
                settings = {"folder": folder, "environment": os.environ | {"NUMBA_CACHE_DIR": cache}}
                first, *later = (in_shell(*words.split(), **settings)[0] for _ in range(3))
                row(f"`factions {words}`", first, min(later))
