"""The descriptions of parameters that several public functions share."""

import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED = {
    "g": """g : Graph, path or network
    A `Graph`, or anything that `read` takes: a file, a table, a matrix, or another library's graph.""",
    "r": """r : Result
    What a method returned, or what `load` read.""",
    "k": """k : int, range or "auto", default "auto"
    The number of groups, or the values to choose among. A choice at the edge of a range is flagged.""",
    "prior": """prior : Prior, optional
    What is known already, such as the groups of some nodes. A part that the model cannot use is refused.""",
    "criterion": """criterion : {"auto", "cv", "bic"}, default "auto"
    How to choose k: by the model's own rule, by held-out pairs, or by BIC.""",
    "start": """start : Result, mapping, list of sets or path, optional
    Groups to begin the search from.""",
    "unobserved": """unobserved : Unobserved, optional
    Pairs that were never measured. They are left out of the likelihood.""",
    "restarts": """restarts : int, optional
    Independent searches, of which the best is kept. By default, more on small networks.""",
    "seed": """seed : int, numpy.random.Generator or None, default 0
    The same network and seed give the same answer. From a generator or None a number is drawn, and recorded.""",
    "workers": """workers : int, optional
    Threads; by default the usable cores. It never changes the answer.""",
    "executor": """executor : concurrent.futures.Executor, Dask client or str, optional
    A cluster to spread independent tasks over, or the address of a Dask scheduler.""",
    "checkpoint": """checkpoint : path, optional
    A file to keep progress in. The same call resumes from it after an interruption.""",
    "time_limit": """time_limit : float, optional
    Seconds after which the best result so far is returned, marked as not converged.""",
    "progress": """progress : bool, optional
    By default, long work shows a bar in a terminal or notebook. False prints nothing at all.""",
}


def with_shared_parameters(function: Function) -> Function:
    """Replace each line such as `$seed $workers` in the docstring by those parameters' descriptions."""

    def described(line: re.Match[str]) -> str:
        return textwrap.indent("\n".join(_SHARED[name[1:]] for name in line[2].split()), line[1])

    function.__doc__ = re.sub(r"(?m)^( *)(\$\w+(?: \$\w+)*)$", described, function.__doc__ or "")
    return function
