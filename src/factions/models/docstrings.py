"""The descriptions of parameters that several models share."""

from factions.base.docstrings import Function, with_shared_parameters

_SHARED = {
    "n": """n : int
    The number of nodes. They are numbered from 0.""",
    "k": """k : int
    The number of groups.""",
    "mean_degree": """mean_degree : float
    The expected number of ties of a node; in a directed model, of ties sent.""",
    "pattern": """pattern : {"assortative", "disassortative", "ordered", "core-periphery"}, default "assortative"
    The shape of the block matrix, as `block_pattern` makes it.""",
    "contrast": """contrast : float, default 10
    The highest block over the lowest. At 1 there is nothing to find.""",
    "family": """family : {"bernoulli", "poisson", "normal", "lognormal"}, default "bernoulli"
    Ties are present or absent, or counts, or have a normal or log-normal weight.""",
    "directed": """directed : bool, default False
    Whether each direction of a pair is drawn separately.""",
    "degree_spread": """degree_spread : float, default 0
    The standard deviation of the nodes' log propensities for ties, up to 5. They do not depend on `seed`.""",
    "overlap": """overlap : float, default 0.3
    A node's mean number of memberships beyond its first, up to (k - 1) / 2.""",
    "size_spread": """size_spread : float, default 0.3
    The standard deviation of the communities' log sizes, up to 5.""",
    "background": """background : float, default 0.05
    The share of ties that no community explains.""",
    "sparsity": """sparsity : float, default 0
    The share of ties that go unrecorded, in [0, 1).""",
    "prior": """prior : Prior, optional
    What it knows is kept, and what it only believes is drawn.""",
    "seed": """seed : int, numpy.random.Generator or None, default 0
    Draws whatever the arguments leave open, but not the ties: `sample` does that. From a generator or None
    a number is drawn, and kept as the model's `seed`.""",
}


def with_model_parameters(function: Function) -> Function:
    """Fill in lines such as `$n $k` in the docstring of a model or of a function that makes one."""
    return with_shared_parameters(function, _SHARED)
