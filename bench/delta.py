#!/usr/bin/env python3
"""Measure `inpic similar` by the Δ-distance.

delta.py photos FOLDER            mean average precision, with one subfolder a class
delta.py shapes FOLDER            bull's-eye scores of silhouettes, beside Hu's moments
delta.py speed STORED QUERIES     the top 10 among trees of crops, beside FAISS's flat index
delta.py describing FOLDER...     the cost of describing a picture, against decoding it

Build first with `cargo build --release --workspace --bins --examples`.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import faiss
import numpy as np

from common import INPIC, pictures, publish, run, table

TIMER = INPIC.parent / "examples/delta_bench"
VALUES = 21 * 9
QUERIES = 100
FORCED = ["columns", "rtree", "kdtree", "hash", "nodes"]
DESCRIBED = 200
# Variants of the presets, as the flags that make them.
PHOTO_VARIANTS = [
    "--preset jomier --depth 0",
    "--preset lu --depth 0",
    "--preset lu --metric l1 --depth 0",
    "--preset lu --metric l1",
]
SHAPE_VARIANTS = ["--preset kim --depth 1"]


def lines_of(*command: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in run(*command, codes=[0]).stdout.splitlines()]


def evaluate(folder: Path, variants: list[str], *flags: str) -> list[dict[str, Any]]:
    """The lines of `inpic eval`, with each variant as a measure file named by its flags."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch) / variant for variant in variants]
        for file in files:
            file.write_text(run(INPIC, "similar", "--print-measure", *file.name.split()).stdout)
        measures = [f"--measure={file}" for file in files]
        scores = lines_of(INPIC, "eval", folder, "--json", *measures, *flags)
    return [{**score, "measure": f"`{Path(score['measure']).name}`"} for score in scores]


def photos(folders: list[Path], _count: int) -> str:
    rows = [
        [
            score["measure"],
            f"{score['map']:.3f}",
            "{:.3f} to {:.3f}".format(*score["map_interval"]),
            f"{score['precision_at_10']:.3f}",
            f"{score['bytes_per_picture'] / 1e3:.1f}",
        ]
        for score in evaluate(folders[0], PHOTO_VARIANTS)
    ]
    return table(["measure", "mAP", "95% interval", "precision at 10", "kB a picture"], rows)


def hu_bullseyes(folder: Path) -> dict[str, float]:
    """The bull's-eye score under each distance that OpenCV's `matchShapes` defines on Hu's
    moments, and under L1 between their logarithms with none left out."""
    paths = pictures(folder)
    classes = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    masks = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths)
    moments = np.array(
        [cv2.HuMoments(cv2.moments((np.asarray(m) > 127).astype(np.uint8)))[:, 0] for m in masks]
    )
    sizes = np.log10(np.maximum(abs(moments), 1e-30))
    logs = np.where(abs(moments) > 1e-5, np.sign(moments) * sizes, np.nan)
    a, b = logs[:, None], logs[None]
    distances = {
        "I1": np.nansum(abs(1 / a - 1 / b), axis=2),
        "I2": np.nansum(abs(a - b), axis=2),
        "I3": np.nanmax(abs((a - b) / a), axis=2),
        "L1 of all seven logarithms": abs(sizes[:, None] - sizes[None]).sum(axis=2),
    }
    members = np.bincount(classes)[classes][:, None]
    early = np.arange(len(paths)) < 2 * members
    right = {
        name: classes[np.argsort(between, axis=1)] == classes[:, None]
        for name, between in distances.items()
    }
    return {name: float(((r & early) / members).sum(axis=1).mean()) for name, r in right.items()}


def shapes(folders: list[Path], _count: int) -> str:
    scores = evaluate(folders[0], SHAPE_VARIANTS, "--preset=silhouette,kim,default")
    figures = {score["measure"]: score["bullseye"] for score in scores}
    figures |= {f"Hu's moments, {name}": hu for name, hu in hu_bullseyes(folders[0]).items()}
    return table(["measure", "bull's-eye"], [[name, f"{f:.3f}"] for name, f in figures.items()])


def faiss_seconds(trees: Path, queries: Path) -> float:
    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatL2(VALUES)
    index.add(np.fromfile(trees, np.float32).reshape(-1, VALUES))
    asked = np.fromfile(queries, np.float32).reshape(-1, 1, VALUES)
    index.search(asked[0], 10)
    start = time.thread_time()
    for query in asked:
        index.search(query, 10)
    return (time.thread_time() - start) / len(asked)


def speed(folders: list[Path], count: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        trees, queries = Path(scratch) / "trees", Path(scratch) / "queries"
        run(TIMER, "crops", folders[0], count, trees, codes=[0])
        run(TIMER, "crops", folders[1], QUERIES, queries, codes=[0])
        flat = faiss_seconds(trees, queries)
        timings = lines_of(TIMER, "search", trees, queries, *FORCED)
    rows = []
    for index in dict.fromkeys(line["index"] for line in timings):
        own = [line for line in timings if line["index"] == index]
        building = f"{own[0]['first'] - own[0]['time']:.1f}" if index in FORCED[1:] else ""
        times = (f"{1e3 * line['time']:,.1f}" for line in own)
        rows.append([f"`{index}`", *times, f"{own[0]['settled']:,.0f}", building])
    kinds = (f"{kind}, ms" for kind in dict.fromkeys(line["search"] for line in timings))
    own_time = next(line["time"] for line in timings if line["index"] == "default")
    return (
        f"Among {count:,} trees, FAISS {faiss.__version__} takes {1e3 * flat:.1f} ms a query and a "
        f"global search {1e3 * own_time:.1f} ms: {flat / own_time:.1f}× faster.\n\n"
    ) + table(["index", *kinds, "trees read in full, global", "building, s"], rows)


def describing(folders: list[Path], _count: int) -> str:
    columns = [lines_of(TIMER, "describe", folder, DESCRIBED) for folder in folders]
    rows = [["decoding, ms", *(f"{1e3 * column[0]['decoding']:.2f}" for column in columns)]]
    for lines in zip(*columns, strict=True):
        ratios = (f"{line['describing'] / line['decoding']:.2f}×" for line in lines)
        rows.append([f"`{lines[0]['preset']}`", *ratios])
    return table(["", *(folder.name for folder in folders)], rows)


def main() -> None:
    studies = {study.__name__: study for study in [photos, shapes, speed, describing]}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=1_000_000, help="the trees, for speed")
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    args = parser.parse_args()
    if args.study == "speed" and len(args.folders) != 2:
        parser.error("speed takes two folders")
    publish(args.page, args.study, studies[args.study](args.folders, args.count))


if __name__ == "__main__":
    main()
