"""`replay` on what Kubernetes's users save: YAML, `cluster-info dump` and must-gather."""
import copy
import json

import pytest
import yaml

from harness.daemon import replay, run
from harness.kubernetes_objects import crash_loop, make, node, pod

NODE = node(labels={"topology.kubernetes.io/zone": "east"})
DEPLOYMENT = make("Deployment", "web", {"replicas": 2})
PODS = [pod("web-abc-1"), crash_loop("web-abc-2", 0)[-1]]
OTHER = pod("dns-abc-1", owner=("ReplicaSet", "dns-abc"), namespace="kube-system")
OTHER["metadata"]["annotations"] = {"note": 'a "b"\n==== START logs for container x ====\n\\ é'}
OBJECTS = [NODE, DEPLOYMENT, OTHER, *PODS]

# It has a pod in it, the end of another log, bytes that are no text, and no last newline.
LOG = (json.dumps(pod("logged")).encode() + b"\n---\n\xff\x1b[0m\x00\n"
       b"==== END logs for container main of pod other/one ====\n{\n") * 300 + b"{unfinished"


def as_json(value):
    return (json.dumps(value, indent=4) + "\n").encode()


def as_yaml(value):
    return b"---\n" + yaml.safe_dump(copy.deepcopy(value), allow_unicode=True).encode()


def listed(items):
    return {"apiVersion": "v1", "kind": "List", "items": items}


def typed(kind, items):
    """As the API server gives it: the items have no kind."""
    return {"kind": f"{kind}List", "apiVersion": "v1", "metadata": {}, "items": [
        {key: item[key] for key in ("metadata", "spec", "status")} for item in items]}


def dump(write):
    """The path, less its extension, and the content of each file, in kubectl's order."""
    yield "nodes", write(typed("Node", [NODE]))
    for namespace, pods in [("kube-system", [OTHER]), ("idle", []), ("shop", PODS), ("void", [])]:
        for name, kind, items in [
                ("events", "Event", []), ("replication-controllers", "ReplicationController", []),
                ("deployments", "Deployment", [DEPLOYMENT] * (namespace == "shop")),
                ("replicasets", "ReplicaSet", [DEPLOYMENT]), ("pods", "Pod", pods)]:
            yield f"{namespace}/{name}", write(typed(kind, items))
        for name in (each["metadata"]["name"] for each in pods):
            marker = f"logs for container main of pod {namespace}/{name} ====\n".encode()
            yield f"{namespace}/{name}/logs", b"==== START " + marker + LOG + b"==== END " + marker


def save(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)


def assert_counts_as_plain_json(*args, stdin=b""):
    done = run("replay", "--statsd", "-", *args, stdin=stdin)
    plain = run("replay", "--statsd", "-", "-", stdin=as_json(listed(OBJECTS)))
    assert "datacenter:east" in plain.stdout and "group.desired:2" in plain.stdout
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(done.stdout.splitlines()) == sorted(plain.stdout.splitlines())


@pytest.mark.parametrize("content", [
    as_yaml(listed(OBJECTS)),
    b"# saved by hand\n\n" + b"".join(map(as_yaml, OBJECTS)) + b"---\n",
    b"".join(as_yaml(each)[4:] for each in [NODE, listed([DEPLOYMENT]), listed(OBJECTS[2:])]),
    b"".join(as_yaml({"type": "ADDED", "object": each}) for each in OBJECTS),
    as_yaml(listed(OBJECTS + OBJECTS)),
    as_yaml(OBJECTS).replace(b"\n", b"\r\n").replace(b": true", b": True"),
], ids=["list", "documents", "joined", "watch", "aliases", "bare items"])
def test_yaml(content):
    assert_counts_as_plain_json("-", stdin=content)


@pytest.mark.parametrize("options", [[], ["--whole"]])
@pytest.mark.parametrize("write", [as_json, as_yaml])
def test_a_dump_as_one_stream(write, options):
    stream = b"".join(content for _, content in dump(write))
    assert_counts_as_plain_json(*options, "-",
                                stdin=stream + b"Cluster info dumped to standard output\n")


@pytest.mark.parametrize("offset", [-1, 0, 1, 9])
@pytest.mark.parametrize("line", [
    b"==== START logs for container a ====\n{\n==== END logs for container a ====\n",
    b"Cluster info dumped to standard output\n"], ids=["log", "farewell"])
def test_a_dumps_own_line_may_fall_between_two_reads(line, offset):
    """A file is read in pieces of 128 KiB, and those with no such line are passed on whole."""
    start = as_json(listed(OBJECTS)).ljust(3 * 128 * 1024 - offset - 1) + b"\n"
    assert_counts_as_plain_json("-", stdin=start + line)


@pytest.mark.parametrize("write, extension", [(as_json, "json"), (as_yaml, "yaml")])
def test_a_dump_as_a_folder(tmp_path, write, extension):
    for name, content in dump(write):
        save(tmp_path, f"{name}.{'txt' if name.endswith('logs') else extension}", content)
    assert_counts_as_plain_json("--whole", tmp_path)


def test_a_must_gather(tmp_path):
    for name, value in {"cluster-scoped-resources/core/nodes/n1": NODE,
                        "namespaces/shop/apps/deployments": typed("Deployment", [DEPLOYMENT]),
                        "namespaces/shop/core/pods": typed("Pod", PODS),
                        "namespaces/shop/pods/web-abc-1/web-abc-1": PODS[0],
                        "namespaces/kube-system/pods/dns-abc-1/dns-abc-1": OTHER}.items():
        save(tmp_path, f"image-sha256-0/{name}.yaml", as_yaml(value))
    assert_counts_as_plain_json(tmp_path)


@pytest.mark.parametrize("tail, words", [
    (b"", "the list is cut short"),
    (b"- a: b: c\n", "not valid YAML"),
    (b"- *lost\n", "no whole anchor"),
    (b"- " + b"[" * 200, "nested deeper"),
    (b"- &a0 {kind: x}\n" + b"".join(b"- &a%d {kind: x, a: *a%d, b: *a%d}\n" % (n + 1, n, n)
                                     for n in range(40)), "its aliases make it"),
    (b"kind: List\n==== START logs for container a of pod b/c ====\n", "cut short in a container"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damage_is_one_error_and_what_came_before_counts(tail, words):
    content = as_yaml({"apiVersion": "v1", "items": PODS[:1]}) + tail
    (error,) = run("replay", "-", stdin=content).stderr.splitlines()
    assert words in error
    assert len(replay("-", stdin=content, status=1).named("task.start")) == 1


def test_a_bad_value_is_reported_at_its_line_of_the_yaml():
    content = as_yaml(listed(PODS)).replace(b"restartCount: 3", b"restartCount: many")
    line = content[:content.index(b"many")].count(b"\n") + 1
    assert f"standard input:{line}:" in run("replay", "-", stdin=content).stderr
