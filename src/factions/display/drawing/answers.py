"""The answers to questions: stability, fit checks, assessments and comparisons."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from factions.base.words import counted
from factions.display.drawing import style
from factions.display.palette import NO_GROUP, group_colours
from factions.evaluate.assessing import Assessment, NumberAssessment, Ranking
from factions.evaluate.checking import FitCheck, in_words
from factions.evaluate.common import MODELS
from factions.evaluate.comparing import BASELINE, Comparison
from factions.evaluate.refitting import Stability

MOST_ROWS = 30
MODEL_TITLES = {name: options.short_title for name, options in MODELS.items()} | {BASELINE: "No groups"}
_REAL: dict[str, dict[str, Any]] = {
    "real": {"marker": "o", "ls": "", "color": style.INK, "ms": 7, "mew": 0},
    "real, off but passes": {"marker": "o", "ls": "", "color": style.INK, "ms": 6, "mew": 1, "mfc": "white"},
    "real, fails": {"marker": "X", "ls": "", "color": style.ACCENT, "ms": 7, "mew": 0},
}
_MOST_LINES = 6
_STANDINGS = {"explains the ties": style.INK, "adds to the rest": style.ACCENT, "does not": NO_GROUP}
_RUNS = {"restart": "Other\nseeds", "resample": "Edges\ndropped"}


def _name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names, **style.plain(8))
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(names) - 0.4, -0.6)


def draw_stability(ax: Axes, stability: Stability) -> None:
    groups, runs = style.panel(ax, 0, 0, 0.6, 1), style.panel(ax, 0.73, 0, 0.27, 1)
    table = stability.communities
    colours = group_colours(stability._numbers)
    if len(table) <= MOST_ROWS:
        groups.bar(range(len(table)), table["agreement"], 0.75, color=colours)
        style.tidy(groups, "Community", "Overlap with its match in refits")
        places, room = np.arange(len(table), dtype=float), 0.52 * style.size_in_points(ax)[0]
        style.name_ticks(groups, "x", places, table["community"].tolist(), len(table), room)
    else:
        groups.scatter(table["size"], table["agreement"], s=14, c=colours, lw=0, alpha=0.8)
        style.tidy(groups, "Nodes in the community", "Overlap with its match in refits")
        style.log_counts(groups)
    groups.set_ylim(0, 1.03)
    kinds = stability.runs.groupby("kind")["agreement"]
    for place, (_, values) in enumerate(kinds):
        across = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
        runs.plot(place + across, values, "o", color=style.MUTED, ms=3.5, mew=0)
        runs.hlines(values.mean(), place - 0.35, place + 0.35, color=style.ACCENT, lw=1.2)
    style.tidy(runs, y="Agreement of each refit")
    runs.set_xticks(range(len(kinds)), [_RUNS[kind] for kind, _ in kinds])
    runs.set(xlim=(-0.6, len(kinds) - 0.4), ylim=(min(stability.runs["agreement"].min() - 0.03, 0), 1.03))
    if stability.only_crumbs:
        groups.set_title("One large group and a few fragments: unstable", **style.plain(8, style.ACCENT))


def draw_fit_check(ax: Axes, check: FitCheck) -> None:
    rows = check.table.to_dict("records")
    step, used = 0.9 / len(rows), set()
    for place, row in enumerate(rows):
        part = style.panel(ax, 0, 0.9 - step * (place + 0.55), 1, 0.5 * step)
        colour = style.ACCENT if row["fails"] else style.INK
        part.barh(0, row["high"] - row["low"], 0.7, row["low"], color=NO_GROUP)
        part.vlines(row["drawn"], -0.35, 0.35, color=style.MUTED, lw=1.2)
        verdict = (
            "real, fails"
            if row["fails"]
            else "real"
            if row["low"] <= row["real"] <= row["high"]
            else "real, off but passes"
        )
        used.add(verdict)
        part.plot(row["real"], 0, clip_on=False, gid=row["statistic"], **_REAL[verdict])
        style.tidy(part, spines=["bottom"])
        words = in_words(row["statistic"])
        _name_rows(part, [style.label(words[0].upper() + words[1:], 32)])
        part.get_yticklabels()[0].set_color(colour)
        part.use_sticky_edges = False
        part.margins(x=0.1)
        style.readable_numbers(part.xaxis)
    marks = {verdict: Line2D([], [], **look) for verdict, look in _REAL.items() if verdict in used}
    texts = [f"95% of {check.n_draws:,} draws", *marks]
    style.key(
        ax, [Patch(color=NO_GROUP), *marks.values()], texts, loc="upper center", ncols=4, borderaxespad=0
    )


def _score_title(is_evidence: bool) -> str:
    return (
        "Evidence against no groups (nats)"
        if is_evidence
        else "Strength of the pattern (standard deviations)"
    )


def draw_null(ax: Axes, assessment: Assessment) -> None:
    null, observed = assessment._shuffled, assessment._outcome.test.score
    low, high = min(null.min(), observed) - 0.5, max(null.max(), observed) + 0.5
    ax.hist(null, np.linspace(low, high, 61).tolist(), color="#9a9a9a")
    line = ax.axvline(observed, color=style.ACCENT, lw=1.8)
    style.tidy(ax, _score_title(assessment._is_scored_by_evidence), "Shuffles")
    style.whole_numbers(ax.yaxis)
    style.readable_numbers(ax.xaxis)
    texts = [
        f"{counted(len(null), 'shuffle')} of the {'values' if assessment._variable.is_number else 'labels'}",
        f"{style.label(assessment.name)} (p = {assessment.p_value:.2g})",
    ]
    style.key(ax, [Patch(color="#9a9a9a"), line], texts, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _note_rows(ax: Axes, notes: list[str]) -> None:
    for row, note in enumerate(notes):
        ax.text(1.02, row, note, transform=ax.get_yaxis_transform(), va="center", **style.plain())


def draw_differences(ax: Axes, assessment: NumberAssessment) -> None:
    table = assessment.differences
    sorts = table.groupby([name for name in ("layer", "ties") if name in table], sort=False)
    colours = group_colours(np.arange(sorts.ngroups)) if sorts.ngroups > 1 else [style.INK]
    lines, names = [], []
    for (sort, rows), colour in zip(sorts, colours[:_MOST_LINES], strict=False):
        middles = (rows["from"] + rows["to"]) / 2
        ax.hlines(rows["ratio"], rows["from"], rows["to"], color=colour, lw=0.8, alpha=0.5)
        lines += ax.plot(middles, rows["ratio"], "o-", color=colour, lw=1.4, ms=4, clip_on=False)
        names.append(style.label(", ".join(map(str, sort)) + " ties"))
    lines.append(ax.axhline(1, color=style.MUTED, lw=0.8, ls="--"))
    style.tidy(ax, f"Difference in {style.label(assessment.name)}", "Ties, for each that chance gives")
    ax.set(xlim=(0, None), ylim=(0, None))
    style.readable_numbers(ax.xaxis)
    style.key(ax, lines, [*names, "chance"], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)


def _standing(entry: Assessment) -> tuple[str, str]:
    """In a ranking: its key in `_STANDINGS`, and its note."""
    beyond = entry._beyond_rest
    if entry.separates_degrees or not entry.testable:
        return "does not", "only degrees" if entry.separates_degrees else "no test"
    note = f"p = {entry.p_corrected:.2g}"
    if beyond is None or beyond.given == entry.given or not beyond.testable:
        return "explains the ties" if entry.explains else "does not", note
    standing = (
        "adds to the rest" if beyond.explains else "explains the ties" if entry.explains else "does not"
    )
    return standing, f"{note}; beyond the rest, {beyond.p_corrected:.2g}"


def _lead_over_shuffles(entry: Assessment) -> float:
    """The one scale on which categories and numbers can be compared, and on which chance is 0."""
    if not entry.testable or not (spread := entry._shuffled.std()):
        return 0.0
    return float((entry._outcome.test.score - entry._shuffled.mean()) / spread)


def draw_ranking(ax: Axes, ranking: Ranking) -> None:
    shown = sorted(ranking.assessments, key=_lead_over_shuffles, reverse=True)[:MOST_ROWS]
    standings, notes = zip(*map(_standing, shown), strict=True)
    lengths = list(map(_lead_over_shuffles, shown))
    ax.barh(range(len(shown)), lengths, 0.6, color=[_STANDINGS[standing] for standing in standings])
    ax.axvline(0, color=style.MUTED, lw=0.7)
    first = f"; the best {MOST_ROWS} of {len(ranking):,}" * (len(ranking) > MOST_ROWS)
    style.tidy(ax, f"Lead over its shuffles (standard deviations){first}", spines=["bottom"])
    style.readable_numbers(ax.xaxis)
    _name_rows(ax, [style.label(entry.name) for entry in shown])
    _note_rows(ax, list(notes))
    patches = [Patch(color=colour) for colour in _STANDINGS.values()]
    style.key(ax, patches, list(_STANDINGS), loc="lower left", bbox_to_anchor=(0, 1), ncols=3)


def draw_comparison(ax: Axes, comparison: Comparison) -> None:
    rows: list[dict[str, Any]] = comparison.table.to_dict("records")
    for place, row in enumerate(rows):
        colour = style.INK if row["model"] in comparison.leaders else "#9a9a9a"
        ax.errorbar(-row["gap"], place, xerr=2 * row["gap_error"], fmt="o", color=colour, lw=1.3, ms=6)
    ax.axvline(0, color=style.MUTED, lw=0.7, ls="--")
    style.tidy(ax, "Held-out log-likelihood against the best (nats), ± 2 errors", spines=["bottom"])
    style.readable_numbers(ax.xaxis)
    _name_rows(ax, [MODEL_TITLES[row["model"]] for row in rows])
    _note_rows(
        ax,
        [
            f"AUC {style.short_of_one(row['auc'], '.2f')}"
            + f", k = {row['k']:,}" * (row["model"] != BASELINE)
            for row in rows
        ],
    )
