"""How much sampling a fit gets. It is counted in sweeps, so the answer never depends on the machine."""

import math

import numpy as np

from factions.fitting.posterior.chains import Effort

MOST_EDGES_DRAWN = 150_000  # beyond this, several chains would take longer than the fit
# The least that was calibrated on planted groups; see benchmarks/calibration.py.
_CHAINS, _WARM_UP, _DRAWS = 6, 4, 8
_SMALL_NETWORK, _MOST_DRAWS = 1500, 20  # edges; below this a sweep costs little more than its call
# Chains mix slowly among faint groups. They are lengthened where the fit saves less than this share of the nats
# that state its labels, up to a factor, and up to so many nodes' worth.
_CLEAR, _MOST_LENGTHENED, _MOST_NODES_LENGTHENED = 0.4, 20, 100_000
# A large network's one chain: at that share, among the clearest groups, and among the faintest.
_BRIEF_SWEEPS, _FEWEST_BRIEF_SWEEPS, _MOST_BRIEF_SWEEPS = 4, 2, 16


def _slowness(clarity: float) -> float:
    return (_CLEAR / max(clarity, 1e-3)) ** 2


def _lengthening(clarity: float, n_nodes: int) -> int:
    most = np.clip(_MOST_NODES_LENGTHENED // n_nodes, 1, _MOST_LENGTHENED)
    return round(float(np.clip(_slowness(clarity), 1, most)))


def effort(n_nodes: int, n_edges: int, clarity: float) -> Effort:
    """`clarity` is the nats that the fit saves, over those that state its labels."""
    n_draws = int(np.clip(_DRAWS * _SMALL_NETWORK // max(n_edges, 1), _DRAWS, _MOST_DRAWS))
    # A small network's chain forgets its start in a few sweeps, however faint its groups.
    factor = min(_lengthening(clarity, n_nodes), math.ceil(n_nodes / 50))
    longer = min(n_draws * factor, _MOST_DRAWS)
    return Effort(_CHAINS, n_draws * factor // 2, longer, max(n_draws * factor // longer, 1))


def brief_sweeps(clarity: float) -> float:
    return min(max(_BRIEF_SWEEPS * _slowness(clarity), _FEWEST_BRIEF_SWEEPS), _MOST_BRIEF_SWEEPS)
