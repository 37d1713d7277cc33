#!/usr/bin/env python3
"""Measure `inpic similar --within` on any folders of pictures.

within.py planted FOLDER...   the paper's experiment: clips planted in every picture
within.py hard FOLDER...      half the pictures planted, all as JPEG; also levels and joins
within.py top FOLDER...       the 20 nearest to clips that were never planted
within.py sizes FOLDER...     comparisons against the size of the picture

Build first with `cargo build --release --workspace --bins --examples`.
"""

import argparse
import random
import re
import sys
import tempfile
from dataclasses import astuple
from pathlib import Path

import numpy as np
from PIL import Image

import within_plots
from common import INPIC, Run, folder_bytes, pictures, publish, run, table
from within_rows import Rows, cut_clips, lax, measure, rows_of_find, score, strict

METHODS = ["exact", "brute", "gvn", "pm", "vn", "gvn unrefined", "pm unrefined", "vn unrefined"]
LEVELS = range(6)
STUDIES = ["join all", "join best", *(f"{m} {level}" for m in ["exact", "gvn"] for level in LEVELS)]
JPEG_QUALITY = 85
SIDES = [128, 256, 512, 1024, 2048, 4096]
PICTURES_PER_SIDE = 5
EVERY_FILE = 10**9


def similar(clips: Path, db: Path, method: str, *more: object) -> Run:
    """Search all of an index for each clip, on one thread."""
    name, _, unrefined = method.partition(" ")
    flags = [f"--within={name}", *(["--no-refine"] if unrefined else []), *more]
    return run(INPIC, "similar", clips, "--db", db, "--json", "--stats", "-j", 1, *flags)


def index(clip: Path, folder: Path, db: Path) -> Run:
    """Build the trees of a folder, by a search that ends almost at once."""
    return run(INPIC, "similar", clip, folder, "--db", db, "--within", "--threshold", 0, "-k", 1)


def same(exact: Run, brute: Run) -> None:
    if exact.stdout != brute.stdout:
        sys.exit("exact and brute force disagree")


def shares(*figures: float) -> list[str]:
    return ["undefined" if np.isnan(figure) else f"{figure:.3f}" for figure in figures]


def planted(args: argparse.Namespace, paths: list[Path], scratch: Path) -> None:
    hard, threshold = args.study == "hard", args.threshold
    clips = cut_clips(paths[: args.clips], scratch / "clips", random.Random(args.seed))
    plan = []
    for number, path in enumerate(paths[args.clips :]):
        folder = scratch / "planted" / ("sample" if number < args.sample else str(number // 1000))
        file = folder / f"{number}.{'jpg' if hard else 'png'}"
        folder.mkdir(parents=True, exist_ok=True)
        plan.append((path, file if number < max(args.find_sample, args.sample) else None))
    counts = dict.fromkeys(METHODS, len(plan)) | {"brute": args.sample}
    if hard:
        counts |= dict.fromkeys(STUDIES, args.sample // 2)
    searches = measure(
        scratch,
        clips=clips,
        pictures=plan,
        jpeg=JPEG_QUALITY if hard else None,
        searches=counts,
        threshold=threshold,
        seed=args.seed,
    )
    exact, brute = searches["exact"], searches["brute"]
    if not all((exact[key][: len(brute)] == brute[key]).all() for key in ["x", "y", "distance"]):
        sys.exit("exact and brute force disagree")
    count, sampled = len(exact) // len(clips), len(brute) // len(clips)
    if args.page:
        plot = args.page.parent / f"images/within-{args.study}.png"
        within_plots.planted({name: searches[name] for name in METHODS}, threshold, plot)
    if hard:
        studies(searches, threshold, args.page)

    db = scratch / "db"
    index(clips[0], scratch / "planted/sample", db)
    costs, accuracy, whole = [], [], {}
    for name in METHODS:
        rows = searches[name]
        whole[name] = similar(
            scratch / "clips", db, name, "--threshold", threshold, "-k", EVERY_FILE
        )
        times = [rows["microseconds"].mean(), 1e6 * whole[name].cpu_s / len(brute)]
        ratio = brute["microseconds"].sum() / rows["microseconds"][: len(brute)].sum()
        share = rows["comparisons"][: len(brute)].sum() / brute["comparisons"].sum()
        comparisons = [f"{rows['comparisons'].mean():,.0f}", f"{share:.2%}"]
        costs.append([f"`{name}`", f"{times[0]:,.0f}", f"{ratio:.1f}×", *comparisons])
        costs[-1].append(f"{times[1]:,.0f}")
        scores = (astuple(score(rows, rule(rows), threshold)) for rule in (lax, strict))
        accuracy.append([f"`{name}`", *(share for four in scores for share in shares(*four))])
    same(whole["exact"], whole["brute"])
    best = [similar(scratch / "clips", db, name) for name in ["exact", "brute"]]
    same(*best)

    run(INPIC, "index", scratch / "planted", "--db", scratch / "find")
    flags = ["--json", "--scan=never", "-j", 1]
    found = run(INPIC, "find", scratch / "clips", "--db", scratch / "find", *flags, codes=range(4))
    filed = exact[exact["picture"] < max(args.find_sample, args.sample)]
    rows, overlaps = rows_of_find(filed, found.stdout)
    scores = (astuple(score(rows, right, 1)) for right in (lax(rows), overlaps))
    accuracy.append(["`find`", *(share for four in scores for share in shares(*four))])
    costs.append(["`find`", "", "", "", "", f"{1e6 * found.cpu_s / len(filed):,.0f}"])

    text = (
        f"{count:,} pictures, {len(clips)} clips and a threshold of {threshold}. The sample is "
        f"{sampled} pictures, and {len(filed) // len(clips):,} for `find`.\n\n"
    )
    header = ["method", "search, µs", "faster than brute", "comparisons", "of brute's"]
    text += table([*header, "whole command, µs"], costs) + "\n"
    measures = ["recall", "precision", "mod. recall", "mod. precision"]
    header = [f"{rule} {name}" for rule in ["lax", "IoU"] for name in measures]
    text += table(["method", *header], accuracy)
    text += (
        f"\nFor the top 20 of the sample, the whole command is {best[1].cpu_s / best[0].cpu_s:.1f}×"
    )
    publish(args.page, args.study, text + " faster with `exact` than with `brute`.\n")


def studies(searches: dict[str, Rows], threshold: float, page: Path | None) -> None:
    """Time and recall against level, and one tree of two features against a join."""

    def figures(rows: Rows) -> list[str]:
        scored = score(rows, strict(rows), threshold)
        return [f"{rows['microseconds'].mean():,.0f}", *shares(scored.recall, scored.precision)]

    levels = []
    for level in LEVELS:
        levels.append([str(level), f"{4**level:,}"])
        for rows in (searches[f"{method} {level}"] for method in ["exact", "gvn"]):
            levels[-1] += [*figures(rows), *shares(score(rows, strict(rows), 1).recall)]
    names = ["µs", "recall", "precision", "located"]
    header = [f"`{method}` {name}" for method in ["exact", "gvn"] for name in names]
    publish(page, "levels", table(["level", "parts", *header], levels))
    joins = {
        "one tree of both features": searches["exact"][: len(searches["join all"])],
        "two searches, joining all their windows": searches["join all"],
        "two searches, joining their best windows": searches["join best"],
    }
    lines = [[name, *figures(rows)] for name, rows in joins.items()]
    publish(page, "join", table(["", *names[:3]], lines))


def top(args: argparse.Namespace, paths: list[Path], scratch: Path) -> None:
    clips = cut_clips(paths[: args.clips], scratch / "clips", random.Random(args.seed))
    paths = paths[args.clips :]
    for number, path in enumerate(paths):
        folder = scratch / "pictures" / ("sample" if number < args.sample else str(number // 1000))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}{path.suffix}").symlink_to(path)
    index(clips[0], scratch / "pictures/sample", scratch / "sample")
    indexing = index(clips[0], scratch / "pictures", scratch / "db")
    lines, totals = [], np.zeros(2)
    for clip in clips:
        brute = similar(clip, scratch / "sample", "brute")
        same(similar(clip, scratch / "sample", "exact"), brute)
        exact = similar(clip, scratch / "db", "exact")
        [(searched, read)] = re.findall(r"searched (\d+) pictures.*\n.*?read (\d+)", exact.stderr)
        seconds = np.array(
            [exact.cpu_s, brute.cpu_s * int(searched) / min(args.sample, len(paths))]
        )
        totals += seconds
        lines.append([clip.stem, f"{int(read) / int(searched):.1%}", *timings(*seconds)])
    lines.append(["mean", "", *timings(*(totals / len(clips)))])
    pixels = sum(np.prod(Image.open(path).size) for path in paths)
    text = (
        f"{len(paths):,} pictures of {pixels / len(paths) / 1e6:.2f} MP on average, and a sample "
        f"of {args.sample}. Building the trees took {1e3 * indexing.cpu_s / len(paths):.1f} ms a "
        f"picture; the index holds {folder_bytes(scratch / 'db') / pixels:.3f} bytes a pixel.\n\n"
    )
    header = ["clip", "files read", "`exact`, s", "`brute`, s", "ratio"]
    publish(args.page, "top", text + table(header, lines))


def timings(exact_s: float, brute_s: float) -> list[str]:
    return [f"{exact_s:.1f}", f"{brute_s:.0f}", f"{brute_s / exact_s:.1f}×"]


def sizes(args: argparse.Namespace, paths: list[Path], scratch: Path) -> None:
    rng = random.Random(args.seed)
    clips = cut_clips(paths[:1], scratch / "clips", rng)
    tiles = [Image.open(path).convert("RGB").resize((256, 256)) for path in paths[1:400]]
    plan = []
    for number, side in enumerate(np.repeat(SIDES, PICTURES_PER_SIDE).tolist()):
        mosaic = Image.new("RGB", (side, side))
        for x, y in np.ndindex(side // 256 + 1, side // 256 + 1):
            mosaic.paste(rng.choice(tiles), (256 * x, 256 * y))
        mosaic.save(scratch / f"{number}.bmp")
        plan.append((scratch / f"{number}.bmp", None))
    names = ["gvn unrefined", "pm unrefined", "exact", "brute"]
    common = {"threshold": args.threshold, "seed": args.seed, "pictures": plan}
    searches = measure(scratch, clips=clips, searches=dict.fromkeys(names, len(plan)), **common)
    counts, times = (
        {name: searches[name][key].reshape(len(SIDES), -1).mean(axis=1).tolist() for name in names}
        for key in ["comparisons", "microseconds"]
    )
    if args.page:
        within_plots.sizes(SIDES, counts, args.page.parent / "images/within-sizes.png")
    lines = [
        [
            f"{side}×{side}",
            *(f"{counts[name][i]:,.0f} ({times[name][i]:,.0f} µs)" for name in names),
        ]
        for i, side in enumerate(SIDES)
    ]
    publish(args.page, "sizes", table(["picture", *(f"`{name}`" for name in names)], lines))


def main() -> None:
    run_study = {"planted": planted, "hard": planted, "top": top, "sizes": sizes}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("study", choices=run_study)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--count", type=int, help="use at most this many pictures")
    parser.add_argument("--sample", type=int, default=300, help="pictures for the slow searches")
    parser.add_argument("--find-sample", type=int, default=2000, help="pictures for inpic find")
    parser.add_argument("--clips", type=int, default=4)
    parser.add_argument("--threshold", type=float, default=0.2)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--page", type=Path, help="the page whose tables and plots to rewrite")
    args = parser.parse_args()

    paths = [path for folder in args.folders for path in pictures(folder)]
    random.Random(args.seed).shuffle(paths)
    # The pictures that clips are cut from come first, and are not searched.
    paths = paths[: args.count and args.count + args.clips]
    if len(paths) <= args.clips:
        sys.exit(f"the folders hold only {len(paths)} pictures")
    with tempfile.TemporaryDirectory() as scratch:
        run_study[args.study](args, paths, Path(scratch))


if __name__ == "__main__":
    main()
