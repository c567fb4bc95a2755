"""The one way to call a higher layer, as `result.save(...)` and `graph.plot()` must."""

import pkgutil
from typing import Any


def above(name: str) -> Any:
    """What "module:name" stands for in this package, imported only now."""
    return pkgutil.resolve_name(f"factions.{name}")
