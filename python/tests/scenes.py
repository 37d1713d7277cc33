"""Seeded pictures and sounds for the tests."""

import io
import wave

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def scene(seed, size=(320, 240), tint=None):
    random = np.random.default_rng(seed)
    image = Image.fromarray(random.integers(0, 256, (6, 8, 3), np.uint8)).resize(size)
    draw = ImageDraw.Draw(image)
    for _ in range(size[0] * size[1] // 250):
        corners = random.uniform(0, size) + random.normal(0, 9, (3, 2))
        draw.polygon([tuple(p) for p in corners], tuple(random.integers(0, 256, 3).tolist()))
    image = image.filter(ImageFilter.GaussianBlur(0.8))
    return Image.blend(image, Image.new("RGB", size, tint), 0.5) if tint else image


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


RATE = 8000


def tune(seed, seconds):
    random, time = np.random.default_rng(seed), np.arange(RATE // 8) / RATE
    pitches = random.uniform(200, 3000, (8 * seconds, 3, 1))
    return (np.sin(2 * np.pi * pitches * time).mean(1) * np.exp(-12 * time)).ravel()


def wav(samples):
    file = io.BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((1, 2, RATE, 0, "NONE", ""))
        out.writeframes((samples * 30000).astype("<i2").tobytes())
    return file.getvalue()
