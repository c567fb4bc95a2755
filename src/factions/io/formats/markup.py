"""XML as a tree, with nothing fetched and nothing expanded."""

from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.sax import SAXParseException

from defusedxml.expatreader import DefusedExpatParser

from factions.base.errors import InputError
from factions.base.words import shown
from factions.io.formats.network import DAMAGED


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


def parse(text: str, root_tag: str, name: str) -> Element:
    """The root element, with its prefix taken off every tag that shares it."""
    parser = _Parser(name)
    try:
        parser.feed(text.lstrip())
        parser.close()
    except SAXParseException as error:
        raise InputError(
            f"{name}, line {error.getLineNumber():,}: not well-formed XML ({error.getMessage()}). {DAMAGED}"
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
