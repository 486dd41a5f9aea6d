"""MPU-6050."""

from siftfw.driver import Driver


class Sensor(Driver):
    TITLE = "MPU-6050"
    RATES = {1000: (7, 260, 1)}
    RANGES = {2 << n: (n, 16384 >> n, 32768) for n in range(4)}
