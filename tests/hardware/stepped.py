"""Traces with known answers: programs are single-stepped, and libipt encodes their paths.

`python3 -m hardware.stepped OUT REPEATS` writes a long one, for measuring decoders.
"""
import functools
import re
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

from hardware.made_trace import MadeTrace
from harness import build_program, run, script
from interop.perf_tools import perf_reads
from needs import need_x86_64

(PLAIN, NOT_TAKEN, TAKEN, JUMP, CALL, INDIRECT_JUMP, INDIRECT_CALL, RETURN, SYSCALL,
 PTWRITE) = range(10)
KINDS = {TAKEN: "conditional", JUMP: "jump", INDIRECT_JUMP: "jump", CALL: "call",
         INDIRECT_CALL: "call", RETURN: "return"}


def x86_program(source, *flags):
    need_x86_64()
    return build_program(f"hardware/{source}", *flags)


@dataclass(frozen=True)
class Stepped:
    """The path of one run. `file` is what the stepper wrote, and `maps` its copy of the maps."""
    file: Path
    maps: Path

    @functools.cached_property
    def steps(self):
        """The address, kind and value of each instruction."""
        return list(struct.iter_unpack("<QQQ", self.file.read_bytes()))

    @property
    def code(self):
        """The start, end, offset and path of each executable file mapping."""
        found = re.findall(r"(?m)^(\w+)-(\w+) ..x. (\w+) \S+ \S+ +(/.*)$", self.maps.read_text())
        return [(*(int(number, 16) for number in numbers), path) for *numbers, path in found]

    def encode(self, **settings):
        """The packets of each turn on a CPU. encoder.c lists the settings."""
        output = self.file.with_suffix(".turns")
        run(x86_program("encoder.c", "-lipt"), self.file, output,
            *(f"{name}={int(value)}" for name, value in settings.items()))
        content, turns, at = output.read_bytes(), [], 0
        while at < len(content):
            size, = struct.unpack_from("<I", content, at)
            turns.append(content[at + 4:at + 4 + size])
            at += 4 + size
        return turns

    def branches(self, turn=None):
        """The kind, source and target of each branch, where tracing stops after every `turn`."""
        found, enabled = [], False
        following = [address for address, _, _ in self.steps[1:]] + [0]
        for number, ((address, kind, _), target) in enumerate(zip(self.steps, following), 1):
            if not enabled:
                found.append(("trace_begin", 0, address))
            enabled = kind != SYSCALL
            if kind in KINDS:
                found.append((KINDS[kind], address, target))
            if kind == SYSCALL:
                found.append(("syscall", address, 0))
            if enabled and turn and number % turn == 0:
                found.append(("trace_end", target, 0))
                enabled = False
        return found

    def record(self, path, turns, tid=100, **options):
        """A perf.data in which one thread runs the turns on one CPU."""
        trace = MadeTrace(**options).start(tid, "traced", self.code, time=1).switch(2, tid)
        return trace.add(b"".join(turns)).write(path)


def step(folder, *command):
    stepped = Stepped(Path(folder) / "steps", Path(folder) / "maps")
    run(x86_program("stepper.c"), stepped.file, stepped.maps, *command, env={})
    return stepped


def traced_program():
    return x86_program("traced.c", "-Wl,-z,now")


def our_branches(*arguments, tid=None):
    def address(branch, end):
        return int(branch[end]["address"], 16) if end in branch else 0

    return [(branch["kind"], address(branch, "from"), address(branch, "to"))
            for branch in script("--itrace=b", *arguments, kind="branch")
            if tid in (None, branch["tid"])]


def perf_branches(path, tid=None):
    text = perf_reads("script", path, "--itrace=be", "-F", "tid,ip,addr")
    assert "error" not in text
    found = re.findall(r"(?m)^ *(\d+) +(\w+) => +(\w+)$", text)
    return [(int(source, 16), int(target, 16)) for owner, source, target in found
            if tid in (None, int(owner))]


def ends(branches):
    return [(source, target) for _, source, target in branches]


def write_long_trace(path, repeats):
    once = step(path.parent, traced_program())
    once.file.write_bytes(once.file.read_bytes() * repeats)
    once.record(path, once.encode(tsc=1000, turn=1000000, psb=16384))


if __name__ == "__main__":
    write_long_trace(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
