"""Run by graph-tool's own Python: its merge-split chain from our partition, for so many seconds. Prints JSON."""

import json
import sys
import time

import graph_tool.all as gt
import numpy as np

gt.openmp_set_num_threads(1)
gt.seed_rng(1)
saved = np.load(sys.argv[1])
graph = gt.Graph(len(saved["labels"]), directed=False)
graph.add_edge_list(saved["edges"])
state = gt.BlockState(graph, b=graph.new_vp("int", vals=saved["labels"]))
state.multiflip_mcmc_sweep()  # fills its one-off table
trace, end = [-state.entropy()], time.process_time() + float(sys.argv[2])
while time.process_time() < end:
    trace.append(trace[-1] - state.multiflip_mcmc_sweep(niter=int(sys.argv[3]))[0])
print(json.dumps(trace))
