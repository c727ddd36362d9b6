"""Arrays for the compiled loops to work in."""

import math
import threading
from typing import Any

import numpy as np

from svmrepro.compute.vectors import LANES

CACHE_LINE = 64  # bytes
_thread = threading.local()


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.empty) -> np.ndarray:
    """An array that begins on a cache line. In numpy's own, every other vector straddles two, and is read slowly."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = make(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def padded(rows: int, columns: int, multiple: int = LANES) -> np.ndarray:
    """Zeros in float32, with rows long enough that a loop over whole vectors has no remainder."""
    return aligned((rows, -(-columns // multiple) * multiple), np.float32, np.zeros)


def scratch(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that is this thread's until it asks for another. Fresh memory can cost more than what is put in it."""
    size = math.prod(shape) * dtype.itemsize
    if len(getattr(_thread, "memory", ())) <= size:
        _thread.memory = aligned((size + 1,), np.uint8)
    return np.ndarray(shape, dtype, _thread.memory)
