"""The one filter, spans of time, the chart, the map and the search, all read from the history."""
import json
import random
import sqlite3
import time
from collections import Counter
from datetime import datetime, timezone

import pytest

from harness.allocations import RESTARTING, STARTED, advance, allocation, exited
from harness.support import wait_for

LOOP = [STARTED, exited(3), RESTARTING] * 3
MINUTE, HOUR = 60 * 10**9, 3600 * 10**9


@pytest.fixture
def watch(fake, start):
    def started(*args):
        daemon = start("--nomad", fake.url, "--statsd", "none", *args)
        wait_for(lambda: get(daemon, "status")["health"]["state"], "ok")
        return daemon
    return started


def get(daemon, path):
    code, body = daemon.get(f"/api/v1/{path}")
    assert code == 200, body
    return json.loads(body)


def stamp(nanoseconds):
    return datetime.fromtimestamp(nanoseconds / 1e9, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def node(name, place="dc1", status="ready", **members):
    return {"ID": f"id-{name}", "Name": name, "Datacenter": place, "Status": status, **members}


def problems(daemon, query=""):
    return [each.get("domain_value") or f"{each.get('namespace')}/{each.get('job') or each['node']}"
            for each in get(daemon, f"status?{query}")["problems"]]


def cells(status):
    """By the job, and the column's node or domain."""
    names = [each.get("node") or each.get("domain_value") for each in status["columns"]]
    return {(status["jobs"][each["job"]]["job"], names[each["column"]]):
            (each["failures"], each["running"], each["waiting"]) for each in status["cells"]}


def test_a_filter_matches_only_its_own_problems(fake, watch):
    fake.nodes = [node("n1"), node("n2"), node("n3"),
                  *(node(f"w{n}", "West", "down") for n in "12")]
    fake.put(allocation("checkout", "pending", LOOP, "n1"),
             allocation("checkout", "running", node="n2"),
             allocation("checkout", "running", node="n1", Namespace="staging"),
             allocation("Old Job", "pending", LOOP, "n3"),
             allocation("far", "running", node="w1") | {"ClientStatus": "lost"})
    daemon = watch()
    for query, expected in {
            "namespace=staging&job=checkout&node=n1": [], "job=staging/checkout": [],
            "job=checkout": ["default/checkout"], "node=n1": ["default/checkout"], "node=n2": [],
            "job=old_job": ["default/Old Job"], "node=w2": ["West"], "domain_value=west": ["West"],
            "job=far": ["West"], "job=checkout&reason=oom&until=2020-01-01T00:00:00Z": [
                "default/checkout"]}.items():
        assert problems(daemon, query) == expected, query
    [west] = get(daemon, "status?node=w2")["problems"]
    assert (west["node_count"], [each["node"] for each in west["nodes"]]) == (2, ["w1", "w2"])
    on_n1 = get(daemon, "status?node=n1")
    assert [each["node"] for each in on_n1["columns"]] == ["n1"]
    assert len(on_n1["jobs"]) == on_n1["totals"]["allocations"] == 2
    assert [each["node"] for each in get(daemon, "status?job=checkout")["nodes"]] == ["n1", "n2"]


def test_it_says_how_it_understood_a_name(fake, watch):
    ids = {"alpha": "1a2b3c4d-0000", "beta": "1a2b9999-0000"}
    fake.nodes = [node(name, ID=id) for name, id in ids.items()]
    where = {"node": "alpha", "NodeID": ids["alpha"]}
    unit = fake.put(allocation("Web Shop", "failed", **where))
    fake.put(*(allocation("checkout", "running", Namespace=each, **where) for each in "ab"))
    daemon = watch()
    shop = {"job": {"job": "Web Shop", "namespace": "default"}}
    alpha = {"node": {"node": "alpha", "node_id": ids["alpha"]}}
    for query, expected in {
            "": None, "job=web_shop": shop, f"job={unit['ID']}": shop,
            "job=checkout": {"job": {"job": "checkout"}},
            "job=b/checkout": {"job": {"job": "checkout", "namespace": "b"}},
            "job=chekcout": {"job": None, "similar": ["a/checkout", "b/checkout"]},
            "job=checkout&namespace=c": {"job": None, "similar": ["a/checkout", "b/checkout"]},
            "job=zebra": {"job": None, "similar": []}, "namespace=c": {"namespace": None},
            "node=alpha": alpha, "node=1a2b3c4d": alpha,
            "node=1a2b": {"node": None, "similar": ["alpha", "beta"]},
            "node=alpah": {"node": None, "similar": ["alpha"]},
            "domain_value=dc9": {"domain_value": None}}.items():
        for route in ("status", "history"):
            assert get(daemon, f"{route}?{query}").get("filter") == expected, (route, query)
    assert [get(daemon, f"failures?{query}")["total"]
            for query in ("node=1a2b3c4d", "node=1a2b", "job=default/Web+Shop")] == [1, 0, 1]


def test_the_map_the_chart_and_the_list_count_the_same_over_any_span(fake, watch):
    now, chance = time.time_ns(), random.Random(1)
    fake.nodes = [node(f"n{n}", f"dc{n % 3}") for n in range(60)]
    made = [(f"job-{chance.randrange(5)}", chance.randrange(60), age * 47 * MINUTE + 2 * MINUTE)
            for age in range(200)]
    fake.put(*(allocation(job, "failed", node=f"n{n}", CreateTime=now - age)
               for job, n, age in made))
    daemon = watch()
    for hours, skipped, step in ((1, 0, 60), (24, 0, 3600), (14 * 24, 0, 6 * 3600), (30, 28, 300)):
        span = f"since={stamp(now - hours * HOUR)}&until={stamp(now - skipped * HOUR)}"
        for query, passes in {"job=": lambda job, n: True,
                              "job=job-1": lambda job, n: job == "job-1",
                              "domain_value=dc2": lambda job, n: n % 3 == 2}.items():
            right = sum(passes(job, n) and skipped * HOUR < age < hours * HOUR
                        for job, n, age in made)
            status = get(daemon, f"status?{span}&{query}")
            listed = get(daemon, f"failures?{span}&{query}&limit=1000")
            assert status["history"]["step"] == step
            assert {status["totals"]["failures"], listed["total"], len(listed["failures"]),
                    sum(map(sum, status["history"]["reasons"].values())),
                    *(sum(each["failures"] for each in status[part])
                      for part in ("jobs", "nodes", "columns", "cells"))} == {right}, (span, query)


def test_pages_of_failures_at_one_instant_miss_none(fake, watch):
    now = time.time_ns()
    fake.put(*(allocation(f"job-{n}", "failed", CreateTime=now) for n in range(25)))
    daemon, pages, cursor = watch(), [], ""
    while cursor is not None:
        answer = get(daemon, f"failures?limit=10&cursor={cursor}")
        pages.append([each["job"] for each in answer["failures"]])
        cursor = answer.get("cursor")
    assert [len(page) for page in pages] == [10, 10, 5] and len(set(sum(pages, []))) == 25


def test_a_restart_changes_no_total_and_no_sentence(fake, watch, state):
    def told(daemon):
        status = get(daemon, "status")
        [problem] = status["problems"]
        return (status["totals"], status["cells"], get(daemon, "failures"),
                [problem[key] for key in ("id", "summary", "alloc_id", "exit_code")])
    fake.put(allocation("web", "pending", LOOP))
    daemon = watch("--state", state)
    before = told(daemon)
    assert before[0]["failures"] == 3 and "exits with code 3" in before[3][1]
    daemon.stop()
    assert told(watch("--state", state)) == before


def test_restarts_of_unknown_times_are_in_no_step(fake, watch):
    began = time.time_ns() - HOUR // 2
    events = [each | {"Time": began + n * 10**10}
              for n, each in enumerate([STARTED, exited(1), RESTARTING] * 50)]
    fake.put(allocation("web", "pending", events, CreateTime=began))
    status = get(watch(), "status")
    dated = sum(map(sum, status["history"]["reasons"].values()))
    assert dated <= 4 and status["history"]["undated"] + dated == status["totals"]["failures"] == 50


def test_steps_that_nobody_watched_are_blind(fake, watch, state):
    daemon = watch("--state", state)
    assert get(daemon, "status")["history"]["blind"][:58] == list(range(58))
    wait_for(lambda: get(daemon, "status")["health"]["history"]["state"], "file")
    daemon.stop()
    now = time.time_ns()
    with sqlite3.connect(f"{state}.history") as history:
        history.execute("UPDATE progress SET created_at = ?", [now - 2 * HOUR])
        history.execute("UPDATE watches SET until = ?", [now - 10 * MINUTE])
    history.close()
    daemon = watch("--state", state)
    wait_for(lambda: [each["type"] for each in get(daemon, "history")["entries"]
                      if each["type"] == "gap"], ["gap"])
    start = now - now % MINUTE - 30 * MINUTE
    span = f"since={stamp(start)}&until={stamp(start + 30 * MINUTE)}"
    chart = get(daemon, f"status?{span}")["history"]
    assert (chart["steps"], chart["blind"]) == (30, list(range(21, 30)))


def test_a_copy_that_never_started_does_not_count_as_running(fake, watch):
    fake.put(allocation("web", "running"), allocation("web", "pending", node="n2"))
    assert cells(get(watch(), "status")) == {("web", "n1"): (0, 1, 0), ("web", "n2"): (0, 0, 1)}


def test_in_a_storm_the_map_has_the_dead_rack_and_is_well_filled(fake, watch):
    chance, dead = random.Random(2), range(2960, 3000)
    fake.nodes = [node(f"n{n}", f"rack-{n // 40}", "down" if n in dead else "ready")
                  for n in range(3000)]
    fake.put(*(allocation(f"loop-{job}", "pending", LOOP, f"n{n}")
               for job in range(60) for n in chance.sample(range(2960), 40)),
             *(allocation(f"calm-{n % 8}", "running", node=f"n{n}") | {"ClientStatus": "lost"}
               for n in dead))
    daemon = watch()
    wait_for(lambda: get(daemon, "status")["totals"]["failures"], 60 * 40 * 3 + 40)
    status = get(daemon, "status")
    rack, rest = status["columns"][0], status["columns"][-1]
    assert (rack["domain_value"], rack["nodes"], rack["problem"]) == ("rack-74", 40, "node_down")
    assert sum(each[0] for (_, place), each in cells(status).items() if place == "rack-74") == 40
    assert rest["rest"] and sum(each.get("nodes", 1) for each in status["columns"]) == 3000
    assert len(status["cells"]) > status["rows"] * len(status["columns"]) / 3
    by_row = Counter()
    for cell in status["cells"]:
        by_row[cell["job"]] += cell["failures"]
    assert by_row == {row: status["jobs"][row]["failures"] for row in range(status["rows"])}
    inside = get(daemon, "status?domain_value=rack-74")["columns"]
    assert all("node" in each for each in inside[:-1]) and len(inside) == 30


def test_a_node_has_a_record_while_it_is_well(fake, watch, state):
    fake.nodes = [node(f"n{n}") for n in range(200)]
    fake.put(allocation("web", "running", node="n199"),
             *(allocation(f"job-{n}", "failed", node=f"n{n}") for n in range(150)))
    daemon = watch("--state", state)
    fake.nodes[199] = node("n199", status="down", ModifyIndex=10**6)
    daemon.stop()
    daemon = watch("--state", state)
    wait_for(lambda: problems(daemon, "node=n199")[:1], ["None/n199"])
    wait_for(lambda: "node_down" in str(get(daemon, "history?node=n199")["entries"]))
    assert get(daemon, "status?node=n199")["problems"][0]["record"]["times"] == 1
    daemon.stop()
    state.unlink()
    fake.nodes[199] = node("n199", ModifyIndex=10**6 + 1)
    daemon = watch("--state", state)
    last = get(daemon, "status")["nodes"][-1]
    assert (last["node"], last["record"]["times"], last.get("problem")) == ("n199", 1, None)


def test_search_finds_what_is_present_or_remembered(fake, watch, state):
    fake.nodes = [node("n1"), node("Web-Host")]
    fake.put(*(allocation(f"my-web-{n}", "running") for n in range(30)),
             allocation("web", "running"), allocation("web-hidden", "failed"))
    gone = fake.put(advance(allocation("old-report"), "failed"))
    watch("--state", state).stop()
    fake.collect(gone)
    state.unlink()
    daemon = watch("--state", state, "--deny-job", "*hidden")
    found = get(daemon, "search?q=WEB")
    assert (found["jobs"][0]["job"], len(found["jobs"])) == ("web", 20)
    assert [each["node_id"] for each in found["nodes"]] == ["id-Web-Host"]
    assert get(daemon, "search?q=hidden")["jobs"] == []
    assert get(daemon, "search?q=default/old")["jobs"] == [
        {"scheduler": "nomad", "namespace": "default", "job": "old-report", "present": False}]
    assert get(daemon, "status?job=old-report")["jobs"][0]["failures"] == 1


def test_jobs_that_run_nowhere_do_not_empty_the_map(fake, watch):
    for n in range(40):
        fake.add_job(f"absent-{n}")
    fake.put(*(allocation("web", "running", LOOP[:3] + [STARTED]) for _ in range(2)))
    daemon = watch()
    wait_for(lambda: get(daemon, "status")["totals"]["problems"], 40)
    assert cells(get(daemon, "status")) == {("web", "n1"): (2, 2, 0)}
