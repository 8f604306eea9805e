"""What --sched records and reports: its target, its losses, chains of locks, and what it leaves."""
import functools
import json
import math
import re
from pathlib import Path

import pytest

from format.second_reader import build_sample, samples_of
from guests.support import boot, cross_program, make_sysroot
from harness import info, perflet, script, symbols

MS = 1_000_000
OUTER_FUTEX = "outer_lock+0x4"  # where musl has the word of a mutex
INSTANCES = "/sys/kernel/tracing/instances"


def files():
    return {"/bin/held_up": cross_program("x86_64", "held_up.c")}


@pytest.fixture(scope="module")
def guest():
    with boot("x86_64", exact_clock=2) as machine:
        machine.put(files())
        machine.run("mount -t tracefs none /sys/kernel/tracing")
        yield machine


@functools.cache
def content(guest, commands, name="perflet.data"):
    return guest.run(f"set -e; rm -f *.data\n{commands}", get=[name]).files[f"/out/{name}"]


def recorded(guest, *arguments):
    """Gives the arguments with which a host command reads the recording."""
    Path("perflet.data").write_bytes(content(guest, *arguments))
    return "--sysroot", make_sysroot(Path("root"), files())


def of_thread(entries, name):
    return [entry for entry in entries if entry["comm"] == name]


def worst(entries):
    return max(entries, key=lambda entry: entry["duration"])


CHAIN = "perflet record --sched -- held_up chain"
TICKS = """(sleep 0.7; held_up spin 30) &
    perflet record --sched -- held_up tick 1000"""


@pytest.mark.parametrize("options", ["", "--locks"])
def test_a_chain_of_locks_is_followed_to_its_end(guest, options):
    reading = recorded(guest, CHAIN.replace("--sched", f"--sched {options}".strip()))
    lock = worst(of_thread(script(*reading, kind="lock"), "top"))
    assert (lock["name"], lock["priority"], lock["inversion"]) == (OUTER_FUTEX, 80, True)
    assert [(holder["comm"], holder["depth"], holder["priority"]) for holder in lock["holders"]] \
        == [("outer", 1, 20), ("inner", 2, 10)]
    cause = lock["causes"][0]
    assert (cause["name"], cause["priority"]) == ("meddler", 50) and "meddle" in symbols(cause)
    assert cause["duration"] == pytest.approx(40 * MS, rel=0.05)


def test_perfs_command_gets_a_line_that_does_its_job(guest):
    advice = perflet("sched", "record", status=2).stderr
    record, report = re.search(r"(?m)^  (perflet .*) && perflet (.*)", advice).groups()
    reading = recorded(guest, record.replace("COMMAND", "held_up chain"))
    assert "a priority inversion" in perflet(*report.split(), *reading).stdout


def test_the_story_of_an_inversion_is_in_the_order_of_time(guest):
    text = perflet("report", "--sched", *recorded(guest, CHAIN)).stdout
    assert re.search(r"(?s)top \(\d+, priority 80\) waited 4\d\.\d ms for the lock outer_lock\S* "
                     r"a priority inversion\n.*?outer \(\d+, priority 20\) held the lock.*?"
                     r"inner \(\d+, priority 10\) held a lock that a holder needed.*?"
                     r"meddler \(\d+, priority 50\) ran for.*?held_up\.c:\d+.*?it ran\n.*?"
                     r"PTHREAD_PRIO_INHERIT", text)
    assert not re.search(r"(?m)^inner .* waited", text), "the lock's story has told that"


def test_locks_that_inherit_priority_give_no_inversion(guest):
    reading = recorded(guest, "perflet record --sched --locks -- held_up inherit")
    locks = of_thread(script(*reading, kind="lock"), "top")
    assert locks and not any(lock.get("inversion") for lock in locks)
    assert worst(of_thread(script(*reading, kind="delay"), "meddler"))["causes"][0]["name"] \
        == "inner"


def test_a_thread_that_raises_its_priority_is_blamed_at_that(guest):
    reading = recorded(guest, "perflet record --sched -- held_up promoted")
    cause = worst(of_thread(script(*reading, kind="delay"), "sleeper"))["causes"][0]
    assert (cause["kind"], cause["name"], cause["priority"]) == ("thread", "climber", 90)


def test_an_outsider_that_has_exited_still_has_its_stack(guest):
    delays = script(*recorded(guest, TICKS), kind="delay")
    assert {delay["comm"] for delay in delays} <= {"perflet", "held_up", "ticker"}
    late = worst(delays)
    assert late["duration"] == pytest.approx(30 * MS, abs=1.5 * MS)
    assert late["causes"][0]["name"] == "spinner" and "spin" in symbols(late["causes"][0])
    assert {"usleep", "tick"} <= set(symbols(late))
    assert sum(cause["duration"] for cause in late["causes"]) == late["duration"]


def test_a_stack_that_was_not_taken_at_its_own_sleep_is_marked(guest):
    delays = [delay for delay in script(*recorded(guest, TICKS), kind="delay") if delay["stack"]]
    taken = sum(event["samples"] for event in info()["events"]
                if event["name"] == "context-switches")
    assert 0 < sum("stack_guessed" not in delay for delay in delays) <= taken < len(delays) / 20


def test_the_table_has_the_figures_of_the_delays(guest):
    reading = recorded(guest, TICKS)
    times = sorted(delay["duration"] for delay in script(*reading, kind="delay"))
    report = json.loads(perflet("report", "--sched", "--json", *reading).stdout)
    row, = report["delays"]
    assert (row["comm"], row["count"], row["worst"], row["duration"]) \
        == ("ticker", len(times), times[-1], sum(times))
    for key, share in ("median", 0.5), ("p99", 0.99):
        assert row[key] == pytest.approx(times[math.ceil(share * len(times)) - 1], rel=0.002)
    for bar in row["histogram"]:
        assert bar["count"] == sum(bar["from"] <= time < max(2 * bar["from"], 1000)
                                   for time in times)
    assert sum(bar["count"] for bar in row["histogram"]) == len(times)
    stories = report["worst_delays"]
    assert worst(stories)["duration"] == times[-1]
    assert stories == sorted(stories, key=lambda story: story["time"] - story["duration"])


def test_a_filter_chooses_delays_and_leaves_their_causes_whole(guest):
    reading = recorded(guest, TICKS)
    perflet("export", "--format", "perf", "-o", "sched.perf")
    for name in "perflet.data", "sched.perf":
        report = json.loads(perflet("report", "--sched", "--json", "--comm", "ticker", *reading,
                                    name).stdout)
        assert [row["comm"] for row in report["delays"]] == ["ticker"]
        assert worst(report["worst_delays"])["causes"][0]["name"] == "spinner"


def test_echoes_decode_as_the_format_says(guest):
    recorded(guest, TICKS)
    samples = samples_of(Path("perflet.data").read_bytes())
    perflet("export", "--format", "perf", "-o", "sched.perf")
    exported, at = Path("sched.perf").read_bytes(), 0
    traced = [sample for sample in samples if sample["raw"]]
    assert len(traced) > 4000 and info()["samples"] == len(samples)
    assert Path("perflet.data").stat().st_size < 20_000 + 3 * len(traced)
    for sample in traced:
        at = exported.index(build_sample(sample)[16:], at)  # after the header and the id


def test_an_outsider_that_holds_nobody_up_gives_no_stack(guest):
    recorded(guest, """(sleep 0.5; held_up spin 200) &
        perflet record --sched -- sleep 1""")
    counts = {event["name"]: event["samples"] for event in info()["events"]}
    assert counts["sched:sched_switch"] and counts["cpu-clock:I"] < 10, "the spinner gave 100"


@pytest.mark.parametrize("target, names", [
    ("-p $!", {"first", "second", "child"}),
    ("-t $(ls /proc/$!/task | sort -n | tail -n 1)", {"second"}),
    ("--comm child", {"child"}),
])
def test_only_the_targets_delays_are_told(guest, target, names):
    reading = recorded(guest, f"""held_up both 1500 & sleep 0.1
        perflet record --sched {target} --duration 0.2; wait""")
    delays = script(*reading, kind="delay")
    assert {delay["comm"] for delay in delays} == names
    assert all(len(of_thread(delays, name)) > 150 for name in names)


def test_a_loss_is_counted_and_makes_up_no_delay(guest):
    reading = recorded(guest, """held_up tick 4500 & loop=$!
        perflet record --sched -p $loop & sleep 1; kill -STOP $!; sleep 3; kill -CONT $!; wait""")
    delays = script(*reading, kind="delay")
    # Each cycle has two switches, a waking, a timer's start and expiry, and an interrupt's exit.
    assert info()["lost"] >= 6 * (4400 - len(delays)) / 2
    assert 1000 < len(delays) < 4000 and worst(delays)["duration"] < MS


def test_throttled_real_time_threads_are_named(guest):
    reading = recorded(guest, """echo 20000 >/proc/sys/kernel/sched_rt_runtime_us
        perflet record --sched -- held_up spin 300
        echo 950000 >/proc/sys/kernel/sched_rt_runtime_us""")
    late = worst(script(*reading, kind="delay"))
    assert late["causes"][0]["throttled"] == "realtime"
    assert late["causes"][0]["duration"] > 0.95 * late["duration"] > 10 * MS


def test_a_deadline_thread_is_late_when_it_overruns_and_not_when_it_yields(guest):
    reading = recorded(guest, "perflet record --sched -- held_up periods 10")
    delays = of_thread(script(*reading, kind="delay"), "periodic")
    timed = [delay["duration"] for delay in delays if delay["reason"] == "timer"]
    assert len(timed) == 10 and max(timed) < MS
    late, = [delay for delay in delays if delay["duration"] > 10 * MS]
    assert (late["reason"], late["causes"][0]["throttled"]) == ("preempted", "realtime")
    assert "raise its sched_runtime" in perflet("report", "--sched", *reading).stdout


def test_a_step_of_the_wall_clock_makes_up_no_delay(guest):
    reading = recorded(guest, "perflet record --sched -- held_up stepped")
    assert worst(of_thread(script(*reading, kind="delay"), "alarm"))["duration"] < MS


def test_only_waits_for_the_chosen_cpus_are_delays():
    with boot("x86_64", cpus=2) as guest:
        guest.put(files())
        reading = recorded(guest, """held_up tick 100000 &
            perflet record --sched -a -C 1 -- taskset 2 sleep 0.3; kill $!""")
    samples = samples_of(Path("perflet.data").read_bytes())
    assert any(b"ticker" in sample["raw"] for sample in samples if sample["raw"]), "on CPU 0"
    assert {delay["cpu"] for delay in script(*reading, kind="delay")} == {1}


def test_a_timerfd_that_waits_for_the_kernels_thread_is_told_as_that():
    with boot("x86_64", kernel="rt", exact_clock=2) as guest:
        guest.put(files())
        reading = recorded(guest, "perflet record --sched -- held_up timerfd")
    text = perflet("report", "--sched", "--comm", "reader", *reading).stdout
    assert re.search(r"(?s)reader \(\d+, priority 80\) waited [23]\d\.\d ms.*?"
                     r"meddler \(\d+, priority 50\) ran.*?Sleep with clock_nanosleep", text)


def test_a_thread_that_never_runs_fires_the_trigger(guest):
    reading = recorded(guest, """held_up tick 100000 & loop=$!
        echo 100000 >/proc/sys/kernel/sched_rt_runtime_us  # enough for the loop alone
        perflet keep start starved -p $loop --trigger delay:2ms --snapshot-dir /out
        sleep 0.1; held_up spin 100000 & sleep 3; kill $!; ls starved.1.data
        echo 950000 >/proc/sys/kernel/sched_rt_runtime_us
        perflet keep remove starved; kill $loop; wait""", "starved.1.data")
    story = json.loads(perflet("report", "--json", *reading).stdout)["worst_delays"][0]
    assert story["trigger"] and story["unfinished"] and story["duration"] > 1000 * MS


def test_a_recorder_that_is_killed_leaves_no_tracing_on(guest):
    assert guest.run(f"""held_up tick 3000 & loop=$!
        perflet record --sched -p $loop 2>/dev/null & sleep 1
        cat {INSTANCES}/*/tracing_on; kill -KILL $!; sleep 0.5; cat {INSTANCES}/*/tracing_on
        perflet record --sched -- true 2>/dev/null; ls {INSTANCES}; kill $loop; wait
        """).stdout.split() == ["1", "0"]


@pytest.mark.parametrize("command, words", [
    ("perflet record --sched --sampler ptrace -- true", "--sched"),
    ("perflet record --sched -k realtime -- true", "needs the monotonic clock"),
    ("su user -c 'perflet record --sched -o /tmp/own.data -- true'", "tracing takes root"),
    ("perflet keep start bad --trigger delay", "as in delay:2ms"),
    ("perflet keep start bad --trigger delay:0", "as in delay:2ms"),
    ("perflet keep start bad --trigger delay:soon", "soon"),
    ("perflet keep start bad --kernel -e sched:sched_switch --sched", "--kernel takes"),
])
def test_what_cannot_work_is_refused(guest, command, words):
    result = guest.run(f"{command}; status=$?; ls {INSTANCES}; exit $status", check=False)
    assert result.status in (1, 2, 125) and words in result.stderr and not result.stdout


def test_nothing_of_the_kernels_memory_is_stored_between_fields():
    """PREEMPT_RT's events have gaps. With this option, each free page is filled with 0xaa."""
    with boot("x86_64", kernel="rt", exact_clock=2, append="page_poison=1") as guest:
        guest.put(files())
        result = guest.run("""set -e
            perflet keep start raw --kernel -e sched:sched_switch -e sched:sched_process_exec
            perflet record --sched -o sched.data -- held_up tick 100
            perflet keep read raw -o kernel.data""", get=["sched.data", "kernel.data"])
    for data in result.files.values():
        raws = [sample["raw"] for sample in samples_of(data) if sample["raw"]]
        assert len(raws) > 200 and not any(b"\xaa\xaa" in raw for raw in raws)
    Path("kernel.data").write_bytes(result.files["/out/kernel.data"])
    assert "/bin/held_up" in [sample["fields"].get("filename") for sample in script("kernel.data")]


def test_the_switches_of_one_program_give_no_delays_and_a_pointer(guest):
    recorded(guest, "perflet record -e sched:sched_switch,sched:sched_waking -- held_up both 200")
    result = perflet("report", "--json")
    assert "delays" not in json.loads(result.stdout) and "--sched" in result.stderr
