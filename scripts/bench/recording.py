"""What recording costs beside `perf record -z`: bytes, CPU time, memory and start-up."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean

from common import (PERF_RECORD, PERFLET, RUNS, Command, Row, alternate, compare, figure, need,
                    wall_time, workloads)
from recorder_cost import Cost, measure

SAMPLING = ["-e", "cpu-clock:u", "-F", "999", "-o", "data"]
RECORDERS: dict[str, Command] = {
    "perf 32": [*PERF_RECORD, "-z", *SAMPLING, "--call-graph", "dwarf,32768"],
    "own": [PERFLET, "record", *SAMPLING],
}
# Only the sizes of their files count. Those vary little, so these recorders run once.
SIZE_ONLY: dict[str, Command] = {
    "own data 32": [PERFLET, "record", *SAMPLING, "--stack-data", "--call-graph", "dwarf,32768"],
    "perf 8": [*PERF_RECORD, "-z", *SAMPLING, "--call-graph", "dwarf,8192"],
    "own data 8": [PERFLET, "record", *SAMPLING, "--stack-data", "--call-graph", "dwarf,8192"],
}
MEMORY_LIMIT = 4096  # KiB

Costs = dict[str, list[dict[str, Cost]]]  # by workload, run and recorder


def runs_of(workload: Path) -> list[dict[str, Cost]]:
    return [{name: measure([*command, "--", "sh", workload])
             for name, command in (RECORDERS if run else RECORDERS | SIZE_ONLY).items()}
            for run in range(RUNS)]


def sample_bytes(cost: Cost) -> float:
    return cost.file_size / cost.samples


def sample_time(cost: Cost) -> float:
    return cost.cpu_time / cost.samples * 1e6


def table(costs: Costs, title: str, own: str, peer: str, value: Callable[[Cost], float], unit: str,
          least: float, chart: str) -> Iterator[Row]:
    """The geometric mean of the workloads, then each of them."""
    figures = {name: [[value(run[recorder]) for run in runs if own in run]
                      for recorder in (own, peer)]
               for name, runs in costs.items()}
    ours, theirs = ([geometric_mean(run) for run in zip(*side)] for side in zip(*figures.values()))
    yield compare(title, ours, theirs, unit, least, chart)
    for name, (ours, theirs) in figures.items():
        yield compare(f"… {name}", ours, theirs, unit, 1 if peer == "perf 8" else None)


def memory_rows(costs: Costs) -> Iterator[Row]:
    for title, field, chart in (("peak RSS, as the kernel reports it", "peak_rss", ""),
                                ("peak RSS with the rings", "peak_memory", "recorder's memory")):
        ours, theirs = ([max(getattr(runs[run][recorder], field) for runs in costs.values())
                         for run in range(RUNS)] for recorder in ("own", "perf 32"))
        yield compare(title, ours, theirs, "KiB", 5, chart)
    busy = ["--", "sh", "-c", 'timeout "$0" sh -c "while :; do sh $1; done"; true']
    workload = next(iter(workloads().values()))
    short, long = (measure([PERFLET, "record", "-o", "data", *busy, seconds, workload]).peak_memory
                   for seconds in (1, 60))
    yield Row("… at the defaults, after 1 s and 60 s",
              f"{figure([short], 'KiB')}, {figure([long], 'KiB')}", target="4 MiB",
              met=max(short, long) <= MEMORY_LIMIT)


def start_up_row() -> Row:
    ours, theirs = alternate(
        lambda: 1e3 * wall_time(PERFLET, "record", "-o", "data", "--", "true"),
        lambda: 1e3 * wall_time(*PERF_RECORD, "--call-graph", "dwarf,32768", "-F", "999",
                                "-o", "perf.data", "--", "true"), runs=5 * RUNS)
    return compare("`record -- true`", ours, theirs, "ms", 10, "time to start and stop")


def rows() -> Iterator[Row]:
    need("perf")
    costs = {name: runs_of(script) for name, script in workloads().items()}
    yield from table(costs, "bytes a sample at the defaults, beside 32 KB dumps", "own", "perf 32",
                     sample_bytes, "B", 60, "file size")
    yield from table(costs, "bytes a sample, `--stack-data`, 32 KB dumps", "own data 32", "perf 32",
                     sample_bytes, "B", 6, "file size with stack data, 32 KB dumps")
    yield from table(costs, "bytes a sample, `--stack-data`, 8 KB dumps", "own data 8", "perf 8",
                     sample_bytes, "B", 1.5, "file size with stack data, 8 KB dumps")
    yield from table(costs, "recorder's CPU time a sample at the defaults", "own", "perf 32",
                     sample_time, "µs", 10, "recorder's CPU time")
    yield from memory_rows(costs)
    yield start_up_row()
