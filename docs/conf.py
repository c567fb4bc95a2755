"""The manual as a site: python -m sphinx -W docs build/manual"""

import sys
from pathlib import Path

import factions

sys.path.insert(0, str(Path(__file__).parent / "_site"))

project = "factions"
author = "The factions contributors"
release = factions.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_copybutton", "navigation", "reference"]

myst_heading_anchors = 3  # the anchors that links between the Markdown pages use
smartquotes = False  # it would turn --option into a dash

default_role = "py:obj"  # `name` in a docstring links to what it names
autodoc_typehints = "none"  # the docstrings give the types
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"factions {release}"
html_static_path = ["_site/static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
copybutton_exclude = ".linenos, .gp, .go"
