"""How a result came about: as a paragraph for a paper, and as the call that would repeat it."""

from collections.abc import Iterable, Mapping
from dataclasses import fields

from factions._version import __version__
from factions.archive.provenance import data_account, reading_options
from factions.fitting.fitted import FittedResult
from factions.fitting.options import shell_name
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.layers import pooling
from factions.methods.registry import method_named


def methods(result: Result) -> str:
    """One paragraph; then, after a blank line, "References" and a line for each work that it cites."""
    is_random = method_named(result.options.method).is_random
    repeat = f", with seed {result.seed}" if is_random else "; the method is deterministic"
    account = [
        *result._pooling(),
        *result._account(),
        f"The analysis used factions {result.version}{repeat}.",
    ]
    return _with_references([*data_account(result.graph), *account], result._references)


def methods_of_test(graph: Graph, test: Iterable[str], references: Mapping[str, str], seed: int) -> str:
    used = f"The analysis used factions {__version__}, with seed {seed}."
    account = [*data_account(graph), *pooling(graph, keeps_layers=True), *test, used]
    return _with_references(account, references)


def _with_references(account: list[str], references: Mapping[str, str]) -> str:
    cited = [entry for key, entry in references.items() if any(f"({key})" in line for line in account)]
    return "\n".join([" ".join(account), "", "References", *sorted(cited)])


def reproduce(result: Result, adjusted: bool = True) -> tuple[str, str]:
    """Python code and a shell command. Unless `adjusted`, they stop at the fit, before any cut or alignment."""
    call, options = reading_options(result.graph), result.options
    changed = {
        entry.name: value
        for entry in fields(options)
        if repr(value := getattr(options, entry.name)) != repr(entry.default)
    }
    shell_names = {entry.name: shell_name(entry) for entry in fields(options)}
    supplied = [name for name in ("start", "prior") if changed.pop(name, None) is not None]
    supplied += ["unobserved"] * (isinstance(result, FittedResult) and bool(result.graph.unobserved))
    for name, attributes in options.attribute_sets.items():
        if attributes.asked is None or "," in "".join(attributes.asked):
            supplied.append(name)
            del changed[name]
        else:
            changed[name] = ",".join(attributes.asked)
    for name, value in (changed | ({"seed": result.seed} if result.seed else {})).items():
        call.add(name, value, shell_names.get(name))
    for name in supplied:
        call.supply(name)
    if adjusted and result.group_names is not None and "prior" not in supplied:
        for notes in (call.python_notes, call.shell_notes):
            notes.append("The communities were then aligned with others, which only orders and names them.")
    python = shell = ""
    for name, value in result._adjustments().items() if adjusted else ():
        python += f".{'with_threshold' if name == 'threshold' else name}({value!r})"
        shell += f" --{name} {result.k if isinstance(value, range) else value}"
    return call.written(options.method, python, shell)
