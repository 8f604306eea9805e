"""Samples lost with every CPU busy, and with storage that stalls."""

import fcntl
import json
import os
import subprocess
import time
from collections.abc import Iterator

from common import PERF_RECORD, PERFLET, RUNS, Command, Row, need, run, words, workloads
from recorder_cost import measure

SECONDS = 7
OWN: Command = [PERFLET, "record"]
WITH_STACK_DATA: Command = [*OWN, "--stack-data"]
PERF: Command = [*PERF_RECORD, "-z", "--call-graph", "dwarf,32768"]


def busy() -> Command:
    """Two workloads for each CPU, over and over."""
    scripts = list(workloads().values()) * len(os.sched_getaffinity(0))
    loop = f"""for work; do timeout {SECONDS} sh -c 'while :; do sh "$0"; done' "$work" & done"""
    return ["--", "sh", "-c", f"{loop}; wait", "sh", *scripts[:2 * len(os.sched_getaffinity(0))]]


def under_load(recorder: Command, frequency: int) -> tuple[int, int]:
    cost = measure([*recorder, "-F", frequency, "-o", "data", *busy()])
    return cost.samples, cost.lost


def with_stalls(recorder: Command, frequency: int) -> tuple[int, int]:
    """The output is a pipe of one page, which is not read for one second in every three."""
    command = words([*recorder, "-F", frequency, "-o", "-", *busy()])
    source, sink = os.pipe()
    fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, 4096)  # only an empty pipe is sure to shrink
    with subprocess.Popen(command, stdout=sink, stderr=subprocess.DEVNULL), \
            open(source, "rb", buffering=0) as pipe, open("data", "wb") as file:
        os.close(sink)
        stall = time.monotonic() + 2
        while piece := pipe.read(1 << 16):
            file.write(piece)
            if time.monotonic() > stall:
                time.sleep(1)
                stall = time.monotonic() + 2
    facts = json.loads(run(PERFLET, "info", "--json", "data"))
    return facts["samples"], facts["lost"]


def rows() -> Iterator[Row]:
    need("perf")
    for title, attempt, command, frequency, limit in [
            ("samples lost at 999 Hz, every CPU busy", under_load, OWN, 999, 0),
            ("samples lost at 4,999 Hz, every CPU busy", under_load, OWN, 4999, 0.01),
            ("samples lost when storage stalls 1 s in 3", with_stalls, OWN, 999, 0),
            ("… with `--stack-data`", with_stalls, WITH_STACK_DATA, 999, 0)]:
        runs = [[attempt(recorder, frequency) for recorder in (command, PERF)] for _ in range(RUNS)]
        ours, theirs = ([sum(column) for column in zip(*side)] for side in zip(*runs))
        own, peer = (f"{lost:,} of {kept + lost:,}" for kept, lost in (ours, theirs))
        yield Row(title, own, peer, target=f"under {limit:.0%}" if limit else "none",
                  met=ours[1] <= limit * sum(ours))
