"""The timelines of a made-up schedule, whose states, wakers and delays are known exactly."""
import pytest

from harness import perflet
from made_schedule import IN_HARD_INTERRUPT, READY, Schedule
from perf_tools import export
from trace_processor import Trace
from viewing.explorer import Explorer

pytestmark = pytest.mark.sanitize

START, MS = 10**9, 10**6
HOG, LOOP, OTHER = 7, 8, 9


def at(milliseconds):
    return START + milliseconds * MS


def story(names=(b"hog", b"loop", b"other")):
    """It lasts 100 ms, so each millisecond is a hundredth of a track."""
    made = Schedule(dict(zip((HOG, LOOP, OTHER), names)))
    made.switch(at(0), LOOP)
    made.switch(at(10), HOG)
    made.wake(at(20), LOOP)
    made.switch(at(50), LOOP, READY)
    made.wake(at(55), OTHER, IN_HARD_INTERRUPT)
    made.switch(at(60), OTHER)
    made.switch(at(70), HOG)
    made.switch(at(100), 0)
    return made


def test_perfetto_has_each_state_and_its_waker():
    story().write()
    assert Trace(export("perfetto")).rows(
        f"""select thread.tid, (ts - {START}) / {MS}, dur / {MS}, state, waker.tid from thread_state
        join thread using (utid) left join thread waker on waker.utid = waker_utid
        where dur > 0 and thread.tid order by 1, 2""") == [
        (HOG, 10, 40, "Running", None), (HOG, 50, 20, "R", None), (HOG, 70, 30, "Running", None),
        (LOOP, 0, 10, "Running", None), (LOOP, 10, 10, "S", None), (LOOP, 20, 30, "R", HOG),
        (LOOP, 50, 10, "Running", None), (OTHER, 55, 5, "R", 0), (OTHER, 60, 10, "Running", None)]


def test_perfetto_has_delays_with_their_causes_and_arrows_from_wakers():
    story().write()
    trace = Trace(export("perfetto"))
    assert trace.slices("delays") == [("ready after a wake-up", at(20), at(50)),
                                      ("preempted", at(50), at(70)),
                                      ("ready after a wake-up", at(55), at(60))]
    assert trace.column("""select string_value from slice join args using (arg_set_id)
        where key like 'debug.cause%' order by ts, key""") == [
        "30.0 ms: hog (7, nice 0)", "10.0 ms: loop (8, nice 0)", "10.0 ms: other (9, nice 0)",
        "5.0 ms: loop (8, nice 0)"]
    assert trace.rows("""select ts, tid from flow join slice on slice.id in (slice_out, slice_in)
        join thread_track on thread_track.id = track_id join thread using (utid)
        order by slice.id = slice_in""") == [(at(20), HOG), (at(50), LOOP)]


def test_the_switches_of_one_program_give_no_states_and_no_delays(browser):
    """Its recording misses each time that the thread which it wakes gets a CPU from another."""
    made = Schedule({LOOP: b"loop", OTHER: b"other"})
    for turn in range(0, 100, 2):
        made.running = LOOP
        made.wake(at(turn), OTHER)
        made.switch(at(turn + 1), OTHER if turn % 10 == 0 else 0)
    made.write()
    trace = Trace(export("perfetto"))
    assert trace.rows("select * from thread_state") == trace.slices("delays") == []
    assert len(trace.slices("events")) == 100
    assert Explorer(browser).run("return document.getElementById('tab-delays')") is None


def plot(tid):
    return f'#timeline [data-tid="{tid}"] .plot'


def painted(page, tid, color):
    """The first and the last millisecond of each stretch in that colour."""
    places = sorted(page.places_with(f"{plot(tid)} canvas", color))
    starts = [now for before, now in zip([-1, *places], places) if now - before > 0.02]
    ends = [now for now, after in zip(places, [*places[1:], 2]) if after - now > 0.02]
    return [(round(100 * start), round(100 * end)) for start, end in zip(starts, ends)]


def near(millisecond):
    return pytest.approx(millisecond, abs=0.5)


def arrows(page, tid):
    """The middle of each, since its head has a width."""
    return [(start + end) / 2 for start, end in painted(page, tid, "arrow")]


def test_the_page_draws_states_and_arrows(browser):
    story().write()
    page = Explorer(browser)
    assert {color: painted(page, LOOP, color) for color in ("running", "ready", "asleep")} == {
        "running": [(0, 10), (50, 60)], "ready": [(20, 50)], "asleep": [(10, 20), (60, 100)]}
    assert painted(page, HOG, "ready") == [(50, 70)]
    assert [arrows(page, tid) for tid in (LOOP, HOG, OTHER)] == [[near(20)], [near(20)], []]
    assert page.hover(plot(LOOP), 0.3)[1:] == [
        "ready 30.0 ms for CPU 0, woken by hog 7",
        "loop 8: 30.0 ms ready after a wake-up by hog 7", "30.0 ms: hog (7, nice 0)"]
    assert page.hover(plot(HOG), 0.3)[1:] == ["running 40.0 ms on CPU 0"]
    assert page.problems() == []


def test_a_click_on_a_delay_zooms_to_it_and_a_link_keeps_that(browser):
    story().write()
    page = Explorer(browser, fragment="view=delays")
    assert page.rows("delays", "duration", "thread") == [
        ("30.0 ms", "loop 8"), ("20.0 ms", "hog 7"), ("5.00 ms", "other 9")]
    page.click("#delays-1")
    assert page.fragment["window"] == "0.04,0.08"
    page.open(page.run("return location.hash.slice(1)"))
    assert page.cursor("delays", "thread") == "hog 7"
    assert page.text("#story").splitlines() == [
        "hog 7: 20.0 ms preempted", "10.0 ms: loop (8, nice 0)", "10.0 ms: other (9, nice 0)"]
    assert painted(page, HOG, "ready") == [(25, 75)]


def test_the_selection_limits_the_delays_and_the_times(browser):
    story().write()
    page = Explorer(browser, fragment="view=delays&time=0.005,0.052&tid=8,9")
    assert page.rows("delays", "thread") == [("loop 8",)]
    assert page.text("#figures").splitlines()[:3] == [
        "running 7.00 ms", "ready 30.0 ms", "asleep 10.0 ms"]
    assert page.flags == ["--sched", "--time", "+0.005,+0.052", "--tid", "8,9"]
    assert "loop" in perflet("report", *page.flags).stdout


def test_no_state_lasts_across_a_loss(browser):
    made = Schedule({LOOP: b"loop"})
    for time, tid in [(0, LOOP), (10, 0), (60, LOOP), (70, 0), (90, LOOP), (100, 0)]:
        if time == 60:
            made.lose(at(50))
        made.switch(at(time), tid)
    made.write()
    page = Explorer(browser)
    assert painted(page, LOOP, "running") == [(0, 10), (60, 70), (90, 100)]
    assert painted(page, LOOP, "asleep") == [(70, 90)]


def test_each_recording_has_its_own_lanes(browser):
    paths = [story().write("first.data"), story([b"a", b"b", b"c"]).write("second.data")]
    page = Explorer(browser, *paths, fragment="view=delays")
    assert sorted(page.rows("delays", "end", "thread")) == [
        ("0.050000", "b 8"), ("0.050000", "loop 8"), ("0.060000", "c 9"), ("0.060000", "other 9"),
        ("0.070000", "a 7"), ("0.070000", "hog 7")]
    assert page.hover("#timeline-1 .plot", 0.3)[1] == "ready 30.0 ms for CPU 0, woken by a 7"


def test_the_longest_of_many_delays_are_listed_and_crowded_arrows_are_not_drawn(browser):
    made = Schedule({HOG: b"hog", LOOP: b"loop"})
    lengths = [1000 * (10 + turn * 37 % 500) for turn in range(500)]
    for turn, length in enumerate(lengths):
        made.switch(at(turn), HOG)
        made.wake(at(turn) + 1000, LOOP)
        made.switch(at(turn) + 1000 + length, LOOP)
    made.write()
    page = Explorer(browser, fragment="view=delays")
    assert page.rows("delays", "duration") == [
        (f"{length / 1000:.1f} µs",) for length in sorted(lengths, reverse=True)[:100]]
    assert arrows(page, LOOP) == []
    page.click("#delays-0")
    assert arrows(page, LOOP)[0] == near(25)


def test_names_in_delays_stay_text(browser):
    story([b"<img src=x>\x1b", b"</script><b>", b"\xff"]).write()
    page = Explorer(browser, fragment="view=delays")
    page.click("#delays-0")
    lines = ["</script><b> 8: 30.0 ms ready after a wake-up by <img src=x>\\x1b 7",
             "30.0 ms: <img src=x>\\x1b (7, nice 0)"]
    assert page.text("#story").splitlines() == page.hover(plot(LOOP), 0.5)[2:] == lines
    assert page.run("return document.querySelectorAll('img, b').length") == 0
