"""Cuts a list of files into shards, and has the workers make those that are missing."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, as_completed

from .. import _media, _native
from .._collection import Collection, Watcher
from .._measure import Measure, as_measure
from ..errors import EmptyIndexError, FileError, InvalidError, MissingFileError, ShardError
from . import _worker
from ._location import NAME_DIGITS, Location, Manifest
from ._shards import Report as Report
from ._shards import Shards

# Files that are left out for these causes are tried again, as `inpic index` does.
_PASSING_CAUSES = {"unreadable", "needs_ffmpeg"}


@dataclass(frozen=True)
class _Recipe:
    detail: float
    measures: Sequence[Measure]

    def name(self, files: Sequence[str]) -> str:
        """A digest that changes with any of the files, the settings or the release."""
        settings = [_native.VERSION, float(self.detail), sorted(map(str, self.measures))]
        described = json.dumps([settings, [_stamp(path) for path in files]])
        return hashlib.sha256(described.encode()).hexdigest()[:NAME_DIGITS]


def _stamp(path: str) -> tuple[str, int, int]:
    try:
        status = os.stat(path)
    except OSError as cause:
        kind = MissingFileError if isinstance(cause, FileNotFoundError) else FileError
        raise kind(f"{path}: {cause.strerror}, on a worker", path) from cause
    return path, status.st_size, status.st_mtime_ns


def _shard(location: Location, recipe: _Recipe, files: list[str]) -> tuple[str, Report]:
    """Runs on a worker: the shard of these files, which is made unless it is published."""
    name, scratch = recipe.name(files), _worker.enter()
    for shard, manifest in location.published(name):
        if _PASSING_CAUSES.isdisjoint(manifest["left_out"]):
            return shard, Report(0, 1, manifest["indexed"], manifest["left_out"])
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        collection = Collection(folder)
        summary = collection.index(files, detail=recipe.detail)
        for measure in recipe.measures if summary.indexed else ():
            collection.searcher(measure=measure)
        # With its last connection, SQLite folds its log into the catalogue.
        collection._native.disconnect()
        indexed, left_out = summary.indexed, summary.left_out
        manifest = Manifest(files={}, media=files, indexed=indexed, left_out=left_out)
        return location.publish(name, Path(folder), manifest), Report(1, 0, indexed, left_out)


def _groups(location: Location, files: set[str], size: int) -> list[list[str]]:
    """The files of each shard. A file stays with those it was with, so that few shards change."""
    groups, before = [], {}
    with contextlib.suppress(EmptyIndexError):
        before = location.read_collection()
    for shard in before:
        with contextlib.suppress(ShardError):
            groups.append(sorted(files.intersection(location.manifest(shard)["media"])))
            files.difference_update(groups[-1])
    rest = sorted(files)
    return [*filter(None, groups), *(rest[at : at + size] for at in range(0, len(rest), size))]


def _files(given: _media.Paths) -> set[str]:
    """Absolute paths with no links to folders, as an index keeps them."""
    real_folders: dict[str, str] = {}
    files = set()
    for path in _media.paths(given):
        if os.path.isdir(path):
            files.update(_native.files_under(os.path.realpath(path)))
            continue
        folder, name = os.path.split(path)
        if folder not in real_folders:
            real_folders[folder] = os.path.realpath(folder)
        files.add(os.path.join(real_folders[folder], name))
    return files


def index(
    client: Client,
    files: _media.Paths,
    location: _media.Path,
    *,
    shard_size: int = 10_000,
    detail: float = 1.0,
    measures: Iterable[Measure | str] = ("default",),
    storage_options: Mapping[str, Any] | None = None,
    cache: _media.Path | None = None,
    progress: Watcher | None = None,
) -> Shards:
    """Make the collection at `location` hold exactly `files`, which the workers must all reach.

    A folder stands for the media under it. Shards that are published and whose files have not
    changed are kept, so a run that was cut short can be repeated. Each shard is made ready for
    `find`, `dupes`, and `similar` by each of `measures`. `Shards.report` says what was done.
    """
    if shard_size < 1:
        raise InvalidError(f"a shard holds at least one file, not {shard_size}")
    listed = [measures] if isinstance(measures, str) else measures
    recipe = _Recipe(detail, [as_measure(measure) for measure in listed])
    place, wanted = Location(location, storage_options), _files(files)
    if not wanted:
        raise InvalidError("there are no media files to index")
    place.create()
    futures = [
        _worker.submit(client, "index", partial(_shard, place, recipe, group))
        for group in _groups(place, wanted, shard_size)
    ]
    # Every shard is tried before an error is raised, so that one bad shard costs only itself.
    for done, _ in enumerate(as_completed(futures, loop=client.loop), 1):
        if progress:
            progress("indexing shards", done, len(futures))
    made: dict[str, Report] = dict(client.gather(futures))
    place.write_collection({shard: report.indexed for shard, report in made.items()})
    shards = Shards(client, location, storage_options=storage_options, cache=cache)
    shards.report = Report(
        built=sum(report.built for report in made.values()),
        kept=sum(report.kept for report in made.values()),
        indexed=sum(report.indexed for report in made.values()),
        left_out=dict(sum((Counter(report.left_out) for report in made.values()), Counter())),
    )
    return shards
