"""Shards on a real scheduler and two worker processes, against one index of the same files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import dask
import fsspec
import pytest
from distributed import Client, LocalCluster
from faults import Bucket, DieSearching
from scenes import scene

import inpic
from inpic.distributed import Report, Shards, index
from inpic.distributed._shards import _shares


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        # By default the cluster gives up on a killed worker that takes 15 s to start again.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            local_directory=tmp_path_factory.mktemp("dask"),
            host="127.0.0.1",
            processes=True,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def location(tmp_path_factory):
    return tmp_path_factory.mktemp("published") / "album"


@pytest.fixture(scope="module")
def shards(client, album, location):
    return index(client, album, location, shard_size=5)


def piece(seed):
    return scene(seed).crop((70, 40, 230, 160))


def places(hits):
    return sorted((hit.path, hit.box, hit.relation) for hit in hits)


def test_find_gives_the_hits_of_one_index(shards, collection, album):
    assert shards.report == Report(built=4, kept=0, indexed=18, left_out={})
    for query in [piece(2), piece(5), piece(9), album / "z-small.jpg"]:
        assert places(shards.find(query)) == places(collection.find(query)) != []
    assert shards.find(scene(5), k=3) == collection.find(scene(5), k=3)
    assert shards.find(piece(99)) == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 2},
        {"k": 7, "measure": "lu"},
        {"measure": inpic.Measure(feature="mean", depth=0), "threshold": 0.02},
        {"within": "nodes", "k": 6},
        {"within": True, "region": (30, 30, 64, 64), "k": 6},
        {"like": scene(2), "unlike": [scene(4)], "k": 6},
    ],
)
def test_similar_equals_one_index(shards, collection, options):
    assert shards.similar(scene(5), **options) == collection.similar(scene(5), **options) != []


def test_distinct_files_at_one_distance_keep_their_order(client, tmp_path):
    (tmp_path / "same").mkdir()
    for level in range(6):
        scene(1, (96, 96)).save(tmp_path / f"same/{level}.png", compress_level=level)
    shards = index(client, tmp_path / "same", tmp_path / "shards", shard_size=2)
    expected = inpic.Collection().similar(scene(2), tmp_path / "same", k=4)
    assert len({each.distance for each in expected}) == 1 < len({each.hash for each in expected})
    assert shards.similar(scene(2), k=4) == expected


def test_dupes_reaches_across_shards(shards, collection):
    def told(pairs):
        return [(p.group, p.query, p.path, p.relation, p.original) for p in pairs]

    assert told(shards.dupes()) == told(collection.dupes()) != []


def test_a_bad_query_raises_its_own_error(shards):
    with pytest.raises(inpic.NotMediaError):
        shards.find(b"text")
    with pytest.raises(inpic.MissingFileError):
        shards.similar("missing.png")


def test_the_command_line_opens_and_merges_shards(shards, location, collection, album, tmp_path):
    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", "inpic", *arguments], capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    assert any(inpic.Collection(shard).find(piece(2), scan="never") for shard in shards.paths)
    run("merge", "--db", tmp_path, *shards.paths)
    assert run("find", album / "m02.png", "-l", "--db", tmp_path) == f"{album / 'm02.png'}\n"
    assert inpic.Collection(tmp_path).similar(scene(5)) == collection.similar(scene(5))
    assert Shards(shards._client, location, cache=tmp_path / "cache").find(piece(2))
    assert location.stat().st_mode & 0o077 == 0


def test_a_rerun_makes_only_what_is_missing(client, tmp_path):
    folder, location = tmp_path / "photos", tmp_path / "shards"
    folder.mkdir()
    for seed in range(6):
        scene(seed).save(folder / f"m{seed}.png")

    def rerun():
        shards = index(client, folder, location, shard_size=2, measures=[])
        return shards, (shards.report.built, shards.report.kept)

    shards, _ = rerun()
    assert rerun()[1] == (0, 3)
    (location / "collection.json").unlink()
    os.remove(shards.paths[1] + ".json")
    assert rerun()[1] == (1, 2)
    scene(6).save(folder / "first.png")
    assert rerun()[1] == (1, 3)
    scene(7).save(folder / "m0.png")
    (folder / "m5.png").unlink()
    shards, counts = rerun()
    assert counts == (2, 2)
    assert [len(shards.find(piece(seed))) for seed in (0, 5, 6, 7)] == [0, 0, 1, 1]
    assert (shards.prune(), shards.prune()) == (3, 0)
    assert sorted(map(str, location.glob("shards/*/*/"))) == sorted(shards.paths)


def test_a_missing_file_fails_its_shard_and_publishes_no_collection(client, album, tmp_path):
    files = [album / "m01.png", album / "m02.png"]
    with pytest.raises(inpic.MissingFileError, match="gone.png"):
        index(client, [*files, album / "gone.png"], tmp_path, shard_size=1)
    with pytest.raises(inpic.EmptyIndexError):
        Shards(client, tmp_path)
    assert index(client, files, tmp_path, shard_size=1).report.kept == 2


def flip_a_byte(shard):
    segment = next(shard.glob("*.seg"))
    content = bytearray(segment.read_bytes())
    content[len(content) // 2] ^= 1
    segment.unlink()
    segment.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_byte,
        shutil.rmtree,
        lambda shard: next(shard.glob("*.seg")).unlink(),
        lambda shard: shard.with_suffix(".json").unlink(),
        lambda shard: shard.with_suffix(".json").write_text("{"),
    ],
)
def test_a_shard_that_cannot_be_read_is_an_error(client, shards, location, tmp_path, damage):
    shutil.copytree(location, tmp_path / "copy")
    broken = Shards(client, tmp_path / "copy", cache=tmp_path / "cache")
    damage(Path(broken.paths[-1]))
    for search in (broken.find, broken.similar, lambda _: broken.dupes()):
        with pytest.raises(inpic.ShardError, match=Path(broken.paths[-1]).name):
            search(piece(2))


def test_a_damaged_copy_is_fetched_again_and_needs_no_media(client, tmp_path):
    scene(5).save(tmp_path / "a.png")
    location = tmp_path / "shards"
    expected = index(client, tmp_path / "a.png", location, cache=tmp_path / "one").similar(scene(5))
    (tmp_path / "a.png").unlink()
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    for segment in (tmp_path / "two").rglob("*.seg"):
        segment.write_bytes(b"")
    shards = Shards(client, location, cache=tmp_path / "two")
    assert shards.similar(scene(5)) == expected != []
    assert [hit.confirmed for hit in shards.find(piece(5))] == [False]


def test_a_worker_killed_while_publishing_costs_no_result(client, album, collection, tmp_path):
    fsspec.register_implementation("bucket", Bucket, clobber=True)
    trap = tmp_path / "trap"
    trap.touch()
    options = {"folder": str(tmp_path), "trap": str(trap)}
    shards = index(client, album, "bucket://album", shard_size=5, storage_options=options)
    assert not trap.exists() and shards.report.indexed == 18
    assert shards.prune() == 1
    assert shards.similar(scene(5)) == collection.similar(scene(5))


@pytest.mark.parametrize("search", ["find", "similar"])
def test_a_worker_killed_while_searching_costs_no_result(client, shards, tmp_path, search):
    client.wait_for_workers(2)
    expected, trap = getattr(shards, search)(piece(5)), tmp_path / "trap"
    client.register_plugin(DieSearching(str(trap)), name="trap")
    trap.touch()
    assert getattr(shards, search)(piece(5)) == expected != []
    assert not trap.exists()


def test_shares_are_even_and_mostly_stay_when_a_worker_joins():
    names, workers = tuple(map(str, range(103))), [f"w{n}" for n in range(11)]
    before, after = (_shares(names, frozenset(some)) for some in (workers[:10], workers))
    assert sorted(name for own in after.values() for name in own) == sorted(names)
    assert {len(own) for own in before.values()} == {10, 11}
    assert sum(len(set(before[w]) & set(after[w])) for w in before) > 70
