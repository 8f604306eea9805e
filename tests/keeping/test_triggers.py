"""Snapshots, and what causes them. Tracepoints as triggers are tested in a guest."""
import os
import signal
from pathlib import Path

import pytest

from harness import info, perflet, script, symbols, wait_until
from keeping.kept import counter, folder, keeper, listed, snapshots
from keeping.kept import no_keeper_outlives_the_test  # noqa: F401
from needs import need_tracepoints, need_uprobes
from probes.probing import program
from recording.targets import go, in_chain, running_target, target


@pytest.mark.sanitize
def test_first_snapshots_are_kept_and_later_triggers_counted():
    place = Path("on flash").resolve()
    with running_target(*["spin=50", "say=done", "wait"] * 4) as process:
        perflet("keep", "start", "app", "-p", process.pid, "-F", "999", "--snapshots", 2,
                "--snapshot-dir", "on flash")
        for trigger in range(1, 5):
            go(process)
            assert process.stdout.readline() == "done\n"
            os.kill(keeper("app"), signal.SIGUSR2)
            wait_until(lambda: counter("app", "triggers") == trigger)
        assert sorted(os.listdir(place)) == ["app.1.data", "app.2.data"]
        assert counter("app", "snapshots") == 2 and snapshots("app") == []
    first, second = (script("--strict", place / name) for name in snapshots("app", place))
    assert in_chain(first) and len(second) > len(first) and second[:len(first)] == first


def test_targets_exit_saves_a_snapshot_and_ends_the_event():
    perflet("keep", "start", "app", "--", target(), "spin=100")
    wait_until(lambda: not listed()["app"]["running"])
    assert (folder("app") / "state").read_text() == "stopped: the target exited\n"
    assert in_chain(script("--strict", folder("app") / "app.1.data"))


def test_trigger_event_ends_its_snapshot_with_its_stack():
    with running_target("spin=1", "say=done", "wait", "spin=100", "touch=1", "say=done",
                        "wait") as process:
        go(process)
        assert process.stdout.readline() == "done\n"
        perflet("keep", "start", "app", "-p", process.pid, "--trigger", "page-faults:u",
                "--snapshots", 20)
        go(process)
        assert process.stdout.readline() == "done\n"
        faults = len(script("--event", "page-faults:u", "keep:app"))
        wait_until(lambda: counter("app", "snapshots") == faults)
        samples = script(folder("app") / f"app.{faults}.data")
    assert in_chain(samples)
    assert ["touch", "main"] in [symbols(s)[:2] for s in samples if s["event"] == "page-faults:u"]


def test_trigger_that_is_also_an_event_is_recorded_once():
    with running_target() as process:
        perflet("keep", "start", "app", "-p", process.pid, "--trigger", "faults", "-e", "faults")
        assert [event["name"] for event in info("keep:app")["events"]] == ["faults"]


def test_sdt_probe_is_a_trigger():
    need_uprobes()
    perflet("keep", "start", "app", "--foreground", "--trigger", f"sdt:{program()}:shop:sizes",
            "--", program())
    assert counter("app", "triggers") == 2 and len(snapshots("app")) == 2  # the second is the exit
    [hit] = [sample for sample in script(folder("app") / "app.1.data") if "fields" in sample]
    assert hit["fields"]["arg6"] == -5 and "main" in symbols(hit)


def test_crash_and_the_exit_that_follows_share_a_snapshot():
    need_tracepoints()
    perflet("keep", "start", "app", "--trigger", "crash", "--", "sh", "-c", "kill -SEGV $$")
    wait_until(lambda: not listed()["app"]["running"])
    assert snapshots("app") == ["app.1.data"]


def test_mistyped_restart_leaves_the_last_window():
    perflet("keep", "start", "app", "--foreground", "--", target(), "spin=100")
    before = script("keep:app")
    perflet("keep", "start", "app", "--", "no-such-program", status=127)
    assert script("keep:app") == before != []
    perflet("keep", "remove", "app")
    assert not folder("app").exists()
