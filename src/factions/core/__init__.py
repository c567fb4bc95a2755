"""What every method shares: the graph, results, errors, kernels and threads."""
