"""A sensor's registers, over SPI or I2C. Nothing here allocates once a bus is open."""

from siftcore.compilers import const
from siftfw.board import Board

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_I2C_HERTZ = const(400_000)


class SpiBus:
    def __init__(self, board: Board, wiring: dict, driver: "Any") -> None:
        self._spi, self._select = board.open_spi(wiring, driver.SPI_MODE, driver.SPI_HERTZ)
        self._shift, self._read_flags = driver.SPI_ADDRESS_SHIFT, driver.SPI_READ_FLAGS
        self._command, self._setting = bytearray(1), bytearray(2)
        # The clock line takes its idle level only with the first byte.
        self._spi.write(self._command)

    def read(self, register: int, buffer: "Any") -> None:
        command, spi, select = self._command, self._spi, self._select
        command[0] = register << self._shift | self._read_flags
        select(0)
        spi.write(command)
        spi.readinto(buffer)
        select(1)

    def write(self, register: int, value: int) -> None:
        self._setting[0], self._setting[1] = register << self._shift, value
        self._select(0)
        self._spi.write(self._setting)
        self._select(1)


class I2cBus:
    """Raises OSError when the sensor does not answer."""

    def __init__(self, board: Board, wiring: dict, driver: "Any") -> None:
        self._i2c = board.open_i2c(wiring, _I2C_HERTZ)
        self._address, self._read_flags = wiring["address"], driver.I2C_READ_FLAGS
        self._setting = bytearray(1)

    def read(self, register: int, buffer: "Any") -> None:
        self._i2c.readfrom_mem_into(self._address, register | self._read_flags, buffer)

    def write(self, register: int, value: int) -> None:
        self._setting[0] = value
        self._i2c.writeto_mem(self._address, register, self._setting)


def open_bus(board: Board, wiring: dict, driver: "Any") -> "SpiBus | I2cBus":
    return (SpiBus if wiring["bus"] == "spi" else I2cBus)(board, wiring, driver)
