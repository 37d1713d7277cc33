#!/usr/bin/env python3
"""Mix edited copies and crops with known originals into a sample of pictures.

    make_dupes.py OUT PICTURES... [--pictures 10000] [--copies 1000] [--seed 1]

Writes OUT/files (links to the sample, and the copies) and OUT/truth.jsonl, one line a copy:
{"kind", "copy", "original", "source"}. No picture is the source of two copies.
"""

import argparse
import json
import math
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from common import pictures
from make_queries import FILTERS, MIN_CONTRAST, cut, framed, random_box

Edit = Callable[[Image.Image, random.Random], Image.Image]


def reencoded(im: Image.Image, rng: random.Random) -> Image.Image:
    """Only saved again."""
    return im


def resized(im: Image.Image, rng: random.Random) -> Image.Image:
    """By 0.4 to 1.5."""
    factor = 0.4 * (1.5 / 0.4) ** rng.random()
    return im.resize((round(im.width * factor), round(im.height * factor)), rng.choice(FILTERS))


def thumbnail(im: Image.Image, rng: random.Random) -> Image.Image:
    """64 to 128 px long."""
    return ImageOps.contain(im, (rng.randint(64, 128),) * 2)


def squashed(im: Image.Image, rng: random.Random) -> Image.Image:
    """To 224 × 224, or with its aspect ratio changed by up to 50%."""
    wider = round(im.width * 1.5 ** rng.uniform(-1, 1)), im.height
    return im.resize(rng.choice([(224, 224), wider]), rng.choice(FILTERS))


def edited(im: Image.Image, rng: random.Random) -> Image.Image:
    """Resized, with new tones, sometimes grey, sometimes under a caption."""
    im = ImageEnhance.Brightness(resized(im, rng)).enhance(rng.uniform(0.7, 1.25))
    im = ImageEnhance.Contrast(im).enhance(rng.uniform(0.7, 1.25))
    im = ImageEnhance.Color(im).enhance(rng.choice([0.0, 0.6, 1.0, 1.4]))
    if rng.random() < 0.5:
        font = ImageFont.load_default(max(8, im.height // 7))
        at = im.width * 0.05, im.height * rng.choice([0.03, 0.8])
        ImageDraw.Draw(im).text(at, "SAME AGAIN", "white", font, stroke_width=1, stroke_fill=0)
    return im


def turned(im: Image.Image, rng: random.Random) -> Image.Image:
    """Resized, and mirrored or turned by right angles."""
    return resized(im, rng).transpose(rng.choice(list(Image.Transpose)))


def tilted(im: Image.Image, rng: random.Random) -> Image.Image:
    """Resized, straightened by a few degrees or turned by any angle, and cut to a square."""
    angle = rng.choice([rng.uniform(-8, 8), rng.uniform(0, 360)])
    spread = abs(math.cos(math.radians(angle))) + abs(math.sin(math.radians(angle)))
    side = int(min(im.size) / spread)
    middle = (im.width - side) // 2, (im.height - side) // 2, side, side
    return resized(cut(im.rotate(angle, Image.Resampling.BICUBIC), middle), rng)


def cropped(im: Image.Image, rng: random.Random) -> Image.Image:
    """30 to 90% of each side."""
    width, height = (max(64, round(side * rng.uniform(0.3, 0.9))) for side in im.size)
    return cut(im, random_box(im.size, width, height, rng))


def reworked(im: Image.Image, rng: random.Random) -> Image.Image:
    """50 to 90% of each side, edited, and sometimes mirrored."""
    width, height = (round(side * rng.uniform(0.5, 0.9)) for side in im.size)
    piece = edited(cut(im, random_box(im.size, width, height, rng)), rng)
    return ImageOps.mirror(piece) if rng.random() < 0.5 else piece


def posted(im: Image.Image, rng: random.Random) -> Image.Image:
    """Inside a page of text."""
    return framed(im, rng)[0]


def overlapping(im: Image.Image, rng: random.Random) -> tuple[Image.Image, Image.Image]:
    """Two crops that share 30 to 80%, one of them resized. Their source stays out of the set."""
    shared = rng.uniform(0.3, 0.8)
    across = shared ** rng.random()
    width, height = int(im.width / (2 - across)), int(im.height / (2 - shared / across))
    far = im.width - width, im.height - height, width, height
    return cut(im, (0, 0, width, height)), resized(cut(im, far), rng)


EDITS: list[Edit] = [reencoded, resized, thumbnail, squashed, edited, turned, tilted, cropped]
EDITS_BY_KIND = {edit.__name__: edit for edit in [*EDITS, reworked, posted]}
KINDS = [*EDITS_BY_KIND, "overlapping"]


def make(out: Path, folders: list[Path], count: int, copies: int, seed: int) -> None:
    """Write `count` pictures and `copies` copies under `out`."""
    rng = random.Random(seed)
    sample = rng.sample([path for folder in folders for path in pictures(folder)], count)
    files = out.resolve() / "files"
    files.mkdir(parents=True)
    names = (files / f"{n:05}" for n in rng.sample(range(count + copies), count + copies))
    rows: list[dict[str, str]] = []
    for source in sample:
        original = next(names).with_suffix(source.suffix)
        if len(rows) < copies:
            kind = KINDS[len(rows) % len(KINDS)]
            im = ImageOps.exif_transpose(Image.open(source)).convert("RGB")
            if min(im.size) >= 160:
                first, copy = overlapping(im, rng) if kind == "overlapping" else (None, None)
                copy = copy or EDITS_BY_KIND[kind](im, rng)
                if np.asarray(copy.convert("L")).std() >= MIN_CONTRAST:
                    path = next(names).with_suffix(".jpg")
                    copy.info.clear()
                    copy.save(path, quality=rng.randint(40, 90))
                    if first:
                        original = original.with_suffix(".jpg")
                        first.info.clear()
                        first.save(original, quality=90)
                    paths = {"copy": path, "original": original, "source": source}
                    rows.append({"kind": kind, **{key: str(at) for key, at in paths.items()}})
        if not original.exists():
            original.symlink_to(source)
    (out / "truth.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--pictures", type=int, default=10_000)
    parser.add_argument("--copies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    make(args.out, args.folders, args.pictures, args.copies, args.seed)


if __name__ == "__main__":
    main()
