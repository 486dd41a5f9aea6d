"""What the commands that work on a part of one recording share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click

from siftnode.cli.output import json_option, print_json, printable
from siftnode.cli.read_options import read_options


def excerpt_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        read_options,
        click.option("--plot", metavar="FILE", help="Save a figure, as .png, .svg or .pdf."),
        click.option("--samples", type=int, metavar="N", help="Use only so many samples."),
        click.option("--start", type=int, metavar="N", help="Skip so many samples."),
        click.argument("file"),
    ):
        command = option(command)
    return command


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user set. The API has the defaults."""
    return {name: value for name, value in settings.items() if value is not None}


def print_channels(
    channels: Iterable[dict[str, Any]], as_json: bool, show: Callable[[dict[str, Any]], None]
) -> None:
    for found in channels:
        if as_json:
            print_json(found)
            continue
        unit = f", in {found['unit']}" if found["unit"] else ""
        rate = f" at {found['rate']:g} Hz" if found["rate"] else ""
        click.echo(
            printable(f"Channel {found['channel']}{unit}: {found['samples']:,} samples{rate}")
        )
        show(found)
        click.echo()
