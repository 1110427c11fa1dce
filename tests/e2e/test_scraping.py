"""What each scraper of /metrics is shown, through restarts, full disks and changed flags."""
import ctypes
import errno
import resource
import signal
import socket
import struct

import pytest

from harness.allocations import allocation
from harness.support import fetch, free_port, wait_for

FIRST, SECOND = "Prometheus/2.42 (first)", "Prometheus/2.42 (second)"


@pytest.fixture
def watch(fake, start, state):
    return lambda *args, **kwargs: start(
        "--nomad", fake.url, "--statsd", "none", "--state", state, *args, **kwargs)


def samples(daemon, agent="curl/8.0", name="tasktally_task_failed_total"):
    page = daemon.get("/metrics", **{"User-Agent": agent})[1]
    return {key: float(value) for key, value in (line.rsplit(" ", 1) for line in page.splitlines())
            if key.startswith(name + "{") and "namespace=" in key}


def shown(daemon, agent="curl/8.0"):
    return list(samples(daemon, agent).values())


def fail(fake, daemon, count, total=None, job="web", **members):
    fake.put(*(allocation(job, "failed", **members) for _ in range(count)))
    # A scrape by a person is the one that changes nothing.
    wait_for(lambda: sum(shown(daemon)), total or count)


def test_a_person_always_sees_what_has_been_counted(fake, start, collector):
    daemon = start("--nomad", fake.url, "--statsd", collector.url)
    for job, expected in (("web", [1]), ("api", [1, 1])):
        fake.put(allocation(job, "failed"))
        wait_for(lambda: collector.total("task.failed", job=job), 1)
        assert shown(daemon) == shown(daemon, f"a script, new at {job}") == expected


def test_each_scraper_of_a_new_process_gets_its_own_first_zero(fake, watch):
    daemon = watch("--state", "none")
    fail(fake, daemon, 1)
    assert [shown(daemon, agent) for agent in (FIRST, SECOND, FIRST, SECOND)] == [
        [0], [0], [1], [1]]


@pytest.mark.parametrize("stop", ["stop", "kill"])
def test_a_first_zero_is_shown_exactly_once_around_a_restart(fake, watch, stop):
    daemon = watch()
    assert shown(daemon, FIRST) == shown(daemon, SECOND) == []
    fail(fake, daemon, 1)
    assert [shown(daemon, FIRST), shown(daemon, FIRST)] == [[0], [1]]
    getattr(daemon, stop)()
    daemon = watch()
    assert [shown(daemon, agent) for agent in (FIRST, SECOND, SECOND)] == [[1], [0], [1]]


def test_prometheus_sees_no_old_failure_again_after_a_full_disk(fake, watch, start_prometheus):
    port = free_port()
    daemon = watch(port=port)
    prometheus = start_prometheus(port)
    selector = 'tasktally_task_failed_total{job_name="web"}'
    wait_for(lambda: prometheus.query("up"), [1])
    fake.put(*(allocation("web", "failed") for _ in range(100)))
    wait_for(lambda: prometheus.query(selector), [100])
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    fake.put(allocation("web", "failed"))
    wait_for(lambda: prometheus.query(selector), [101])
    daemon.stop()
    watch(port=port)
    fake.put(allocation("web", "failed"))
    wait_for(lambda: prometheus.query(selector), [1])
    assert prometheus.query(f"resets({selector}[5m])") == [1]


@pytest.mark.parametrize("flags, kept", [
    ("", {"web", "api"}),
    ("--deny-job web", {"api"}),
    ("--deny-namespace team", {"web"}),
    ("--deny-metric task.failed", set()),
    ("--drop-tag node", set()),
    ("--rename-tag node=host_name", set()),
    ("--tag site:b", set()),
    ("--prefix other", set()),
])
def test_saved_totals_obey_the_present_flags(fake, watch, flags, kept):
    daemon = watch()
    fail(fake, daemon, 1, node='odd "\\\n name')
    fail(fake, daemon, 1, 2, "api", Namespace="team")
    daemon.stop()
    served = samples(watch(*flags.split()))
    assert {job for job in ("web", "api") if any(f'"{job}"' in key for key in served)} == kept


def test_totals_that_are_no_longer_served_leave_room_under_the_cap(fake, watch):
    daemon = watch()
    fake.put(*(allocation(f"hot{i}", "failed", Namespace="team") for i in range(100)))
    wait_for(lambda: sum(shown(daemon)), 100)
    daemon.stop()
    daemon = watch("--max-series", "100", "--deny-namespace", "team")
    before = sum(shown(daemon))
    fake.put(*(allocation(f"pay{i}", "failed") for i in range(10)))
    wait_for(lambda: sum(shown(daemon)), before + 10)
    assert sum('"pay' in key for key in samples(daemon)) == 10


def test_a_stopping_daemon_waits_until_every_scraper_has_its_last_counts(fake, watch):
    daemon = watch("--scrape-wait", "1m")
    assert shown(daemon, FIRST) == shown(daemon, SECOND) == []
    fail(fake, daemon, 1)
    daemon.send(signal.SIGTERM)
    daemon.wait_for_log("waiting for the last counts")
    assert "tasktally_self_leader" not in daemon.get("/metrics")[1]
    assert [shown(daemon, agent) for agent in (FIRST, FIRST, SECOND, SECOND)] == [
        [0], [1], [0], [1]]
    assert daemon.process.wait(20) == 0 and "not scraped" not in daemon.log
    daemon = watch()
    fail(fake, daemon, 2)
    assert [shown(daemon, FIRST), shown(daemon, FIRST)] == [[0], [2]]


def test_the_wait_for_a_scrape_ends_and_says_what_it_missed(fake, watch):
    daemon = watch("--scrape-wait", "1s")
    assert shown(daemon, FIRST) == []
    fail(fake, daemon, 1)
    daemon.stop()
    assert "the last counts were not scraped" in daemon.log
    assert shown(watch()) == [1]


def test_a_daemon_that_nothing_scrapes_stops_at_once(fake, watch):
    daemon = watch("--scrape-wait", "1m")
    fail(fake, daemon, 1)
    daemon.stop()
    assert "waiting for the last counts" not in daemon.log


def remove_ipv6():
    """As in a kernel that was booted with ipv6.disable=1."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    allow, fail_with, equal = 0x7FFF0000, 0x50000, 4
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
    first_argument_is_ipv6 = struct.pack("IIQQ", 0, equal, socket.AF_INET6, 0)
    assert seccomp.seccomp_rule_add_array(
        rules, fail_with | errno.EAFNOSUPPORT, seccomp.seccomp_syscall_resolve_name(b"socket"), 1,
        first_argument_is_ipv6) == seccomp.seccomp_load(rules) == 0


@pytest.mark.sandboxed
@pytest.mark.parametrize("prepare, hosts", [(None, ["127.0.0.1", "[::1]"]),
                                            (remove_ipv6, ["127.0.0.1"])])
def test_the_address_of_the_manifests_serves_whichever_families_there_are(watch, prepare, hosts):
    port = free_port()
    watch("--listen", f"[::]:{port}", port=port, preexec_fn=prepare)
    assert {fetch(f"http://{host}:{port}/metrics")[0] for host in hosts} == {200}
