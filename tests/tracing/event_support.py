"""What the tests of events, `stat` and tracepoints share."""
import json
from pathlib import Path

from harness import build_program, perflet


def known_counts():
    return build_program("known_counts.c", "-pthread", "-no-pie")


def stat(*arguments, **options):
    return json.loads(perflet("stat", "--json", *arguments, **options).stdout)


def counts(*arguments, **options):
    return {row["event"]: row["count"] for row in stat(*arguments, **options)}


def with_tracefs(*command):
    """The command with tracefs mounted for it alone, which perf needs."""
    mount = "test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing"
    return ["unshare", "--mount", "sh", "-c", mount + '; exec "$@"', "sh", *command]


def make_sysfs(root, units):
    """Lays out {PMU: {file: text}} as sysfs does."""
    for unit, files in units.items():
        for name, text in files.items():
            path = Path(root) / "bus/event_source/devices" / unit / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
    return str(Path(root).resolve())
