"""A headless Chromium, for the tests, the benchmark and the manual's pictures."""

import os
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
         "disable-background-networking", "disable-component-update", "disable-dev-shm-usage"]


def start_chromium(browser: str, driver: str, folder: Path, size: str) -> Any:
    """`folder` takes its settings, and `size` is its window's, as "WIDTH,HEIGHT"."""
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = [*FLAGS, f"window-size={size}", f"user-data-dir={folder.resolve()}"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options=options, service=Service(driver))


def settle(chromium: Any) -> None:
    """Waits until a page has drawn what follows from a change of its layout."""
    chromium.execute_async_script(
        "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(arguments[0])))")


def open_explorer(chromium: Any, page: Path, fragment: str = "") -> None:
    """Loads a file of `export --format html` afresh, and waits until it has read its data."""
    chromium.get("about:blank")
    chromium.get(f"{page.resolve().as_uri()}#{fragment}")
    WebDriverWait(chromium, 60, poll_frequency=0.02).until(lambda _: chromium.execute_script(
        "return !document.getElementById('notice').textContent.startsWith('Reading')"))
    settle(chromium)
