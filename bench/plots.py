"""Writes the figures of the benchmarks as small files."""

import io
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image


def save(figure: Figure, path: Path) -> None:
    """Write a figure: one with photos as JPEG, and a plot as a PNG of few colours."""
    full = io.BytesIO()
    figure.savefig(full, dpi=80)
    picture = Image.open(full).convert("RGB")
    if path.suffix == ".png":
        picture = picture.quantize(48, Image.Quantize.FASTOCTREE)
    picture.save(path, optimize=True)
