"""What `make test` runs once the machine is set up: builds, linters, unit tests and pytest.

A failure never hides the stages after it. The last line counts them all.
"""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import lint
import skips
from combination_runs import SANITIZER_OPTIONS

UNIT_TIME_LIMIT = 300  # seconds for one program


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


def make(tally: Tally, *arguments: str) -> None:
    """A build is not a test, so only its failure counts."""
    command = ["make", "-k", *arguments]
    print(*command, flush=True)
    result = subprocess.run(command, stdout=subprocess.DEVNULL)
    if result.returncode != 0:
        tally.add(" ".join(command), False)


def build_everything(tally: Tally) -> None:
    """Tests that run side by side then find each binary up to date."""
    make(tally)
    for settings in sorted(Path("arch").glob("*/arch.mk")):
        make(tally, f"ARCH={settings.parent.name}", "HOST_MODE=0", "FEATURES=none")
        make(tally, f"ARCH={settings.parent.name}", "HOST_MODE=0")
        make(tally, f"ARCH={settings.parent.name}")
    make(tally, "SANITIZE=1")
    make(tally, "SANITIZE=thread")


def run_linters(tally: Tally) -> None:
    for name, passed in lint.run(lint.all_files()):
        tally.add(name, passed)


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
    make(tally, "unit-programs")
    for source in sorted(Path("tests/unit").rglob("test_*.c")):
        program = str("build" / source.relative_to("tests").with_suffix(""))
        result = subprocess.run(["timeout", str(UNIT_TIME_LIMIT), program], stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, text=True, errors="replace")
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
    workers = min(len(os.sched_getaffinity(0)), 4)
    command = [sys.executable, "-m", "pytest", "-q", f"-n{workers}", "--dist=loadfile",
               "--durations=10", f"--junitxml={report}", *arguments]
    status = subprocess.run(command, env=os.environ | environment).returncode
    known = len(tally.failures)
    if report.exists():
        count_junit(tally, report)
    if status != 0 and len(tally.failures) == known:
        tally.add(f"pytest, which ended with status {status}", False)


def run_end_to_end_tests(tally: Tally) -> None:
    pytest(tally, Path("build/pytest.xml"), "-m", "not threads")


def run_sanitized_tests(tally: Tally) -> None:
    pytest(tally, Path("build/pytest-sanitized.xml"), "-m", "sanitize",
           PERFLET=os.path.abspath("build/sanitize/perflet"), **SANITIZER_OPTIONS)


def run_thread_tests(tally: Tally) -> None:
    pytest(tally, Path("build/pytest-threads.xml"), "-m", "threads", **SANITIZER_OPTIONS)


def main() -> int:
    os.chdir(lint.ROOT)
    tally = Tally()
    for stage in (build_everything, run_linters, run_unit_tests, run_end_to_end_tests,
                  run_sanitized_tests, run_thread_tests):
        start = time.monotonic()
        stage(tally)
        name = stage.__name__.replace("_", " ")
        print(f"== {name}: {time.monotonic() - start:.0f} s", flush=True)
    for name in tally.failures:
        print("FAILED", name)
    print(tally.summary(), flush=True)
    return 1 if tally.failures else 0


if __name__ == "__main__":
    sys.exit(main())
