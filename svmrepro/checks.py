"""Checks on parameters, worded for the person who set them."""

import math
from numbers import Integral, Real

from svmrepro.errors import InputError


def require(holds: bool, name: str, value: object, wanted: str) -> None:
    if not holds:
        raise InputError(f"{name}={value!r} is not allowed: use {wanted}.")


def is_number(value: object) -> bool:
    return isinstance(value, float | int | Real) and not isinstance(value, bool) and math.isfinite(value)


def require_positive(name: str, value: float, otherwise: str = "") -> None:
    require(is_number(value) and value > 0, name, value, f"a number above 0{otherwise}")


def require_fraction(name: str, value: float) -> None:
    require(is_number(value) and 0 < value <= 1, name, value, "a number above 0 and at most 1")


def require_count(name: str, value: int, least: int = 1) -> None:
    whole = isinstance(value, int | Integral) and not isinstance(value, bool)
    require(whole and value >= least, name, value, f"a whole number, {least} or more")
