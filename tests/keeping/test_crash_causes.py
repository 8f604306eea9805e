"""What a crash's snapshot says of it, with both samplers, and which snapshots are kept."""
import calendar
import os
import platform
import signal
import time
from pathlib import Path

import pytest

from harness import PERFLET, build_program, info, perflet, script, wait_until
from keeping.dying import CRASHES, SURVIVALS, check_crash, trigger_and_callers
from keeping.kept import counter, folder, keeper, snapshots
from keeping.kept import no_keeper_outlives_the_test  # noqa: F401
from needs import need_tracepoints
from recording.targets import running_target
from second_reader import triggers_of


@pytest.fixture(params=["perf", "ptrace"])
def sampler(request):
    if request.param == "perf":
        need_tracepoints()
    return request.param


def die(sampler, words, *options):
    """Gives the address that the program has announced."""
    return perflet("keep", "start", "app", "--foreground", "--sampler", sampler, "--trigger",
                   "crash", *options, "--", build_program("ways_to_die.c", "-pthread"),
                   *words.split(), status=None).stdout.strip()


def saved(number=1):
    return folder("app") / f"app.{number}.data"


def kept_triggers():
    return [info(folder("app") / name)["trigger"] for name in snapshots("app")]


@pytest.mark.parametrize("words", CRASHES)
def test_crash_has_the_cause_address_and_stack_of_its_fault(sampler, words):
    printed = die(sampler, words)
    # Without kprobes, only x86 tells perf events an address, and surely only one near 0.
    is_sure = sampler == "ptrace" or (words.startswith("null") and platform.machine() == "x86_64")
    check_crash(words, printed, saved(), may_lack_address=not is_sure)
    assert snapshots("app") == ["app.1.data"]


@pytest.mark.parametrize("words", SURVIVALS)
def test_fault_that_the_program_survives_leaves_nothing(sampler, words):
    die(sampler, words)
    assert [trigger["event"] for trigger in kept_triggers()] == ["exit"]
    assert {sample["event"] for sample in script(saved())} <= {"cpu-clock"}


def test_runtime_that_fails_just_after_its_last_fault_has_not_crashed(sampler):
    """The shell reaps each at once, so /proc cannot show that its handler is over."""
    perflet("keep", "start", "app", "--foreground", "--sampler", sampler, "--trigger", "crash",
            "--", "sh", "-c", 'for i in 1 2 3; do "$0" quit none 100; done; :',
            build_program("ways_to_die.c", "-pthread"))
    assert [trigger["event"] for trigger in kept_triggers()] == ["exit"]


@pytest.mark.parametrize("sampler, words", [
    ("ptrace", "overflow none"), ("ptrace", "overflow-thread none"), ("ptrace", "overflow exit"),
    ("ptrace", "overflow exit-altstack"), ("perf", "overflow seen-altstack")], indirect=["sampler"])
def test_overflowed_stack_has_its_frames(sampler, words, monkeypatch):
    monkeypatch.setenv("READ_RING", f"{PERFLET} keep read app -o - >/dev/null")
    die(sampler, words)
    trigger, callers = trigger_and_callers(saved())
    assert trigger["code"] in (1, 2) and len(callers) > 10 and set(callers) == {"recurse"}


def test_info_leads_with_the_crash_and_its_date():
    began = int(time.time())
    die("ptrace", "null exit")
    lines = perflet("info", saved()).stdout.splitlines()
    facts = {line[:10].strip(): line[11:] for line in lines[:lines.index("")]}
    assert lines[0].startswith("trigger    crash in ways_to_die")
    assert (facts["signal"], facts["address"]) == ("SIGSEGV: no mapping at this address", "0x18")
    date = time.strptime(facts["date"], "%Y-%m-%d %H:%M:%S UTC")
    assert began <= calendar.timegm(date) <= time.time()
    assert not any("clean" in line for line in lines if line.startswith("ended"))


def test_scrub_keeps_the_signal_and_leaves_the_address_out(sampler):
    die(sampler, "null exit", "--scrub")
    check_crash("null exit", None, saved())
    assert {trigger["address"] for trigger in triggers_of(saved().read_bytes())} == {0}


def test_trigger_still_finds_its_sample_after_a_merge():
    die("ptrace", "null none")
    die("ptrace", "abort none")
    perflet("export", "--format", "perflet", "-o", "merged", saved(2), saved(1))
    leading = [each for each in triggers_of(Path("merged").read_bytes()) if each["flags"] & 1]
    assert [(each["signal"], each["time"]) for each in leading] == [
        (sample["fields"]["sig"], sample["time"])
        for sample in script("merged") if "fields" in sample]
    assert len(leading) == 2 and info("merged")["trigger"]["signal"] == "SIGABRT"


def test_repeats_over_restarts_neither_shut_out_nor_push_out_another_crash(sampler):
    def run(words):
        die(sampler, words, "--snapshots", 3)
        return info("keep:app")["trigger"]["time"]

    times = [run(words) for words in ["null none"] * 4 + ["abort none"] + ["null none"] * 2]
    assert sorted((each["time"], each["dropped"]) for each in kept_triggers()) == [
        (times[0], 0), (times[4], 2), (times[6], 4)]
    (folder("app") / "counters").unlink()  # as when only the snapshots are on flash
    die(sampler, "nothing none", "--snapshots", 3)
    assert counter("app", "dropped") == 5
    assert sorted(each.get("signal", "") for each in kept_triggers()) == ["", "SIGABRT", "SIGSEGV"]
    assert not list(folder("app").glob(".*"))


def test_only_snapshot_of_a_crash_does_not_give_way_to_an_exit():
    for words in "null none", "abort none", "nothing none":
        die("ptrace", words, "--snapshots", 2)
    assert [each["signal"] for each in kept_triggers()] == ["SIGSEGV", "SIGABRT"]
    assert counter("app", "dropped") == 1


def test_window_of_a_killed_keeper_outlasts_an_exit_but_not_the_first_crash():
    die("ptrace", "null none")
    with running_target() as process:
        perflet("keep", "start", "app", "-p", process.pid)
        os.kill(keeper("app"), signal.SIGKILL)
        wait_until(lambda: "died" in perflet("keep", "list").stdout)
    (folder("app") / ".app.unfinished").write_text("as after a power cut")
    die("ptrace", "nothing none", "--snapshots", 2)
    assert info(saved(2))["ended"] == "cut"
    die("ptrace", "abort none", "--snapshots", 2)
    assert [each["signal"] for each in kept_triggers()] == ["SIGSEGV", "SIGABRT"]
    assert not list(folder("app").glob(".*"))


def test_storm_of_triggers_shares_snapshots():
    perflet("keep", "start", "app", "--foreground", "--trigger", "page-faults:u", "--call-graph",
            "none", "--snapshots", 100, "--", "sh", "-c", "for i in $(seq 50); do sleep 0; done")
    triggers = kept_triggers()
    assert sum(1 + each["others"] for each in triggers) == counter("app", "triggers") > 1000
    assert len(triggers) < 20


def test_replacing_stops_after_a_burst():
    with running_target() as process:
        perflet("keep", "start", "app", "-p", process.pid, "--snapshots", 2)
        for number in range(1, 26):
            os.kill(keeper("app"), signal.SIGUSR2)
            wait_until(lambda: counter("app", "triggers") == number)
    assert counter("app", "dropped") == 23
    assert 16 <= info(saved(2))["trigger"]["dropped"] <= 17
