"""Decoding Intel PT, beside `perf script --itrace=b` on the same trace."""

import platform
from collections.abc import Iterator

from common import PERFLET, ROOT, Row, Skip, alternate, compare, need, run, wall_time

REPEATS = 100  # of a stepped path of about 14,000 branches
TEST_PYTHON = "/usr/bin/python3"  # Debian's, which has pytest


def rows() -> Iterator[Row]:
    need("perf")
    if platform.machine() != "x86_64":
        raise Skip("the trace is made by stepping an x86 program")
    run("env", f"PYTHONPATH={ROOT}/tests:{ROOT}/scripts", TEST_PYTHON, "-m", "hardware.stepped",
        "made.data", REPEATS)
    run(PERFLET, "export", "--format", "perf", "-o", "perf.data", "made.data")
    commands = [[program, "script", "--itrace=b", "-i", "perf.data"]
                for program in (PERFLET, "perf")]
    counts = [int(run("sh", "-c", '"$@" | wc -l', "sh", *command)) for command in commands]
    if counts[0] != counts[1]:
        raise RuntimeError(f"perflet finds {counts[0]} branches, and perf {counts[1]}")
    ours, theirs = alternate(lambda: wall_time(*commands[0]), lambda: wall_time(*commands[1]))
    yield compare(f"Intel PT: printing {counts[0]:,} branches", ours, theirs, "s", least=2,
                  chart="Intel PT decoding")
