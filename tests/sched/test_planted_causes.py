"""A control loop misses its deadline for a known reason, and --sched must name that."""
import functools
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from hardware.feed import build_module
from harness import ROOT, symbols
from planted_misses import (HIGH, LOOP, MIDDLE, MISSES, WORK, is_real_time, recorded,
                            shared_exact_guest)

MAIN = ["x86_64/current", "x86_64/rt"]
OTHERS = ["x86_64/oldest", "x86_64/newest", "arm/rt", "aarch64/rt", "mips/current"]
guest = shared_exact_guest(*MAIN, *OTHERS)

# What the loop's own figures hold besides each delay: the ways into and out of the kernel.
OVERHEAD = 150_000
TIMER_SLACK = 50_000  # of a normal thread, whose timer is due so much later than it asks

# With this weight, only the quota keeps the loop from running.
CGROUP = """[ -e /sys/fs/cgroup/tight ] || mount -t cgroup2 none /sys/fs/cgroup
    (cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir -p tight
     echo 3000 20000 >tight/cpu.max; echo 10000 >tight/cpu.weight)
"""
THROTTLED_LOOP = "sh -c 'echo $$ >/sys/fs/cgroup/tight/cgroup.procs; exec late_loop normal $0'"


def thread(name, priority, function):
    return lambda cause, guest: (
        (cause["kind"], cause["name"], cause.get("priority")) == ("thread", name, priority)
        and function in symbols(cause))


def named(kind, word):
    return lambda cause, guest: cause["kind"] == kind and word in cause["name"].lower()


def timers(cause, guest):
    """PREEMPT_RT moves their expiry from the interrupt to a softirq."""
    return (cause["kind"] == ("softirq" if is_real_time(guest) else "irq")
            and cause.get("timer") == "timerfd_tmrproc")


def throttled(cause, guest):
    return named("idle", "throttled")(cause, guest) and cause["throttled"] == "cgroup"


@dataclass(frozen=True)
class Plant:
    command: str
    is_named_by: Callable
    guests: list
    before: str = ""
    after: str = ""
    module: str = ""  # of tests/module


PLANTS = {
    "thread": Plant("late_loop thread", thread("hog", HIGH, "hog_the_cpu"), MAIN + OTHERS),
    "outsider": Plant("late_loop nothing", thread("rival", HIGH, "rival_work"), MAIN,
                      before="late_loop rival 10000 &", after="kill $!"),
    "inversion": Plant("late_loop inversion", thread("middle", MIDDLE, "middle_work"),
                       MAIN + OTHERS),
    "storm": Plant("late_loop storm", named("irq", "storm"), MAIN, module="storm"),
    "slow_waking": Plant("late_loop nothing", named("idle", "leaving idle"), ["x86_64/rt"],
                         module="slow_waking", after="rmmod slow_waking"),
    "timers": Plant("late_loop timers", timers, [*MAIN, "mips/current"],
                    before="for tid in $(pidof ktimers/0); do late_loop promote $tid; done"),
    "network": Plant("late_loop network", named("softirq", "net_rx"), [*MAIN, "x86_64/newest"],
                     before="ip link set lo up"),
    "cgroup": Plant(THROTTLED_LOOP, throttled, [*MAIN, "x86_64/oldest", "x86_64/newest"],
                    before=CGROUP),
    # The thread that takes up the slack is not to blame.
    "cgroup_on_a_busy_cpu": Plant(THROTTLED_LOOP, throttled, ["x86_64/current", "x86_64/newest"],
                                  before=CGROUP + "late_loop idler 100 &", after="kill $!"),
}


def plants(*names):
    return pytest.mark.parametrize("name", [
        pytest.param(name, marks=pytest.mark.only_with(guest=PLANTS[name].guests))
        for name in names or PLANTS])


@functools.cache
def run_of(guest, name):
    plant = PLANTS[name]
    if plant.module:
        module = build_module(guest.machine, ROOT / f"tests/module/{plant.module}.c")
        guest.run("insmod /plant.ko", put={"/plant.ko": module})
    return recorded(guest, f"{plant.command} {MISSES}", plant.before, plant.after)


def explanations(guest, name):
    """Each miss with the delay, or the wait for a lock, that perflet has for it."""
    run = run_of(guest, name)
    waits = run.locks if name == "inversion" else run.delays
    return [(miss, miss.longest(waits)) for miss in run.misses]


def time_covered(delays, start, end):
    return sum(max(0, min(delay["time"], end) - max(delay["time"] - delay["duration"], start))
               for delay in delays)


@plants()
def test_planted_cause_is_named_first(guest, name):
    wrong = [wait for _, wait in explanations(guest, name)
             if not (wait["causes"] and PLANTS[name].is_named_by(wait["causes"][0], guest))]
    assert len(wrong) <= MISSES // 20, wrong[0]


@plants()
def test_nearly_all_of_each_delay_is_attributed(guest, name):
    delays = run_of(guest, name).delays
    assert len(delays) >= MISSES
    for delay in delays:
        durations = [cause["duration"] for cause in delay["causes"]]
        known = sum(cause["duration"] for cause in delay["causes"] if cause["kind"] != "unknown")
        assert 0.95 * delay["duration"] <= known <= sum(durations) <= delay["duration"], delay
        assert durations == sorted(durations, reverse=True)


@plants(*(name for name in PLANTS if name != "inversion"))
def test_delay_is_as_long_as_the_loop_found_it(guest, name):
    run = run_of(guest, name)
    priority, slack = (0, TIMER_SLACK) if "cgroup" in name else (LOOP, 0)
    for miss in run.misses:
        count = sum(miss.due < delay["time"] <= miss.woke for delay in run.delays)
        before_waking = time_covered(run.delays, miss.due, miss.woke)
        assert 0 <= miss.woke - miss.due - before_waking < slack + count * OVERHEAD, miss
        at_work = time_covered(run.delays, miss.woke, miss.done)
        assert 0 <= miss.done - miss.woke - at_work < WORK + OVERHEAD, miss
        delay = miss.longest(run.delays)
        assert delay["reason"] == "preempted" or delay["time"] < miss.woke
        assert (delay["priority"], delay["cpu"]) == (priority, 0)


@plants("thread")
def test_delays_begin_at_timers_and_at_preemptions(guest, name):
    assert {delay["reason"] for _, delay in explanations(guest, name)} == {"timer", "preempted"}


@plants("inversion")
def test_inversion_is_called_one(guest, name):
    for miss, lock in explanations(guest, name):
        assert lock["inversion"] is True
        assert 0 <= miss.locked - miss.woke - lock["duration"] < OVERHEAD, (miss, lock)
