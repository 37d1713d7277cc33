#!/usr/bin/env python3
"""Run `inpic find` and the keypoint peers side by side on any folder of pictures.

find.py PICTURES --absent OTHER_PICTURES [--sizes] [--page docs/benchmarks.md --name photos]
"""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
from PIL import Image

from common import INPIC, folder_bytes, pictures, publish, run, table
from make_queries import KINDS, Box, cut, draw_query, random_box

HERE = Path(__file__).resolve().parent
SIZES = [32, 48, 64, 96, 128, 192, 256]
PER_SIZE = 100


@dataclass
class Result:
    """One tool's hits, as JSON lines, and its costs in CPU time."""

    hits: str
    index_ms: float
    query_ms: float
    index_kb: float
    # The share of a query that goes to decoding the files that it confirms hits on.
    confirming: float = 0.0


def make_queries(folder: Path, absent: Path, out: Path, per_kind: int, seed: int) -> int:
    """Write queries of every kind, and return their number."""
    options = ["--absent", absent, "--per-kind", per_kind, "--seed", seed]
    run(sys.executable, HERE / "make_queries.py", folder, out, *options, codes=[0])
    return per_kind * (len(KINDS) + 1)


def shares(queries: Path, hits: str) -> dict[str, str]:
    """The share of right answers for each kind."""
    line = run(sys.executable, HERE / "score.py", queries, stdin=hits, codes=[0]).stdout
    return dict(pair.split("=") for pair in line.split())


def square(side: int, picture: Image.Image, rng: random.Random) -> tuple[Image.Image, Box]:
    box = random_box(picture.size, side, side, rng)
    return cut(picture, box), box


def make_squares(folder: Path, out: Path, seed: int) -> None:
    """Write untouched square crops, with their side as their kind."""
    out.mkdir()
    rng, sources = random.Random(seed), pictures(folder)
    with (out / "truth.jsonl").open("w") as truth:
        for side in SIZES:
            for n in range(PER_SIZE):
                path, piece, box = draw_query(sources, partial(square, side), rng)
                query = out / f"{side}-{n}.png"
                piece.info.clear()
                piece.save(query)
                row = {"query": str(query), "kind": str(side), "path": str(path), "box": box}
                print(json.dumps(row), file=truth)


def run_inpic(folder: Path, sets: list[Path], count: int, db: Path) -> Result:
    index = run(INPIC, "index", folder, "--db", db, "-j", 1)
    # A square of plain sky may be refused as blank, which makes the exit code 2 and is a miss.
    find = partial(run, INPIC, "find", "--db", db, "--json", "--stats", "-j", 1, codes=range(4))
    finds = [find(queries) for queries in sets]
    stored = len(pictures(folder))
    hits = "".join(found.stdout for found in finds)
    query_ms = 1e3 * finds[0].cpu_s / count
    decoding, total = re.findall(r"(?:confirm: \d+, in|total:) ([\d.]+) ms", finds[0].stderr)
    size_kb = folder_bytes(db) / 1e3 / stored
    return Result(
        hits, 1e3 * index.cpu_s / stored, query_ms, size_kb, float(decoding) / float(total)
    )


def run_peer(name: str, folder: Path, sets: list[Path], work: Path) -> Result:
    (work / "truth.jsonl").write_text("".join((s / "truth.jsonl").read_text() for s in sets))
    done = run(sys.executable, HERE / "peers.py", name, folder, work, codes=[0])
    costs = json.loads(done.stderr.splitlines()[-1])
    times = [costs["mean_query_ms_by_kind"][kind] for kind in [*KINDS, "absent"]]
    size_kb = costs["bytes_per_picture"] / 1e3
    return Result(done.stdout, costs["index_ms_per_picture"], sum(times) / len(times), size_kb)


def share_table(corner: str, queries: Path, results: dict[str, Result], skip: str = "") -> str:
    rows = {name: shares(queries, result.hits) for name, result in results.items()}
    kinds = [kind for kind in rows["inpic"] if kind != skip]
    return table([corner, *kinds], [[name, *map(row.get, kinds)] for name, row in rows.items()])


def cost_table(results: dict[str, Result]) -> str:
    ours = results["inpic"]

    def cell(result: Result, field: str) -> str:
        value = getattr(result, field)
        return f"{value:.1f}" + (
            "" if result is ours else f" ({value / getattr(ours, field):.1f}×)"
        )

    fields = ["index_ms", "query_ms", "index_kb"]
    rows = [[name, *(cell(result, field) for field in fields)] for name, result in results.items()]
    return table(["cost", "indexing, ms a picture", "mean query, ms", "index, KB a picture"], rows)


def floors(folder: Path, results: dict[str, Result]) -> str:
    """How much of inpic's time no method could save."""
    cv2.setNumThreads(1)
    ours, files, start = results["inpic"], pictures(folder), time.process_time()
    for path in files:
        cv2.imread(str(path))
    decode_ms = 1e3 * (time.process_time() - start) / len(files)
    rest_ms = ours.query_ms * (1 - ours.confirming)
    peers = [result.query_ms for result in results.values() if result is not ours]
    lead = f", {min(peers) / rest_ms:.1f}× faster than the faster peer" if peers else ""
    return (
        f"Indexing costs {ours.index_ms / decode_ms:.2f}× OpenCV's decoding alone. Without the"
        f" decoding for confirmation a query takes {rest_ms:.2f} ms{lead}.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--absent", type=Path, required=True, help="pictures not in the collection")
    parser.add_argument("--per-kind", type=int, default=500)
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--peers", nargs="*", default=["sift", "orb"], choices=["sift", "orb"])
    parser.add_argument("--sizes", action="store_true", help="also the share found by size")
    parser.add_argument("--page", type=Path, help="the page whose tables to rewrite")
    parser.add_argument("--name", default="photos", help="the name of the tables in the page")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch).resolve()
        sets = [work / "kinds", work / "sizes"][: 1 + args.sizes]
        count = make_queries(args.pictures, args.absent, sets[0], args.per_kind, args.seed)
        if args.sizes:
            make_squares(args.pictures, sets[1], args.seed)
        peers = {name.upper(): run_peer(name, args.pictures, sets, work) for name in args.peers}
        results = {
            "inpic": run_inpic(args.pictures, sets, count, work / "db"),
            **peers,
        }
        text = share_table("share right", sets[0], results) + "\n" + cost_table(results)
        publish(args.page, args.name, text + "\n" + floors(args.pictures, results))
        if args.sizes:
            text = share_table("side, px", sets[1], results, skip="clean")
            publish(args.page, f"{args.name}-sizes", text)


if __name__ == "__main__":
    main()
