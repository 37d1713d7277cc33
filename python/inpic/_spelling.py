"""Keyword arguments, checked and spelled as the library parses them."""

from collections.abc import Iterable, Mapping
from typing import Any


def known(options: Mapping[str, object], allowed: type) -> Mapping[str, object]:
    """`options`, if a TypedDict names them all."""
    for name in options:
        if name not in allowed.__annotations__:
            choices = ", ".join(allowed.__annotations__)
            raise TypeError(f"unexpected keyword argument {name!r}: choose from {choices}")
    return options


def spelled(options: Mapping[str, object], *names: str) -> dict[str, Any]:
    """A copy of `options` in which these are text: `1,2,3`, `00=0.9,01=0.1` or a number."""
    copy = dict(options)
    for name in names:
        if (value := copy.get(name)) is None:
            continue
        if isinstance(value, Mapping):
            copy[name] = ",".join(f"{key}={number}" for key, number in value.items())
        elif isinstance(value, Iterable) and not isinstance(value, str):
            copy[name] = ",".join(map(str, value)) or None
        else:
            copy[name] = str(value)
    return copy
