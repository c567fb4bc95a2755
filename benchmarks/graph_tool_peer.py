"""Run by graph-tool's own Python: fit a network, and score our partition of it. Prints JSON."""

import json
import sys
import time

import graph_tool.all as gt
import numpy as np

gt.openmp_set_num_threads(1)
saved = np.load(sys.argv[1])
graph = gt.Graph(len(saved["labels"]), directed=False)
graph.add_edge_list(saved["edges"])
ours = gt.BlockState(
    graph, b=graph.new_vp("int", vals=saved["labels"])
).entropy()  # also fills its one-off table
fits = []
for seed in range(int(sys.argv[2])):
    gt.seed_rng(seed + 1)
    np.random.seed(seed + 1)  # noqa: NPY002
    began = time.perf_counter()
    state = gt.minimize_blockmodel_dl(graph)
    fits.append((time.perf_counter() - began, state.entropy(), state.get_nonempty_B()))
print(json.dumps({"ours": ours, "median": np.median(fits, axis=0).tolist()}))
