"""Counts the results of pytest, of unit tests and of the linters."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import skips
from idle_queue import Result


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

    def merge(self, other: "Tally") -> None:
        self.passed += other.passed
        self.skipped += other.skipped
        self.failures += other.failures

    def summary(self) -> str:
        return f"{self.passed} passed, {len(self.failures)} failed, {self.skipped} skipped"


def count_linters(tally: Tally, result: Result) -> None:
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


def count_pytest(tally: Tally, report: Path, succeeded: bool) -> None:
    """A run that fails with no failed test in its report is a failure itself."""
    known = len(tally.failures)
    if report.exists():
        count_junit(tally, report)
    if not succeeded and len(tally.failures) == known:
        tally.add(f"the run of pytest for {report}", False)
