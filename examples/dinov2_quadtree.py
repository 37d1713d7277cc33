#!/usr/bin/env python3
"""Search by Δ over a quadtree of DINOv2 embeddings, and measure it on labelled pictures.

    pip install torch transformers pillow
    dinov2_quadtree.py PICTURES     # one subfolder a class

Each node's vector is the mean of the patch embeddings that lie in it, scaled to unit length.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from transformers import AutoModel

from inpic.vectors import VectorIndex, nodes

MODEL = "facebook/dinov2-small"
SIDE, PATCHES, DEPTH, BATCH = 224, 16, 2, 16
# The model was trained on pictures normalised by ImageNet's statistics.
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}


def pixels(path: Path) -> NDArray[np.float32]:
    """The whole picture as a square. Cropping it would move the nodes."""
    with Image.open(path) as image:
        square = ImageOps.exif_transpose(image).convert("RGB").resize((SIDE, SIDE))
    return np.asarray((np.asarray(square) / 255 - MEAN) / DEVIATION, np.float32).transpose(2, 0, 1)


def pooled(patches: NDArray[np.float32]) -> NDArray[np.float32]:
    """From (pictures, rows, columns, dimensions) to (pictures, nodes, dimensions)."""
    means = []
    for node in nodes("quad", DEPTH):
        x, y, side = (round(share * PATCHES) for share in (node.x, node.y, node.width))
        means.append(patches[:, y : y + side, x : x + side].mean((1, 2)))
    vectors = np.stack(means, 1)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=2, keepdims=True))


def embed(paths: list[Path]) -> NDArray[np.float32]:
    model, batches = AutoModel.from_pretrained(MODEL).eval(), []
    for start in range(0, len(paths), BATCH):
        batch = torch.from_numpy(np.stack([pixels(path) for path in paths[start : start + BATCH]]))
        with torch.inference_mode():
            tokens = model(pixel_values=batch).last_hidden_state.numpy()
        # The first token stands for the whole picture; the rest are its patches, row by row.
        batches.append(pooled(tokens[:, 1:].reshape(len(batch), PATCHES, PATCHES, -1)))
    return np.concatenate(batches)


def mean_average_precision(
    index: VectorIndex, vectors: NDArray[np.float32], classes: list[Path]
) -> float:
    """Each picture is a query, and is left out of its own ranking."""
    precisions = []
    for item, query in enumerate(vectors):
        ranked = (match.item for match in index.search(query, k=len(vectors)))
        right = [classes[other] == classes[item] for other in ranked if other != item]
        if ranks := list(np.flatnonzero(right) + 1):
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return float(np.mean(precisions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--vectors", type=Path, help="a .npy file to keep the vectors in")
    args = parser.parse_args()

    paths = sorted(p for p in args.pictures.glob("*/*") if p.suffix.lower() in SUFFIXES)
    if not paths:
        parser.error(f"{args.pictures} has no subfolders with pictures")
    if args.vectors and args.vectors.exists():
        vectors = np.load(args.vectors)
    else:
        vectors = embed(paths)
        if args.vectors:
            np.save(args.vectors, vectors)
    for weights in ("root", "area", "leaves"):
        index = VectorIndex(vectors, depth=DEPTH, weights=weights)
        score = mean_average_precision(index, vectors, [path.parent for path in paths])
        print(f"weights {weights}: mAP {score:.3f} on {len(paths)} pictures")


if __name__ == "__main__":
    main()
