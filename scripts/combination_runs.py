"""Runs a combination, and checks that what the recorder says it wrote is what reads back.

A combination becomes a shell script, so that it runs alike here and in a guest, and by hand. The
script finds `perflet`, `target` and `target32` in its folder, and leaves its results there.
"""

import contextlib
import errno
import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from combinations import Combination

SOURCE = Path(__file__).resolve().parent.parent / "tests" / "programs" / "varied_target.c"
TARGET_FLAGS = ("-pthread", "-fno-optimize-sibling-calls")
X86_COMPILER = "i686-linux-gnu-gcc"
TIME_LIMIT = 120  # seconds for a run that takes about one
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
REFUSALS = (1, 2, 125)
LATE_REFUSAL = "the ring is too small"  # only samples can show that
NO_WINDOW = "holds no whole window"
TRACING = {"--syscalls", "--locks", "--off-cpu", "--sched"}
SCHED_CLOCK = "cpu-clock:I"  # its samples show only as the stacks of a delay's causes
CLOSING_LINE = re.compile(r"^perflet: (\d+) samples, (\d+) lost, (\d+) bytes", re.M)
REPORT = re.compile(r"^.*(Sanitizer|runtime error).*$", re.M)

# The sanitizers' usual exit status, 1, is one that tests expect of perflet.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=99",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "TSAN_OPTIONS": "exitcode=99:halt_on_error=1",
}

# --off-cpu watches the whole system for wake-ups, which is for guests only.
TARGET_ONLY = {"PERFLET_NO_WAKE_UPS": "1"}

READERS = {
    "pipe": "cat",
    "fifo": "cat",
    "slow pipe": "(dd bs=64 count=1 2>/dev/null; sleep 0.3; cat)",
}


class Mismatch(Exception):
    pass


class NoWindow(Exception):
    """A ring that is small for its events, as its reader has said."""


@dataclass(frozen=True)
class Outcome:
    made: Combination
    samples: int = 0
    refusal: str = ""
    failure: str = ""

    def describe(self) -> str:
        return f"{self.made.name}: {self.failure}\n{script_for(self.made)}"


def recorder_line(made: Combination) -> str:
    words = ["./perflet", *(["record"] if made.mode == "record" else ["keep", "start", "k"]),
             *made.options]
    if made.mode == "record":
        words.append("--output=" + {"file": "data", "fifo": "pipe"}.get(made.output, "-"))
    if made.target == "command":
        return shlex.join([*words, "--", f"./{made.program}", *made.steps, *made.work.split()])
    target = {"--pid": "--pid=$pid", "--tid": "--tid=$tid", "--comm": "--comm=t$$",
              "--cpu": "--cpu=1", "--cgroup": "--cgroup=jobs", "none": ""}
    return f"{shlex.join(words)} {target.get(made.target, made.target)}"


def start_target(made: Combination) -> Iterator[str]:
    yield f"mkfifo orders answers; ln -s {made.program} t$$"
    pin = "taskset 2 " * (made.target == "--cpu")
    yield f"{pin}./t$$ {' '.join(made.steps)} obey <orders >answers &"
    yield "exec 3>orders 4<answers; read -r _ pid tid <&4"
    if made.target == "--cgroup":
        yield "echo $pid >/sys/fs/cgroup/jobs/cgroup.procs"


def start_recorder(made: Combination) -> Iterator[str]:
    """Goes on once it is recording or has ended."""
    if made.output != "file":
        yield f"mkfifo pipe; {READERS[made.output]} <pipe >data 3>&- &"
    output = "pipe" if "pipe" in made.output else "stdout"
    yield f"{recorder_line(made)} >{output} 2>stderr 3>&- & recorder=$!"
    if made.mode == "keep" and "--foreground" not in made.options:
        yield "wait $recorder; echo $? >status; recorder=$(cat run/k/pid)"
    else:
        live = "[ -e data ]" if made.output == "file" else "[ -s data ]"
        if made.mode == "keep":
            live = "grep -qs 'bytes [1-9]' run/k/counters"
        yield f"until {live} || ! kill -0 $recorder 2>/dev/null; do sleep 0.01; done"


def work(made: Combination) -> Iterator[str]:
    if "follow" in made.reads:
        yield "./perflet keep read k --follow -o followed 2>follower 3>&- &"
        yield "until [ -s followed ] || ! kill -0 $! 2>/dev/null; do sleep 0.01; done"
        yield "cp run/k/counters counters-at-follow 2>/dev/null"
    yield f"echo {made.work} >&3; read -r _ <&4"
    if "USR2" in made.reads:
        yield "running && kill -USR2 $recorder"
    if "read" in made.reads:
        yield "./perflet keep read k -o during 2>reader"
    if made.reads or made.target == "--comm":
        yield f"echo nap={250 * (made.target == '--comm')} spin=20 >&3; read -r _ <&4"
    if made.ending == "stop":
        yield "./perflet keep stop k 2>stopper"
    elif made.ending != "exit":
        alive = "running && " * (made.mode == "keep")
        yield f"{alive}kill -{made.ending} $recorder 2>/dev/null"
    yield "exec 3>&-"


def script_for(made: Combination) -> str:
    lines = ["export PERFLET_RUN_DIR=$PWD/run PERFLET_CACHE_DIR=$PWD/cache"]
    if made.mode == "keep":
        lines.append("running() { ./perflet keep list --json | grep -q '\"running\": true'; }")
    if made.target != "command":
        lines += start_target(made)
    lines += start_recorder(made)
    if made.target != "command":
        lines += work(made)
    if made.mode == "record" or "--foreground" in made.options:
        lines.append("wait $recorder; echo $? >status")
    else:
        lines.append("while running; do sleep 0.02; done")
    if made.output == "fifo":
        lines.append(": <>pipe  # a recorder that refused has not opened it")
    lines.append('wait; [ ! -L jit.map ] || rm -f "$(readlink jit.map)"')
    return "\n".join(lines) + "\n"


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Mismatch(complaint)


class Judge:
    """Reads what a script left in `folder` with the full build `reader`."""

    def __init__(self, made: Combination, folder: Path, reader: Path) -> None:
        self.made, self.folder, self.reader = made, folder, reader

    def text(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    def read(self, *arguments: str) -> list[dict[str, Any]]:
        result = subprocess.run(
            [self.reader, *arguments], cwd=self.folder, capture_output=True, timeout=TIME_LIMIT,
            env=SANITIZER_OPTIONS | os.environ | {"PERFLET_RUN_DIR": str(self.folder / "run")})
        if NO_WINDOW.encode() in result.stderr and self.counters("run/k/counters")["wraps"]:
            raise NoWindow
        expect(result.returncode == 0, f"`{' '.join(arguments)}` ended with {result.returncode}: "
               + result.stderr.decode(errors="replace")[:3000])
        return [json.loads(line) for line in result.stdout.splitlines()]

    def read_back(self, name: str) -> dict[str, Any]:
        """What `info` says of a recording, once `script` has agreed."""
        facts, = self.read("info", "--json", name)
        expect(facts["damaged_bytes"] == 0, f"{name} has {facts['damaged_bytes']} damaged bytes")
        expect(facts["ended"] == "clean", f"{name} is cut")
        items = self.read("script", "--strict", "--json", "--no-inline", name)
        lost = sum(item["count"] for item in items if item["type"] == "lost")
        expect(lost == facts["lost"], f"{name}: script has {lost} lost, info {facts['lost']}")
        shown = Counter(item["event"] for item in items if item["type"] == "sample")
        counted: Counter[str] = Counter()
        for event in facts["events"]:
            counted[event["name"]] += event["samples"]
        traced = self.made.flags() & TRACING or SCHED_CLOCK in counted
        expect(traced or facts["samples"] == counted.total(),
               f"{name}: info has {facts['samples']} samples, and by event {counted}")
        for event in {*shown, *counted} - {SCHED_CLOCK}:
            # Tracing shows its events as calls and waits.
            if not traced or re.search("clock|faults", event.split(":")[0]):
                expect(shown[event] == counted[event],
                       f"{name}: script has {shown[event]} of {event}, info {counted[event]}")
        # With CPU samples, info's own total leaves out those of tracing. The recorder counts a
        # reading of a :S group once.
        return facts | {"samples": counted.total() - facts.get("samples_of_readings", 0)
                        + facts.get("readings", 0)}

    def check_record(self, said: Sequence[int]) -> int:
        facts = self.read_back("data")
        size = (self.folder / "data").stat().st_size
        found = [facts["samples"], facts["lost"], size]
        expect(found == list(said) or "--quiet" in self.made.options and not said,
               f"it said {list(said)} for samples, lost and bytes, and {found} read back")
        for word in self.made.options:
            if limit := re.fullmatch(r"--max-size=(\d+)(K?)", word):
                expect(size <= int(limit[1]) << 10 * len(limit[2]), f"{size} bytes pass {word}")
        return int(facts["samples"])

    def counters(self, name: str) -> dict[str, int]:
        return {key: int(value) for key, value in map(str.split, self.text(name).splitlines())}

    def check_keep(self, said: Sequence[int]) -> int:
        counters = self.counters("run/k/counters")
        stated = [counters["samples"], counters["lost"]]
        if "--kernel" not in self.made.options:
            # The ring's bytes include a header for each entry.
            expect(stated == list(said[:2]) and said[2] <= counters["bytes"],
                   f"it said {list(said)} for samples, lost and bytes, and counted {counters}")
        window = self.read_back("keep:k")
        found = [window["samples"], window["lost"]]
        expect(found[0] <= stated[0] if counters["wraps"] else found == stated,
               f"it counted {counters}, and the window has {found} samples and lost")
        snapshots = [*self.folder.glob("run/k/k.*.data"), *self.folder.glob("snapshots/*")]
        expect(len(snapshots) == counters["snapshots"], f"{counters}, and there are {snapshots}")
        for path in sorted(snapshots)[:2]:
            expect(self.read_back(str(path))["samples"] <= stated[0], f"{path} has too many")
        if "read" in self.made.reads and NO_WINDOW not in self.text("reader"):
            expect(self.read_back("during")["samples"] <= stated[0], "a read has too many samples")
        if "follow" in self.made.reads:
            followed = self.read_back("followed")
            total = followed["samples"] + followed["lost_by_cause"].get("overwritten", 0)
            whole = not self.counters("counters-at-follow").get("samples") or not counters["wraps"]
            expect(total == stated[0] if whole else total <= stated[0],
                   f"it counted {counters}, and a follower got or missed {total} samples")
        return int(window["samples"])

    def check(self) -> Outcome:
        messages = "".join(map(self.text, ["stderr", "follower", "reader", "stopper"]))
        if report := REPORT.search(messages):
            raise Mismatch(messages[report.start():][:6000])
        stderr, status = self.text("stderr"), int(self.text("status") or -1)
        closing = CLOSING_LINE.search(stderr)
        if status in REFUSALS and (not closing or LATE_REFUSAL in stderr):
            message = re.search(r"^perflet: (\S.+)\n(  .+\n)+\Z", stderr, re.M)
            if not message:
                raise Mismatch(f"status {status} came without a cause and a remedy: {stderr}")
            expect(not self.text("stdout") and not self.text("data"), "a refusal left a recording")
            return Outcome(self.made, refusal=message[0])
        expect(status == 0, f"status {status}: {stderr}")
        expect(closing or self.made.flags() & {"--quiet", "--kernel"}, f"no closing line: {stderr}")
        said = [int(number) for number in closing.groups()] if closing else []
        check = self.check_record if self.made.mode == "record" else self.check_keep
        return Outcome(self.made, samples=check(said))

    def outcome(self) -> Outcome:
        try:
            return self.check()
        except NoWindow:
            return Outcome(self.made)
        except (Mismatch, subprocess.TimeoutExpired) as mismatch:
            return Outcome(self.made, failure=f"{mismatch}\n{self.text('follower')}".strip())


@functools.cache
def runs_x86_programs() -> bool:
    """Whether this machine can build 32-bit x86 programs, and its kernel run them."""
    if os.uname().machine != "x86_64" or not shutil.which(X86_COMPILER):
        return False
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([X86_COMPILER, "-static", "-xc", "-", "-o", f"{folder}/program"],
                       input=b"int main(void) { return 0; }", check=True)
        try:
            subprocess.run([f"{folder}/program"], check=True)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            return False
    return True


class Stage:
    """Runs combinations on this machine, in folders that the user `nobody` can reach."""

    def __init__(self, recorder: Path, reader: Path, x86: bool) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="perflet-combinations-", dir="/tmp")
        self.folder, self.reader = Path(self._folder.name), reader
        self.folder.chmod(0o755)
        shutil.copy(recorder, self.folder / "perflet")
        builds = {"target": ["gcc"], **({"target32": [X86_COMPILER, "-static"]} if x86 else {})}
        for name, compiler in builds.items():
            subprocess.run([*compiler, "-O2", *TARGET_FLAGS, "-o", self.folder / name, SOURCE],
                           check=True)
        self.programs = ["perflet", *builds]

    def close(self) -> None:
        self._folder.cleanup()

    def run(self, made: Combination) -> Outcome:
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            folder = Path(name)
            drop = NOBODY * (os.geteuid() == 0 and not made.privileged)
            if drop:
                shutil.chown(folder, 65534, 65534)
            for program in self.programs:
                os.link(self.folder / program, folder / program)
            with open(folder / "shell", "wb") as said, subprocess.Popen(
                    [*drop, "sh", "-c", script_for(made)], cwd=folder, stdin=subprocess.DEVNULL,
                    stderr=said, env=SANITIZER_OPTIONS | os.environ | TARGET_ONLY,
                    start_new_session=True) as shell:
                try:
                    shell.wait(TIME_LIMIT)
                except subprocess.TimeoutExpired:
                    return Outcome(made, failure=f"it has not ended after {TIME_LIMIT} s")
                finally:
                    if shell.poll() != 0:
                        end_run(shell.pid, folder)
            judge = Judge(made, folder, self.reader)
            if shell.returncode:  # such as by SIGPIPE, when the target has died
                return Outcome(made, failure=f"the script ended with {shell.returncode}: "
                               + judge.text("shell") + judge.text("stderr"))
            return judge.outcome()


def check_shares(outcomes: Sequence[Outcome]) -> str:
    """Returns a complaint if refusals and empty recordings are so many that little was tested."""
    sampled = sum(bool(outcome.samples or outcome.failure) for outcome in outcomes)
    refusals = Counter(outcome.refusal.splitlines()[0] for outcome in outcomes if outcome.refusal)
    if outcomes and sampled >= len(outcomes) / 2:
        return ""
    return f"only {sampled} of {len(outcomes)} runs have samples; the refusals: {refusals}"


def end_run(group: int, folder: Path) -> None:
    """A keeper in the background has left the script's process group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
    with contextlib.suppress(OSError, ValueError):
        keeper = int((folder / "run/k/pid").read_text())
        if Path(f"/proc/{keeper}/exe").samefile(folder / "perflet"):
            os.killpg(os.getpgid(keeper), signal.SIGKILL)
