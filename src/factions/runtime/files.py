"""The one guard under every write: a file is replaced whole or not at all, and never if it was an input."""

import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from factions.base.errors import InputError

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Inputs:
    """The files that something was made from."""

    paths: tuple[str, ...] = ()
    # The SHA-256 of those that were piped in or have moved since, which only their contents give away.
    checksums: tuple[str, ...] = ()

    def __or__(self, other: "Inputs") -> "Inputs":
        return Inputs(tuple(dict.fromkeys(self.paths + other.paths)), self.checksums + other.checksums)

    def refuse(self, path: FilePath) -> None:
        destination = Path(path).expanduser().resolve()
        sources = [source for source in map(Path, self.paths) if os.path.exists(source)]  # noqa: PTH110 (never raises)
        if any(source in destination.parents for source in sources):
            raise InputError(f"Will not write {path} among the input's files. Choose another folder.")
        if destination.is_file() and (
            any(map(destination.samefile, sources))
            or (self.checksums and _checksum(destination) in self.checksums)
        ):
            raise InputError(f"Will not write over the input, {path}. Choose another name.")


NO_INPUTS = Inputs()


@dataclass
class Ledger:
    """All that one command reads and means to write, so that a clash shows before the work, in either order."""

    inputs: Inputs = NO_INPUTS
    outputs: dict[Path, FilePath] = field(default_factory=dict)

    def claim(self, path: FilePath) -> None:
        destination = check_destination(path)
        if destination in self.outputs:
            raise InputError(f"Two outputs would both go to {path}. Give each its own file.")
        self.outputs[destination] = path


_ledger: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def keeping_ledger() -> Iterator[Ledger]:
    token = _ledger.set(ledger := Ledger())
    try:
        yield ledger
    finally:
        _ledger.reset(token)


def note_read(inputs: Inputs) -> None:
    if (ledger := _ledger.get()) is not None:
        ledger.inputs |= inputs
        for path in ledger.outputs.values():
            inputs.refuse(path)


def _checksum(file: Path) -> str | None:
    with suppress(OSError), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def files_behind(source: Any) -> Inputs:
    """The file at a path, or the one that an open stream reads, as `< ties.csv` makes standard input do."""
    if isinstance(source, str | os.PathLike):
        return Inputs((str(Path(source).expanduser().resolve()),))
    with suppress(OSError, ValueError, AttributeError):
        for name in (f"/dev/fd/{source.fileno()}", str(source.name)):
            if Path(name).is_file():
                return files_behind(name)
    return NO_INPUTS


def relative_paths(inputs: Inputs, archive: FilePath) -> list[str]:
    """The inputs as seen from an archive's folder, so that they are still known when it moves or is copied."""
    folder = Path(archive).expanduser().resolve().parent
    return [os.path.relpath(path, folder) for path in inputs.paths if Path(path).anchor == folder.anchor]


def moved_with(archive: Path, relative: list[str]) -> Inputs:
    folder = archive.resolve().parent
    return Inputs(tuple(filter(os.path.exists, (os.path.normpath(folder / path) for path in relative))))


def _draft_beside(destination: Path) -> Path:
    return destination.with_name(f".factions-{secrets.token_hex(6)}.part")


@contextmanager
def _failures_explained(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def check_destination(path: FilePath, inputs: Inputs = NO_INPUTS) -> Path:
    """Refuse a path that cannot be written, or that is an input of this or of the running command."""
    if (
        not isinstance(path, str | os.PathLike)
        or "\0" in (name := os.fsdecode(path))
        or name[-1:] in "/" + os.sep
    ):
        raise InputError(f"Cannot write to {path!r}. Give a file's path.")
    with _failures_explained(path):
        destination = Path(path).expanduser().resolve()
        if destination.exists() and not destination.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
        if not destination.parent.is_dir():
            raise InputError(f"Cannot write {path}: its folder does not exist.")
        (inputs | (_ledger.get() or Ledger()).inputs).refuse(path)
        # Replacing a file needs only its folder's permission, and root has every permission.
        if destination.exists() and not (
            destination.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
            and os.access(destination, os.W_OK)
        ):
            raise InputError(f"Will not write over {path}: it is read-only. Choose another name.")
        probe = _draft_beside(destination)
        probe.touch(exist_ok=False)
        probe.unlink()
    return destination


@contextmanager
def whole_file(path: FilePath, inputs: Inputs = NO_INPUTS) -> Iterator[BinaryIO]:
    """A stream whose contents replace the file only once they are all on disk."""
    destination = check_destination(path, inputs)
    draft = _draft_beside(destination)
    with _failures_explained(path):
        try:
            with draft.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if destination.exists():
                shutil.copymode(destination, draft)
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
