"""The descriptions of parameters and attributes that several public docstrings share."""

import re
import textwrap
from collections.abc import Callable, Mapping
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
    "attributes": """attributes : str, list, path, DataFrame or matrix, optional
    What is known of the nodes, which may inform their groups: names of node attributes, a table by node, or a
    dense or sparse matrix in the order of `g.nodes`. The fit learns how far to trust each; see `attribute_trust`.""",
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
    "result_attributes": """graph : Graph
    The network, with any pairs that were marked as unobserved.
options : Options
    The method's options as they were given. `settings` has them as a mapping.
seed : int
    The seed that was given or drawn.
group_names, group_numbers : tuple or None
    What a prior or an alignment called and numbered the groups. Read them through `names` and `labels`.
next_number : int
    After an alignment, the lowest number that no earlier group had, so that none is used twice.
version : str
    The version of factions that made the fit.
timed_out : bool
    Whether the time limit stopped the search.
input_paths : tuple of str
    The files that were read besides the graph's own. Saving and exporting never overwrite them.""",
    "fitted_attributes": """converged : bool
    Whether the fit had stopped improving.
tried : pandas.DataFrame
    The table of which `selection` is a copy.
chosen_by : {"bic", "cv", "evidence", "guarded"} or None
    The rule that picked k; "guarded" is the best BIC among the values that held-out pairs support.
    None if k was given, or the search itself found it.
guided_k : int or None
    The number of groups in the refit under a prior or with attributes, if there was one.
trust : numpy.ndarray or None
    The column of that name in `attribute_trust`.
prior_notes : tuple of str
    Where the ties disagree with the prior.
small_world : mapping of str to float or None
    If closed triangles alone could give groups this strong: the network's "clustering", the groups'
    "modularity", and that in "drawn" networks without groups.""",
    "sampled_attributes": """share_nodes, share_groups, share_values : numpy.ndarray or None
    The rows, columns and values of the entries of `membership` above zero.
drawn : numpy.ndarray or None
    The draws that the fit kept, by draw and node, chain after chain. See `draws`.
n_chains : int
    The Markov chains behind `membership`: one for a large network, and none if it was not sampled.
r_hat : float or None
    The split R-hat of the log-posterior over those chains. Near 1, they agree.
rival_draws, rival_shares : tuple
    For each of `rivals`, its row of `drawn`, and the share of the draws that are like it.""",
    "overlapping_attributes": """threshold : float
    The membership from which a node counts as a member.
objective_trace : numpy.ndarray
    The values of `trace`.
column_order : numpy.ndarray or None
    The order of the fit's own groups, its columns, if they were named or aligned. `group_names` follows it.""",
    "affiliation_attributes": """epsilon : float
    The chance of a tie between nodes of average propensity that share no community.
degree_corrected : bool
    Whether each node has its own propensity for ties.
node_propensities : numpy.ndarray or None
    Those, by position; `model.propensity` has them by node. Without correction, only nodes without ties differ.
weight_effect : float
    The rise in the log-odds that a community made a tie, for each standard deviation of weight; 0 if unused.
n_unsupported : int
    How many communities were kept only to reach the k that was asked for.
member_nodes, member_columns, member_strengths : numpy.ndarray
    For each fitted membership: the node's position, the fit's own number for the group, and the strength.""",
}


def with_shared_parameters(function: Function, shared: Mapping[str, str] = _SHARED) -> Function:
    """Replace each line such as `$seed $workers` in the docstring by those parameters' descriptions."""

    def described(line: re.Match[str]) -> str:
        return textwrap.indent("\n".join(shared[name[1:]] for name in line[2].split()), line[1])

    function.__doc__ = re.sub(r"(?m)^( *)(\$\w+(?: \$\w+)*)$", described, function.__doc__ or "")
    return function
