"""The peer in bench_monitor: python -m tools.plain_logger readline|in_waiting LOG PORT..."""

import json
import sqlite3
import sys
import time
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

import serial


def main(reader: str, log: str, *ports: str) -> None:
    """A thread for each port; one writer commits four times a second. No checksums, no state."""
    rows: SimpleQueue[tuple[float, str, str]] = SimpleQueue()

    def keep(line: bytes) -> None:
        with suppress(ValueError):
            rows.put((time.time(), json.loads(line)["type"], line.decode()))

    def read(name: str) -> None:
        port, rest = serial.Serial(name), b""
        while reader == "readline":
            keep(port.readline())
        while True:
            *lines, rest = (rest + port.read(port.in_waiting or 1)).split(b"\n")
            for line in lines:
                keep(line)

    database = sqlite3.connect(log)
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE messages (time, type, message)")
    for name in ports:
        Thread(target=read, args=(name,), daemon=True).start()
    while True:
        time.sleep(0.25)
        with database:
            batch = [rows.get() for _ in range(rows.qsize())]
            database.executemany("INSERT INTO messages VALUES (?, ?, ?)", batch)


if __name__ == "__main__":
    main(*sys.argv[1:])
