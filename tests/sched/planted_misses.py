"""Runs tests/programs/late_loop.c in a guest, and sets its misses beside what perflet recorded."""
import contextlib
from dataclasses import dataclass
from pathlib import Path

import pytest

from guests.support import boot, cross_program, make_sysroot
from harness import script

MISSES = 20
WORK = 300_000  # of each cycle, in nanoseconds like all times here
LOOP, MIDDLE, HIGH = 40, 30, 90  # the program's priorities


@dataclass(frozen=True)
class Miss:
    """By the loop's own clock."""
    due: int
    woke: int
    locked: int
    done: int

    def longest(self, waits):
        """Of the delays or locks that end in this cycle."""
        own = [wait for wait in waits if self.due < wait["time"] <= self.done]
        assert own, f"nothing explains {self}"
        return max(own, key=lambda wait: wait["duration"])


@dataclass(frozen=True)
class Run:
    recording: Path
    misses: list
    delays: list  # of the loop's thread, as are the locks
    locks: list


def program_files(arch):
    return {"/bin/late_loop": cross_program(arch, "late_loop.c")}


@contextlib.contextmanager
def exact_guest(name):
    """`name` is ARCH/KERNEL. An instruction takes 4 ns, whatever else the host is doing."""
    arch, kernel = name.split("/")
    with boot(arch, kernel=kernel, exact_clock=2) as guest:
        guest.put(program_files(arch))
        yield guest


def shared_exact_guest(*names):
    @pytest.fixture(scope="module", params=names)
    def fixture(request):
        with exact_guest(request.param) as guest:
            yield guest
    return fixture


def is_real_time(guest):
    return guest.machine.kernel == "rt"


def read_run(guest, data, printed):
    """`data` is a recording's content, and `printed` the loop's output."""
    recording = Path("late.data").resolve()
    recording.write_bytes(data)
    root = make_sysroot(Path("root"), program_files(guest.machine.arch))
    entries = [entry for entry in script("--sched", "--sysroot", root, recording, kind=None)
               if entry.get("comm") == "loop"]
    delays, locks = ([entry for entry in entries if entry["type"] == kind]
                     for kind in ("delay", "lock"))
    misses = [Miss(*map(int, line.split())) for line in printed.splitlines()]
    return Run(recording, misses, delays, locks)


def recorded(guest, command, before="", after=""):
    result = guest.run(f"""set -e
        {before}
        perflet record --sched -o late.data -- {command}
        {after}""", get=["late.data"])
    run = read_run(guest, result.files["/out/late.data"], result.stdout)
    assert len(run.misses) == MISSES, "the plant is too weak"
    return run
