"""Ways for a worker to die at a chosen moment. Each kills one process for each file `trap`."""

import contextlib
import os
import signal

from distributed import WorkerPlugin
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem


def spring(trap):
    with contextlib.suppress(FileNotFoundError):
        os.remove(trap)
        os.kill(os.getpid(), signal.SIGKILL)


class Bucket(DirFileSystem):
    """A file system that is not the local one. A worker dies after uploading one file to it."""

    protocol = "bucket"

    def __init__(self, folder, trap):
        super().__init__(folder, LocalFileSystem())
        self.trap = trap

    def put_file(self, *arguments, **options):
        super().put_file(*arguments, **options)
        spring(self.trap)


class DieSearching(WorkerPlugin):
    """A worker dies as it begins a task."""

    def __init__(self, trap):
        self.trap = trap

    def transition(self, key, start, finish, **_):
        if finish == "executing":
            spring(self.trap)
