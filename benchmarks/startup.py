"""Whole commands, from the shell."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.harness import heading, row, timed

COMMANDS = [
    "--help",
    "girvan-newman --example karate",
    *(f"{method} --example karate" for method in ("sbm", "agm", "bigclam", "mmsb")),
]


def run(options):
    heading("From the shell", "Command", "First run ever, s", "Once compiled, s")
    for words in COMMANDS:
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "factions", *words.split()]
            settings = {"env": os.environ | {"NUMBA_CACHE_DIR": cache}, "capture_output": True, "check": True}
            began = time.perf_counter()
            subprocess.run(command, **settings)
            row(
                f"`factions {words}`",
                time.perf_counter() - began,
                timed(subprocess.run, command, **settings)[0],
            )
