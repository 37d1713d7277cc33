#!/usr/bin/env python3
"""Tune on half of a folder of classes, and judge the measure on the other half, searched alone."""

import argparse
import json
import random
import tempfile
from pathlib import Path

from common import INPIC, pictures, publish, run, table


def halve(folder: Path, scratch: Path, seed: int) -> list[Path]:
    """Deal each class's pictures at random into two folders of links."""
    rng, halves = random.Random(seed), [scratch / "own", scratch / "others"]
    for group in sorted(path for path in folder.iterdir() if path.is_dir()):
        paths = pictures(group)
        rng.shuffle(paths)
        for number, path in enumerate(paths):
            link = halves[number % 2] / group.name / f"{number}{path.suffix}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
    return halves


def row(folder: Path, task: str, seed: int) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        own, others = halve(folder, Path(scratch), seed)
        file = Path(scratch) / "tuned.toml"
        tuning = run(INPIC, "tune", own, "--task", task, "-o", file, "--json")
        flags = ["--task", task, "--preset", "default", "--measure", file, "--json"]
        scores = map(json.loads, run(INPIC, "eval", others, *flags).stdout.splitlines())
        maps = {Path(score["measure"]).stem: score["map"] for score in scores}
    measure = json.loads(tuning.stdout)["measure"]
    features = ", ".join(term["name"] for term in measure["features"])
    return [
        folder.name,
        task,
        f"{maps['default']:.3f}",
        f"{maps['tuned']:.3f}",
        f"{maps['tuned'] - maps['default']:+.3f}",
        f"{tuning.cpu_s:.0f}",
        f"{tuning.peak_mb:.0f}",
        f"{measure['tree']} {measure['depth']}; {features}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="+", metavar="FOLDER[:TASK]")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    args = parser.parse_args()
    tests = (test.partition(":") for test in args.tests)
    rows = [row(Path(folder), task or "global", args.seed) for folder, _, task in tests]
    header = ["pictures", "task", "default", "tuned", "gain", "CPU s", "MB", "chosen"]
    publish(args.page, "tuning", table(header, rows))


if __name__ == "__main__":
    main()
