"""The size of each stripped binary, and the least memory that the smallest records in."""

import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from common import PERFLET, ROOT, Row, Skip, need, run, words, workloads
from recorder_cost import measure

DEVICE_LIMIT = 360_000
MIPS_DEVICE_LIMIT = 480_000
FULL_LIMIT = 8_000_000
MEMORY_LIMIT = 1536  # KiB


def size_row(title: str, size: int, limit: int, peer: str = "") -> Row:
    return Row(title, f"{size:,} bytes", peer, target=f"{limit:,} bytes", met=size <= limit)


def perf_with_libraries() -> str:
    perf = Path(need("perf"))
    libraries = [Path(word) for word in run("ldd", perf).split() if word.startswith("/")]
    return (f"perf: {perf.stat().st_size / 1e6:.1f} MB and "
            f"{sum(path.stat().st_size for path in libraries) / 1e6:.0f} MB of libraries")


def record_within(kibibytes: int) -> list[str]:
    return words(["./minimal", "record", "-o", "data", "--memory", f"{kibibytes}K",
                  "--call-graph", "dwarf,16384", "--"])


def keeps_whole_dumps(kibibytes: int) -> bool:
    result = subprocess.run([*record_within(kibibytes), "true"], capture_output=True, text=True)
    return result.returncode == 0 and "dumping" not in result.stderr


def memory_rows() -> Iterator[Row]:
    if os.cpu_count() != 2:
        raise Skip("the least memory is that of a machine with two CPUs")
    run("make", "-C", ROOT, f"ARCH={platform.machine()}", "HOST_MODE=0", "FEATURES=none")
    shutil.copy(ROOT / "build" / f"{platform.machine()}-minimal" / "perflet", "minimal")
    least = next(size for size in range(512, 8192, 16) if keeps_whole_dumps(size))
    costs = [measure([*record_within(least), "sh", path]) for path in workloads().values()]
    peak = max(cost.peak_memory for cost in costs)
    samples, lost = sum(cost.samples for cost in costs), sum(cost.lost for cost in costs)
    yield Row("least `--memory` for two CPUs and 16 KB dumps, minimal build", f"{least:,} KiB",
              target=f"{MEMORY_LIMIT:,} KiB", met=least <= MEMORY_LIMIT)
    yield Row("… its peak RSS with the rings", f"{peak:,} KiB", target=f"{least:,} KiB",
              met=0 < peak <= least)
    yield Row("… its samples lost", f"{lost:,} of {samples + lost:,}", target="under 0.1%",
              met=1000 * lost < samples)


def rows() -> Iterator[Row]:
    for arch in sorted(path.parent.name for path in ROOT.glob("arch/*/arch.mk")):
        run("make", "-C", ROOT, f"ARCH={arch}", "HOST_MODE=0")
        binary = ROOT / "build" / f"{arch}-device" / "perflet"
        yield size_row(f"device build, {arch}", binary.stat().st_size,
                       MIPS_DEVICE_LIMIT if "mips" in arch else DEVICE_LIMIT)
    run("strip", "-o", "full", PERFLET)
    yield size_row("full build", Path("full").stat().st_size, FULL_LIMIT, perf_with_libraries())
    yield from memory_rows()
