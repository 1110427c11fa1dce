"""The watcher against an API server that breaks, forgets, refuses and is replaced."""
import json
import time

import pytest

from harness.daemon import run
from harness.fake_kubernetes import (ENV_VALUE, KINDS, FakeKubernetes, encode, failed, pod, refuse)
from harness.support import wait_for

ONE_FAILURE = {"start": 1, "failed": 1}
CAME_AND_WENT = ONE_FAILURE | {"destroy": 1}


@pytest.fixture
def api(own):
    return own(FakeKubernetes())


@pytest.fixture
def watch(api, start, collector, state):
    return lambda *options, **more: start(
        "--kubernetes", api.url, "--statsd", collector.url, "--state", state, *options, **more)


def own_metric(daemon, name):
    lines = [line for line in daemon.get("/metrics")[1].splitlines()
             if line.split("{")[0].split(" ")[0] == f"tasktally_self_{name}"]
    return sum(float(line.split()[-1]) for line in lines) if lines else None


def take_down(api, daemon):
    api.down = True
    api.cut()
    daemon.wait_for_log("blind")


def pods_only(verb, resource, namespace):
    return resource == "pods"


def test_the_first_list_is_silent_paged_and_last(api, watch, collector, expect, state):
    api.page_size = 2
    old = [api.put(pod(f"old-{n}")) for n in range(5)]
    api.put(failed(old[0]))
    daemon = watch("--log-level", "debug")
    api.put(failed(old[4]))
    expect(collector.lifecycle, {"failed": 1})
    listed = [route.split("/")[-1] for route, query, *_ in api.requests
              if query.get("limit") == "500"]
    assert set(listed[:7]) == set(KINDS) - {"pods"} and listed[7:] == ["pods"] * 3
    assert "involvedObject.kind=Pod" in api.watches("events")[0]["fieldSelector"]
    expect.confirm()
    assert ENV_VALUE not in daemon.log and ENV_VALUE.encode() not in state.read_bytes()


def test_a_watch_that_times_out_goes_on_from_its_bookmark(api, watch, collector, expect):
    daemon = watch("--stream-timeout", "2s")
    api.version += 7
    api.put(pod("seen"))
    api.put({"metadata": {"name": "n", "uid": "n"}}, "nodes")
    wait_for(lambda: api.watches()[-1]["resourceVersion"], str(api.version))
    assert api.watches()[0]["allowWatchBookmarks"] == "true"
    expect(collector.lifecycle, {"start": 1})
    assert len(api.lists()) == 1 and "warn" not in daemon.log.lower()
    wait_for(lambda: [own_metric(daemon, name) for name in (
        "connected", "streaming", "reconnects_total", "resyncs_total")], [1, 1, 0, 1])


def test_after_an_outage_the_watch_resumes_with_no_list(api, watch, collector, expect):
    daemon = watch()
    wait_for(lambda: own_metric(daemon, "streaming"), 1)
    take_down(api, daemon)
    assert daemon.get("/readyz")[0] == 503
    wait_for(lambda: own_metric(daemon, "connected"), 0)
    api.come_and_go("brief")
    api.down = False
    expect(collector.lifecycle, CAME_AND_WENT)
    daemon.wait_until_ready()
    wait_for(lambda: own_metric(daemon, "reconnects_total"), 1)
    assert len(api.lists()) == 1 and daemon.log.count("blind") == 1


def test_a_passing_refusal_loses_nothing(api, watch, collector, expect):
    daemon = watch()
    wait_for(lambda: own_metric(daemon, "streaming"), 1)
    api.allows = lambda *_: False
    api.cut()
    daemon.wait_for_log("blind")
    api.come_and_go("brief")
    api.allows = lambda *_: True
    expect(collector.lifecycle, CAME_AND_WENT)


def test_a_watch_that_always_fails_gives_way_to_polling(api, watch, collector, expect):
    api.intercept = lambda exchange: "watch" in exchange.query and refuse(exchange, 502)
    daemon = watch()
    api.put(pod("seen"))
    expect(collector.lifecycle, {"start": 1})
    api.intercept = None
    wait_for(lambda: own_metric(daemon, "streaming"), 1)
    assert "polled instead" in daemon.log


def test_a_watch_that_dies_silently_is_replaced(api, watch, collector, expect):
    daemon = watch("--stream-timeout", "2s")
    wait_for(api.watches)
    api.silence()
    api.come_and_go("brief")
    expect(collector.lifecycle, CAME_AND_WENT)
    assert "silent for 2s" in daemon.log


def test_an_expired_version_brings_a_list_and_admits_the_loss(api, watch, collector, expect):
    ends, vanishes = api.put(pod("ends")), api.put(pod("vanishes"))
    daemon = watch()
    take_down(api, daemon)
    api.put(failed(ends))
    api.delete(failed(vanishes))
    api.compact()
    del api.requests[:]
    api.down = False
    expect(collector.lifecycle, {"failed": 1, "destroy": 1})
    wait_for(lambda: own_metric(daemon, "dropped_total"), 1)
    assert [route for route, query, *_ in api.requests
            if query.get("limit") == "500"][7:] == ["/api/v1/pods"]


@pytest.mark.parametrize("fault", ["expired", "cut short", "circle", "web page"])
def test_a_list_that_fails_half_way_removes_nothing(api, watch, collector, expect, fault):
    api.page_size = 2
    pods = [api.put(pod(f"pod-{n}")) for n in range(5)]
    daemon = watch()
    faults = []

    def spoil(exchange):
        if "continue" not in exchange.query or faults:
            return False
        faults.append(fault)
        if fault == "expired":
            return refuse(exchange, 410, "The provided continue parameter is too old")
        page = encode({"kind": "PodList", "items": [], "metadata": {
            "resourceVersion": "1", "continue": exchange.query["continue"]}})
        return exchange.reply(200, {"cut short": b'{"metadata":{"resourceVersion":"1"},"items":[',
                                    "circle": page, "web page": b"<html>"}[fault])

    take_down(api, daemon)
    api.put(failed(pods[4]))
    api.compact()
    api.intercept, api.down = spoil, False
    expect(collector.lifecycle, {"failed": 1})
    daemon.wait_until_ready()
    assert faults


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_restart_counts_what_came_and_went_meanwhile(api, watch, collector, expect, end):
    daemon = watch()
    api.put(failed(api.put(pod("before"))))
    wait_for(collector.lifecycle, ONE_FAILURE)
    getattr(daemon, end)()
    api.come_and_go("meanwhile")
    watch()
    expect(collector.lifecycle, {"start": 2, "failed": 2, "destroy": 1})


def test_a_list_that_fails_after_a_restart_loses_nothing(api, watch, collector, expect):
    api.page_size = 1
    api.put(pod("first"))
    api.put(pod("second"))
    watch().stop()
    api.come_and_go("meanwhile")
    api.intercept = lambda exchange: "continue" in exchange.query and refuse(exchange, 500)
    watch(ready=False).wait_for_log("blind")
    api.intercept = None
    expect(collector.lifecycle, CAME_AND_WENT)


def test_a_restart_after_the_history_has_gone_counts_from_a_list(api, watch, collector, expect):
    watch().stop()
    api.put(failed(api.put(pod("meanwhile"))))
    api.compact()
    daemon = watch()
    expect(collector.lifecycle, ONE_FAILURE)
    assert "blind" not in daemon.log


@pytest.mark.parametrize("outage", ["blind", "stopped"])
def test_an_outage_past_max_catch_up_is_not_counted(api, watch, collector, expect, outage):
    daemon = watch("--max-catch-up", "2s")
    take_down(api, daemon) if outage == "blind" else daemon.stop()
    api.put(failed(api.put(pod("stale"))))
    time.sleep(2.2)
    api.down = False
    daemon = daemon if outage == "blind" else watch("--max-catch-up", "2s")
    daemon.wait_for_log("skipped from the kubernetes outage: 1 task.start")
    api.put(pod("fresh"))
    expect(collector.lifecycle, {"start": 1})


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("sign", ["identity", "version", "old pod"])
def test_another_cluster_takes_a_new_baseline(api, watch, collector, expect, sign, restart):
    if sign == "old pod":
        api.allows = pods_only
    api.put(pod("ours"))
    daemon = watch()
    if restart:
        daemon.stop()
    with api.changed:
        api.down = True
        api.become_another(5 if sign == "version" else 9000,
                           None if sign == "identity" else api.identity)
        theirs = api.put(pod("theirs", age=3600 if sign == "old pod" else 0))
        api.put(failed(api.put(pod("their-failure", age=3600 if sign == "old pod" else 0))))
        api.down = False
    daemon = watch() if restart else daemon
    daemon.wait_for_log("taking a new silent baseline")
    daemon.wait_for_log("2 pods known")
    api.put(failed(theirs))
    expect(collector.lifecycle, {"failed": 1})
    assert daemon.log.count("new silent baseline") == 1


def test_retry_after_is_heeded(api, watch):
    times = []

    def busy(exchange):
        times.append(time.monotonic())
        return len(times) == 1 and refuse(exchange, 429, "Too many requests", {"Retry-After": 2})

    api.intercept = busy
    assert "HTTP 429: Too many requests" in watch().log
    assert times[1] - times[0] >= 2


def test_a_bad_record_costs_only_itself(api, watch, collector, expect):
    daemon = watch()
    bad = pod("bad")
    api.put(bad | {"status": {"containerStatuses": [{"restartCount": "many"}]}})
    api.put(failed(api.put(pod("good"))))
    wait_for(collector.lifecycle, ONE_FAILURE)
    wait_for(lambda: len(api.lists()) >= 2 and own_metric(daemon, "bad_records_total"))
    api.put(bad)
    expect(collector.lifecycle, {"start": 2, "failed": 1})
    assert ENV_VALUE not in daemon.log and "blind" not in daemon.log


def test_a_list_with_an_unreadable_record_removes_nothing(api, watch, collector, expect):
    spoilt, ends = api.put(pod("spoilt")), api.put(pod("ends"))
    daemon = watch()
    take_down(api, daemon)
    api.put(spoilt | {"status": {"containerStatuses": [{"restartCount": "many"}]}})
    api.put(failed(ends))
    api.compact()
    api.down = False
    wait_for(lambda: collector.total("task.failed", job="ends"), 1)
    daemon.wait_until_ready()
    api.put(failed(spoilt))
    expect(collector.lifecycle, {"failed": 2})


def test_a_kind_that_keeps_failing_does_not_hold_up_the_pods(api, watch, collector, expect):
    api.intercept = lambda exchange: exchange.route.endswith("/events") and refuse(exchange, 500)
    daemon = watch()
    api.put(pod("seen"))
    expect(collector.lifecycle, {"start": 1})
    api.intercept = None
    daemon.wait_for_log("/api/v1/events can be read again")
    assert daemon.log.count("cannot read /api/v1/events") == 1


def test_with_pods_only_it_counts_and_says_once_what_it_cannot_tell(api, watch, collector, expect):
    api.allows = pods_only
    daemon = watch("--resync-interval", "1s")
    api.come_and_go("brief")
    expect(collector.lifecycle, CAME_AND_WENT)
    wait_for(lambda: len(api.lists("jobs")) >= 3)
    assert daemon.log.count("counts as stopped") == 1
    api.allows = lambda *_: True
    daemon.wait_for_log("all kinds of Kubernetes object can be listed now")


def test_without_the_right_to_watch_it_polls(api, watch, collector, expect):
    api.allows = lambda verb, *_: verb != "watch"
    daemon = watch()
    daemon.wait_for_log("the list of pods is polled instead")
    api.put(failed(api.put(pod("seen"))))
    expect(collector.lifecycle, ONE_FAILURE)
    wait_for(lambda: (own_metric(daemon, "connected"), own_metric(daemon, "streaming")), (1, 0))


def test_a_refused_namespace_hides_only_itself(api, watch, collector, expect):
    api.allows = lambda verb, resource, namespace: namespace == "a"
    api.put(failed(api.put(pod("past", "b"))))
    daemon = watch("--namespace", "b,a", "--resync-interval", "1s")
    api.put(pod("seen", "a"))
    api.put(pod("unwatched", "c"))
    wait_for(lambda: own_metric(daemon, "hidden_namespaces"), 1)
    api.allows = lambda *_: True
    daemon.wait_for_log("/api/v1/namespaces/b/pods can be read again")
    api.put(pod("seen", "b"))
    expect(collector.lifecycle, {"start": 2})
    assert "blind" not in daemon.log


def test_one_namespace_that_is_refused_past_max_catch_up_is_not_counted(api, watch, collector,
                                                                        expect):
    daemon = watch("--namespace", "a,b", "--max-catch-up", "2s", "--resync-interval", "1s")
    api.allows = lambda verb, resource, namespace: (resource, namespace) != ("pods", "b")
    api.cut()
    wait_for(lambda: own_metric(daemon, "hidden_namespaces"), 1)
    api.put(failed(api.put(pod("stale", "b"))))
    time.sleep(2.2)
    tries = len(api.asked("/api/v1/namespaces/b/pods"))
    wait_for(lambda: len(api.asked("/api/v1/namespaces/b/pods")) > tries)
    api.allows = lambda *_: True
    daemon.wait_for_log("/api/v1/namespaces/b/pods can be read again")
    api.put(pod("fresh", "b"))
    expect(lambda: collector.by("task.start", "job"), {"fresh": 1})
    assert "longer than --max-catch-up" not in daemon.log  # that would be the whole cluster's


def test_a_change_of_namespaces_counts_nothing_of_the_past(api, watch, collector, expect):
    api.put(pod("dropped", "a"))
    api.put(failed(api.put(pod("past", "b"))))
    watch("--namespace", "a").stop()
    assert "1 pods known" in watch("--namespace", "b").log
    api.put(pod("new", "b"))
    expect(collector.lifecycle, {"start": 1})


def check(api):
    return run("check", "--kubernetes", api.url, "--statsd", "none")


def test_check_passes_and_shows_a_stuck_pod(api):
    waiting = {"name": "main", "restartCount": 0, "state": {"waiting": {"reason": "ErrImagePull"}}}
    api.put(pod("web", age=600) | {"status": {"phase": "Pending", "containerStatuses": [waiting]}})
    done = check(api)
    assert done.returncode == 0 and done.stdout.count("listed and watched") == len(KINDS)
    assert "default/web: 1 blocked (image or runtime)" in done.stdout
    assert "ClusterRole" not in done.stdout


@pytest.mark.parametrize("allows, status, missing", [
    (pods_only, 0, set(KINDS) - {"pods"} | {"namespaces"}),
    (lambda verb, resource, _: (verb, resource) != ("watch", "jobs"), 0, {"jobs"}),
    (lambda *_: False, 1, set(KINDS) | {"namespaces"})])
def test_check_prints_the_rbac_that_is_missing(api, allows, status, missing):
    api.allows = allows
    done = check(api)
    assert done.returncode == status, done.stdout
    role = done.stdout.split("kind: ClusterRole")[1]
    assert {part.split("]")[0] for part in role.split("resources: [")[1:]} == missing
    assert '{apiGroups: ["batch"], resources: [jobs], verbs: [list, watch]}' in role


def test_status_looks_once_and_the_daemon_serves_the_same(api, watch):
    api.put(failed(api.put(pod("broken"))))
    done = run("status", "--kubernetes", api.url, "--format", "json")
    assert done.returncode == 0 and not api.watches(), done.stderr
    assert [job["job"] for job in json.loads(done.stdout)["jobs"]] == ["broken"]
    daemon = watch()
    wait_for(lambda: [job["job"] for job in json.loads(daemon.get("/api/v1/status")[1])["jobs"]],
             ["broken"])


@pytest.mark.parametrize("command", ["status", "check"])
def test_a_server_that_is_down_fails_a_command(api, command):
    api.down = True
    done = run(command, "--kubernetes", api.url, "--statsd", "none")
    assert done.returncode == 1 and "the server is shutting down" in done.stdout + done.stderr


def test_check_does_not_blame_rbac_for_a_wrong_address(api):
    api.intercept = lambda exchange: exchange.reply(404, b"<html>")
    done = check(api)
    assert done.returncode == 1 and "HTTP 404: a web page" in done.stdout
    assert "ClusterRole" not in done.stdout


@pytest.mark.parametrize("options, words", [
    (["--ha", "--ha-path", "Tasktally"], "--ha-path names a Lease"),
    (["--ha", "--nomad", "127.0.0.1:1"], "--ha shares out the counting of one cluster"),
    (["--usage"], "cannot read usage from Kubernetes"),
    (["--kube-context", "x"], "--kube-context cannot go with a URL")])
def test_options_that_cannot_work_are_refused(api, options, words):
    done = run("--kubernetes", api.url, *options)
    assert done.returncode == 2 and words in done.stderr and not api.requests
