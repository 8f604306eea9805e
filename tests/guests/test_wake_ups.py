"""--off-cpu ends a sleep at its wake-up, against a program that reads its own schedstat."""
import json
import re
from pathlib import Path

import pytest

from guests.support import boot, cross_program, make_sysroot
from harness import perflet, script, symbols

MS = 1_000_000
SLEEPS = ("by_timer", "by_outsider", "by_other_cpu")
RECORD = "perflet record -m 2M --off-cpu"
COMMAND = "-- sleeper sleeper </dev/zero"
ATTACH = ("sleeper sleeper <>go & sleeper=$!; "
          "until grep -q '(sleeper) S' /proc/$sleeper/stat; do sleep 0.02; done; "
          f"{RECORD} %s & until [ -e perflet.data ]; do kill -0 $! || exit; sleep 0.02; done; "
          "echo >go; wait $sleeper; kill $!; wait $!")
TARGETS = {
    "command": f"{RECORD} {COMMAND}",
    "process": ATTACH % "-p $sleeper",
    "thread": ATTACH % "-t $sleeper",
    "all": f"{RECORD} -a {COMMAND}",
    "comm": f"{RECORD} --comm sleeper {COMMAND}",
    "namespace": f"unshare -pf --mount-proc {RECORD} {COMMAND}",
}
on_one_kernel = pytest.mark.only_with(guest=["current"])


def programs():
    program = cross_program("x86_64", "known_ready.c", "-pthread", "-funwind-tables")
    return {"/bin/sleeper": program, "/bin/hog": program}


@pytest.fixture(scope="module", params=["oldest", "current", "newest"])
def guest(request):
    with boot("x86_64", kernel=request.param, cpus=2) as booted:
        booted.run("mkfifo ask answer go", put=programs())
        yield booted


@pytest.fixture
def sysroot(tmp_path):
    return ["--sysroot", make_sysroot(tmp_path / "sysroot", programs())]


def record(guest, commands):
    """Gives each function's sleeps as the program tells them: the whole time, and that ready."""
    result = guest.run(f"rm -f perflet.data; hog hog & hog=$!; ({commands}); status=$?; "
                       "kill $hog; wait; exit $status", get=["perflet.data"])
    Path("perflet.data").write_bytes(result.files["/out/perflet.data"])
    assert " 0 lost" in result.stderr
    lines = [line.split() for line in result.stdout.splitlines()]
    return {name: [(int(line[1]), int(line[2])) for line in lines if line[0] == name]
            for name in SLEEPS}


def sleeps_in(name, sleeps):
    return [sleep for sleep in sleeps if name in symbols(sleep) and sleep["state"] == "S"]


def check_parts(sleeps, told):
    for name in SLEEPS:
        found = sleeps_in(name, sleeps)
        assert found and all("ready" in sleep and "includes_ready" not in sleep for sleep in found)
        # The two accounts differ in a round in which the host has held the guest up.
        assert any(ready > 5 * MS and abs(sleep["ready"] - ready) < 2 * MS
                   and 5 * MS < sleep["duration"] <= whole - sleep["ready"]
                   for sleep in found for whole, ready in told[name]), (name, told[name])
    assert not [sleep for sleep in sleeps_in("by_timer", sleeps) if "waker" in sleep]


@pytest.mark.parametrize("target", TARGETS)
def test_sleep_ends_at_its_wake_up_whoever_wakes(guest, sysroot, target):
    told = record(guest, TARGETS[target])
    sleeps = script(*sysroot, kind="off_cpu")
    check_parts(sleeps, told)
    if target != "thread":
        assert {sleep["waker"]["comm"] for sleep in sleeps_in("by_other_cpu", sleeps)
                if "waker" in sleep} == {"ringer"}


@on_one_kernel
def test_views_have_the_shortened_sleep_and_the_report_points_to_sched(guest, sysroot):
    record(guest, TARGETS["command"])
    naps = sleeps_in("by_timer", script(*sysroot, kind="off_cpu"))
    asleep, ready = ([nap[key] for nap in naps] for key in ("duration", "ready"))
    report = json.loads(perflet("report", "--json", *sysroot).stdout)
    (row,) = [row for row in report["off_cpu"] if "by_timer" in row["waiters"][0]["stack"]]
    assert [row[key] for key in ("duration", "longest", "ready", "longest_ready")] == [
        sum(asleep), max(asleep), sum(ready), max(ready)]
    assert "sleep" in row["symbol"]  # and not the helper through which musl makes every call
    assert re.search(r"sleeper waited up to .* for a CPU.*\n.*--sched",
                     perflet("report", *sysroot).stdout)

    folded = [line.rsplit(" ", 1) for line in
              perflet("export", "--format", "folded", *sysroot).stdout.splitlines()]
    all_asleep = sum(sleep["duration"] for sleep in script(*sysroot, kind="off_cpu"))
    assert (sum(int(weight) for stack, weight in folded if ";by_timer;" in stack)
            / sum(int(weight) for _, weight in folded)
            == pytest.approx(sum(asleep) / all_asleep, rel=0.01))


@on_one_kernel
def test_interrupted_outsider_leaves_no_stack_and_no_name(guest):
    record(guest, TARGETS["command"])
    perflet("export", "--format", "perf", "-o", "all.perf")
    wakings = [sample for sample in script("all.perf", kind="sample")
               if sample["event"].startswith("sched:sched_waking")]
    assert [waking for waking in wakings if waking["tid"] == 0]
    assert all(len(waking["stack"]) == 1 and "regs" not in waking
               for waking in wakings if waking["comm"] not in ("sleeper", "ringer"))
    assert b"hog\0" not in b"".join(re.findall(rb"/bin/\w+\0", Path("all.perf").read_bytes()))


@on_one_kernel
def test_waking_that_overtakes_the_switch_still_ends_the_sleep(guest):
    record(guest, f"{RECORD} --call-graph none -- sleeper rally")
    sleeps = script(kind="off_cpu")
    # A thread's first sleep may lack such a waking, since the recorder does not know it yet.
    assert len(sleeps) > 100 and sum("ready" not in sleep for sleep in sleeps) <= 2


@on_one_kernel
def test_sleeps_and_locks_go_together_with_sched(guest, sysroot):
    told = record(guest, f"{RECORD} --locks --sched {COMMAND}")
    sleeps = script(*sysroot, kind="off_cpu")
    check_parts(sleeps, told)
    delays = [delay["duration"] for delay in script(*sysroot, kind="delay")
              if delay["comm"] == "sleeper"]
    assert any(abs(delay - sleep["ready"]) < 2 * MS
               for sleep in sleeps_in("by_outsider", sleeps) for delay in delays)


@on_one_kernel
def test_sampled_sleeps_leave_out_the_time_ready(guest, sysroot):
    told = record(guest, f"taskset 2 perflet record --sampler ptrace --off-cpu -F 500 {COMMAND}")
    sleeps = [sleep for sleep in script(*sysroot, kind="off_cpu")
              if set(SLEEPS) & set(symbols(sleep))]
    whole, ready = (sum(times[part] for name in SLEEPS for times in told[name]) for part in (0, 1))
    assert 0 < sum(sleep["duration"] for sleep in sleeps) < whole - ready / 2
    assert not [sleep for sleep in sleeps if "ready" in sleep or "includes_ready" in sleep]
