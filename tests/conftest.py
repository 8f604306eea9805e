"""Fixtures that every end-to-end test may use."""
import os
import signal

import pytest

from harness import need_program

# A shell's background job starts with SIGINT ignored, and nohup's with SIGHUP. Every child would
# inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# --off-cpu watches the whole system for wake-ups, which is for guests only.
os.environ["PERFLET_NO_WAKE_UPS"] = "1"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with run and cache folders of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PERFLET_RUN_DIR", str(tmp_path / "run"))
    monkeypatch.setenv("PERFLET_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """A headless Chromium."""
    pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    from headless import start_chromium
    driver = start_chromium(need_program("chromium"), need_program("chromedriver"),
                            tmp_path_factory.mktemp("chromium"), "1200,800")
    yield driver
    driver.quit()


def pytest_collection_modifyitems(items):
    """`only_with(guest=["arm"])` leaves out the other values of a fixture that tests share."""
    items[:] = [item for item in items
                if all(item.callspec.params[name] in values
                       for mark in item.iter_markers("only_with")
                       for name, values in mark.kwargs.items())]
