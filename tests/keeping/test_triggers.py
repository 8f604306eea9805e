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
def test_first_and_newest_snapshots_are_kept_and_the_others_counted():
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
        assert counter("app", "dropped") == listed()["app"]["dropped"] == 2
        assert "snapshots dropped: 2" in perflet("keep", "list").stdout
    triggers = [info(place / name)["trigger"] for name in snapshots("app", place)]
    assert [(each["event"], each["dropped"]) for each in triggers] == [
        ("SIGUSR2", 0), ("SIGUSR2", 2)]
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
        wait_until(lambda: counter("app", "triggers") == faults)
        files = [folder("app") / f"app.{n + 1}.data" for n in range(counter("app", "snapshots"))]
        samples = script(files[-1])
    triggers = [info(path)["trigger"] for path in files]
    assert sum(1 + trigger["others"] for trigger in triggers) == faults
    assert {(each["event"], each["tid"], each["time"]) for each in triggers} <= {
        (sample["event"], sample["tid"], sample["time"]) for sample in samples}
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
