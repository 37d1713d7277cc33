#!/usr/bin/env python3
"""Generate pictures to search among: seeded mosaics of blended, turned pieces of real ones.

make_mosaics.py PICTURES OUT --count 6000 [--megapixels 0.5] [--gray] [--seed 1]
"""

import argparse
import random
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from common import pictures

Pixels = NDArray[np.uint8]
POOL = 400
PER_FOLDER = 1000


def piece(pool: list[Pixels], width: int, height: int, rng: random.Random) -> Pixels:
    source = rng.choice(pool)
    zoom = max(width / source.shape[1], height / source.shape[0]) * rng.uniform(1.0, 1.6)
    w, h = max(1, int(width / zoom)), max(1, int(height / zoom))
    x, y = rng.randint(0, source.shape[1] - w), rng.randint(0, source.shape[0] - h)
    scaled = cv2.resize(source[y : y + h, x : x + w], (width, height))
    return np.asarray(cv2.flip(scaled, rng.choice([-1, 0, 1])), np.uint8)


def mosaic(pool: list[Pixels], width: int, height: int, rng: random.Random) -> Pixels:
    canvas = np.empty((height, width, *pool[0].shape[2:]), np.uint8)
    x, y = round(width * rng.uniform(0.3, 0.7)), round(height * rng.uniform(0.3, 0.7))
    for cell in (canvas[:y, :x], canvas[:y, x:], canvas[y:, :x], canvas[y:, x:]):
        front, back = (piece(pool, cell.shape[1], cell.shape[0], rng) for _ in range(2))
        share = rng.uniform(0.4, 0.6)
        cell[:] = cv2.addWeighted(front, share, back, 1 - share, 0)
    return canvas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pictures", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--megapixels", type=float, default=0.5)
    parser.add_argument("--gray", action="store_true", help="three times as fast to make")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    cv2.setNumThreads(1)

    rng, sources = random.Random(args.seed), pictures(args.pictures)
    height = round((args.megapixels * 1e6 * 3 / 4) ** 0.5)
    mode = cv2.IMREAD_GRAYSCALE if args.gray else cv2.IMREAD_COLOR
    pool: list[Pixels] = []
    for n in range(args.count):
        folder = args.out / f"{n // PER_FOLDER:03}"
        if n % PER_FOLDER == 0:
            folder.mkdir(parents=True, exist_ok=True)
            read = (cv2.imread(str(path), mode) for path in rng.choices(sources, k=POOL))
            pool = [np.asarray(pixels, np.uint8) for pixels in read if pixels is not None]
        picture = mosaic(pool, height * 4 // 3, height, rng)
        cv2.imwrite(str(folder / f"{n:06}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 80])


if __name__ == "__main__":
    main()
