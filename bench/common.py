"""What the benchmarks share: the built program, CPU timing, and tables kept in the docs."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INPIC = Path(os.environ.get("INPIC", ROOT / "target/release/inpic"))
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}


@dataclass
class Run:
    """A finished program."""

    stdout: str
    stderr: str
    cpu_s: float
    wall_s: float
    peak_mb: float


def run(*command: object, stdin: str = "", codes: Sequence[int] = (0, 1, 3)) -> Run:
    """Run a program and measure it, its own children included."""
    with (
        tempfile.TemporaryFile("w+") as given,
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
    ):
        given.write(stdin)
        given.seek(0)
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdin=given, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        cpu_s = usage.ru_utime + usage.ru_stime
        done = Run(out.read(), err.read(), cpu_s, wall_s, usage.ru_maxrss / 1024)
    if child.returncode not in codes:
        sys.exit(f"{command[:2]} exited with {child.returncode}:\n{done.stderr}")
    return done


def pictures(folder: Path) -> list[Path]:
    """The pictures under a folder, in a fixed order."""
    return sorted(p.resolve() for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES)


def folder_bytes(folder: Path) -> int:
    """The size of all files under a folder."""
    return sum(p.stat().st_size for p in folder.rglob("*") if p.is_file())


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def publish(page: Path | None, name: str, text: str) -> None:
    """Print `text`, and put it between `<!-- name -->` and `<!-- /name -->` in `page`."""
    print(text)
    if page is None:
        return
    block = re.compile(f"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    updated, count = block.subn(lambda match: match[1] + text + match[2], page.read_text())
    if count != 1:
        sys.exit(f"{page} needs one pair of <!-- {name} --> and <!-- /{name} --> lines")
    page.write_text(updated)
