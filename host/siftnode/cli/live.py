"""Showing a monitor's messages as they come: as a dashboard, plain lines or JSON."""

import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any

import click

from siftnode.cli.output import note, print_json, printable

plain_option = click.option("--plain", is_flag=True, help="Print lines, even on a terminal.")


def show(messages: Iterable[dict[str, Any]], title: str, *, as_json: bool, plain: bool) -> None:
    if not (as_json or plain) and sys.stdout.isatty():
        from rich.console import Console

        from siftnode.cli.dashboard import watch

        console = Console()
        if console.is_interactive:
            watch(messages, title, console)
            return
    for message in messages:
        if message["type"] == "notice":
            note(message["text"])
        elif as_json:
            print_json(message)
        elif text := describe(message):
            moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(message["time"]))
            simulated = " (simulated)" if message.get("simulated") else ""
            print(printable(f"{moment}  {message['node']}{simulated}  {text}"), flush=True)


def describe(message: Mapping[str, Any]) -> str | None:
    """A message in a few words, or None for one that is no news to a person."""
    match message["type"]:
        case "verdict":
            nearest = message.get("nearest") or message["label"]
            return "  ".join(
                [
                    message["label"] + ("" if nearest == message["label"] else f" (~{nearest})"),
                    f"{message['confidence']:.0%}",
                    *(
                        f"{key} {message[key]:g}"
                        for key in ("rms", "kurtosis", "lost")
                        if message.get(key)
                    ),
                ]
            )
        case "alarm":
            return f"ALARM: {message.get('cause')}" if message["active"] else "alarm ended"
        case "sensor":
            detail = message.get("detail")
            return f"sensor {message['state']}" + (f": {detail}" if detail else "")
        case "heartbeat" if message.get("sensor_state") not in ("ok", None):
            return f"sensor {message['sensor_state']}"
        case "heartbeat" if "model" in message and message["model"] is None:
            return "no model: run siftnode flash MODEL"
        case "error":
            return f"crashed: {message.get('detail')}"
        case "online":
            return f"online at {message['port']}"
        case "offline":
            return f"offline: {message['reason']}"
        case "restart":
            return "restarted"
        case "gap":
            return f"messages missed: {message['missed']}"
        case "damaged":
            return f"damaged lines: {message['lines']}"
    return None
