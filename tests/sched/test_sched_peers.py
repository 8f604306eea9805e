"""--sched beside perf sched and cyclictest, and the keeper that waits for a miss."""
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import pytest

from guest_runner.programs import debian_programs
from harness import info, need_program, perflet, run, script
from planted_misses import MISSES, read_run, recorded, shared_exact_guest

guest = shared_exact_guest("x86_64/current", "x86_64/rt")

ROUNDING = 2_000  # timehist cuts each of its figures to a microsecond
LINE_OF_THE_LOOP = re.compile(r"([\d.]+) \[\d+\] +loop\[[\d/]+\]" + r" +(\S+)" * 4)
PEERS_NEED = "mkdir -p /dev/shm; mount -t tracefs none /sys/kernel/tracing || true"


@dataclass(frozen=True)
class Turn:
    """A line of `perf sched timehist`: one time that a thread had the CPU."""
    start: int
    away: int  # since its last turn
    delay: int  # since its wake-up, if it had slept
    was_preempted: bool


def turns_of_the_loop(perf_data):
    def nanoseconds(text, unit):
        return int(text.replace(".", "")) * unit // 10 ** len(text.partition(".")[2])

    table = run(need_program("perf"), "sched", "timehist", "-f", "--state", "-i", perf_data).stdout
    turns, last_state = [], None
    for end, *spans, state in LINE_OF_THE_LOOP.findall(table):
        away, delay, ran = (nanoseconds(span, 10**6) for span in spans)
        if last_state:
            turns.append(Turn(nanoseconds(end, 10**9) - ran, away, delay, last_state[0] in "RW"))
        last_state = state
    return turns


def assert_agreement(delays, turns):
    """Every turn follows one delay, of the same length, and there is no other delay."""
    assert sum(max(turn.delay, turn.away * turn.was_preempted) > 2_000_000
               for turn in turns) >= MISSES - 1
    delays = [delay for delay in delays
              if turns[0].start - ROUNDING <= delay["time"] <= turns[-1].start + ROUNDING]
    assert len(delays) == len(turns)
    for delay, turn in zip(delays, turns):
        assert abs(delay["time"] - turn.start) <= ROUNDING, (delay, turn)
        assert (delay["reason"] == "preempted") == turn.was_preempted, (delay, turn)
        ours = delay["duration"] - delay.get("timer_late", 0)
        assert abs(ours - (turn.away if turn.was_preempted else turn.delay)) <= ROUNDING


def test_timehist_finds_the_same_delays_in_the_export(guest):
    ours = recorded(guest, f"late_loop thread {MISSES}")
    perflet("export", "--format", "perf", "-o", "exported.data", ours.recording)
    assert_agreement(ours.delays, turns_of_the_loop("exported.data"))


@pytest.mark.only_with(guest=["x86_64/rt"])
def test_delays_in_a_file_of_perf_sched_record_are_timehists(guest):
    result = guest.run(f"""{PEERS_NEED}
        perf sched record --no-bpf-event -N -o perf.data -- late_loop thread {MISSES}""",
                       put=debian_programs(guest.machine, "cyclictest", "perf"), get=["perf.data"])
    ours = read_run(guest, result.files["/out/perf.data"], result.stdout)
    assert_agreement(ours.delays, turns_of_the_loop(ours.recording))


def test_worst_and_median_delay_are_cyclictests(guest):
    """Aligned, it sleeps whenever the rival starts. It would not see all of a preemption."""
    result = guest.run(f"""{PEERS_NEED}
        late_loop rival 10000 &
        perflet record --sched -o cyclic.data -- cyclictest -m -N -v -p80 -l400 --secaligned
        kill $!""",
                       put=debian_programs(guest.machine, "cyclictest"), get=["cyclic.data"])
    theirs = [int(latency) for latency in re.findall(r"^ *0: *\d+: *(\d+)$", result.stdout, re.M)]
    assert len(theirs) > 350 and max(theirs) > 4_000_000
    Path("cyclic.data").write_bytes(result.files["/out/cyclic.data"])
    ours = [delay["duration"] for delay in script("cyclic.data", kind="delay")
            if delay["priority"] == 80 and delay["reason"] == "timer"]
    # cyclictest also counts the way from the switch to its own code, on which a tick may come.
    assert 0 < median(theirs) - median(ours) < 10_000
    assert 0.99 * max(theirs) < max(ours) < max(theirs)


def test_keeper_saves_the_one_miss_and_outranks_nobody(guest):
    result = guest.run("""set -e
        mkdir snapshots
        late_loop nothing 100 & loop=$!
        sleep 0.1
        perflet keep start late --sched --trigger delay:2ms -p $loop --snapshot-dir snapshots
        sleep 2
        ls snapshots >before
        for keeper in $(pidof perflet); do cat /proc/$keeper/task/*/stat; done >threads
        late_loop rival 1
        sleep 3
        perflet keep stop late; kill $loop; wait""", get=["before", "threads", "snapshots"])
    assert result.files["/out/before"] == b""
    threads = [line.rpartition(")")[2].split()
               for line in result.files["/out/threads"].decode().splitlines()]
    priority_and_policy = slice(37, 39)
    assert threads and all(fields[priority_and_policy] == ["0", "0"] for fields in threads)
    snapshot, = (data for name, data in result.files.items() if "/snapshots/" in name)
    saved = read_run(guest, snapshot, result.stdout)
    miss, = saved.misses
    assert [delay for delay in saved.delays if delay["duration"] > 2_000_000] == \
        [miss.longest(saved.delays)]
    assert miss.longest(saved.delays)["causes"][0]["name"] == "rival"
    assert miss.due < info(saved.recording)["trigger"]["time"] <= miss.done
