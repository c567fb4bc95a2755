"""The Leiden algorithm: connected communities of high modularity."""
