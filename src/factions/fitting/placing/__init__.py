"""Placing new nodes in the groups of a fit, which stays as it is."""
