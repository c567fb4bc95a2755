"""Time factions beside its peers: `python -m benchmarks --help`."""
