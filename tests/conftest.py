import pytest
from click.testing import CliRunner

from factions.cli import main
from factions.display.report import embedding


@pytest.fixture
def threads_on_small_networks_too(monkeypatch):
    """Small networks run on one thread, so a test of workers would otherwise compare one with one."""
    monkeypatch.setattr("factions.fitting.running._EDGES_WORTH_THREADS", 0)


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing is most of a report's time, and has its own tests."""
    monkeypatch.setattr(embedding, "picture", lambda _, kind: embedding.Picture(kind, kind, "data:,", 1, 1))


@pytest.fixture
def few_folds(monkeypatch):
    """For tests that ask a question without weighing its answer, as every fold is another round of fits."""
    monkeypatch.setattr("factions.evaluate.comparing._FIVEFOLD_EDGES", 20)
    monkeypatch.setattr("factions.evaluate.comparing._MOST_FOLDS", 1)
    monkeypatch.setattr("factions.evaluate.suggesting.learning._MOST_FOLDS", 2)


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
