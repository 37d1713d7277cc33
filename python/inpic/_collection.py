"""An index of media files, and the searches of it."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, Unpack

from . import _media, _native, _results
from ._media import Path, Paths, Query, media
from ._options import FindOptions, SimilarOptions, for_find, for_similar
from ._results import Hit, Neighbour, Pair, Results, announced
from .errors import InvalidError

Watcher: TypeAlias = Callable[[str, int, int | None], object]


@dataclass(frozen=True, slots=True)
class Summary:
    """What an update did, and how its paths stand after it."""

    indexed: int
    """Media files that are indexed and can be reached."""
    offline: int
    """Media files that are kept although their disk or folder is away."""
    decoded: int
    recognised: int
    """New or touched paths whose content was known, and so was not decoded."""
    removed: int
    left_out: dict[str, int]
    """Files that are left out, by cause. `Collection.info` names them."""


# SQLite's connections must not be carried across a fork. Each side makes new ones as it needs them.
_OPEN: weakref.WeakSet[Collection] = weakref.WeakSet()


def _disconnect() -> None:
    for collection in list(_OPEN):
        collection._native.disconnect()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_disconnect)


def _scope(paths: Paths | None) -> list[str] | None:
    listed = None if paths is None else _media.paths(paths)
    if listed == []:
        raise InvalidError("the list has no paths; None stands for the whole index")
    return listed


class Collection:
    """An index of pictures, sound and video. Threads and processes can share one.

    A search that is given `paths` brings the index up to date for them, and searches only them.
    One without searches everything in the index as it stands, and gives absolute paths.
    """

    def __init__(self, db: Path | None = None) -> None:
        """Open or make the index in the folder `db`. With no folder it is kept in memory."""
        self._native = _native.Collection(db)
        _OPEN.add(self)

    @classmethod
    def default(cls) -> Collection:
        """The index that the `inpic` command uses when it is given no `--db`."""
        return cls(os.environ.get("INPIC_DB") or _native.default_dir())

    @property
    def db(self) -> str | None:
        """The index's folder, unless it is in memory."""
        return self._native.folder()

    def index(
        self,
        paths: Paths | None = None,
        *,
        detail: float | None = None,
        exclude: str | Iterable[str] | None = None,
        progress: Watcher | None = None,
    ) -> Summary:
        """Index what is new or changed under `paths`, and drop what is gone.

        With no paths, all that were indexed before are updated. The index remembers `detail`, the
        working size of pictures in megapixels, and the globs to `exclude`. `progress(stage, done,
        total)` is called on this thread several times a second. Ctrl-C keeps the work done.
        """
        globs = None if exclude is None else _media.paths(exclude)
        return Summary(**json.loads(self._native.index(_scope(paths), detail, globs, progress)))

    def find(
        self, query: Query, paths: Paths | None = None, **options: Unpack[FindOptions]
    ) -> Results[Hit]:
        """Every occurrence of `query`, best first. The list is empty if there is none."""
        found = self._native.find(media(query), _scope(paths), for_find(options))
        return announced(_results.hits(*found))

    def similar(
        self, query: Query, paths: Paths | None = None, **options: Unpack[SimilarOptions]
    ) -> Results[Neighbour]:
        """The files, or regions of files, that are most like `query`, nearest first."""
        answer = self._native.similar(media(query), _scope(paths), for_similar(options))
        return announced(_results.neighbours(*answer))

    def dupes(
        self,
        paths: Paths | None = None,
        *,
        against: Paths | Collection | None = None,
        min_shared: float | None = None,
        progress: Watcher | None = None,
    ) -> Results[Pair]:
        """The pairs of files that share content, group by group.

        With `against`, other paths or all of another collection, each pair has its `query` here
        and its `path` there. `min_shared` is the least share of the smaller file, by default 0.25.
        """
        others: tuple[_native.Collection, list[str] | None] | None = None
        if isinstance(against, Collection):
            others = against._native, None
        elif against is not None:
            others = self._native, _scope(against)
        found = self._native.dupes(_scope(paths), others, {"min_shared": min_shared}, progress)
        return announced(_results.pairs(*found))

    def repeats(
        self,
        paths: Paths | None = None,
        *,
        min_shared: float | None = None,
        progress: Watcher | None = None,
    ) -> Results[Pair]:
        """The parts that a picture shows twice, as pairs with that file on both sides."""
        options = {"min_shared": min_shared, "repeats": True}
        return announced(
            _results.pairs(*self._native.dupes(_scope(paths), None, options, progress))
        )

    def finder(self, paths: Paths | None = None) -> Finder:
        """`find` for many queries: it looks at `paths` and the index once, now."""
        return Finder(self, self._native.finder(_scope(paths)))

    def searcher(
        self,
        paths: Paths | None = None,
        *,
        kind: Literal["picture", "sound", "video"] = "picture",
        **options: Unpack[SimilarOptions],
    ) -> Searcher:
        """`similar` for many queries of one `kind`: it looks at `paths` and the index once, now."""
        return Searcher(self, self._native.searcher(_scope(paths), kind, for_similar(options)))

    def info(self) -> dict[str, Any]:
        """What the index holds and has left out, as `inpic info --json` gives it."""
        return dict(json.loads(self._native.info(), object_hook=_results.record))

    def check(self) -> dict[str, str]:
        """Read every byte of the index, and give each damaged file with what is wrong with it."""
        found = json.loads(self._native.check(), object_hook=_results.record)
        return {damage["path"]: damage["reason"] for damage in found}

    def forget(self, paths: Paths) -> None:
        """Remove files and folders from the index, with the small copies of their pictures."""
        self._native.forget(_media.paths(paths))

    def merge(self, others: Paths) -> None:
        """Add all that the indexes in other folders hold, without reading any media."""
        self._native.merge(_media.paths(others))

    def __repr__(self) -> str:
        return "Collection()" if self.db is None else f"Collection({self.db!r})"

    def __reduce__(self) -> tuple[type[Collection], tuple[str]]:
        if self.db is None:
            raise TypeError("only a Collection with a folder can be sent to another process")
        return type(self), (self.db,)


class Finder:
    """Finds pieces in one state of an index. `Collection.finder` makes it."""

    def __init__(self, collection: Collection, native: _native.Finder) -> None:
        self.collection, self._native = collection, native

    def find(self, query: Query, **options: Unpack[FindOptions]) -> Results[Hit]:
        """Every occurrence of `query`, best first."""
        return announced(_results.hits(*self._native.find(media(query), for_find(options))))


class Searcher:
    """Ranks the files in one state of an index. `Collection.searcher` makes it."""

    def __init__(self, collection: Collection, native: _native.Searcher) -> None:
        self.collection, self._native = collection, native

    def similar(self, query: Query) -> Results[Neighbour]:
        """The files, or regions of files, that are most like `query`, nearest first."""
        return announced(_results.neighbours(*self._native.similar(media(query))))


def locate(needle: Query, haystack: Query, **options: Unpack[FindOptions]) -> Results[Hit]:
    """Every occurrence of one picture in another, best first. Nothing is stored."""
    picture = media(haystack)
    results = _results.parsed(Hit, _native.locate(media(needle), picture, for_find(options)))
    results._haystack = picture
    return results
