"""Keeps the sensor running and its FIFO drained, and accounts for every frame."""

from siftcore.compilers import const
from siftfw.driver import Driver
from siftfw.sinks import COUNTER_MASK, Blocks, Windows

# A fault is a state and its detail.
MISSING = (b"missing", b"it does not answer: check its wiring")
SILENT = (b"stuck", b"it answers, but delivers no samples")
OVERRUNNING = (b"stuck", b"its FIFO overruns before any window is whole")

_RETRY_US = const(1_000_000)
_SILENCE_US = const(250_000)
_LONGEST_INTERVAL_US = const(20_000)
_REACTION_US = const(250)  # from reading the level to reading the first frame, generously
_HOPELESS_OVERRUNS = const(10)
_MEASURING_US = const(1_000_000)
_MEASURING_FRAMES = const(1000)


class Acquisition:
    """Call `poll` often. `lost` counts the frames that the sensor made and no sink kept."""

    def __init__(self, sensor: Driver, rate: float, range_g: "int | None", sink: Windows) -> None:
        self._sensor, self._rate, self._range_g = sensor, rate, range_g
        self._now, self._difference = sensor.clock.ticks_us, sensor.clock.ticks_diff
        self.sink: Windows | Blocks = sink
        self._interval_us = min(int(sensor.FIFO_FRAMES * 250_000 / rate), _LONGEST_INTERVAL_US)
        # A FIFO this full could overrun before its first frame is read.
        self._full = sensor.FIFO_FRAMES - 1 - int(rate * _REACTION_US / 1e6)
        self.fault: tuple | None = None
        self.lost = 0
        self.busy_us = 0
        """Time spent in `poll`. Its reader sets it back."""
        self.measured_frames = self.measured_us = 0
        """The sensor made this many frames in this time."""
        self._running = False
        self._overruns = self._backlog = self._span_frames = self._span_us = 0
        self._polled_at = self._counted_at = self._heard_at = self._now()

    def poll(self) -> None:
        waited = self._difference(self._now(), self._polled_at)
        if self._running:
            if waited >= self._interval_us:
                self.drain()
        elif waited >= _RETRY_US:
            self.start()

    def start(self) -> None:
        """Set the sensor up afresh."""
        self._polled_at = self._now()
        try:
            self._check_identity()
            self._sensor.start(self._rate, self._range_g)
            self._resume()
        except OSError:
            self._stop(MISSING)
            return
        self._running = True
        self._lose(0)

    def redirect(self, sink: "Windows | Blocks") -> None:
        """Fill `sink` from the next `start` on."""
        self.sink.skip(0)
        self.sink = sink
        self._overruns = 0

    def idle_ms(self, now: int) -> int:
        """How long `poll` can be left alone."""
        interval = self._interval_us if self._running else _LONGEST_INTERVAL_US
        waited = self._difference(now, self._polled_at) if self._running else 0
        return max(interval - waited + 999, 0) // 1000

    def drain(self) -> None:
        if not self._running:
            return
        self._polled_at = started = self._now()
        try:
            if self.sink.room:
                self._drain(started)
        except OSError:
            self._stop(MISSING)
        self.busy_us = (self.busy_us + self._difference(self._now(), started)) & COUNTER_MASK

    def _drain(self, now: int) -> None:
        sensor, sink = self._sensor, self.sink
        level = sensor.level()
        if level >= self._full:
            self._recover()
            return
        self._count(level, now)
        if not level:
            self._check_identity()
            if self._difference(now, self._heard_at) > _SILENCE_US:
                self._stop(SILENT)
            return
        self._heard_at = now
        while self._backlog and sink.room:
            count = min(self._backlog, sink.room, sensor.burst)
            in_step = sensor.read(count)
            # An SPI bus reads on happily when the sensor has gone.
            self._check_identity()
            if not in_step:
                self._recover()
                return
            if count == sink.room:
                self._overruns = 0
            sink.take(count)
            self._backlog -= count
        if self._overruns < _HOPELESS_OVERRUNS:
            self.fault = None

    def _count(self, level: int, now: int) -> None:
        self._span_frames += level - self._backlog
        self._span_us += self._difference(now, self._counted_at)
        self._backlog, self._counted_at = level, now
        if self._span_us >= _MEASURING_US and self._span_frames >= _MEASURING_FRAMES:
            self.measured_frames, self.measured_us = self._span_frames, self._span_us
            self._span_frames = self._span_us = 0

    def _recover(self) -> None:
        """A FIFO does not say how much it dropped, so that is reckoned from the time."""
        self._check_identity()
        backlog, counted_at = self._backlog, self._counted_at
        frames = self.measured_frames + self._span_frames
        elapsed = self.measured_us + self._span_us
        per_us = frames / elapsed if frames >= 100 else self._rate / 1e6
        self._sensor.clear()
        self._resume()
        made = round(per_us * self._difference(self._counted_at, counted_at))
        self._lose(max(backlog + made - self._backlog, 1))
        self._overruns += 1
        if self._overruns >= _HOPELESS_OVERRUNS:
            self.fault = OVERRUNNING

    def _resume(self) -> None:
        self._polled_at = self._counted_at = self._heard_at = self._now()
        self._backlog = self._sensor.level()

    def _check_identity(self) -> None:
        if not self._sensor.answers():
            raise OSError

    def _stop(self, fault: tuple) -> None:
        self.fault, self._running = fault, False
        self.measured_frames = self.measured_us = self._span_frames = self._span_us = 0
        self._lose(0)

    def _lose(self, missed: int) -> None:
        self.lost = (self.lost + missed + self.sink.skip(missed)) & COUNTER_MASK
