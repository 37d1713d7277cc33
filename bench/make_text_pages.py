#!/usr/bin/env python3
"""Generate pages of random text and boxes, so that the quantiser has seen screens too.

make_text_pages.py FONTS OUT [--count 400]
"""

import argparse
import random
import string
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

LETTERS = 4 * "etaoinshrdlu" + string.ascii_letters + string.digits + 14 * " "


def page(fonts: list[Path], rng: random.Random) -> Image.Image:
    paper, ink = rng.choice([(255, 0), (235, 40), (40, 220)])
    picture = Image.new("L", (800, 600), paper)
    draw, y = ImageDraw.Draw(picture), 4
    while y < picture.height:
        size, x = rng.choice([11, 12, 13, 14, 16, 20, 32]), rng.randint(4, 200)
        font = ImageFont.truetype(rng.choice(fonts), size)
        if rng.random() < 0.4:
            box = x - 6, y - 3, x + rng.randint(40, 500), y + size + 6
            draw.rectangle(box, paper + rng.randint(-30, 0), 128)
        draw.text((x, y), "".join(rng.choices(LETTERS, k=rng.randint(4, 90))), ink, font)
        y += round(size * rng.uniform(1.3, 2.6))
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fonts", type=Path, help="a folder of TrueType fonts")
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=400)
    args = parser.parse_args()

    rng, fonts = random.Random(1), sorted(args.fonts.rglob("*.ttf"))
    args.out.mkdir(parents=True, exist_ok=True)
    for n in range(args.count):
        page(fonts, rng).save(args.out / f"{n:04}.png", compress_level=1)


if __name__ == "__main__":
    main()
