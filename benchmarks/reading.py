"""Loading ten million edges, beside pandas with pyarrow reading and factorising the same two columns."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import factions as fx
from benchmarks.harness import check, heading, headline, in_fresh_process, row, timed

N_NODES, N_EDGES = 1_000_000, 10_000_000


def _ours(path):
    return timed(lambda: fx.read(path).n_nodes, seconds=8)


def _pandas(path):
    def load():
        if path.suffix == ".csv":
            frame = pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow")
        else:
            frame = pd.read_parquet(path, dtype_backend="pyarrow")
        if "user_id" in frame:  # each side has its own numbers
            return sum(len(pd.factorize(column)[1]) for _, column in frame.items())
        return len(pd.factorize(pd.concat([frame["source"], frame["target"]]))[1])

    return timed(load, seconds=8)


def _write(folder):
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.integers(N_NODES, size=(N_EDGES, 2)), columns=["source", "target"])
    names = pd.array(
        [f"user_{number:07x}" for number in random.permutation(N_NODES) * 251], "string[pyarrow]"
    )
    texts = pd.DataFrame({end: names.take(numbers[end].to_numpy()) for end in numbers})
    texts.to_csv(folder / "text ids.csv", index=False)
    texts.to_parquet(folder / "text ids.parquet")
    numbers.to_parquet(folder / "integer ids.parquet")
    ratings = pd.DataFrame({"user_id": numbers["source"], "item_id": numbers["target"] // 5})
    ratings.to_csv(folder / "two modes.csv", index=False)


def run(options):
    heading(
        f"Reading {N_EDGES:,} edges", "File", "pandas, s", "factions, s", "Ratio", "Peak, MB", "Same nodes"
    )
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        in_fresh_process(_write, Path(folder))
        for path in sorted(Path(folder).iterdir()):
            (ours, n_nodes), peak = in_fresh_process(_ours, path)
            (theirs, n_distinct), _ = in_fresh_process(_pandas, path)
            ratios.append(theirs / ours)
            row(path.name, theirs, ours, ratios[-1], peak, check(n_nodes == n_distinct, path.name))
    headline("pandas", ratios)
