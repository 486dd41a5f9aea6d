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
@plain_option
@json_option
def command(fault: str, as_json: bool, plain: bool) -> None:
    """Train on a simulated engine, and watch a virtual node catch a fault."""
    note("Training on a simulated engine. The first run also compiles the kernels.")
    from siftnode.demo import demo

    with progress_display() as progress:
        messages = demo(fault, progress=progress)
    with closing(messages):
        show(messages, TITLE, as_json=as_json, plain=plain)
