"""The instructions that the recorder executes in user mode for a sample, beside release 0.1.0.

Run by itself, it counts for one device build:

    scripts/bench/instructions.py arm build/arm-device/perflet perl clang
"""

import argparse
import contextlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean

import arm_system
from common import PERFLET, ROOT, Row, Skip, compare, need, run, workloads

sys.path.append(str(ROOT / "scripts"))
from guest_runner import Guest, Machine  # noqa: E402

RELEASE, RELEASE_COMMIT = "0.1.0", "76c18cc"
LEAST_RATIO = 4
LEAST_SAMPLES = 300

# With -F the recorder does not thin its samples. Only user code is sampled: without eBPF, one
# sample in the kernel makes it read all of /proc/kallsyms, which an empty recording would not.
RECORD = ["record", "-q", "-F", "999", "-e", "cpu-clock:u"]

# Each instruction takes 2 ns, as on a small board, and the emulated PMU counts them exactly.
INSTRUCTION_CLOCK = ["-icount", "shift=1,sleep=off"]

# Records a shell script into a file, and gives the instructions that the recorder took.
Counter = Callable[[str, Path], int]


def cut_short(script: str, seconds: int) -> str:
    """A limit on CPU time ends a process at the same point, however slow its recorder is."""
    return f"(ulimit -t {seconds}\n{script}\n) >/dev/null 2>&1; true"


@contextlib.contextmanager
def under_callgrind(recorder: Path) -> Iterator[Counter]:
    """The workload runs at full speed, so the rings must be large enough to hold all of it."""
    def count(script: str, output: Path) -> int:
        # The shell leaves its process id to valgrind, which tells the recorder from its child.
        pid = run("sh", "-c", 'echo $$; exec "$@"', "sh", need("valgrind"), "-q",
                  "--tool=callgrind", "--fair-sched=yes", f"--callgrind-out-file={output}.%p",
                  recorder, *RECORD, "-m", "256M", "-o", output, "--", "sh", "-c",
                  cut_short(script, 3)).strip()
        return int(re.findall(r"^totals: (\d+)", Path(f"{output}.{pid}").read_text(), re.M)[0])

    if os.geteuid() != 0:
        raise Skip("only root may lock rings that hold a whole workload")
    yield count


@contextlib.contextmanager
def in_guest(recorder: Path) -> Iterator[Counter]:
    """QEMU gives its 32-bit machine no PMU, so the 32-bit programs run under a 64-bit kernel."""
    def count(script: str, output: Path) -> int:
        # At a real-time priority the recorder keeps up on the one CPU, with its usual rings.
        result = guest.run(f"chroot /mnt /tmp/count /tmp/perflet {' '.join(RECORD)} -r 2 "
                           "-o /tmp/data -- sh /tmp/workload", get=["/mnt/tmp/data"], timeout=900,
                           put={"/mnt/tmp/workload": cut_short(script, 1)})
        output.write_bytes(result.files["/mnt/tmp/data"])
        return int(result.stdout)

    disk = str(arm_system.disk()).replace(",", ",,")
    machine = Machine("aarch64", memory=1024, modules=["ext4"], qemu=[
        *INSTRUCTION_CLOCK, "-drive", f"file={disk},format=raw,if=none,id=system,readonly=on",
        "-device", "virtio-blk-pci,drive=system"])
    need(machine.facts["qemu"].split()[0])
    with tempfile.TemporaryDirectory() as folder, Guest(machine) as guest:
        counter = Path(folder) / "count"
        run(need("arm-linux-gnueabihf-gcc"), "-O2", "-static", "-o", counter,
            Path(__file__).with_name("own_instructions.c"))
        guest.run("set -e; mount -t ext4 -o ro /dev/vdb /mnt; mount -t tmpfs tmpfs /mnt/tmp\n"
                  "for name in dev proc sys; do mount -o bind /$name /mnt/$name; done\n"
                  "cp count perflet /mnt/tmp",
                  put={"/out/count": counter, "/out/perflet": recorder})
        yield count


COUNTERS = {"x86_64": under_callgrind, "arm": in_guest}


def measure(arch: str, recorder: Path, names: Sequence[str]) -> Iterator[tuple[str, float]]:
    """Each workload's instructions a sample, less those of an empty recording."""
    with tempfile.TemporaryDirectory() as folder, COUNTERS[arch](recorder) as count:
        empty = count("true", Path(folder) / "empty")
        for name in names:
            output = Path(folder) / name
            instructions = count(workloads()[name].read_text(), output) - empty
            facts = json.loads(run(PERFLET, "info", "--json", output))
            if facts["lost"] or facts["throttled"] or facts["samples"] < LEAST_SAMPLES:
                raise RuntimeError(f"{name} on {arch} gave {facts['samples']} samples, lost "
                                   f"{facts['lost']} and was throttled {facts['throttled']} times "
                                   f"under {recorder}")
            yield name, instructions / facts["samples"]


def device_build(tree: Path, arch: str) -> Path:
    run("make", "-s", "-C", tree, f"ARCH={arch}", "HOST_MODE=0")
    return tree / f"build/{arch}-device/perflet"


def release_tree() -> Path:
    """The release's sources, from git's history. Its builds stay there for the next run."""
    tree = ROOT / "build" / f"release-{RELEASE}"
    if not tree.exists():
        try:
            run("git", "-C", ROOT, "archive", "-o", Path("release.tar").resolve(), RELEASE_COMMIT)
        except RuntimeError:
            raise Skip(f"git's history lacks release {RELEASE}, commit {RELEASE_COMMIT}") from None
        run("tar", "-xf", "release.tar", "--one-top-level")
        Path("release").rename(tree)
    return tree


def rows() -> Iterator[Row]:
    names = list(workloads())
    for arch in COUNTERS:
        recorders = [device_build(tree, arch) for tree in (ROOT, release_tree())]
        # A count does not depend on what else the machine does, so both run at once.
        with ThreadPoolExecutor() as pool:
            ours, theirs = pool.map(lambda binary: dict(measure(arch, binary, names)), recorders)
        yield compare(f"instructions a sample, {arch}, beside {RELEASE}",
                      [geometric_mean(ours.values())], [geometric_mean(theirs.values())], "",
                      LEAST_RATIO)
        for name in names:
            yield compare(f"… {name}", [ours[name]], [theirs[name]], "", LEAST_RATIO)


def main() -> None:
    parser = argparse.ArgumentParser(description="Counts a recorder's instructions a sample.")
    parser.add_argument("arch", choices=COUNTERS)
    parser.add_argument("recorder", type=Path)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(workloads()))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(workloads()):
        parser.error(f"there is no workload {min(unknown)}")
    for name, figure in measure(arguments.arch, arguments.recorder.resolve(),
                                arguments.names or list(workloads())):
        print(f"{name:8} {figure:9,.0f}", flush=True)


if __name__ == "__main__":
    main()
