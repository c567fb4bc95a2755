"""The command line. It parses and prints; each subcommand is one call to the library."""

import gc
import io
import sys
from typing import Any

import click

from factions._version import __version__
from factions.base.errors import InputError
from factions.cli import betweenness, display, fitting, generating, inspecting, questions, results
from factions.runtime.files import keeping_ledger

_INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # an old console cannot show every id
        try:
            with keeping_ledger() as context.obj:
                return super().invoke(context)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            context.exit(2)
        except MemoryError:
            click.echo("Error: ran out of memory. Use a larger machine, or a part of the network.", err=True)
            context.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            context.exit(_INTERRUPTED)
        finally:
            gc.freeze()  # spares a last collection over Numba's objects, a fifth of a short run


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="factions")
def main() -> None:
    """Find the groups in a network, and how far to trust them.

    Try: factions girvan-newman --example karate
    """


for _module in (betweenness, display, fitting, generating, inspecting, questions, results):
    for _command in _module.COMMANDS:
        main.add_command(_command)
