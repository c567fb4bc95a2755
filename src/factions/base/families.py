"""How a block model treats ties and their weights. It is here so that options need not import the models."""

from typing import Literal

Family = Literal["bernoulli", "poisson", "normal", "lognormal"]
