"""ADXL355."""

from siftfw.driver import Driver


class Sensor(Driver):
    TITLE = "ADXL355"
    RATES = {4000 >> n: (n, 1000 / (1 << n), 1) for n in range(6)}
    RANGES = {2 << n: (n + 1, 16000 >> n, 32768) for n in range(3)}
