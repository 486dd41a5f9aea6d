import os
import subprocess
from contextlib import ExitStack

import pytest
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from tests.monitoring.rig import SIFTNODE, Board, Watch


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """The only ports that discovery sees, so that no test opens a port that it did not make."""

    class Bus(list):
        def attach(self, device, vid=0x2E8A, pid=0x0005, serial_number=None):
            port = ListPortInfo(device, skip_link_detection=True)
            port.vid, port.pid, port.serial_number = vid, pid, serial_number
            self.append(port)

    bus = Bus()
    monkeypatch.setattr(list_ports, "comports", bus.copy)
    return bus


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def plug(cleanup):
    if not hasattr(os, "openpty"):
        pytest.skip("needs pseudo-terminals")

    def make(*arguments):
        board = Board(*arguments)
        cleanup.callback(board.unplug)
        return board

    return make


@pytest.fixture
def board(plug):
    return plug()


@pytest.fixture
def watch(cleanup):
    def start(*ports, **options):
        watching = Watch(ports, **options)
        cleanup.callback(watching.stop)
        return watching

    return start


@pytest.fixture
def spawn(cleanup, tmp_path):
    """Start `siftnode monitor` on a board, as a process whose output goes to files."""

    def start(board, *options, **popen):
        out, err = tmp_path / "out.txt", tmp_path / "err.txt"
        with out.open("wb") as stdout, err.open("wb") as stderr:
            command = [*SIFTNODE, "monitor", "--port", board.port, *map(str, options)]
            process = subprocess.Popen(command, **{"stdout": stdout, "stderr": stderr} | popen)
        cleanup.enter_context(process)
        cleanup.callback(process.kill)
        process.out, process.err = out.read_text, err.read_text
        return process

    return start
