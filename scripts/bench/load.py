"""What the recorder costs a slow machine, and whether shedding samples bends a profile."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import PERFLET, ROOT, Row, need, run, words

sys.path.append(str(ROOT / "scripts"))
from guest_runner import Guest, Machine  # noqa: E402

MOST_SLOWDOWN = 0.15
MOST_POINTS = 5
# An instruction takes 8 ns, as on a small core that waits for memory.
INSTRUCTION_CLOCK = ["-icount", "shift=3,sleep=off"]
SHAPES = {"two long phases": "alternate 2000 1", "phases of 10 ms": "alternate 10 200",
          "two threads": "threads 2000 1", "two processes": "processes 2000 1",
          "threads of 5 ms": "brief 5 400"}


def slowdown_rows() -> Iterator[Row]:
    machine = Machine("arm", qemu=INSTRUCTION_CLOCK)
    need(machine.facts["qemu"].split()[0])
    run("make", "-s", "-C", ROOT, "ARCH=arm", "HOST_MODE=0")
    run(ROOT / "build/work/arm-device/vendor/musl/bin/musl-gcc", "-O2", "-o", "work",
        Path(__file__).with_name("fixed_work.c"))
    with Guest(machine) as guest:
        guest.put({"/bin/perflet": ROOT / "build/arm-device/perflet", "/bin/work": Path("work")})
        alone, recorded = (float(guest.run(f"{recorder} work").stdout.split()[0])
                           for recorder in ("", "perflet record -a --"))
        facts = json.loads(guest.run("perflet info --json").stdout)
    slowdown = recorded / alone - 1
    yield Row("slowdown of a busy one-CPU arm guest under `record -a`", f"{slowdown:.1%}",
              target=f"at most {MOST_SLOWDOWN:.0%}", met=slowdown <= MOST_SLOWDOWN)
    yield Row("… the recorder's own CPU time", f"{facts['recorder_cpu'] / facts['duration']:.1%}")


def record_slowly(shape: str, bytes_a_second: float) -> None:
    command = [PERFLET, "record", "-F", 999, "--stack-data", "-o", "-", "./halves", *shape.split()]
    with subprocess.Popen(words(command), stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as recorder, open("data", "wb") as file:
        assert recorder.stdout
        while piece := os.read(recorder.stdout.fileno(), 16384):
            file.write(piece)
            time.sleep(len(piece) / bytes_a_second)


def costly_share() -> float:
    weights: Counter[str] = Counter()
    for item in map(json.loads, run(PERFLET, "script", "--json", "data").splitlines()):
        for frame in item.get("stack", []):
            weights[frame.get("symbol")] += item["period"]
    return 100 * weights["costly"] / (weights["costly"] + weights["cheap"])


def halves_rows() -> Iterator[Row]:
    run(need("gcc"), "-O2", "-pthread", "-o", "halves", ROOT / "tests/programs/halves.c")
    for title, shape in SHAPES.items():
        record_slowly(shape, 300_000)
        share, facts = costly_share(), json.loads(run(PERFLET, "info", "--json", "data"))
        lost = facts["lost"] / (facts["lost"] + facts["samples"])
        yield Row(f"a 50/50 program behind a slow reader, {title}",
                  f"{share:.0f}/{100 - share:.0f}, with {lost:.0%} lost",
                  target=f"within {MOST_POINTS} points", met=abs(share - 50) <= MOST_POINTS)


def rows() -> Iterator[Row]:
    yield from halves_rows()
    yield from slowdown_rows()
