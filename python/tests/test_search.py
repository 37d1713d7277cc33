"""The searches, against known places and against the command line."""

import dataclasses
import json
import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scenes import RATE, scene, tune, wav

import inpic


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "inpic", *arguments], capture_output=True)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def as_json(result):
    def plain(value):
        return value._asdict() if hasattr(value, "_asdict") else value

    fields = {k: plain(v) for k, v in dataclasses.asdict(result).items() if v is not None}
    return json.loads(json.dumps(fields))


def test_locate_gives_the_place_of_a_crop():
    picture = scene(2)
    (hit,) = inpic.locate(picture.crop((100, 60, 220, 150)), picture)
    assert (hit.box, hit.relation, hit.confirmed) == ((100, 60, 120, 90), "crop", True)
    assert (hit.box.x, hit.box.center, hit.box.edges) == (100, (160, 105), (100, 60, 220, 150))
    assert inpic.locate(scene(3).crop(hit.box.edges), picture) == []


def test_a_region_selects_a_part_of_the_query(collection, album):
    both = np.hstack([scene(2), scene(4)])
    hits = collection.find(both, region=inpic.Box(340, 20, 150, 120))
    assert [(hit.path, hit.box) for hit in hits] == [(str(album / "m04.png"), (20, 20, 150, 120))]


def test_find_equals_the_command_line(samples, tmp_path):
    query, photos = samples / "piece.jpg", samples / "photos"
    hits = inpic.Collection().find(query, photos)
    assert hits[0].path == str(photos / "coffee.jpg") and hits.complete
    expected = [{"query": str(query)} | as_json(hit) for hit in hits]
    assert command("find", query, photos, "--json", "--db", tmp_path) == (0, expected)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"measure": "lu", "k": 3}, "--preset lu -k 3"),
        (
            {"measure": inpic.Measure(weights={"00": 0.9, "01": 0.1}), "moves": ["translate"]},
            "--weights 00=0.9,01=0.1 --moves translate",
        ),
        (
            {"measure": inpic.Measure(feature="mean", metric=3, depth=1), "threshold": 0.1},
            "--feature mean --metric 3 --depth 1 --threshold 0.1",
        ),
        ({"within": "nodes", "min_depth": 1}, "--within=nodes --min-depth 1"),
        ({"within": True, "region": (9, 9, 64, 64), "k": 2}, "--within --region 9,9,64,64 -k 2"),
        (
            {"within": inpic.Windows("vn", "texture", refine=False), "region": (9, 9, 64, 64)},
            "--within=vn --feature texture --no-refine --region 9,9,64,64",
        ),
        ({"like": "m02.png", "unlike": ["m04.png"]}, "--like m02.png --unlike m04.png"),
        ({"borrow": {"00=03": "m02.png"}}, "--borrow 00=03 m02.png"),
    ],
)
def test_similar_equals_the_command_line(collection, album, options, flags, monkeypatch):
    monkeypatch.chdir(album)
    found = collection.similar("m07.png", **options)
    expected = [{"query": "m07.png"} | as_json(each) for each in found]
    arguments = ["similar", "m07.png", "--json", "--db", collection.db, *flags.split()]
    assert command(*arguments) == (0, expected)
    assert collection.searcher(**options).similar("m07.png") == found


def test_distance_equals_the_command_line(album, tmp_path):
    measure = inpic.Measure("jomier", depth=1)
    (tmp_path / "m.toml").write_text(str(measure))
    assert inpic.Measure.read(tmp_path / "m.toml") == measure == pickle.loads(pickle.dumps(measure))
    files = [album / "m01.png", album / "m02.png"]
    comparison = inpic.distance(*files, measure)
    _, (line,) = command("distance", *files, "--json", "--measure", tmp_path / "m.toml")
    assert as_json(comparison) == line | {"mirrored": False}
    assert float(comparison) == line["distance"] > 0


def test_dupes_equals_the_command_line(collection, album):
    pairs = collection.dupes()
    assert command("dupes", "--json", "--db", collection.db) == (0, list(map(as_json, pairs)))
    names = [[os.path.relpath(file, album) for file in group] for group in inpic.groups(pairs)]
    assert set(names[0]) == {"a-copy.png", "m05.png", "z-copy.png", "z/copy.png"}
    assert sorted(names[1:]) == [
        ["m01.png", "z-crop.png"],
        ["m03.png", "z-small.jpg"],
        ["m09.png", "a-crop.png"],
    ]


def test_dupes_against_paths_or_a_collection(collection, album, tmp_path):
    scene(7).crop((20, 20, 280, 200)).save(tmp_path / "new.png")
    for against in (collection, album):
        (pair,) = inpic.Collection().dupes(tmp_path, against=against)
        assert (pair.query, pair.path) == (str(tmp_path / "new.png"), str(album / "m07.png"))


def test_repeats_finds_a_cloned_part(tmp_path):
    picture = scene(20, (480, 360))
    picture.paste(picture.crop((20, 20, 160, 140)), (300, 200))
    picture.save(tmp_path / "cloned.png")
    (pair,) = inpic.Collection().repeats(tmp_path)
    assert abs(pair.box.x - pair.query_box.x) == pytest.approx(280, abs=3)


def test_a_sound_is_found_with_its_time(tmp_path):
    (tmp_path / "long.wav").write_bytes(wav(tune(1, 12)))
    clip = wav(tune(1, 12)[5 * RATE : 8 * RATE])
    collection = inpic.Collection()
    (hit,) = collection.find(clip, tmp_path)
    assert (hit.matched, hit.box) == ("sound", None)
    assert hit.time.start == pytest.approx(5, abs=0.05)
    (neighbour,) = collection.searcher(kind="sound", within=True).similar(clip)
    assert neighbour.time.start == pytest.approx(5, abs=0.5)


def test_no_paths_is_not_all_paths(collection):
    assert len(collection.find(scene(5))) == 4
    assert len(collection.finder().find(scene(5), k=2)) == 2
    with pytest.raises(inpic.InvalidError, match="no paths"):
        collection.find(scene(5), [])


def test_index_reports_what_it_did_and_left_out(tmp_path, caplog):
    scene(1).save(tmp_path / "good.png")
    scene(2).save(tmp_path / "skipped.png")
    (tmp_path / "\x1b[2Jbad.png").write_text("text")
    collection, told = inpic.Collection(), []
    summary = collection.index(tmp_path, exclude="skip*", progress=lambda *n: told.append(n))
    assert (summary.indexed, summary.decoded, summary.left_out) == (1, 1, {"misnamed": 1})
    assert ("indexing", 2, 2) in told
    assert r"\x1b[2Jbad.png" in caplog.messages[0]
    assert collection.info()["left_out"][0]["path"] == str(tmp_path / "\x1b[2Jbad.png")
    assert collection.index().decoded == 0
    collection.forget(tmp_path)
    assert collection.info()["indexed"] == 0


@pytest.mark.parametrize("left", [0, 1])
def test_an_answer_that_cannot_be_trusted_is_a_warning(tmp_path, left):
    for seed in range(left + 1):
        scene(seed).save(tmp_path / f"{seed}.png")
    searcher = inpic.Collection().searcher(tmp_path, within=True)
    (tmp_path / "0.png").unlink()
    with pytest.warns(inpic.IncompleteWarning, match="1 of the files") as warned:
        found = searcher.similar(scene(0).crop((0, 0, 64, 64)))
    assert warned[0].filename == __file__ and len(found) == left
    assert not found.complete and isinstance(found.unread[0], inpic.MissingFileError)


def test_results_drop_into_a_data_frame(collection):
    hits = collection.find(scene(5))
    frame = pd.DataFrame(hits)
    assert list(frame.path) == [hit.path for hit in hits]
    assert frame.score.dtype == float and frame.box[0].width == 320


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_name_survives_and_stays_text_in_a_notebook(tmp_path):
    path = str(tmp_path / os.fsdecode(b"<img src=x>\xff.png"))
    scene(1).save(path)
    hits = inpic.Collection().find(scene(1).crop((10, 20, 210, 170)), path)
    assert hits[0].path == path
    page = hits._repr_html_().encode()
    assert b"&lt;img src=x&gt;" in page and b"<img" not in page
    assert b"data:image/jpeg" in page and b"<polygon" in page
    assert hits[0]._repr_html_().encode() == page


def test_eval_and_tune_on_classes(tmp_path):
    for number, tint in enumerate(["red", "green", "blue"]):
        (tmp_path / tint).mkdir()
        for seed in range(9):
            scene(10 * number + seed, (48, 48), tint).save(tmp_path / tint / f"{seed}.png")
    measures = {"colour": inpic.Measure(feature="mean"), "lines": inpic.Measure(feature="texture")}
    best, worst = inpic.eval(tmp_path, measures)
    assert (best.measure, best.map, best.pictures) == ("colour", 1.0, 27)
    assert worst.map < 1 and set(worst.breakdown) == {"red", "green", "blue"}
    tuned = inpic.tune(tmp_path)
    assert tuned.tuned.map > 0.9
    assert inpic.eval(tmp_path, {"tuned": tuned.measure})[0].map > 0.9


def test_the_command_gives_its_exit_codes(collection, tmp_path):
    scene(99).save(tmp_path / "absent.png")
    assert command("find", tmp_path / "absent.png", "--db", collection.db) == (1, [])
    assert command("find", tmp_path / "missing.png", "--db", collection.db) == (2, [])


def test_the_examples_of_the_manual_run(samples, monkeypatch, capsys):
    monkeypatch.chdir(samples.parent)
    page = (samples.parent / "docs/python.md").read_text()
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "coffee.jpg Box(" in capsys.readouterr().out
