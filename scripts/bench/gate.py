"""How often `diff --fail-above` fails identical runs, and how often it catches a regression.

planted.c is made 10% slower in two ways: as a whole, through one function, and in its hottest
function alone, which moves that function's share by only some two points.
"""

import itertools
import json
import random
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from common import PERFLET, SHARED, Command, Row, Skip, need, run, words

TRIALS, MOST_FALSE_ALARMS, LEAST_CAUGHT = 50, 2, 48
POINTS = 1
HOTTEST, OTHER = "hash", "look_up"
# A high rate keeps the runs short. The program has no callers worth recording.
FREQUENCY = 50000
SAMPLING: Command = ["-F", FREQUENCY, "--call-graph", "none"]
FEW_SAMPLES, MANY_SAMPLES = 5000, 50000
GROUP = 10
REAL_PROGRAMS, REAL_RUNS, REAL_GROUP = ["sqlite", "python", "xz"], 8, 3

Trial = tuple[Sequence[str], Sequence[str]]


def record_in_turn(count: int, sampling: Command, **commands: Command) -> list[list[str]]:
    """Gives the recordings of each command."""
    for number in range(count):
        for name, command in commands.items():
            run(PERFLET, "record", *sampling, "-o", f"{name}{number}", "--", *command)
    return [[f"{name}{number}" for number in range(count)] for name in commands]


def growths(trial: Trial) -> list[dict[str, Any]]:
    """What made the gate fail."""
    command = [PERFLET, "diff", "--json", "--limit", 1, "--fail-above", POINTS]
    result = subprocess.run(words([*command, *trial[0], "--vs", *trial[1]]), capture_output=True)
    if result.returncode not in (0, 3):
        raise RuntimeError(f"the gate could not compare:\n{result.stderr.decode()}")
    grew: list[dict[str, Any]] = json.loads(result.stdout)["gate"]["grew"]
    assert bool(grew) == (result.returncode == 3)
    return grew


def false_alarms(title: str, trials: Sequence[Trial]) -> Row:
    alarms = [max(row["change"] for row in grew) for grew in map(growths, trials) if grew]
    largest = f", by up to {max(alarms):.1f} points" if alarms else ""
    return Row(f"gate fails identical runs: {title}", f"{len(alarms)} of {len(trials)}{largest}",
               target=f"at most {MOST_FALSE_ALARMS}", met=len(alarms) <= MOST_FALSE_ALARMS)


def catches(title: str, function: str, trials: Sequence[Trial]) -> Row:
    caught = sum(any(row["symbol"] == function for row in growths(trial)) for trial in trials)
    return Row(f"gate catches {title}", f"{caught} of {len(trials)}",
               target=f"at least {LEAST_CAUGHT}", met=caught >= LEAST_CAUGHT)


def pairs(before: Sequence[str], after: Sequence[str]) -> list[Trial]:
    return [([one], [other]) for one, other in zip(before, after)]


def groups(before: Sequence[str], after: Sequence[str]) -> list[Trial]:
    """The trials share recordings, since fresh ones for each would take ten times as long."""
    draw = random.Random(0)
    return [(draw.sample(before, GROUP), draw.sample(after, GROUP)) for _ in range(TRIALS)]


def calibrate() -> tuple[float, float]:
    """Gives the rounds for each sample, and the share of OTHER in percent."""
    rounds = 1000
    [files] = record_in_turn(3, SAMPLING, trial=["./planted", rounds])
    [event] = json.loads(run(PERFLET, "report", "--json", *files))["events"]
    [samples] = (row["self_samples"] for row in event["rows"] if row["symbol"] == OTHER)
    return rounds * len(files) / event["samples"], 100 * samples / event["samples"]


def planted_rows() -> Iterator[Row]:
    run(need("gcc"), "-O2", "-o", "planted", Path(__file__).with_name("planted.c"))
    rounds_per_sample, share = calibrate()
    short, long = (["./planted", round(rounds_per_sample * samples)]
                   for samples in (FEW_SAMPLES, MANY_SAMPLES))
    whole_slower, hottest_slower = "the program 10% slower", "its hottest function 10% slower"

    base, same, whole, hot = record_in_turn(
        TRIALS, SAMPLING, base=short, same=short, whole=[*short, OTHER, 10 * 100 / share],
        hot=[*short, HOTTEST, 10])
    for title, choose in ((f"one run of {FEW_SAMPLES:,} samples a side", pairs),
                          (f"{GROUP} such runs a side", groups)):
        yield false_alarms(title, choose(base, same))
        yield catches(f"{whole_slower}: {title}", OTHER, choose(base, whole))
        row = catches(f"{hottest_slower}: {title}", HOTTEST, choose(base, hot))
        # Counting so few samples varies as much as this change, whatever the method.
        yield Row(row.measure, row.ours) if choose is pairs else row

    title = f"one run of {MANY_SAMPLES:,} samples a side"
    base, hot = record_in_turn(TRIALS, SAMPLING, base=long, hot=[*long, HOTTEST, 10])
    yield false_alarms(title, pairs(base, base[1:] + base[:1]))
    yield catches(f"{hottest_slower}: {title}", HOTTEST, pairs(base, hot))


def real_rows(name: str) -> Iterator[Row]:
    script = SHARED / "workloads" / f"{name}.sh"
    if not script.exists():
        raise Skip(f"there is no {script}")
    [files] = record_in_turn(REAL_RUNS, [], **{name: ["sh", script]})
    samples = statistics.median(json.loads(run(PERFLET, "info", "--json", file))["samples"]
                                for file in files)
    draw = random.Random(0)
    for size, title in ((1, f"one run of {samples:,.0f} samples"), (REAL_GROUP, "three runs")):
        chosen = draw.sample(list(itertools.permutations(files, 2 * size)), TRIALS)
        yield false_alarms(f"{name}, {title} a side",
                           [(runs[:size], runs[size:]) for runs in chosen])


def rows() -> Iterator[Row]:
    yield from planted_rows()
    for name in REAL_PROGRAMS:
        yield from real_rows(name)
