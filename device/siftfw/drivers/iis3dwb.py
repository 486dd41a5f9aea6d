"""IIS3DWB."""

from siftfw.driver import Driver


class Sensor(Driver):
    TITLE = "IIS3DWB"
    RATES = {26667: (5, 6300, 1)}
    RANGES = {2: (0, 16393, 32768), 4: (2, 8197, 32768), 8: (3, 4098, 32768), 16: (1, 2049, 32768)}
