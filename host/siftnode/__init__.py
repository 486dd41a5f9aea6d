"""Vibration fault diagnosis: train on a laptop, run on a MicroPython board."""

import lazy_loader

# The public names stand in __init__.pyi. Loading them on first use keeps the commands quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
