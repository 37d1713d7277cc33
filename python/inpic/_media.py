"""Paths, bytes, arrays and Pillow images, in the one form that the native module takes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from .errors import InvalidError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image


class Array(Protocol):
    """A NumPy array, or a tensor that converts to one."""

    def __array__(self) -> Any: ...


class PillowImage(Protocol):
    """A `PIL.Image.Image`."""

    def getexif(self) -> Any: ...


class Media(NamedTuple):
    """What messages call it, and its bytes or its (height, width, channels) pixels.

    With no content, the name is the path of a file.
    """

    name: str
    content: bytes | NDArray[np.uint8] | None


Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Query: TypeAlias = Path | bytes | bytearray | memoryview | Array | PillowImage | Media

_ORIENTATION_TAG = 0x0112


def paths(given: Paths) -> list[str]:
    """One path or several, as a list."""
    if isinstance(given, str | bytes | os.PathLike):
        return [os.fsdecode(given)]
    return [os.fsdecode(path) for path in given]


def media(query: Query) -> Media:
    """A query of any form. Bytes are the content of a file, never its name."""
    if isinstance(query, Media):
        return query
    if isinstance(query, str | os.PathLike):
        return Media(os.fsdecode(query), None)
    if isinstance(query, bytes | bytearray | memoryview):
        return Media("<bytes>", bytes(query))
    if hasattr(query, "__array__"):
        return Media("<array>", _pixels(query))
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(query, pillow.Image):
        return Media("<image>", _pixels(_displayed(query)))
    raise TypeError(
        f"expected a path, bytes, an array or a Pillow image, not {type(query).__name__}"
    )


def _displayed(image: Image) -> Image:
    from PIL import ImageOps

    if image.getexif().get(_ORIENTATION_TAG, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.has_transparency_data and not image.mode.startswith("I"):
        return image if image.mode == "RGBA" else image.convert("RGBA")
    is_plain = image.mode in ("1", "L", "RGB", "F") or image.mode.startswith("I")
    return image if is_plain else image.convert("RGB")


def _pixels(given: object) -> NDArray[np.uint8]:
    import numpy as np

    array = np.asarray(given)
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or array.size == 0:
        raise InvalidError(
            "a picture is an array of (height, width) or (height, width, 1 to 4 channels),"
            f" not {np.shape(np.asarray(given))}"
        )
    if array.shape[2] == 2:
        array = array[..., [0, 0, 0, 1]]
    return np.ascontiguousarray(array if array.dtype == np.uint8 else _eight_bits(array))


def _eight_bits(array: NDArray[Any]) -> NDArray[np.uint8]:
    import numpy as np

    kind = array.dtype.kind
    if kind not in "biuf":
        raise InvalidError(f"a picture is an array of numbers, not of {array.dtype}")
    white = 1 if kind in "bf" else 65535 if (kind, array.itemsize) == ("u", 2) else 255
    low, high = float(array.min()), float(array.max())
    # Resampling leaves floats a little outside their range.
    slack = 0.25 if kind == "f" else 0
    if not -slack <= low <= high <= white + slack:
        raise InvalidError(
            f"a picture of {array.dtype} has values from 0 to {white}, not {low:g} to {high:g}"
        )
    scaled = array.astype(np.float32) * np.float32(255 / white)
    return np.asarray(np.rint(scaled.clip(0, 255)), np.uint8)
