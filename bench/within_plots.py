"""The plots of within.py."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plots import save
from within_rows import Rows, lax, score, strict

COLORS = {"exact": "C0", "gvn": "C1", "pm": "C2", "vn": "C4", "brute": "C3"}


def line(axes: Axes, name: str, x: Sequence[float], y: Sequence[float]) -> None:
    method, _, variant = name.partition(" ")
    axes.plot(x, y, ":" if variant else "-", color=COLORS[method], label=name)


def planted(searches: Mapping[str, Rows], threshold: float, path: Path) -> None:
    """The paper's Figure 7: time against the number of pictures, recall and precision."""
    figure = Figure((13, 3.2), layout="constrained")
    time, *shares = figure.subplots(1, 4)
    thresholds = np.linspace(0, threshold, 26).tolist()
    for name, rows in searches.items():
        clips = rows["clip"].max() + 1
        seconds = rows["microseconds"].reshape(-1, clips).mean(axis=1).cumsum() / 1e6
        line(time, name, list(range(10, len(seconds) + 1)), seconds[9:].tolist())
        if name != "brute":
            loose, tight = ([score(rows, r(rows), t) for t in thresholds] for r in (lax, strict))
            line(shares[0], name, thresholds, [s.recall for s in loose])
            line(shares[1], name, thresholds, [s.recall for s in tight])
            line(shares[2], name, thresholds, [s.precision for s in tight])
    time.set(xscale="log", yscale="log", xlabel="pictures", title="search time, CPU s")
    titles = ["recall, lax rule", "recall, IoU ≥ 0.5", "precision, IoU ≥ 0.5"]
    for axes, title in zip(shares, titles, strict=True):
        axes.set(xlabel="threshold", title=title, ylim=(-0.02, 1.02))
    figure.legend(*time.get_legend_handles_labels(), loc="outside right center")
    save(figure, path)


def sizes(sides: Sequence[int], counts: Mapping[str, Sequence[float]], path: Path) -> None:
    """Comparisons against the size of the picture."""
    figure = Figure((6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, comparisons in counts.items():
        line(axes, name, [side * side for side in sides], comparisons)
    axes.set(xscale="log", yscale="log", xlabel="pixels", ylabel="comparisons")
    figure.legend(loc="outside right center")
    save(figure, path)
