"""The keyword arguments of the searches. They have the names and defaults of the flags."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

from ._measure import Measure, as_measure
from ._media import Query, media
from ._spelling import known, spelled

Method: TypeAlias = Literal["exact", "brute", "gvn", "vn", "pm"]


class FindOptions(TypedDict, total=False):
    """What `find` and `locate` take."""

    region: Sequence[int] | None
    """Use this (x, y, width, height) of the query."""
    scan: Literal["auto", "always", "never"]
    """When to scan the files' own pixels for pieces too small for the index."""
    color: Literal["any", "strict"]
    """Whether a copy in other colours is a match."""
    min_score: float
    """Leave out hits that score less."""
    k: int | None
    """The most hits; by default, all."""


@dataclass(frozen=True)
class Windows:
    """A search of every window of the query's size, by k-trees, in more detail than a method."""

    method: Method = "exact"
    feature: Literal["histogram", "texture", "color-texture"] = "color-texture"
    level: int | None = None
    """How much layout counts: 0 ignores it, and each level halves the parts compared."""
    refine: bool = True
    tolerance: float = 0.0
    query_threshold: float | None = None
    representative_threshold: float | None = None


class SimilarOptions(TypedDict, total=False):
    """What `similar` takes."""

    k: int
    """The most results; by default, 20."""
    threshold: float | None
    """The greatest distance of a result."""
    measure: Measure | str | None
    """A measure, or the name of a preset."""
    within: bool | Literal["nodes"] | Method | Windows | None
    """Search inside files: the nodes of the measure's tree, or windows. True is "exact"."""
    min_depth: int | None
    """With `within="nodes"`, try only nodes that have this many levels below them."""
    region: Sequence[int] | None
    """Use this (x, y, width, height) of the query: its cells, or with `within` its pixels."""
    moves: str | Iterable[str] | None
    """How a pattern may move: any of translate, rotate and mirror."""
    cell_thresholds: str | Mapping[str, float] | None
    """The greatest distance of single cells of a pattern."""
    borrow: Mapping[str, Query] | None
    """Cells from other pictures: `{"00": sky}`, or `{"00=03": sky}` to put its 03 at 00."""
    like: Query | Iterable[Query] | None
    """Good results, to learn from."""
    unlike: Query | Iterable[Query] | None
    """Bad results, to learn from and leave out."""
    filter: Literal["exact", "paper", "none"]
    """Which pictures are dropped early. Only "paper" can lose results."""
    index: str | None
    """Force an index. All give the same answer."""


def for_find(options: FindOptions) -> dict[str, Any]:
    """The options as the native module reads them."""
    return spelled(known(options, FindOptions), "region")


def for_similar(options: SimilarOptions) -> dict[str, Any]:
    """The options as the native module reads them."""
    native = spelled(known(options, SimilarOptions), "region", "moves", "cell_thresholds")
    native["measure"] = as_measure(options.get("measure"))._native
    within = options.get("within")
    if isinstance(within, Windows):
        native["windows"] = vars(within)
    elif isinstance(within, bool):
        native["within"] = "exact" if within else None
    native["like"], native["unlike"] = (
        [media(example) for example in examples(native.get(side))] for side in ("like", "unlike")
    )
    native["borrow"] = [
        (cell.partition("=")[0], cell.rpartition("=")[2], media(lender))
        for cell, lender in (options.get("borrow") or {}).items()
    ]
    return native


def examples(given: Any) -> list[Query]:
    """One picture or several, as a list. An array is one picture, and a column of paths is not."""
    if given is None:
        return []
    is_one = (
        isinstance(given, str | bytes | bytearray | memoryview) or getattr(given, "ndim", 0) > 1
    )
    return [given] if is_one or not isinstance(given, Iterable) else list(given)
