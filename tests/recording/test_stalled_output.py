"""One signal, or --duration, ends a recorder whose output nobody reads, at whatever stage."""
import contextlib
import fcntl
import os
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import start_perflet, wait_until
from recording.targets import LONG, ended
from recording.varied import varied, varied_program

pytestmark = pytest.mark.sleeps

PATIENCE = 20  # seconds, for what takes a few
OPTIONS = ["-e", "cpu-clock:u", "--memory", "3M"]
MANY_MAPPINGS = "mappings=40000"  # more than the queue and the pipe hold


class Pipe:
    """A small FIFO whose reader is the test."""

    def __init__(self):
        os.mkfifo("pipe")
        self.fd = os.open("pipe", os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(self.fd, fcntl.F_SETPIPE_SZ, 4096)

    def close(self):
        os.close(self.fd)

    def take(self, size, recorder):
        while size > 0 and recorder.poll() is None:
            if select.select([self.fd], [], [], 0.1)[0]:
                size -= len(os.read(self.fd, size))

    def take_some(self):
        with contextlib.suppress(BlockingIOError):
            os.read(self.fd, 64)

    def fill(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(self.fd, b"\0")

    def is_full(self):
        return not select.select([], [self.fd], [], 0)[1]


@pytest.fixture
def pipe():
    with contextlib.closing(Pipe()) as made:
        yield made


def members(session):
    """The name and state of each living process in it."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = path.read_text().rpartition(")")
            state, _, _, its_session, *_ = rest.split()
            if int(its_session) == session and state != "Z":
                found.append((name, state))
    return found


@contextlib.contextmanager
def recording(output, ending, *arguments):
    """`output` is `pipe`, or `-` with the same FIFO as stdout."""
    limit = ["--duration", "1.5"] if ending == "duration" else []
    with open("pipe", "wb") as stdout, open("stderr", "w") as stderr, ended(start_perflet(
            "record", *OPTIONS, "--stack-data", "-o", output, *limit, *arguments,
            stdin=subprocess.DEVNULL, stdout=stdout if output == "-" else stderr, stderr=stderr,
            start_new_session=True)) as recorder:
        try:
            yield recorder
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(recorder.pid, signal.SIGKILL)


def check_that_it_ends(recorder, pipe, ending):
    wait_until(lambda: pipe.is_full() or recorder.poll() is not None)
    statuses = [0, 1, 125]
    if ending != "duration":
        assert recorder.poll() is None, Path("stderr").read_text()
        number = signal.Signals[ending]
        recorder.send_signal(number)
        statuses += [-number, 128 + number]
    assert recorder.wait(PATIENCE) in statuses, Path("stderr").read_text()
    # On a busy machine the time may be over before the output has stalled.
    said = "reader|samples, 0 lost" if ending == "duration" else "reader"
    assert re.search(said, Path("stderr").read_text()), "it lost data in silence"
    wait_until(lambda: not members(recorder.pid), PATIENCE)


@pytest.mark.parametrize("output, ending, command", [
    ("-", "SIGTERM", ""), ("pipe", "duration", ""),
    ("pipe", "SIGINT", "sleep 600"), ("-", "duration", "true")])
def test_it_ends_while_the_first_mappings_wait(pipe, output, ending, command):
    with varied(MANY_MAPPINGS) as target:
        with recording(output, ending, "-p", target.pid, *command.split()) as recorder:
            check_that_it_ends(recorder, pipe, ending)
        target.do("spin=1")


def test_duration_ends_it_while_a_slow_reader_takes_the_first_mappings(pipe):
    with varied(MANY_MAPPINGS) as target, recording("-", "duration", "-p", target.pid) as recorder:
        # Never so slow that it is given up on.
        wait_until(lambda: pipe.take_some() or "never began" in Path("stderr").read_text())
        pipe.take(1 << 30, recorder)
        assert recorder.wait(PATIENCE) == 0
    assert "reader" not in Path("stderr").read_text()


@pytest.mark.sanitize
@pytest.mark.parametrize("output, ending", [("-", "SIGHUP"), ("pipe", "duration")])
def test_it_ends_in_mid_run(pipe, output, ending):
    with varied("noise=1024") as target:
        print(f"spin={LONG}", file=target.process.stdin, flush=True)
        with recording(output, ending, "-p", target.pid) as recorder:
            pipe.take(30_000, recorder)
            check_that_it_ends(recorder, pipe, ending)
        assert target.process.poll() is None


@pytest.mark.sanitize
def test_signal_in_mid_run_ends_the_command_too(pipe):
    with recording("-", "SIGTERM", varied_program(), "noise=1024", f"spin={LONG}") as recorder:
        pipe.take(30_000, recorder)
        check_that_it_ends(recorder, pipe, "SIGTERM")


def test_duration_in_mid_run_leaves_the_command_to_finish(pipe):
    with recording("pipe", "duration", varied_program(), "noise=1024", "spin=300", "nap=2000",
                   "obey") as recorder:
        pipe.take(30_000, recorder)
        check_that_it_ends(recorder, pipe, "duration")
    assert "ready " in Path("stderr").read_text()


@pytest.mark.parametrize("output, ending", [("-", "SIGINT"), ("pipe", "duration")])
def test_it_ends_while_its_last_bytes_wait(pipe, output, ending):
    """Its command has exited, and all that is left fits the queue."""
    with recording(output, ending, "sh", "-c", '"$0" noise=1024 spin=20; : >done',
                   varied_program()) as recorder:
        wait_until(lambda: Path("done").exists() or pipe.take_some())
        pipe.fill()
        wait_until(lambda: len(members(recorder.pid)) <= 1)
        check_that_it_ends(recorder, pipe, ending)
