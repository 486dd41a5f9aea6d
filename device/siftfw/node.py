"""The node's loop: windows to verdicts, trouble to alarms, raw samples on request."""

from siftcore.analysis import Analyser
from siftcore.compilers import const
from siftcore.modelfile import ModelFile
from siftfw import commands
from siftfw.acquisition import MISSING, Acquisition
from siftfw.alarm import Alarm
from siftfw.board import Board
from siftfw.bus import open_bus
from siftfw.driver import Driver, driver_named
from siftfw.reports import Reports, quoted
from siftfw.sinks import BLOCK_FRAMES, COUNTER_MASK, Blocks, Windows

FLAT = (b"stuck", b"its values do not change")

_HEARTBEAT_US = const(2_000_000)
_RECORDING_LEASE_MS = const(7000)
_FLAT_RETRY_MS = const(5000)
_LINK_WAIT_US = const(1000)
_BLOCK_WAIT_US = const(5000)
_IDLE_WAIT_US = const(50_000)
_TROUBLES = ("unknown", "flat", "clipped")


def _sensor_rate(driver: "type[Driver]", name: str, signal: dict) -> float:
    """The rate to set. A model never runs at a rate or scale that it was not trained for."""
    rate = signal["rate"] * signal["decimation"]
    if name == "replay":
        return rate
    rate, range_g = round(rate), signal["range_g"]
    if not (
        name == signal["sensor"]
        and rate in driver.RATES
        and range_g in driver.RANGES
        and driver.RANGES[range_g][1] == signal["scale"]
    ):
        raise ValueError("the model was not trained for this sensor")
    return rate


class Node:
    """Call `start`, then `step` for ever. Without a model the node only records."""

    def __init__(self, board: Board, settings: dict, model: "ModelFile | None") -> None:
        self._board, self._clock = board, board.clock
        signal = model.signal if model else settings["signal"]
        window = model.window if model else BLOCK_FRAMES
        driver = driver_named(settings["sensor"])
        rate = _sensor_rate(driver, settings["sensor"], signal)
        self._sensor = driver(open_bus(board, settings["wiring"], driver), board.clock)
        self.windows = Windows(self._sensor, signal, window)
        self.acquisition = Acquisition(self._sensor, rate, signal["range_g"], self.windows)
        self.analyser = Analyser(model, self.acquisition.poll) if model else None

        labels, healthy = list(model.labels) if model else [], settings["healthy"]
        self._quoted = {label: quoted(label) for label in labels + list(_TROUBLES) + ["stopped"]}
        faults = [label for label in labels if healthy is not None and label != healthy]
        self._troubles = {label: self._quoted[label] for label in faults + list(_TROUBLES)}
        facts = {
            "model": model.id if model else None,
            "labels": labels,
            "healthy": healthy,
            "sensor": settings["sensor"],
            "rate": signal["rate"],
            "decimation": signal["decimation"],
            "range_g": signal["range_g"],
            "rails": signal["rails"],
            "counts_per_g": signal["scale"] if signal["in_g"] else None,
            "unit": "g" if signal["in_g"] else None,
            "window_samples": window if model else None,
            "reset_cause": board.reset_cause,
        }
        features = len(self.analyser.features) if self.analyser else 0
        self._reports = Reports(board, self.acquisition, facts, features, settings["baud"])
        self._commands = commands.Commands(board)
        self._alarm = Alarm(settings["alarm_seconds"])
        self._window_ms = max(round(1000 * window / signal["rate"]), 1)
        self._blocks: Blocks | None = None
        self._fault: tuple | None = None
        self._flat = self._may_count_memory = False
        self._window = self._uptime_s = self._lease_ms = self._flat_ms = 0
        self._second_us = self._spare_us = self._beat_us = self._slept_us = self._stepped_at = 0

    def start(self) -> None:
        self._stepped_at = self._clock.ticks_us()
        self._begin_sampling()

    def step(self) -> None:
        self._board.feed_watchdog()
        elapsed_ms = self._keep_time()
        self.acquisition.poll()
        self._obey(self._commands.next(), elapsed_ms)
        if self._blocks:
            if self._blocks.waiting and not self._reports.outbox.backlog:
                self._reports.samples(self._blocks)
        elif not self.windows.room:
            self._finish_window()
        self._watch_sensor(elapsed_ms)
        if self._beat_us >= _HEARTBEAT_US:
            self.acquisition.drain()
            self._beat(self._board.free_bytes() if self._may_count_memory else None)
        self._reports.outbox.send()
        self._rest()

    def _keep_time(self) -> int:
        """The whole milliseconds since the last step. Only short spans are read from the clock."""
        now = self._clock.ticks_us()
        elapsed = self._clock.ticks_diff(now, self._stepped_at)
        self._stepped_at = now
        self._beat_us += elapsed
        self._second_us += elapsed
        self._uptime_s += self._second_us // 1_000_000
        self._second_us %= 1_000_000
        elapsed += self._spare_us
        self._spare_us = elapsed % 1000
        return elapsed // 1000

    def _obey(self, command: "bytes | None", elapsed_ms: int) -> None:
        # A recording ends by itself when its host stops asking, so that diagnosis resumes.
        self._lease_ms = max(self._lease_ms - elapsed_ms, 0)
        if command is commands.RECORD:
            self._lease_ms = _RECORDING_LEASE_MS
        elif command is commands.STOP:
            self._lease_ms = 0
        elif command:
            self._reports.with_features = command is commands.FEATURES_ON
        if bool(self._lease_ms) != bool(self._blocks):
            self._blocks = Blocks(self._sensor, self.windows) if self._lease_ms else None
            self.acquisition.redirect(self._blocks or self.windows)
            self._begin_sampling()

    def _begin_sampling(self) -> None:
        board, clock = self._board, self._clock
        board.collect_garbage()
        started = clock.ticks_us()
        free_bytes = board.free_bytes()
        # Counting the free memory takes a Pico 9 ms, which the fast sensors' FIFOs do not last.
        counting_us = clock.ticks_diff(clock.ticks_us(), started)
        self._may_count_memory = 2 * counting_us < self.acquisition.fifo_us
        self._flat = False
        self.acquisition.start()
        self._beat(free_bytes)

    def _finish_window(self) -> None:
        samples, analyser, acquisition = self.windows.swap(), self.analyser, self.acquisition
        if self._flat_ms >= _FLAT_RETRY_MS:
            self._flat_ms = 0
            acquisition.start()
        acquisition.drain()
        if not analyser:
            self._update_alarm(None, self._window_ms)
            return
        acquisition.busy_us = 0
        started = self._clock.ticks_us()
        analyser.analyse(samples)
        busy_us = self._clock.ticks_diff(self._clock.ticks_us(), started) - acquisition.busy_us
        label, names = analyser.label, self._quoted
        self._reports.verdict(
            self._window, names[label], names[analyser.nearest], analyser, busy_us
        )
        self._window = (self._window + 1) & COUNTER_MASK
        self._flat = label == "flat"
        self._flat_ms = self._flat_ms + self._window_ms if self._flat else 0
        self._update_alarm(self._troubles.get(label), self._window_ms)

    def _watch_sensor(self, elapsed_ms: int) -> None:
        halted = self.acquisition.fault
        fault = halted or (FLAT if self._flat else None)
        if fault is not self._fault:
            self._fault = fault
            self._reports.sensor(fault)
        elif halted:
            self._update_alarm(b'"missing"' if halted is MISSING else b'"stuck"', elapsed_ms)

    def _update_alarm(self, trouble: "bytes | None", duration_ms: int) -> None:
        if self._alarm.update(trouble, duration_ms):
            self._board.set_alarm(self._alarm.cause is not None)
            self._reports.alarm(self._alarm.cause)

    def _beat(self, free_bytes: "int | None") -> None:
        load = max(self._beat_us - self._slept_us, 0) // max(self._beat_us // 1000, 1)
        self._beat_us = self._slept_us = 0
        fault = self.acquisition.fault or self._fault
        self._reports.heartbeat(
            fault,
            self._alarm.cause,
            self._uptime_s,
            min(load, 1000),
            bool(self._blocks),
            free_bytes,
        )

    def _rest(self) -> None:
        if self._reports.outbox.backlog:
            self._slept_us += self.acquisition.wait(_LINK_WAIT_US)
        elif self._blocks:
            if not self._blocks.waiting:
                self._slept_us += self.acquisition.wait(_BLOCK_WAIT_US)
        elif self.windows.room:
            self._slept_us += self.acquisition.wait(_IDLE_WAIT_US)
