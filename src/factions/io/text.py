"""From bytes to text."""

import codecs
import re
from itertools import islice

from factions.base.errors import InputError
from factions.graph.notes import Note, note

# A few names are too little to tell code pages apart, so only the commonest is guessed, and the guess is shown.
_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_ACCENTED = re.compile(r"(?<![\w\x80-\uffff])[\w]{0,30}?[^\x00-\x7f][\w\x80-\uffff]{0,30}")


def decode(data: bytes, name: str, encoding: str | None, notes: list[Note] | None = None) -> str:
    """Text with plain line ends and no byte-order mark. A guess at its encoding goes into the `notes`."""
    if encoding is None:
        from charset_normalizer import from_bytes

        matches = from_bytes(data, cp_isolation=_USUAL_ENCODINGS, threshold=10, language_threshold=1)
        # They are ranked by how much they look like prose, which ticks and emoji do not.
        match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
        text = None if match is None else str(match)
        if notes is not None and match and text and not match.encoding.startswith(("ascii", "utf")):
            names = dict.fromkeys(word[0] for word in islice(_ACCENTED.finditer(text), 1000))
            notes.append(note("encoding", encoding=match.encoding, names=list(names)))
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
