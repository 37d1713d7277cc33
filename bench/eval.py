#!/usr/bin/env python3
"""Measure tuning and relevance feedback on folders with one subfolder a class.

eval.py tuning FOLDER[:TASK]...     tune on half, and judge on the other half, searched alone
eval.py feedback FOLDER[:TASK]...   mark the first 20, and judge the next 20 that are unmarked
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from common import INPIC, pictures, publish, run, table

MARKED = 20
QUERIES = 100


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


def tuning(folder: Path, task: str, seed: int, scratch: Path) -> dict[str, str]:
    own, others = halve(folder, scratch, seed)
    file = scratch / "tuned.toml"
    tuned = run(INPIC, "tune", own, "--task", task, "-o", file, "--json")
    flags = ["--task", task, "--preset", "default", "--measure", file, "--json"]
    scores = map(json.loads, run(INPIC, "eval", others, *flags).stdout.splitlines())
    maps = {Path(score["measure"]).stem: score["map"] for score in scores}
    measure = json.loads(tuned.stdout)["measure"]
    features = ", ".join(term["name"] for term in measure["features"])
    return {
        "default": f"{maps['default']:.3f}",
        "tuned": f"{maps['tuned']:.3f}",
        "gain": f"{maps['tuned'] - maps['default']:+.3f}",
        "CPU s": f"{tuned.cpu_s:.0f}",
        "MB": f"{tuned.peak_mb:.0f}",
        "chosen": f"{measure['tree']} {measure['depth']}; {features}",
    }


def next_precisions(query: Path, task: str, db: Path) -> list[float]:
    """Precision among the 20 after the marked results, without the marks and with them."""
    width, height = Image.open(query).size
    middle = f"--region={width // 4},{height // 4},{width // 2},{height // 2}"
    flags = {
        "global": [],
        "pattern": [middle, "--moves=translate"],
        "sub-image": [middle, "--within=nodes"],
    }[task]

    def ranking(*marks: str) -> list[Path]:
        found = run(INPIC, "similar", query, "--db", db, "-l", "-k", 2 * MARKED + 1, *flags, *marks)
        return [path for path in map(Path, found.stdout.splitlines()) if path != query]

    before = ranking()
    marked = before[:MARKED]
    after = ranking(*(f"--{'' if p.parent == query.parent else 'un'}like={p}" for p in marked))
    unmarked = ([path for path in paths if path not in marked] for paths in (before, after))
    return [sum(p.parent == query.parent for p in paths[:MARKED]) / MARKED for paths in unmarked]


def feedback(folder: Path, task: str, seed: int, scratch: Path) -> dict[str, str]:
    queries = random.Random(seed).sample(pictures(folder), QUERIES)
    run(INPIC, "similar", queries[0], folder.resolve(), "--db", scratch / "db")
    before, after = np.array([next_precisions(path, task, scratch / "db") for path in queries]).T
    margin = 1.96 * np.std(after - before, ddof=1) / np.sqrt(QUERIES)
    return {
        "without marks": f"{before.mean():.3f}",
        "with marks": f"{after.mean():.3f}",
        "gain": f"{(after - before).mean():+.3f} ± {margin:.3f}",
        "relative": f"{after.mean() / before.mean() - 1:+.0%}",
    }


def main() -> None:
    studies = {"tuning": tuning, "feedback": feedback}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("tests", nargs="+", metavar="FOLDER[:TASK]")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    args = parser.parse_args()
    rows = []
    for name, _, task in (test.partition(":") for test in args.tests):
        folder, task = Path(name), task or "global"
        with tempfile.TemporaryDirectory() as scratch:
            figures = studies[args.study](folder, task, args.seed, Path(scratch))
        rows.append({"pictures": folder.name, "task": task, **figures})
    publish(args.page, args.study, table(list(rows[0]), [list(row.values()) for row in rows]))


if __name__ == "__main__":
    main()
