"""Names, mappings and files take a bounded share of a ring and of its writes, however many."""
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import info, perflet, script
from keeping.kept import counter
from keeping.kept import no_keeper_outlives_the_test  # noqa: F401
from recording.varied import in_jit, jit_names, spinning, varied, varied_program

BURDENS = {
    "nothing": ("", []),
    "50,000 JIT names": ("names=50000", []),
    "20,000 mappings": ("mappings=20000", []),
    "2,000 threads": ("idle=2000", []),
    "embedded files": ("", ["--embed"]),
    "all of them": ("names=50000 mappings=20000 idle=2000", ["--embed"]),
}
RING = 1 << 20
NOISE_BYTES = 4096  # of each sample, with noise=1024: they do not compress


@pytest.fixture(autouse=True)
def ring_in_memory(scratch_folder, monkeypatch):
    """The thread that follows a JIT's map also syncs the ring, which a busy disk would delay."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        monkeypatch.setenv("PERFLET_RUN_DIR", folder)
        yield
        perflet("keep", "stop", "app", status=None)


def totals():
    info("keep:app")  # a read brings the counters up to date
    return counter("app", "samples"), counter("app", "bytes")


def check_window(name):
    samples = script("--strict", "--no-inline", "keep:app")
    assert name in jit_names(samples)
    assert {sample["comm"] for sample in samples} <= {f"hot_{number}" for number in range(1, 9)}
    assert len(in_jit(samples)) + len(spinning(samples)) >= 0.9 * len(samples)
    assert {sample["stack_end"] for sample in spinning(samples)} <= {"complete"}
    return samples


@pytest.mark.parametrize("steps, options", BURDENS.values(), ids=BURDENS)
def test_wrapped_ring_is_mostly_samples_and_each_has_its_name(steps, options):
    program = Path(shutil.copy(varied_program(), "app")).resolve()
    with varied(f"{steps} noise=1024 rename", command=[program]) as target:
        perflet("keep", "start", "app", "-p", target.pid, "-e", "cpu-clock:u", "-F", 999,
                "--size", RING, "--stack-data", "--memory", "64M", *options)
        if "--embed" in options:
            program.unlink()
        target.do("jit=50 spin=50")
        first_samples, first_bytes = totals()
        # Each is sampled again only after the ring has lost all that once described it.
        target.do("spin=400 jit=50")
        windows = [check_window("hot_1")]
        target.do("jit=400 spin=50")
        windows.append(check_window("hot_1"))
        for number in 2, 3, 4:
            target.do("rename jit=40 spin=10")
            windows.append(check_window(f"hot_{number}"))
        samples, written = totals()
    assert counter("app", "wraps") >= 3
    assert written - first_bytes <= 2 * NOISE_BYTES * (samples - first_samples)
    assert min(map(len, windows)) * NOISE_BYTES >= RING / 3
    assert all(map(spinning, windows)) and len(jit_names(windows[-1])) >= 2


def with_defaults(steps, options):
    """The bytes written for two seconds of work, and the window after them."""
    with varied(f"{steps} noise=64 rename") as target:
        perflet("keep", "start", "app", "-p", target.pid, "--stack-data", "-F", 99, *options)
        target.do("jit=100 spin=100")
        _, before = totals()
        target.do("jit=1000 spin=1000")
        _, after = totals()
        window = script("--strict", "--no-inline", "keep:app")
        perflet("keep", "remove", "app")
    return after - before, window


def test_default_ring_holds_seconds_and_is_written_as_for_a_small_process():
    least, _ = with_defaults("", [])
    for steps, options in ("names=50000", []), ("mappings=20000 idle=2000", ["--embed"]):
        written, window = with_defaults(steps, options)
        assert written <= 3 * least, steps
        assert window[-1]["time"] - window[0]["time"] >= 2e9, steps
        assert len(window) >= 150 and jit_names(window) == {"hot_1"}
