#!/usr/bin/env python3
"""Measure `inpic find` on pieces of frames and on 2 s clips, and indexing beside ffmpeg's decoding.

    video.py INSIDE OUTSIDE WORK [--pieces 200] [--clips 100] [--seed 1] [--page docs/video.md]

INSIDE holds the videos to search. OUTSIDE holds other videos and pictures, for the pieces that must
find nothing. WORK keeps decoded frames and queries between runs. Needs numpy, Pillow, OpenCV and
ffmpeg.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from common import INPIC, folder_bytes, pictures, publish, run, table
from make_queries import KINDS, MIN_CONTRAST, Box, cut, draw_query
from score import MIN_IOU, iou

Hit = dict[str, Any]

FFMPEG = ["ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-y"]
EVERY_FRAME = ["-an", "-vsync", "passthrough"]
CLIP_S = 2.0
CLIP_TOLERANCE_S = 0.2
# A piece is really seen in a frame if it correlates this well with some place there.
SEEN = 0.8
# A hit may reach this far beyond the frames in which its piece is really seen.
OVERRUN_S = 1.0
# Frames are kept for scoring at this fraction of their size.
SHRINK = 3


@dataclass
class Truth:
    """Where a query was cut."""

    query: str
    kind: str
    video: str
    frame: int
    box: Box


class Video:
    """A video with the time of each frame, and small grey copies of the frames."""

    def __init__(self, path: Path, work: Path) -> None:
        self.path = path
        pixels, notes = (work / f"{path.name}.{suffix}" for suffix in ("raw", "json"))
        if not notes.exists():
            shrink = f"showinfo=checksum=0,scale=trunc(iw/{SHRINK}):trunc(ih/{SHRINK}):flags=area"
            raw = ["-pix_fmt", "gray", "-f", "rawvideo", pixels]
            log = run(*FFMPEG, "-i", path, *EVERY_FRAME, "-vf", shrink, *raw, codes=[0]).stderr
            stamps = re.findall(r"pts_time:(\S+).* s:(\d+)x(\d+)", log)
            notes.write_text(json.dumps([[float(s[0]) for s in stamps], stamps[0][1:]]))
        times, size = json.loads(notes.read_text())
        self.times: NDArray[np.float64] = np.array(times)
        self.size = int(size[0]), int(size[1])
        shape = len(times), self.size[1] // SHRINK, self.size[0] // SHRINK
        self.grey = np.memmap(pixels, np.uint8, "r", shape=shape)

    def at(self, time: float) -> int:
        """The frame that is shown at a time."""
        return max(0, int(np.searchsorted(self.times, time, "right")) - 1)

    def frames(self, numbers: list[int]) -> dict[int, Image.Image]:
        """Some frames in full."""
        wanted = sorted(set(numbers))
        select = "select='" + "+".join(f"eq(n,{n})" for n in wanted) + "'"
        raw = ["-vf", select, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
        command = [*FFMPEG, "-v", "fatal", "-i", str(self.path), *EVERY_FRAME, *raw]
        data = np.frombuffer(subprocess.check_output(command), np.uint8)
        frames = data.reshape(-1, self.size[1], self.size[0], 3)
        return dict(zip(wanted, map(Image.fromarray, frames), strict=True))

    def shows(self, truth: Truth, start: float, end: float) -> bool:
        """Whether the piece is really seen in every frame from `start` to `end`."""
        x, y, w, h = (side // SHRINK for side in truth.box)
        piece = self.grey[truth.frame, y : y + h, x : x + w]

        def is_in(area: NDArray[np.uint8]) -> bool:
            return bool(cv2.matchTemplate(area, piece, cv2.TM_CCOEFF_NORMED).max() >= SEEN)

        frames = self.grey[self.at(start) : self.at(end) + 1]
        return all(is_in(frame[y : y + h, x : x + w]) or is_in(frame) for frame in frames)


def moments(
    videos: list[Video], count: int, room_s: float, rng: random.Random
) -> dict[Video, list[int]]:
    """Frames with `room_s` seconds after them, every moment being as likely as any other."""
    room = {video: max(0.0, video.times[-1] - room_s) for video in videos}
    drawn = defaultdict(list)
    for video in rng.choices(videos, list(room.values()), k=count):
        drawn[video].append(video.at(rng.uniform(0, room[video])))
    return drawn


def make_pieces(
    videos: list[Video], kind: str, out: Path, count: int, rng: random.Random
) -> list[Truth]:
    """Pieces that are not blank, of the kind that `out` is named for."""
    out.mkdir(parents=True, exist_ok=True)
    truths: list[Truth] = []
    for video, numbers in moments(videos, count, 0, rng).items():
        frames = video.frames(numbers)
        for number in numbers:
            for _ in range(100):
                piece, box = KINDS[kind](frames[number], rng)
                if np.asarray(cut(frames[number], box).convert("L")).std() >= MIN_CONTRAST:
                    path = out / f"{len(truths):04}.jpg"
                    piece.save(path, quality=rng.randint(60, 90))
                    truths.append(Truth(str(path), out.name, video.path.name, number, box))
                    break
    return truths


def make_absent(
    videos: list[Video], photos: list[Path], out: Path, count: int, rng: random.Random
) -> list[Truth]:
    """Pieces of other videos, and as many of photos."""
    truths = make_pieces(videos, "scaled", out, count // 2, rng)
    for n in range(len(truths), count):
        _, piece, box = draw_query(photos, KINDS["scaled"], rng)
        piece.save(out / f"{n:04}.jpg", quality=rng.randint(60, 90))
        truths.append(Truth(str(out / f"{n:04}.jpg"), out.name, "", 0, box))
    return truths


def make_clips(videos: list[Video], out: Path, count: int, rng: random.Random) -> list[Truth]:
    """Silent H.264 clips, resized by 0.4 to 1; half of them keep only 60 to 90% of each side."""
    out.mkdir(parents=True)
    truths: list[Truth] = []
    for video, numbers in moments(videos, count, CLIP_S, rng).items():
        outputs: list[object] = []
        for number in numbers:
            is_cropped, scale = rng.random() < 0.5, rng.uniform(0.4, 1)
            w, h = (int(s * (rng.uniform(0.6, 0.9) if is_cropped else 1)) for s in video.size)
            x, y = rng.randint(0, video.size[0] - w), rng.randint(0, video.size[1] - h)
            filters = (
                f"trim=start_frame={number}:end_frame={video.at(video.times[number] + CLIP_S)},"
                f"setpts=PTS-STARTPTS,crop={w}:{h}:{x}:{y},"
                f"scale={int(w * scale / 2) * 2}:{int(h * scale / 2) * 2},setsar=1,format=yuv420p"
            )
            path = out / f"{len(truths):04}.mp4"
            coding = ["-preset", "veryfast", "-crf", rng.randint(20, 28), "-threads", 1]
            outputs += ["-an", "-vf", filters, *coding, path]
            truths.append(Truth(str(path), out.name, video.path.name, number, (x, y, w, h)))
        run(*FFMPEG, "-i", video.path, *outputs, codes=[0])
    return truths


def is_right(truth: Truth, hit: Hit, video: Video) -> bool:
    """Whether a hit has the right file and time and, for a piece, the right box."""
    time, start, end = video.times[truth.frame], hit["time"]["start"], hit["time"]["end"]
    if Path(hit["path"]).name != truth.video:
        return False
    if truth.kind == "clips":
        return bool(abs(start - hit["query_time"]["start"] - time) <= CLIP_TOLERANCE_S)
    box = [hit["box"][side] for side in ("x", "y", "width", "height")]
    # Times are printed to the millisecond.
    holds = start - 0.001 <= time < end and iou(box, list(truth.box)) >= MIN_IOU
    return holds and video.shows(truth, min(time, start + OVERRUN_S), max(time, end - OVERRUN_S))


def measure(truths: list[Truth], videos: dict[str, Video], db: Path, misses: bool) -> list[str]:
    """A row of the table for queries of one kind."""
    found = run(
        INPIC, "find", Path(truths[0].query).parent, "--db", db, "--json", codes=[0, 1, 2, 3]
    )
    hits: dict[str, list[Hit]] = defaultdict(list)
    for hit in map(json.loads, found.stdout.splitlines()):
        hits[hit["query"]].append(hit)
    shares = np.zeros(3)
    for truth in truths:
        own = hits[truth.query]
        is_absent = truth.kind == "absent"
        right = [not own] if is_absent else [is_right(truth, h, videos[truth.video]) for h in own]
        shares += any(right), any(right[:1]), all(Path(h["path"]).name == truth.video for h in own)
        if misses and not any(right):
            time = None if is_absent else videos[truth.video].times[truth.frame]
            print(truth, time, [(h["path"], h["time"], h["box"], h["score"]) for h in own[:3]])
    figures = [f"{share / len(truths):.3f}" for share in shares]
    return [truths[0].kind, str(len(truths)), *figures, f"{found.cpu_s / len(truths) * 1e3:.0f} ms"]


def index(videos: list[Video], db: Path) -> list[tuple[str, str]]:
    """Make the index, and say what it costs."""
    shutil.rmtree(db, ignore_errors=True)
    ours = run(INPIC, "index", "--db", db, *(video.path for video in videos)).cpu_s
    theirs = sum(run(*FFMPEG, "-i", video.path, "-f", "null", "-").cpu_s for video in videos)
    seconds = sum(video.times[-1] for video in videos)
    return [
        ("collection", f"{seconds:.0f} s in {len(videos)} videos"),
        ("indexing", f"{ours:.1f} s, {ours / theirs:.2f}× ffmpeg's decoding"),
        ("index", f"{folder_bytes(db) / 1e6 / seconds * 3600:.0f} MB an hour"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("inside", "outside", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--pieces", type=int, default=200, help="scaled ones, and absent ones")
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--misses", action="store_true", help="list the queries that went wrong")
    parser.add_argument("--page", type=Path, help="the page whose tables are rewritten")
    args = parser.parse_args()

    work, photos = args.work.resolve(), pictures(args.outside)
    work.mkdir(exist_ok=True)
    inside, outside = (
        [
            Video(p, work)
            for p in sorted(folder.iterdir())
            if p.is_file() and p.resolve() not in photos
        ]
        for folder in (args.inside, args.outside)
    )
    out = work / f"queries-{args.seed}-{args.pieces}-{args.clips}"
    if not out.exists():
        rng = random.Random(args.seed)
        made = [
            make_pieces(inside, "scaled", out / "scaled", args.pieces, rng),
            make_pieces(inside, "edited", out / "edited", args.pieces // 5, rng),
            make_pieces(inside, "turned", out / "turned", args.pieces // 5, rng),
            make_absent(outside, photos, out / "absent", args.pieces, rng),
            make_clips(inside, out / "clips", args.clips, rng),
        ]
        (out / "truth.json").write_text(json.dumps([list(map(asdict, kind)) for kind in made]))
    kinds = [
        [Truth(**row) for row in kind] for kind in json.loads((out / "truth.json").read_text())
    ]

    publish(args.page, "video-index", table(["measure", "result"], index(inside, work / "db")))
    by_name = {video.path.name: video for video in inside}
    rows = [measure(truths, by_name, work / "db", args.misses) for truths in kinds]
    header = ["kind", "queries", "right", "first hit right", "no other file", "CPU a query"]
    publish(args.page, "video-find", table(header, rows))


if __name__ == "__main__":
    main()
