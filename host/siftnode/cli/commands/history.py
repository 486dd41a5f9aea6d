import csv
import io
import re
import sys
import time
from datetime import datetime, timedelta
from typing import Any

import click

from siftnode.cli.output import json_option, print_json, printable

TITLES = {"states": "Time in each state", "alarms": "Alarms", "trends": "Trends"}
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
FORMULA_STARTS = ("=", "+", "-", "@")


def duration(text: str) -> float:
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text)):
        raise ValueError(f"{text} is no duration: write it like 15m, 8h or 7d")
    return float(found[1]) * UNITS[found[2]]


def moment(text: str) -> float:
    try:
        if text[-1:] in UNITS:
            return time.time() - duration(text)
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise ValueError(
            f"{text} is no time: write it like 2026-05-31T14:00, or 8h ago as 8h"
        ) from None


@click.command("history")
@click.argument("log")
@click.option("--show", type=click.Choice(list(TITLES)), help="Only this table. CSV: states.")
@click.option("--node", metavar="ID", help="Only this node.")
@click.option("--since", type=moment, metavar="TIME", help="2026-05-31T14:00, or 8h for 8 h ago.")
@click.option("--until", type=moment, metavar="TIME", help="Like --since.")
@click.option("--every", type=duration, metavar="STEP", help="The trends' step: 15m, 8h, 1d...")
@click.option("--csv", "as_csv", is_flag=True, help="Print one table as CSV.")
@json_option
def command(log: str, show: str | None, as_csv: bool, as_json: bool, **options: Any) -> None:
    """Summarise a monitor's LOG: time in each state, alarms and trends."""
    from siftnode.monitoring.history import COLUMNS, history

    if as_csv and as_json:
        raise click.UsageError("give either --csv or --json")
    found = history(log, **options)
    for name in [show] if show else ["states"] if as_csv else TITLES:
        rows = getattr(found, name)
        if as_json:
            for row in rows:
                print_json({"type": name.removesuffix("s"), **row})
        elif as_csv:
            _print_csv(COLUMNS[name], rows)
        else:
            _print_table(TITLES[name], COLUMNS[name], rows)


def _print_csv(columns: tuple[str, ...], rows: list[dict[str, Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(
        [columns, *([_field(*item) for item in row.items()] for row in rows)]
    )
    sys.stdout.buffer.write(text.getvalue().encode())


def _field(column: str, value: Any) -> Any:
    if column == "start":
        return datetime.fromtimestamp(value).astimezone().isoformat(timespec="seconds")
    if isinstance(value, str):
        text = printable(value)
        # A spreadsheet would run it as a formula.
        return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
    return round(value, 6) if isinstance(value, float) else value


def _print_table(title: str, columns: tuple[str, ...], rows: list[dict[str, Any]]) -> None:
    """A long log has thousands of rows, which would take rich's table seconds."""
    from rich.cells import cell_len

    if not rows:
        print(f"{title}: none\n")
        return
    header = ["time" if column == "seconds" else column.replace("_", " ") for column in columns]
    lines = [header, *([_cell(*item) for item in row.items()] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    is_text = [isinstance(value, str | bool) or key == "start" for key, value in rows[0].items()]
    print(title)
    for line in lines:
        cells = (
            cell + gap if left else gap + cell
            for cell, width, left in zip(line, widths, is_text, strict=True)
            for gap in [" " * (width - cell_len(cell))]
        )
        print("  ".join(cells).rstrip())
    print()


def _cell(column: str, value: Any) -> str:
    match column, value:
        case _, None:
            return "-"
        case "start", _:
            return f"{datetime.fromtimestamp(value):%Y-%m-%d %H:%M:%S}"
        case "seconds", _:
            return str(timedelta(seconds=round(value)))
        case "share", _:
            return f"{value:.1%}"
        case "ended", _:
            return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else printable(str(value))
