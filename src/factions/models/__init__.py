"""Probability distributions over networks. Each can be sampled and evaluated without any fit.

A fit's `model` is one of these. The `planted_` functions make one with known groups, to test a method on.

Examples
--------
>>> import factions as fx
>>> g = fx.models.planted_sbm(60, 2, mean_degree=12, contrast=20).sample()
>>> round(fx.score(fx.sbm(g), g.truth).nmi, 2)
1.0
"""

# ruff: noqa: E402
from factions.base.address_space import load_libraries

load_libraries()  # users import this package directly too

from factions.models.affiliation import AGM, BigCLAM
from factions.models.base import Model
from factions.models.covers import planted_agm, planted_bigclam
from factions.models.layers import LayeredSBM, ReciprocalSBM, SignedSBM
from factions.models.mmsb import MMSB, planted_mmsb
from factions.models.patterns import block_pattern
from factions.models.planted import PlantedSBM, planted_partition, planted_sbm
from factions.models.sbm import SBM
from factions.models.waves import PlantedWaves, planted_waves

__all__ = [
    "AGM",
    "MMSB",
    "SBM",
    "BigCLAM",
    "LayeredSBM",
    "Model",
    "PlantedSBM",
    "PlantedWaves",
    "ReciprocalSBM",
    "SignedSBM",
    "block_pattern",
    "planted_agm",
    "planted_bigclam",
    "planted_mmsb",
    "planted_partition",
    "planted_sbm",
    "planted_waves",
]
