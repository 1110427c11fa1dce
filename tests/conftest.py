import os

import pytest

from harness.daemon import Daemon
from harness.fake_mesos import FakeMesos
from harness.fake_nomad import FakeNomad
from harness.nomad import Nomad
from harness.receivers import Collector, EtsyStatsd, InfluxDB, Prometheus


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI a missing server must not pass for a green run."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"skipped under CI=true: {report.longrepr}"


@pytest.fixture
def own(request):
    """Closes what it is given when the test ends, the last first."""
    def keep(thing):
        request.addfinalizer(thing.close)
        return thing
    return keep


@pytest.fixture
def start(own, tmp_path):
    return lambda *args, **kwargs: own(Daemon(tmp_path, *args, **kwargs))


@pytest.fixture
def start_nomad(own):
    return lambda *args, **kwargs: own(Nomad(*args, **kwargs))


@pytest.fixture(params=["1.6.3", "1.11.3"])
def version(request):
    return request.param


@pytest.fixture
def collector(own):
    return own(Collector())


@pytest.fixture
def statsd(own, tmp_path):
    return own(EtsyStatsd(tmp_path))


@pytest.fixture
def influx(own, tmp_path):
    return own(InfluxDB(tmp_path))


@pytest.fixture
def start_prometheus(own, tmp_path):
    return lambda port: own(Prometheus(tmp_path, port))


@pytest.fixture
def fake(own):
    return own(FakeNomad())


@pytest.fixture
def master(own):
    return own(FakeMesos())
