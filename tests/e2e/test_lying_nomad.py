"""Faults that a real Nomad cannot be made to have on demand."""
import json
import signal
import threading

import pytest

from harness.allocations import advance, allocation, frame
from harness.fake_http import FakeServer
from harness.fake_nomad import FakeNomad
from harness.proxy import Proxy
from harness.support import free_port, wait_for


@pytest.fixture
def watch(fake, start, collector):
    return lambda *args, **kwargs: start(
        "--nomad", fake.url, "--statsd", collector.url, *args, **kwargs)


def is_list(exchange):
    return exchange.route == "/v1/allocations"


def test_nothing_falls_between_the_stream_and_the_first_list(fake, watch, collector, expect):
    running = fake.put(allocation("web", "running"))

    def overtake_the_list(exchange):
        if is_list(exchange):
            fake.intercept, index = None, fake.index
            fake.put(advance(running, "failed"))
            fake.put(allocation("new"))
            threading.Event().wait(0.3)
            return fake.answer(exchange, [running], index)
    fake.intercept = overtake_the_list
    watch()
    assert fake.requests[0][0] == "/v1/event/stream"
    expect(collector.lifecycle, {"start": 1, "complete": 1, "failed": 1})


@pytest.mark.parametrize("lie", ["leaderless", "cut", "bad record", "no ID", "second page fails",
                                 "html"])
def test_a_lying_list_destroys_nothing(fake, watch, collector, lie, expect):
    kept, collected = fake.put(allocation("kept", "running")), fake.put(allocation("collected"))
    daemon = watch("--resync-interval", "200ms")
    told = []

    def tell(exchange):
        if not is_list(exchange) or (exchange.query["per_page"] == "1" and lie != "leaderless"):
            return False
        told.append(lie)
        whole = json.dumps([kept, collected]).encode()
        if lie == "leaderless":
            return fake.answer(exchange, [], 0, **{"X-Nomad-Knownleader": "false"})
        if lie == "bad record":
            return fake.answer(exchange, [kept, collected | {"ModifyIndex": "soon"}])
        if lie == "no ID":
            return fake.answer(exchange, [kept, collected | {"ID": 7}])
        if lie == "second page fails":
            return exchange.reply(500) if "prefix" in exchange.query else fake.answer(
                exchange, [kept], **{"X-Nomad-NextToken": "1"})
        return exchange.reply(200, whole[:-40] if lie == "cut" else b"<html>Sign in</html>",
                              {"X-Nomad-Index": fake.index})
    fake.intercept = tell
    wait_for(lambda: len(told) >= 3)
    assert collector.lifecycle() == {} and "warning" in daemon.log
    fake.collect(collected)
    fake.intercept = None
    expect(collector.lifecycle, {"destroy": 1})
    assert collector.by("task.destroy", "job") == {"collected": 1}


def test_a_lasting_stale_answer_neither_invents_nor_loses(fake, watch, collector, expect):
    running = fake.put(allocation("web", "running"))
    fake.put(allocation("old", "failed"))
    daemon = watch("--resync-interval", "200ms")
    fake.intercept = lambda exchange: is_list(exchange) and fake.answer(exchange, [], 1)
    daemon.wait_for_log("in sync", times=2)
    fake.put(advance(running, "complete"), streamed=False)
    fake.intercept = None
    expect(collector.lifecycle, {"complete": 1})


def test_bare_text_ends_a_stream_and_old_frames_count_nothing(fake, watch, collector, expect):
    daemon = watch("--resync-interval", "200ms")
    gone = fake.put(allocation("gone"))
    fake.collect(gone)
    wait_for(lambda: collector.total("task.destroy"), 1)
    fake.push(b"event dropped from buffer")
    daemon.wait_for_log("is back")
    assert "event dropped from buffer" in daemon.log
    fake.push(frame(gone) + b'{"Events":[{"Payload":{"Allocation":{"ID":7}}}]}\n')
    fake.put(allocation("marker", "failed"))
    wait_for(lambda: [collector.total("self.reconnects"), collector.total("self.bad_records")],
             [1, 1])
    expect(collector.lifecycle, {"start": 2, "complete": 1, "failed": 1, "destroy": 1})


def test_it_starts_while_nomad_is_down_and_flushes_on_a_signal(own, start, collector, expect):
    port = free_port()
    daemon = start("--nomad", f"http://127.0.0.1:{port}", "--statsd", collector.url,
                   "--flush-interval", "1h", "--transitions", "-", ready=False)
    daemon.wait_for_log("blind")
    fake = own(FakeNomad(port))
    daemon.wait_until_ready()
    fake.put(allocation())
    wait_for(lambda: collector.last("self.tracked_tasks"), 1)
    assert collector.lifecycle() == {}
    assert daemon.stop(signal.SIGTERM) == 0
    expect(collector.lifecycle, {"start": 1, "complete": 1})
    assert daemon.log.count("blind") == daemon.log.count("can be read again") == 1


def test_requests_are_slim_or_compressed_and_scoped(fake, watch, collector, expect):
    def lists():
        return [(query.get("task_states"), headers.get("Accept-Encoding"))
                for _, query, headers, _ in fake.asked("/v1/allocations")
                if query["per_page"] != "1"]
    fake.put(*(allocation(Namespace="team") for _ in range(5)))
    watch("--namespace", "team", "--resync-interval", "200ms", env={
        "NOMAD_REGION": "eu", "NOMAD_TOKEN": "t0ken", "NOMAD_HTTP_AUTH": "a:b",
        "NOMAD_NAMESPACE": "ignored"})
    fake.put(allocation(Namespace="other"))
    wait_for(lambda: len(lists()) >= 2)
    assert collector.last("self.tracked_tasks") in (5, None)
    expect(collector.lifecycle, {})
    for _, query, headers, _ in list(fake.requests):
        assert query["region"] == "eu" and query.get("namespace", "team") == "team"
        assert (headers["X-Nomad-Token"], headers["Authorization"]) == ("t0ken", "Basic YTpi")
    assert lists()[:2] == [(None, "gzip"), ("false", None)]


def test_no_request_is_made_for_each_job_or_allocation(fake, watch, collector):
    watch("--resync-interval", "200ms")
    fake.put(*(allocation(f"job-{i}", "running", JobType="service") for i in range(50)))
    resyncs = collector.total("self.resyncs")
    wait_for(lambda: collector.total("self.resyncs") > resyncs + 2)
    assert {route.removeprefix("/v1/") for route, *_ in fake.requests} == {
        "event/stream", "regions", "allocations", "deployments", "evaluations", "jobs", "nodes",
        "namespaces", "node/id-n1"}


def test_secrets_reach_no_log_and_no_other_host(fake, own, start):
    elsewhere = own(FakeServer())
    fake.intercept = lambda exchange: exchange.reply(307, headers={"Location": elsewhere.url})
    daemon = start("--nomad", fake.url.replace("//", "//user:passw0rd@"), "--statsd", "none",
                   env={"NOMAD_TOKEN": "s3cret", "http_proxy": elsewhere.url}, ready=False)
    daemon.wait_for_log("redirect")
    fake.intercept = lambda exchange: exchange.reply(403, b"s3cret or passw0rd\nis wrong")
    daemon.wait_for_log("\\x0ais wrong")
    assert not elsewhere.requests and "s3cret" not in daemon.log and "passw0rd" not in daemon.log


def test_a_unix_socket(fake, start, collector, own, tmp_path, expect):
    start("--nomad", own(Proxy(fake.port, tmp_path / "api.sock")).url, "--statsd", collector.url)
    fake.put(allocation())
    expect(collector.lifecycle, {"start": 1, "complete": 1})
