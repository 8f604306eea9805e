"""What `make test` runs once the machine is set up: builds, linters, unit tests and pytest.

A failure never hides the stages after it. The last line counts them all.
"""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import builds
import skips
from builds import Build
from combination_runs import SANITIZER_OPTIONS

UNIT_TIME_LIMIT = 300  # seconds for one program
WORKERS = min(len(os.sched_getaffinity(0)), 4)

SANITIZED, THREADS, UNIT_PROGRAMS = ["SANITIZE=1"], ["SANITIZE=thread"], ["unit-programs"]
LINT = ["lint"]
FULL_BUILDS_OF_TESTS = ["aarch64"]  # beside this machine's own

# These use the builds that are made while the other tests run, so they come last. The longest is
# first.
BUILD_TESTS = [f"tests/test_{name}.py"
               for name in ("shipping", "features", "fuzzing", "build", "heap")]


@dataclass
class Tally:
    passed: int = 0
    skipped: int = 0
    failures: list[str] = field(default_factory=list)

    def add(self, name: str, passed: bool) -> None:
        if passed:
            self.passed += 1
        else:
            self.failures.append(name)

    def skip(self, name: str, reason: str) -> None:
        if skips.is_allowed(reason):
            self.skipped += 1
        else:
            self.failures.append(f"{name}: skipped, but scripts/skips.py does not allow '{reason}'")

    def summary(self) -> str:
        return f"{self.passed} passed, {len(self.failures)} failed, {self.skipped} skipped"


def count_build(tally: Tally, build: Build, succeeded: bool) -> None:
    """A build is not a test, so only its failure counts."""
    name = " ".join(["make", *build])
    print(name, flush=True)
    if not succeeded:
        tally.add(name, False)


def is_needed_first(arch: str) -> bool:
    return arch in (os.uname().machine, *FULL_BUILDS_OF_TESTS)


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


def later_builds() -> list[Build]:
    """Those that use every CPU are last, since nothing else runs while the queue is finished."""
    features = subprocess.run(["make", "features"], stdout=subprocess.PIPE, text=True).stdout
    return [SANITIZED, THREADS,
            *(builds.with_features("x86_64", names)[0]
              for names in [*features.split(), "keep boot"]),
            UNIT_PROGRAMS, ["fuzzer"],
            *([f"ARCH={arch}"] for arch in builds.full_architectures()
              if not is_needed_first(arch))]


def count_linters(tally: Tally, result: builds.Result) -> None:
    print(result.output, end="", flush=True)
    verdicts = re.findall(r"^  LINT +([\w-]+): (ok|FAILED)$", result.output, re.M)
    for name, verdict in verdicts:
        tally.add(name, verdict == "ok")
    if not result.succeeded and all(verdict == "ok" for _, verdict in verdicts):
        tally.add("make lint", False)


def count_cmocka(tally: Tally, program: str, status: int, output: str) -> None:
    verdicts = re.findall(r"^\[ +(RUN|OK|SKIPPED|FAILED) +\] (\w+)$", output, re.M)
    started = [name for verdict, name in verdicts if verdict == "RUN"]
    skipped = {name for verdict, name in verdicts if verdict == "SKIPPED"}
    passed = [name for verdict, name in verdicts if verdict == "OK"]
    failed = [name for name in started if name not in passed and name not in skipped]
    tally.passed += len(passed)
    for name in sorted(skipped):
        # cmocka's skip() takes no reason, so a test prints it on the line before.
        reason = re.search(rf"^([^[\n].*)\n\[ +SKIPPED +\] {name}$", output, re.M)
        tally.skip(f"{program}: {name}", reason[1] if reason else "")
    tally.failures += [f"{program}: {name}" for name in failed]
    if not failed and (status != 0 or not started):  # a leak, say, is reported at exit
        tally.add(program, False)
    if status != 0 or skipped:
        print(output)
    print(f"  UNIT    {program}: {len(passed)} of {len(started)} passed", flush=True)


def run_unit_tests(tally: Tally) -> None:
    def run(program: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["timeout", str(UNIT_TIME_LIMIT), program], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace")

    programs = [str("build" / source.relative_to("tests").with_suffix(""))
                for source in sorted(Path("tests/unit").rglob("test_*.c"))]
    with ThreadPoolExecutor(WORKERS) as pool:
        for program, result in zip(programs, pool.map(run, programs)):
            count_cmocka(tally, program, result.returncode, result.stdout)


def count_junit(tally: Tally, report: Path) -> None:
    for case in ElementTree.parse(report).iter("testcase"):
        kinds = {child.tag for child in case}
        name = f"{case.get('classname')}.{case.get('name')}"
        skipped = case.find("skipped")
        if skipped is not None and not kinds & {"failure", "error"}:
            is_xfail = skipped.get("type") == "pytest.xfail"
            tally.skip(name, "xfail" if is_xfail else skipped.get("message", ""))
        else:
            tally.add(name, not kinds & {"failure", "error"})


def pytest(tally: Tally, report: Path, *arguments: str, **environment: str) -> None:
    report.unlink(missing_ok=True)
    # One file stays with one worker, so that a guest that serves its tests boots once.
    command = [sys.executable, "-m", "pytest", "-q", f"-n{WORKERS}", "--dist=loadfile",
               "--durations=10", f"--junitxml={report}", *arguments]
    status = subprocess.run(command, env=os.environ | environment).returncode
    known = len(tally.failures)
    if report.exists():
        count_junit(tally, report)
    if status != 0 and len(tally.failures) == known:
        tally.add(f"pytest, which ended with status {status}", False)


def run_end_to_end_tests(tally: Tally) -> None:
    pytest(tally, Path("build/pytest.xml"), "-m", "not threads",
           *(f"--ignore={path}" for path in BUILD_TESTS))


def run_build_tests(tally: Tally) -> None:
    pytest(tally, Path("build/pytest-builds.xml"), "-m", "not threads", *BUILD_TESTS)


def run_sanitized_tests(tally: Tally) -> None:
    pytest(tally, Path("build/pytest-sanitized.xml"), "-m", "sanitize",
           PERFLET=os.path.abspath("build/sanitize/perflet"), **SANITIZER_OPTIONS)


def run_thread_tests(tally: Tally) -> None:
    pytest(tally, Path("build/pytest-threads.xml"), "-m", "threads", **SANITIZER_OPTIONS)


@contextlib.contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    print(f"== {name}: {time.monotonic() - start:.0f} s", flush=True)


def main() -> int:
    os.chdir(builds.ROOT)
    tally = Tally()
    with timed("make first builds"):
        make_first_builds(tally)
    later = later_builds()
    # Each stage comes with the build that the queue must have reached before it starts.
    stages: list[tuple[Callable[[Tally], None], Build | None]] = [
        (run_end_to_end_tests, None), (run_sanitized_tests, SANITIZED), (run_thread_tests, THREADS),
        (run_unit_tests, UNIT_PROGRAMS), (run_build_tests, LINT)]
    with contextlib.closing(builds.IdleQueue([*later, LINT])) as queue:
        for stage, needed in stages:
            if needed:
                with timed("wait for builds"):
                    queue.finish(needed)
            with timed(stage.__name__.replace("_", " ")):
                stage(tally)
        for build in later:
            count_build(tally, build, queue.finish(build).succeeded)
        count_linters(tally, queue.finish(LINT))
    for name in tally.failures:
        print("FAILED", name)
    print(tally.summary(), flush=True)
    return 1 if tally.failures else 0


if __name__ == "__main__":
    sys.exit(main())
