"""Measure what an index costs beside its searches: memory to build, time to rescan and to open.

    bench/index.py QUERIES FOLDER... [--db DIR] [--page docs/index.md]

Without --db the folders are indexed first, and the memory is measured too (on Linux).
"""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from common import INPIC, pictures, publish, run, table

ROUNDS = 7
SAMPLE = 60


def peak_private_mb(*command: object) -> float:
    """The most memory that a program held in no file, looked at 50 times a second."""
    peak_kb = 0
    with subprocess.Popen(list(map(str, command))) as child:
        while child.poll() is None:
            held = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            peak_kb = max(peak_kb, int(held[1]) if held else 0)
            time.sleep(0.02)
    return peak_kb / 1024


def rescan(db: Path, folders: list[Path]) -> list[str]:
    """An update that finds nothing changed, beside a bare listing."""
    ours = [INPIC, "index", "--db", db, *folders]
    peer = ["find", *folders, "-type", "f", "-printf", "%s %T@\n"]
    files = len(run(*peer).stdout.splitlines())
    rounds = [(run(*ours).cpu_s, run(*peer).cpu_s) for _ in range(ROUNDS)]
    own_s, peer_s = (median(times) for times in zip(*rounds, strict=True))
    figure = f"{own_s * 1e3:.0f} ms, {own_s / peer_s:.2f} times `find -printf`"
    return [f"rescan of {files:,} unchanged files", figure]


def opening(db: Path, queries: list[Path], scratch: Path) -> list[str]:
    """Each query in a process of its own, less the same queries in one."""
    folder = scratch / "queries"
    folder.mkdir()
    for number, query in enumerate(queries):
        (folder / f"{number}{query.suffix}").symlink_to(query)
    find = [INPIC, "find", "--db", db, "-j1", "--scan", "never"]
    run(*find, folder)
    alone_ms = sum(run(*find, query).cpu_s for query in queries) / len(queries) * 1e3
    batch_ms = run(*find, folder).cpu_s / len(queries) * 1e3
    figure = f"{alone_ms - batch_ms:.1f} ms more than in a batch ({batch_ms:.1f} ms)"
    return [f"a query from a new process, mean of {len(queries)}", figure]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--db", type=Path, help="an index of the folders")
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    args = parser.parse_args()
    queries, rows = pictures(args.queries), []
    with tempfile.TemporaryDirectory() as scratch:
        db = args.db or Path(scratch, "db")
        if not args.db:
            peak_mb = peak_private_mb(INPIC, "index", "--db", db, *args.folders)
            rows.append(["memory while indexing, mapped files aside", f"{peak_mb:.0f} MB"])
        rows.append(rescan(db, args.folders))
        rows.append(opening(db, queries[:: max(1, len(queries) // SAMPLE)][:SAMPLE], Path(scratch)))
    publish(args.page, "index", table(["what", "measured"], rows))


if __name__ == "__main__":
    main()
