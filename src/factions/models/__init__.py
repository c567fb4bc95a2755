"""Probability distributions over networks. Each can be sampled and evaluated without any fit."""

from factions.models.base import Model
from factions.models.patterns import block_pattern, planted_partition, planted_sbm
from factions.models.sbm import SBM

__all__ = ["SBM", "Model", "block_pattern", "planted_partition", "planted_sbm"]
