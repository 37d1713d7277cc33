#!/usr/bin/env python3
"""Time searches over HTTP beside the library calls that answer them, then load the server.

serve.py DB QUERIES     # QUERIES is a folder of pictures
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from common import INPIC, pictures, publish, table

ROUTES = ["find?scan=never", "similar", "similar?limit=1000"]
CLIENTS = 16


class Client:
    """One connection to the server."""

    def __init__(self, address: str) -> None:
        self.address = urlsplit(address)
        self.connection = HTTPConnection(self.address.netloc)

    def search(self, route: str, query: bytes) -> tuple[int, dict[str, Any], float]:
        """The status, the answer, and the milliseconds until its last byte."""
        start = time.perf_counter()
        self.connection.request("POST", f"{self.address.path}api/{route}", query)
        response = self.connection.getresponse()
        body, end = response.read(), time.perf_counter()
        return response.status, json.loads(body), 1e3 * (end - start)


@contextmanager
def served(db: Path, *flags: str) -> Iterator[str]:
    """Serve an index, and give the server's address."""
    command = [str(INPIC), "serve", "--db", str(db), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def cost(address: str, route: str, queries: list[bytes]) -> list[str]:
    client = Client(address)
    client.search(route, queries[0])
    answers = [client.search(route, query) for query in queries]
    times = [(answer["milliseconds"], ms) for status, answer, ms in answers if status == 200]
    extra = [whole - library for library, whole in times]
    figures = [
        statistics.median(library for library, _ in times),
        statistics.median(extra),
        statistics.quantiles(extra, n=10)[-1],
    ]
    return [f"`{route}`", *(f"{ms:.2f}" for ms in figures)]


def crowd(address: str, queries: list[bytes]) -> str:
    def session(_: int) -> list[object]:
        client = Client(address)
        answers = (client.search(route, query) for query in queries for route in ROUTES[:2])
        return [answer["results"] if status == 200 else None for status, answer, _ in answers]

    alone = session(0)
    with ThreadPoolExecutor(CLIENTS) as pool:
        pairs = [
            p for own in pool.map(session, range(CLIENTS)) for p in zip(own, alone, strict=True)
        ]
    failed, changed = sum(a is None for a, _ in pairs), sum(a != b for a, b in pairs)
    return (
        f"{CLIENTS} clients at once made {len(pairs)} searches: {failed} failed,"
        f" and {changed} differed from a lone client's answer.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("db", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--count", type=int, default=100, help="how many of the queries to use")
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    args = parser.parse_args()

    files = pictures(args.queries)
    queries = [path.read_bytes() for path in files[:: max(1, len(files) // args.count)]]
    with served(args.db) as address:
        rows = [cost(address, route, queries[: args.count]) for route in ROUTES]
        load = crowd(address, queries[:: max(1, len(queries) // 10)][:10])
    header = ["search", "library, ms", "HTTP adds, ms", "at the 90th percentile"]
    publish(args.page, "http", f"{table(header, rows)}\n{load}")


if __name__ == "__main__":
    main()
