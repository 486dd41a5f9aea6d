"""What every accelerometer driver states and does."""


class Driver:
    """The host reads these facts too, to make recordings look as the sensor delivers them."""

    TITLE: str
    RATES: dict
    """Hz -> (register code, -3 dB bandwidth in Hz, counts between neighbouring values)."""
    RANGES: dict
    """g -> (register code, counts per g, counts from zero to the lower rail)."""
