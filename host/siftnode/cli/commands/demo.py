from contextlib import closing

import click

from siftnode.cli.live import plain_option, show
from siftnode.cli.output import json_option, note, progress_display

TITLE = "siftnode demo"


@click.command("demo")
@click.option(
    "--fault",
    default="valve-clearance",
    metavar="NAME",
    help="valve-clearance (the default), misfire or bearing.",
)
@click.option("--keep", metavar="DIR", help="Keep the simulated recordings in this new folder.")
@plain_option
@json_option
def command(fault: str, keep: str | None, as_json: bool, plain: bool) -> None:
    """Train on a simulated engine, and watch a virtual node catch a fault."""
    note("Training on a simulated engine.")
    from siftnode.demo import demo

    with progress_display() as progress:
        messages = demo(fault, keep=keep, progress=progress)
    with closing(messages):
        show(messages, TITLE, as_json=as_json, plain=plain)
