"""What ten times as much of one thing costs each command that reads a recording."""

import os
import random
import statistics
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from common import PERFLET, Row, alternate, run, time_and_memory

COMMANDS = [["info"], ["report"], ["script"],
            *(["export", "-o", "-", "--format", name]
              for name in ("folded", "svg", "firefox", "pprof", "perfetto", "perf"))]
KEEPS_SAMPLES = "firefox"  # its format is columns, so every sample waits for the last

MMAP, COMM, EXIT, FORK, SAMPLE, ATTRIBUTE, ROUND, FEATURE = 1, 3, 4, 7, 9, 64, 68, 80
IP_TID_TIME_CHAIN_CPU, SAMPLE_ID_ALL, CONTEXT_USER, ARCH_FEATURE = 0xa7, 1 << 18, 2**64 - 512, 6
PID, BASE, FUNCTION_SIZE, PAGE = 100, 1 << 32, 16, 4096
NOP, RETURN = 0x90, 0xc3


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text: bytes) -> bytes:
    return text + bytes(8 - len(text) % 8)


class Stream:
    """A made-up perf.data, in the layout of a pipe, of programs that run `functions` functions."""

    def __init__(self, functions: int = 100) -> None:
        self.parts = [b"PERFILE2", words(16)]
        self.time = 10**9
        self.library = Path(f"lib{functions}.so").resolve()
        Path("lib.s").write_text('.text\n.ascii "code starts here"\n' + "".join(
            f".type function{i},%function\nfunction{i}: .cfi_startproc\n"
            f".fill {FUNCTION_SIZE - 1},1,{NOP}\n.byte {RETURN}\n"
            f".cfi_endproc\n.size function{i},{FUNCTION_SIZE}\n" for i in range(functions)))
        run("gcc", "-shared", "-nostdlib", "lib.s", "-o", self.library)
        image = self.library.read_bytes()
        self.first, self.size = image.index(b"code starts here") + 16, -len(image) // PAGE * -PAGE
        self.put(ATTRIBUTE, struct.pack("<II", 1, 64)
                 + words(0, 10**6, IP_TID_TIME_CHAIN_CPU, 0, SAMPLE_ID_ALL, 0, 0))
        self.put(FEATURE, words(ARCH_FEATURE) + struct.pack("<I12s", 12, b"x86_64"))
        self.put(COMM, struct.pack("<II", PID, PID) + padded(b"app") + self.origin(PID, PID))
        self.map(0)

    def put(self, kind: int, body: bytes) -> None:
        self.parts.append(struct.pack("<IHH", kind, 2, 8 + len(body)) + body)
        if len(self.parts) % 100 == 0:
            self.put(ROUND, b"")

    def origin(self, pid: int, tid: int) -> bytes:
        self.time += 10**5
        return struct.pack("<II", pid, tid) + words(self.time, 0)

    def map(self, place: int, path: Path | None = None, pid: int = PID) -> None:
        self.put(MMAP, struct.pack("<II", pid, pid) + words(BASE + place * self.size, self.size, 0)
                 + padded(bytes(path or self.library)) + self.origin(pid, pid))

    def task(self, kind: int, pid: int, tid: int) -> None:
        self.put(kind, struct.pack("<4IQ", pid, PID, tid, PID, self.time) + self.origin(pid, tid))

    def sample(self, calls: Iterable[int], place: int = 0, pid: int = PID, tid: int = PID) -> None:
        chain = [BASE + place * self.size + self.first + FUNCTION_SIZE * call + 4 for call in calls]
        self.put(SAMPLE, words(chain[0]) + self.origin(pid, tid)
                 + words(len(chain) + 1, CONTEXT_USER, *chain))

    def convert(self, name: str) -> str:
        Path("made.data").write_bytes(b"".join(self.parts))
        run(PERFLET, "export", "--format", "perflet", "-o", name, "made.data")
        return name


def samples(count: int) -> Stream:
    stream = Stream()
    for number in range(count):
        stream.sample([number % 97, number % 3, 0])
    return stream


def stacks(count: int) -> Stream:
    stream, chance = Stream(), random.Random(1)
    for _ in range(count):
        stream.sample(chance.choices(range(100), k=16))
    return stream


def mappings(count: int) -> Stream:
    """From the highest address down, as the kernel hands them out."""
    stream = Stream()
    for place in range(count, 0, -1):
        stream.map(place)
        stream.sample([1, 0], place)
    return stream


def processes(count: int) -> Stream:
    """Each inherits 1,000 mappings and adds one."""
    stream = mappings(1000)
    for pid in range(PID + 1, PID + 1 + count):
        stream.task(FORK, pid, pid)
        stream.map(2000 + pid % 100, pid=pid)
        stream.sample([1, 0], pid % 1000, pid, pid)
        stream.task(EXIT, pid, pid)
    return stream


def threads(count: int) -> Stream:
    """All are alive at once."""
    stream = Stream()
    for tid in range(PID + 1, PID + 1 + count):
        stream.task(FORK, PID, tid)
        stream.sample([tid % 97, 0], tid=tid)
    return stream


def modules(count: int) -> Stream:
    stream = Stream()
    folder = Path(f"modules{count}").resolve()
    folder.mkdir()
    for place in range(1, count + 1):
        os.link(stream.library, folder / f"lib{place}.so")
        stream.map(place, folder / f"lib{place}.so")
        stream.sample([1, 0], place)
    return stream


def names(count: int) -> Stream:
    stream = Stream(count)
    for function in range(count):
        stream.sample([function, 0])
    return stream


AXES: list[tuple[str, Callable[[int], Stream], int]] = [
    ("samples", samples, 100_000), ("distinct stacks", stacks, 20_000),
    ("mappings", mappings, 6_000), ("processes", processes, 2_000), ("threads", threads, 10_000),
    ("modules", modules, 500), ("names", names, 20_000)]


def costs(command: list[str], files: list[str]) -> list[tuple[float, float]]:
    """The median seconds and KiB for each file."""
    runs = alternate(*(partial(time_and_memory, PERFLET, *command, file) for file in files))
    return [(statistics.median(time for time, _ in figures),
             statistics.median(memory for _, memory in figures)) for figures in runs]


def worst_row(measure: str, pairs: dict[str, tuple[float, float]], unit: str, most: float) -> Row:
    name, (few, many) = max(pairs.items(), key=lambda item: item[1][1] / item[1][0])
    return Row(measure, f"{many / few:.2f}×: `{name}`, {many:,.0f} {unit}",
               target=f"at most {most:g}×", met=many / few <= most)


def rows() -> Iterator[Row]:
    for axis, make, count in AXES:
        files = [make(count * factor).convert(f"{factor}.data") for factor in (1, 10)]
        times, peaks = {}, {}
        for command in COMMANDS:
            few, many = costs(command, files)
            times[command[-1]] = 1000 * few[0], 1000 * many[0]
            peaks[command[-1]] = few[1] / 1024, many[1] / 1024
        measure = f"{count:,} {axis}, ten times"
        yield worst_row(f"{measure}: time", times, "ms", 11)
        if make is samples:
            yield worst_row("… memory, where the format keeps them",
                            {KEEPS_SAMPLES: peaks.pop(KEEPS_SAMPLES)}, "MiB", 11)
        yield worst_row("… memory", peaks, "MiB", 1.2 if make is samples else 11)
