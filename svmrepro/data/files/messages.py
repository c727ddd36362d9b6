"""Pieces of messages: overrides that can be pasted into a shell, and short lists."""

import re
import shlex
from collections.abc import Iterable

SHELL_EXPANDS = re.compile(r'["$`!\\]')


def override(key: str, value: object) -> str:
    """`dataset.key=value`, quoted first for Hydra and then for the shell."""
    text = "[" + ",".join(map(_for_hydra, value)) + "]" if isinstance(value, list) else _for_hydra(value)
    argument = f"dataset.{key}={text}"
    # Double quotes outside suit every shell, unless the value holds something that a shell expands in them.
    return f'"{argument}"' if "'" in argument and not SHELL_EXPANDS.search(argument) else shlex.quote(argument)


def _for_hydra(value: object) -> str:
    text = str(value)
    if not isinstance(value, str) or (re.fullmatch(r"[\w./+-]+", text, re.ASCII) and text.lower() != "null"):
        return text
    quote = '"' if SHELL_EXPANDS.search(text) else "'"
    return quote + text.replace(quote, "\\" + quote) + quote


def listing(items: Iterable[object], most: int = 8) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:160]
