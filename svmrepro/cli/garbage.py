"""Imports leave no garbage, and looking for it takes a fifth of their time."""

import gc

_USUAL, _RARELY = gc.get_threshold(), 500_000


def collect_rarely() -> None:
    gc.set_threshold(_RARELY)


def collect_as_usual() -> None:
    """Call it before any plug-in is loaded: what exists by now is never collected, so its files are never flushed."""
    if gc.get_threshold()[0] == _RARELY:
        gc.freeze()
        gc.set_threshold(*_USUAL)
