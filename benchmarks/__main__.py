"""Time factions beside the installed peers in one run, check that the answers agree, and print the ratios."""

import argparse
import importlib
import os
import sys
from pathlib import Path

SUITES = [
    "communities",
    "communities_speed",
    "betweenness",
    "dendrograms",
    "block_models",
    "recovery",
    "calibration",
    "overlapping",
    "mixed",
    "mixed_recovery",
    "traps",
    "given",
    "informed",
    "questions",
    "assessing",
    "suggestions",
    "waves",
    "reading",
    "reports",
    "scale",
    "huge",
    "threads",
    "long_runs",
    "everything",
    "startup",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all"
    )
    parser.add_argument("--data", type=Path, help="a folder of networks; without it, seeded synthetic graphs")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="run just these networks or methods")
    parser.add_argument("--seeds", type=int, default=20, help="networks for each cell of the traps table")
    parser.add_argument("--graph-tool", metavar="PYTHON", help="a Python that has graph-tool")
    parser.add_argument("--figure", metavar="PNG", help="draw the accuracy near the detectability limit")
    parser.add_argument("--reliability", metavar="PNG", help="draw stated against real accuracy")
    parser.add_argument("--bigclam", metavar="PROGRAM", help="SNAP's bigclam")
    parser.add_argument("--agmfit", metavar="PROGRAM", help="SNAP's agmfit")
    parser.add_argument("--svinet", metavar="PROGRAM", help="svinet")
    parser.add_argument("--rscript", metavar="PROGRAM", help="an Rscript that has the lda package")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"unknown suite: {', '.join(unknown)}")
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from benchmarks import harness

    for suite in options.suites or SUITES:
        importlib.import_module(f"benchmarks.{suite}").run(options)
    for line in harness.disagreements:
        print(f"DISAGREES: {line}")
    return bool(harness.disagreements)


if __name__ == "__main__":
    sys.exit(main())
