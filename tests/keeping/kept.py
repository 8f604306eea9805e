"""Ways to start, watch and read kept events."""
import json
import os
import signal
from pathlib import Path

import pytest

from harness import perflet, script, wait_until

# With `noise`, a sample takes about 4 KB, so such a ring wraps thirty times a second.
SMALL_AND_FAST = ["--size", "256K", "-m", "64K", "-e", "cpu-clock:u", "-F", "2000", "--stack-data"]


@pytest.fixture(autouse=True)
def no_keeper_outlives_the_test(scratch_folder):
    yield
    for event in listed().values():
        if event["running"]:
            perflet("keep", "stop", event["name"])


def folder(name):
    return Path(os.environ["PERFLET_RUN_DIR"]) / name


def listed():
    return {event["name"]: event for event in json.loads(perflet("keep", "list", "--json").stdout)}


def counter(name, key):
    words = (folder(name) / "counters").read_text().split()
    return int(words[words.index(key) + 1])


def keeper(name):
    return int((folder(name) / "pid").read_text())


def kill_keeper(name):
    os.kill(keeper(name), signal.SIGKILL)
    wait_until(lambda: not listed()[name]["running"])


def snapshots(name, place=None):
    return sorted(path.name for path in (place or folder(name)).glob(f"{name}.*.data"))


def status_number(pid, key):
    """The sum of a line of /proc/PID/status over the threads."""
    return sum(int(line.split()[1]) for task in Path(f"/proc/{pid}/task").iterdir()
               for line in (task / "status").read_text().splitlines() if line.startswith(key))


def by_time(path):
    return {sample["time"]: sample for sample in script(path)}
