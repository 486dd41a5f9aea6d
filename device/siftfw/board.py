"""What the firmware needs from a board. `main.py` provides it from `machine`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Board:
    """The methods that run in the steady loop must not allocate."""

    id: str
    simulated: "str | None"
    reset_cause: str
    clock: "Any"
    """`ticks_us`, `ticks_diff` and `sleep_ms`, as in MicroPython's `time`."""

    def open_spi(self, wiring: dict, mode: int, hertz: int) -> "tuple[Any, Any]":
        """The bus, like a `machine.SPI`, and its chip select, like a `machine.Pin`."""
        raise NotImplementedError

    def open_i2c(self, wiring: dict, hertz: int) -> "Any":
        """The bus, like a `machine.I2C`."""
        raise NotImplementedError

    def can_send(self) -> bool:
        """Whether the serial link has room for at least a byte."""
        raise NotImplementedError

    def send(self, data: bytearray, start: int, count: int) -> None:
        raise NotImplementedError

    def receive(self) -> int:
        """The next byte from the host, or -1."""
        raise NotImplementedError

    def set_alarm(self, active: bool) -> None:
        raise NotImplementedError

    def feed_watchdog(self) -> None:
        raise NotImplementedError

    def collect_garbage(self) -> None:
        raise NotImplementedError

    def free_bytes(self) -> "int | None":
        raise NotImplementedError
