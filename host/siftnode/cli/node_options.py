"""The options that `flash` and `simulate` share, and NAME=VALUE pairs."""

from collections.abc import Iterable

import click

from siftfw.alarm import ALARM_SECONDS

healthy_option = click.option(
    "--healthy", metavar="LABEL", help="The good state; other classes alarm. Default: the model's."
)
alarm_seconds_option = click.option(
    "--alarm-seconds",
    type=float,
    default=ALARM_SECONDS,
    show_default=True,
    metavar="N",
    help="How long trouble must last to raise the alarm.",
)


def pairs(texts: Iterable[str], option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value) or name in found:
            raise click.UsageError(f"{option} {text!r}: give NAME=VALUE, with each name once")
        found[name] = value
    return found
