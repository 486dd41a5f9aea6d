"""ADXL345."""

from siftfw.driver import Driver


class Sensor(Driver):
    TITLE = "ADXL345"
    RATES = {3200 >> n: (15 - n, 1600 >> n, 2 if n < 2 else 1) for n in range(6)}
    RANGES = {2 << n: (n, 256, 512 << n) for n in range(4)}
