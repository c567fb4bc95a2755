"""The network, its ids, the pairs that can be tied, and groupings of its nodes."""
