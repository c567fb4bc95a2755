"""A Markov chain over the partitions of a block model."""
