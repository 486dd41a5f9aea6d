"""Expected failures."""

from importlib import import_module
from types import ModuleType


class SiftnodeError(ValueError):
    """A failure that the user can mend. Its message is one line: the cause, then the way out."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise SiftnodeError(
            f"{purpose} needs the '{extra}' extra: "
            f'run pip install ".[{extra}]" in the siftnode source folder'
        ) from error
