"""Write a page for each public name and each subcommand into docs/generated, which is not committed."""

import functools
import inspect
import re
import textwrap
from pathlib import Path

import click

import factions as fx
from factions.cli import main
from factions.cli.help import SUBCOMMANDS, example, option_sections

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (fx, fx.models)
    for name in sorted(module.__all__, key=str.lower)
    if not inspect.ismodule(getattr(module, name))
}
CLASSES = {value: name for name, value in PUBLIC.items() if inspect.isclass(value)}


def heading(title, line="="):
    return f"{title}\n{line * len(title)}"


def escaped(text):
    return re.sub(r"([\\*`|_])", r"\\\1", text)


def as_typed(name):
    return name.replace("factions", "fx", 1)


def listing(rows):
    """A table of pages with a line on each, which also puts them in the sidebar."""
    table = "\n".join(f"   * - :doc:`{page}`\n     - {summary}" for page, summary in rows.items())
    pages = "\n".join(f"   {page}" for page in rows)
    return f".. list-table::\n\n{table}\n\n.. toctree::\n   :hidden:\n\n{pages}"


def members(cls):
    """Its methods and properties, by the most general public class that has each in the same form."""
    found = {base: [] for base in cls.__mro__ if base in CLASSES}
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        is_property = isinstance(member, property | functools.cached_property)
        if name[0] != "_" and (is_property or inspect.isroutine(member)) and not hasattr(Exception, name):
            home = [base for base in found if inspect.getattr_static(base, name, None) is member][-1]
            found[home].append((name, "autoproperty" if is_property else "automethod"))
    return found


def name_page(name, value):
    module, _, own = name.rpartition(".")
    yield heading(as_typed(name))
    yield f".. currentmodule:: {module}"
    if not inspect.isclass(value):
        yield f".. autofunction:: {own}"
        return
    yield f".. autoclass:: {own}{'()' if is_returned(value) else ''}"
    by_class = members(value)
    documented = by_class.pop(value)
    for base, inherited in by_class.items():
        if links := ", ".join(f"`~{CLASSES[base]}.{member}`" for member, _ in inherited):
            yield f"   From `~{CLASSES[base]}`: {links}."
    yield from (f"   .. {directive}:: {member}" for member, directive in documented)


def is_returned(cls):
    """Such a class is got from a function, so the arguments that make one would only distract."""
    return not issubclass(cls, fx.Prior | fx.Unobserved) and not cls.__module__.startswith("factions.models")


def section_of(name, value):
    if name.startswith("factions.models."):
        return "Models"
    if not inspect.isclass(value):
        return "Functions"
    if value in (fx.Graph, fx.Prior, fx.Unobserved, fx.InputError):
        return "Input"
    return "Results" if issubclass(value, fx.Result) else "Answers to questions"


def python_page():
    yield heading("Python API")
    yield "Every public name, after ``import factions as fx``. The same text is in ``help(fx.sbm)``."
    sections = {title: {} for title in ("Functions", "Input", "Results", "Answers to questions", "Models")}
    for name, value in PUBLIC.items():
        sections[section_of(name, value)][name] = inspect.getdoc(value).split("\n")[0]
    for title, rows in sections.items():
        yield heading(title, "-")
        if title == "Models":
            yield ".. automodule:: factions.models"
        yield listing(rows)


def command_page(command, path, parent):
    context = click.Context(command, parent, path[-1])
    lines = "-~"[len(path) - 1 :]
    yield heading(" ".join(["factions", *path]), "=-"[len(path) - 1])
    yield escaped(inspect.cleandoc(command.help))
    usage = " ".join(["factions", *path, *command.collect_usage_pieces(context)])
    yield f".. code-block:: text\n\n   {usage}"
    yield "For example:\n\n.. code-block:: sh\n\n" + textwrap.indent("\n".join(example(path)), "   ")
    if isinstance(command, click.Group):
        for name, below in command.commands.items():
            yield from command_page(below, [*path, name], context)
        return
    for title, rows in option_sections(context).items():
        if rows:
            yield heading(title, lines[0])
            yield from (f"``{option}``\n   {escaped(meaning)}" for option, meaning in rows)


def commands_page():
    yield heading("Command line")
    yield "Every subcommand. ``factions sbm --help`` prints the same text."
    for title, names in SUBCOMMANDS.items():
        yield heading(title, "-")
        yield listing({name: escaped(main.commands[name].help.split("\n")[0]) for name in names})


def write_pages(app):
    root = click.Context(main, **main.context_settings)
    pages = {"python": python_page(), "commands": commands_page()}
    pages |= {name: name_page(name, value) for name, value in PUBLIC.items()}
    pages |= {name: command_page(command, [name], root) for name, command in main.commands.items()}
    folder = Path(app.srcdir, "generated")
    folder.mkdir(exist_ok=True)
    for old in folder.glob("*.rst"):
        if old.stem not in pages:
            old.unlink()
    for name, parts in pages.items():
        (folder / f"{name}.rst").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def setup(app):
    app.connect("builder-inited", write_pages)
    return {"parallel_read_safe": True}
