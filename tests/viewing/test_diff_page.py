"""diff -o x.html, in Chromium."""
import re
from pathlib import Path

import pytest

from comparing import diff, profile, rows_of
from harness import perflet
from made_up import HOSTILE, Recording, hostile

Keys = pytest.importorskip("selenium.webdriver", reason="selenium is not installed").Keys


class Page:
    def __init__(self, browser, *arguments, status=0):
        perflet("diff", *arguments, "-o", "diff.html", status=status)
        self.browser = browser
        browser.get_log("browser")  # what earlier pages left
        browser.get(Path("diff.html").resolve().as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression):
        """The expression's value for each element `e` that is shown."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            f".filter(e => e.checkVisibility()).map(e => {expression})", selector)

    def names(self):
        return self.each("td.name", "e.textContent")

    def frames(self, expression):
        return dict(self.each("#graph div", f"[e.textContent, {expression}]"))

    def widths(self):
        return self.frames("Math.round(100 * e.offsetWidth / e.parentNode.offsetWidth)")

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)


def recordings():
    """read grows and draw shrinks. What idle does is noise."""
    return (profile("1", {"parse read": 600, "parse": 300, "draw": 1500, "idle": 600}),
            profile("2", {"parse read": 1200, "parse": 300, "draw": 870, "idle": 630}))


def test_the_page_has_the_verdict_and_the_figures_of_the_json(browser):
    files = recordings()
    page = Page(browser, "--fail-above", 5, *files, status=3)
    assert re.match(r"The gate failed.*\nread grew from 20.00% to 40.00%",
                    page.find("#verdict").text)
    assert page.each("tbody tr", "[...e.cells].map(cell => cell.textContent)") == [
        ["~ " * row["self_within_noise"] + f"{row['self_change']:+.2f}%",
         *(f"{row[key]:.2f}%" for key in ("self_noise", "before_percent", "after_percent")),
         str(row["before_samples"]), str(row["after_samples"]),
         "~ " * row["total_within_noise"] + f"{row['total_change']:+.2f}%",
         f"{row['total_noise']:.2f}%", name] for name, row in rows_of(diff(*files)).items()]
    assert page.widths() == pytest.approx(
        {"all": 100, "main": 100, "draw": 39.5, "idle": 20.5, "parse": 40, "read": 30}, abs=0.5)
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
    assert Page(browser, *files).find("#verdict").text == \
        "2 rows grew and 1 shrank by more than noise."
    assert Page(browser, files[0], files[0]).find("#verdict").text == \
        "Nothing changed by more than noise."


def channels(color):
    """From 0 to 255."""
    scale = 255 if color.startswith("color(") else 1
    return [float(number) * scale for number in re.findall(r"[\d.]+", color)[:3]]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_only_what_is_beyond_noise_is_red_or_blue(browser, scheme):
    def hue(color):
        red, _, blue = channels(color)
        return "red" if red - blue > 50 else "blue" if blue - red > 50 else None

    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": scheme}]})
    page = Page(browser, *recordings())
    [paper] = page.each("body", "getComputedStyle(e).backgroundColor")
    assert (min(channels(paper)) > 200) == (scheme == "light")
    fills = page.frames("getComputedStyle(e).backgroundColor")
    assert {name: hue(fill) for name, fill in fills.items() if hue(fill)} == \
        {"parse": "red", "read": "red", "draw": "blue"}
    inks = dict(zip(page.names(), page.each("td:first-child", "getComputedStyle(e).color")))
    assert {name: hue(ink) for name, ink in inks.items() if hue(ink)} == \
        {"read": "red", "draw": "blue"}


def test_the_keyboard_sorts_and_filters_the_table(browser):
    page = Page(browser, *recordings())
    first = page.names()
    assert first == ["draw", "read", "parse", "idle", "main"]
    page.press(Keys.TAB, " ")
    assert page.names() == ["draw", "read", "parse"]
    page.press(" ", "/", "RA")
    assert page.names() == page.each("#graph .match", "e.textContent") == ["draw"]
    page.press(Keys.ESCAPE, Keys.TAB, Keys.TAB, Keys.ENTER)
    assert page.names() == ["read", "idle", "parse", "main", "draw"]
    page.press(Keys.ENTER)
    assert page.names() == ["draw", "parse", "main", "idle", "read"]
    page.press(Keys.ENTER)
    assert page.names() == first
    page.press(*[Keys.TAB] * 8, Keys.ENTER)
    assert page.names() == sorted(first)
    assert page.each("th[aria-sort=ascending]", "e.textContent") == ["Symbol"]


def test_the_keyboard_and_the_pointer_move_and_zoom_in_the_graph(browser):
    page = Page(browser, *recordings())
    whole = page.widths()
    page.find("#graph").send_keys(Keys.DOWN, Keys.DOWN)
    assert page.find("#frame").get_property("textContent") == \
        "parse (900 to 1500 samples, 30.00% to 50.00%, +20.00%)"
    page.press(Keys.LEFT)
    assert re.match(r"idle\s.*\+1.00%, within noise", page.find("#frame").text)
    page.press(Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
    assert page.widths() == {"all": 100, "main": 100, "parse": 100, "read": 75}
    page.press(Keys.UP, Keys.ENTER)
    assert page.widths() == whole
    page.find("#graph .shrank").click()
    assert page.widths() == {"all": 100, "main": 100, "draw": 100}
    page.press(Keys.ESCAPE)
    assert page.widths() == whole and browser.get_log("browser") == []


@pytest.mark.sanitize
def test_hostile_names_stay_text(browser):
    script = "<script>alert(1)</script>"
    title = '"><img src=x onerror=alert(1)>'
    page = Page(browser, "--fail-above", 5, "--sort", "symbol,comm", hostile().write(title),
                hostile().add(["main", script], 300, comm="</td><b>").write("2"), status=3)
    assert browser.title == page.find("h1").text == f"{title} and 2"
    assert f"{script} </td><b>, which is new, grew" in page.find("#verdict").text
    frames = page.frames("0")
    assert len(frames) == len(HOSTILE) + 2
    for name in script, "]]>&amp;", '"quoted" (x)', r"bad\xff\xfe":
        assert name in page.names() and name in frames
    page.find("#graph .grew").click()
    assert page.find("#frame").text.startswith(script)
    assert len(browser.find_elements("css selector", "script, img, b")) == 1
    assert browser.get_log("browser") == []


@pytest.mark.sanitize
def test_a_large_profile_gives_a_bounded_page_that_says_what_it_left_out(browser):
    recording = Recording().add(["main"] + ["deep"] * 400, 50)
    for number in range(6000):
        recording.add(f"main f{number % 1200} g{number // 1200}")
    name = recording.write()
    page = Page(browser, name, name)
    assert len(page.names()) == 1000 and 1200 < len(page.each("#graph div", "0")) <= 5000
    text = browser.execute_script("return document.body.textContent")
    assert "207 more rows are left out" in text and "frames are left out" in text


def test_recordings_without_samples_give_a_page_that_says_so(browser):
    files = recordings()
    page = Page(browser, "--comm", "nobody", *files)
    assert page.find("#verdict").text == "No event has samples on both sides."
    page.press("/", "x", Keys.ESCAPE)
    assert browser.get_log("browser") == []
