"""From a path to text."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

from factions.core.errors import InputError

_MOST_EXPANSION = 200
_ALWAYS_EXPANDS_TO = 100_000_000
_DECOMPRESSORS: dict[bytes, Callable[[BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]


def read_bytes(path: Path) -> bytes:
    """A file's contents, decompressed."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    for signature, opener in _DECOMPRESSORS.items():
        if data.startswith(signature):
            limit = max(_ALWAYS_EXPANDS_TO, _MOST_EXPANSION * len(data))
            try:
                with opener(BytesIO(data)) as stream:
                    blocks = iter(lambda: stream.read(1 << 24), b"")
                    data = b"".join(block for _, block in zip(range((limit >> 24) + 2), blocks, strict=False))
            except (OSError, EOFError, zlib.error, lzma.LZMAError):
                raise InputError(f"{path.name} is truncated or damaged. Copy or download it again.") from None
            if len(data) > limit:
                raise InputError(
                    f"{path.name} expands more than {_MOST_EXPANSION} times. If it is sound, unpack it."
                )
    return data


def decode(data: bytes, name: str, encoding: str | None) -> str:
    """Text with plain line ends and no byte-order mark."""
    if encoding is None:
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=_USUAL_ENCODINGS, threshold=10, language_threshold=1).best()
        text = None if match is None else str(match)
    else:
        try:
            text = codecs.decode(data, encoding)
        except (LookupError, UnicodeError):
            raise InputError(
                f"{name} cannot be read as '{encoding}'. Check encoding= (--encoding)."
            ) from None
    if not isinstance(text, str) or any(control in text for control in "\0\1\2\3\4\5\6"):
        raise InputError(
            f"{name} is a binary file, or text in an unusual encoding. Save it as CSV, or pass encoding= "
            "(--encoding)."
        )
    text = text.lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
