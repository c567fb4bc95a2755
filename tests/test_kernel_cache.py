import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import factions


@pytest.fixture
def package(tmp_path):
    """A copy of the core, with a kernel that uses a constant from another file."""
    folder = tmp_path / "factions"
    shutil.copytree(Path(factions.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "constant.py").write_text("VALUE = 1\n")
    (folder / "probe.py").write_text(
        "from factions.constant import VALUE\nfrom factions.core.kernel import kernel\n"
        "@kernel\ndef value():\n    return VALUE\n"
    )
    return folder


def call_probe(package, **environment):
    command = [sys.executable, "-B", "-c", "from factions.probe import value; print(value())"]
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    run = subprocess.run(
        command, cwd=package.parent, env=inherited | environment, capture_output=True, text=True
    )
    return run.stdout.strip(), "compiling once" in run.stderr


def test_the_cache_notices_an_edit_in_another_file(package):
    assert call_probe(package) == ("1", True)
    assert call_probe(package) == ("1", False)
    (package / "constant.py").write_text("VALUE = 2\n")
    assert call_probe(package) == ("2", True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep the user's cache elsewhere")
def test_kernels_run_where_no_cache_can_be_written(package):
    blocked = package / "__pycache__"
    blocked.write_text("a file where the folder should be")
    assert call_probe(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[0] == "1"
