"""`@micropython.native` for the code that drains the sensor: machine code on a board, else Python.

Besides being slower, a bytecode function with more than a few variables puts its frame on the heap.
The compiler resolves the decorator by name, so this stand-in is used on CPython only.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Function = TypeVar("Function")


class micropython:  # noqa: N801
    @staticmethod
    def native(function: "Function") -> "Function":
        return function
