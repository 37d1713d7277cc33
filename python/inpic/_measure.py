"""The Δ-distance: what defines one, and its value between two pictures."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict, Unpack

from . import _native
from ._media import Path, Query, media
from ._spelling import known, spelled


class MeasureChanges(TypedDict, total=False):
    """The parts of a measure that can be replaced, as by the flags of the same names."""

    tree: Literal["quad", "quin", "nona", "mixed", "shape", "adaptive"]
    depth: int
    feature: str | Sequence[str]
    root_feature: str | Sequence[str]
    metric: str | float
    weights: str | Mapping[str, float]
    unbalanced: Literal["visual", "structure", "values"]
    tolerance: float


class Measure:
    """A tree, features, metrics and weights. `str` gives it as TOML, for `--measure`.

    >>> Measure("lu", depth=3, weights={"00": 0.9, "01": 0.1})
    """

    def __init__(self, base: Measure | str = "default", **changes: Unpack[MeasureChanges]) -> None:
        """A preset or another measure, with some parts replaced."""
        native = spelled(known(changes, MeasureChanges), "metric", "weights")
        for name in ("feature", "root_feature"):
            if isinstance(native.get(name), str):
                native[name] = native[name].split(",")
        start = base._native if isinstance(base, Measure) else _native.Measure.preset(base)
        self._native: _native.Measure = start.changed(native)

    @staticmethod
    def presets() -> dict[str, str]:
        """The name and a summary of each built-in measure."""
        return dict(_native.presets())

    @staticmethod
    def parse(toml: str) -> Measure:
        """The measure that this text describes."""
        return wrapped(_native.Measure.parse(toml))

    @staticmethod
    def read(path: Path) -> Measure:
        """The measure in a TOML file."""
        return wrapped(_native.Measure.read(path))

    def __str__(self) -> str:
        return self._native.toml()

    def __repr__(self) -> str:
        return f"Measure.parse({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Callable[[str], Measure], tuple[str]]:
        return Measure.parse, (str(self),)


def wrapped(native: _native.Measure) -> Measure:
    """The measure around a native one."""
    measure = Measure.__new__(Measure)
    measure._native = native
    return measure


_preset = functools.cache(Measure)


def as_measure(given: Measure | str | None) -> Measure:
    """A measure, the preset of this name, or the default."""
    return given if isinstance(given, Measure) else _preset("default" if given is None else given)


@dataclass(frozen=True, slots=True)
class NodeDistance:
    """One node's weight w and distance δ."""

    id: str
    weight: float
    delta: float


@dataclass(frozen=True, slots=True)
class Comparison:
    """Δ between two pictures, and what it is made of. `float` gives Δ."""

    distance: float
    cumulative: list[float]
    """For each level, the part of Δ that the levels down to it give."""
    by_level: list[float | None]
    """For each level, the weighted mean of its δ, unless it has no weight."""
    nodes: list[NodeDistance]
    mirrored: bool = False
    """Whether the first picture was mirrored, which a measure may allow."""

    def __float__(self) -> float:
        return self.distance


def distance(first: Query, second: Query, measure: Measure | str | None = None) -> Comparison:
    """Compare two whole pictures, node by node."""
    fields = json.loads(as_measure(measure)._native.compare(media(first), media(second)))
    fields["nodes"] = [NodeDistance(**node) for node in fields["nodes"]]
    return Comparison(**fields)
