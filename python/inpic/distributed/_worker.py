"""What a worker does with shards: it copies each to its own disk once, and keeps it open.

Nothing here is needed for an answer to be right. A task that lands on another worker, because
its own has died, fetches the shards again.
"""

import contextlib
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from distributed import Client, Future, get_worker

from .. import _native
from .._collection import Collection, Finder
from ..errors import CorruptIndexError, EmptyIndexError, IncompatibleIndexError, ShardError
from ._location import Location

T = TypeVar("T")

_DAMAGE = (CorruptIndexError, EmptyIndexError, IncompatibleIndexError)


def submit(client: Client, label: str, task: Callable[[], T], on: str | None = None) -> Future[T]:
    """Run `task`, on the worker of this address as long as that lives."""
    future: Future[T] = client.submit(
        task,
        key=f"inpic-{label}-{secrets.token_hex(16)}",
        workers=on and [on],
        allow_other_workers=on is not None,
    )
    return future


def enter() -> str:
    """Keep to the worker's number of threads, and give its own folder, which Dask cleans up."""
    worker = get_worker()
    _native.set_threads(worker.state.nthreads)
    return str(worker.local_directory)


class Copy:
    """A shard on this worker's disk."""

    def __init__(self, location: Location, shard: str, folder: Path) -> None:
        self._location, self._shard, self._folder = location, shard, folder
        self._lock = threading.Lock()
        self._collection: Collection | None = None
        self._finder: Finder | None = None

    def collection(self) -> Collection:
        """Its index, which is fetched on first use."""
        with self._lock:
            if not self._collection:
                if not self._folder.exists():
                    self._fetch()
                collection = Collection(self._folder)
                # A search would mend damage from the media, and leave out what it could not reach.
                for path, reason in collection.check().items():
                    raise CorruptIndexError(f"{path}: {reason}", path)
                self._collection = collection
            return self._collection

    def finder(self) -> Finder:
        """Its finder, which stays true as a shard never changes."""
        finder = self._finder = self._finder or self.collection().finder()
        return finder

    def use(self, work: Callable[["Copy"], T]) -> T:
        """The result of `work`. A copy that has been damaged is fetched again, once."""
        try:
            return work(self)
        except _DAMAGE:
            self.discard()
        try:
            return work(self)
        except _DAMAGE as cause:
            url = self._location.url(self._shard)
            raise ShardError(f"{url} cannot be searched: {cause}", url) from cause

    def discard(self) -> None:
        """Delete the copy."""
        with self._lock:
            self._collection = self._finder = None
            shutil.rmtree(self._folder, ignore_errors=True)

    def _fetch(self) -> None:
        os.makedirs(self._folder.parent, 0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder.parent) as partial:
            self._location.fetch(self._shard, Path(partial))
            try:
                os.rename(partial, self._folder)
            except OSError:
                # Workers on one machine can share a cache, and another may have been quicker.
                if not self._folder.exists():
                    raise


_COPIES: dict[Path, Copy] = {}


@dataclass(frozen=True)
class Cache:
    """The shards of one location, and the folder that workers keep them in, if not their own."""

    location: Location
    folder: str | None

    def copy(self, shard: str) -> Copy:
        """This worker's copy of a shard."""
        own = enter()
        folder = Path(self.folder or own, "inpic-shards", shard.replace("/", "-"))
        return _COPIES.get(folder) or _COPIES.setdefault(folder, Copy(self.location, shard, folder))

    def each(self, shards: Sequence[str], work: Callable[[Copy], T]) -> list[T]:
        """The results of `work` on each shard."""
        return [self.copy(shard).use(work) for shard in shards]

    @contextlib.contextmanager
    def borrowed(self, shard: str) -> Iterator[Copy]:
        """A copy of another worker's shard, which is deleted after use."""
        with tempfile.TemporaryDirectory(dir=enter()) as folder:
            yield Copy(self.location, shard, Path(folder, "index"))
