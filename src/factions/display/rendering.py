"""The HTML templates. Every value is escaped unless it is marked as markup."""

import base64
import hashlib

from jinja2 import Environment, PackageLoader


def _digest(text: str) -> str:
    """How a content security policy names the one script or style that may run."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


TEMPLATES = Environment(
    loader=PackageLoader("factions.display"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters.update(commas="{:,}".format, digest=_digest, numbered=lambda names: list(enumerate(names)))
