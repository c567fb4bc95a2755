"""The file from which an interrupted run resumes.

It is an SQLite database, so a kill or a full disk leaves the last whole write. It holds facts about the
run, which must match, and records of plain arrays. Nothing in it is ever run.
"""

import dataclasses
import hashlib
import io
import os
import sqlite3
import threading
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError

_SQLITE, _APPLICATION = b"SQLite format 3\0", b"fctn"
_PART_BYTES = 2**27
_WRITING_SHARE, _FREE_SECONDS = 0.1, 1.0


def fingerprint(value: Any) -> str:
    """Equal for equal data, in any process."""
    if isinstance(value, pd.DataFrame):
        value = [value.index, value.columns, value.to_numpy()]
    if isinstance(value, pd.Series):
        value = [value.index, value.to_numpy()]
    if isinstance(value, pd.Index):
        value = repr(value.tolist())
    if isinstance(value, np.ndarray) and value.dtype != object:
        value = [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        value = set(map(fingerprint, value.items()))
    if isinstance(value, Set):
        value = sorted(map(fingerprint, value))
    if isinstance(value, list | tuple):
        value = list(map(fingerprint, value))
    return hashlib.sha256(repr(value).encode()).hexdigest()


class Checkpoint:
    def __init__(self, path: Any, facts: Mapping[str, Any]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint takes a file's path, not {path!r}.")
        self._path, file = path, Path(path).expanduser().resolve()
        self._began, self._seconds_writing, self._n_batches = time.monotonic(), 0.0, 0
        self._stage, self._lock = "batch", threading.RLock()  # tasks save their steps from their own threads
        with self._failures_explained():
            if file.exists() and not self._is_ours(file):
                raise InputError(f"{path} is not a checkpoint, and was left alone. Choose another name.")
            self._database = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
        try:
            with self._transaction():
                if not self._database.execute("SELECT 1 FROM sqlite_master").fetchall():
                    self._database.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION)}")
                    self._database.execute("CREATE TABLE facts (name PRIMARY KEY, value)")
                    self._database.execute(
                        "CREATE TABLE records (name, part, bytes, PRIMARY KEY (name, part))"
                    )
                self._match(facts)
        except BaseException:
            self.close()
            raise

    @staticmethod
    def _is_ours(file: Path) -> bool:
        """An empty file is what a kill during the first write leaves."""
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            header = stream.read(72)
        return not header or (header.startswith(_SQLITE) and header[68:] == _APPLICATION)

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.OperationalError) as error:
            raise InputError(
                f"Cannot use the checkpoint {self._path}: {error}. Check its folder and the free space."
            ) from None
        except (sqlite3.DatabaseError, zipfile.BadZipFile, EOFError):
            raise InputError(f"The checkpoint {self._path} is damaged. Delete it to start again.") from None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._failures_explained(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def _match(self, facts: Mapping[str, Any]) -> None:
        stored = dict(self._database.execute("SELECT name, value FROM facts"))
        for name, value in facts.items():
            if name not in stored:
                self._database.execute("INSERT INTO facts VALUES (?, ?)", (name, fingerprint(value)))
            elif stored[name] != fingerprint(value):
                raise InputError(
                    f"The checkpoint {self._path} is from a run with a different {name}, and was left alone. "
                    "Repeat that run, or choose another name."
                )

    def next_batch(self) -> str:
        """A run is deterministic, so the order of its batches of tasks is name enough."""
        self._n_batches += 1
        return f"{self._stage} {self._n_batches}"

    @staticmethod
    def mark(state: Sequence[Any]) -> str:
        return fingerprint(list(state))[:16]

    def begin_stage(self, name: str) -> None:
        """Count batches afresh, as a resumed run may have had more of them so far: it fits its chosen k again."""
        self._stage, self._n_batches = name, 0

    def __contains__(self, name: str) -> bool:
        with self._failures_explained():
            return bool(self._database.execute("SELECT 1 FROM records WHERE name = ?", (name,)).fetchall())

    def read(self, name: str) -> list[Any]:
        with self._failures_explained():
            parts = self._database.execute("SELECT bytes FROM records WHERE name = ? ORDER BY part", (name,))
            with np.lib.npyio.NpzFile(io.BytesIO(b"".join(part for (part,) in parts))) as arrays:
                return [array if array.ndim else array.item() for array in arrays.values()]

    def has_time_to_write(self) -> bool:
        return self._seconds_writing <= _FREE_SECONDS + _WRITING_SHARE * (time.monotonic() - self._began)

    def write(self, name: str, values: Sequence[Any], is_last: bool = False) -> None:
        """It replaces the records of the steps inside, whose names go on with a slash.

        Skipped while writing has had its share of the time: that work is then done again on resuming.
        """
        began = time.monotonic()
        if not is_last and not self.has_time_to_write():
            return
        stream = io.BytesIO()
        np.savez(stream, *values)
        whole = stream.getbuffer()
        parts = ((name, at, whole[at : at + _PART_BYTES]) for at in range(0, len(whole), _PART_BYTES))
        with self._transaction():
            self._database.execute("DELETE FROM records WHERE name = ? OR name GLOB ?", (name, name + "/*"))
            self._database.executemany("INSERT INTO records VALUES (?, ?, ?)", parts)
        self._seconds_writing += time.monotonic() - began

    def close(self) -> None:
        with self._lock:
            self._database.close()
