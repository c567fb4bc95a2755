"""From a path, standard input or an open file to its bytes, unpacked."""

import bz2
import gzip
import hashlib
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from factions.base.errors import InputError
from factions.base.words import listed, shown
from factions.graph.notes import Note, note
from factions.io.options import Picker
from factions.runtime.files import Inputs, files_behind, note_read

_MOST_EXPANSION = 200
_ALWAYS_EXPANDS_TO = 100_000_000
_BLOCK = 1 << 24
_DECOMPRESSORS: dict[bytes, Callable[[BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)
# What network repositories pack beside the network.
_COMPANION = re.compile(r"(?i)^(\.|readme|licen[cs]e|meta\.|ent\.)|\.(html?|pdf|md)$")


@dataclass
class Source:
    name: str
    data: bytes
    stored_size: int
    checksum: "Future[str]"  # of the file as it lies on disk
    path: str | None = None
    notes: list[Note] = field(default_factory=list)
    is_workbook: bool = False
    parts: dict[str, bytes] = field(default_factory=dict)  # of a folder of Parquet files, by path within it

    @property
    def is_parquet(self) -> bool:
        return bool(self.parts) or self.data.startswith(b"PAR1\x15")


def is_file(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or callable(getattr(value, "read", None))


def expansion_limit(source: Source) -> int:
    return max(_ALWAYS_EXPANDS_TO, _MOST_EXPANSION * source.stored_size)


def check_expansion(source: Source, size: float, remedy: str = "unpack it") -> None:
    if size > expansion_limit(source):
        raise InputError(
            f"{source.name} expands more than {_MOST_EXPANSION} times, which is the limit. "
            f"If it is sound, {remedy}."
        )


def _drain(stream: Any, source: Source) -> bytes:
    content = BytesIO()
    while block := stream.read(_BLOCK):
        content.write(block)
        check_expansion(source, content.tell())
    return content.getvalue()


def _network_member(names: list[str], source: Source, picker: Picker) -> str:
    names = [name for name in names if not _COMPANION.search(PurePosixPath(name).name)]
    descriptions = {name.rpartition(".")[0] + ".txt" for name in names if not name.endswith(".txt")}
    names = [name for name in names if name not in descriptions]
    picked = picker.pick(names, "file") or [0] * (len(names) == 1)
    if not picked:
        picker.require_taken(source.name)
        raise InputError(
            f"{source.name} holds {f'several files: {listed(names)}' if names else 'no data file'}. "
            "Unpack it, or name one with layer= (--layer)."
        )
    member = names[picked[0]]
    source.notes.append(note("unpacked", member=member))
    return member


def _unzip(source: Source, picker: Picker) -> None:
    with zipfile.ZipFile(BytesIO(source.data)) as archive:
        check_expansion(source, sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not name.endswith("/")]
        if "mimetype" in names or "xl/workbook.bin" in names:
            raise InputError(
                f"{source.name} is a spreadsheet of a kind that is not read. Save it as .xlsx or CSV."
            )
        if "[Content_Types].xml" in names:
            source.is_workbook = True
        else:
            source.data = _drain(archive.open(_network_member(names, source, picker)), source)


def _unpack(source: Source, picker: Picker) -> None:
    for signature, opener in _DECOMPRESSORS.items():
        if source.data.startswith(signature):
            source.data = _drain(opener(BytesIO(source.data)), source)
    if source.data.startswith(b"PK\x03\x04"):
        _unzip(source, picker)
    elif source.data[257:262] == b"ustar" and b"\0" in source.data[:257]:
        with tarfile.open(fileobj=BytesIO(source.data), mode="r:") as archive:
            names = [member.name for member in archive if member.isfile()]
            source.data = _drain(archive.extractfile(_network_member(names, source, picker)), source)


def _source(name: str, data: bytes, path: str | None = None) -> Source:
    background = ThreadPoolExecutor(1)
    checksum = background.submit(lambda: hashlib.sha256(data).hexdigest())
    background.shutdown(wait=False)
    return Source(name, data, len(data), checksum, path)


def _dataset(folder: Path) -> Source:
    """As Spark and Arrow do, this skips names that begin with a dot or an underscore."""
    within = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    parts, digest = {}, hashlib.sha256()
    for name in within:
        if re.search(r"(^|/)[._]", name) or _COMPANION.search(PurePosixPath(name).name):
            continue
        parts[name] = (folder / name).read_bytes()
        if not parts[name].startswith(b"PAR1"):
            raise InputError(
                f"{folder} is a folder, and '{shown(name)}' in it is not Parquet. Name one file, or a "
                "folder that holds only the parts of one Parquet table."
            )
        digest.update(parts[name])
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet files. Name a file.")
    checksum: Future[str] = Future()
    checksum.set_result(digest.hexdigest())
    size, notes = sum(map(len, parts.values())), [note("parquet_folder", n=len(parts))]
    return Source(folder.resolve().name, b"", size, checksum, str(folder.resolve()), notes, parts=parts)


def files_of(value: Any) -> Inputs:
    """What no output may replace once this has been read."""
    if not is_file(value):
        return Inputs()
    return files_behind(sys.stdin if isinstance(value, str) and value == "-" else value)


def _stored(file: Any) -> Source:
    if isinstance(file, str) and file == "-":
        data = sys.stdin.buffer.read()
        return _source("standard input", data)
    if not isinstance(file, str | os.PathLike):
        content = file.read()
        data = content.encode(errors="replace") if isinstance(content, str) else bytes(content)
        return _source(Path(str(getattr(file, "name", "the file"))).name, data)
    path = Path(file).expanduser()
    try:
        if path.is_dir():
            return _dataset(path)
        data = path.read_bytes()
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the path."
        ) from None
    return _source(path.name, data, str(path.resolve()))


def stored_source(file: Any) -> Source:
    source = _stored(file)
    note_read(files_of(file) | Inputs(checksums=() if source.path else (source.checksum.result(),)))
    return source


def open_source(file: Any) -> Source:
    return unpacked(stored_source(file), Picker())


def unpacked(source: Source, picker: Picker) -> Source:
    """The picker names the file to take from a zip or tar archive that holds several."""
    if source.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source.name} is an old or password-protected workbook. Save it as .xlsx or CSV.")
    try:
        _unpack(source, picker)
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(f"{source.name} is truncated or damaged. Copy or download it again.") from None
    return source
