"""Sampling the posterior over partitions, for any model that can supply a chain."""
