"""siftnode inspect"""

from typing import Any

import click

from siftnode.cli.output import json_option, print_json, print_table, printable
from siftnode.cli.read_options import read_options
from siftnode.recordings import ReadOptions

_FIGURES = ("first", "mean", "rms", "peak", "crest", "kurtosis")


@click.command("inspect")
@click.argument("file")
@click.option(
    "--plot", metavar="FILE.png", help="Draw the waveform, spectrum and envelope spectrum."
)
@read_options
@json_option
def command(file: str, plot: str | None, options: ReadOptions, as_json: bool) -> None:
    """Show what is read from a recording.

    RMS, peak, crest factor and kurtosis are taken about the mean, so gravity is not in them.
    """
    from siftnode.recordings import inspect

    found = inspect(file, options, plot)
    (print_json if as_json else _show)(found)


def _show(found: dict[str, Any]) -> None:
    timing = (
        f"at {found['rate']:g} Hz, {found['seconds']:.4g} s"
        if found["rate"]
        else "at an unknown rate (give --rate)"
    )
    gaps = f", with {found['gaps']} gap(s)" if found["gaps"] else ""
    click.echo(printable(f"{found['file']}: {found['samples']:,} samples {timing}{gaps}"))
    rows = (
        [channel[key] or "-" for key in ("name", "axis", "unit")]
        + ["-" if channel[key] is None else f"{channel[key]:.5g}" for key in _FIGURES]
        for channel in found["channels"]
    )
    print_table(["channel", "axis", "unit", *_FIGURES], rows, names=3)
    if found["passed_over"]:
        click.echo(printable(f"Not taken for acceleration: {', '.join(found['passed_over'])}"))
    if not all(channel["counts_per_g"] for channel in found["channels"]):
        click.echo("The scale in g is unknown (give --unit or --counts-per-g).")
