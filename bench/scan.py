#!/usr/bin/env python3
"""Measure the scan: its speed beside OpenCV's matchTemplate, and what it finds.

    scan.py DATA [--only speed|icons|logos|marks|pieces] [--seed 1] [--page docs/scan.md]

DATA holds the folders `icons`, `photos` and `screenshots`. Needs numpy, Pillow, OpenCV and
`cargo build --release --bin inpic --example scan`.
"""

import argparse
import json
import math
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from common import INPIC, pictures, publish, run, table

Box = tuple[int, int, int, int]
FILTERS = [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS]
SCREEN = (1920, 1080)
# The scan's own steps from 1/4 to 4, less those that leave a 32 px icon under 12 px.
SCALES = [2 ** (step / 8) for step in range(-11, 17)]


@dataclass
class Paste:
    """Where a query was put."""

    query: Path
    path: Path
    box: Box


def iou(a: Box, b: Box) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def box_of(hit: dict[str, dict[str, int]]) -> Box:
    box = hit["box"]
    return box["x"], box["y"], box["width"], box["height"]


def rescaled(picture: Image.Image, scale: float, rng: random.Random) -> Image.Image:
    size = round(picture.width * scale), round(picture.height * scale)
    return picture.resize(size, rng.choice(FILTERS))


def paste(mark: Image.Image, on: Image.Image, rng: random.Random) -> Box:
    x, y = rng.randint(0, on.width - mark.width), rng.randint(0, on.height - mark.height)
    on.paste(mark, (x, y), mark.convert("RGBA"))
    return x, y, *mark.size


def screen(sources: list[Path], rng: random.Random) -> Image.Image:
    """A full-HD picture tiled with these, at their own size."""
    whole, y = Image.new("RGB", SCREEN), 0
    while y < whole.height:
        x, lowest = 0, whole.height
        while x < whole.width:
            tile = Image.open(rng.choice(sources)).convert("RGB")
            whole.paste(tile, (x, y))
            x, lowest = x + tile.width, min(lowest, tile.height)
        y += lowest
    return whole


def opencv_ms(template: Path, picture: Path, scales: list[float], runs: int) -> float:
    """The least CPU time of matchTemplate on grey pixels, summed over the scales."""
    grey, icon = np.asarray(Image.open(picture).convert("L")), Image.open(template)
    total = 0.0
    for scale in scales:
        sized = icon.resize((round(icon.width * scale), round(icon.height * scale)))
        needle = np.asarray(sized.convert("L"))
        mask = np.asarray(sized.getchannel("A")) if icon.mode == "RGBA" else None
        times = []
        for _ in range(runs):
            start = time.process_time()
            cv2.minMaxLoc(cv2.matchTemplate(grey, needle, cv2.TM_CCOEFF_NORMED, mask=mask))
            times.append(time.process_time() - start)
        total += min(times) * 1e3
    return total


def speed(data: Path, work: Path, rng: random.Random) -> str:
    cv2.setNumThreads(1)
    icons = [path for path in pictures(data / "icons") if Image.open(path).width == 32]
    rows = []
    for is_known, is_masked in [(True, False), (True, True), (False, False), (False, True)]:
        jobs, boxes = [], []
        for number, path in enumerate(icons):
            icon = Image.open(path).convert("RGBA")
            if not is_masked:
                icon = Image.alpha_composite(Image.new("RGBA", icon.size, "#eee"), icon)
                icon = icon.convert("RGB")
            whole = screen(pictures(data / ["photos", "screenshots"][number % 2]), rng)
            scale = 1.0 if is_known else 0.75 * (2 / 0.75) ** rng.random()
            boxes.append(paste(rescaled(icon, scale, rng), whole, rng))
            names = work / f"icon{number}.png", work / f"screen{number}.bmp"
            icon.save(names[0])
            whole.save(names[1])
            scales = [1.0, 1.0] if is_known else [0.25, 4.0]
            job = {"template": str(names[0]), "picture": str(names[1]), "scales": scales, "runs": 5}
            jobs.append(json.dumps(job))
        done = run(INPIC.parent / "examples/scan", stdin="\n".join(jobs))
        answers = [json.loads(line) for line in done.stdout.splitlines()]
        found = sum(
            any(iou(box_of(hit), box) > 0.7 for hit in answer["hits"])
            for answer, box in zip(answers, boxes, strict=True)
        )
        first, later = (statistics.mean(a[key] for a in answers) for key in ["first_ms", "next_ms"])
        # matchTemplate takes the same time whatever the pixels are.
        peer = opencv_ms(*names, [1.0] if is_known else SCALES, 9 if is_known else 2)
        rows.append([
            "known" if is_known else "unknown",
            "yes" if is_masked else "no",
            f"{found} of {len(icons)}",
            f"{peer:.0f} ms",
            f"{first:.1f} ms ({peer / first:.1f}×)",
            f"{later:.1f} ms ({peer / later:.1f}×)",
        ])  # fmt: skip
    header = ["scale", "mask", "found", "OpenCV", "inpic, first picture", "inpic, each further one"]
    return table(header, rows)


def save(picture: Image.Image, source: Path, name: Path) -> Path:
    """Photos are saved as JPEG again, and screenshots as PNG."""
    path = name.with_suffix(".png" if source.suffix == ".png" else ".jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=85, compress_level=1)
    return path


def plant(
    query: Path, mark: Image.Image, sources: list[Path], name: Path, rng: random.Random
) -> Paste:
    """Pastes `mark` on one of the sources that has room for it."""
    while True:
        source = rng.choice(sources)
        picture = Image.open(source)
        if picture.width >= mark.width and picture.height >= mark.height:
            on = picture.convert("RGB")
            box = paste(mark, on, rng)
            return Paste(query, save(on, source, name), box)


def judge(name: str, work: Path, pastes: list[Paste]) -> list[object]:
    """Searches all of `work/in` for each query in `work/queries`, with the default settings."""
    done = run(INPIC, "find", work / "queries", work / "in", "--db", work / "db", "--json")
    by_path = {str(paste.path): paste for paste in pastes}
    found, on_others, elsewhere = set(), 0, 0
    for hit in map(json.loads, done.stdout.splitlines()):
        paste = by_path[hit["path"]]
        overlap = iou(box_of(hit), paste.box)
        if hit["query"] == str(paste.query) and overlap >= 0.7 and paste.path not in found:
            found.add(paste.path)
        elif hit["query"] != str(paste.query) and overlap > 0:
            on_others += 1
        else:
            elsewhere += 1
    searched = len(pastes) * len(pictures(work / "queries"))
    share = f"{len(found) / len(pastes):.3f} of {len(pastes)}"
    return [name, share, f"{searched:,}", on_others, elsewhere]


def icons(data: Path, work: Path, rng: random.Random, copies: int) -> list[Paste]:
    sources = [pictures(data / "photos"), pictures(data / "screenshots")]
    pastes: list[Paste] = []
    for path in pictures(data / "icons"):
        icon, query = (
            Image.open(path).convert("RGBA"),
            work / f"queries/{path.parent.name}-{path.name}",
        )
        icon.save(query)
        for number in range(copies):
            mark = rescaled(icon, 0.75 * (2 / 0.75) ** rng.random(), rng)
            pastes.append(plant(query, mark, sources[number % 2], work / f"in/{len(pastes)}", rng))
    return pastes


def outlines() -> dict[str, Image.Image]:
    """The alpha of some words and shapes."""
    font, drawn = ImageFont.load_default(36), {}
    for word in ["SAMPLE", "preview", "@handle", "stock 24", "© 2020", "tv5"]:
        drawn[word] = Image.new("L", (round(font.getlength(word)) + 8, 50))
        ImageDraw.Draw(drawn[word]).text((4, 2), word, 255, font, stroke_width=1)
    turns = [number * math.pi / 5 for number in range(10)]
    radii = [46, 19] * 5
    shapes: dict[str, list[tuple[float, float]]] = {
        "star": [
            (48 + r * math.sin(a), 50 - r * math.cos(a)) for a, r in zip(turns, radii, strict=True)
        ],
        "arrow": [(4, 34), (50, 34), (50, 8), (92, 48), (50, 88), (50, 62), (4, 62)],
        "bolt": [(58, 2), (16, 56), (42, 56), (34, 94), (80, 38), (52, 38)],
        "tick": [(4, 54), (16, 42), (36, 62), (80, 14), (92, 26), (36, 86)],
    }
    for name, corners in shapes.items():
        large = Image.new("L", (384, 384))
        ImageDraw.Draw(large).polygon([(4 * x, 4 * y) for x, y in corners], 255)
        drawn[name] = large.reduce(8)
    return drawn


def marks(data: Path, work: Path, rng: random.Random, copies: int, opacity: float) -> list[Paste]:
    """White words and shapes on photos, wherever they fall, white skies included."""
    sources = pictures(data / "photos")
    pastes: list[Paste] = []
    for name, alpha in outlines().items():
        logo, query = Image.new("RGBA", alpha.size, "white"), work / f"queries/{name}.png"
        logo.putalpha(alpha)
        logo.save(query)
        logo.putalpha(alpha.point(lambda value: round(opacity * value)))
        for _ in range(3 * copies):
            mark = rescaled(logo, 0.75 * (2 / 0.75) ** rng.random(), rng)
            pastes.append(plant(query, mark, sources, work / f"in/{len(pastes)}", rng))
    return pastes


def pieces(data: Path, work: Path, rng: random.Random, copies: int) -> list[Paste]:
    """Untouched squares of 12 to 32 px and strips of 8 to 14 px that are not blank."""
    pastes: list[Paste] = []
    sources = rng.sample(pictures(data / "photos"), 12 * copies)
    for number, source in enumerate(sources):
        picture, side = Image.open(source).convert("RGB"), rng.choice([12, 16, 24, 32])
        size = (side, side) if number % 3 else (rng.randint(100, 200), rng.randint(8, 14))
        for _ in range(1000):
            x, y = (
                rng.randint(0, whole - part) for whole, part in zip(picture.size, size, strict=True)
            )
            piece = picture.crop((x, y, x + size[0], y + size[1]))
            if np.asarray(piece.convert("L")).std() >= 6:
                query, path = work / f"queries/{number}.png", work / f"in/{number}{source.suffix}"
                piece.save(query)
                path.write_bytes(source.read_bytes())
                pastes.append(Paste(query, path, (x, y, *size)))
                break
    return pastes


SETS: dict[str, tuple[str, Callable[[Path, Path, random.Random, int], list[Paste]]]] = {
    "icons": ("icons at 0.75× to 2×", icons),
    "logos": ("white logos", partial(marks, opacity=1.0)),
    "marks": ("the same at 40% opacity", partial(marks, opacity=0.4)),
    "pieces": ("pieces and strips", pieces),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["speed", *SETS], action="append")
    parser.add_argument("--copies", type=int, default=6, help="pastes of each icon")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--page", type=Path, help="the page whose tables are rewritten")
    args = parser.parse_args()

    chosen, rows = args.only or ["speed", *SETS], []
    with tempfile.TemporaryDirectory() as folder:
        if "speed" in chosen:
            publish(args.page, "speed", speed(args.data, Path(folder), random.Random(args.seed)))
        for key, (name, make) in SETS.items():
            if key in chosen:
                work = Path(folder).resolve() / key
                for part in ["queries", "in"]:
                    (work / part).mkdir(parents=True)
                pastes = make(args.data, work, random.Random(args.seed), args.copies)
                rows.append(judge(name, work, pastes))
    if rows:
        header = [
            "queries",
            "found",
            "pictures searched",
            "hits on another query",
            "other false hits",
        ]
        publish(args.page, "accuracy", table(header, rows))


if __name__ == "__main__":
    main()
