"""Letting what is known about the nodes inform the groups: their attributes, and pins."""
