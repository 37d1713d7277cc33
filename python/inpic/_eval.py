"""Which measure suits some labelled pictures?"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from . import _native
from ._collection import Watcher
from ._measure import Measure, as_measure, wrapped
from ._media import Path
from ._spelling import known, spelled


class EvalOptions(TypedDict, total=False):
    """What `eval` and `tune` take. By default each subfolder is a class."""

    judgements: Path | None
    """A CSV with the columns query, picture and relevant, or picture and class."""
    edits: bool
    """Use no labels, and seek edited copies."""
    task: Literal["global", "pattern", "sub-image"]
    part: Sequence[int] | None
    """The (x, y, width, height) of each query that is used, in hundredths of its sides."""
    queries: int | None
    """The most queries to ask."""
    seed: int


@dataclass(frozen=True, slots=True)
class Score:
    """How one measure did. The fields are those of `inpic eval --json`."""

    measure: str
    map: float
    """Mean average precision."""
    map_interval: list[float]
    precision_at_10: float
    bullseye: float
    threshold: float
    """The threshold that best balances `precision` and `recall`."""
    precision: float
    recall: float
    describe_ms: float
    search_ms: float
    bytes_per_picture: int
    task: str
    truth: str
    pictures: int
    queries: int
    curve: list[float]
    """Precision at a recall of 0, 0.05, ... 1."""
    breakdown: dict[str, float]
    """The mean precision of each class or edit."""


@dataclass(frozen=True, slots=True)
class Tuned:
    """A tuned measure, and how it does on pictures that it was not tuned on."""

    measure: Measure
    tuned_on: int
    threshold: float
    precision: float
    recall: float
    gain: float
    """Its mean average precision, less the default measure's."""
    gain_interval: list[float]
    tuned: Score
    default: Score


def _score(fields: dict[str, Any]) -> Score:
    fields["breakdown"] = dict(fields["breakdown"])
    return Score(**fields)


def eval(
    pictures: Path,
    measures: str | Iterable[str] | Mapping[str, Measure | str] | None = None,
    *,
    progress: Watcher | None = None,
    **options: Unpack[EvalOptions],
) -> list[Score]:
    """Score presets, or measures by name, on a folder of pictures. The best comes first.

    By default all presets that can serve the task are compared. Nothing is stored.
    """
    if isinstance(measures, str):
        measures = [measures]
    if measures is not None and not isinstance(measures, Mapping):
        measures = {name: name for name in measures}
    named = None if measures is None else [(k, as_measure(v)._native) for k, v in measures.items()]
    test = spelled(known(options, EvalOptions), "part")
    return list(map(_score, json.loads(_native.evaluate(pictures, named, test, progress))))


def tune(
    pictures: Path,
    *,
    test: Path | None = None,
    progress: Watcher | None = None,
    **options: Unpack[EvalOptions],
) -> Tuned:
    """Choose the tree, features, metric and weights that suit a folder of pictures.

    The result is judged on the folder `test`, or else on a third of `pictures` that is held out.
    """
    queries = spelled(known(options, EvalOptions), "part")
    measure, text = _native.tune(pictures, test, queries, progress)
    fields = json.loads(text)
    scores = {name: _score(fields[name]) for name in ("tuned", "default")}
    return Tuned(**fields | scores | {"measure": wrapped(measure)})
