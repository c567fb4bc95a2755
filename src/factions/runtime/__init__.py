"""Where work runs: threads, clusters, checkpoints, memory, progress and files."""
