"""The multilevel search for dense groups: Leiden's moves, refinement and coarsening, under either objective."""
