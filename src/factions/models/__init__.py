"""Probability distributions over networks. Each can be sampled and evaluated without any fit."""

# ruff: noqa: E402
from factions.base.address_space import load_libraries

load_libraries()  # users import this package directly too

from factions.models.affiliation import AGM, BigCLAM
from factions.models.base import Model
from factions.models.covers import planted_agm, planted_bigclam
from factions.models.mmsb import MMSB, planted_mmsb
from factions.models.patterns import block_pattern, planted_partition, planted_sbm
from factions.models.sbm import SBM

__all__ = [
    "AGM",
    "MMSB",
    "SBM",
    "BigCLAM",
    "Model",
    "block_pattern",
    "planted_agm",
    "planted_bigclam",
    "planted_mmsb",
    "planted_partition",
    "planted_sbm",
]
