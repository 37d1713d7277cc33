"""What searches return. The fields are those of the command line's JSON."""

from __future__ import annotations

import binascii
import json
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from . import _native
from ._media import Media
from .errors import Error, IncompleteWarning


class Box(NamedTuple):
    """An upright rectangle of pixels, with the origin at the top left."""

    x: int
    y: int
    width: int
    height: int

    @property
    def center(self) -> tuple[int, int]:
        """Its middle pixel, as (x, y)."""
        return self.x + self.width // 2, self.y + self.height // 2

    @property
    def edges(self) -> tuple[int, int, int, int]:
        """(left, top, right, bottom), as Pillow's `crop` takes them."""
        return self.x, self.y, self.x + self.width, self.y + self.height


class TimeRange(NamedTuple):
    """A span of a recording, in seconds."""

    start: float
    end: float


class _Shown:
    __slots__ = ()

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


@dataclass(frozen=True, slots=True)
class Hit(_Shown):
    """One occurrence of a query in a file. Hits in sound have no geometry."""

    path: str
    score: float
    """From 0 to 1; higher is better."""
    relation: Literal["identical", "copy", "crop", "inset", "overlap"]
    confirmed: bool
    """Whether it was checked on the file's own pixels or samples."""
    box: Box | None = None
    """The upright bounds of the shared area in the file."""
    query_box: Box | None = None
    corners: tuple[tuple[float, float], ...] | None = None
    """Where the corners of `query_box` fall in the file, clockwise from the top left."""
    scale: float | None = None
    """Pixels of the file per pixel of the query."""
    angle: float | None = None
    """Degrees clockwise, applied after any mirroring."""
    mirrored: bool | None = None
    page: int | None = None
    time: TimeRange | None = None
    query_time: TimeRange | None = None
    matched: Literal["picture", "sound"] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair(Hit):
    """Two files that share content: a hit of the file `query` in the file `path`."""

    query: str
    query_page: int | None = None
    query_shared: float
    """The share of the query's area, or of its length, that the two have in common."""
    shared: float
    """The same share of the other file."""
    original: Literal["query", "path"]
    """Which of the two is the better original."""
    group: int
    """The number of its group, counted from 1."""


def groups(pairs: Iterable[Pair]) -> list[list[str]]:
    """The files that pairs join: the largest group first, and in each the best original first."""
    return _native.groups(
        [(p.query, p.path) if p.original == "query" else (p.path, p.query) for p in pairs]
    )


@dataclass(frozen=True, slots=True)
class Neighbour(_Shown):
    """A file, or its best region, ranked by how much it resembles a query."""

    path: str
    distance: float
    """From 0 to 1; lower is better."""
    hash: str
    """BLAKE3 of the file. Equal distances are ordered by it, and then by path."""
    box: Box | None = None
    node: str | None = None
    page: int | None = None
    time: TimeRange | None = None


T = TypeVar("T")


class Results(list[T]):
    """A list, best first, that also says which files could not be searched."""

    unscanned: Sequence[str] = ()
    """Pictures that could hold the query and were not scanned for it."""
    unread: Sequence[Error] = ()
    """Why files that might have been among the results could not be read."""
    undescribed: int = 0
    """How many files the index has no description of."""
    _haystack: Media | None = None

    @property
    def complete(self) -> bool:
        """Whether every file was searched."""
        return not (self.unscanned or self.unread or self.undescribed)

    def _repr_html_(self) -> str:
        from . import _html

        return _html.table(self, self._haystack, self._gaps())

    def _gaps(self) -> str:
        count = len(self.unscanned) + len(self.unread) + self.undescribed
        hint = '; scan="always" covers all that can be read' if self.unscanned else ""
        return f"{count} of the files could not be searched{hint}" if count else ""


def announced(results: Results[T]) -> Results[T]:
    """`results`, with a warning at the user's call if a "none" or a ranking cannot be trusted."""
    if not results.complete and (not results or isinstance(results[0], Neighbour)):
        warnings.warn(results._gaps(), IncompleteWarning, stacklevel=3)
    return results


def record(fields: dict[str, Any]) -> Any:
    """The `object_hook` that gives JSON its Python types."""
    if "width" in fields:
        return Box(**fields)
    if "start" in fields:
        return TimeRange(**fields)
    for key, raw in (("path", "path_base64"), ("query", "query_base64")):
        if raw in fields:
            fields[key] = os.fsdecode(binascii.a2b_base64(fields.pop(raw)))
    if "corners" in fields:
        fields["corners"] = tuple(map(tuple, fields["corners"]))
    return fields


_DECODER = json.JSONDecoder(object_hook=record)


def parsed(kind: type[T], text: str) -> Results[T]:
    """The results in a JSON array."""
    return Results([kind(**fields) for fields in _DECODER.raw_decode(text)[0]])


def hits(text: str, unscanned: Sequence[str], undescribed: int) -> Results[Hit]:
    """The native answer to `find`."""
    results = parsed(Hit, text)
    results.unscanned, results.undescribed = unscanned, undescribed
    return results


def neighbours(text: str, unread: Sequence[Error], undescribed: int) -> Results[Neighbour]:
    """The native answer to `similar`."""
    results = parsed(Neighbour, text)
    results.unread, results.undescribed = unread, undescribed
    return results


def pairs(text: str, undescribed: int) -> Results[Pair]:
    """The native answer to `dupes`."""
    results = parsed(Pair, text)
    results.undescribed = undescribed
    return results


def joined(parts: Iterable[Results[T]]) -> Results[T]:
    """All results and all gaps of several answers, in the order given."""
    whole: Results[T] = Results()
    unscanned: list[str] = []
    unread: list[Error] = []
    for part in parts:
        whole += part
        unscanned += part.unscanned
        unread += part.unread
        whole.undescribed += part.undescribed
    whole.unscanned, whole.unread = unscanned, unread
    return whole
