"""The builds that the tests use, and a queue that makes some of them while tests run.

A build is the arguments of one `make`.
"""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent

Build = Sequence[str]


class Result(NamedTuple):
    succeeded: bool
    output: str


def architectures() -> list[str]:
    return sorted(path.parent.name for path in ROOT.glob("arch/*/arch.mk"))


def full_architectures() -> list[str]:
    """Those that have a build with host mode, beside their device build."""
    return [arch for arch in architectures() if not re.search(
        rf"^{arch}\.device_only *:= *1", (ROOT / "arch" / arch / "arch.mk").read_text(), re.M)]


def command(build: Build, *options: str) -> list[str]:
    """The command waits while another process makes the same build."""
    lock = ROOT / "build" / "locks" / re.sub(r"\W+", "-", " ".join(["make", *build[:3]]))
    lock.parent.mkdir(parents=True, exist_ok=True)
    return ["flock", str(lock), "make", *options, *build]


def with_features(arch: str, features: str) -> tuple[Build, Path]:
    """The build and its binary. Each set of features has its own place, so it is linked once."""
    build = [f"ARCH={arch}", "HOST_MODE=0", f"FEATURES={features}"]
    folder = f"build/{arch}-minimal"
    if features != "none":
        folder += "/" + "-".join(features.split())
        build += [f"BINARY={folder}/perflet", f"LINK_INPUTS={folder}/link-inputs"]
    return build, ROOT / folder / "perflet"


def end_idling(group: int) -> None:
    """Gives a process group the usual priority. Without CAP_SYS_NICE it stays as it is."""
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getpgid(int(process)) == group:
                os.sched_setscheduler(int(process), os.SCHED_OTHER, os.sched_param(0))


class IdleQueue:
    """Makes builds in order under SCHED_IDLE, which yields a CPU at once to any other process.

    So they take only the time in which tests sleep. Call close() at the end.
    """

    def __init__(self, builds: Sequence[Build]) -> None:
        self._builds = list(builds)
        self._groups: list[int] = []  # the process group of each build that has started
        self._pool = ThreadPoolExecutor(1)
        self._results = [self._pool.submit(self._make, build) for build in builds]

    def _make(self, build: Build) -> Result:
        with subprocess.Popen(["chrt", "--idle", "0", *command(build, "-k")], cwd=ROOT,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                              errors="replace", process_group=0) as process:
            self._groups.append(process.pid)
            output, _ = process.communicate()
        return Result(process.returncode == 0, output)

    def _running_groups(self, count: int) -> list[int]:
        return [group for group, result in zip(self._groups[:count], self._results)
                if not result.done()]

    def finish(self, build: Build) -> Result:
        """Waits for a build and those before it, at the usual priority."""
        index = self._builds.index(build)
        while wait([self._results[index]], timeout=0.2).not_done:
            for group in self._running_groups(index + 1):
                end_idling(group)
        return self._results[index].result()

    def close(self) -> None:
        """Ctrl-C does not reach the builds' process groups, so this interrupts what is left."""
        self._pool.shutdown(wait=False, cancel_futures=True)
        for group in self._running_groups(len(self._builds)):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGINT)
        self._pool.shutdown()
