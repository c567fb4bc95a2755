"""Whatever happens to standard output or error, the shell ends with a true status and no traceback."""

import os
import subprocess
import sys

import pytest

from factions.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
INFO = "info --example karate"
FULL = "Error: Cannot write to standard output: No space left on device.\n"


def run(line, before="", **options):
    script = f'{before} exec "$0" -m factions {line}'
    return subprocess.run(["sh", "-c", script, sys.executable], stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("words", ["--help", "--version", "sbm --help", INFO, f"{INFO} --json"])
def test_a_full_disk_gets_one_message(words):
    done = run(f"{words} >/dev/full")
    assert (done.returncode, done.stderr) == (2, FULL)


def test_so_does_every_subcommand(monkeypatch, capsys):
    assert len(main.commands) > 10
    for name in main.commands:
        with open("/dev/full", "w") as full, monkeypatch.context() as patch:  # noqa: PTH123
            patch.setattr(sys, "stdout", full)
            with pytest.raises(SystemExit, match="2"):
                main([name, "--help"])
        assert capsys.readouterr().err == FULL


@pytest.mark.parametrize("setting", ["PYTHONUNBUFFERED=", "PYTHONUNBUFFERED=1", "PYTHONIOENCODING=ascii"])
def test_output_that_is_cut_short_is_no_success(setting, tmp_path):
    done = run("sbm --help >help.txt", f"ulimit -f 1; export {setting}; ", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "Error: Cannot write to standard output: File too large.\n")


@pytest.mark.parametrize("words", ["--help", INFO])
def test_closed_output_gets_one_message(words):
    done = run(f"{words} >&-")
    assert (done.returncode, done.stderr) == (2, "Error: Cannot write to standard output: it is closed.\n")


@pytest.mark.parametrize("words", ["--help", INFO])
def test_a_pipe_whose_reader_has_left_ends_the_run_quietly(words):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(words, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize("line", ["--help >/dev/full 2>&1", "nonsense 2>/dev/full", "nonsense 2>&-"])
def test_the_status_holds_when_the_message_cannot_be_written(line):
    assert run(line).returncode == 2
