#!/usr/bin/env python3
"""Measure `inpic find` on 3 s clips of music and speech, beside SciPy's cross-correlation.

    sound.py MUSIC SPEECH WORK [--per-kind 200] [--seed 1] [--page docs/sound.md]

MUSIC holds Ogg Vorbis tracks and SPEECH short WAV files, which are joined into long MP3s. An
eighth of each is held out, for the clips that must find nothing and for the added speech. WORK
keeps the collection and the queries between runs. Needs numpy, SciPy and ffmpeg.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal
from scipy.io import wavfile

from common import INPIC, folder_bytes, publish, run, table

Samples = NDArray[np.float32]

RATE = 16000
CLIP = 3 * RATE
TOLERANCE_S = 0.05
# A clip quieter than this (-60 dB of full scale) is silence: it has no single right answer.
MIN_RMS = 1e-3
# Another place is a true repeat if its waveform correlates with the untouched clip's this well.
REPEAT = 0.9
KINDS = ["clean", "noise", "speech", "absent"]
FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]


@dataclass
class Truth:
    """Where a query was cut."""

    query: str
    kind: str
    recording: str
    sample: int


def decode(path: Path) -> Samples:
    """A file as one channel at RATE."""
    command = [*FFMPEG, "-i", str(path), "-ac", "1", "-ar", str(RATE), "-f", "f32le", "-"]
    return np.frombuffer(subprocess.check_output(command), np.float32)


def gather(music: Path, speech: Path, work: Path) -> None:
    """Fill `inside` and `outside` with recordings, and `decoded` with their samples."""
    for folder in ("inside", "outside", "decoded"):
        (work / folder).mkdir(parents=True)
    for n, track in enumerate(sorted(music.rglob("*.ogg"))):
        shutil.copy(track, work / ("outside" if n % 8 == 7 else "inside"))
    phrases = sorted(speech.rglob("*.wav"))
    for n, group in enumerate(np.array_split(np.arange(len(phrases)), 8)):
        rates, parts = zip(*(wavfile.read(phrases[i]) for i in group), strict=True)
        talk = work / ("outside" if n == 7 else "inside") / f"talk{n}.mp3"
        raw = ["-f", "s16le", "-ar", str(rates[0]), "-i", "-"]
        command = [
            *FFMPEG,
            *raw,
            "-ar",
            "44100",
            "-b:a",
            "96k",
            "-compression_level",
            "9",
            str(talk),
        ]
        subprocess.run(command, input=np.concatenate(parts).tobytes(), check=True)
    for path in work.glob("*side/*"):
        np.save(work / "decoded" / f"{path.name}.npy", decode(path))


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples))))


def draw(recordings: dict[str, Samples], rng: np.random.Generator) -> tuple[str, int, Samples]:
    """A clip that is not silent, every moment being as likely as any other."""
    names = sorted(recordings)
    room = np.array([max(0, len(recordings[name]) - CLIP) for name in names])
    while True:
        n = rng.choice(len(names), p=room / room.sum())
        at = int(rng.integers(room[n]))
        clip = recordings[names[n]][at : at + CLIP]
        if rms(clip) >= MIN_RMS:
            return names[n], at, clip


def encode(clips: list[tuple[Path, Samples, int]]) -> None:
    """Write each clip as an MP3 of 64 kbit/s at its sample rate, many to one run of ffmpeg."""
    for first in range(0, len(clips), 50):
        with tempfile.TemporaryDirectory() as scratch:
            inputs, outputs = [], []
            for n, (path, samples, rate) in enumerate(clips[first : first + 50]):
                wavfile.write(f"{scratch}/{n}.wav", RATE, samples)
                inputs += ["-probesize", "32", "-i", f"{scratch}/{n}.wav"]
                outputs += ["-map", str(n), "-ar", str(rate), "-b:a", "64k", str(path)]
            subprocess.run([*FFMPEG, *inputs, *outputs], check=True)


def make_queries(
    inside: dict[str, Samples], outside: dict[str, Samples], out: Path, count: int, seed: int
) -> None:
    rng = np.random.default_rng(seed)
    talks = {name: samples for name, samples in outside.items() if name.startswith("talk")}
    clips, truths = [], []
    for kind in KINDS:
        (out / kind).mkdir(parents=True)
        for n in range(count):
            name, at, clip = draw(outside if kind == "absent" else inside, rng)
            if kind in ("noise", "speech"):
                white = rng.standard_normal(CLIP, np.float32)
                added = white if kind == "noise" else draw(talks, rng)[2]
                clip = clip + added * (rms(clip) / rms(added) * 10 ** (-10 / 20))
            gain = min(10 ** (rng.uniform(-12, 6) / 20), 0.99 / float(np.abs(clip).max()))
            path = out / kind / f"{n:04}.mp3"
            clips.append((path, clip * gain, int(rng.choice([22050, 32000, 44100, 48000]))))
            truths.append(Truth(str(path), kind, name, at))
    encode(clips)
    (out / "truth.json").write_text(json.dumps([asdict(truth) for truth in truths]))


def is_right(truth: Truth, hits: list[dict[str, Any]], recordings: dict[str, Samples]) -> bool:
    """Whether the first hit starts at the true time or a true repeat; for `absent`, no hit."""
    if truth.kind == "absent" or not hits:
        return truth.kind == "absent" and not hits
    name, start = Path(hits[0]["path"]).name, hits[0]["time"]["start"]
    if name == truth.recording and abs(start - truth.sample / RATE) <= TOLERANCE_S:
        return True
    clip = recordings[truth.recording][truth.sample :][:CLIP]
    first = max(0, round((start - TOLERANCE_S) * RATE))
    there = recordings[name][first : first + CLIP + round(2 * TOLERANCE_S * RATE)]
    best = signal.correlate(there, clip, "valid").max()
    return bool(best >= REPEAT * CLIP * rms(clip) * rms(there))


def scipy_cpu_s(recordings: dict[str, Samples]) -> float:
    """What one query costs by SciPy's faster FFT correlation, on recordings decoded at 8 kHz."""
    decoded = [np.ascontiguousarray(samples[:: RATE // 8000]) for samples in recordings.values()]
    backwards = max(decoded, key=len)[8000 : 4 * 8000][::-1]
    times = []
    for convolve in (signal.oaconvolve, signal.fftconvolve):
        start = time.process_time()
        for samples in decoded:
            convolve(samples, backwards, "valid").argmax()
        times.append(time.process_time() - start)
    return min(times)


def index_costs(files: list[Path], db: Path) -> tuple[float, float]:
    """The CPU seconds of adding files to an index, and of ffmpeg decoding them in one run."""
    inputs = [word for path in files for word in ("-i", path)]
    outputs = [word for n in range(len(files)) for word in ("-map", f"{n}:a", "-f", "null", "-")]
    return run(INPIC, "index", "--db", db, *files).cpu_s, run(*FFMPEG, *inputs, *outputs).cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("music", "speech", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--per-kind", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--page", type=Path, help="the page whose table is rewritten")
    args = parser.parse_args()

    work = args.work.resolve()
    if not (work / "decoded").exists():
        gather(args.music, args.speech, work)
    inside, outside = (
        {p.name: np.load(work / "decoded" / f"{p.name}.npy", "r") for p in (work / side).iterdir()}
        for side in ("inside", "outside")
    )
    queries = work / f"queries-{args.seed}-{args.per_kind}"
    if not queries.exists():
        make_queries(inside, outside, queries, args.per_kind, args.seed)
    truths = [Truth(**row) for row in json.loads((queries / "truth.json").read_text())]

    db = work / "db"
    shutil.rmtree(db, ignore_errors=True)
    hours = sum(map(len, inside.values())) / RATE / 3600
    rows = [("collection", f"{hours:.2f} h in {len(inside)} files")]
    for name, suffix in (("Vorbis", "ogg"), ("MP3", "mp3")):
        ours, theirs = index_costs(sorted(work.glob(f"inside/*.{suffix}")), db)
        rows.append((f"indexing {name}", f"{ours:.1f} s, {ours / theirs:.2f}× ffmpeg's decoding"))
    rows.append(("index", f"{folder_bytes(db) / 1e6 / hours:.1f} MB an hour"))

    found = run(INPIC, "find", queries, "--db", db, "--json")
    hits = defaultdict(list)
    for hit in map(json.loads, found.stdout.splitlines()):
        hits[hit["query"]].append(hit)
    for kind in KINDS:
        right = [is_right(t, hits[t.query], inside) for t in truths if t.kind == kind]
        rows.append((f"right: {kind}", f"{np.mean(right):.3f} of {len(right)}"))
    ours, theirs = found.cpu_s / len(truths), scipy_cpu_s(inside)
    rows.append(("a query", f"{ours * 1e3:.1f} ms, {theirs / ours:.0f}× faster than SciPy"))
    publish(args.page, "sound", table(["measure", "result"], rows))


if __name__ == "__main__":
    main()
