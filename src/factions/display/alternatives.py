"""Alternative text: what one figure shows, from its own data, for a reader who cannot see it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from factions.base.words import counted, listed, percent, series, shown
from factions.display.drawing import fits, panels
from factions.display.drawing.alluvial import alluvial_in_words
from factions.display.drawing.answers import MODEL_TITLES
from factions.display.drawing.groups import Groups, groups_of, negative_ties
from factions.display.drawing.layers import layer_blocks
from factions.display.drawing.matrices import Blocks, block_values, matrix_shape, short
from factions.display.drawing.network import is_drawn_as_groups
from factions.evaluate.assessing import Assessment, Ranking
from factions.evaluate.checking import FitCheck, in_words
from factions.evaluate.comparing import Comparison
from factions.evaluate.refitting import Stability
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.methods.girvan_newman.explanation import Explanation

_MOST_LISTED = 5  # so that it stays a sentence or two when read aloud
_MOSTLY = 0.9


def _ties(graph: Graph) -> str:
    n_negative = int(negative_ties(graph).sum())
    return counted(graph.n_edges, "tie") + f" ({n_negative:,} negative)" * (n_negative > 0)


def _sizes(groups: Groups) -> str:
    sizes = [f"{size:,}" for size in groups.sizes]
    each = series(sizes) if groups.k <= _MOST_LISTED else f"{groups.sizes.min():,} to {groups.sizes.max():,}"
    return f"{counted(groups.k, 'group')} of {each} nodes"


def _inside(groups: Groups, graph: Graph) -> float:
    """The share of this graph's ties whose ends have the same strongest group."""
    one, other = groups.strongest[graph.sources], groups.strongest[graph.targets]
    return float(((one == other) & (one >= 0)).sum() / max(graph.n_edges, 1))


def _pattern(groups: Groups) -> str:
    graph = groups.graph
    if not graph.n_edges:
        return ""
    if groups.k > 1 and (inside := _inside(groups, graph)):
        main = " main" * bool(len(groups.members.node) > (groups.strongest >= 0).sum())
        return f" It has {_sizes(groups)}, and {percent(inside)} of ties join nodes of the same{main} group."
    if groups.k > 1:
        return f" It has {_sizes(groups)}, and no tie lies within a group."
    hub = int(graph.degrees.argmax())
    return f" No node has more ties than {shown(graph.ids[hub])}, with {graph.degrees[hub]:,}."


def _network(subject: Any) -> str:
    groups = groups_of(subject)
    as_discs = ", drawn as a disc for each group" * is_drawn_as_groups(subject)
    size = f"{counted(groups.graph.n_nodes, 'node')} and {_ties(groups.graph)}"
    return f"A network of {size}{as_discs}.{_pattern(groups)}"


def _two_sides(graph: Graph) -> list[str]:
    return [
        f"{size:,} of '{shown(name)}'"
        for size, name in zip(matrix_shape(graph), graph.side_names, strict=True)
    ]


def _sides(subject: Any) -> str:
    groups = groups_of(subject)
    return f"Two columns of nodes, {series(_two_sides(groups.graph))}, with {_ties(groups.graph)}.{_pattern(groups)}"


def _matrix(subject: Any) -> str:
    graph = (groups := groups_of(subject)).graph
    nodes = counted(graph.n_nodes, "node") if graph.side_of is None else " by ".join(_two_sides(graph))
    return f"A matrix of {nodes}, with {_ties(graph)}.{_pattern(groups)}"


def _panels(split: panels.Split, subject: Any) -> str:
    groups = groups_of(subject)
    ties, note = split(groups.graph)
    parts = [
        f"{shown(title)}, {counted(own.n_edges, 'tie')}"
        + f", {percent(_inside(groups, own))} within groups" * (groups.k > 1 and own.n_edges > 0)
        for title, own in ties.items()
    ]
    return (
        f"The same {groups.graph.n_nodes:,} nodes in {len(ties)} panels: {'; '.join(parts)}. {note}".strip()
    )


def _extremes(blocks: Blocks, groups: Groups, are_both: bool = True) -> str:
    values = blocks.drawn
    if np.isnan(values).all():
        return "has no value"

    def cell(flat: Any) -> str:
        row, column = divmod(int(flat), values.shape[1])
        one, other = (shown(groups.names[at]) for at in (blocks.rows[row], blocks.columns[column]))
        ends = (
            f"from group {one} to {other}" if groups.graph.directed else f"between groups {one} and {other}"
        )
        return f"{f'within group {one}' if one == other else ends} ({short(values[row, column])})"

    if np.nanmin(values) == np.nanmax(values):
        return f"is {short(np.nanmax(values))} wherever there are ties"
    return f"is highest {cell(np.nanargmax(values))}" + f" and lowest {cell(np.nanargmin(values))}" * are_both


def _blocks(subject: Any) -> str:
    groups, blocks = groups_of(subject), block_values(subject)
    n_blank = int(np.isnan(blocks.drawn).sum())
    blank = f", with {counted(n_blank, 'blank cell')}" * (n_blank > 0)
    size = f"{len(blocks.rows):,} by {len(blocks.columns):,}"
    return f"A grid of {size} groups{blank}. {blocks.title} {_extremes(blocks, groups)}."


def _layers(result: Result) -> str:
    groups, layers = groups_of(result), layer_blocks(result)
    parts = [
        f"For {shown(name)}, {blocks.title.lower()} {_extremes(blocks, groups, are_both=False)}."
        for name, blocks in layers.items()
    ]
    return " ".join(
        [f"{counted(len(layers), 'grid')} of {counted(groups.k, 'group')}.", *parts[:_MOST_LISTED]]
    )


def _memberships(form: str, result: Result) -> str:
    groups = groups_of(result)
    node, group, value = groups.shares
    opening = f"{counted(groups.graph.n_nodes, 'node')} as {form}, in {_sizes(groups)}."
    if result._membership_is in ("whole", "strength"):
        return f"{opening} Nodes in several: {(np.bincount(groups.members.node) > 1).sum():,}."
    own = np.flatnonzero(group == groups.strongest[node])
    least, word = (
        own[value[own].argmin()],
        "a chance" if result._membership_is == "probability" else "a share",
    )
    text = f"{opening} For {(value[own] >= _MOSTLY).sum():,}, one group has {word} of {_MOSTLY:.0%} or more"
    if value[least] >= _MOSTLY:
        return f"{text}."
    ends = " to ".join(percent(end[least]) for end in groups.intervals or ())
    return (
        f"{text}; the most divided is {shown(groups.graph.ids[node[least]])}, with {percent(value[least])} for "
        f"group {shown(groups.names[group[least]])}{f' (90% interval: {ends})' * bool(ends)}."
    )


def _dendrogram(result: Result) -> str:
    tree = result._dendrogram
    assert tree is not None
    return (
        f"A tree of {counted(result.graph.n_nodes, 'node')}, cut into {_sizes(groups_of(result))}, "
        f"where modularity is {tree.modularity_at(result.k):.3f}."
    )


def _hierarchy(result: Result) -> str:
    counts = sorted({result.k, *(int(labels.max()) + 1 for labels in result._levels)})
    return (
        f"{counted(len(counts), 'level')} of {series([f'{count:,}' for count in counts])} groups, over a matrix of "
        f"the ties. The reported level has {_sizes(groups_of(result))}."
    )


def _explanation(steps: Explanation) -> str:
    levels, credits = steps.levels, steps.edge_credits
    reach = f"{counted(int((levels > 0).sum()), 'node')} in {counted(int(levels.max()), 'hop')}"
    text = f"From {shown(steps.root)}, the search reaches {reach}."
    if not len(credits):
        return text
    parent, child = map(shown, credits.index[credits.argmax()])
    return f"{text} The edge from {parent} to {child} has most credit, {credits.max():,.4g}."


def _selection(result: Any) -> str:
    tried, names = result.tried["k"], [fits.CRITERIA[name] for name in fits.criteria(result)]
    span = f"{tried.min():,} to {counted(tried.max(), 'group')}"
    return f"{series(names)}, for {span}. The chosen number is {result._n_columns:,}."


def _convergence(result: Any) -> str:
    trace, ending = result.objective_trace, "converged" if result.converged else "was still improving"
    span = f" from {trace[0]:,.1f} to {trace[-1]:,.1f}" if len(trace) else ""
    return f"The objective goes{span} in {counted(len(trace), 'round')}, and the search {ending}."


def _stability(stability: Stability) -> str:
    table, runs = stability.communities, stability.runs["agreement"]
    text = f"{counted(len(runs), 'refit')} agree with the result by {short(runs.min())} to {short(runs.max())}, of 1."
    if not len(table):
        return text
    least = table["agreement"].argmin()
    return (
        f"{text} The least stable community is {shown(table['community'].iloc[least])}, "
        f"with an overlap of {short(table['agreement'].iloc[least])}."
    )


def _fit(check: FitCheck) -> str:
    table = check.table
    misses = [
        f"{in_words(row['statistic'])} (real {row['real']:.3g}, drawn {row['low']:.3g} to {row['high']:.3g})"
        for row in table[table["fails"]].to_dict("records")
    ]
    return (
        f"{counted(len(table), 'feature')} of the real network against {counted(check.n_draws, 'network')} drawn "
        f"from the model, which misses {series(misses or ['none'])}."
    )


def _null(assessment: Assessment) -> str:
    null, score = assessment._shuffled, assessment._outcome.test.score
    return (
        f"'{shown(assessment.name)}' scores {score:,.1f}, against {null.min():,.1f} to {null.max():,.1f} "
        f"for {counted(len(null), 'shuffle')} (p = {assessment.p_value:.2g})."
    )


def _differences(assessment: Assessment) -> str:
    return " ".join(["Ties by the difference between their ends.", *assessment._effect_lines()])


def _ranking(ranking: Ranking) -> str:
    names = [entry.name for entry in ranking.assessments if entry.explains]
    verdict = f"Those that explain the ties: {listed(names)}." if names else "None explains the ties."
    return f"A bar for each of {counted(len(ranking), 'attribute')}. {verdict}"


def _comparison(comparison: Comparison) -> str:
    models = [MODEL_TITLES[model] for model in comparison.table["model"]]
    level = [MODEL_TITLES[model] for model in comparison.leaders]
    lead = f"{series(level)} cannot be told apart" if len(level) > 1 else f"{level[0]} is clearly best"
    return f"Models by how well they predict hidden pairs, best first: {', '.join(models)}. {lead}."


_BY_KIND: dict[str, Callable[[Any], str]] = {
    "network": _network,
    "sides": _sides,
    **{kind: partial(_panels, split) for kind, split in panels.SPLITS.items()},
    "matrix": _matrix,
    "blocks": _blocks,
    "layers": _layers,
    "membership": partial(_memberships, "bars"),
    "triangle": partial(_memberships, "dots in a triangle"),
    "dendrogram": _dendrogram,
    "hierarchy": _hierarchy,
    "explanation": _explanation,
    "selection": _selection,
    "convergence": _convergence,
    "stability": _stability,
    "fit": _fit,
    "null": _null,
    "differences": _differences,
    "ranking": _ranking,
    "comparison": _comparison,
    "alluvial": alluvial_in_words,
}


def what_it_shows(subject: Any, kind: str) -> str | None:
    return _BY_KIND[kind](subject) if kind in _BY_KIND else None
