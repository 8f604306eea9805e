"""Each export of what --sched records, beside the clock of the loop that was late."""
import json
import re
from pathlib import Path

import pytest

from guests.support import make_sysroot
from harness import perflet
from perf_tools import export
from planted_misses import MIDDLE, WORK, Miss, exact_guest, program_files
from trace_processor import Trace
from viewing.explorer import Explorer

OVERHEAD = 150_000  # of the loop's own figures: the ways into and out of the kernel
INVERTER = re.compile(rf"middle \(\d+, priority {MIDDLE}\)")


@pytest.fixture(scope="module")
def files():
    with exact_guest("x86_64/current") as guest:
        return guest.run("""set -e
            perflet record --sched -o inversion.data -- late_loop inversion 3 >inversion.txt
            perflet record --sched -e cpu-clock -o profile.data -- late_loop thread 3 >profile.txt
            mkdir snapshots
            late_loop nothing 1 >snapshot.txt & loop=$!
            perflet keep start late --sched --trigger delay:2ms -p $loop --snapshot-dir snapshots
            sleep 0.3
            late_loop rival 1
            wait $loop
            until ls snapshots/*.data; do sleep 0.1; done
            perflet keep stop late
            cp snapshots/*.data snapshot.data""", get=[
            f"{name}.{kind}" for name in ("inversion", "profile", "snapshot")
            for kind in ("data", "txt")]).files


def unpack(files, name):
    """Gives the arguments that read the recording, and its misses."""
    Path("late.data").write_bytes(files[f"/out/{name}.data"])
    misses = [Miss(*map(int, line.split())) for line in files[f"/out/{name}.txt"].splitlines()]
    assert misses
    return ["--sysroot", make_sysroot(Path("root"), program_files("x86_64")), "late.data"], misses


def test_perfetto_has_the_states_and_the_causes_of_an_inversion(files):
    arguments, misses = unpack(files, "inversion")
    trace = Trace(export("perfetto", *arguments))
    assert trace.rows("select * from perf_sample") == trace.slices("events") == []
    for miss in misses:
        assert trace.rows(f"""select state, waker.name from thread_state
            join thread using (utid) left join thread waker on waker.utid = waker_utid
            where thread.name = 'loop' and ts between {miss.woke} and {miss.locked} order by ts
            """)[-3:] == [("S", None), ("R", "holder"), ("Running", None)]
        (duration, inversion, cause), = trace.rows(f"""select dur,
            extract_arg(arg_set_id, 'debug.inversion'), extract_arg(arg_set_id, 'debug.cause1')
            from slice join track on track.id = track_id
            where track.name = 'locks' and ts between {miss.woke} and {miss.locked}""")
        assert duration == pytest.approx(miss.locked - miss.woke, abs=OVERHEAD)
        assert INVERTER.search(inversion) and INVERTER.search(cause)


def test_perfetto_has_a_profile_beside_the_schedule(files):
    arguments, misses = unpack(files, "profile")
    trace = Trace(export("perfetto", *arguments))
    assert {event for event, *_ in trace.samples()} == {"cpu-clock"}
    for miss in misses:
        assert trace.column(f"""select name from sched join thread using (utid)
            where {(miss.due + miss.done) // 2} between ts and ts + dur""") == ["hog"]


def test_a_page_without_a_profile_opens_on_its_delays(files, browser):
    arguments, misses = unpack(files, "inversion")
    page = Explorer(browser, *arguments)
    assert "no samples" not in page.warnings
    assert page.fragment == {"view": "delays"} and page.flags == ["--sched"]
    locks = [row for row in page.rows("delays")
             if row["what"].startswith("waiting for") and INVERTER.search(row["cause"])]
    # A sample may have hit the clock that the work reads, and a short wait is no miss.
    assert any("burn ← middle_work" in row["cause"] for row in locks)
    durations = [float(row["duration"].split()[0]) * 1e6 for row in locks[:len(misses)]]
    assert durations == pytest.approx(
        sorted((miss.locked - miss.woke for miss in misses), reverse=True), abs=OVERHEAD)
    assert "timer late" in page.text("#figures")
    page.press("1")
    assert "no CPU profile" in page.text("#empty")
    assert page.problems() == []


def test_a_page_with_a_profile_has_both(files, browser):
    arguments, misses = unpack(files, "profile")
    page = Explorer(browser, *arguments)
    assert page.fragment == {}
    page.check_against_report(*arguments)
    page.press("6")
    assert sum("ms: hog (" in row["cause"] for row in page.rows("delays")) >= len(misses)


def test_a_snapshot_opens_on_its_delay_with_the_outsider_behind_it(files, browser):
    arguments, [miss] = unpack(files, "snapshot")
    page = Explorer(browser, *arguments)
    start, end = map(float, page.fragment["delay"].partition("@")[2].split(","))
    # The burst may have come in the loop's sleep or in its work.
    assert (end - start) * 1e9 == pytest.approx(miss.done - miss.due, abs=WORK + OVERHEAD)
    assert page.cursor("delays", "thread").startswith("loop")
    assert "ms: rival (" in page.text("#story")
    assert page.text("#timeline-1.outsider .name") == "rival"
    assert page.hover("#timeline-1 .plot", 0.5)[1].startswith("running")


def test_firefox_has_long_delays_as_markers(files):
    arguments, misses = unpack(files, "profile")
    threads = json.loads(export("firefox", *arguments).read_text())["threads"]
    details = [data["details"] for thread in threads if thread["name"] == "loop"
               for data in thread["markers"]["data"] if data["type"] == "delay"]
    assert sum("ms: hog (" in text for text in details) >= len(misses)


@pytest.mark.parametrize("kind", ["svg", "folded", "pprof"])
def test_an_export_of_profiles_points_to_the_report(files, kind):
    for name, is_told in [("inversion", True), ("profile", False)]:
        arguments, _ = unpack(files, name)
        warnings = perflet("export", "--format", kind, "-o", "out", *arguments).stderr
        assert ("report --sched" in warnings) == is_told
