"""The stochastic block model: groups with the same pattern of ties."""
