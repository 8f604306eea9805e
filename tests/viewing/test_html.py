"""The HTML export's views and controls, on recordings whose every sample the test chose."""
import pytest

from explorer import Explorer, number, percent, report
from made_up import Recording, simple

ROOT = "runtime.mstart"  # a stack that begins here is complete, like one that begins in main


def phases():
    """A sample a millisecond: thread 10 parses, 11 draws with a double period, and 12 faults."""
    recording = Recording(events=("cpu-clock", "page-faults"))
    recording.add("main parse read", 40).add("main parse", 20)
    for stack in ("draw read", "draw blend draw blend"):
        recording.add(f"{ROOT} {stack}", 10, period=2000000, tid=11, comm="painter")
    recording.add([ROOT, "load"], 5, period=7, tid=12, event=1)
    recording.add([ROOT], 5, period=1, tid=12, event=1)
    return recording.add("main exit", 11)


@pytest.fixture
def page(browser):
    phases().write()
    explorer = Explorer(browser)
    yield explorer
    assert explorer.problems() == []


def thread(tid, part=".label"):
    return f"[data-tid='{tid}'] {part}"


def test_functions_go_by_period_and_recursion_counts_once(page):
    page.check_against_report()
    assert page.text("#amount") == "91 samples, 111.0 ms"
    rows = {name: rest for name, *rest in page.rows("functions", "name", "total", "total-count")}
    assert rows["draw"] == [f"{40 / 1.11:.2f}%", "20"]


def test_dragging_selects_a_span(page):
    page.drag(0.295, 0.695, thread(10, ".plot"))
    assert [float(time) for time in page.fragment["time"].split(",")] \
        == pytest.approx([0.0295, 0.0695], abs=0.0005)
    assert page.check_against_report()["samples"] == 40
    page.drag(0.695, 0.195)  # its right edge, past its left one
    assert page.check_against_report()["samples"] == 10
    page.click("#axis", 0.9)
    assert page.count == 91 and "time" not in page.fragment


def test_both_ends_of_a_span_are_inside_to_the_nanosecond(page):
    for span, count in [("0.001000001,0.003000001", 3), ("0.001000002,0.003", 1)]:
        page.open(f"time={span}")
        assert page.check_against_report()["samples"] == count


def test_timeline_zooms_to_the_span(page):
    page.open("time=0.0595,0.0795")
    assert page.places_with(thread(11, "canvas"), "plot-user")[0] == pytest.approx(0.58, abs=0.02)
    page.click("#zoom-in")
    assert page.places_with(thread(11, "canvas"), "plot-user")[0] == 0
    assert "most in blend" in page.hover(thread(11, ".plot"), 0.75)[1]
    page.drag(0.5, 0.25)
    assert page.check_against_report()["samples"] == 5
    page.click("#zoom-out")
    assert "window" not in page.fragment and page.count == 5


def test_clicks_choose_threads(page):
    assert [page.text(f"#timeline-{row} .label").split() for row in range(3)] \
        == [["app", "10", "64.0%"], ["painter", "11", "36.0%"], ["app", "12"]]
    page.click(thread(11))
    assert page.check_against_report()["samples"] == 20
    page.click(thread(10), held="CONTROL")
    assert page.flags[-2:] == ["--tid", "10,11"] and page.count == 91
    page.click(thread(12))
    assert page.count == 0 and "Nothing" in page.text("#empty")
    page.click(thread(10), held="SHIFT")
    assert page.fragment["tid"] == "10,11,12"
    page.click("#clear")
    assert "tid" not in page.fragment


def test_double_click_or_a_key_chooses_a_whole_process(browser):
    phases().add("main", 3, pid=20).add("main", 2, pid=20, tid=21).write()
    page = Explorer(browser)
    page.double_click(thread(21))
    assert page.fragment["tid"] == "20,21" and page.count == 5
    page.press("HOME", "p")
    assert page.count == report("--pid", 10, "--event", "cpu-clock")["events"][0]["samples"]


def test_choice_of_event_applies_to_every_view(page):
    page.choose("#event", "page-faults")
    assert page.frame_at(0.5, 2)[:2] == ["load", "87.50%: 5 samples, 35 events"]
    assert page.text("#timeline-0 .label").split() == ["app", "12", "100.0%"]
    assert page.places_with(thread(10, "canvas"), "plot-user") == []
    assert page.check_against_report()["name"] == page.fragment["event"] == "page-faults"


def test_flame_graph_has_widths_by_weight_and_zooms(page):
    assert [page.frame_at(across, 1)[0] for across in (0.63, 0.65)] == ["main", ROOT]
    assert page.frame_at(0.1, 2)[:3] == ["parse", "54.05%: 60 samples, 60.0 ms", "self 18.02%"]
    assert page.frame_at(0.45, 3) == []
    page.click_frame(0.1, 2)
    assert [page.frame_at(across, 3)[:1] for across in (0.65, 0.68)] == [["read"], []]
    assert page.text("#chosen h2") == "parse"
    page.click("#unzoom")
    assert page.frame_at(0.9, 1)[0] == ROOT


def test_bottom_up_starts_from_the_innermost_frames(page):
    page.click("#bottom-up")
    assert page.frame_at(0.1, 1)[:2] == ["read", "54.05%: 50 samples, 60.0 ms"]
    assert [page.frame_at(across, 2)[0] for across in (0.35, 0.37)] == ["parse", "draw"]
    page.click(thread(11))
    assert page.frame_at(0.1, 1)[1] == "50.00%: 10 samples, 20.0 ms"


@pytest.mark.parametrize("direction, tree", [("top-down", "callees"), ("bottom-up", "callers")])
def test_call_tree_equals_reports(page, direction, tree):
    page.open("view=tree&time=0.02,0.095")
    page.click(f"#{direction}")
    while closed := page.run("return document.querySelector('#tree [aria-expanded=false]')?.id"):
        page.click(f"#{closed} .twisty")
    theirs = report(f"--tree={tree}", *page.flags)["events"][0]["tree"]["rows"]
    assert len(theirs) > 8
    assert sorted((int(depth), name, number(count), number(total)) for depth, name, count, total
                  in page.rows("tree", "depth", "name", "count", "total")) \
        == [(depth, name, count, percent(total)) for depth, name, count, total in sorted(
            (row["depth"] + 1, row["symbol"], row["samples"], row["percent"]) for row in theirs)]


def test_headers_sort_the_functions(page):
    page.click("#tab-functions")
    assert page.rows("functions", "name")[0] == ("read",)
    for column, first in [("total", "main"), ("total", "exit"), ("name", "blend"), ("name", ROOT)]:
        page.click(f"#functions-by-{column}")
        assert page.rows("functions", "name")[0] == (first,)
    assert page.fragment["sort"] == "-name"


def test_callers_and_callees_equal_reports(page):
    page.open("view=functions&time=0.03,0.0755")
    theirs = {row["symbol"]: row for row in report(*page.flags)["events"][0]["rows"]}
    names = page.rows("functions", "name")
    assert len(names) == 6
    for index, (name,) in enumerate(names):
        page.click(f"#functions-{index}")
        for table in ("callers", "callees"):
            assert {other: (number(count), number(share))
                    for other, count, share in page.rows(table, "name", "count", "share")} \
                == {row["symbol"]: (row["samples"], percent(row["percent"]))
                    for row in theirs[name][table]}
    page.click("#functions-0")
    page.click("#callers-0")
    assert page.text("#chosen h2") == page.cursor("functions", "name") == "draw"


def test_search_applies_to_every_view(page):
    assert page.places_with("#flame canvas", "match") == []
    page.press("/", "^dra|xit$", "ENTER")
    assert page.text("#matched") == f"{51 / 1.11:.2f}% match"
    assert page.places_with("#flame canvas", "match")[0] == pytest.approx(60 / 111, abs=0.01)
    assert page.places_with(thread(10, "canvas"), "plot-match")[0] == pytest.approx(0.89, abs=0.02)
    page.press("2")
    assert page.cursor("tree", "name").endswith("draw")
    assert {name for name, marks in page.rows("tree", "name", "marks") if "match" in marks} \
        == {"draw", "exit"}
    page.press("3")
    assert sorted(page.rows("functions", "name")) == [("draw",), ("exit",)]
    page.press("/", "Draw")
    assert page.rows("functions") == []


def test_address_holds_the_state_and_history_retraces_it(page):
    page.drag(0.2, 0.75)
    page.click(thread(11))
    page.click("#bottom-up")
    page.click_frame(0.1, 2)
    page.press("/", "dr", "ENTER")

    def seen():
        return page.text("body"), page.frame_at(0.99, 2), page.find("#search").get_property("value")

    before = seen()
    assert before[1][0] == "draw"
    page.open(page.run("return location.hash.slice(1)"))
    assert seen() == before

    page.open()
    page.drag(0.2, 0.75)
    in_span = page.count
    page.click(thread(11))
    counts = [page.count]
    for steps in (-1, -1, 2):
        page.travel(steps)
        counts.append(page.count)
    assert counts == [15, in_span, 91, 15] and in_span > 50


def test_keys_select_a_span_threads_and_an_event(page):
    page.press("0", "RIGHT", "RIGHT")
    assert [float(time) for time in page.fragment["time"].split(",")] \
        == pytest.approx([0.005, 0.01], abs=0.0002)
    page.press("RIGHT", "RIGHT", held="SHIFT")
    page.press("z")
    assert page.fragment["window"] == page.fragment["time"] and 14 <= page.count <= 16
    page.press("Z", "ESCAPE", "DOWN", "DOWN", "ENTER")
    assert page.fragment == {"tid": "11"}
    page.press("DOWN", "SPACE", "e")
    assert page.fragment == {"event": "page-faults", "tid": "11,12"} and page.count == 10


def test_keys_walk_the_graph_the_tree_and_the_table(page):
    page.press("1", "DOWN", "RIGHT", "DOWN")
    assert page.text("#frame .name") == page.text("#chosen h2") == "draw"
    page.press("ENTER")
    assert page.frame_at(0.01, 2)[0] == "draw"
    page.press("BACKSPACE", "BACKSPACE")
    assert "zoom" not in page.fragment

    page.press("2", "HOME", "LEFT", "DOWN", "*")
    assert [name for name, in page.rows("tree", "name")][:3] == ["main", ROOT, "draw"]
    page.press("RIGHT", "LEFT", "LEFT")
    assert page.text("#chosen h2") == ROOT
    page.press("i")
    assert page.rows("tree", "name")[0] == ("read",)

    page.press("3", "HOME", "TAB")
    while not page.has_focus("#callers"):
        assert not page.has_focus("body")
        page.press("TAB")
    page.press("DOWN", "DOWN", "ENTER")
    assert page.cursor("functions", "name") == "draw"

    page.press("?")
    assert page.find("#help").is_displayed()
    page.press("ESCAPE")
    assert not page.find("#help").is_displayed() and page.fragment["function"] == "draw@libapp.so"


def test_theme_follows_the_browser_and_the_key(page):
    def is_light():
        return page.run("return parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
                        ) > 128

    try:
        for scheme in ("dark", "light"):
            page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
                "features": [{"name": "prefers-color-scheme", "value": scheme}]})
            page.open()
            assert is_light() == (scheme == "light")
            page.press("t")
            assert is_light() != (scheme == "light")
            assert page.places_with("#overall canvas", "plot-user") != []
    finally:
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_narrow_window_has_every_view_without_scrolling_sideways(page):
    try:
        page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 380, "height": 900, "deviceScaleFactor": 2, "mobile": False})
        page.open()
        page.drag(0.1, 0.5)
        assert 38 <= page.count <= 42
        for key in "54321":
            page.press(key)
            assert page.run("const { scrollWidth, clientWidth } = document.documentElement;"
                            "return scrollWidth - clientWidth") == 0
        assert page.frame_at(0.9, 1)[0] == "main"
    finally:
        page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_merged_recordings_share_rows_and_each_counts_from_its_start(browser):
    files = phases().write("one"), simple().write("other", machine="aarch64")
    page = Explorer(browser, *files, fragment="time=0.045,0.065")
    assert page.check_against_report(*files)["samples"] == 40
    assert page.text("#all-threads") == "4 threads"
    page.click(thread(10))
    assert page.check_against_report(*files)["samples"] == 35


def test_command_keeps_the_filters_of_the_export(browser):
    phases().write()
    page = Explorer(browser, "--time", "+0.0105,+0.0755", "-S", "read", "--max-stack", 2,
                    fragment="time=0,0.0655")
    assert page.check_against_report()["samples"] == 29 + 6


def test_thousands_of_frames_and_hundreds_of_threads_are_within_reach(browser):
    recording = Recording().add(["main", *["even", "odd"] * 1000, "bottom"], 600)
    for tid in range(100, 600):
        recording.add("main idle", tid=tid)
    recording.write()
    page = Explorer(browser)
    page.run("document.getElementById('flame').scrollTop = 1e6")
    page.press("/", "bottom", "ENTER", "2")
    assert page.cursor("tree", "depth") == "2002"
    assert page.find("#tree .cursor .name").location["x"] < 800
    page.press("ESCAPE", "0", "END", "ENTER")
    assert page.check_against_report()["samples"] == 1 and page.fragment["tid"] == "599"
    assert page.problems() == []
