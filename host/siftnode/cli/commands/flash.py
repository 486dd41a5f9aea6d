from dataclasses import asdict
from typing import Any

import click

from siftnode.cli.node_options import alarm_seconds_option, healthy_option, pairs
from siftnode.cli.output import json_option, note, print_json, printable, progress_display


def _pins(context: click.Context, option: click.Parameter, text: str | None) -> dict[str, int]:
    named = pairs(text.lower().split(",") if text else (), "--pins")
    return {name: click.IntRange(0)(pin, option, context) for name, pin in named.items()}


@click.command("flash")
@click.argument("model", required=False)
@click.option("--port", help="The board's device or pyserial URL. Default: the board on USB.")
@click.option("--sensor", metavar="NAME", help="Default: the model's, or the one that answers.")
@click.option("--rate", type=float, metavar="HZ", help="A recorder's rate. Default: the highest.")
@click.option(
    "--range", "range_g", type=int, metavar="G", help="A recorder's range. Default: the widest."
)
@click.option("--bus", type=click.Choice(["spi", "i2c"]), help="Default: where a sensor answers.")
@click.option(
    "--pins",
    callback=_pins,
    metavar="NAME=GPIO,...",
    help="sck, mosi, miso and cs, or sda and scl, where they are not the default.",
)
@healthy_option
@alarm_seconds_option
@click.option(
    "--alarm-pin", type=click.IntRange(0), metavar="GPIO", help="Goes high during an alarm."
)
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Put the firmware and MODEL on a board; without MODEL, a recorder."""
    from siftnode.deployment.flashing import flash

    with progress_display() as progress:
        flashed = flash(**options, progress=progress)
    if flashed.renamed_main:
        note(f"Your main.py on the board is now {flashed.renamed_main}.")
    if not flashed.tested:
        note(f"siftnode is untested on the {flashed.board}, but the self-test passed.")
    if flashed.model and not flashed.healthy:
        note("No label is the healthy one, so faults will not raise the alarm: give --healthy.")
    if as_json:
        print_json(asdict(flashed))
        return
    node = flashed.node + (" (simulated)" if flashed.simulated else "")
    job = f"model {flashed.model}" if flashed.model else "a recorder"
    sensor = f"{flashed.sensor} over {flashed.wiring['bus'].upper()}, {flashed.rate:g} Hz"
    click.echo(
        printable(
            f"Self-test passed. Node {node} on {flashed.port} runs {job}: "
            f"{sensor}, {flashed.range_g} g, alarm on GPIO {flashed.alarm_pin}."
        )
    )
