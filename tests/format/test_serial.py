"""--armor and --max-rate: recordings over a slow link that is also a console."""
import os
import pty
import random
import re
import subprocess
from pathlib import Path

import pytest

from harness import info, perflet, script, start_perflet, wait_until
from recording.targets import LONG, ended, in_chain, share_one_cpu, summary, target

TEXT = Path(__file__).with_name("version-1.txt").read_text()
LINES = TEXT.splitlines(keepends=True)
MESSAGES = ["[   12.345678] usb 1-1: new high-speed USB device number 2\n",
            "eth0: link up\nrandom: crng init done\n", "<6>audit: avc { read } for pid=1\n"]


def interrupted(seed, gap):
    """The kernel prints wherever the terminal's output happens to be."""
    chance, log, at = random.Random(seed), "", 0
    while at < len(TEXT):
        size = chance.randrange(1, gap)
        log += TEXT[at:at + size] + chance.choice(MESSAGES)
        at += size
    return log


@pytest.mark.sanitize
@pytest.mark.parametrize("log", [
    interrupted(1, 1000).encode(),
    interrupted(2, 150).replace("\n", "\r\r\n").encode(),
    "".join(f"[10:41:{n % 60:02}] \x1b[0;32m{line}\x1b[m" for n, line in enumerate(LINES)).encode(),
    "".join(line[:40] + "\n" + line[40:] for line in LINES).encode(),
    "".join(line * 2 for line in LINES).encode(),
    "".join(line for number, line in enumerate(LINES) if number % 17).encode(),
    "".join(line[:9] + line[9 + (n % 17 == 3):] for n, line in enumerate(LINES)).encode(),
    TEXT.encode("utf-16"),
], ids=["messages", "many messages", "timestamps and colours", "wrapped", "doubled", "lost lines",
        "lost characters", "UTF-16"])
def test_console_log_reads_as_the_clean_recording(log):
    Path("clean.txt").write_text(TEXT)
    Path("console log.txt").write_bytes(log)
    assert script("--strict", "console log.txt") == script("clean.txt") != []


def test_lines_lost_together_cost_a_segment_and_are_reported():
    Path("log").write_text("".join(LINES[:60] + LINES[63:]))
    result = info("log")
    assert result["damaged_bytes"] and result["ended"] == "clean" and 32 <= result["samples"] < 96


def test_log_made_to_be_slow_is_refused_in_good_time():
    Path("log").write_text(("{" + ("A" * 70 + " \n") * 22 + "AAAA}\n") * 300)
    assert "not a recording" in perflet("info", "log", status=1, timeout=30).stderr


def test_recording_survives_a_terminal():
    outside, inside = pty.openpty()
    recorder = start_perflet("record", "--armor", "-o", "-", "--", target(), "say=hello",
                             "spin=200", stdout=inside, stderr=inside)
    os.close(inside)
    log = b""
    with recorder, open(outside, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while data := terminal.read(4096):
            log += data
    Path("log").write_bytes(log)
    assert recorder.returncode == 0
    samples, _, size = summary(log.decode())
    assert size == 79 * len(re.findall(rb"^\{[A-Za-z0-9+/]{76}\}\r$", log, re.M))
    read = script("--strict", "log")
    assert len(read) == samples and len(in_chain(read)) > samples / 2


def test_armored_stream_is_read_while_it_is_written():
    with (ended(start_perflet("record", "--armor", "-o", "-", "--", target(), f"spin={LONG}",
                              stdout=subprocess.PIPE)) as recorder,
          open("out", "w") as out,
          ended(start_perflet("script", "-", stdin=recorder.stdout, stdout=out))):
        try:
            wait_until(lambda: "inner" in Path("out").read_text())
        finally:
            recorder.terminate()
            recorder.wait()


def test_size_limit_counts_the_text():
    perflet("record", "--armor", "--max-size", "40K", "--stack-data", "--", target(), "noise=300")
    assert Path("perflet.data").stat().st_size <= 40 * 1024
    assert info()["ended"] == "clean" and info()["samples"]


@pytest.mark.parametrize("options", [["-F", "999"], ["-c", "1000000", "--armor"]])
def test_rate_is_kept_and_periods_add_up_to_the_time_used(options):
    """The program makes 4 MB a second of samples, and is a child that inherits the event."""
    rate = 200 * 1024
    perflet("record", "-e", "cpu-clock", "--stack-data", "--max-rate", rate, *options, "--",
            "sh", "-c", '"$0" noise=1500; true', target(), preexec_fn=share_one_cpu)
    result, samples = info(), script()
    size = Path("perflet.data").stat().st_size
    assert 0.1 * rate < size < rate * (result["duration"] / 1e9 + 0.5)
    assert 5 < len(samples) < 1000 and not result["lost"]
    assert sum(sample["period"] for sample in samples) == pytest.approx(1.5e9, rel=0.25)


def test_rate_that_is_not_reached_changes_nothing():
    perflet("record", "-e", "cpu-clock:u", "-c", "1000000", "--max-rate", "10M", "--", target(),
            "spin=100")
    assert {sample["period"] for sample in script()} == {1000000}
