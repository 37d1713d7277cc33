"""Results as a notebook shows them: a table with each place outlined on a small picture."""

import base64
import dataclasses
from collections.abc import Sequence
from html import escape
from typing import Any

from . import _native
from ._media import Media
from ._results import Box, Pair, TimeRange
from .errors import Error

SHOWN = 20
SIDE = 200
_HIDDEN = {"corners", "query_box", "hash"}


def table(results: Sequence[Any], haystack: Media | None, gaps: str) -> str:
    """The first results. `haystack` is the picture that they all lie in, if there is one."""
    shown = results[:SHOWN]
    count = f"{len(shown)} of {len(results)} shown" if len(results) > SHOWN else ""
    notes = "; ".join(filter(None, ["" if results else "no results", count, gaps]))
    notes = f"<p>{escape(notes)}</p>" if notes else ""
    if not shown:
        return notes
    names = [
        field.name
        for field in dataclasses.fields(shown[0])
        if field.name not in _HIDDEN and any(getattr(r, field.name) is not None for r in shown)
    ]
    header = "".join(f"<th>{name}</th>" for name in ["", *names])
    rows = "".join(
        f"<tr><td>{_pictures(result, haystack)}</td>"
        + "".join(f"<td>{escape(_text(getattr(result, name)))}</td>" for name in names)
        + "</tr>"
        for result in shown
    )
    return f"<table><tr>{header}</tr>{rows}</table>{notes}"


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.4g}"
        case Box(x, y, width, height):
            return f"{width}×{height} at {x},{y}"
        case TimeRange(start, end):
            return f"{start:.2f} to {end:.2f} s"
    # A name that is not UTF-8 could not be sent to the notebook.
    return str(value).encode(errors="replace").decode()


def _pictures(result: Any, haystack: Media | None) -> str:
    if getattr(result, "matched", None) == "sound":
        return ""
    corners = getattr(result, "corners", None) or _corners(result.box)
    found = _picture(haystack or Media(result.path, None), result.page, result.time, corners)
    if not isinstance(result, Pair):
        return found
    query = Media(result.query, None)
    return _picture(query, result.query_page, result.query_time, _corners(result.query_box)) + found


def _corners(box: Box | None) -> Sequence[tuple[float, float]]:
    if box is None:
        return []
    left, top, right, bottom = box.edges
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _picture(
    media: Media, page: int | None, time: TimeRange | None, corners: Sequence[tuple[float, float]]
) -> str:
    try:
        jpeg, width, height = _native.preview(media, page, time.start if time else None, SIDE)
    except Error:
        return ""
    zoom = min(1, SIDE / max(width, height))
    size = f'width="{width * zoom:.0f}" height="{height * zoom:.0f}"'
    points = " ".join(f"{x * zoom:.1f},{y * zoom:.1f}" for x, y in corners)
    return (
        f'<svg {size} style="margin:2px"><image {size}'
        f' href="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"/>'
        f'<polygon points="{points}" fill="none" stroke="#f0f" stroke-width="2"/></svg>'
    )
