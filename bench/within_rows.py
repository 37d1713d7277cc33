"""Planting clips and scoring the searches for them, for within.py."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from common import INPIC, run

SIDE = 64
MEASURE = INPIC.parent / "examples/within"
NUMBERS = ["picture", "clip", "planted_x", "planted_y", "x", "y"]
FIELDS = [(name, "i4") for name in NUMBERS]
FIELDS += [(name, "f8") for name in ["distance", "microseconds", "comparisons"]]

# One search of one picture for one clip. Places are -1 where nothing was planted or found.
Rows = NDArray[Any]


def cut_clips(sources: Sequence[Path], folder: Path, rng: random.Random) -> list[Path]:
    """A clip from a random place in each of some pictures."""
    folder.mkdir()
    for number, source in enumerate(sources):
        picture = Image.open(source).convert("RGB")
        x, y = (rng.randint(0, max(0, side - SIDE)) for side in picture.size)
        picture.crop((x, y, x + SIDE, y + SIDE)).save(folder / f"{number:03}.png")
    return sorted(folder.iterdir())


def measure(scratch: Path, **plan: object) -> dict[str, Rows]:
    """Run the Rust half on a plan; the rows of each kind of search, by picture and clip."""
    (scratch / "plan.json").write_text(json.dumps(plan, default=str))
    lines: dict[str, list[str]] = {}
    for line in run(MEASURE, scratch / "plan.json", codes=[0]).stdout.splitlines()[1:]:
        name, _, figures = line.partition(",")
        lines.setdefault(name, []).append(figures)
    rows = {name: np.loadtxt(text, FIELDS, delimiter=",", ndmin=1) for name, text in lines.items()}
    return {name: own[np.lexsort((own["clip"], own["picture"]))] for name, own in rows.items()}


def lax(rows: Rows) -> NDArray[np.bool_]:
    """The paper's rule: within the clip's side of where it was planted, on each axis."""
    apart = np.maximum(abs(rows["x"] - rows["planted_x"]), abs(rows["y"] - rows["planted_y"]))
    return np.asarray((rows["planted_x"] >= 0) & (rows["x"] >= 0) & (apart <= SIDE))


def strict(rows: Rows) -> NDArray[np.bool_]:
    """Intersection over union of at least a half."""
    width, height = (np.maximum(0, SIDE - abs(rows[a] - rows[f"planted_{a}"])) for a in "xy")
    return np.asarray(lax(rows) & (3 * width * height >= 2 * SIDE * SIDE))


@dataclass
class Score:
    """The paper's four measures. A ratio of 0 to 0 is NaN."""

    recall: float
    precision: float
    modified_recall: float
    modified_precision: float


def score(rows: Rows, right: NDArray[np.bool_], threshold: float) -> Score:
    """Score rows of which each planted clip has one. Further rows can only be false alarms."""
    retrieved = rows["distance"] <= threshold
    hits = retrieved & right
    misses = int((rows["planted_x"] >= 0).sum() - hits.sum())
    false_alarms = int((retrieved & ~right).sum())
    weights = [float(hits.sum()), float((1 - rows["distance"][hits]).sum())]
    pairs = [(weight, weight + wrong) for weight in weights for wrong in (misses, false_alarms)]
    return Score(*(part / whole if whole else float("nan") for part, whole in pairs))


def rows_of_find(truth: Rows, output: str) -> tuple[Rows, NDArray[np.bool_]]:
    """The hits of `inpic find --json` as rows, with 1 - score for distance, and which of them
    have an IoU of at least a half. Each hit after a file's best is a false alarm."""
    rows = truth.copy()
    rows["x"], rows["y"], rows["distance"] = -1, -1, np.inf
    keys = zip(rows["picture"].tolist(), rows["clip"].tolist(), strict=True)
    index = {key: number for number, key in enumerate(keys)}
    overlaps, extra = np.zeros(len(rows), np.bool_), []
    for hit in map(json.loads, output.splitlines()):
        number = index[int(Path(hit["path"]).stem), int(Path(hit["query"]).stem)]
        row, box = rows[number], hit["box"]
        if row["x"] >= 0:
            extra.append((-1, row["clip"], -1, -1, box["x"], box["y"], 1 - hit["score"], 0, 0))
            continue
        row["x"], row["y"], row["distance"] = box["x"], box["y"], 1 - hit["score"]
        shared = 1
        for axis, side in [("x", "width"), ("y", "height")]:
            planted = int(row[f"planted_{axis}"])
            shared *= max(0, min(box[axis] + box[side], planted + SIDE) - max(box[axis], planted))
        overlaps[number] = 3 * shared >= box["width"] * box["height"] + SIDE * SIDE
    rows = np.concatenate([rows, np.array(extra, FIELDS)])
    return rows, np.pad(overlaps, (0, len(extra))) & lax(rows)
