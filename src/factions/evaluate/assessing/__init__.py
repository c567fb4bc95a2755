"""Whether an attribute explains the ties, alone or beyond others."""

from factions.evaluate.assessing.asking import assess
from factions.evaluate.assessing.assessment import Assessment
from factions.evaluate.assessing.numbers import NumberAssessment
from factions.evaluate.assessing.ranking import Ranking

__all__ = ["Assessment", "NumberAssessment", "Ranking", "assess"]
