"""The shared folder, or other fsspec location, that shards are published to.

    collection.json             the shards that make up the collection
    shards/NAME/ATTEMPT/        an ordinary index
    shards/NAME/ATTEMPT.json    its manifest

NAME is a digest of what the shard is made from. Each ATTEMPT at making it has a folder of its own,
so two workers never write to one file. A manifest is written after what it describes, and only
`collection.json` is ever replaced.
"""

import contextlib
import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from ..errors import EmptyIndexError, ShardError

NAME_DIGITS = 32
_FORMAT = "inpic shards 1"
_NAME = re.compile(f"[0-9a-f]{{{NAME_DIGITS}}}")
_SHARD = re.compile(_NAME.pattern + "/[0-9a-f]{16}")
_FILE = re.compile(r"\w[\w.-]*")


class Manifest(TypedDict):
    """What a shard holds."""

    files: dict[str, tuple[int, str]]
    """The size and SHA-256 of each file of the index."""
    media: list[str]
    indexed: int
    left_out: dict[str, int]


def _fingerprint(path: Path) -> tuple[int, str]:
    with path.open("rb") as file:
        return path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()


class Location:
    """Reads and writes one collection's files. It can be sent to workers."""

    def __init__(self, url: str | os.PathLike[str], options: Mapping[str, Any] | None) -> None:
        self._fs, root = url_to_fs(os.fspath(url), **(options or {}))
        self._root: str = root.rstrip("/")
        self._is_folder = isinstance(self._fs, LocalFileSystem)

    def __str__(self) -> str:
        return self._url(self._root)

    def _url(self, path: str) -> str:
        return path if self._is_folder else str(self._fs.unstrip_protocol(path))

    def _path(self, shard: str) -> str:
        return f"{self._root}/shards/{shard}"

    def url(self, shard: str) -> str:
        """Where a shard's index is."""
        return self._url(self._path(shard))

    def create(self) -> None:
        """Make a missing folder, for its owner alone: shards hold small copies of the pictures."""
        if self._is_folder:
            os.makedirs(self._root, 0o700, exist_ok=True)

    def read_collection(self) -> dict[str, int]:
        """Each shard of the collection, and how many files it has indexed."""
        path = f"{self._root}/collection.json"
        self._fs.invalidate_cache(self._root)
        if not self._fs.exists(path):
            raise EmptyIndexError(f"{self}: no collection has been indexed to its end here")
        with _reading(self._url(path)):
            listed = json.loads(self._fs.cat_file(path))
            if listed["format"] != _FORMAT or not all(map(_SHARD.fullmatch, listed["shards"])):
                raise ValueError("it is not a list of shards from this release of inpic")
            return dict(listed["shards"])

    def write_collection(self, shards: Mapping[str, int]) -> None:
        """Make these the shards that searches use."""
        self._write(f"{self._root}/collection.json", {"format": _FORMAT, "shards": shards})

    def manifest(self, shard: str) -> Manifest:
        """The manifest of a published shard."""
        with _reading(self.url(shard)):
            manifest = json.loads(self._fs.cat_file(self._path(shard) + ".json"))
            files = {name: (size, digest) for name, (size, digest) in manifest["files"].items()}
            if not all(map(_FILE.fullmatch, files)):
                raise ValueError("its manifest names files outside it")
            return Manifest(
                files=files,
                media=manifest["media"],
                indexed=manifest["indexed"],
                left_out=manifest["left_out"],
            )

    def published(self, name: str) -> Iterator[tuple[str, Manifest]]:
        """The attempts at a shard that have a manifest, and every file at its full size."""
        for entry in sorted(self._sizes(self._path(name))):
            shard = f"{name}/{entry.removesuffix('.json')}"
            if not entry.endswith(".json") or not _SHARD.fullmatch(shard):
                continue
            try:
                manifest, sizes = self.manifest(shard), self._sizes(self._path(shard))
            except ShardError:
                continue
            if all(sizes.get(file) == size for file, (size, _) in manifest["files"].items()):
                yield shard, manifest

    def publish(self, name: str, index: Path, manifest: Manifest) -> str:
        """Copy a closed index here, seal it, and then write its manifest with its files added."""
        shard = f"{name}/{secrets.token_hex(8)}"
        folder = self._path(shard)
        self._fs.makedirs(folder, exist_ok=True)
        files = {file.name: _fingerprint(file) for file in index.iterdir()}
        for file in files:
            self._fs.put_file(str(index / file), f"{folder}/{file}")
            if self._is_folder:
                os.chmod(f"{folder}/{file}", os.stat(f"{folder}/{file}").st_mode & 0o444)
        self._write(f"{folder}.json", manifest | {"files": files})
        return shard

    def fetch(self, shard: str, folder: Path) -> None:
        """Copy a shard's index into an empty folder, and check every byte of it."""
        files = self.manifest(shard)["files"]
        with _reading(self.url(shard)):
            for file, fingerprint in files.items():
                self._fs.get_file(f"{self._path(shard)}/{file}", str(folder / file))
                if _fingerprint(folder / file) != fingerprint:
                    raise ValueError(f"{file} is not as it was published, so delete the shard")

    def prune(self) -> int:
        """Delete the attempts that the collection does not list, and count them."""
        listed, removed = self.read_collection(), set()
        for name in filter(_NAME.fullmatch, self._sizes(f"{self._root}/shards")):
            # In reverse, a manifest goes before what it describes.
            for entry in sorted(self._sizes(self._path(name)), reverse=True):
                shard = f"{name}/{entry.partition('.')[0]}"
                if _SHARD.fullmatch(shard) and shard not in listed:
                    self._fs.rm(self._path(f"{name}/{entry}"), recursive=True)
                    removed.add(shard)
            with contextlib.suppress(OSError):
                self._fs.rmdir(self._path(name))
        return len(removed)

    def _sizes(self, folder: str) -> dict[str, int]:
        self._fs.invalidate_cache(folder)
        try:
            entries = self._fs.ls(folder, detail=True)
        except FileNotFoundError:
            return {}
        return {entry["name"].rstrip("/").rpartition("/")[2]: entry["size"] for entry in entries}

    def _write(self, path: str, content: object) -> None:
        partial = f"{path}.{secrets.token_hex(8)}.partial"
        self._fs.pipe_file(partial, json.dumps(content).encode())
        self._fs.mv(partial, path)


@contextlib.contextmanager
def _reading(url: str) -> Iterator[None]:
    """Each file system has exceptions of its own."""
    try:
        yield
    except Exception as cause:
        message = f"{url} cannot be read ({cause!r}); indexing again makes what is missing"
        raise ShardError(message, url) from cause
