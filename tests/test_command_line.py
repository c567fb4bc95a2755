import gzip
import json
import random
import re
import subprocess
import sys
from typing import get_args

import pytest

import factions as fx
from factions.base.families import Family
from factions.cli import main
from factions.cli.help import SUBCOMMANDS
from factions.io.examples import Example
from factions.io.reading import Format
from factions.io.times import PERIODS
from factions.priors.prior import PATTERNS

TIES = "a,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n"


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("", [], "empty"),
        (gzip.compress(TIES.encode(), mtime=0)[:-9], [], "truncated"),
        (bytes(range(256)), [], "binary"),
        (TIES, ["--weight", "calls"], "no column 'calls'"),
        (TIES, ["--length", "km"], "no column 'km'"),
        (TIES, ["-k", "7"], "6 nodes"),
        (TIES, ["-k", "many"], "whole number"),
        (TIES, ["-k", "2", "--threshold", "3"], "not both"),
        (TIES, ["-o", "ties.csv"], "over the input"),
        (TIES, ["--save", "./ties.csv"], "over the input"),
        (TIES, ["-o", "nowhere/out.csv"], "folder does not exist"),
        (TIES, ["--save", "groups.csv"], "Two outputs"),
        (TIES, ["-o", "out.doc"], "End its name with"),
        (TIES, ["--example", "karate"], "either"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(shell, write, tmp_path, content, words, message):
    before = write(content).read_bytes()
    run = shell("girvan-newman", "ties.csv", "-o", "groups.csv", *words)
    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr
    assert run.stderr.count("Error") == 1
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_shuffled_rows_and_workers_give_identical_output(shell, write, tmp_path):
    rows, outputs = fx.example("lesmis").edges.to_csv(index=False, header=False).splitlines(), set()
    for workers in (1, 2, 5):
        random.Random(workers).shuffle(rows)
        run = shell("girvan-newman", write("\n".join(rows)), "--workers", workers, "-o", "out.csv")
        outputs.add((run.stdout, (tmp_path / "out.csv").read_bytes()))
    assert len(outputs) == 1


def test_betweenness_and_its_explanation(shell, tmp_path):
    run = shell("edge-betweenness", "--example", "textbook", "--json", "-o", "out.tsv")
    assert json.loads(run.stdout)[3] == {"source": "B", "target": "D", "betweenness": 12}
    assert "B\tD\t12.0" in (tmp_path / "out.tsv").read_text()
    assert "parent-to-child" in shell("explain-betweenness", "--example", "karate", "--root", "3").stdout


def test_the_further_tables(shell, tmp_path):
    shell("girvan-newman", "--example", "textbook", "--removals", "gone.csv", "--cuts", "cuts.csv")
    assert (tmp_path / "gone.csv").read_text().splitlines()[1] == "B,D,12.0"
    assert len((tmp_path / "cuts.csv").read_text().splitlines()) == 8
    shell("sbm", "--example", "karate", "--membership", "shares.json")
    rows = json.loads((tmp_path / "shares.json").read_text())
    assert [row["0"] + row["1"] for row in rows] == pytest.approx([1] * 34)


def test_a_saved_dendrogram_can_be_cut_again(shell):
    shell("girvan-newman", "--example", "karate", "--save", "club.factions")
    assert json.loads(shell("load", "club.factions", "--cut", "2", "--json").stdout)["k"] == 2


def test_json_is_strict_when_modularity_is_undefined(shell, write):
    assert json.loads(shell("girvan-newman", write("a,a\nb,b\n"), "--json").stdout)["modularity"] is None


def test_help_imports_nothing_heavy():
    code = "import sys, factions.cli; print(list({'numpy', 'pandas', 'numba', 'rich'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


PAGES = [
    *([name] for name in main.commands),
    *(["generate", name] for name in main.commands["generate"].commands),
]


def sections(page):
    """The first word of each entry, by heading."""
    found = re.findall(r"^(\S[^\n]*):\n((?:  .*\n?)+)", page, re.MULTILINE)
    return {heading: re.findall(r"^  ([^ ,]+)", body, re.MULTILINE) for heading, body in found}


def test_help_groups_options_and_subcommands(shell):
    found = sections(shell("sbm", "--help").stdout)
    assert list(dict.fromkeys(heading.split(":")[0] for heading in found)) == [
        "Model",
        "Reading",
        "Output",
        "Running",
        "Example",
    ]
    for heading, option in {
        "Model": "--family",
        "Reading": "--weight",
        "Output": "--levels",
        "Running": "-q",
    }.items():
        assert option in found[heading]
    assert (
        sum(map(len, found.values())) == len(main.commands["sbm"].params) - 1 + 2
    )  # not FILE; -h, the example
    found = sections(shell("--help").stdout)
    assert next(iter(found.values()))[0] == "communities"
    assert sorted(name for section in SUBCOMMANDS for name in found[section]) == sorted(main.commands)


def test_help_gives_the_choices_that_the_library_takes(shell):
    page = " ".join((shell("sbm", "--help").stdout + shell("generate", "sbm", "--help").stdout).split())
    for choices in PERIODS, get_args(Format), get_args(Example), PATTERNS, get_args(Family):
        assert re.search(r"(\||, | or )".join(choices), page), choices


@pytest.mark.parametrize("words", PAGES, ids=" ".join)
@pytest.mark.usefixtures("no_figures", "few_folds")
def test_help_names_every_value_and_ends_with_an_example_that_runs(shell, write, words):
    page = shell(*words, "--help").stdout
    assert not re.search(r"\b(TEXT|INTEGER|FLOAT)\b", page)
    lines = [line.split() for line in page.split("\nExample:\n")[1].splitlines()]
    assert lines[-1][: 1 + len(words)] == ["factions", *words]
    for program, *rest in lines:
        if program == "echo":
            write(rest[0], rest[-1])
        else:
            assert shell(*rest).exit_code == 0
