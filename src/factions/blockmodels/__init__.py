"""Models in which a tie depends on the groups at its two ends."""
