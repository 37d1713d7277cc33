"""Scatters a search to the workers, and merges their answers."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, Unpack

from distributed import Client

from .. import _media, _native, _results
from .._media import Media, Query
from .._options import FindOptions, SimilarOptions, examples, for_find, for_similar
from .._results import Hit, Neighbour, Pair, Results, announced, groups, joined
from ..errors import EmptyIndexError
from ._location import Location
from ._worker import Cache, Copy, submit

T = TypeVar("T")

_DEFAULT_K = 20


@dataclass(frozen=True, slots=True)
class Report:
    """What a run of `index` did."""

    built: int
    """Shards that were made."""
    kept: int
    """Shards that were already published."""
    indexed: int
    """Media files in all shards."""
    left_out: dict[str, int]
    """Files that are left out, by cause. `inpic info --db SHARD` names them."""


class Shards:
    """The collection at `location`, as it stands now, searched by the workers of `client`.

    Each worker copies its share of the shards into `cache`, a folder on its own disk. By default
    that is the worker's temporary folder, which goes when the worker does.
    """

    report: Report | None = None
    """What was done, if `index` returned this."""

    def __init__(
        self,
        client: Client,
        location: _media.Path,
        *,
        storage_options: Mapping[str, Any] | None = None,
        cache: _media.Path | None = None,
    ) -> None:
        self._client, self._location = client, Location(location, storage_options)
        self._cache = Cache(self._location, None if cache is None else os.path.abspath(cache))
        self._sizes = self._location.read_collection()

    @property
    def paths(self) -> list[str]:
        """The folder or URL of each shard. Each is an index that `inpic` can open or merge."""
        return [self._location.url(shard) for shard in self._sizes]

    def find(self, query: Query, **options: Unpack[FindOptions]) -> Results[Hit]:
        """Every occurrence of `query`, best first, as `Collection.find` gives them."""
        hits = self._scatter("find", partial(_find, _portable(query), for_find(options)))
        hits.sort(key=_best_first)
        return announced(_first(options.get("k"), hits))

    def similar(self, query: Query, **options: Unpack[SimilarOptions]) -> Results[Neighbour]:
        """Exactly what `Collection.similar` gives on one index of all the files."""
        options["like"] = [_portable(each) for each in examples(options.get("like"))]
        options["unlike"] = [_portable(each) for each in examples(options.get("unlike"))]
        options["borrow"] = {k: _portable(v) for k, v in (options.get("borrow") or {}).items()}
        if options.get("k") is None:
            options["k"] = _DEFAULT_K
        found = self._scatter("similar", partial(_similar, _portable(query), options))
        found.sort(key=lambda each: (each.distance, each.hash, _components(each.path)))
        return announced(_first(options["k"], found))

    def dupes(self, *, min_shared: float | None = None) -> Results[Pair]:
        """The pairs of files that share content, in one shard or in two, group by group.

        Every shard is compared with every other, so the time grows as the square of their number.
        """
        shares, futures = self._shares(), []
        order = {shard: number for number, shard in enumerate(self._sizes)}
        for worker, own in shares.items():
            for other in filter(self._sizes.get, order):
                if shards := [shard for shard in own if _hosts(order[shard], order[other])]:
                    task = partial(_dupes, self._cache, shards, other, other in own, min_shared)
                    futures.append(submit(self._client, "dupes", task, worker))
        return announced(_regrouped(joined(self._client.gather(futures))))

    def prune(self) -> int:
        """Delete the published shards that the collection no longer uses, and count them.

        Call it when no `index` of this location is running, as that would lose its new shards.
        """
        return self._location.prune()

    def __repr__(self) -> str:
        files = sum(self._sizes.values())
        return f"<Shards at {str(self._location)!r}: {files} files in {len(self._sizes)} shards>"

    def _shares(self) -> Mapping[str | None, tuple[str, ...]]:
        shards = tuple(shard for shard, files in self._sizes.items() if files)
        if not shards:
            raise EmptyIndexError(f"{self._location}: none of the files could be indexed")
        return _shares(shards, frozenset(self._client.nthreads()))

    def _scatter(self, label: str, work: Callable[[Copy], Results[T]]) -> Results[T]:
        futures = [
            submit(self._client, label, partial(self._cache.each, shards, work), worker)
            for worker, shards in self._shares().items()
        ]
        return joined(part for parts in self._client.gather(futures) for part in parts)


@functools.lru_cache(maxsize=8)
def _shares(
    shards: tuple[str, ...], workers: frozenset[str]
) -> Mapping[str | None, tuple[str, ...]]:
    """Each worker's shards, by rendezvous hashing with equal loads.

    Every client chooses alike, and few shards move when a worker comes or goes.
    """
    if not workers:
        return {None: shards}
    shares: dict[str, list[str]] = {worker: [] for worker in workers}
    least, spare = divmod(len(shards), len(workers))
    for shard in sorted(shards):
        with_room = (worker for worker, own in shares.items() if len(own) < least + (spare > 0))
        chosen = max(with_room, key=lambda w: hashlib.blake2s(f"{shard} {w}".encode()).digest())
        shares[chosen].append(shard)
        spare -= len(shares[chosen]) > least
    return {worker: tuple(own) for worker, own in shares.items() if own}


def _portable(query: Query) -> Media:
    """The query with its content, as the workers may not see the client's files."""
    media = _media.media(query)
    return Media(media.name, _native.read(media.name)) if media.content is None else media


def _find(query: Media, options: dict[str, Any], copy: Copy) -> Results[Hit]:
    return _results.hits(*copy.finder()._native.find(query, options))


def _similar(query: Media, options: SimilarOptions, copy: Copy) -> Results[Neighbour]:
    answer = copy.collection()._native.similar(query, None, for_similar(options))
    return _results.neighbours(*answer)


def _hosts(shard: int, other: int) -> bool:
    """Whether the worker of `shard` compares the two. Each shard hosts about half of its pairs."""
    return shard == other or (shard < other) == bool((shard + other) % 2)


def _dupes(
    cache: Cache, shards: list[str], other: str, is_own: bool, min_shared: float | None
) -> Results[Pair]:
    with nullcontext(cache.copy(other)) if is_own else cache.borrowed(other) as guest:

        def compare(host: Copy) -> Results[Pair]:
            against = None if host is guest else (guest.use(Copy.collection)._native, None)
            options = {"min_shared": min_shared, "as_one_set": against is not None}
            found = _results.pairs(*host.collection()._native.dupes(None, against, options, None))
            # Each shard's own comparison counts its files, once.
            found.undescribed *= against is None
            return found

        return joined(cache.each(shards, compare))


def _regrouped(pairs: Results[Pair]) -> Results[Pair]:
    places = {
        file: (group, rank)
        for group, files in enumerate(groups(pairs), 1)
        for rank, file in enumerate(files)
    }
    pairs.sort(key=lambda p: (places[p.query], places[p.path], p.query_page or 0, p.page or 0))
    pairs[:] = [replace(pair, group=places[pair.query][0]) for pair in pairs]
    return pairs


def _components(path: str) -> list[bytes]:
    """The key by which the library orders paths."""
    return os.fsencode(path).split(os.fsencode(os.sep))


def _best_first(hit: Hit) -> tuple[object, ...]:
    place = (hit.time.start if hit.time else 0.0, (hit.box.y, hit.box.x) if hit.box else ())
    return -hit.score, not hit.confirmed, _components(hit.path), hit.page or 0, place


def _first(count: int | None, results: Results[T]) -> Results[T]:
    if count is not None:
        del results[count:]
    return results
