"""Stacks that are deeper than a dump: how many are complete, and how many are wrong.

The peer is the same recording read with --no-stitch, which has only the dumps, as perf has.
"""

import importlib
import json
import sys
from collections.abc import Iterator
from typing import Any

from common import PERFLET, ROOT, Row, run, workloads

# Levels of a kilobyte, and the other arguments of tests/programs/chains/deep_paths.c.
CHAINS = {
    "40 KB": (40, "right=0"),
    "500 KB": (500, "right=0"),
    "four threads": (100, "right=0 threads=4 total=500"),
    "an untouched array": (3, "right=0 hole=200000"),
    "processes of 20 ms": (100, "left=20000 right=0 processes=100 total=20"),
    "two paths, 500 ms each": (100, "left=500000 right=500000"),
    "two paths, 50 ms each": (100, "left=50000 right=50000"),
    "two paths, 1 ms each": (100, "left=1000 right=1000"),
    "two paths, 50 µs each": (100, "left=50 right=50"),
    "two paths, one seldom": (100, "left=2000 right=40 jitter=1"),
}


def samples(*options: str) -> list[dict[str, Any]]:
    lines = run(PERFLET, "script", "--json", "--no-inline", *options, "data").splitlines()
    return [item for item in map(json.loads, lines) if item["type"] == "sample"]


def share_complete(*options: str) -> float:
    """Of the samples that have a user stack: one in the middle of exec or exit has none."""
    ends = [each["stack_end"] for each in samples(*options) if each["stack_end"] != "no_registers"]
    return ends.count("complete") / len(ends)


def rows() -> Iterator[Row]:
    for name, workload in workloads().items():
        run(PERFLET, "record", "-o", "data", "--", "sh", workload)
        ours = share_complete()
        yield Row(f"complete stacks: {name}", f"{ours:.1%}",
                  f"{share_complete('--no-stitch'):.1%}", target="99%", met=ours >= 0.99)

    sys.path.append(str(ROOT / "tests"))
    paths = importlib.import_module("unwinding.deep_paths")
    program = importlib.import_module("harness").build_program(paths.SOURCE, *paths.FLAGS)
    for name, (levels, settings) in CHAINS.items():
        run(PERFLET, "record", "-o", "data", "--", program, f"levels={levels}", "total=2000",
            *settings.split())
        found = paths.verdicts(samples(), levels)
        wrong, cut = (found[verdict] / found.total() for verdict in (paths.WRONG, paths.CUT))
        yield Row(f"wrong deep stacks: {name}", f"{wrong:.2%}, and {cut:.1%} cut",
                  target="under 0.5%", met=wrong < 0.005)
