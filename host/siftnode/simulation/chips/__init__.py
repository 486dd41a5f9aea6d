"""Register-level models of the sensors.

Their figures come from the parts' documents and not from our drivers, which they are to test.
"""

from siftnode.simulation.chips.chip import Chip, Tape
from siftnode.simulation.chips.parts import CHIPS

__all__ = ["CHIPS", "Chip", "Tape"]
