"""The command line. It parses and prints; each subcommand is one call to the library."""

import gc
import sys
from typing import Any, NoReturn

import click

from factions._version import __version__
from factions.base.address_space import explaining_shortage, load_libraries
from factions.base.errors import InputError
from factions.cli import betweenness, display, generating, inspecting, methods, questions, results, tracking
from factions.cli.help import HelpfulContext
from factions.cli.options import quiet_option
from factions.cli.streams import watching_streams
from factions.runtime.files import keeping_ledger

_BAD_INPUT, _INTERRUPTED = 2, 130


def _fail(message: str, status: int) -> NoReturn:
    click.echo(message, err=True)
    sys.exit(status)


class _Commands(click.Group):
    context_class = HelpfulContext

    def main(self, *arguments: Any, **options: Any) -> Any:
        """Failures are met here, around the parsing too, because that is where --help prints."""
        with watching_streams():
            try:
                with explaining_shortage():
                    return super().main(*arguments, **options)
            except InputError as error:
                _fail(f"Error: {error}", _BAD_INPUT)
            finally:
                gc.freeze()  # spares a last collection over Numba's objects, a fifth of a short run

    def invoke(self, context: click.Context) -> Any:
        try:
            load_libraries()
            with keeping_ledger() as context.obj:
                return super().invoke(context)
        except KeyboardInterrupt:  # click would turn it into status 1
            _fail("Interrupted.", _INTERRUPTED)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="factions")
def main() -> None:
    """Find the groups in a network, and how far to trust them.

    For a command's options and an example: factions COMMAND --help
    """


for _module in (betweenness, display, generating, inspecting, methods, questions, results, tracking):
    for _command in _module.COMMANDS:
        main.add_command(_command)
        _command.context_class = HelpfulContext
        for _leaf in _command.commands.values() if isinstance(_command, click.Group) else [_command]:
            _leaf.context_class = HelpfulContext
            quiet_option(_leaf)
