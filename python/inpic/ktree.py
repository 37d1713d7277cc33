"""The k-tree search on any arrays of one, two or three dimensions: series, maps or volumes.

>>> forest = Forest([monday, tuesday])
>>> forest.search(tuesday[500:700], k=1)
[Match(item=1, origin=(500,), distance=0.0)]
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._options import Method
from .errors import InvalidError

__all__ = ["Forest", "Match"]

# The engine's symbol for no sample, and ours for a value that the data does not have.
_DUMMY = 255
_UNSEEN = 254
_DEFAULT_BINS = 16
_QUANTILE_SAMPLES = 1 << 20


@dataclass(frozen=True, slots=True)
class Match:
    """A window of the query's shape."""

    item: int
    """Which of the arrays it lies in."""
    origin: tuple[int, ...]
    """Its first sample on each axis."""
    distance: float
    """The share of the query's samples with no equal in the same part of the window."""


class _Alphabet:
    """Gives each value of one feature its symbol."""

    def __init__(self, planes: Sequence[NDArray[Any]], bins: int | None) -> None:
        values = np.concatenate([np.ma.getdata(plane)[~_absent(plane)] for plane in planes])
        if values.dtype.kind not in "biufSU" or values.size == 0:
            raise InvalidError("the arrays must hold numbers or text, and not only gaps")
        self.is_text = values.dtype.kind in "SU"
        if bins is None and values.dtype.kind != "f":
            self.marks, self.is_exact = np.unique(values), True
            if len(self.marks) <= _UNSEEN:
                return
        bins = _DEFAULT_BINS if bins is None else bins
        if self.is_text or not 2 <= bins <= _UNSEEN:
            raise InvalidError(
                f"numbers take 2 to {_UNSEEN} bins, and text as many values and no bins"
            )
        if len(values) > _QUANTILE_SAMPLES:
            values = np.random.default_rng(0).choice(values, _QUANTILE_SAMPLES)
        self.marks, self.is_exact = _upper_edges(np.sort(values), bins), False

    def symbols(self, plane: NDArray[Any]) -> NDArray[np.uint8]:
        values = np.ma.getdata(plane)
        if values.dtype.kind not in ("SU" if self.is_text else "biuf"):
            raise InvalidError(f"the arrays hold {self.marks.dtype}, and this one {values.dtype}")
        symbols = np.searchsorted(self.marks, values).astype(np.uint8)
        if self.is_exact:
            symbols[self.marks.take(symbols, mode="clip") != values] = _UNSEEN
        symbols[_absent(plane)] = _DUMMY
        return symbols


def _upper_edges(rest: NDArray[Any], bins: int) -> NDArray[Any]:
    """The greatest value of each bin but the last, for sorted values.

    Each bin takes its share of what is left, so that a value as common as the zero of a sparse
    series takes one bin, which it shares with no other.
    """
    edges = []
    while bins > 1 and len(rest):
        share = -(-len(rest) // bins)
        first, end = (np.searchsorted(rest, rest[share - 1], side) for side in ("left", "right"))
        if first > 0 and end - first > share:
            end = first
        edges.append(rest[end - 1])
        rest, bins = rest[end:], bins - 1
    return np.array(edges)


def _absent(plane: NDArray[Any]) -> NDArray[np.bool_]:
    masked = np.ma.getmaskarray(plane)
    return masked | np.isnan(np.ma.getdata(plane)) if plane.dtype.kind == "f" else masked


class Forest:
    """Arrays with their k-trees, in memory.

    Integers and text with at most 254 distinct values are compared as they are. Other numbers are
    first sorted into `bins` classes of about equal size (by default 16). NaN and masked samples
    are left out of a query, and match nothing in the data.
    """

    def __init__(
        self,
        arrays: NDArray[Any] | Iterable[ArrayLike],
        *,
        bins: int | None = None,
        channels: bool = False,
        leaf: int | None = None,
    ) -> None:
        """Take one array, or a list of them.

        With `channels`, the last axis holds several features of each sample, such as colours.
        `leaf`, the side of the smallest nodes, changes the speed and never an exact answer.
        """
        self._channels = channels
        listed: Iterable[Any] = [arrays] if hasattr(arrays, "__array__") else arrays
        items = [self._features(array) for array in listed]
        if len({(item.ndim, len(item)) for item in items}) != 1:
            raise InvalidError("give one or more arrays, with equal numbers of axes and channels")
        self._alphabets = [_Alphabet(planes, bins) for planes in zip(*items, strict=True)]
        self._native = _native.Forest([self._symbols(item) for item in items], leaf)

    def search(
        self,
        query: ArrayLike,
        *,
        k: int | None = 20,
        threshold: float | None = None,
        per_item: int = 1,
        method: Method = "exact",
        level: int | None = None,
        weights: Sequence[float] | None = None,
        refine: bool = True,
        tolerance: float = 0.0,
        query_threshold: float | None = None,
        representative_threshold: float | None = None,
    ) -> list[Match]:
        """The `k` windows nearest to `query`, with at most `per_item` in one array.

        `level` is how much layout counts: 0 ignores it, and each level halves the parts that are
        compared. `weights` are those of the channels. The rest tune the approximate methods.
        """
        options = {
            "k": k,
            "threshold": threshold,
            "per_item": per_item,
            "method": method,
            "level": level,
            "weights": weights,
            "refine": refine,
            "tolerance": tolerance,
            "query_threshold": query_threshold,
            "representative_threshold": representative_threshold,
        }
        found = json.loads(self._native.search(self._symbols(self._features(query)), options))
        return [Match(each["item"], tuple(each["origin"]), each["distance"]) for each in found]

    def _features(self, given: ArrayLike) -> NDArray[Any]:
        array = np.asanyarray(given)
        if not 1 <= array.ndim - self._channels <= 3 or array.size == 0:
            raise InvalidError(f"an array has samples on 1 to 3 axes, and this is {array.shape}")
        return np.moveaxis(array, -1, 0) if self._channels else array[None]

    def _symbols(self, features: NDArray[Any]) -> NDArray[np.uint8]:
        if len(features) != len(self._alphabets):
            raise InvalidError(
                f"the arrays have {len(self._alphabets)} channels, not {len(features)}"
            )
        return np.stack(
            [a.symbols(plane) for a, plane in zip(self._alphabets, features, strict=True)]
        )
