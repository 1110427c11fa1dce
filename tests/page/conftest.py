from contextlib import closing

import pytest

import scenes
from harness.browser import Browser
from harness.daemon import Daemon
from harness.fake_nomad import FakeNomad
from harness.support import wait_for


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


@pytest.fixture
def watch(start, fake):
    return lambda *args, **options: start(
        "--nomad", fake.url, "--statsd", "none", "--node-tag", "rack", *args, **options)


@pytest.fixture
def stormy(fake, watch, browser):
    """The daemon, with the page open on a storm."""
    trouble = scenes.storm(fake)
    daemon = watch()
    fake.put(*trouble)
    browser.open(daemon)
    wait_for(lambda: {"bad_domain", "bad_node", "shared_cause"}
             <= {problem["kind"] for problem in browser.problems()})
    return daemon


@pytest.fixture(scope="module")
def storm(tmp_path_factory):
    """A daemon in a storm, shared by the tests of a file that only look at it."""
    with closing(FakeNomad()) as fake:
        trouble = scenes.storm(fake) + scenes.bystanders(fake)
        with closing(Daemon(tmp_path_factory.mktemp("storm"), "--nomad", fake.url,
                            "--statsd", "none", "--node-tag", "rack")) as daemon:
            fake.put(*trouble)
            wait_for(lambda: all(f'"kind":"{kind}"' in daemon.get("/api/v1/status")[1]
                                 for kind in ("bad_domain", "bad_node", "shared_cause", "blocked")))
            yield daemon
