"""Perfetto's trace processor opens every kind of export, and finds in it only what happened."""
import re
import struct
import subprocess
from collections import Counter

import pytest

import made_events as made
from harness import perflet, script
from made_events import ENABLE_ON_EXEC, OSRELEASE, event, words
from made_perf_data import RAW, SWITCH_ID, sized, tracing_data
from needs import need_tracepoints, needs_root
from perf_tools import (READ_BY_PERF, RECORDINGS, export, perf, perf_record, perf_script,
                        shared_recording, threads_program)
from trace_processor import Trace
from tracing.traced import known_waits

pytestmark = pytest.mark.sanitize

LOST, SWITCH, SWITCHED_OUT = 2, 14, 1 << 13
SLEEPING, PREEMPTED = 1, 0x100
NOTICE = "not as the CPUs' schedule"


def switch(time, old, new, cpu=0, state=SLEEPING, period=1):
    fields = struct.pack("<HBBi16siiq16sii4x", SWITCH_ID, 0, 0, old, b"t%d" % old, old, 120, state,
                         b"t%d" % new, new, 120)
    return made.sample(0, time, old, cpu, period, sized(fields, "I"))


def turns(start, *tids, **options):
    """Each thread takes over from the one before, every 10 ns."""
    return [switch(start + 10 * place, old, new, **options)
            for place, (old, new) in enumerate(zip(tids, tids[1:]))]


def lost(time, cpu=0):
    return made.side_record(LOST, words(1, 5), time, cpu=cpu)


def write(records, path="perflet.data", flags=0):
    return made.write(path, [event("sched:sched_switch", 2, SWITCH_ID, flags, 1, RAW)], records,
                      {1: tracing_data(), OSRELEASE: made.text("6.1.0")})


def opened(*arguments):
    return Trace(export("perfetto", *arguments))


def values(trace, key):
    return trace.column("select coalesce(int_value, string_value) from slice join args "
                        f"using (arg_set_id) where key = 'debug.{key}' order by ts")


def test_complete_switches_give_each_cpu_its_schedule():
    write(turns(100, 0, 7, 8) + [switch(115, 0, 9, cpu=1), switch(120, 8, 7, state=PREEMPTED),
                                 switch(130, 7, 0, state=2)])
    assert NOTICE not in perflet("export", "-o", "out.pftrace").stderr
    assert Trace("out.pftrace").schedule() == [
        (0, 100, 110, 7, "S"), (0, 110, 120, 8, "R+"), (0, 120, 130, 7, "D"),
        (1, 115, None, 9, None)]


def test_a_cpu_that_is_never_idle_has_a_schedule_too():
    write(turns(100, 7, 8, 7, 8))
    assert opened().schedule() == [(0, 100, 110, 8, "S"), (0, 110, 120, 7, "S")]


@pytest.mark.parametrize("records, flags, arguments", [
    pytest.param([switch(100, 7, 0), switch(110, 7, 9), switch(120, 7, 0)], 0, [], id="one thread"),
    pytest.param([switch(100, 7, 9)], 0, [], id="one switch"),
    pytest.param(turns(100, 7, 8, 7), ENABLE_ON_EXEC, [], id="one program"),
    pytest.param(turns(100, *[7, 8] * 100, 9) + turns(5000, 7, 8), 0, [], id="two threads"),
    pytest.param(turns(100, 0, 7, 0, 7, period=3), 0, [], id="thinned"),
    pytest.param(turns(100, 0, 7, 0) + turns(200, 8, 0, 7), 0, [], id="--filter"),
    pytest.param(turns(100, 0, 7, 8, 0, 7, 8, 0), 0, ["--tid", "7,8"], id="--tid"),
])
def test_partial_switches_are_instants_on_their_threads(records, flags, arguments):
    write(records, flags=flags)
    expected = [(item["time"], item["tid"], item["fields"]["next_pid"])
                for item in script(*arguments)]
    assert NOTICE in perflet("export", "-o", "out.pftrace", *arguments).stderr
    trace = Trace("out.pftrace")
    assert trace.rows("select * from sched") == trace.rows("select * from thread_state") == []
    assert trace.rows("""select ts, tid, extract_arg(arg_set_id, 'debug.next_pid') from slice
        join thread_track on thread_track.id = track_id join thread using (utid)
        where slice.name = 'sched:sched_switch' order by ts""") == expected != []


@pytest.mark.parametrize("resumed", [8, 9])
def test_nothing_runs_across_a_loss(resumed):
    write(turns(100, 0, 7, 8) + [switch(150, 0, 5, cpu=1), lost(200)] + turns(200, resumed, 7, 0)
          + [switch(250, 5, 0, cpu=1)])
    trace = opened()
    assert trace.schedule() == [(0, 100, 110, 7, "S"), (0, 200, 210, 7, "S"), (1, 150, 250, 5, "S")]
    assert values(trace, "count") == [5]


def test_nothing_runs_across_a_gap_late_in_a_long_recording():
    write(turns(100, *[0, 7] * 9000, 8) + turns(10**6, 9, 7, 0))
    runs = Counter((run[3], run[2] - run[1]) for run in opened().schedule())
    assert runs == {(7, 10): 9001}


def test_a_span_of_time_keeps_its_part_of_the_schedule():
    write([switch(second * 10**9, old, new) for second, (old, new)
           in enumerate([(0, 7), (7, 0), (0, 8), (8, 0), (0, 9), (9, 0)], 1)])
    assert opened("--time", "2,4").schedule() == [(0, 3 * 10**9, 4 * 10**9, 8, "S")]


def test_inputs_share_the_cpus_only_one_after_the_other():
    first, later = write(turns(100, 0, 7, 8), "first"), write(turns(500, 9, 0, 6, 5), "later")
    assert opened(first, later).schedule() == [(0, 100, 110, 7, "S"), (0, 510, 520, 6, "S")]
    trace = opened(first, write(turns(105, 0, 3, 4), "meanwhile"))
    assert trace.schedule() == [(0, 100, 110, 7, "S")] and values(trace, "next_pid") == [3, 4]


@needs_root
@pytest.mark.parametrize("recorder", ["perflet", "perf"])
def test_a_real_programs_switches_give_no_schedule(recorder):
    need_tracepoints()
    path = "perflet.data"
    if recorder == "perf":
        perf("record", "-q", "-N", "--no-bpf-event",
             "-e", "sched:sched_switch", "-o", path, "--", threads_program())
    else:
        perflet("record", "-e", "sched:sched_switch", "--", threads_program())
    trace = opened(path)
    assert trace.rows("select * from sched") == []
    assert values(trace, "prev_state") == [item["fields"]["prev_state"] for item in script(path)]
    assert trace.slices("events")


def runs_by_perf(path):
    """From each switch in to the same thread's next switch out."""
    found, since = set(), {}
    for tid, seconds, fraction, way in re.findall(
            r"(\d+) +(\d+)\.(\d{9}): PERF_RECORD_SWITCH\w* (IN|OUT)",
            perf_script(path, "--show-switch-events", "-F", "tid,time")):
        if way == "IN":
            since[tid] = int(seconds + fraction)
        elif tid in since:
            found.add((int(tid), since.pop(tid), int(seconds + fraction)))
    return found


def runs(trace):
    return trace.rows("""select tid, ts, ts + dur from slice
        join thread_track on thread_track.id = track_id join thread using (utid)
        where thread_track.name = 'on CPU' order by ts""")


def test_switch_records_give_each_thread_its_runs():
    path = perf_record("--switch-events", command=["sh", "-c", "sleep 0.01; sleep 0.01; true"])
    trace, expected = opened(path), runs_by_perf(path)
    found = runs(trace)
    assert len(expected) >= 2 and expected <= set(found)
    # Beside those, a thread has at most the run that began the recording and the one that it ends.
    assert max(Counter(run[0] for run in set(found) - expected).values()) <= 2
    assert values(trace, "end").count("exited") == 3
    assert trace.rows("select * from sched") == []


def test_a_run_is_left_out_where_switch_records_were_lost():
    def switched(time, misc=0):
        return made.side_record(SWITCH, b"", time, misc=misc)

    made.write("perflet.data", [event("cpu-clock", 1)], [
        made.sample(0, 90), switched(100, SWITCHED_OUT), switched(200), lost(300),
        switched(300, SWITCHED_OUT), switched(400), switched(450, SWITCHED_OUT), switched(500),
        made.sample(0, 520)])
    assert runs(opened()) == [(7, 90, 100), (7, 400, 450), (7, 500, 520)]


@needs_root
@pytest.mark.parametrize("flag, mode, kind, track", [
    ("--syscalls", "locks", "syscall", "system calls"), ("--locks", "locks", "lock", "locks"),
    ("--off-cpu", "sleeps", "off_cpu", "off CPU")])
def test_calls_and_waits_are_slices_with_their_stacks(flag, mode, kind, track):
    need_tracepoints()
    perflet("record", flag, "--", known_waits(), mode, stdin=subprocess.DEVNULL)
    items, trace = script(kind=kind), opened()
    assert Counter(found[1:] for found in trace.slices(track)) == Counter(
        (item["time"] - item["duration"], item["time"]) for item in items) != Counter()
    named = [[frame["symbol"] for frame in item["stack"] if "symbol" in frame]
             for item in sorted(items, key=lambda item: item["time"] - item["duration"])
             if item.get("stack")]
    stacks = [text.split("\n") for text in values(trace, "stack")]
    assert len(stacks) == len(named) and (stacks or kind == "syscall")
    assert all(names == [name for name in stack if name in names]
               for names, stack in zip(named, stacks))


def test_fetched_values_are_arguments_of_instants():
    perflet("record", "-e", "cpu-clock:u", "--fetch", "where=%ip", "--",
            threads_program())
    samples = script()
    assert sorted(values(opened(), "where")) == sorted(sample["ip"] for sample in samples) != []


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_public_recording_opens_with_perfs_samples(name):
    path = shared_recording(name)
    trace = opened("--no-itrace", path)
    if name in READ_BY_PERF:
        times = re.findall(r"(?m)^ *(\d+)\.(\d{9}):", perf_script(path, "-F", "time"))
        assert Counter(trace.column("select ts from perf_sample")) == Counter(
            int(seconds + fraction) for seconds, fraction in times)
