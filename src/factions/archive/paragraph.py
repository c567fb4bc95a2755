"""How a result came about, as a paragraph for a paper. It cites a work only where that work was used."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from factions.archive.references import REFERENCES
from factions.archive.reproducing import example_name, reproduce
from factions.base.words import counted, listed, shown
from factions.fitting.prior import Prior
from factions.fitting.result import Result
from factions.graph.graph import Graph

__all__ = ["methods", "reproduce"]

# Of a graph's notes, those that tell of a change to the data, less their advice and their lists of nodes.
_CHANGE = re.compile(
    r"(Added|Dropped|Flattened|Gave|Kept|Left out|Merged|Set time|Every tie|Read [\d,]+ )"
    r"|.*(mirrored the other|set direction aside|read as undirected)"
)
_ADVICE = re.compile(r"(?<=lacks): .*|(?<=name): .*|[;.] [^;.]*(\w=|--\w).*| \([^()]*(\w=|--\w)[^()]*\)")
_BIC = "the Bayesian information criterion (Schwarz 1978)"
_HELD_OUT = "the likelihood of held-out pairs of nodes"
_FAMILIES = {
    "bernoulli": "ties as present or absent",
    "poisson": "weights as Poisson counts",
    "normal": "the presence of a tie apart from its normally distributed weight",
    "lognormal": "the presence of a tie apart from its log-normally distributed weight",
}


def _series(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _data(graph: Graph) -> Iterator[str]:
    origin = graph.origin
    kind = f"{'a directed' if graph.directed else 'an undirected'}, {'' if graph.weighted else 'un'}weighted"
    isolated = int((graph.degrees == 0).sum())
    nodes = counted(graph.n_nodes, "node") + (f" ({isolated:,} isolated)" if isolated else "")
    source = f", read from {shown(origin.name, 200)}" if origin.path or origin.checksum else ""
    if name := example_name(graph):
        source = f", the software's {name} example"
    checksum = f" (SHA-256 {origin.checksum})" if origin.checksum else ""
    yield f"We analysed {kind} network of {nodes} and {counted(graph.n_edges, 'edge')}{source}{checksum}."
    changes = [_ADVICE.sub("", note).rstrip(".") for note in origin.notes]
    if changes := [change[0].lower() + change[1:] for change in changes if _CHANGE.match(change)]:
        yield f"It was prepared as follows: {'; '.join(changes)}."


def _within(k: Any) -> str:
    if not isinstance(k, range):
        return ""
    return f" from {min(k)} to {max(k)}" + (f" in steps of {abs(k.step)}" if abs(k.step) > 1 else "")


def _fixed(k: Any) -> int | None:
    return k if isinstance(k, int) else k[0] if isinstance(k, range) and len(k) == 1 else None


def _where_cut(result: Any) -> str:
    settings = result.settings
    k, is_recut = settings.get("cut", settings["k"]), "cut" in settings
    if _fixed(k) == result.k:
        return "The number of communities was specified, not estimated."
    if not result.graph.n_edges:
        return "Without edges, each node is a community."
    stopped = len(result.removed_edges) == settings["max_removals"]
    if stopped and not is_recut and not (isinstance(k, range) and result.k in k):
        return f"Removal stopped at a set limit of {counted(settings['max_removals'], 'edge')}."
    if k == "auto" and not is_recut and settings["threshold"] is not None:
        return f"Removal stopped once no edge scored {settings['threshold']:g} or more."
    if k == "auto" and not is_recut and settings["max_removals"] is not None:
        return "Removal went on until no edge was left."
    tree = result._dendrogram
    among = _within(k) or _within(range(tree.fewest, tree.most + 1)) * (tree.most < result.graph.n_nodes)
    among = among and f" among those reached with{among} communities"
    return f"We took the cut of highest modularity{among}."


def _girvan_newman(result: Any) -> Iterator[str]:
    settings, graph = result.settings, result.graph
    how = "recomputed after each removal" if settings["recompute"] else "computed once (Leskovec et al. 2014)"
    yield (
        "Communities were found with the Girvan-Newman method (Girvan & Newman 2002), removing edges in "
        f"falling order of betweenness (Brandes 2001), which was {how}."
    )
    length = "their number of edges" if settings["length"] is None else f"'{shown(settings['length'])}'"
    yield f"Paths were measured by {length}."
    if result._strengths is not None:
        yield "Weights were taken as strengths: each edge's betweenness was divided by its weight (Newman 2004)."
    if graph.directed:
        yield "Paths followed the direction of edges, and communities were the weakly connected components."
    if graph.unobserved:
        yield "The method cannot leave out unobserved pairs, so those without a recorded tie counted as untied."
    yield _where_cut(result)
    cited = "Leicht & Newman 2008" if graph.directed else "Newman & Girvan 2004"
    quality = f", with a modularity ({cited}) of {result.modularity:.3f}" if graph.n_edges else ""
    yield f"This gave {counted(result.k, 'community', 'communities')}{quality}."


def _choice_of_k(result: Any, own_rule: str) -> str:
    settings, prior = result.settings, result.settings.get("prior")
    if (k := _fixed(settings["k"])) is not None:
        return f"The number of groups was fixed at {k:,}."
    if len(result.tried) == 1 and settings["method"] == "mmsb":
        why = "was that of the starting point" if settings["start"] else "had only one admissible value"
        return f"The number of groups {why}."
    if "score" in result.tried:
        evidence = {"sbm": "description length", "mmsb": "the variational bound"}.get(
            settings["method"], _BIC
        )
        own_rule = {"bic": _BIC, "cv": _HELD_OUT}.get(settings["criterion"], evidence)
        if prior is not None and isinstance(prior.k, Mapping):
            own_rule += f", combined with prior weights on the values {listed(sorted(prior.k))}"
    at_top = isinstance(settings["k"], range) and result.k == max(settings["k"]) < result.graph.n_nodes
    edge = "; the choice fell on the largest value allowed" * at_top
    return f"The number of groups was chosen{_within(settings['k'])} by {own_rule}{edge}."


def _is_refitted(result: Any) -> bool:
    return "fitted_k" in result.settings


def _sbm(result: Any) -> Iterator[str]:
    settings = result.settings
    correction = "with degree correction (Karrer & Newman 2011)"
    blocks = "an assortative block matrix (Zhang & Peixoto 2020)"
    yield (
        "We fitted a stochastic block model (Holland et al. 1983) "
        f"{correction if result.degree_corrected else 'without degree correction'} and with "
        f"{blocks if result.structure == 'assortative' else 'a general block matrix'}, modelling "
        f"{_FAMILIES[result.family]}, by minimising the description length (Peixoto 2017)."
    )
    if result.graph.weighted and result.family == "bernoulli":
        yield "Weights were not used."
    yield _choice_of_k(result, "description length")
    choices = {"degree_corrected": "degree correction", "structure": "the form of the block matrix"}
    choices |= {"family": "the model of weights"} if result.family != "bernoulli" else {}
    if chosen := [words for name, words in choices.items() if settings[name] == "auto"]:
        yield f"The software chose {_series(chosen)} from the data."
    if result.k == 1 and min(result.margins.values(), default=0.0) < -0.5:
        yield "Groups with a slightly shorter description were rejected, as they only separated degrees."
    if result.labels_are_most_probable or _is_refitted(result):
        yield "Nodes were assigned to groups by belief propagation (Decelle et al. 2011)."


def _mmsb(result: Any) -> Iterator[str]:
    settings, alpha = result.settings, result.settings["alpha"]
    bound = "the exact bound" if result.exact else "an approximate bound whose cost is linear in the edges"
    yield (
        "We fitted a mixed membership stochastic blockmodel (Airoldi et al. 2008) with "
        f"{'an assortative' if settings['structure'] == 'assortative' else 'a general'} block matrix, "
        f"by variational expectation-maximisation on {bound}."
    )
    values = alpha if isinstance(alpha, tuple) else (alpha,)
    concentration = "estimated" if alpha is None else f"fixed at {', '.join(f'{a:g}' for a in values)}"
    yield f"The Dirichlet parameter was {concentration}, and the sparsity was fixed at {settings['sparsity']:g}."
    if result.graph.weighted:
        yield "Weights were not used."
    both = f"{_BIC}, among values up to the smallest within one standard error of the best on {_HELD_OUT}"
    yield _choice_of_k(result, {"bic": _BIC, "cv": _HELD_OUT}.get(settings["criterion"], both))
    yield (
        "A node counted as a member of its strongest group, and of any in which its membership "
        f"reached {result.threshold:.3g}."
    )


def _affiliation(result: Any) -> Iterator[str]:
    is_graded, graph = result.settings["method"] == "bigclam", result.graph
    model = "the community-affiliation graph model (Yang & Leskovec 2012)"
    start = "" if result.settings["start"] else ", starting from Louvain communities (Blondel et al. 2008)"
    yield (
        f"We fitted {'BigCLAM (Yang & Leskovec 2013)' if is_graded else model} by a local search on the "
        f"likelihood with a penalty for memberships{start}."
    )
    if graph.directed:
        yield "Direction was not used: a tie either way linked a pair."
    if graph.weighted:
        yield (
            "Weights were strengths: a weaker tie counted as part of one."
            if is_graded
            else "Weights were not used."
        )
    rule = "that penalised likelihood"
    if not is_graded and result.settings["k"] == "auto" and result.settings.get("prior") is None:
        rule += ", and capped by the number in a BigCLAM fit (Yang & Leskovec 2013) if that fitted better"
    yield _choice_of_k(result, rule)
    if is_graded and result.k:
        yield f"A node counted as a member where 1 - exp(-F^2), for its strength F, reached {result.threshold:.3g}."


def _firmness(strength: Any) -> str:
    if strength is None:
        return "held fixed"
    return (
        "as beliefs of stated strengths"
        if isinstance(strength, Mapping)
        else f"as beliefs of strength {strength:g}"
    )


def _prior(prior: Prior) -> Iterator[str]:
    parts = []
    if prior.k is not None:
        parts.append("the groups' names" if isinstance(prior.k, list) else "the number of groups")
    if prior.members:
        parts.append(
            f"the memberships of {counted(len(prior.members), 'node')} ({_firmness(prior.strength)})"
        )
    if prior.excluded:
        parts.append(f"groups that were ruled out for {counted(len(prior.excluded), 'node')}")
    if prior.blocks is not None:
        stated = counted(sum(value is not None for value in prior.blocks.values()), "cell")
        parts.append(f"{stated} of the block matrix ({_firmness(prior.block_strength)})")
    if prior.pattern is not None:
        parts.append(f"the pattern of the block matrix ({prior.pattern})")
    if (coupling := prior.role_coupling) is not None:
        how = "a given matrix" if isinstance(coupling, Mapping) else f"fixed at {coupling}"
        parts.append(
            f"a coupling between the roles of a pair ({'estimated' if isinstance(coupling, str) else how})"
        )
    if parts:
        yield f"Prior knowledge was supplied on {_series(parts)}."


def _fit(result: Any) -> Iterator[str]:
    settings = result.settings
    if result.graph.unobserved:
        n_nodes, seen = result.graph.n_nodes, round(result._observed.n_pairs)
        hidden = n_nodes * (n_nodes - 1) // (1 if result.graph.directed else 2) - seen
        yield f"We left {counted(hidden, 'unobserved pair')} out of the likelihood."
        if silent := int((result._observed.receives & ~result._observed.sends).sum()):
            yield (
                f"Ties from {counted(silent, 'non-respondent')} were treated as unknown, not as absent, "
                "and ties to them were kept."
            )
    if settings.get("prior") is not None:
        yield from _prior(settings["prior"])
    if _is_refitted(result):
        yield "The model was first fitted freely, and then refitted under the prior."
    if settings["start"]:
        yield "The search began from groups that we supplied."
    if settings["restarts"] is None:
        yield "The number of restarts was the software's default for a network of this size."
    elif settings["restarts"] == 1:
        yield "One search was run, without restarts."
    else:
        yield f"The best of {settings['restarts']:,} restarts was kept."
    overlap = ""
    if result.k and hasattr(result, "shared"):
        overlap = f", with {counted(len(result.shared), 'node')} in several"
        overlap += f" and {len(result.unassigned):,} in none" if len(result.unassigned) else ""
    outcome = "converged" if result.converged else "did not converge"
    yield f"The fit {outcome}, and gave {counted(result.k, 'group')}{overlap}."


_MODELS: dict[str, Callable[[Any], Iterator[str]]] = {
    "sbm": _sbm,
    "mmsb": _mmsb,
    "agm": _affiliation,
    "bigclam": _affiliation,
}


def methods(result: Result) -> str:
    """One paragraph; then, after a blank line, "References" and a line for each."""
    method, software = result.settings["method"], f"The analysis used factions {result.version}"
    if method == "girvan_newman":  # its seed cannot change its communities
        account = [*_girvan_newman(result), f"{software}; the method is deterministic."]
    else:
        account = [
            *_MODELS[method](result),
            *_fit(result),
            f"{software}, with seed {result.settings['seed']}.",
        ]
    cited = [entry for key, entry in REFERENCES.items() if any(f"({key})" in line for line in account)]
    return "\n".join([" ".join([*_data(result.graph), *account]), "", "References", *cited])
