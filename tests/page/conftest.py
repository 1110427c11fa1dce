import pytest

from harness.browser import Browser


@pytest.fixture(scope="module")
def chromium():
    shared = Browser()
    yield shared
    shared.close()


@pytest.fixture
def browser(chromium):
    """Chromium is slow to start, so a file's tests share one. Each must leave a clean console."""
    chromium.emulate()
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.complaints() == []
