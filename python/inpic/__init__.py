"""Which of your files contains this piece, and where? What looks like this?

>>> import inpic
>>> inpic.locate("button.png", "screen.png")[0].box
>>> inpic.Collection("index").find("piece.jpg", "photos")

`inpic.ktree` and `inpic.vectors` search your own arrays, and `inpic.distributed` spreads a
collection over a Dask cluster.
"""

from . import _native
from ._collection import Collection, Finder, Searcher, Summary, locate
from ._eval import EvalOptions, Score, Tuned, eval, tune
from ._measure import Comparison, Measure, MeasureChanges, NodeDistance, distance
from ._media import Query
from ._options import FindOptions, SimilarOptions, Windows
from ._results import Box, Hit, Neighbour, Pair, Results, TimeRange, groups
from .errors import (
    CorruptIndexError,
    EmptyIndexError,
    Error,
    FileError,
    IncompatibleIndexError,
    IncompleteWarning,
    InvalidError,
    MediaError,
    MissingFileError,
    NeedsFfmpegError,
    NotMediaError,
    ShardError,
    TooLargeError,
    TooLittleDetailError,
    UndecodableError,
    UnsupportedError,
)

__version__ = _native.VERSION

__all__ = [
    "Box",
    "Collection",
    "Comparison",
    "CorruptIndexError",
    "EmptyIndexError",
    "Error",
    "EvalOptions",
    "FileError",
    "FindOptions",
    "Finder",
    "Hit",
    "IncompatibleIndexError",
    "IncompleteWarning",
    "InvalidError",
    "Measure",
    "MeasureChanges",
    "MediaError",
    "MissingFileError",
    "NeedsFfmpegError",
    "Neighbour",
    "NodeDistance",
    "NotMediaError",
    "Pair",
    "Query",
    "Results",
    "Score",
    "Searcher",
    "ShardError",
    "SimilarOptions",
    "Summary",
    "TimeRange",
    "TooLargeError",
    "TooLittleDetailError",
    "Tuned",
    "UndecodableError",
    "UnsupportedError",
    "Windows",
    "distance",
    "eval",
    "groups",
    "locate",
    "set_threads",
    "tune",
]


def set_threads(count: int | None) -> None:
    """Limit this process's later calls to `count` threads. None, the default, is one a core."""
    if count is not None and count < 1:
        raise InvalidError(f"a call needs at least one thread, not {count}")
    _native.set_threads(count)
