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
        "from factions.constant import VALUE\nfrom factions.jit.kernel import kernel\n"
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
    assert call_probe(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ("1", False)


def test_processes_that_compile_at_once_keep_their_signatures_apart(package):
    (package / "probe.py").write_text(
        "from factions.jit.kernel import kernel\n@kernel\ndef double(x):\n    return x + x\n"
    )

    def start(*values):
        program = f"from factions.probe import double; print(*map(double, {values}))"
        return subprocess.Popen(
            [sys.executable, "-B", "-c", program],
            cwd=package.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    runs = [start(value) for value in (1, 1.5, 2j)]
    assert [run.communicate()[0] for run in runs] == ["2\n", "3.0\n", "4j\n"]
    assert start(1, 1.5, 2j).communicate() == ("2 3.0 4j\n", "")  # none is lost, so nothing compiles again


def test_a_damaged_cache_file_is_replaced(package):
    call_probe(package)
    (cached,) = package.glob("__pycache__/probe*.nbc")
    cached.write_bytes(cached.read_bytes()[:200])
    assert call_probe(package) == ("1", True)
    assert call_probe(package) == ("1", False)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep the user's cache elsewhere")
def test_a_read_only_install_caches_in_the_users_folder(package, tmp_path):
    (package / "__pycache__").write_text("this stops root too, whom permissions do not")
    package.chmod(0o555)
    try:
        home = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        assert [call_probe(package, **home) for _ in range(2)] == [("1", True), ("1", False)]
    finally:
        package.chmod(0o755)
