#!/usr/bin/env python3
"""Time calls from Python beside the same calls from Rust, in turns, on Linux.

cargo build --release -p inpic-python --example calls; pip install .
python.py PICTURES
"""

import argparse
import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sized
from pathlib import Path

import numpy as np
from PIL import Image

import inpic
from common import ROOT, pictures, publish, table

CALLS_A_ROUND = 5


def cpu_clock(process: int) -> int:
    """The clock that counts the CPU time of all of a process's threads."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(process, ctypes.byref(clock)):
        raise OSError(f"process {process} has no CPU clock")
    return clock.value


def timed(clock: int, work: Callable[[], int]) -> tuple[float, int]:
    """The CPU milliseconds of one of a round's calls, and the round's number of results."""
    start = time.clock_gettime(clock)
    results = work()
    return 1e3 * (time.clock_gettime(clock) - start) / CALLS_A_ROUND, results


def compare(
    name: str, call: Callable[[], Sized], rust: subprocess.Popen[str], rounds: int
) -> list[str]:
    def in_rust() -> int:
        assert rust.stdin and rust.stdout
        print(CALLS_A_ROUND, name, file=rust.stdin, flush=True)
        return int(rust.stdout.readline())

    def in_python() -> int:
        return sum(len(call()) for _ in range(CALLS_A_ROUND))

    base, extra = [], []
    for _ in range(rounds):
        rust_ms, expected = timed(cpu_clock(rust.pid), in_rust)
        python_ms, results = timed(cpu_clock(os.getpid()), in_python)
        if results != expected or not results:
            raise SystemExit(f"{name}: {results} results in Python and {expected} in Rust")
        base.append(rust_ms)
        extra.append(python_ms - rust_ms)
    rust_ms, extra_ms = statistics.median(base), statistics.median(extra)
    return [name, f"{rust_ms:.2f}", f"{extra_ms:+.2f}", f"{extra_ms / rust_ms:+.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--rust", type=Path, default=ROOT / "target/release/examples/calls")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    args = parser.parse_args()

    # Idle threads spin for a while, which would be counted as work.
    os.environ["RAYON_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        db, query = Path(scratch, "db"), Path(scratch, "piece.png")
        picture = pictures(args.pictures)[-1]
        whole = np.asarray(Image.open(picture).convert("RGB"))
        piece = whole[40:200, 60:260].copy()
        Image.fromarray(piece).save(query)
        collection = inpic.Collection(db)
        collection.index(args.pictures)
        finder, searcher = collection.finder(), collection.searcher()
        calls: dict[str, Callable[[], Sized]] = {
            "Collection.find": lambda: collection.find(query),
            "Finder.find": lambda: finder.find(query),
            "Searcher.similar": lambda: searcher.similar(query),
            "locate, files": lambda: inpic.locate(query, picture),
            "locate, arrays": lambda: inpic.locate(piece, whole),
            "distance, arrays": lambda: inpic.distance(piece, whole).nodes,
        }
        command = [args.rust, db, query, picture]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as rust:
            rows = [compare(name, call, rust, args.rounds) for name, call in calls.items()]
    publish(args.page, "calls", table(["call", "Rust, ms", "Python adds, ms", "share"], rows))


if __name__ == "__main__":
    main()
