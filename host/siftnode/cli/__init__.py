"""The `siftnode` command. Each module in `commands` parses, calls the Python API and prints."""

import io
import logging
import os
import pkgutil
import sys
from importlib import import_module

import click

from siftnode.cli import commands
from siftnode.cli.output import printable
from siftnode.errors import SiftnodeError

INTERRUPTED = 130

_compiling = logging.getLogger("siftnode.compiling")
_compiling.setLevel(logging.INFO)
_compiling.addHandler(logging.StreamHandler())


class Commands(click.Group):
    """Finds each command in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{cmd_name}").command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="siftnode")
def siftnode() -> None:
    """Diagnose machine faults from vibration, on a MicroPython board. Try: siftnode demo"""


def main(arguments: list[str] | None = None) -> None:
    """Run a command, turning each expected failure into one line and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may be in any script
    try:
        siftnode.main(arguments, "siftnode", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", INTERRUPTED)
    except SiftnodeError as error:
        _fail(str(error), 1)
    except OSError as error:
        _fail(
            f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error), 1
        )


def _fail(message: str, status: int) -> None:
    click.echo(f"siftnode: {printable(' '.join(message.splitlines()))}", err=True)
    sys.exit(status)
