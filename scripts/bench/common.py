"""What every part of the benchmark shares. A part is a module with `rows() -> Iterator[Row]`.

It runs in an empty folder of its own, and raises Skip if it lacks a peer or an input.
"""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
PERFLET = Path(os.environ.get("PERFLET", ROOT / "build" / "perflet")).resolve()
SHARED = ROOT.parent / "shared"
RUNS = int(os.environ.get("BENCH_RUNS", "3"))

# perf at its best: no BPF side thread, and no copying of binaries into its cache.
PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event", "-N"]

Command = Sequence[object]
Figure = TypeVar("Figure")


class Skip(Exception):
    """The reason why a part cannot run here."""


@dataclass
class Row:
    measure: str
    ours: str
    peer: str = ""
    ratios: Sequence[float] = ()  # one for each run; above 1 means that perflet is better
    target: str = ""
    met: bool | None = None  # None without a target
    chart: str = ""  # its label in the chart, if it belongs there

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)


def compare(measure: str, ours: Sequence[float], theirs: Sequence[float], unit: str,
            least: float | None = None, chart: str = "") -> Row:
    """A row for costs, one of each for every run, where the peer's should be `least` times ours."""
    row = Row(measure, figure(ours, unit), figure(theirs, unit),
              [peer / own for own, peer in zip(ours, theirs)], chart=chart)
    if least:
        row.target, row.met = f"{least:g}×", row.ratio >= least
    return row


def figure(values: Sequence[float], unit: str) -> str:
    value = statistics.median(values)
    return (f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}").rstrip()


def need(program: str) -> str:
    """A program on the PATH, or among those that scripts/setup.sh put in build/tools."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:{ROOT}/build/tools/{program}/bin")
    if not path:
        raise Skip(f"{program} is not installed; scripts/setup.sh installs it")
    return path


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def run(*command: object) -> str:
    result = subprocess.run(words(command), capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(words(command))} failed:\n{result.stderr}")
    return result.stdout


def wall_time(*command: object) -> float:
    """Seconds from start to exit, with the output thrown away."""
    start = time.perf_counter()
    subprocess.run(words(command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def time_and_memory(*command: object) -> tuple[float, float]:
    """Seconds, and the peak in KiB. A child of Python's would start out with Python's peak."""
    seconds = wall_time(need("time"), "-f", "%M", "-o", "peak", *command)
    return seconds, float(Path("peak").read_text())


def alternate(*measures: Callable[[], Figure], runs: int = RUNS) -> list[list[Figure]]:
    """Takes each measure in turn, `runs` times over. Gives the figures of each."""
    return [list(figures) for figures in
            zip(*([measure() for measure in measures] for _ in range(runs)))]


def workloads() -> dict[str, Path]:
    """Shell scripts by name: those of ../shared, where it is there, and our own."""
    folders = [SHARED / "workloads", Path(__file__).parent / "workloads"]
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.sh"))}
