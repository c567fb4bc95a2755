"""The Python call and the shell command that would give an assessment or a comparison again."""

from pathlib import Path
from typing import Any

from factions.archive.calls import not_default
from factions.archive.provenance import reading_options
from factions.evaluate.assessing import Assessment, Ranking, assess
from factions.evaluate.comparing import Comparison, compare
from factions.evaluate.tracking.result import Tracking


def _assessments(answer: Any) -> tuple[Assessment, ...]:
    if isinstance(answer, Ranking):
        return answer.assessments
    return (answer,) if isinstance(answer, Assessment) else ()


def _bare(source: str | Path) -> str:
    return source.name if isinstance(source, Path) else source


def ask_again(answer: Assessment | Ranking | Comparison) -> tuple[str, str]:
    """Like `reproduce`, to run beside the input. Comments say what must be supplied."""
    first = answer[0] if isinstance(answer, Ranking) else answer
    question: Any = compare if isinstance(answer, Comparison) else assess
    call = reading_options(first._graph)
    if tested := [entry._variable for entry in _assessments(answer)]:
        names = [_bare(source) for variable in tested for source in variable.sources]
        if len(names) < len(tested):
            call.python.append("groups")
            call.shell += ["--groups", "GROUPS"]
            call.python_notes.append("Supply groups: the labels that were tested.")
            call.shell_notes.append(
                "Supply GROUPS: a file of node and group. Repeat --groups for each grouping."
            )
        else:
            call.python.append(repr(names if isinstance(answer, Ranking) else names[0]))
            call.shell += [word for name in names for word in ("--groups", name)]
    if isinstance(first, Assessment) and first.given:
        if names := [_bare(source) for source in first._setting.given[0].sources]:
            call.python.append(f"given={names!r}")
            call.shell += [word for name in names for word in ("--given", name)]
        else:
            call.supply("given")
    for name, value in not_default(question, first._settings).items():
        call.add(name, value)
    if first._graph.unobserved:
        for notes in call.python_notes, call.shell_notes:
            notes.append("Some pairs were unobserved. Check that the network is read with the same ones.")
    return call.written(question.__name__)


def track_again(tracking: Tracking) -> tuple[str, str]:
    call = reading_options(tracking.graph)
    for name, value, default in (("k", tracking._k_asked, "auto"), ("seed", tracking.seed, 0)):
        if value != default:
            call.add(name, value)
    return call.written("track")
