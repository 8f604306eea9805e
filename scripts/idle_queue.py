"""Runs commands while the tests run, in the time that those leave."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

Command = Sequence[str]


class Result(NamedTuple):
    succeeded: bool
    output: str


def end_idling(group: int) -> None:
    """Gives a process group the usual priority. Without CAP_SYS_NICE it stays as it is."""
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getpgid(int(process)) == group:
                os.sched_setscheduler(int(process), os.SCHED_OTHER, os.sched_param(0))


class IdleQueue:
    """Runs commands in order under SCHED_IDLE, which yields a CPU at once to any other process.

    So they take only the time in which tests sleep. Call close() at the end.
    """

    def __init__(self, commands: Sequence[Command]) -> None:
        self._commands = list(commands)
        self._groups: list[int] = []  # the process group of each command that has started
        self._pool = ThreadPoolExecutor(1)
        self._results = [self._pool.submit(self._run, command) for command in commands]

    def _run(self, command: Command) -> Result:
        with subprocess.Popen(["chrt", "--idle", "0", *command], stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, text=True, errors="replace",
                              process_group=0) as process:
            self._groups.append(process.pid)
            output, _ = process.communicate()
        return Result(process.returncode == 0, output)

    def _running_groups(self, count: int) -> list[int]:
        return [group for group, result in zip(self._groups[:count], self._results)
                if not result.done()]

    def wait(self, command: Command) -> Result:
        """Waits for a command and those before it, and leaves their priority as it is."""
        return self._results[self._commands.index(command)].result()

    def finish(self, command: Command) -> Result:
        """Waits for a command and those before it, at the usual priority."""
        index = self._commands.index(command)
        while wait([self._results[index]], timeout=0.2).not_done:
            for group in self._running_groups(index + 1):
                end_idling(group)
        return self.wait(command)

    def close(self) -> None:
        """Ctrl-C does not reach the commands' process groups, so this interrupts what is left."""
        self._pool.shutdown(wait=False, cancel_futures=True)
        for group in self._running_groups(len(self._commands)):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGINT)
        self._pool.shutdown()
