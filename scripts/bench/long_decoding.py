"""The time from 50,000 samples or more to folded stacks, beside `perf script` on the same."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from common import PERFLET, Row, need, run, workloads
from decoding import mean_row, race, record

LEAST_SAMPLES, RATE = 50_000, 4999


def count_samples(recording: Path) -> int:
    return int(json.loads(run(PERFLET, "info", "--json", recording))["samples"])


def record_by_perf(workload: Path) -> Path:
    return record("long", workload, RATE)


def record_by_perflet(workload: Path, *options: str) -> Path:
    run(PERFLET, "record", "-q", "-e", "cpu-clock:u", "-F", RATE, "--max-cpu", 100, *options,
        "-o", "own.data", "--", "sh", workload)
    return Path("own.data")


KINDS: list[tuple[str, float, str, Callable[[Path], Path]]] = [
    ("perf.data", 25, "", record_by_perf),
    ("a default recording", 25, "folded stacks, 50,000 samples", record_by_perflet),
    ("one with `--stack-data`", 8, "", lambda script: record_by_perflet(script, "--stack-data"))]


def record_enough(make: Callable[[Path], Path], workload: Path, turns: int,
                  least: int = LEAST_SAMPLES) -> tuple[Path, int]:
    """Repeats the workload `turns` times, or more if need be. Also gives how often."""
    while True:
        Path("turns.sh").write_text(f"for i in $(seq {turns}); do sh '{workload}'; done\n")
        recording = make(Path("turns.sh"))
        count = count_samples(recording)
        if count >= least:
            return recording, turns
        turns = int(turns * 1.05 * least / count) + 1


def rows() -> Iterator[Row]:
    need("perf")
    races: dict[str, list[list[list[float]]]] = {kind: [] for kind, *_ in KINDS}
    scripts = workloads()
    for workload in scripts.values():
        turns = 1
        for kind, _, _, make in KINDS:
            recording, turns = record_enough(make, workload, turns)
            if make is not record_by_perf:
                run(PERFLET, "export", "--format", "perf", "-o", "long.data", recording)
            races[kind].append(
                race([PERFLET, "export", "--format", "folded", "--no-inline", recording],
                     ["perf", "script", "--no-inline", "-i", "long.data"]))
            Path("long.data").unlink()
    for kind, least, chart, _ in KINDS:
        yield mean_row(f"50,000 samples to folded stacks: {kind}", races[kind], least, chart)
        for name, result in zip(scripts, races[kind]):
            yield mean_row(f"… {name}", [result], None)
