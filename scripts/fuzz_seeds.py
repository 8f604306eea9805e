"""Well-formed inputs for each fuzz target to start from. They are made afresh, never committed."""

import os
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FUZZER = ROOT / "build" / "fuzzer"

TEXTS = {
    "sdt_operands": [
        "-4@%edi 8@16(%rbx) 4@$-5 8@counter(%rip) 2@-4(%rbp,%rax,8) 1@%ah 8f@%xmm0",
        "8@x0 -4@[sp, 12] 4@w3 8@[x1, x2, lsl 3] 4@7", "4@r0 -4@[fp, #-8] 4@#3", "8@a0 -4@-20(s0)"],
    "event_syntax": [
        "cycles:ppu,cpu-clock,{cs,faults}:S,r1a8:k,L1-dcache-load-misses", "mem:0x1000/8:rw",
        "unit/ticks,event=0x1ff/k",
        "software/config=1,period=1000,name='a b',call-graph=dwarf,stack-size=8192/u",
        "sched:sched_*,sched:sched_switch/period=2/", "uprobe:/bin/sh:main+4%return",
        "kprobe:schedule+2", "sdt:/bin/sh:a:b,probe:a:b,sdt:c"],
    "fetch_syntax": [
        "a=+8(+16(%di)):u32", "b=-4($arg2):string", "c=@/bin/sh:environ:bytes[16]",
        "d=$retval:s8", "e=+0x10(@0x4000):x64", "f=%x0"],
    "address_filter": [
        "filter main @ ../making/program, start 0x10 / 32, stop first, tracestop first / last",
        "filter * @ /bin/sh"],
    "kept_files": ["7|samples 1\nlost 0\n|cs\ttype=1 config=0x3\n|stopped|instances/perflet-a|b"],
    "command_line": [
        'ro perflet.init=/sbin/init perflet.duration=1.5s "perflet.output=/a b" perflet.memory=4MiB'
        ' perflet.events="a,b" perflet.freq=99 perflet.off -- perflet.x',
        "perflet.call-graph=dwarf,8k perflet.mmap-pages=8,1M perflet.event=a perflet.filter=b"
        " perflet.fetch=c perflet.keep=d perflet.output=e perflet.realtime=1 perflet.max-size=1g"],
    "proc_text": [
        "12 (a) b) S 1 12 12 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 3 0 100 1 2 3", "0-3,6",
        "55d0c0de1000-55d0c0de2000 r-xp 00001000 fd:01 1234   /usr/bin/a\\012b (deleted)",
        "ffffffff81000000 T _text\nffffffff81000100 t next\nffffffffc0000000 t init\t[module]\n",
        "7f0000001000 40 JS:*function file.js:1"],
    "symbol_name": ["_D4work__T4sortTiZQiFAiZv", "camlM__$3e$3d_12", "_ZN1a1bIiEEvT_@plt"],
}
TARGETS = ["container", "codec", "records", "perf_data", "kept_ring", "elf", "embedded",
           "code", "jit_dump", "probe_cache", *TEXTS]
STAND_INS = {
    "tracefs/events/sched/sched_switch/id": "1\n",
    "tracefs/events/sched/sched_switch/format": 'name: sched_switch\nID: 1\nprint fmt: ""\n',
    "sys/bus/event_source/devices/unit/type": "9\n",
    "sys/bus/event_source/devices/unit/nr_addr_filters": "8\n",
    "sys/bus/event_source/devices/unit/format/event": "config:0-7,32-35\n",
    "sys/bus/event_source/devices/unit/events/ticks": "event=0x3c\n",
    "proc/kallsyms": "1000 T first\n1100 t last\n1200 T end\n",
    "run/a/id": "",
}

PROGRAM = """#include <sys/sdt.h>
#include <time.h>
int counter;
__attribute__((section(".gopclntab"))) struct { long header[9]; int functions[5]; char names[5]; }
go = { { 0x08000000fffffff1, 1, 0, 0, 92, 0, 0, 0, 72 }, { 0, 12, 16, 0, 0 }, "main" };
int main(int count, char **words)
{ while (clock() < 8000) DTRACE_PROBE3(seed, tick, count, words[0], counter);
  return count > 1 ? *words[count] : 0; } /* with an argument, it crashes */
"""


def prepare_folder(work: Path) -> dict[str, str]:
    """Gives a target stand-ins for the kernel's files, and returns its environment."""
    for name, text in STAND_INS.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text)
    for control in work / "tracefs/uprobe_events", work / "tracefs/kprobe_events":
        control.unlink(missing_ok=True)
        control.symlink_to(os.devnull)
    return os.environ | {"PERFLET_CACHE_DIR": str(work / "cache"), "HOME": str(work),
                         "PERFLET_RUN_DIR": str(work / "run"), "TMPDIR": str(work)}


def late_perf_data() -> bytes:
    """A pipe with a deferred call chain, and a sample of `perf record --off-cpu`."""
    def record(kind: int, *words: int, rest: bytes = b"") -> bytes:
        return struct.pack(f"<IHH{len(words)}Q", kind, 2, 8 + 8 * len(words) + len(rest),
                           *words) + rest

    thread, user, deferred = 7 << 32 | 7, 2**64 - 512, 2**64 - 640
    return b"".join([
        b"PERFILE2", struct.pack("<Q", 16),
        record(64, 64 << 32 | 1, 0, 1, 0x10027, 0, 3 << 38 | 1 << 18, 0, 0, 1),
        record(64, 64 << 32 | 1, 10, 1, 0x10407, 0, 1 << 18, 0, 0, 2),
        record(78, 2, 2, rest=b"offcpu-time".ljust(16, b"\0")),
        record(9, 1, 4096, thread, 1, 2, deferred, 5), record(68),
        record(22, 5, 1, 4096, thread, 2, 1),
        record(9, 2, 0, 0, 3, rest=struct.pack("<I6QI", 52, thread, 9, 2, user, 4096, 0, 0))])


def make_seeds(folder: Path) -> None:
    work = folder / "making"
    environment = prepare_folder(work)

    def run(*command: object, given: bytes = b"") -> bytes:
        return subprocess.run([str(word) for word in command], cwd=work, env=environment,
                              input=given, capture_output=True, check=True).stdout

    run("gcc", "-O1", "-xc", "-Wl,-z,noseparate-code", "-o", "program", "-", given=PROGRAM.encode())
    run(FUZZER, "probe", "scan", "./program")
    run(FUZZER, "probe", "add", "./program", "seed:start=main%return value=$retval:s32")
    sampling = ["-e", "cpu-clock:u", "--call-graph", "dwarf,512"]
    run(FUZZER, "keep", "start", "ring", "--foreground", "--size", "32K", *sampling, "./program")
    run(FUZZER, "keep", "start", "crash", "--foreground", "--sampler", "ptrace", "--trigger",
        "crash", "--call-graph", "dwarf,512", "--", "sh", "-c", "./program crash; :")
    paths = [path for path in (ROOT.parent / "shared" / "recordings").glob("*.data")
             if path.stat().st_size < 1 << 18]
    for index, options in enumerate(["", "--stack-data --fetch a=+0(%sp)", "--user-regs"]):
        paths.append(work / f"{index}.data")
        run(FUZZER, "record", *sampling, *options.split(), "-o", paths[-1], "--", "./program")

    def export(kind: str) -> list[bytes]:
        return [run(FUZZER, "export", "--format", kind, path) for path in paths[-3:]]

    for maker in "made_relatives.py", "made_in_order.py":
        run(sys.executable, ROOT / "tests" / "interop" / maker)
    run("clang", "--target=mips-linux-gnu", "-O1", "-g", "-gz", "-fPIC", "-shared", "-nostdlib",
        "-fuse-ld=lld", "-Wl,-e,exported", "-o", "big-endian",
        ROOT / "tests" / "programs" / "symbols" / "freestanding.c")
    programs = [(work / name).read_bytes() for name in ("program", "big-endian")]
    recordings = export("perflet")
    seeds = {name: [text.encode() for text in texts] for name, texts in TEXTS.items()} | {
        "container": [*recordings, run("gzip", given=recordings[0]),
                      run(FUZZER, "record", *sampling, "--armor", "-o", "-", "--", "./program")],
        "codec": [struct.pack("<IHH3I", 0, 16, 1, 512, 64, 1) + bytes(range(256))],
        "records": [run(FUZZER, "print-records", path)
                    for path in [*paths, work / "simpleperf.data", work / "big-pipe-perf.data",
                                 work / "run/crash/crash.1.data"]],
        "perf_data": [*export("perf"), *(path.read_bytes() for path in paths[:-3]),
                      *(path.read_bytes() for path in work.glob("*perf*.data")), late_perf_data()],
        "kept_ring": [path.read_bytes() for path in work.glob("run/ring/ring")],
        "elf": programs,
        "embedded": [*programs, b"\1\2inner\0a.c\0\7outer\0\0\0"],
        "code": [(work / "program").read_bytes()[4096:8192],
                 struct.pack("<IHI6B", 20, 4, 6, 1, 1, 1, 251, 14, 1) + b"\0\2\2\7\40\0\1\1"],
        "jit_dump": [struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, 7, 1, 0)
                     + struct.pack("<2IQ2I4Q5s3s", 0, 64, 2, 7, 7, 4096, 4096, 3, 1, b"name", b"a")
                     + struct.pack("<2IQ2I5Q", 1, 64, 3, 7, 7, 8192, 4096, 8192, 3, 1)],
        "probe_cache": [path.read_bytes() for path in work.glob("cache/*.probes")],
    }
    for name, contents in seeds.items():
        assert contents, name
        (folder / name / "seeds").mkdir(parents=True, exist_ok=True)
        for index, content in enumerate(contents):
            (folder / name / "seeds" / str(index)).write_bytes(content)
