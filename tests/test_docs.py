"""The examples in docstrings, the README and the manual run as written."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import factions as fx

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("name", fx.__all__)
def test_docstring_examples(name):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(fx, name), name, globs={}):
        runner.run(example)
    assert runner.failures == 0


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_manual_examples(page, shell, write):
    write(fx.example("lesmis").edges.assign(km=1.5).to_csv(index=False), "ties.csv")
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^factions (.*)", code, re.MULTILINE) if language == "sh" else []:
            run = shell(*shlex.split(line, comments=True))
            assert run.exit_code == 0, run.stderr
