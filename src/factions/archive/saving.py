"""The archive: a zip file of one JSON manifest and NumPy arrays. Nothing in it is ever run."""

import json
import os
import zipfile
import zlib
from pathlib import Path

import numpy as np

from factions._version import __version__
from factions.archive.codec import decode, encode
from factions.archive.files import whole_file
from factions.core.arrays import Array
from factions.core.errors import InputError
from factions.core.memory import require_memory
from factions.core.result import Result

FORMAT = 1
_MANIFEST = "factions.json"
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def save(result: Result, path: str | os.PathLike[str]) -> None:
    arrays: list[Array] = []
    manifest = {"format": FORMAT, "version": __version__, "result": encode(result, arrays)}
    with (
        whole_file(path, result.graph.origin.path) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        # Entries opened by name carry no date, so equal results make equal files.
        with archive.open(_MANIFEST, "w", force_zip64=True) as entry:
            entry.write(json.dumps(manifest, allow_nan=False).encode())
        for number, values in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as entry:
                np.save(entry, values, allow_pickle=False)


def _read(archive: zipfile.ZipFile, name: str) -> Result:
    require_memory(sum(entry.file_size for entry in archive.infolist()), name, "Open it on a larger machine.")
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] > FORMAT:
        raise InputError(
            f"{name} was saved by factions {manifest['version']}, in a newer format. Upgrade factions."
        )

    def array(number: int) -> Array:
        with archive.open(f"{number}.npy") as entry:
            return np.lib.format.read_array(entry, allow_pickle=False)

    result = decode(manifest["result"], array)
    if not isinstance(result, Result):
        raise TypeError
    return result


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `.save(path)` wrote, with its graph and settings."""
    file = Path(path).expanduser()
    try:
        with zipfile.ZipFile(file) as archive:
            return _read(archive, file.name)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except _DAMAGE:
        raise InputError(f"{file.name} is damaged, or is not an archive that factions saved.") from None
