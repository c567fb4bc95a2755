"""Navigation that the Markdown pages do not have to spell out, so that they stay plain."""

import re

from docutils import nodes
from sphinx.addnodes import pending_xref

GENERATED = {"Reference": ["generated/python", "generated/commands"]}


def add_contents(app, page, source):
    """Each section of the home page that has a table of pages is a section of the sidebar."""
    if page != app.config.root_doc:
        return
    for title, text in re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", source[0], re.DOTALL | re.MULTILINE):
        listed = re.findall(r"^\| \[(.*?)\]\(([\w-]+)\.md\)", text, re.MULTILINE)
        if entries := [f"{name} <{file}>" for name, file in listed] + GENERATED.get(title, []):
            source[0] += "\n".join(
                ["", "```{toctree}", ":hidden:", f":caption: {title}", *entries, "```", ""]
            )


def link_names(app, tree):
    """Code such as `fx.sbm(g)` in a sentence or a table leads to that name's page."""
    for code in list(tree.findall(nodes.literal)):
        named = re.match(r"fx\.([\w.]+)", code.astext())
        if named and not isinstance(code.parent, nodes.reference | pending_xref):
            link = pending_xref(refdomain="py", reftype="obj", reftarget=f"factions.{named[1]}")
            code.replace_self(link)
            link.append(code)


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("doctree-read", link_names)
    return {"parallel_read_safe": True}
