#!/usr/bin/env python3
"""Measure inpic.distributed on one machine, with worker processes of one thread each.

shards.py scaling PICTURES          two workers against one; needs two idle cores
shards.py search PICTURES QUERIES   shards against one index; QUERIES is from make_queries.py
"""

import argparse
import contextlib
import json
import math
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster

import inpic
from common import folder_bytes, pictures, publish, table
from inpic.distributed import index
from score import is_right

PICTURES = 100_000_000
CORES_A_MACHINE = 32


@contextlib.contextmanager
def cluster(workers: int) -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            processes=True,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as local,
        Client(local) as client,
    ):
        yield client


def scaling(files: list[Path], scratch: Path, page: Path | None) -> None:
    seconds, size = {}, math.ceil(len(files) / 4)
    for path in files:
        path.read_bytes()
    for workers in (1, 2):
        with cluster(workers) as client:
            index(client, files[:8], scratch / f"warm{workers}", shard_size=1)
            start = time.perf_counter()
            index(client, files, scratch / str(workers), shard_size=size)
            seconds[workers] = time.perf_counter() - start
    rows = [
        [n, len(files), f"{s:.1f}", f"{len(files) / s:.0f}", f"{seconds[1] / s:.2f}×"]
        for n, s in seconds.items()
    ]
    header = ["workers", "pictures", "seconds", "pictures a second", "speed"]
    publish(page, "scaling", table(header, rows))


def cpu_s(client: Client, work: Callable[[], object]) -> tuple[float, float]:
    """The CPU seconds of the workers, and of the process that is client and scheduler."""
    before, own = sum(client.run(time.process_time).values()), time.process_time()
    work()
    own = time.process_time() - own
    return sum(client.run(time.process_time).values()) - before, own


def right(truth: dict[str, Any], hits: list[inpic.Hit]) -> bool:
    return is_right(truth, [{"path": h.path, "box": h.box and h.box._asdict()} for h in hits])


def search(files: list[Path], scratch: Path, args: argparse.Namespace) -> None:
    truths, seen = [], Counter[str]()
    for truth in map(json.loads, (args.queries / "truth.jsonl").read_text().splitlines()):
        seen[truth["kind"]] += 1
        if seen[truth["kind"]] <= args.per_kind:
            truths.append(truth)
    with cluster(2) as client:
        place, made = scratch / "shards", []
        size = math.ceil(len(files) / args.shards)
        build_s, _ = cpu_s(
            client, lambda: made.append(index(client, files, place, shard_size=size))
        )
        shards, single = made[0], inpic.Collection(scratch / "single")
        single.merge(shards.paths)

        found: list[list[inpic.Hit]] = []
        ranked: list[list[inpic.Neighbour]] = []
        shards.find(truths[0]["query"])
        queries = [truth["query"] for truth in truths]
        find_s = cpu_s(client, lambda: found.extend(map(shards.find, queries)))
        similar_s = cpu_s(client, lambda: ranked.extend(map(shards.similar, queries)))
    finder, searcher = single.finder(), single.searcher()
    rows = [
        ["`find` is right, one index", sum(right(t, finder.find(t["query"])) for t in truths)],
        ["`find` is right, shards", sum(map(right, truths, found))],
        [
            "`similar` is equal",
            sum(searcher.similar(q) == r for q, r in zip(queries, ranked, strict=True)),
        ],
    ]
    header = [f"{len(files):,} pictures in {len(shards.paths)} shards", f"of {len(truths)} queries"]
    publish(args.page, "answers", table(header, rows))

    searches = len(truths) * len(shards.paths)
    build_ms, picture_bytes = 1e3 * build_s / len(files), folder_bytes(place) / len(files)
    find_ms, similar_ms = (1e3 * on_workers / searches for on_workers, _ in (find_s, similar_s))
    scatter_ms = 1e3 * statistics.mean([find_s[1], similar_s[1]]) / len(truths) / 2
    rows = [
        ["building and publishing", f"{build_ms * size / 1e3:.1f} s ({build_ms:.1f} ms a picture)"],
        ["size", f"{picture_bytes * size / 1e6:.0f} MB ({picture_bytes / 1e3:.1f} kB a picture)"],
        ["a `find`", f"{find_ms:.1f} ms"],
        ["a `similar`", f"{similar_ms:.1f} ms"],
        ["client and scheduler, for each worker asked", f"{scatter_ms:.1f} ms"],
    ]
    publish(
        args.page, "costs", table([f"one shard of {size:,} pictures", "CPU time or size"], rows)
    )

    def sized(machines: int) -> list[object]:
        cores, count = machines * CORES_A_MACHINE, PICTURES / size
        seconds = (
            (count * ms / cores + machines * scatter_ms) / 1e3 for ms in (find_ms, similar_ms)
        )
        return [
            machines,
            f"{PICTURES * build_ms / 3.6e6 / cores:.1f} h",
            f"{PICTURES * picture_bytes / 1e9 / machines:.0f} GB",
            *(f"{s:.1f} s" for s in seconds),
        ]

    header = [
        f"machines of {CORES_A_MACHINE} cores",
        "indexing",
        "shards on each",
        "`find`",
        "`similar`",
    ]
    publish(args.page, "sizing", table(header, map(sized, (4, 16, 64))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["scaling", "search"])
    parser.add_argument("pictures", type=Path)
    parser.add_argument("queries", type=Path, nargs="?")
    parser.add_argument("--add", type=Path, nargs="+", default=[], help="more pictures")
    parser.add_argument("--shards", type=int, default=4)
    parser.add_argument("--per-kind", type=int, default=30)
    parser.add_argument("--page", type=Path, help="the page whose tables to rewrite")
    args = parser.parse_args()
    if args.part == "search" and not args.queries:
        parser.error("search needs QUERIES")

    files = [path for folder in [args.pictures, *args.add] for path in pictures(folder)]
    with tempfile.TemporaryDirectory() as scratch:
        if args.part == "scaling":
            scaling(files, Path(scratch), args.page)
        else:
            search(files, Path(scratch), args)


if __name__ == "__main__":
    main()
