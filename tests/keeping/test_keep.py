"""A kept event's life: start, list, read, stop and remove."""
import fcntl
import os
import random
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import PERFLET, info, perflet, run, script, start_perflet, wait_until
from keeping.kept import (SMALL_AND_FAST, counter, folder, keeper, kill_keeper, listed, snapshots,
                          status_number)
from keeping.kept import no_keeper_outlives_the_test  # noqa: F401
from needs import need_root
from recording.targets import (LONG, as_nobody, ended, go, in_chain, in_own_mounts,
                               running_target, target)

FAULTS = ["-e", "page-faults:u", "-c", "1", "--call-graph", "none"]


def touch(process):
    go(process)
    assert process.stdout.readline() == "done\n"


@pytest.mark.sanitize
def test_event_outlives_its_shell_and_is_read_from_another():
    with running_target("spin=100", "say=done", "wait") as process:
        start = [PERFLET, "keep", "start", "app", "-p", process.pid, "-e", "cpu-clock:u"]
        run("sh", "-c", shlex.join(map(str, start)) + "; kill -HUP 0", start_new_session=True,
            status=-signal.SIGHUP)
        touch(process)
        event = listed()["app"]
        assert event["running"] and event["id"] == int((folder("app") / "id").read_text())
        assert [(e["name"], e["attr"]["sample_freq"]) for e in event["events"]] == \
            [("cpu-clock:u", 99)]
        assert (folder("app") / "state").read_text() == "running\n"
        assert (folder("app") / "attr").read_text().startswith("cpu-clock:u\ttype=1 config=0 ")
        assert "app" in perflet("keep", "list").stdout
        perflet("keep", "read", "app", "-o", "app.data")
        assert len(in_chain(script("app.data"))) >= 5
        assert script("--strict", "keep:app") == script("app.data")
        assert counter("app", "samples") == info("app.data")["samples"]


def test_read_includes_all_up_to_its_call_and_consumes_nothing():
    with running_target(*["touch=50", "say=done", "wait"] * 6) as process:
        perflet("keep", "start", "app", "-p", process.pid, *FAULTS)
        touch(process)
        first = info("keep:app")["samples"]
        for round in range(1, 6):
            touch(process)
            assert info("keep:app")["samples"] == first + 50 * round
        assert info("keep:app")["samples"] == first + 250


@pytest.mark.sanitize
def test_stop_keeps_the_data_and_remove_deletes_it():
    with running_target("touch=100", "say=done", "wait") as process:
        perflet("keep", "start", "app", "-p", process.pid, *FAULTS)
        first_id = listed()["app"]["id"]
        assert "running already" in perflet("keep", "start", "app", "-p", process.pid,
                                            status=1).stderr
        touch(process)
        perflet("keep", "stop", "app")
        assert listed()["app"]["state"] == "stopped" and snapshots("app") == []
        kept = info("keep:app")
        assert kept["samples"] >= 100 and kept["ended"] == "clean"
        perflet("keep", "start", "app", "-p", process.pid, *FAULTS)
        assert listed()["app"]["id"] != first_id and info("keep:app")["samples"] == 0
        assert info(folder("app") / "previous.data")["samples"] == kept["samples"]
        perflet("keep", "remove", "app")
        assert not folder("app").exists() and process.poll() is None
    assert "no kept event 'app'" in perflet("info", "keep:app", status=1).stderr


def test_foreground_keeper_ends_cleanly_at_sigterm():
    with running_target() as process, \
            ended(start_perflet("keep", "start", "app", "--foreground", "-p", process.pid)) as own:
        wait_until(lambda: listed().get("app", {}).get("pid") == own.pid)
        own.terminate()
        assert own.wait() == 0
    assert info("keep:app")["ended"] == "clean"


def test_killed_keepers_window_is_saved_by_the_next_start():
    with running_target("touch=100", "say=done", "wait") as process:
        perflet("keep", "start", "app", "-p", process.pid, *FAULTS)
        touch(process)
        before = script("keep:app")
        assert len(before) >= 100
        kill_keeper("app")
        assert listed()["app"]["state"] == "died" and info("keep:app")["ended"] == "cut"
        perflet("keep", "start", "app", "-e", "no-such-event", "-p", process.pid, status=2)
        assert script("keep:app") == before
        perflet("keep", "start", "app", "-p", process.pid, *FAULTS)
        assert script(folder("app") / "app.1.data") == before and script("keep:app") == []


def test_stale_process_id_gets_no_signal():
    with running_target("say=done") as process:
        perflet("keep", "start", "app", "-p", process.pid)
        kill_keeper("app")
        (folder("app") / "pid").write_text(f"{process.pid}\n")
        with open(folder("app") / "pid") as reader:
            fcntl.lockf(reader, fcntl.LOCK_SH)
            assert not listed()["app"]["running"]
            perflet("keep", "stop", "app")
        perflet("keep", "remove", "app")
        touch(process)


@pytest.mark.sleeps
def test_200_kills_each_leave_a_readable_ring():
    moments = random.Random(1)
    samples = 0
    with running_target(f"noise={LONG}") as process:
        go(process)
        for kill in range(200):
            process.send_signal(signal.SIGCONT)
            perflet("keep", "start", "app", "-p", process.pid, "--snapshots", 2, *SMALL_AND_FAST)
            time.sleep(moments.uniform(0, 0.03))
            os.kill(keeper("app"), signal.SIGKILL)
            process.send_signal(signal.SIGSTOP)
            wait_until(lambda: not listed()["app"]["running"])
            found = info("keep:app")
            assert found["damaged_bytes"] == 0 and found["events"][0]["name"] == "cpu-clock:u"
            samples += found["samples"]
            if kill % 20 == 0:
                assert len(script("keep:app")) == found["samples"]
    assert samples > 0
    assert snapshots("app") == ["app.1.data", "app.2.data", "app.3.data"]


@pytest.mark.sleeps
def test_idle_event_wakes_its_keeper_at_most_once_a_second():
    with running_target() as process:
        perflet("keep", "start", "app", "-p", process.pid)
        time.sleep(1.5)  # for the start's own writes
        began, before = time.monotonic(), status_number(keeper("app"), "voluntary_ctxt")
        time.sleep(3)
        wakes = status_number(keeper("app"), "voluntary_ctxt") - before
        assert wakes <= time.monotonic() - began + 1


def test_file_permissions_decide_who_may_read():
    need_root()
    with as_nobody() as (nobody, shared), \
            running_target("touch=100", "say=done", "wait") as process:
        own = {"env": {**os.environ, "PERFLET_RUN_DIR": str(shared)}}
        other = [*nobody, shared / "perflet"]
        perflet("keep", "start", "app", "-p", process.pid, *FAULTS, **own)
        try:
            assert " running " in run(*other, "keep", "list", **own).stdout
            assert "Permission denied" in run(*other, "info", "keep:app", status=1, **own).stderr
            run(*other, "keep", "stop", "app", status=1, **own)
            (shared / "app/ring").chmod(0o644)
            touch(process)
            assert run(*other, "script", "keep:app", **own).stdout.count("page-faults") >= 100
        finally:
            perflet("keep", "remove", "app", **own)


def test_ring_is_taken_whole_at_the_start():
    result = in_own_mounts("""
        mkdir run; mount -t tmpfs -o size=1M none run
        "$1" keep start big --size 2M -- "$2" 2>&1 || ls -A run
        "$1" keep start fits --size 512K --foreground --snapshots 0 -- "$2"
        stat -c '%s %b %B' run/fits/ring""", PERFLET, target())
    *_, complaint, remedy, figures = result.stdout.splitlines()
    size, blocks, unit = map(int, figures.split())
    assert "No space left" in complaint and "--size" in remedy
    assert size == blocks * unit == 512 * 1024


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "needs an action"),
    (["start"], 2, "needs a NAME"),
    (["start", "../up", "--", "true"], 2, "cannot name a kept event"),
    (["start", "a", "--size", "4096", "--", "true"], 2, "32 KiB to 1 GiB"),
    (["start", "a", "--kernel", "--", "true"], 2, "--kernel takes"),
    (["start", "a", "--", "/no/such/program"], 127, "cannot run"),
    (["start", "a", "--snapshot-dir", "/proc/none", "--", "true"], 1, "--snapshot-dir"),
    (["read", "a", "--size", "1M"], 2, "does not suit keep read"),
    (["stop", "a"], 1, "no kept event 'a'"),
])
def test_mistake_is_named_and_leaves_nothing(words, status, message):
    assert message in perflet("keep", *words, status=status).stderr
    assert not folder("a").exists()


def test_remove_leaves_a_strangers_folder_alone():
    folder("other").mkdir(parents=True)
    (folder("other") / "id").write_text("precious")
    perflet("keep", "remove", "other", status=1)
    assert (folder("other") / "id").read_text() == "precious" and listed() == {}


@pytest.mark.parametrize("option", ["--overwrite", "--switch-output", "--switch-output=signal"])
def test_perfs_flight_recorder_options_give_the_keep_command(option):
    result = perflet("record", option, "--", "true", status=2, stdin=subprocess.DEVNULL)
    assert "perflet keep start NAME" in result.stderr and not Path("perflet.data").exists()
