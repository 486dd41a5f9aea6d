"""Reading recordings and data sets, and converting them to the samples that a model takes."""

import lazy_loader

# Every command imports ReadOptions, and must not pay for NumPy in doing so.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
