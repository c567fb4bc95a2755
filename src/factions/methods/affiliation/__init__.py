"""Overlapping communities: the affiliation graph model and BigCLAM."""
