import shutil
from pathlib import Path

import pytest
from scenes import scene

import inpic

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture(scope="session")
def samples():
    return SAMPLES


@pytest.fixture(scope="session")
def album(tmp_path_factory):
    """Twelve scenes, with copies, crops and a resized one whose names sort far from theirs."""
    folder = tmp_path_factory.mktemp("album").resolve()
    for seed in range(12):
        scene(seed).save(folder / f"m{seed:02}.png")
    for name in ["a-copy.png", "z-copy.png", "z/copy.png"]:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "m05.png", folder / name)
    scene(9).crop((40, 30, 260, 200)).save(folder / "a-crop.png")
    scene(1).crop((60, 20, 300, 220)).save(folder / "z-crop.png")
    scene(3).resize((240, 180)).save(folder / "z-small.jpg", quality=90)
    return folder


@pytest.fixture(scope="session")
def collection(album, tmp_path_factory):
    collection = inpic.Collection(tmp_path_factory.mktemp("index"))
    collection.index(album)
    return collection
