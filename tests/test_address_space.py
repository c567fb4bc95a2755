"""Under any limit on address space, a run works or gives one message. It never aborts or hangs."""

import os
import subprocess
import sys

import pytest

from factions.base import address_space
from factions.base.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limits")
SBM = ["-m", "factions", "sbm", "--example", "karate"]
# Leaves so many MB free once the libraries are in, as a large network would.
CROWDED = """
import mmap, sys, factions as fx
from factions.base.address_space import free_bytes
fit, karate = fx.sbm, fx.example("karate")
taken = mmap.mmap(-1, int(free_bytes()[0] - float(sys.argv[1]) * 1e6))
try:
    print(fit(karate).k)
except fx.InputError as error:
    print(error)
"""


def limited(limit, *words, **environment):
    command = ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh", sys.executable, *map(str, words)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    "limit", ["-v 40000", "-v 100000", "-v 250000", "-v 500000", "-v 700000", "-d 30000", "-d 200000"]
)
def test_too_low_a_limit_gets_one_message(limit):
    run = limited(limit, *SBM)
    (message,) = run.stderr.splitlines()
    assert run.returncode == 2 and f"`ulimit {limit[:2]}` allows" in message


@pytest.mark.parametrize("use", ["fx.sbm", "fx.models", "from factions.models import SBM"])
def test_in_python_that_is_an_input_error(use):
    run = limited(
        "-v 500000", "-c", f"import factions as fx\ntry: {use}\nexcept fx.InputError as e: print(e)"
    )
    assert (run.returncode, run.stderr) == (0, "") and "allows 512 MB" in run.stdout


def test_a_small_network_runs_in_the_gigabyte_that_the_message_names():
    run = limited("-v 976000", *SBM)
    assert run.returncode == 0 and "Communities:" in run.stdout, run.stderr


@pytest.mark.parametrize(("free", "work"), [(8, "Loading compiled code"), (50, "Compiling")])
def test_llvm_is_not_started_without_room(free, work, tmp_path):
    run = limited("-v 1000000", "-c", CROWDED, free, NUMBA_CACHE_DIR=str(tmp_path))
    assert run.returncode == 0 and run.stdout.startswith(f"{work} needs at least"), run.stderr


def test_arrow_is_not_started_without_room(write):
    reading = CROWDED.replace("fit(karate).k", "fx.read(sys.argv[2])")
    run = limited("-v 1000000", "-c", reading, 12, write("a,b\nb,c\n"))
    assert run.returncode == 0 and run.stdout.startswith("Reading ties.csv needs at least"), run.stderr


@pytest.mark.parametrize(
    "error", [ImportError("failed to map segment"), RuntimeError("can't start new thread")]
)
def test_other_errors_are_blamed_on_memory_only_near_a_limit(error, monkeypatch):
    for free, expected in (5, InputError), (500, type(error)):
        limits = [address_space._Limit("-v", "mapped", 1000, free)]
        monkeypatch.setattr(address_space, "_limits", limits.copy)
        with pytest.raises(expected), address_space.explaining_shortage():
            raise error
