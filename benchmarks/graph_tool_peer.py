"""Run by graph-tool's own Python: fit a network, and score our partition of it. Prints JSON."""

import itertools
import json
import sys
import time

import graph_tool.all as gt
import numpy as np

gt.openmp_set_num_threads(1)
saved = np.load(sys.argv[1])
graph = gt.Graph(len(saved["labels"]), directed=False)
graph.add_edge_list(saved["edges"])
is_nested = "ancestors" in saved
if is_nested:  # graph-tool takes each level's parents, up to one root
    rows = [
        np.arange(saved["ancestors"].shape[1]),
        *saved["ancestors"],
        np.zeros(saved["ancestors"].shape[1], int),
    ]
    parents = [upper[np.unique(lower, return_index=True)[1]] for lower, upper in itertools.pairwise(rows)]
    state = gt.NestedBlockState(graph, bs=[saved["labels"], *parents])
else:
    state = gt.BlockState(graph, b=graph.new_vp("int", vals=saved["labels"]))
ours = state.entropy()  # also fills its one-off table
fits = []
for seed in range(int(sys.argv[2])):
    gt.seed_rng(seed + 1)
    np.random.seed(seed + 1)  # noqa: NPY002
    began = time.process_time()
    state = gt.minimize_nested_blockmodel_dl(graph) if is_nested else gt.minimize_blockmodel_dl(graph)
    finest = state.get_levels()[0] if is_nested else state
    fits.append((time.process_time() - began, state.entropy(), finest.get_nonempty_B()))
print(json.dumps({"ours": ours, "median": np.median(fits, axis=0).tolist()}))
