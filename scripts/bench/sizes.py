"""The size of each stripped binary."""

from collections.abc import Iterator
from pathlib import Path

from common import PERFLET, ROOT, Row, need, run

DEVICE_LIMIT = 360_000
FULL_LIMIT = 2_000_000


def size_row(measure: str, size: int, limit: int, peer: str = "") -> Row:
    return Row(measure, f"{size:,} bytes", peer, target=f"{limit:,} bytes", met=size <= limit)


def perf_with_libraries() -> str:
    perf = Path(need("perf"))
    libraries = [Path(word) for word in run("ldd", perf).split() if word.startswith("/")]
    return (f"perf: {perf.stat().st_size / 1e6:.1f} MB and "
            f"{sum(path.stat().st_size for path in libraries) / 1e6:.0f} MB of libraries")


def rows() -> Iterator[Row]:
    for arch in sorted(path.parent.name for path in ROOT.glob("arch/*/arch.mk")):
        run("make", "-C", ROOT, f"ARCH={arch}", "HOST_MODE=0")
        binary = ROOT / "build" / f"{arch}-device" / "perflet"
        yield size_row(f"device build, {arch}", binary.stat().st_size, DEVICE_LIMIT)
    run("strip", "-o", "full", PERFLET)
    yield size_row("full build", Path("full").stat().st_size, FULL_LIMIT, perf_with_libraries())
