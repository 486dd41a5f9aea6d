"""The options of every command that reads recordings."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from siftnode.recordings import ReadOptions


def read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and hand them to `command` as its argument `options`."""

    @click.option("--rate", type=float, metavar="HZ", help="Sample rate, if a file has none.")
    @click.option("--unit", metavar="UNIT", help="g, mg, m/s2..., if a file names none.")
    @click.option(
        "--counts-per-g", type=float, metavar="N", help="What 1 g is in a file of counts or volts."
    )
    @click.option(
        "--channels", metavar="A,B,C", help="Channels to read: names, axes, or numbers from 1."
    )
    @wraps(command)
    def with_options(
        *arguments: Any,
        rate: float | None,
        unit: str | None,
        counts_per_g: float | None,
        channels: str | None,
        **others: Any,
    ) -> None:
        command(*arguments, options=ReadOptions(rate, unit, counts_per_g, channels), **others)

    return with_options
