"""The host's end of the emulated Pico's USB serial port.

rp2040py's own host answers idle reads with empty packets, whose interrupts inflate timings, and
takes data in no time even from a closed port. This one behaves as a real full-speed host.
"""

from collections.abc import Callable
from typing import Any

_PACKET_NANOS = 1e6 / 19  # full speed fits 19 bulk packets in a millisecond
_BUFFER_CONTROLS = 0x80
_AVAILABLE = 1 << 10


class UsbHost:
    def __init__(self, cdc: Any, clock: Any, is_reading: Callable[[], bool]) -> None:
        self._cdc, self._usb, self._is_reading = cdc, cdc.usb, is_reading
        self._unsent = bytearray()
        self._open, self._enumerated, self._held = True, False, False
        self._asked: tuple[int, int] | None = None
        self._offered: tuple[int, int] | None = None
        self._transfer = clock.create_alarm(self._take)
        self._hand_over, self._usb.dpram_updated = self._usb.dpram_updated, self._on_buffer
        self._answer, self._usb.on_endpoint_read = self._usb.on_endpoint_read, self._on_read
        self._forget, self._usb.on_reset = self._usb.on_reset, self._on_reset
        cdc.on_device_connected = self._on_enumerated

    def write(self, data: bytes) -> None:
        self._unsent += data

    def connect(self, connected: bool) -> None:
        self._open = connected

    def attend(self) -> None:
        """Act on what has changed since the emulator last ran."""
        if not self._enumerated:
            return
        if self._cdc.dtr != self._open:
            self._cdc.set_control_lines(dtr=self._open, rts=self._open)
        self._give()
        if self._held:
            self._take()

    def _on_enumerated(self) -> None:
        self._enumerated = True

    def _on_reset(self) -> None:
        self._forget()
        self._transfer.cancel()
        self._enumerated = self._held = False
        self._asked = self._offered = None

    def _on_read(self, endpoint: int, size: int) -> None:
        if endpoint != self._cdc._out_endpoint:
            self._answer(endpoint, size)
            return
        self._asked = endpoint, size
        self._give()

    def _give(self) -> None:
        if self._asked and self._unsent:
            (endpoint, size), self._asked = self._asked, None
            self._usb.endpoint_read_done(endpoint, self._unsent[:size], _PACKET_NANOS / 1000)
            del self._unsent[:size]

    def _on_buffer(self, offset: int, control: int) -> None:
        if offset != _BUFFER_CONTROLS + 8 * self._cdc._in_endpoint or not control & _AVAILABLE:
            self._hand_over(offset, control)
            return
        self._offered = offset, control
        self._transfer.schedule(_PACKET_NANOS * (2 if control >> 16 & _AVAILABLE else 1))

    def _take(self) -> None:
        self._held = not (self._open and self._is_reading())
        if self._offered and not self._held:
            offered, self._offered = self._offered, None
            self._hand_over(*offered)
