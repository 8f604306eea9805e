"""Drives a page of `export --format html` as a user does, and reads what it shows."""
import json
import shlex
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from harness import perflet, wait_until

# A table has elements only for the rows in view, so this scrolls through it.
READ_TABLE = """
const table = document.getElementById(arguments[0]), rows = [], was = table.scrollTop;
const scroll = top => { table.scrollTop = top; table.dispatchEvent(new Event("scroll")); };
for (let top = 0; top < table.scrollHeight; top += table.clientHeight / 2) {
  scroll(top);
  for (const row of table.querySelectorAll(".row")) {
    const cells = [...row.children].map(cell => [
      cell.dataset.key, (cell.querySelector(".name") ?? cell).textContent]);
    rows[row.ariaRowIndex - 2] = { ...Object.fromEntries(cells), marks: [...row.classList],
      tags: [...row.querySelectorAll(".tag")].map(tag => tag.textContent) };
  }
}
scroll(was);
return rows;
"""

# Where across a canvas, from 0 to 1, it has a colour of the style sheet.
FIND_COLOR = """
const [selector, name] = arguments, canvas = document.querySelector(selector), found = new Set();
const probe = document.body.appendChild(document.createElement("i"));
probe.style.color = `var(--${name})`;
const wanted = getComputedStyle(probe).color.match(/\\d+/g);
probe.remove();
const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
copy.drawImage(canvas, 0, 0);
const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
for (let at = 0; at < data.length; at += 4)
  if (data[at + 3] && [0, 1, 2].every(i => Math.abs(data[at + i] - wanted[i]) < 4))
    found.add(at / 4 % canvas.width / canvas.width);
return [...found].sort();
"""
FRAME_HEIGHT = 18


def number(text):
    return float(text.replace(",", "").rstrip("%") or 0)


def report(*arguments):
    return json.loads(perflet("report", "--json", *arguments).stdout)


def percent(value):
    """The page rounds to two places, and `report` to four."""
    return pytest.approx(value, abs=0.0051)


class Explorer:
    def __init__(self, browser, *arguments, fragment=""):
        self.browser, self.path = browser, Path("profile.html")
        self.warnings = perflet("export", "-o", self.path, *arguments).stderr
        browser.get_log("browser")  # what earlier pages left
        self.open(fragment)

    def open(self, fragment=""):
        from headless import open_explorer
        open_explorer(self.browser, self.path, fragment)

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0]).innerText", selector)

    def has_focus(self, selector):
        return self.run("return document.activeElement.matches(arguments[0])", selector)

    def problems(self):
        return self.browser.get_log("browser")

    @property
    def fragment(self):
        return dict(parse_qsl(self.run("return location.hash.slice(1)")))

    def travel(self, steps):
        """Goes back or forward in the history."""
        self.run("window.arrived = false; onpopstate = () => arrived = true;"
                 "history.go(arguments[0])", steps)
        wait_until(lambda: self.run("return arrived"))

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.browser, duration=0)

    @staticmethod
    def key(name):
        from selenium.webdriver import Keys
        return getattr(Keys, name) if name.isupper() and len(name) > 1 else name

    def holding(self, held, act):
        actions = self.actions()
        if held:
            actions.key_down(self.key(held))
        act(actions)
        if held:
            actions.key_up(self.key(held))
        actions.perform()

    def press(self, *keys, held=None):
        """A word in capitals names a key, and any other is typed."""
        self.holding(held, lambda actions: actions.send_keys(*map(self.key, keys)))

    def point(self, actions, selector, across=0.5, down=None):
        """`across` is a share of the element's width, and `down` is in pixels."""
        box = self.run("return document.querySelector(arguments[0]).getBoundingClientRect()",
                       selector)
        actions.w3c_actions.pointer_action.move_to_location(
            round(box["x"] + across * box["width"]),
            round(box["y"] + (box["height"] / 2 if down is None else down)))
        actions.w3c_actions.key_action.pause()
        return actions

    def click(self, selector, *place, held=None):
        self.holding(held, lambda actions: self.point(actions, selector, *place).click())

    def double_click(self, selector):
        self.point(self.actions(), selector).double_click().perform()

    def hover(self, selector, *place):
        """Gives the lines of the tooltip."""
        self.point(self.actions(), selector, *place).perform()
        return self.run("const tip = document.getElementById('tooltip');"
                        "return tip.hidden ? [] : [...tip.children].map(line => line.textContent)")

    def drag(self, start, end, selector="#axis"):
        actions = self.point(self.actions(), selector, start).click_and_hold()
        self.point(actions, selector, end).release().perform()

    def frame_at(self, across, depth):
        return self.hover("#flame canvas", across, (depth + 0.5) * FRAME_HEIGHT)

    def click_frame(self, across, depth):
        self.click("#flame canvas", across, (depth + 0.5) * FRAME_HEIGHT)

    def choose(self, selector, start):
        option, = (each for each in self.find(selector).find_elements("tag name", "option")
                   if each.get_property("text").startswith(start))
        option.click()

    def rows(self, table, *keys):
        """Each row's cells by their keys; or with `keys`, just those in a tuple."""
        rows = self.run(READ_TABLE, table)
        return [tuple(row[key] for key in keys) for row in rows] if keys else rows

    def cursor(self, table, key):
        return self.text(f"#{table} .cursor [data-key={key}]")

    def places_with(self, selector, color):
        return self.run(FIND_COLOR, selector, color)

    @property
    def count(self):
        return number(self.text("#amount").split()[0])

    @property
    def flags(self):
        """Those of the command that it shows."""
        words = shlex.split(self.text("#command"))
        assert words[:2] == ["perflet", "report"]
        return words[2:]

    def check_against_report(self, *arguments):
        """Compares the table of functions with that of the command that the page shows."""
        event, = report(*self.flags, *arguments)["events"]
        self.click("#tab-functions")
        assert self.count == event["samples"] > 0
        rows = [row for row in self.rows("functions") if not row["name"].startswith("[cut:")]
        assert len(rows) == len(event["rows"])
        assert {(row["name"], row["module"]):
                [number(row[key]) for key in ("self-count", "total-count", "self", "total")]
                for row in rows} \
            == {(row["symbol"], row["module"]):
                [row["self_samples"], row["total_samples"],
                 percent(row["self_percent"]), percent(row["total_percent"])]
                for row in event["rows"]}
        return event
