"""The HTML export of 100,000 samples: its size, the time to write it, and to redraw it."""

import contextlib
import statistics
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


def slowest_redraw(headless: Any, chromium: Any, page: Path) -> float:
    """The median of the slowest view. Each span has most of the samples, which costs the most."""
    from selenium.webdriver import ActionChains
    medians = []
    for view in VIEWS:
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
            redraws[name] = slowest_redraw(headless, chromium, page)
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
