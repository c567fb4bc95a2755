"""The `factions` command."""

import sys

from factions.base.address_space import free_bytes, load_libraries
from factions.base.errors import InputError

_PARSER_BYTES = 32e6  # three times what importing the command line takes


def run() -> None:
    if any(free < _PARSER_BYTES for free in free_bytes()):  # no room even to read the arguments
        try:
            load_libraries()
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
    from factions.cli import main

    main(prog_name="factions")


if __name__ == "__main__":
    run()
