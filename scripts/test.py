"""What `make test` runs once the machine is set up: builds, linters, unit tests and pytest.

After the first builds, three lanes run at once. The main one runs a test on each CPU. Another
has the tests that mostly sleep, one at a time, and then the unit tests. The idle queue has all that
only compiles or checks.

A failure never hides the stages after it. The last line counts them all.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import builds
from builds import Build
from combination_runs import SANITIZER_OPTIONS
from idle_queue import Command, IdleQueue
from tally import Tally, count_cmocka, count_linters, count_pytest

UNIT_TIME_LIMIT = 300  # seconds for one program
MACHINE = os.uname().machine
WORKERS = min(len(os.sched_getaffinity(0)), 4)
# One file stays with one worker, so that a guest that serves its tests boots once.
ON_EACH_CPU = [f"-n{WORKERS}", "--dist=loadfile"]

SANITIZED, THREADS, UNIT_PROGRAMS = ["SANITIZE=1"], ["SANITIZE=thread"], ["unit-programs"]
LINT = ["lint"]
FULL_BUILDS_OF_TESTS = ["aarch64"]  # beside this machine's own
# Two runs of `make dist` may overlap, so neither must find one of these out of date.
RELEASES_OF_TESTS = [[f"ARCH={MACHINE}", "release"],
                     *([f"ARCH={arch}", "HOST_MODE=0", "release"] for arch in (MACHINE, "mipsel"))]
PREPARE_GUESTS = [sys.executable, "scripts/prepare_guests.py"]

# These use the builds that are made while the other tests run, so they come last. The longest is
# first.
BUILD_TESTS = [f"tests/test_{name}.py"
               for name in ("fuzzing", "shipping", "features", "build", "heap")]
# It compiles everything afresh, and so belongs in the idle queue.
REBUILD_TEST = "tests/test_shipping.py::test_source_archive_builds_the_same_release_offline"
REBUILD_REPORT = Path("build/pytest-rebuild.xml")


@dataclass(frozen=True)
class Stage:
    """Tests that run with the same binary and settings, whichever lane they are in."""
    name: str
    markers: str
    needs: Build | None  # from the idle queue
    environment: Mapping[str, str]
    options: Sequence[str] = ()


END_TO_END = Stage("end-to-end", "not threads", None, {},
                   [f"--ignore={path}" for path in BUILD_TESTS])
WITH_SANITIZERS = Stage("sanitized", "sanitize", SANITIZED, {
    "PERFLET": str(builds.ROOT / "build/sanitize/perflet"), **SANITIZER_OPTIONS})
WITH_THREAD_SANITIZER = Stage("threads", "threads", THREADS, {
    "PERFLET": str(builds.ROOT / "build/sanitize-thread/perflet"), **SANITIZER_OPTIONS})


def count_build(tally: Tally, build: Build, succeeded: bool) -> None:
    """A build is not a test, so only its failure counts."""
    name = " ".join(["make", *build])
    print(f"{name}\n", end="", flush=True)  # in one piece, since two threads print
    if not succeeded:
        tally.add(name, False)


def is_needed_first(arch: str) -> bool:
    return arch in (MACHINE, *FULL_BUILDS_OF_TESTS)


def make_first_builds(tally: Tally) -> None:
    """Tests that run side by side then find each binary up to date.

    The builds of one chain share their objects. Two chains run at once, since a device build's
    link takes seconds on one CPU.
    """
    def make(chain: Sequence[Build]) -> None:
        for build in chain:
            result = subprocess.run(builds.command(build, "-k"), stdout=subprocess.DEVNULL)
            count_build(tally, build, result.returncode == 0)

    chains: list[list[Build]] = [
        [builds.with_features(arch, "none")[0], [f"ARCH={arch}", "HOST_MODE=0"]]
        for arch in builds.architectures()]
    chains.append([[], *([f"ARCH={arch}"] for arch in builds.full_architectures()
                         if is_needed_first(arch))])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(make, chains))


def system_build() -> Build:
    """The one that tests/test_shipping.py checks, but with objects from the cache."""
    cache = subprocess.check_output(["scripts/cache-dir.sh"], text=True).strip()
    ccache = f"CCACHE_DIR={shlex.quote(cache)}/objects CCACHE_MAXSIZE=2G CCACHE_DEPEND=1 ccache"
    return ["SYSTEM_LIBS=1", "CC=gcc", "CFLAGS=-O0 -g0",
            f"OBJECT_CACHE={ccache if shutil.which('ccache') else ''}"]


def later_builds() -> list[Build]:
    features = subprocess.run(["make", "features"], stdout=subprocess.PIPE, text=True).stdout
    return [SANITIZED, THREADS,
            *(builds.with_features("x86_64", names)[0]
              for names in [*features.split(), "keep boot"]),
            *RELEASES_OF_TESTS, UNIT_PROGRAMS, ["fuzzer"],
            *([f"ARCH={arch}"] for arch in builds.full_architectures()
              if not is_needed_first(arch))]


def queued(build: Build) -> Command:
    return builds.command(build, "-k")


def run_unit_tests(tally: Tally) -> None:
    for source in sorted(Path("tests/unit").rglob("test_*.c")):
        program = str("build" / source.relative_to("tests").with_suffix(""))
        result = subprocess.run(["timeout", str(UNIT_TIME_LIMIT), program], stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, text=True, errors="replace")
        count_cmocka(tally, program, result.returncode, result.stdout)


def pytest_command(report: Path, *arguments: str) -> Command:
    report.unlink(missing_ok=True)
    return [sys.executable, "-m", "pytest", "-q", "--durations=10", f"--junitxml={report}",
            *arguments]


def pytest(tally: Tally, report: Path, *arguments: str, **environment: str) -> None:
    """A run on each CPU shows its progress. Any other is shown at its end, in one piece."""
    result = subprocess.run(pytest_command(report, *arguments), env=os.environ | environment,
                            stdout=None if ON_EACH_CPU[0] in arguments else subprocess.PIPE,
                            text=True, errors="replace")
    print(result.stdout or "", end="", flush=True)
    count_pytest(tally, report, result.returncode == 0)


@contextlib.contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    print(f"== {name}: {time.monotonic() - start:.0f} s", flush=True)


def run_sleeping_lane(queue: IdleQueue, stopped: threading.Event) -> Tally:
    tally = Tally()
    for stage, markers in ((END_TO_END, " and sleeps"), (WITH_SANITIZERS, " and sleeps"),
                           (WITH_THREAD_SANITIZER, "")):
        if stage.needs:
            queue.wait(queued(stage.needs))
        if stopped.is_set():
            break
        with timed(f"{stage.name} tests that sleep"):
            pytest(tally, Path(f"build/pytest-{stage.name}-sleeping.xml"), "-m",
                   stage.markers + markers, *stage.options, **stage.environment)
    queue.wait(queued(UNIT_PROGRAMS))
    if not stopped.is_set():
        with timed("unit tests"):
            run_unit_tests(tally)
    return tally


def finish_builds(queue: IdleQueue, last: Build) -> None:
    with timed("wait for builds"):
        queue.finish(queued(last))


def run_main_lane(tally: Tally, queue: IdleQueue) -> None:
    for stage in (END_TO_END, WITH_SANITIZERS):
        if stage.needs:
            finish_builds(queue, stage.needs)
        with timed(f"{stage.name} tests"):
            pytest(tally, Path(f"build/pytest-{stage.name}.xml"), *ON_EACH_CPU, "-m",
                   f"{stage.markers} and not sleeps", *stage.options, **stage.environment)


def run_build_tests(tally: Tally) -> None:
    with timed("build tests"):
        pytest(tally, Path("build/pytest-builds.xml"), *ON_EACH_CPU, "-m", "not threads",
               f"--deselect={REBUILD_TEST}", *BUILD_TESTS)


def run_lanes(tally: Tally) -> None:
    later, system, stopped = later_builds(), system_build(), threading.Event()
    rebuild = pytest_command(REBUILD_REPORT, REBUILD_TEST)
    # If the build with the system's libraries fails, its test says why, or skips.
    commands = [PREPARE_GUESTS, *map(queued, [*later, system]), rebuild, queued(LINT)]
    with ThreadPoolExecutor(1) as side, contextlib.closing(IdleQueue(commands)) as queue:
        sleeping = side.submit(run_sleeping_lane, queue, stopped)
        try:
            run_main_lane(tally, queue)
            finish_builds(queue, system)
            tally.merge(sleeping.result())
        finally:
            stopped.set()
        # No test that is left minds a busy machine, so the rest of the queue need not yield.
        linted = side.submit(queue.finish, queued(LINT))
        run_build_tests(tally)
        with timed("wait for the idle queue"):
            linted.result()
    if not queue.wait(PREPARE_GUESTS).succeeded:
        tally.add(PREPARE_GUESTS[-1], False)
    for build in later:
        count_build(tally, build, queue.wait(queued(build)).succeeded)
    print(queue.wait(rebuild).output, end="")
    count_pytest(tally, REBUILD_REPORT, queue.wait(rebuild).succeeded)
    count_linters(tally, linted.result())


def main() -> int:
    os.chdir(builds.ROOT)
    # Without saved bytecode, each process of pytest takes seconds to rewrite the tests' assertions.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    tally = Tally()
    with timed("make first builds"):
        make_first_builds(tally)
    run_lanes(tally)
    for name in tally.failures:
        print("FAILED", name)
    print(tally.summary(), flush=True)
    return 1 if tally.failures else 0


if __name__ == "__main__":
    sys.exit(main())
