"""The archive: a zip file of one JSON manifest and NumPy arrays. Nothing in it is ever run."""

import json
import math
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from factions._version import __version__
from factions.archive.codec import decode, encode
from factions.archive.migrations import FORMAT, STEPS, migrated
from factions.base.arrays import Array
from factions.base.errors import InputError
from factions.base.records import require
from factions.base.words import shown
from factions.evaluate.tracking.result import Tracking
from factions.fitting.result import Result
from factions.runtime.files import files_behind, moved_with, note_read, relative_paths, whole_file
from factions.runtime.memory import require_memory

_MANIFEST = "factions.json"
# Only small archives are compressed. That is faster, and lets loading refuse any that expands too far.
_MOST_COMPRESSED, _MOST_EXPANSION = 8_000_000, 50  # bytes, and times; judgements between disk and safety
_MEMORY_PER_JSON_BYTE = 12  # an allowance for parsed objects; more would refuse archives that fit
_SPARE_RANGE, _RANGE_PER_BYTE = 1_000_000, 4  # values in ranges: ample for any k, yet bounded by the file
_HEADER_BYTES = 256  # an allowance for an array's header, which NumPy usually pads to 128


def save(result: Result | Tracking, path: str | os.PathLike[str]) -> None:
    arrays: list[Array] = []
    manifest = {"format": FORMAT, "version": __version__, "result": encode(result, arrays)}
    manifest["inputs"] = relative_paths(result._inputs, path)
    text = json.dumps(manifest, allow_nan=False).encode()
    is_small = len(text) + sum(values.nbytes + _HEADER_BYTES for values in arrays) <= _MOST_COMPRESSED
    compression = zipfile.ZIP_DEFLATED if is_small else zipfile.ZIP_STORED
    with (
        whole_file(path, result._inputs) as stream,
        zipfile.ZipFile(stream, "w", compression, compresslevel=1) as archive,
    ):
        # Entries opened by name carry no date, so equal results make equal files.
        with archive.open(_MANIFEST, "w", force_zip64=True) as entry:
            entry.write(text)
        for number, values in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, values, version=(1, 0), allow_pickle=False)


def _open_manifest(archive: zipfile.ZipFile, name: str, n_bytes: int) -> Any:
    entries, listing = archive.infolist(), archive.getinfo(_MANIFEST)
    require(all(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries))
    expanded = sum(entry.file_size for entry in entries)
    if expanded > max(_MOST_COMPRESSED, _MOST_EXPANSION * n_bytes):
        raise InputError(
            f"{name} is damaged, or is not an archive that factions saved: "
            f"it would expand to over {_MOST_EXPANSION} times its size."
        )
    require_memory(expanded + _MEMORY_PER_JSON_BYTE * listing.file_size, name, "Open it on a larger machine.")
    room = _SPARE_RANGE + _RANGE_PER_BYTE * expanded

    def bounded(value: dict[str, Any]) -> Any:
        """A range takes a few bytes, and may be listed in full later. Real ones are values of k."""
        nonlocal room
        room -= len(range(*value["range"])) if list(value) == ["range"] else 0
        require(room >= 0)
        return value

    with archive.open(listing) as entry:
        manifest = json.loads(entry.read(listing.file_size), object_hook=bounded)  # no further than declared
    require(isinstance(manifest["format"], int) and manifest["format"] >= min(STEPS))
    if manifest["format"] > FORMAT:
        raise InputError(
            f"{name} was saved by factions {shown(manifest.get('version'))}, in a newer format. Upgrade factions."
        )
    return manifest


def _rebuild(archive: zipfile.ZipFile, manifest: Any) -> Result | Tracking:
    unread = {entry.filename: entry for entry in archive.infolist()}

    def array(number: int) -> Array:
        listing = unread.pop(f"{number}.npy")  # once each, so that memory is bounded by the file
        with archive.open(listing) as entry:
            require(np.lib.format.read_magic(entry) == (1, 0))
            shape, _, dtype = np.lib.format.read_array_header_1_0(entry)
            require(dtype.itemsize and max(shape, default=0) <= listing.file_size)
            require(entry.tell() + math.prod(shape) * dtype.itemsize == listing.file_size)
            entry.seek(0)
            return np.lib.format.read_array(entry, allow_pickle=False)

    result: Result | Tracking = decode(migrated(manifest["result"], manifest["format"]), array)
    require(isinstance(result, Result | Tracking))
    return result


def load(path: str | os.PathLike[str]) -> Result | Tracking:
    """Read a result that `.save(path)` wrote, with its graph and settings. Nothing in the file is run.

    Parameters
    ----------
    path : path
        The archive.

    Returns
    -------
    Result or Tracking
        Of the class that was saved.

    Raises
    ------
    InputError
        If the file cannot be read, is damaged, or is in a newer format.

    Examples
    --------
    >>> import factions as fx
    >>> import pathlib, tempfile
    >>> result = fx.sbm(fx.example("karate"), k=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result.save(path := pathlib.Path(folder, "club.factions"))
    ...     fx.load(path).communities == result.communities
    True
    """
    file = Path(path).expanduser()
    try:
        stream = file.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    manifest = None
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            manifest = _open_manifest(archive, file.name, file.stat().st_size)
            result = _rebuild(archive, manifest)._also_from(moved_with(file, manifest.get("inputs", [])))
    except Exception as error:  # zip, JSON, NumPy, Arrow and pandas each fail in many ways on damaged bytes
        if isinstance(error, InputError) and manifest is None:
            raise
        raise InputError(f"{file.name} is damaged, or is not an archive that factions saved.") from error
    note_read(files_behind(file) | result._inputs)
    return result


def load_result(path: str | os.PathLike[str]) -> Result:
    """For a use that needs one grouping of one network."""
    if isinstance(result := load(path), Tracking):
        raise InputError(
            f"{path} holds groups that were followed through waves, and this needs a single grouping. "
            "'factions load' and 'factions report' take it; in Python, fx.load(path).wave(time) gives one wave."
        )
    return result
