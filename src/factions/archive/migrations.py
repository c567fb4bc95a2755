"""From the manifest of each released format to that of the next. The names here are frozen history."""

import re
from collections.abc import Callable
from typing import Any

_TAGS_OF_FORMAT_2 = {"Graph": "graph", "Origin": "origin", "Prior": "prior", "Unobserved": "unobserved"}
# Of format 2's sentences, those that tell of a change to the data, less their advice and their lists of nodes.
_CHANGE = re.compile(
    r"(Added|Dropped|Flattened|Gave|Kept|Left out|Merged|Set time|Every tie|Read [\d,]+ )"
    r"|.*(mirrored the other|set direction aside|read as undirected)"
)
_ADVICE = re.compile(r"(?<=lacks): .*|(?<=name): .*|[;.] [^;.]*(\w=|--\w).*| \([^()]*(\w=|--\w)[^()]*\)")


def _retagged(data: Any) -> Any:
    if isinstance(data, list):
        return [_retagged(entry) if isinstance(entry, list | dict) else entry for entry in data]
    if isinstance(data, dict):
        return {_TAGS_OF_FORMAT_2.get(key, key): _retagged(entry) for key, entry in data.items()}
    return data


def _with_findings(origin: dict[str, Any]) -> None:
    """Format 2 kept what was read as sentences. They are quoted, each with the change that it tells of."""
    sentences, findings = origin.pop("notes")["tuple"], []
    for sentence in sentences:
        change = _ADVICE.sub("", sentence).rstrip(".")
        facts = [["text", sentence], *([["change", change]] if _CHANGE.match(change) else [])]
        findings.append({"note": {"kind": "quoted", "facts": {"dict": facts}}})
    example = None if origin["path"] else re.fullmatch(r"the (\w+) example", origin["name"])
    origin["findings"], origin["example"] = {"tuple": findings}, example and example[1]
    origin["has_roster"] = any(sentence.startswith("Roster ") for sentence in sentences)


def _from_format_2(result: Any) -> Any:
    """It stored classes and fields by name, and kept facts about the fit among its settings."""
    (record,) = _retagged(result).values()
    _with_findings(record["graph"]["graph"]["origin"]["origin"])
    settings = dict(record.pop("settings")["dict"])
    moved = {"method": "method", "seed": "seed", "fitted_k": "guided_k", "cut": "recut"}
    record |= {key: settings.pop(name) for name, key in moved.items() if name in settings}
    if "removed_edges" in record:  # paths followed any arcs
        settings["directed"] = record["graph"]["graph"]["directed"]
    if record["method"] in ("mmsb", "agm", "bigclam"):
        settings["degree_corrected"] = False  # it had no other form, so only this repeats the fit
    if record["method"] == "sbm":  # the model that it had, which the defaults no longer give
        record["maximum_likelihood"] = True
        settings |= {"layered": False, "reciprocity": False, "activity": False}
        settings |= {"degree_law": "histogram"} if settings["degree_corrected"] is not False else {}
    columns = [name for name, _ in record["tried"]["frame"]] if "tried" in record else []
    if "score" in columns or "held_out" in columns:
        by_default = "evidence" if "score" in columns else "guarded"
        record["chosen_by"] = by_default if settings["criterion"] == "auto" else settings["criterion"]
    return {"result": record | {"options": {"dict": [list(entry) for entry in settings.items()]}}}


STEPS: dict[int, Callable[[Any], Any]] = {2: _from_format_2}  # by the format that each one reads
FORMAT = max(STEPS) + 1


def migrated(result: Any, format: int) -> Any:
    for step in range(format, FORMAT):
        result = STEPS[step](result)
    return result
