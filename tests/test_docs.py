"""The examples in docstrings, the README and the manual run as written."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest

import factions as fx
from factions.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = {name: getattr(fx, name) for name in fx.__all__}
PUBLIC |= {f"models.{name}": getattr(fx.models, name) for name in fx.models.__all__}


def docstrings_with_examples():
    """Of the public names and their members, each under the first name that has it."""
    found = {}
    for name, subject in PUBLIC.items():
        members = inspect.getmembers(subject) if inspect.isclass(subject) else []
        for title, holder in [
            (name, subject),
            *((f"{name}.{own}", one) for own, one in members if own[0] != "_"),
        ]:
            if ">>>" in (text := inspect.getdoc(holder) or ""):
                found.setdefault(text, title)
    return [pytest.param(text, id=title) for text, title in found.items()]


def examples_in(page):
    """Each block of Python, and each shell line that calls factions, with its language."""
    text = page.read_text(encoding="utf-8")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            yield language, code
        elif language == "sh":
            yield from ((language, line) for line in re.findall(r"^factions (.*)", code, re.MULTILINE))


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_has_an_example(name):
    assert doctest.DocTestParser().get_examples(PUBLIC[name].__doc__ or "")


@pytest.mark.parametrize("docstring", docstrings_with_examples())
def test_docstring_examples(docstring, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(docstring, {}, "", None, 0))
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples_in(page))], ids=lambda page: page.name
)
@pytest.mark.usefixtures("no_figures", "few_folds")
def test_manual_examples(page, shell, write):
    write(fx.example("lesmis").edges.assign(km=1.5).to_csv(index=False), "ties.csv")
    names = {}
    for language, code in examples_in(page):
        if language == "python":
            exec(code, names)
        else:
            run = shell(*shlex.split(code, comments=True))
            assert run.exit_code == 0, run.stderr


def test_no_example_escapes_under_another_label():
    """Blocks marked console, text or toml are only shown."""
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    labels = set(re.findall(r"^ *```(.*)", text, re.MULTILINE)[::2])
    assert {"python", "sh"} <= labels <= {"python", "sh", "console", "text", "toml"}


def test_the_reference_names_everything_public():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in fx.__all__ if not re.search(rf"fx\.{name}\b", page)] == []
    assert [name for name in main.commands if f"| `{name}` |" not in page] == []
    for name in set(fx.__all__) - {"read", "example", "load"}:
        if inspect.isfunction(function := getattr(fx, name)):
            assert set(inspect.signature(function).parameters) <= set(re.findall(r"\w+", page)), name


def test_the_home_page_lists_every_page():
    listed = re.findall(
        r"^\| \[.*?\]\((.*?)\)", (ROOT / "docs/index.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert sorted([*listed, "index.md"]) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def test_the_citation_is_of_this_version():
    assert f"\nversion: {fx.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
                assert anchor in anchors, page.name
