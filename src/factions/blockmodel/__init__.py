"""A partition under a block model: its tallies, description length, moves and probabilities."""
