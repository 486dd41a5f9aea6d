"""One kernel source, two compilers: viper on a board, Numba on the host.

Rules for a kernel, so that both give the same integers:
- Cast a buffer before use, as in `p = ptr16(uint(p))`. `ptr8` and `ptr16` load unsigned.
- A value must fit in 32 bits when it is shifted right, divided, compared or stored. Sums and
  products on the way there may wrap, because the wrapping cancels.
- Never divide by zero.

Viper keeps its first three arguments in registers, and a load at a constant offset is one
instruction. Fast kernels therefore put their hottest pointers first and walk them.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING or sys.implementation.name != "micropython":
    from siftcore.numba_viper import (
        ON_BOARD,
        as_buffer,
        const,
        integers,
        micropython,
        ptr8,
        ptr16,
        ptr32,
        uint,
    )
else:
    from array import array

    import micropython
    from micropython import const

    ON_BOARD = True
    as_buffer = memoryview
    # The compiler resolves these by name; they only have to be importable.
    ptr8 = ptr16 = ptr32 = uint = None

    def integers(count: int) -> array:
        return array("i", (0 for _ in range(count)))


__all__ = [
    "ON_BOARD",
    "as_buffer",
    "const",
    "integers",
    "micropython",
    "ptr8",
    "ptr16",
    "ptr32",
    "uint",
]
