#!/usr/bin/env python3
"""Time every command through every interface, each beside its floor, on one thread.

wide.py --pictures NAME=FOLDER... [--sound NAME=FOLDER...] [--video NAME=FOLDER...]

Needs the Python package. Times are on the clock, so keep the machine quiet.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import cv2
import numpy as np

import inpic
from common import INPIC, folder_bytes, pictures, publish, run, table
from find import square
from make_queries import draw_query, scaled
from serve import Client, served

QUERIES = 9
# Work on every file is timed on this many, and scaled to the rest.
SAMPLE = 300
HEADER = ["input", "job", "library", "command", "Python", "HTTP", "floor", "ratio"]

Row = list[str]


@dataclass
class Bench:
    """One folder with its index, its server and its queries."""

    name: str
    folder: Path
    db: Path
    queries: list[Path]
    # Milliseconds to decode one query, and all of the folder.
    query_ms: float
    all_ms: float

    def command(self, *arguments: object) -> float:
        return 1e3 * run(INPIC, *arguments, "--db", self.db, "-j", 1).wall_s

    def row(self, job: str, times: Sequence[float | None], floor_ms: float) -> Row:
        best = min(ms for ms in times if ms is not None)
        cells = ["" if ms is None else f"{ms:,.{int(ms < 100)}f}" for ms in [*times, floor_ms]]
        row = [self.name, f"`{job}`", *cells, f"{best / floor_ms:.1f}×"]
        print(row, flush=True)
        return row

    def index(self) -> Row:
        in_python = ms(lambda: inpic.Collection(self.db.with_suffix(".py")).index(self.folder))
        return self.row(
            "index", [None, self.command("index", self.folder), in_python, None], self.all_ms
        )

    def search(self, verb: str, floor_ms: Callable[[int], float], **options: Any) -> Row:
        """`floor_ms` is given the bytes that the search's first use added to the index."""
        flags = [f"--{name}={value}" for name, value in options.items()]
        before = folder_bytes(self.db)
        self.command(verb, self.queries[0], *flags)
        added = folder_bytes(self.db) - before
        queries = self.queries[: 3 if options.get("within") == "exact" else QUERIES]
        method = getattr(inpic.Collection(self.db), verb)
        route = f"{verb}?{urlencode(options)}"
        with served(self.db, "-j1") as address:
            client = Client(address)
            client.search(route, queries[0].read_bytes())
            answers = [client.search(route, query.read_bytes()) for query in queries]
        times = [
            [answer["milliseconds"] for _, answer, _ in answers],
            [self.command(verb, query, *flags) for query in queries],
            [ms(partial(method, query, **options)) for query in queries],
            [whole_ms for _, _, whole_ms in answers],
        ]
        job = " ".join([verb, *flags])
        return self.row(job, [statistics.median(each) for each in times], floor_ms(added))

    def similar(self, **options: Any) -> Row:
        return self.search("similar", lambda size: self.query_ms + reading_ms(size), **options)

    def dupes(self) -> Row:
        in_python = ms(inpic.Collection(self.db).dupes)
        with served(self.db, "-j1") as address:
            over_http = Client(address).search("dupes", b"")[2]
        return self.row("dupes", [None, self.command("dupes"), in_python, over_http], self.all_ms)


def ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - start)


def reading_ms(size: int) -> float:
    """One pass over this many bytes of memory."""
    words = np.ones(max(size, 8) // 8, np.int64)
    return min(ms(words.sum) for _ in range(3))


def opencv_ms(files: Sequence[Path]) -> float:
    """The mean time to decode a picture."""
    sample = files[:: max(1, len(files) // SAMPLE)]
    return statistics.mean(ms(partial(cv2.imread, str(path))) for path in sample)


def ffmpeg(source: Path, *arguments: object) -> float:
    """Run ffmpeg on one thread, and give the time that it took beyond starting."""
    start = run("ffmpeg", "-version").wall_s
    done = run("ffmpeg", "-v", "error", "-threads", 1, "-i", source, *arguments, codes=[0])
    return max(1e3 * (done.wall_s - start), 0.1)


def picture_rows(name: str, folder: Path, work: Path, rng: random.Random) -> Iterator[Row]:
    files, queries, sources = pictures(folder), [], []
    for n in range(QUERIES):
        source, piece, _ = draw_query(files, scaled, rng)
        queries.append(work / f"{n}.jpg")
        sources.append(source)
        piece.save(queries[-1], quality=85)
    all_ms = opencv_ms(files) * len(files)
    bench = Bench(name, folder, work / "db", queries, opencv_ms(queries), all_ms)
    yield bench.index()
    floor_ms = bench.query_ms + opencv_ms(sources)
    yield bench.search("find", lambda _: floor_ms)
    yield bench.similar()
    yield bench.similar(within="nodes")
    pairs = list(zip(queries, sources, strict=True))
    in_command = statistics.mean(bench.command("distance", *pair) for pair in pairs)
    in_python = statistics.mean(ms(partial(inpic.distance, *pair)) for pair in pairs)
    yield bench.row("distance", [None, in_command, in_python, None], floor_ms)
    if len(files) <= 10 * SAMPLE:
        # A query of several megapixels takes too long to be repeated so often.
        if all_ms / len(files) < 10:
            yield bench.search("similar", lambda _: all_ms, within="exact")
        squares = [work / f"{n}.png" for n in range(3)]
        for path in squares:
            draw_query(files, partial(square, 32), rng)[1].save(path)
        yield replace(bench, queries=squares).search("find", lambda _: all_ms, scan="always")
        yield bench.dupes()


def recording_rows(
    name: str, folder: Path, work: Path, rng: random.Random, suffix: str
) -> Iterator[Row]:
    decode = ["-f", "null", "-"]
    files = sorted(path for path in folder.iterdir() if path.suffix not in {".md", ".txt"})
    queries = [work / f"{n}{suffix}" for n in range(QUERIES)]
    for query in queries:
        ffmpeg(rng.choice(files), "-ss", rng.uniform(0, 2), "-t", 3, query)
    query_ms = statistics.mean(ffmpeg(query, *decode) for query in queries)
    all_ms = sum(ffmpeg(path, *decode) for path in files)
    bench = Bench(name, folder, work / "db", queries, query_ms, all_ms)
    yield bench.index()
    yield bench.search("find", lambda _: 2 * query_ms)
    yield bench.similar()
    yield bench.similar(within="exact")
    yield bench.dupes()


def second_thread(folder: Path, work: Path) -> str:
    """How much faster two threads are than one, at the best of three runs each."""

    def best(threads: int, *arguments: object) -> float:
        is_index = arguments[0] == "index"
        dbs = [work / (f"{threads}-{n}" if is_index else "1-0") for n in range(3)]
        return min(run(INPIC, *arguments, "--db", db, "-j", threads).wall_s for db in dbs)

    index, find = (best(1, verb, folder) / best(2, verb, folder) for verb in ["index", "find"])
    return f"Two threads index {index:.2f}× and answer a batch {find:.2f}× as fast as one.\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for medium in ["pictures", "sound", "video"]:
        parser.add_argument(f"--{medium}", nargs="*", default=[], metavar="NAME=FOLDER")
    parser.add_argument("--threads", type=Path, help="pictures to time a second thread on")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    args = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = "1"
    inpic.set_threads(1)
    cv2.setNumThreads(1)

    rng, rows = random.Random(args.seed), list[Row]()
    media: list[tuple[list[str], Callable[..., Iterator[Row]]]] = [
        (args.pictures, picture_rows),
        (args.sound, partial(recording_rows, suffix=".mp3")),
        (args.video, partial(recording_rows, suffix=".mp4")),
    ]
    for inputs, rows_of in media:
        for name, folder in (given.split("=", 1) for given in inputs):
            with tempfile.TemporaryDirectory() as work:
                rows += rows_of(name, Path(folder), Path(work), rng)
    if rows:
        publish(args.page, "wide", table(HEADER, rows))
    if args.threads:
        with tempfile.TemporaryDirectory() as work:
            publish(args.page, "threads", second_thread(args.threads, Path(work)))


if __name__ == "__main__":
    main()
