"""One exception for each kind of failure. All are subclasses of `Error`."""


class Error(Exception):
    """Anything that inpic refuses or fails at. `path` is the file it is about, if any."""

    def __init__(self, message: str, path: str | None = None) -> None:
        super().__init__(message)
        self.path = path


class FileError(Error, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class MediaError(Error):
    """A file was read, and cannot be used as a picture, sound or video."""


class NotMediaError(MediaError):
    """It is something else."""


class UnsupportedError(MediaError):
    """Its format, or its variant of the format, has no decoder."""


class TooLargeError(MediaError):
    """It is past one of the stated limits."""


class NeedsFfmpegError(MediaError):
    """Only the `ffmpeg` program can decode it, and that is not installed."""


class UndecodableError(MediaError):
    """It is damaged."""


class CorruptIndexError(Error):
    """A file of the index is damaged. The next update or search rebuilds it."""


class IncompatibleIndexError(Error):
    """A folder is not an index that this release can use. It was left untouched."""


class EmptyIndexError(Error):
    """A search of everything was asked of an index that holds nothing."""


class ShardError(Error):
    """A shard of a distributed collection is missing, damaged or cannot be read."""


class InvalidError(Error, ValueError):
    """An option, measure or array makes no sense."""


class TooLittleDetailError(Error, ValueError):
    """The query is blank, silent or fully transparent."""


class IncompleteWarning(UserWarning):
    """A ranking, or a search that found nothing, could not take in every file."""


def _log(notice: str) -> None:
    """Called by the native module. A file's name must not steer the terminal that shows a log."""
    import logging

    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in notice)
    logging.getLogger("inpic").warning("%s", shown)
