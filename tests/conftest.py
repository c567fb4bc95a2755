import pytest
from click.testing import CliRunner

from factions.cli import main


@pytest.fixture
def threads_on_small_networks_too(monkeypatch):
    """Small networks run on one thread, so a test of workers would otherwise compare one with one."""
    monkeypatch.setattr("factions.fitting.running._EDGES_WORTH_THREADS", 0)


@pytest.fixture
def write(tmp_path):
    """Put text or bytes in a file, and return its path."""

    def write(content, name="ties.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Run the command line in the test's own folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
