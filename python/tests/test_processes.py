"""Threads, signals and other processes."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from scenes import scene

import inpic

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and flock")


def work(collection, album, seed):
    """Searches a shared index, and builds one of its own."""
    piece = scene(seed).crop((50, 40, 250, 200))
    own = inpic.Collection().similar(scene(seed), album, k=1)
    return collection.find(piece)[0].path, own[0].path


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_work_after_their_parent_has(collection, album, method):
    tasks = [(collection, album, seed) for seed in (2, 4)]
    expected = [work(*task) for task in tasks]
    assert expected[0] == (str(album / "m02.png"),) * 2
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.starmap_async(work, tasks).get(120) == expected


def test_a_forked_child_and_its_parent_share_an_open_index(tmp_path):
    for seed in range(3):
        scene(seed).save(tmp_path / f"{seed}.png")
    collection = inpic.Collection(tmp_path / "index")
    finder = collection.finder(tmp_path / "0.png")

    def child():
        inherited = [os.path.realpath(entry) for entry in os.scandir("/proc/self/fd")]
        assert not any(path.startswith(collection.db) for path in inherited)
        assert finder.find(scene(0)) and collection.index(tmp_path / "1.png").decoded == 1

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    collection.index(tmp_path / "2.png")
    process.join(120)
    assert process.exitcode == 0
    assert collection.info()["indexed"] == 3


def test_an_index_in_memory_cannot_be_sent():
    with pytest.raises(TypeError, match="with a folder"):
        pickle.dumps(inpic.Collection())


@pytest.mark.parametrize("threads", [1, None])
def test_threads_share_a_collection(album, tmp_path, threads):
    collection = inpic.Collection(tmp_path)
    inpic.set_threads(threads)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda seed: collection.find(scene(seed), album)[0].path, [2, 4, 6, 8])
        assert list(found) == [str(album / f"m0{seed}.png") for seed in (2, 4, 6, 8)]
    inpic.set_threads(None)


@pytest.fixture
def locked(tmp_path):
    """A collection whose writer's lock is taken, so that an update waits inside the library."""
    import fcntl

    collection = inpic.Collection(tmp_path)
    with open(tmp_path / "inpic-lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield collection, lock


def test_other_threads_run_during_a_call(locked, album):
    collection, lock = locked
    threading.Timer(0.2, lock.close).start()
    assert collection.index(album / "m01.png").indexed == 1


def test_ctrl_c_ends_a_call(locked, album):
    collection, lock = locked
    # A shell starts its background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        collection.index(album / "m01.png")
    lock.close()
    assert collection.index(album / "m01.png").indexed == 1


def test_an_exception_in_a_progress_function_ends_the_call(album):
    with pytest.raises(ZeroDivisionError):
        inpic.Collection().index(album, progress=lambda *_: 1 / 0)
