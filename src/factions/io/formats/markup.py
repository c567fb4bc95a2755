"""XML as a tree, with nothing fetched and nothing expanded."""

import re
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.sax import SAXParseException

from defusedxml.expatreader import DefusedExpatParser

from factions.base.errors import InputError
from factions.base.words import shown
from factions.io.formats.network import DAMAGED
from factions.io.text import decode

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["'](?!utf-?8["'])([\w.-]+)""", re.IGNORECASE)


class _Parser(DefusedExpatParser):  # type: ignore[misc]
    """Namespaces are not resolved: files use many, and some use prefixes that they never declare."""

    def __init__(self, name: str) -> None:
        # An external DTD is passed over unread, as the parser's external entities are off.
        super().__init__(forbid_dtd=True, forbid_external=False)
        self.name, self.tree = name, TreeBuilder()
        self.start_element, self.end_element = self.tree.start, self.tree.end
        self.getContentHandler().characters = self.tree.data

    def defused_start_doctype_decl(self, root: str, system: Any, public: Any, has_definitions: bool) -> None:
        if has_definitions:
            raise InputError(
                f"{self.name} defines entities or defaults in its DOCTYPE, which can expand without bound. "
                "Remove the DOCTYPE."
            )

    def skipped_entity_handler(self, entity: str, is_parameter: bool) -> None:
        raise InputError(
            f"{self.name} uses the undefined entity '&{shown(entity)};'. Write the character itself."
        )


def parse(data: bytes, root_tag: str, name: str, encoding: str | None) -> Element:
    """The root element, with its prefix taken off every tag that shares it."""
    if encoding is None and (declared := _DECLARED.match(data)):
        encoding = declared[1].decode()
        if encoding.lower().startswith("utf-16"):  # it could not have matched, were that true
            encoding = "utf-8"
    parser = _Parser(name)
    try:
        parser.feed(data.lstrip() if encoding is None else decode(data, name, encoding).lstrip())
        parser.close()
    except SAXParseException as error:
        raise InputError(
            f"{name}, line {error.getLineNumber():,}: not well-formed XML ({error.getMessage()}). {DAMAGED}"
        ) from None
    except InputError:
        raise
    except (LookupError, ValueError):
        raise InputError(
            f"{name} declares an encoding that it is not in. Pass encoding= (--encoding)."
        ) from None
    root = parser.tree.close()
    if root is None or local_name(root) != root_tag:
        raise InputError(f"{name} does not begin with <{root_tag}>. Check format= (--format).")
    if prefix := root.tag.removesuffix(root_tag):
        for element in root.iter():
            element.tag = element.tag.removeprefix(prefix)
    return root


def local_name(element: Element) -> str:
    return element.tag.rpartition(":")[2]


def choice(element: Element, key: str, meanings: dict[str, str], default: str, name: str) -> str:
    """What an XML attribute with a fixed set of values means."""
    value = element.get(key)
    if value is None:
        return default
    meaning = meanings.get(value.strip().lower())
    if meaning is None:
        raise InputError(f"{name}: {key} is '{shown(value)}'. Make it one of: {', '.join(meanings)}.")
    return meaning
