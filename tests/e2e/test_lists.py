"""Lists of more than one page: whole on every Nomad, and loud when they are not."""
import re
import time
import uuid

import pytest

from harness.allocations import allocation
from harness.crowd import on_node, place_unstarted, raise_index
from harness.daemon import run
from harness.nomad import READ_JOBS
from harness.support import wait_for

LISTS = ["allocations", "jobs", "evaluations", "deployments", "nodes"]


@pytest.fixture
def watch(start, collector):
    return lambda nomad, *args, **kwargs: start(
        "--nomad", nomad.url, "--statsd", collector.url, *args, **kwargs)


def fail_one_task(nomad, collector, name):
    nomad.run(name, "exit 1", Constraints=on_node("node-0"))
    wait_for(lambda: collector.total("task.failed", job=name), 1)


@pytest.mark.parametrize("older", [1, 2100])
def test_real_allocations_on_both_sides_of_a_new_digit(start_nomad, version, watch, collector,
                                                       older, expect):
    nomad = start_nomad(version)
    place_unstarted(nomad, "older", older)
    raise_index(nomad, 100)
    place_unstarted(nomad, "newer", 2100)
    daemon = watch(nomad, "--resync-interval", "1s")
    assert f"in sync with Nomad: {older + 2100} allocations known" in daemon.log
    fail_one_task(nomad, collector, "fresh")
    wait_for(lambda: collector.total("self.resyncs") >= 2, timeout=120)
    expect(collector.lifecycle, {"start": 1, "failed": 1})
    expect.confirm()
    assert "warning" not in daemon.log


def test_real_jobs_in_namespaces_that_share_a_prefix(start_nomad, version, watch, collector,
                                                     expect):
    nomad = start_nomad(version)
    sizes = {"prod": 1000, "prod-eu": 1050, "web": 5}
    for namespace, count in sizes.items():
        nomad.add_namespace(namespace)
        for i in range(count):
            nomad.run(f"job-{i}", Namespace=namespace, ParameterizedJob={"Payload": "optional"})
    daemon = watch(nomad, "--gauge-interval", "2s")
    fail_one_task(nomad, collector, "fresh")
    expect(collector.lifecycle, {"start": 1, "failed": 1})
    wait_for(lambda: {namespace: len({line.tags["job"] for line in collector.named(
        "job.last_success_age", namespace=namespace)}) for namespace in sizes}, sizes)
    assert "warning" not in daemon.log
    assert "2056 listed" in run("check", "--nomad", nomad.url, "--statsd", "none").stdout


def test_a_real_job_whose_id_ends_like_a_route(start_nomad, version, watch, collector):
    nomad = start_nomad(version)
    counts = {"shop": 1, "shop/services": 2, "mail/versions": 3}
    for name, count in counts.items():
        nomad.run(name, kind="service", count=count, Datacenters=["nowhere"])
    daemon = watch(nomad)
    wait_for(lambda: {name: collector.last("group.desired", job=name) for name in counts}, counts)
    assert "warning" not in daemon.log


def test_a_real_system_job_does_not_fail_on_nodes_it_is_not_for(start_nomad, watch, collector,
                                                                expect):
    nomad = start_nomad("1.6.3")
    nomad.add_clients(1)
    watch(nomad)
    for _ in range(2):
        nomad.run("edge", "sleep 600", "system", Constraints=on_node("node-0"))
        nomad.wait_for_status("edge", "running")
    wait_for(lambda: any(each.get("FailedTGAllocs")
                         for each in nomad.call("GET", "/v1/job/edge/evaluations")))
    nomad.run("huge", task={"Resources": {"CPU": 10, "MemoryMB": 10**7}})
    expect(lambda: collector.by("placement.failed", "job"), {"huge": 1})


def test_a_real_cluster_is_listed_only_when_it_has_changed(start_nomad, version, watch, collector,
                                                           expect):
    def records_of_last_syncs():
        return re.findall(r"after (\d+) records", daemon.log)[-3:]
    nomad = start_nomad(version, acl=True)
    nomad.add_namespace("shop")
    token = nomad.new_token(READ_JOBS % "*" + 'node { policy = "read" }')
    daemon = watch(nomad, "--resync-interval", "1s", "--log-level", "debug",
                   env={"NOMAD_TOKEN": token["SecretID"]})
    nomad.run("till", "exec sleep 600", Namespace="shop")
    fail_one_task(nomad, collector, "over")
    wait_for(records_of_last_syncs, ["0"] * 3)
    nomad.call("PUT", "/v1/system/gc")
    expect(lambda: collector.by("task.destroy", "job"), {"over": 1})
    wait_for(records_of_last_syncs, ["0"] * 3)
    policy = token["Policies"][0]
    nomad.call("POST", f"/v1/acl/policy/{policy}", {
        "Name": policy, "Rules": READ_JOBS % "*" + 'namespace "shop" { policy = "deny" }'})
    daemon.wait_for_log("blind in namespace shop", timeout=10)


def outcome(index, **members):
    return {"ID": str(uuid.uuid4()), "Namespace": "default", "JobID": f"job-{index}",
            "CreateIndex": index, "ModifyIndex": index, **members}


@pytest.mark.parametrize("old_paging", [True, False])
def test_evaluations_and_deployments_are_whole(fake, watch, collector, old_paging, expect):
    fake.page_size, fake.old_paging, fake.index = 2, old_paging, 90
    watch(fake, "--resync-interval", "200ms")
    fake.evaluations = [outcome(index, Status="complete", FailedTGAllocs={"g": {}})
                        for index in range(95, 105)]
    fake.deployments = [outcome(index, Status="failed") for index in range(95, 105)]
    expect(lambda: [collector.total("placement.failed"), collector.total("deployment.finished")],
           [10, 10])


def test_a_part_of_many_pages_is_whole(fake, watch):
    fake.page_size = 2
    fake.put(*(allocation(ID=f"ab{uuid.uuid4()}"[:36]) for _ in range(7)), allocation())
    assert "8 allocations known" in watch(fake).log


def test_a_small_list_takes_one_request(fake, watch):
    fake.put(*(allocation() for _ in range(50)))
    watch(fake)
    assert not any("prefix" in query for _, query, _, _ in fake.requests)


def break_list(fake, name, fault):
    """Gives the times at which a walk of the list began."""
    began = []

    def intercept(exchange):
        if exchange.route != f"/v1/{name}" or exchange.query["per_page"] == "1":
            return False
        token = exchange.query.get("next_token")
        if not token and "prefix" not in exchange.query and exchange.query.get(
                "namespace", "*") == "*":
            began.append(time.monotonic())
        if fault == "error":
            return exchange.reply(500, b"out of order")
        return fake.answer(exchange, [], **{"X-Nomad-NextToken": "b" if token == "a" else "a"})
    fake.intercept = intercept
    return began


@pytest.mark.parametrize("fault, words", [("error", "out of order"), ("loop", "in a circle")])
@pytest.mark.parametrize("name", LISTS)
def test_a_broken_list_is_logged_and_tried_again(fake, watch, name, fault, words):
    began = break_list(fake, name, fault)
    daemon = watch(fake, ready=False)
    wait_for(lambda: len(began) >= 3)
    daemon.wait_for_log(words)
    assert len(began) < 10
    fake.intercept = None
    daemon.wait_for_log(" again")
    assert daemon.log.count(words) == 1


@pytest.mark.parametrize("name", LISTS)
def test_check_tries_each_list(fake, name):
    break_list(fake, name, "loop")
    done = run("check", "--nomad", fake.url, "--statsd", "none")
    failures = [line for line in done.stdout.splitlines() if line.startswith("FAIL")]
    assert done.returncode == 1 and len(failures) == 1
    assert "circle" in failures[0] and name.replace("allocations", "list") in failures[0]
