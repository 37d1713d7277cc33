#!/usr/bin/env python3
"""Score `inpic dupes` beside imagehash, or time it against `inpic find`.

    dupes.py accuracy SET [--sample 330] [--doubts FILE]   SET comes from make_dupes.py
    dupes.py cost DB CROPS                                 CROPS is make_queries.py's `crop` folder

Recall is over the planted pairs. Public collections hold copies of their own, so a pair that was
not planted is right if its two sources have the same bytes or are listed in dupes_known.tsv.
"""

import argparse
import hashlib
import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image, ImageOps

from common import INPIC, pictures, publish, run, table

Pair = frozenset[str]
PRECISION = 0.99
# Past this many bits of 64, neither hash has any precision left.
MOST_BITS = 16


@cache
def digest(path: str) -> str:
    """A name for a file's bytes."""
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:12]


class Truth:
    """Which pairs of a set are right."""

    def __init__(self, folder: Path) -> None:
        rows = [json.loads(line) for line in (folder / "truth.jsonl").read_text().splitlines()]
        self.kinds = {Pair((row["copy"], row["original"])): row["kind"] for row in rows}
        self.sources = {row[side]: row["source"] for row in rows for side in ("copy", "original")}
        lines = Path(__file__).with_name("dupes_known.tsv").read_text().splitlines()
        self.known = {Pair(line.split("\t")[:2]) for line in lines if not line.startswith("#")}

    def digests(self, pair: Pair) -> Pair:
        """Of the pictures that a pair's files were made from."""
        return Pair(digest(self.sources.get(path, path)) for path in pair)

    def is_right(self, pair: Pair) -> bool:
        return len(self.digests(pair)) == 1 or self.digests(pair) in self.known

    def precision(self, found: set[Pair]) -> float:
        return sum(map(self.is_right, found)) / max(1, len(found))


def pairs_of(lines: str) -> set[Pair]:
    """The pairs in the output of `inpic dupes --json`."""
    return {Pair((hit["query"], hit["path"])) for hit in map(json.loads, lines.splitlines())}


def phash(im: Image.Image) -> list[imagehash.ImageHash]:
    return [imagehash.phash(im)]


def crop_resistant(im: Image.Image) -> list[imagehash.ImageHash]:
    return list(imagehash.crop_resistant_hash(im).segment_hashes)


def hash_distances(
    files: list[str], hashes_of: Callable[[Image.Image], list[imagehash.ImageHash]]
) -> Iterator[tuple[Pair, list[int]]]:
    """For each near pair, how far each hash of one file is from the nearest of the other."""
    hashes = [
        np.array([int(str(one), 16) for one in hashes_of(upright(path))], np.uint64)
        for path in files
    ]
    starts = np.cumsum([0, *map(len, hashes)])
    every = np.concatenate(hashes)
    for i, own in enumerate(hashes):
        bits = np.minimum.reduceat(np.bitwise_count(own[:, None] ^ every), starts[:-1], axis=1)
        for j in np.flatnonzero(bits.min(axis=0)[:i] <= MOST_BITS):
            yield Pair((files[i], files[j])), bits[:, j].tolist()


def upright(path: str) -> Image.Image:
    return ImageOps.exif_transpose(Image.open(path))


def best_setting(truth: Truth, near: dict[Pair, list[int]]) -> tuple[str, set[Pair]]:
    """The thresholds that find most at the wanted precision, or else the most precise ones."""
    settings = {
        f"{segments} within {most} bits": {
            pair for pair, bits in near.items() if sum(bit <= most for bit in bits) >= segments
        }
        for segments in (1, 2, 3)
        for most in range(MOST_BITS + 1)
    }
    return max(settings.items(), key=lambda s: (min(PRECISION, truth.precision(s[1])), len(s[1])))


def accuracy(folder: Path, sample_size: int, doubts: Path | None) -> str:
    """Recall and precision on the whole set, and on a sample for the slow peer."""
    truth, files = Truth(folder), sorted(map(str, (folder / "files").iterdir()))
    with tempfile.TemporaryDirectory() as db:
        done = run(INPIC, "dupes", folder / "files", "--db", db, "--json")
    own = pairs_of(done.stdout)
    sample = [path for pair in list(truth.kinds)[: sample_size // 3] for path in sorted(pair)]
    sample += random.Random(0).sample(sorted(set(files) - set(truth.sources)), sample_size // 3)

    columns = [("inpic", files, own, done.cpu_s)]
    for name, among, hashes_of in [
        ("pHash", files, phash),
        ("crop-resistant", sample, crop_resistant),
    ]:
        start = time.process_time()
        near = dict(hash_distances(among, hashes_of))
        cpu_s = time.process_time() - start
        setting, found = best_setting(truth, near)
        columns.append((f"{name}, {setting}", among, found, cpu_s))
    if doubts:
        wrong = {pair for _, _, found, _ in columns for pair in found if not truth.is_right(pair)}
        lines = ("\t".join([*sorted(truth.digests(pair)), *sorted(pair)]) for pair in wrong)
        doubts.write_text("".join(line + "\n" for line in sorted(lines)))

    def figures(among: list[str], found: set[Pair], cpu_s: float) -> dict[str, str]:
        members = set(among)
        planted = {pair: kind for pair, kind in truth.kinds.items() if pair <= members}
        met = Counter(kind for pair, kind in planted.items() if pair in found)
        return {
            "files": f"{len(among):,}",
            "pairs reported": f"{len(found):,}",
            "**recall**": f"{met.total() / len(planted):.3f}",
            "**precision**": f"{truth.precision(found):.3f}",
            "precision if only planted pairs are right": f"{met.total() / max(1, len(found)):.3f}",
            "CPU ms a file, decoding included": f"{1e3 * cpu_s / len(among):.1f}",
            **{kind: f"{met[kind] / n:.2f}" for kind, n in Counter(planted.values()).items()},
        }

    cells = [figures(*column[1:]) for column in columns]
    rows = ([row, *(column[row] for column in cells)] for row in cells[0])
    return table(["", *(column[0] for column in columns)], rows)


def cost(db: Path, crops: Path) -> str:
    """CPU time for each picture of an index, and for a query of it."""
    find = [INPIC, "find", crops, "--db", db, "--json", "-j", 1]
    run(*find)
    query_ms = 1e3 * run(*find).cpu_s / len(pictures(crops))
    done = run(INPIC, "dupes", "--db", db, "--json", "--stats", "-j", 1)
    count = int(done.stderr.split("pictures looked up: ")[1].split()[0])
    picture_ms = 1e3 * done.cpu_s / count
    header = ["pictures", "pairs", "`dupes`, ms a picture", "mean `crop` query, ms", "ratio"]
    figures = (f"{figure:.2f}" for figure in (picture_ms, query_ms, picture_ms / query_ms))
    return table(header, [[f"{count:,}", f"{len(done.stdout.splitlines()):,}", *figures]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    jobs = parser.add_subparsers(dest="job", required=True)
    scored = jobs.add_parser("accuracy")
    scored.add_argument("set", type=Path)
    scored.add_argument("--sample", type=int, default=330, help="files for the crop-resistant hash")
    scored.add_argument("--doubts", type=Path, help="where to list the pairs that count as wrong")
    timed = jobs.add_parser("cost")
    timed.add_argument("db", type=Path)
    timed.add_argument("crops", type=Path)
    args = parser.parse_args()
    if args.job == "accuracy":
        publish(args.page, args.job, accuracy(args.set.resolve(), args.sample, args.doubts))
    else:
        publish(args.page, args.job, cost(args.db, args.crops))


if __name__ == "__main__":
    main()
