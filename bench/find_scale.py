#!/usr/bin/env python3
"""Run the same `inpic find` queries while the index grows.

find_scale.py PICTURES --absent OTHER_PICTURES --add MORE [MORE...] [--add STILL_MORE...]
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import INPIC, folder_bytes, pictures, publish, run, table
from find import make_queries, shares

LONE_QUERIES = 60


def index(folders: list[Path], db: Path) -> tuple[float, float]:
    """Index on all cores; the CPU seconds, and the peak of memory other than mapped files in MB."""
    child = subprocess.Popen([INPIC, "index", *folders, "--db", db], stderr=subprocess.DEVNULL)
    before, peak_kb = os.times(), 0
    while child.poll() is None:
        used = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
        peak_kb = max(peak_kb, int(used[1]) if used else 0)
        time.sleep(0.05)
    if child.returncode != 0:
        raise SystemExit(f"indexing exited with {child.returncode}")
    return sum(os.times()[2:4]) - sum(before[2:4]), peak_kb / 1024


def extra_when_alone_ms(crops: Path, db: Path) -> float:
    """How much more CPU time a query takes in a process of its own than in a batch."""
    queries = pictures(crops)
    batch_s = run(INPIC, "find", crops, "--db", db, "-j", 1).cpu_s / len(queries)
    alone = [run(INPIC, "find", query, "--db", db, "-j", 1) for query in queries[:LONE_QUERIES]]
    return 1e3 * (statistics.mean(done.cpu_s for done in alone) - batch_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--absent", type=Path, required=True, help="pictures not in the collection")
    parser.add_argument("--add", type=Path, nargs="+", action="append", required=True)
    parser.add_argument("--per-kind", type=int, default=500)
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--page", type=Path, help="the page whose tables to rewrite")
    parser.add_argument("--name", default="scale", help="the name of the tables in the page")
    args = parser.parse_args()

    right, costs, stored = [], [], 0
    with tempfile.TemporaryDirectory() as scratch:
        queries, db = Path(scratch).resolve() / "queries", Path(scratch) / "db"
        count = make_queries(args.pictures, args.absent, queries, args.per_kind, args.seed)
        for folders in [[args.pictures], *args.add]:
            added = sum(len(pictures(folder)) for folder in folders)
            index_s, peak_mb = index(folders, db)
            stored += added
            find = run(INPIC, "find", queries, "--db", db, "--json", "-j", 1)
            share = shares(queries, find.stdout)
            right.append([f"{stored:,}", *share.values()])
            figures = [1e3 * index_s / added, peak_mb, folder_bytes(db) / 1e6]
            figures += [1e3 * find.cpu_s / count, extra_when_alone_ms(queries / "crop", db)]
            costs.append([f"{stored:,}", *(f"{figure:,.1f}" for figure in figures)])
            print(right[-1], costs[-1], flush=True)
    header = ["pictures", "indexing, ms an added picture", "memory, MB", "index, MB"]
    header += ["mean query, ms", "more from a new process, ms"]
    publish(args.page, args.name, table(["pictures", *share], right) + "\n" + table(header, costs))


if __name__ == "__main__":
    main()
