"""How a fit went: the choice of k, and the climb to the answer."""

from matplotlib.axes import Axes

from factions.display.drawing import style
from factions.fitting.fitted import FittedResult
from factions.fitting.overlapping import OverlappingResult

CRITERIA = {
    "score": "Score for k (nats)",
    "merit": "Nats saved, over a power of the entropy",
    "nats_saved": "Nats saved against one group",
    "description_length": "Description length (nats)",
    "objective": "Objective (nats)",
    "held_out": "Held-out log-likelihood (nats)",
    "bic": "BIC",
}


def is_one_search(result: FittedResult) -> bool:
    """Whether the rows of the selection are stages of one climb, and not rival fits."""
    return "objective" in result.tried


def criteria(result: FittedResult) -> list[str]:
    tried = result.tried
    found = [name for name in CRITERIA if name in tried]
    if "score" in tried:  # it repeats a criterion, unless a prior weighs k
        repeats = tried["held_out"] if result.chosen_by == "cv" and "held_out" in tried else tried["bic"] / 2
        found = found[1:] if (tried["score"] - repeats).abs().max() < 1e-9 else found
    return found[:2]


def draw_selection(ax: Axes, result: FittedResult) -> None:
    tried, names, chosen = result.tried.sort_values("k"), criteria(result), result._n_columns
    parts = [ax] if len(names) == 1 else [style.panel(ax, left, 0, 0.41, 1) for left in (0, 0.59)]
    for part, name in zip(parts, names, strict=True):
        better = "lower" if name == "description_length" else "higher"
        passing = ", as the search passed through it" * is_one_search(result)
        style.tidy(part, f"Number of groups, k{passing}", f"{CRITERIA[name]}\n{better} is better")
        part.plot(tried["k"], tried[name], "o" if passing else "o-", color=style.INK, lw=1.1, ms=3.5)
        if name == "held_out":
            error = tried.get("gap_error", tried["standard_error"])
            part.fill_between(tried["k"], tried[name] - error, tried[name] + error, color=style.FAINT, lw=0)
            if "degree_only" in tried:
                level, look = tried["degree_only"].iloc[0], style.plain(colour=style.MUTED)
                part.plot(tried["k"].iloc[[0, -1]], [level, level], color=style.MUTED, lw=0.9, ls=":")
                part.text(tried["k"].max(), level, "degrees alone", ha="right", va="bottom", **look)
        part.axvline(chosen, color=style.ACCENT, lw=0.8, ls="--")
        part.plot(tried["k"][tried["k"] == chosen], tried[name][tried["k"] == chosen], "o", c=style.ACCENT)
        part.set_title(f"Chosen: k = {chosen:,}", **style.plain(8, style.ACCENT))
        if 0 < 50 * tried["k"].min() < tried["k"].max():
            style.log_counts(part)
        else:
            style.whole_numbers(part.xaxis)
        style.readable_numbers(part.xaxis)
        style.readable_numbers(part.yaxis)


def draw_convergence(ax: Axes, result: OverlappingResult) -> None:
    trace = result.objective_trace
    ax.plot(trace, color=style.INK, lw=1.2, marker="o" if len(trace) <= 40 else "", ms=3.5)
    style.tidy(ax, "Round", "Objective (nats)\nhigher is better")
    if len(trace) and max(trace) - min(trace) < 1:  # or a gain of nothing would fill the axes
        ax.set_ylim(max(trace) - 1.1, max(trace) + 0.1)
    verdict = (
        ("Converged", style.INK) if result.converged else ("Stopped while still improving", style.ACCENT)
    )
    ax.set_title(verdict[0], **style.plain(8, verdict[1]))
    style.whole_numbers(ax.xaxis)
    style.readable_numbers(ax.yaxis)
