#!/usr/bin/env python3
"""Redo Figures 3, 5, 7 and 10 of the Δ-distance paper, with the measure that made them.

The tables and Figure 5 come from the pictures in FOLDER. The pictures that are drawn come from
--shown, so that a page can show freely licensed ones whatever was measured.
"""

import argparse
import json
import random
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image, ImageFilter

from common import INPIC, ROOT, pictures, publish, run, table
from plots import save

PAPER_COUNT = 2311
QUERIES = 30
SIDE = 256
THRESHOLDS = [0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5]
PATTERN = "--weights=00=0.9,01=0.1"
PROCESSED = ["blurred", "pixelised", "spread"]
TURNS = [90, 180, 270]

Hit = dict[str, Any]


class Database:
    """A folder of pictures with an index of its own."""

    def __init__(self, folder: Path, others: Sequence[Path] = ()) -> None:
        self.folder, self.db = folder, folder.with_suffix(".db")
        folder.mkdir()
        for number, path in enumerate(others):
            (folder / f"other {number}{path.suffix}").symlink_to(path)

    def add(self, name: str, picture: Image.Image) -> Path:
        path = self.folder / f"{name}.png"
        picture.save(path, compress_level=1)
        return path

    def ask(self, query: Path, *flags: object) -> tuple[list[Hit], str]:
        place = [self.folder, "--db", self.db]
        done = run(INPIC, "similar", query, *place, "--preset=jomier", "--json", *flags)
        return [json.loads(line) for line in done.stdout.splitlines()], done.stderr

    def search(self, query: Path, *flags: object) -> list[Hit]:
        return self.ask(query, *flags)[0]


def square(path: Path, side: int = SIDE) -> Image.Image:
    return Image.open(path).convert("RGB").resize((side, side))


def name_of(hit: Hit) -> str:
    return Path(hit["path"]).stem


def draw(rows: dict[str, list[Hit]], query: Path, path: Path) -> None:
    """The query and its results, a row for each kind of search."""
    columns = 1 + max(map(len, rows.values()))
    figure = Figure((1.45 * columns, 1.8 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for cells, (title, hits) in zip(grid, rows.items(), strict=True):
        cells[0].set_ylabel(title)
        for axes, hit in zip(cells, [{"path": query}, *hits], strict=True):
            axes.imshow(Image.open(hit["path"]))
            label = "query"
            if "distance" in hit:
                label = f"{name_of(hit).split('#')[0]}\n{hit['distance']:.3f} {hit.get('node', '')}"
            axes.set(xticks=[], yticks=[])
            axes.set_title(label, fontsize=10)
            if box := hit.get("box"):
                corner, size = (box["x"], box["y"]), (box["width"], box["height"])
                axes.add_patch(Rectangle(corner, *size, fill=False, color="gold", linewidth=2))
    save(figure, path)


def add_copies(database: Database, original: Image.Image, tag: object) -> None:
    places = np.indices((SIDE, SIDE)) + np.random.default_rng(0).integers(-6, 7, (2, SIDE, SIDE))
    processed = [
        original.filter(ImageFilter.GaussianBlur(3)),
        original.reduce(8).resize(original.size, Image.Resampling.NEAREST),
        Image.fromarray(np.asarray(original)[tuple(places.clip(0, SIDE - 1))]),
    ]
    for name, copy in zip(PROCESSED, processed, strict=True):
        database.add(f"{name}#{tag}", copy)
    for angle in TURNS:
        database.add(f"turned {angle}°#{tag}", original.rotate(angle))


def figure3(queries: list[Path], shown: Path, scratch: Path, image: Path) -> str:
    """Processed copies come before turned ones under Δ, and after them under the root's δ."""
    measures = {"root alone": "--weights=root", "Δ": "--weights=area"}
    firsts: dict[str, list[list[bool]]] = {name: [] for name in measures}
    for number, path in enumerate([shown, *queries]):
        database, query = Database(scratch / f"copies{number}"), scratch / "query.png"
        square(path).save(query)
        add_copies(database, square(path), number)
        rows = {name: database.search(query, flag) for name, flag in measures.items()}
        if number == 0:
            draw(rows, query, image)
            continue
        for name, hits in rows.items():
            turned = [name_of(hit).startswith("turned") for hit in hits[: len(TURNS)]]
            firsts[name].append([all(turned), not any(turned)])
    counts = [[name, *np.sum(both, axis=0)] for name, both in firsts.items()]
    header = [f"of {len(queries)} pictures", "all turned copies first", "all processed ones first"]
    return table(header, counts)


def figure5(queries: Path, database: Database, image: Path) -> str:
    """The pictures left after each level, against the threshold."""
    left: dict[str, list[list[float]]] = {}
    filters = {
        "Δ~ (`--filter paper`)": "--filter=paper",
        "Δ^(l) (`--index scan`)": "--index=scan",
        "the default": "--filter=exact",
    }
    rows = []
    for threshold in THRESHOLDS:
        results = []
        for name, flag in filters.items():
            hits, stats = database.ask(
                queries, flag, "--threshold", threshold, "--stats", "-k", 10**9
            )
            levels = np.array(re.findall(r"by level (\d+) > (\d+) > (\d+)", stats), float)
            left.setdefault(name, []).append(levels.mean(axis=0).tolist())
            results.append(len(hits))
        cells = [" > ".join(f"{n:.0f}" for n in counts[-1][:2]) for counts in left.values()]
        lost = f"{1 - results[0] / results[1]:.0%}" if results[1] else ""
        rows.append([threshold, *cells, f"{results[1] / QUERIES:.1f}", lost])
    figure = Figure((11, 3), layout="constrained")
    for axes, (name, counts) in zip(figure.subplots(1, 3, sharey=True), left.items(), strict=True):
        axes.plot(THRESHOLDS, counts, ".-", label=[f"after level {level}" for level in range(3)])
        axes.set(title=name.replace("`", ""), xlabel="threshold α")
    figure.axes[0].set_ylabel("pictures left")
    figure.axes[0].legend()
    save(figure, image)
    return table(["α", *filters, "true results", "of those, lost by Δ~"], rows)


def figure7(queries: list[Path], database: Database, shown: list[Path], image: Path) -> str:
    """A pattern's results resemble the query where its weight lies."""
    searches = {"global": "--weights=area", "pattern": PATTERN}
    crops, rng = Database(database.folder.with_name("crops")), random.Random(0)
    for path in shown:
        whole = square(path, 2 * SIDE)
        for number in range(40):
            x, y = rng.randint(0, SIDE), rng.randint(0, SIDE)
            crops.add(f"{path.stem}#{number}", whole.crop((x, y, x + SIDE, y + SIDE)))
    query = database.folder.with_name("query.png")
    square(shown[-1]).save(query)
    draw({name: crops.search(query, f, "-k", 6) for name, f in searches.items()}, query, image)

    rows = []
    for name, flag in searches.items():
        deltas = []
        for path in queries:
            for hit in database.search(path, flag, "-k", 3):
                compared = run(INPIC, "distance", path, hit["path"], "--preset=jomier", "--json")
                deltas.append([node["delta"] for node in json.loads(compared.stdout)["nodes"][1:5]])
        rows.append([name, *(f"{delta:.3f}" for delta in np.mean(deltas, axis=0))])
    return table(["mean δ of the first 3", "`00`", "`01`", "`02`", "`03`"], rows)


def compose(database: Database, piece: Path, backs: list[Path], tag: object) -> dict[str, str]:
    """Add `piece` whole, and pasted on others at a random node of each level; those nodes."""
    rng, nodes = random.Random(str(tag)), {}
    for level, back in enumerate(backs):
        digits, picture = [rng.randrange(4) for _ in range(level)], square(back)
        x = sum(digit % 2 * (SIDE >> depth) for depth, digit in enumerate(digits, 1))
        y = sum(digit // 2 * (SIDE >> depth) for depth, digit in enumerate(digits, 1))
        picture.paste(square(piece, SIDE >> level), (x, y))
        name = database.add(f"at level {level}#{tag}", picture).stem
        nodes[name] = "0" + "".join(map(str, digits))
    return nodes


def figure10(queries: list[Path], database: Database, shown: list[Path], image: Path) -> str:
    """A picture is found at the node that it was pasted on."""
    few = Database(database.folder.with_name("composed"))
    compose(few, shown[1], shown[2:5], "shown")
    for path in shown[2:5]:
        few.add(path.stem, square(path))
    draw({"sub-image": few.search(shown[1], "--within=nodes", "-k", 6)}, shown[1], image)

    backs = pictures(database.folder)
    pasted = [
        compose(database, path, backs[3 * n : 3 * n + 3], n) for n, path in enumerate(queries)
    ]
    found = np.zeros(3, int)
    for path, nodes in zip(queries, pasted, strict=True):
        hits = {
            name_of(hit): hit["node"] for hit in database.search(path, "--within=nodes", "-k", 5)
        }
        found += [hits.get(name) == node for name, node in nodes.items()]
    header = [f"of {len(queries)} pictures", "whole", "on a quadrant", "on a sixteenth"]
    return table(header, [["among the first 5, at the right node", *found]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--shown", type=Path, default=ROOT / "samples/photos")
    parser.add_argument("--images", type=Path, default=ROOT / "docs/images")
    parser.add_argument("--page", type=Path, help="the page whose tables to rewrite")
    args = parser.parse_args()
    paths, shown = pictures(args.folder), pictures(args.shown)
    if len(paths) < 4 * QUERIES or len(shown) < 5:
        parser.error(f"FOLDER needs {4 * QUERIES} pictures, and --shown needs 5")
    random.Random(2).shuffle(paths)
    queries = paths[:QUERIES]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        database = Database(scratch / "all", paths[QUERIES:][:PAPER_COUNT])
        batch = Database(scratch / "queries", queries).folder
        tables = {
            3: figure3(queries, shown[0], scratch, args.images / "delta-figure3.jpg"),
            5: figure5(batch, database, args.images / "delta-figure5.png"),
            7: figure7(queries, database, shown, args.images / "delta-figure7.jpg"),
            10: figure10(queries, database, shown, args.images / "delta-figure10.jpg"),
        }
    for number, text in tables.items():
        publish(args.page, f"figure{number}", text)


if __name__ == "__main__":
    main()
