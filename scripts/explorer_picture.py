"""Usage: python3 scripts/explorer_picture.py PAGE.html [FRAGMENT [HEIGHT]] >docs/images/NAME.svg

Prints an SVG of what Chromium shows of a page from `export --format html`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from headless import open_explorer, start_chromium

METRICS = {"width": 1200, "height": 720, "deviceScaleFactor": 1, "mobile": False}


def main(arguments: list[str]) -> None:
    if len(arguments) not in (1, 2, 3):
        sys.exit(__doc__)
    height = {"height": int(arguments[2])} if arguments[2:] else {}
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not browser or not driver:
        sys.exit("chromium or chromedriver is missing: run scripts/setup.sh viewing")
    with tempfile.TemporaryDirectory() as folder, \
            start_chromium(browser, driver, Path(folder), "1200,900") as chromium:
        chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", METRICS | height)
        chromium.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                 {"source": Path(__file__).with_suffix(".js").read_text()})
        open_explorer(chromium, Path(arguments[0]), *arguments[1:2])
        print(chromium.execute_script("return pictureOfPage()"))


if __name__ == "__main__":
    main(sys.argv[1:])
