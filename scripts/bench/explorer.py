"""The HTML export of 100,000 samples and of a schedule: its size, and the times it takes."""

import contextlib
import importlib
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import PERFLET, ROOT, Row, Skip, compare, need, workloads
from decoding import race
from long_decoding import count_samples, record_by_perflet, record_enough

SAMPLES = 100_000
MOST_BYTES, MOST_MILLISECONDS = 3_000_000, 100
VIEWS = ["view=flame", "view=flame&direction=bottom-up", "view=tree",
         "view=tree&direction=bottom-up", "view=functions"]
DRAGS = 7

# For each move of a drag: the milliseconds from before the page hears of it until it is painted.
TIME_REDRAWS = """
window.redraws = [];
addEventListener("pointermove", ({ buttons }) => {
  const start = performance.now(), channel = new MessageChannel();
  channel.port1.onmessage = () => redraws.push(performance.now() - start);
  if (buttons) requestAnimationFrame(() => channel.port2.postMessage(0));
}, true);
"""

# The same for a change of the timeline's zoom, which draws every lane anew.
TIME_ZOOM = """
const [done] = arguments, start = performance.now(), channel = new MessageChannel();
channel.port1.onmessage = () => done(performance.now() - start);
document.getElementById("zoom-out").click();
requestAnimationFrame(() => channel.port2.postMessage(0));
"""


def slowest_redraw(headless: Any, chromium: Any, page: Path, views: list[str]) -> float:
    """The median of the slowest view. Each span has most of the samples, which costs the most."""
    from selenium.webdriver import ActionChains
    medians = []
    for view in views:
        headless.open_explorer(chromium, page, view)
        chromium.execute_script(TIME_REDRAWS)
        axis = chromium.find_element("id", "axis")
        half = axis.size["width"] // 2
        ActionChains(chromium, duration=0).move_to_element_with_offset(
            axis, 10 - half, 0).click_and_hold().perform()
        for drag in range(1, DRAGS + 1):
            ActionChains(chromium, duration=0).move_to_element_with_offset(
                axis, half - 10 * drag, 0).perform()
            headless.settle(chromium)
        ActionChains(chromium, duration=0).release().perform()
        if "time=" not in chromium.current_url:
            raise RuntimeError(f"the drag selected nothing in {page}")
        medians.append(statistics.median(chromium.execute_script("return redraws")))
    return float(max(medians))


def write_control_loop() -> Path:
    """A minute of a 1 kHz loop that wakes a second thread: 360,000 spans, with random lengths."""
    sys.path.append(str(ROOT / "tests/interop"))
    made = importlib.import_module("made_schedule")
    schedule, chance = made.Schedule({7: b"loop", 8: b"logger"}), random.Random(1)
    for due in range(10**9, 61 * 10**9, 10**6):
        times = iter(sorted(chance.sample(range(due, due + 400_000), 5)))
        schedule.wake(next(times), 7, made.IN_HARD_INTERRUPT)
        schedule.switch(next(times), 7)
        schedule.wake(next(times), 8)
        schedule.switch(next(times), 8)
        schedule.switch(next(times), 0)
    return Path(schedule.write("loop.data"))


def schedule_rows(headless: Any, programs: tuple[str, str]) -> Iterator[Row]:
    page = Path("loop.html")
    subprocess.run([PERFLET, "export", "-o", page, write_control_loop()], check=True)
    with headless.start_chromium(*programs, Path("chromium"), "1600,1000") as chromium:
        zooms = []
        for _ in range(DRAGS):
            headless.open_explorer(chromium, page, "view=delays&window=1,1.1")
            zooms.append(chromium.execute_async_script(TIME_ZOOM))
        redraw = max(slowest_redraw(headless, chromium, page, ["view=delays"]),
                     statistics.median(zooms))
    size = page.stat().st_size
    yield Row("an HTML page of a minute of a 1 kHz loop's schedule", f"{size:,} bytes",
              target=f"{MOST_BYTES:,} bytes", met=size < MOST_BYTES)
    yield Row("… redrawn after a selection or a zoom, the slower", f"{redraw:.0f} ms",
              target=f"{MOST_MILLISECONDS} ms", met=redraw < MOST_MILLISECONDS)


def rows() -> Iterator[Row]:
    sys.path.append(str(ROOT / "scripts"))
    try:
        import headless
    except ImportError as error:
        raise Skip(f"{error.name} is not installed; scripts/setup.sh installs it") from error
    programs = need("chromium"), need("chromedriver")

    sizes, times, redraws = {}, {}, {}
    for name, workload in workloads().items():
        recording, _ = record_enough(record_by_perflet, workload, 1, SAMPLES)
        page = Path(f"{name}.html")
        html, svg = race([PERFLET, "export", "-o", page, recording],
                         [PERFLET, "export", "-o", "flame.svg", recording])
        sizes[name] = page.stat().st_size
        times[name] = compare(f"… time to write it, beside the SVG, the worst: {name}", html, svg,
                              "ms", 0.5)
        with contextlib.ExitStack() as stack:
            chromium = headless.start_chromium(*programs, Path("chromium"), "1600,1000")
            stack.callback(chromium.quit)
            redraws[name] = slowest_redraw(headless, chromium, page, VIEWS)
        print(f"bench: {name}: {count_samples(recording):,} samples, {sizes[name]:,} bytes, "
              f"{times[name].ours} beside {times[name].peer}, redrawn in {redraws[name]:.0f} ms",
              file=sys.stderr)

    name = max(sizes, key=sizes.__getitem__)
    yield Row(f"an HTML page of 100,000 samples or more, the largest: {name}",
              f"{sizes[name]:,} bytes", target=f"{MOST_BYTES:,} bytes",
              met=sizes[name] < MOST_BYTES)
    yield min(times.values(), key=lambda row: row.ratio)
    name = max(redraws, key=redraws.__getitem__)
    yield Row(f"… redrawn after a selection, the slowest: {name}", f"{redraws[name]:.0f} ms",
              target=f"{MOST_MILLISECONDS} ms", met=redraws[name] < MOST_MILLISECONDS)
    yield from schedule_rows(headless, programs)
