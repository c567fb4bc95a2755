"""A headline is the geometric mean of its table's ratios, in the benchmark and in the manual."""

import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parent.parent
headline = runpy.run_path(str(ROOT / "benchmarks/harness.py"))["headline"]


def test_one_slow_network_does_not_set_the_headline(capsys):
    headline("them", [0.5, 2, 1000])
    assert (
        capsys.readouterr().out == "\nTimes as fast as them: 10 (geometric mean of 3, from 0.5 to 1,000).\n"
    )
    headline("them", [None, None])
    assert capsys.readouterr().out == ""


def test_each_headline_in_the_manual_follows_from_its_table(capsys):
    page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    tables = re.findall(r"((?:\|.*\n)+)\nTimes as fast as (.*): ([\d.,]+) ", page)
    assert len(tables) >= 8
    for table, peer, stated in tables:
        titles, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        headline(peer, [row[titles.index("Ratio")].replace(",", "") or None for row in rows])
        computed = capsys.readouterr().out.split(": ")[1].split()[0]
        # The table's ratios are rounded to three digits.
        assert abs(float(computed.replace(",", "")) / float(stated.replace(",", "")) - 1) < 0.015, table
