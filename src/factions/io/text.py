"""From bytes to text."""

import codecs

from factions.base.errors import InputError

_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]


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
