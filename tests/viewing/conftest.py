"""A headless Chromium."""
import pytest

from harness import need_program


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    from headless import start_chromium
    driver = start_chromium(need_program("chromium"), need_program("chromedriver"),
                            tmp_path_factory.mktemp("chromium"), "1200,800")
    yield driver
    driver.quit()
