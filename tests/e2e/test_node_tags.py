"""--node-tag and node.state, live and in `replay`."""
import json
import threading
import time

import pytest

from harness.allocations import allocation, save_list
from harness.daemon import replay, run
from harness.fake_mesos import record, subscribed
from harness.nomad import READ_JOBS
from harness.support import wait_for

STATES = ("ready", "draining", "ineligible", "down")


def state_of(lines, node, **tags):
    return [state for state in STATES if lines.last("node.state", node=node, state=state, **tags)]


def node(name, **members):
    return {"ID": f"id-{name}", "Name": name, "Datacenter": "dc1", "Status": "ready",
            "SchedulingEligibility": "eligible", "ModifyIndex": 5, **members}


def single_reads(fake):
    return [request[0] for request in list(fake.requests) if request[0].startswith("/v1/node/")]


def save(path, document):
    path.write_text(json.dumps(document))
    return path


def test_tags_and_states_follow_a_real_cluster(start_nomad, start, collector, version):
    nomad = start_nomad(version, meta={"rack": "r1"}, heartbeat_grace="3s",
                        server_config='min_heartbeat_ttl = "2s"')
    tags = ["--node-tag", "rack,os=attr.kernel.name,kernel.name,rakc"]
    daemon = start("--nomad", nomad.url, "--statsd", collector.url, "--resync-interval", "1h",
                   "--meta-tag", "taem", *tags)
    nomad.run("everywhere", "sleep 600", kind="system", Meta={"team": "a"})
    nomad.add_clients(1, meta={"rack": "r2", "kernel.name": "mine"})
    wait_for(lambda: collector.by("task.start", "rack"), {"r1": 1, "r2": 1})
    assert collector.by("task.start", "kernel_name", os="linux") == {"linux": 1, "mine": 1}
    wait_for(lambda: state_of(collector, "node-1", rack="r2"), ["ready"])
    assert all("rack" in line.tags for line in list(collector) if "node_id" in line.tags)

    checked = run("check", "--nomad", nomad.url, "--statsd", collector.url, *tags,
                  "--meta-tag", "team,taem").stdout
    assert checked.count("matches nothing") == 2 and 'did you mean "team"?' in checked
    assert daemon.log.count("--node-tag rakc matches nothing") == 1
    assert 'did you mean "rack"?' in daemon.log and 'did you mean "rack"?' in checked

    second = nomad.node_id("node-1")
    nomad.call("POST", f"/v1/client/metadata?node_id={second}", {"Meta": {"rack": "r3"}})
    wait_for(lambda: state_of(collector, "node-1", rack="r3"), ["ready"])

    # A batch job holds a drain open until its deadline.
    nomad.run("slow", "sleep 600", Constraints=[
        {"LTarget": "${node.unique.name}", "Operand": "=", "RTarget": "node-1"}])
    nomad.wait_for_status("slow", "running")
    nomad.call("POST", f"/v1/node/{second}/drain", {"DrainSpec": {"Deadline": 600 * 10**9}})
    wait_for(lambda: state_of(collector, "node-1"), ["draining"], 10)
    nomad.call("POST", f"/v1/node/{second}/drain", {"DrainSpec": None})
    wait_for(lambda: state_of(collector, "node-1"), ["ineligible"], 10)
    nomad.clients[1].kill()
    wait_for(lambda: nomad.call("GET", f"/v1/node/{second}")["Status"], "down")
    wait_for(lambda: state_of(collector, "node-1", rack="r3"), ["down"], 10)
    assert state_of(collector, "node-0") == ["ready"]


def test_a_token_without_node_read_still_streams(start_nomad, start, collector):
    nomad = start_nomad("1.11.3", acl=True, meta={"rack": "r1"})
    token = nomad.new_token(READ_JOBS % "*")["SecretID"]
    daemon = start("--nomad", nomad.url, "--statsd", collector.url, "--node-tag", "rack",
                   env={"NOMAD_TOKEN": token})
    nomad.run("once")
    wait_for(lambda: collector.total("task.complete"), 1, 20)
    assert "may not read nodes" in daemon.log and "matches nothing" not in daemon.log
    assert collector.last("self.streaming") == 1 and not collector.named("node.state")


@pytest.mark.parametrize("streams", [True, False])
def test_a_node_is_read_once_and_again_only_when_it_changes(fake, start, collector, streams):
    fake.nodes = [node(f"n{i}") for i in range(30)]
    fake.node_meta = {each["ID"]: {"rack": "r1"} for each in fake.nodes}
    fake.intercept = lambda exchange: (
        not streams and exchange.route == "/v1/event/stream" and exchange.reply(500))
    start("--nomad", fake.url, "--statsd", collector.url, "--node-tag", "rack",
          "--resync-interval", "1s")
    wait_for(lambda: len(fake.asked("/v1/jobs")) >= 3)
    assert len(single_reads(fake)) == 30
    fake.node_meta["id-n7"] = {}
    fake.nodes[7] = node("n7", ModifyIndex=6)
    wait_for(lambda: any("rack" not in line.tags for line in collector.named("node.state")))
    assert single_reads(fake)[30:] == ["/v1/node/id-n7"]


def test_without_a_node_tag_nodes_are_read_one_by_one_and_no_count_waits(fake, start, collector):
    may_answer = threading.Event()
    fake.nodes = [node(f"n{i}") for i in range(30)]
    fake.intercept = lambda ask: ask.route.startswith("/v1/node/") and not may_answer.wait(20)
    start("--nomad", fake.url, "--statsd", collector.url)
    fake.put(allocation(node="n1"))
    wait_for(lambda: collector.total("task.start"), 1, 1.9)
    assert len(single_reads(fake)) == 1
    may_answer.set()
    wait_for(lambda: len(single_reads(fake)), 30)
    fake.nodes = [node("n1", Status="disconnected", ModifyIndex=6),
                  node("n2", Status="initializing")]
    wait_for(lambda: [state_of(collector, name) for name in ("n1", "n2")],
             [["down"], ["ineligible"]], 10)
    assert len(single_reads(fake)) == 30


def test_a_long_list_is_asked_only_for_nodes_that_are_not_ready(fake, start, collector):
    def serve(exchange):
        if exchange.route == "/v1/nodes" and "filter" in exchange.query:
            return fake.answer(exchange, [n for n in fake.nodes if n["Status"] != "ready"])
    others = [node(f"other{i}") for i in range(1000)]
    fake.intercept, fake.nodes = serve, [node("n1"), *others]
    start("--nomad", fake.url, "--statsd", collector.url, "--gauge-interval", "2s")
    fake.nodes = [node("n1", Status="down"), *others]
    wait_for(lambda: state_of(collector, "n1"), ["down"], 8)
    assert sum("filter" not in query and query["per_page"] != "1"
               for _, query, _, _ in fake.asked("/v1/nodes")) == 1
    fake.nodes = [node("n1"), *others]
    wait_for(lambda: state_of(collector, "n1"), ["ready"], 8)


def test_counts_wait_for_a_new_node_that_is_slow_to_read(fake, start, collector):
    start("--nomad", fake.url, "--statsd", collector.url, "--node-tag", "rack")
    fake.intercept = lambda exchange: time.sleep(2.5 if exchange.route == "/v1/node/id-n2" else 0)
    fake.node_meta["id-n2"] = {"rack": "r2"}
    fake.nodes = [*fake.nodes, node("n2")]
    fake.put(allocation(node="n2"))
    wait_for(lambda: collector.by("task.start", "rack"), {"r2": 1})


def test_nodes_that_cannot_be_read_cost_only_their_tags(fake, start, collector):
    fake.nodes = [node(f"n{i}") for i in range(200)]
    fake.node_meta["id-n1"] = {"rack": "r1"}
    fake.intercept = lambda exchange: exchange.route.startswith("/v1/node/") and exchange.reply(500)
    daemon = start("--nomad", fake.url, "--statsd", collector.url, "--node-tag", "rack")
    assert len(single_reads(fake)) < 100
    fake.put(allocation())
    wait_for(lambda: collector.total("task.start"), 1, 10)
    assert daemon.log.count("cannot read some nodes") == 1 and "matches nothing" not in daemon.log
    assert "FAIL  tags" in run("check", "--nomad", fake.url, "--statsd", collector.url,
                               "--node-tag", "rack").stdout
    fake.intercept = None
    wait_for(lambda: state_of(collector, "n1", rack="r1"), ["ready"])


def test_check_counts_node_states_and_domains(fake, collector):
    fake.nodes = [node("n1"), node("n2")]
    fake.node_meta = {"id-n1": {"rack": "r1"}, "id-n2": {"rack": "r2"}}
    checked = run("check", "--nomad", fake.url, "--statsd", collector.url, "--node-tag", "rack")
    assert f"about {2 * 5 + 3 * 2} " in checked.stdout


def test_replay_takes_tags_and_states_from_each_form_of_a_node(tmp_path):
    def event(kind, each):
        return {"Topic": "Node", "Type": kind, "Payload": {"Node": each}}
    files = [
        save(tmp_path / "one.json", node("n1", Meta={"rack": "r1"}, Attributes={"rack": "no"})),
        save(tmp_path / "stream.json", {"Index": 9, "Events": [
            event("NodeDrain", node("n2", Meta=None, Attributes={"rack": "r2"},
                                    DrainStrategy={"Deadline": 1})),
            event("NodeDeregistration", node("n3", Meta={}))]}),
        save(tmp_path / "nodes.json", [node("n1", SchedulingEligibility="ineligible")]),
        save_list(tmp_path / "allocations.json", [allocation(node="n1"), allocation(node="n2")])]
    lines = replay("--node-tag", "row=rack", *files)
    assert lines.by("task.start", "row") == {"r1": 1, "r2": 1}
    assert [state_of(lines, name) for name in ("n1", "n2", "n3")] == [
        ["ineligible"], ["draining"], ["down"]]
    logged = run("replay", "--transitions", "-", env={"TASKTALLY_NODE_TAG": "rack"}, *files).stdout
    assert {json.loads(line)["rack"] for line in logged.splitlines()} == {"r1", "r2"}
    assert "rack matches nothing" in run("replay", "--node-tag", "rack", *files[2:]).stderr


def agent(name, rack="r1", **members):
    return {"active": True, **members, "agent_info": {
        "id": {"value": f"id-{name}"}, "hostname": name, "attributes": [
            {"name": "rack", "type": "TEXT", "text": {"value": rack}},
            {"name": "level", "type": "SCALAR", "scalar": {"value": 2.0}}]}}


def test_mesos_agents_have_tags_and_states(master, start, collector):
    agents = [agent(f"a{i}") for i in range(5)]
    master.snapshot = subscribed({"get_agents": {"agents": agents}})
    master.pages["GET_AGENTS"] = lambda: {"type": "GET_AGENTS", "get_agents": {"agents": agents}}
    daemon = start("--mesos", master.url, "--statsd", collector.url,
                   "--node-tag", "rack,level,levle")
    wait_for(lambda: state_of(collector, "a4", rack="r1", level="2"), ["ready"])
    agents = [agent("a0", deactivated=True, drain_info={"state": "DRAINING"}),
              agent("a1", deactivated=True, drain_info={"state": "DRAINED"}),
              agent("a2", deactivated=True, active=False), agent("a3", active=False),
              agent("a5", "r2")]
    master.push(record({"type": "AGENT_ADDED", "agent_added": {"agent": agents[-1]}}))
    wait_for(lambda: [state_of(collector, f"a{i}") for i in range(6)],
             [["draining"], ["ineligible"], ["ineligible"], ["down"], ["down"], ["ready"]], 10)
    assert state_of(collector, "a5", rack="r2") == ["ready"]
    assert daemon.log.count("matches nothing") == 1 and 'did you mean "level"?' in daemon.log
    assert "levle matches nothing" in run("check", "--mesos", master.url, "--statsd", collector.url,
                                          "--node-tag", "levle").stdout


@pytest.mark.parametrize("around", [
    lambda own: {"slaves": [own | {"active": True}], "frameworks": []},
    lambda own: own | {"master_hostname": "m", "frameworks": []}])
def test_replay_takes_attributes_from_a_legacy_mesos_state(tmp_path, around):
    own = {"id": "S0", "hostname": "a0", "attributes": {"rack": "r1", "level": 2.5}}
    lines = replay("--node-tag", "rack,level", save(tmp_path / "state.json", around(own)))
    assert state_of(lines, "a0", rack="r1", level="2.5") == ["ready"]


@pytest.mark.parametrize("given, message", [
    ("=rack", "takes KEY or TAG=KEY"), ("rack=", "takes KEY or TAG=KEY"),
    ("${meta.rack}", "name it with TAG=KEY"), ("a,b,c,d,e,f,g", "at most 6"),
    ("datacenter", 'two tags would have the key "datacenter"')])
def test_a_bad_node_tag_is_refused(given, message):
    done = run("replay", "--node-tag", given, "-")
    assert done.returncode == 2 and message in done.stderr


@pytest.fixture
def saved(tmp_path):
    job = {"ID": "web", "Type": "batch", "Stop": False, "Meta": {"state": "tx", "domain": "shop"}}
    events = [{"Topic": "Job", "Payload": {"Job": job}},
              {"Topic": "Node", "Payload": {"Node": node("n1")}}]
    return [save(tmp_path / "stream.json", {"Index": 5, "Events": events}),
            save_list(tmp_path / "allocations.json", [allocation()])]


@pytest.mark.parametrize("flags, on_counters", [
    ("--meta-tag state,domain", {"state": "tx", "domain": "shop"}),
    ("--meta-tag state --rename-tag state=us", {"us": "tx"}),
    ("--meta-tag state --drop-tag state", {}),
    ("--label-tag domain,state", {}),
    ("--rename-tag status=state", {}),
    ("--rename-tag job=state", {"state": "web"})])
def test_a_users_key_may_be_ours_where_no_metric_has_both(saved, flags, on_counters):
    lines = replay(*flags.split(), *saved)
    [start] = lines.named("task.start")
    assert {key: value for key, value in start.tags.items()
            if key in ("state", "domain", "us")} == on_counters
    assert lines.last("node.state", state="ready") == 1


@pytest.mark.parametrize("flags, key, state_key", [
    ("--tag state:x", "state", "other"), ("--tag State:x", "state", "other"),
    ("--tag domain:x", "domain", "state"), ("--tag kind:x", "kind", "state"),
    ("--tag release:x", "release", "state"), ("--tag job:x", "job", "state"),
    ("--node-tag state", "state", "state"), ("--node-tag State", "state", "state"),
    ("--node-tag domain_value=rack", "domain_value", "state"),
    ("--meta-tag kind", "kind", "state"), ("--meta-tag cluster", "cluster", "state"),
    ("--meta-tag node", "node", "state"), ("--meta-tag a --label-tag a", "a", "state"),
    ("--rename-tag datacenter=state", "state", "state")])
def test_a_clash_of_keys_is_refused_and_the_advice_mends_it(saved, flags, key, state_key):
    done = run("replay", *flags.split(), *saved)
    assert done.returncode == 2 and f"--rename-tag {key}=NEW" in done.stderr
    lines = replay(*flags.split(), "--rename-tag", f"{key}=other", *saved)
    assert lines.last("node.state", **{state_key: "ready"}) == 1


@pytest.mark.parametrize("flags", ["", "--meta-tag state"])
def test_plain_statsd_names_the_node_and_its_state(saved, flags):
    sent = run("replay", "--statsd", "-", "--dialect", "statsd", *flags.split(), *saved).stdout
    assert "tasktally.node.state.n1.ready:1|g\n" in sent


def test_past_the_cap_nodes_are_still_counted_by_state(tmp_path):
    nodes = [node(f"n{i}", Status="down" if i % 2 else "ready") for i in range(10)]
    lines = replay("--max-series", "2", save(tmp_path / "nodes.json", nodes))
    assert lines.by("node.state", "state") == {"ready": 5, "down": 5}
    assert lines.total("node.state", node="_other") == 8
