"""What `siftnode flash` runs on a board before it switches to the new firmware."""

from array import array

from siftcore.analysis import Analyser
from siftcore.compilers import micropython, ptr16, uint
from siftfw.board import Board
from siftfw.bus import open_bus
from siftfw.driver import driver_named
from siftfw.node import Node


def find_sensor(board: Board, candidates: list) -> "int | None":
    """The index of the first (sensor name, wiring) whose identity register answers."""
    for index, (name, wiring) in enumerate(candidates):
        driver = driver_named(name)
        sensor = driver(open_bus(board, wiring, driver), board.clock)
        try:
            if sensor.answers():
                return index
        except OSError:
            pass
    return None


def sensor_fault(node: Node) -> "str | None":
    """Sample for a moment. What is wrong with the sensor, if anything."""
    acquisition, windows = node.acquisition, node.windows
    acquisition.start()
    room = windows.room
    while windows.room == room and not acquisition.fault:
        acquisition.wait(1000)
    return acquisition.fault[1].decode() if acquisition.fault else None


@micropython.viper
def _fill_known_window(samples: ptr16, count: int, noise: int) -> int:
    """Two ramps and noise, from the noise's seed to its last state."""
    samples = ptr16(uint(samples))
    for index in range(count):
        noise = (noise * 77 + 13) & 0xFFFF
        samples[index] = (index & 255) + (index * 7 & 127) + (noise >> 9) - 255
    return noise


def known_answer(analyser: Analyser, samples: array) -> list:
    """All that the model makes of a made-up window. Every machine must give the same."""
    _fill_known_window(samples, len(samples), 1)
    analyser.analyse(samples)
    numbers = [int(number) for part in (analyser.features, analyser.scores) for number in part]
    return numbers + [analyser.confidence, analyser.label == analyser.nearest]
