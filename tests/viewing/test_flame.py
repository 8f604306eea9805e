"""Folded stacks and flame graphs, in the programs that read them."""
import base64
import itertools
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import ROOT, need_program, perflet, run, wait_until
from made_up import HOSTILE, Recording, hostile, simple

FLAMEGRAPH_PL = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
SPEEDSCOPE = ROOT / "build/tools/speedscope/node_modules/speedscope/dist/release/index.html"
SVG = "{http://www.w3.org/2000/svg}"


def folded(*arguments):
    return perflet("export", "--format", "folded", *arguments, text=False).stdout.decode()


def frames(path):
    """The rectangles of a flame graph, by their tooltips."""
    groups = ElementTree.parse(path).iter(f"{SVG}g")
    return {group.findtext(f"{SVG}title"): group.find(f"{SVG}rect").attrib
            for group in groups if group.findtext(f"{SVG}title")}


class Graph:
    """A flame graph in the browser."""

    def __init__(self, browser, *command):
        perflet(*command, "-o", "flame.svg")
        self.browser = browser
        browser.get_log("browser")  # what earlier pages left
        browser.get(Path("flame.svg").resolve().as_uri())

    def part(self, name):
        return self.browser.find_element("id", name)

    def text(self, name):
        return self.part(name).get_property("textContent")

    def frame(self, title):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('#frames title')]"
            ".find(title => title.textContent.startsWith(arguments[0])).parentNode", title)

    def width(self, title):
        return self.browser.execute_script(
            "return arguments[0].children[1].getBoundingClientRect().width", self.frame(title))

    def share(self, title):
        return pytest.approx(self.width(title) / self.width("all"), abs=0.005)

    def type(self, keys):
        from selenium.webdriver import ActionChains
        ActionChains(self.browser, duration=0).send_keys(keys).perform()

    def hover(self, title):
        from selenium.webdriver import ActionChains
        ActionChains(self.browser, duration=0).move_to_element(self.frame(title)).perform()
        return self.text("details")


@pytest.mark.sanitize
def test_folded_shares_the_samples_out_by_period_unless_told_otherwise():
    Recording(["cycles"]).add("main b", 9, period=10).add("main a", period=910).write()
    assert folded() == "app;main;a 9\napp;main;b 1\n"
    assert folded("--weight", "samples") == "app;main;a 1\napp;main;b 9\n"
    assert folded("--weight", "period") == "app;main;a 910\napp;main;b 90\n"
    assert folded("perflet.data", "perflet.data") == "app;main;a 18\napp;main;b 2\n"


@pytest.mark.sanitize
def test_folded_keeps_events_apart():
    Recording(["cpu-clock", "page-faults"]).add("main", 3).add("main", 2, event=1).write()
    assert folded() == "cpu-clock;app;main 3\npage-faults;app;main 2\n"
    assert folded("--event", "page-faults") == "app;main 2\n"
    timed = perflet("export", "--format", "folded", "--weight", "time")
    assert timed.stdout == "app;main 3000\n" and "2 samples are left out" in timed.stderr


@pytest.mark.sanitize
def test_hostile_names_break_no_folded_line():
    lines = folded(hostile().write()).split("\n")[:-1]
    assert len(lines) == len(HOSTILE)
    assert all(re.fullmatch(r"[^;\x1b]+;main;[^;\x1b]+ 1", line) for line in lines)
    assert "a:b c;main;a:b c 1" in lines


def test_flamegraph_pl_reads_folded_stacks():
    if not FLAMEGRAPH_PL.exists():
        pytest.skip("flamegraph.pl is not installed")
    result = run("perl", FLAMEGRAPH_PL, input=folded(simple().write(), hostile().write("hostile")))
    assert result.stderr == ""
    assert "all (109 samples" in result.stdout and "parse (60 samples" in result.stdout


@pytest.mark.parametrize("command", [["export", "--format", "folded"], ["script"]], ids=str)
def test_speedscope_reads_it(browser, command):
    if not SPEEDSCOPE.exists():
        pytest.skip("speedscope is not installed")
    data = base64.b64encode(perflet(*command, simple().write(), text=False).stdout).decode()
    Path("profile.js").write_text(f"speedscope.loadFileFromBase64('profile.txt', '{data}')")
    browser.get("about:blank")
    browser.get(f"{SPEEDSCOPE.resolve().as_uri()}#view=sandwich&localProfilePath="
                f"{Path('profile.js').resolve()}")
    table = wait_until(lambda: re.findall(r"\((\d+)%\)\s.*\((\d+)%\)\s+(read|draw)",
                                          browser.find_element("tag name", "body").text))
    # It times a script's samples by their neighbours, so the first and the last count half.
    assert {name: (int(total), int(own)) for total, own, name in table} == \
        {"read": pytest.approx((65, 65), abs=1), "draw": pytest.approx((40, 25), abs=1)}


@pytest.mark.sanitize
def test_widths_follow_periods_without_any_script():
    Recording(["cycles"]).add("main b", 9, period=10).add("main a", period=910).write()
    perflet("export", "-o", "flame.svg")
    boxes = frames("flame.svg")
    whole, part = boxes["all (10 samples, 100.00%)"], boxes["a (1 sample, 91.00%)"]
    assert float(part["width"]) / float(whole["width"]) == pytest.approx(0.91, abs=0.002)
    assert 0 < float(part["y"]) < float(whole["y"])
    assert not re.search(r"href|src=|url\(|@import", Path("flame.svg").read_text())


@pytest.mark.sanitize
def test_a_huge_profile_gives_a_bounded_file():
    names = [f"f{number}_" + "x" * 1000 for number in range(30)]
    recording = Recording().add("main hot", 500).add(["deep"] * 3000, 50)
    for stack in itertools.product(names, repeat=3):
        recording.add(stack)
    perflet("export", "-o", "flame.svg", recording.write())
    text = Path("flame.svg").read_text()
    assert len(text) < 2**23 and text.count("<title>") <= 12000
    assert "left out" in text and "hot (500 samples, 1.81%)" in frames("flame.svg")


@pytest.mark.sanitize
def test_no_samples_give_an_empty_graph_and_a_warning():
    assert "no samples" in perflet("export", "-o", "x.svg", "--pid", "1", simple().write()).stderr
    assert frames("x.svg") == {}


def test_hover_zoom_and_reset(browser):
    graph = Graph(browser, "export", simple().write())
    assert graph.hover("parse") == "parse (60 samples, 60.00%)"
    assert graph.share("parse") == 0.6
    graph.frame("parse").click()
    assert (graph.share("parse"), graph.share("read (50"), graph.width("draw")) == (1, 50 / 60, 0)
    graph.part("reset").click()
    assert (graph.share("parse"), graph.share("draw")) == (0.6, 0.4)
    assert browser.get_log("browser") == []


def tall():
    """150 rows of the whole width, and above them a sliver of as many again."""
    return Recording().add(["wide"] * 150, 2000).add(["wide"] * 150 + ["thin"] * 149 + ["tip"])


def painted_rows(browser, image):
    """For each row of a PNG's pixels, the share that differs from the paper at its left edge."""
    browser.get("about:blank")
    return browser.execute_script("""
        const image = Object.assign(new Image(), { src: `data:image/png;base64,${arguments[0]}` });
        await image.decode();
        const { width, height } = image;
        const context = new OffscreenCanvas(width, height).getContext("2d");
        context.drawImage(image, 0, 0);
        return Array.from({ length: height }, (_, y) => {
            const row = new Uint32Array(context.getImageData(0, y, width, 1).data.buffer);
            return row.filter((pixel) => pixel !== row[0]).length / width;
        });""", base64.b64encode(Path(image).read_bytes()).decode())


@pytest.mark.parametrize("command, window", [
    (["export"], ["--window-size=1400,800"]), (["export"], ["--window-size=1000,2400"]),
    (["export"], []), (["diff", "perflet.data"], ["--window-size=1400,800"])],
    ids=["wide", "high", "default", "differential"])
def test_a_tall_graph_fills_a_plain_headless_screenshot(browser, command, window):
    perflet(*command, tall().write(), "-o", "flame.svg")
    run(need_program("chromium"), "--headless", "--screenshot=flame.png", *window,
        "--user-data-dir=chromium", "--disable-background-networking", "--disable-dev-shm-usage",
        *["--no-sandbox"] * (os.geteuid() == 0), "flame.svg")
    rows = painted_rows(browser, "flame.png")
    assert 0 < max(rows[:30]) < 0.9, "the heading"
    frames_part = rows[100:-30]
    assert sum(share > 0.9 for share in frames_part) > 0.85 * len(frames_part) > 200


def test_a_tall_graph_opens_at_its_roots_and_scrolls_to_its_tip(browser):
    from selenium.webdriver import Keys

    def in_view(element):
        return browser.execute_script(
            "const box = arguments[0].getBoundingClientRect();"
            "return box.top >= 0 && box.bottom <= innerHeight", element)

    graph = Graph(browser, "export", tall().write())
    assert in_view(graph.frame("all")) and not in_view(graph.frame("tip"))
    graph.type(Keys.HOME)
    wait_until(lambda: graph.frame("tip").rect["y"] > graph.part("details").rect["y"])
    assert in_view(graph.part("heading")) and not in_view(graph.frame("all"))
    assert browser.get_log("browser") == []


def test_an_empty_graph_s_script_runs_without_errors(browser):
    graph = Graph(browser, "export", "--pid", "1", simple().write())
    graph.type("/main")
    assert graph.text("matched") == "Matched: 0.0%" and browser.get_log("browser") == []


def test_labels_stay_inside_their_frames(browser):
    recording = Recording().add("main wide", 480).add("main a_name_to_be_cut_short", 19)
    graph = Graph(browser, "export", recording.add("main sliver").write())
    labels = [browser.execute_script("return arguments[0].children[2].textContent",
                                     graph.frame(name)) for name in ("wide", "a_name", "sliver")]
    assert re.fullmatch("wide,a_n\\w{0,2}\u2026,", ",".join(labels))


def test_search_marks_frames_and_counts_nested_ones_once(browser):
    graph = Graph(browser, "export", simple().write())
    graph.part("search").click()
    graph.type("draw")
    assert graph.text("matched") == "Matched: 40.0%"
    assert len(browser.find_elements("css selector", ".match")) == 3
    graph.type("|^re")
    assert graph.text("matched") == "Matched: 90.0%"
    graph.type("(")
    assert graph.text("matched") == "Matched: 0.0%"
    assert browser.get_log("browser") == []


def test_hostile_names_stay_text_in_the_browser(browser):
    graph = Graph(browser, "export", "--title", "</text><script>", hostile().write())
    assert len(browser.find_elements("tag name", "script")) == 1
    for name in "<script>alert(1)</script>", "]]>&amp;", '"quoted" (x)', r"bad\xff\xfe":
        assert graph.hover(f"{name} (") == f"{name} (1 sample, 11.11%)"
    graph.frame("<script>alert(1)</script>").click()
    assert graph.share("<script>alert(1)</script>") == 1
    assert browser.get_log("browser") == []


@pytest.mark.sanitize
def test_a_differential_graph_colours_growth_and_keeps_what_is_gone():
    before = Recording().add("main same", 40).add("main gone", 60).write("1")
    after = Recording().add("main same", 80, comm="b").add("main new", 120, comm="b").write("2")
    perflet("diff", before, after, "-o", "diff.svg")
    boxes = frames("diff.svg")

    def redness(title):
        red, _, blue = bytes.fromhex(boxes[title]["fill"][1:])
        return red - blue

    assert redness("new (0 to 120 samples, 0.00% to 60.00%, +60.00%)") > 100
    assert redness("gone (60 to 0 samples, 60.00% to 0.00%, -60.00%)") < -100
    assert abs(redness("same (40 to 80 samples, 40.00% to 40.00%, +0.00%)")) < 20
