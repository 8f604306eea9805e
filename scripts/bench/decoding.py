"""The time that a host takes to decode a perf.data file of a few thousand samples,
beside perf and samply.
"""

import shlex
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from common import (PERF_RECORD, PERFLET, Command, Row, Skip, alternate, compare, need, run,
                    wall_time, workloads)

SLOW_FOR_PERF = ("cxx", "clang", "gdb")  # it takes minutes to look for their inlines


def record(name: str, workload: Path, rate: int) -> Path:
    recording = Path(f"{name}.data")
    run(*PERF_RECORD, "-e", "cpu-clock:u", "-F", rate, "--call-graph", "dwarf,32768", "-m", "4M",
        "-o", recording, "--", "sh", workload)
    return recording


def race(ours: Command, theirs: Command) -> list[list[float]]:
    return alternate(lambda: 1000 * wall_time(*ours), lambda: 1000 * wall_time(*theirs))


def mean_row(measure: str, races: list[list[list[float]]], least: float | None,
             chart: str = "") -> Row:
    """The geometric mean over the workloads, for each run."""
    ours, theirs = ([statistics.geometric_mean(times) for times in zip(*side)]
                    for side in zip(*races))
    return compare(measure, ours, theirs, "ms", least, chart)


def contests(recording: Path) -> Iterator[tuple[str, float, str, Command, Command]]:
    """Each is a measure, its target, its label in the chart, and the two commands."""
    export = [PERFLET, "export", recording, "--format"]
    script = ["perf", "script", "--no-inline", "-i", recording]
    yield ("perf.data to folded stacks, neither with inlines", 10, "folded stacks",
           [*export, "folded", "--no-inline"], script)
    yield "perf.data to folded stacks, perflet with inlines", 10, "", [*export, "folded"], script
    try:
        yield ("perf.data to a Firefox profile, beside samply", 1, "Firefox profile",
               [*export, "firefox", "-o", "ours.json"],
               [need("samply"), "import", "--save-only", "-o", "theirs.json", recording])
    except Skip as reason:
        print(f"bench: no Firefox row: {reason}", file=sys.stderr)


def script_race(recording: Path) -> list[list[float]]:
    return race([PERFLET, "script", recording], ["perf", "script", "--inline", "-i", recording])


def debug_information_row() -> Row:
    """The workloads are stripped, so perf has few inlines to find. perflet itself has many."""
    workload = Path("decode.sh")
    decode = shlex.join(map(str, (PERFLET, "script", "whole.data")))
    workload.write_text(f"for i in $(seq 75); do {decode}; done >/dev/null\n")  # a few seconds
    ours, theirs = script_race(record("debug", workload, 999))
    return compare("script with lines and inlines, a program with DWARF", ours, theirs, "ms", 20,
                   "script")


def rows() -> Iterator[Row]:
    need("perf")
    races: dict[tuple[str, float, str], list[list[list[float]]]] = {}
    for name, workload in workloads().items():
        recording = record("whole", workload, 999)
        for measure, least, chart, ours, theirs in contests(recording):
            races.setdefault((measure, least, chart), []).append(race(ours, theirs))
        if name not in SLOW_FOR_PERF:
            races.setdefault(("script with lines and inlines, stripped programs", 30, ""),
                             []).append(script_race(recording))
    for (measure, least, chart), results in races.items():
        yield mean_row(measure, results, least, chart)
    yield debug_information_row()
