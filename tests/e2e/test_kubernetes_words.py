"""`status` and `check` as someone who knows kubectl uses them."""
import json
import os
import re
import subprocess

import pytest

from harness.daemon import BINARY, run
from harness.fake_kubernetes import FakeKubernetes, failed, pod
from harness.kubernetes_objects import owned_by


def owned(item, kind, name):
    item["metadata"] |= {"ownerReferences": owned_by(kind, name),
                         "labels": {"pod-template-hash": "abc"}}
    return item


def pulling(name, namespace, image):
    item = owned(pod(name, namespace, age=900), "ReplicaSet", "web-abc")
    item["spec"]["containers"][0]["image"] = image
    item["spec"]["restartPolicy"] = "Always"
    return item | {"status": {"phase": "Pending", "containerStatuses": [
        {"name": "main", "restartCount": 0, "state": {"waiting": {
            "reason": "ImagePullBackOff", "message": "Back-off pulling image"}}}]}}


@pytest.fixture
def api(own):
    api = own(FakeKubernetes())
    api.put(pulling("web-abc-1", "shop", "registry.example/web:2"))
    api.put(pulling("web-abc-2", "lab", "registry.example/web:3"))
    api.put(failed(owned(pod("web-0", "shop", age=900), "StatefulSet", "web")))
    return api


def status(api, *args):
    done = run("status", "--kubernetes", api.url, *args)
    assert done.returncode == 0, done.stderr
    return " ".join(done.stdout.split())


def test_a_blocked_pod_shows_its_reason_node_and_image(api):
    text = status(api, "-n", "shop")
    assert ("shop/deployment/web (container main) does not start: its image cannot be pulled or "
            "started. It is in ImagePullBackOff on node-0, with the image registry.example/web:2. "
            "Back-off pulling image") in text
    assert "1 workload and 1 pod on 1 node" in text
    text += status(api, "web")
    assert "KIND CONTAINER" in text and "in shop/web-0 " in text
    assert not re.search("allocation|task|driver|[0-9a-f]{8}-", text, re.IGNORECASE)


@pytest.mark.parametrize("args, found", [
    ("web -A", "lab/deployment shop/deployment shop/statefulset"),
    ("shop/web", "shop/deployment shop/statefulset"),
    ("deployment/web", "lab/deployment shop/deployment"),
    ("deploy/web -n lab", "lab/deployment"),
    ("shop/deployment/web", "shop/deployment"),
    ("StatefulSets.apps/web", "shop/statefulset"),
    ("shop/web-0", "shop/statefulset"),
    ("pod/web-abc-2", "lab/deployment"),
    ("cronjob/web", ""),
    ("hop/web", ""),
])
def test_status_takes_the_names_that_it_prints(api, args, found):
    jobs = json.loads(status(api, *args.split(), "-o", "json"))["jobs"]
    assert sorted(f"{job['namespace']}/{task['group']}"
                  for job in jobs for task in job["tasks"]) == found.split()


@pytest.mark.parametrize("command", [["status"], ["check", "--statsd", "none"]])
def test_a_namespace_that_does_not_exist_is_an_error(api, command):
    api.absent_namespaces = {"shpo"}
    done = run(*command, "--kubernetes", api.url, "-n", "shop,shpo")
    assert done.returncode == 1 and 'no namespace "shpo"' in done.stdout + done.stderr


def test_a_daemon_warns_of_a_namespace_that_does_not_exist(api, start):
    api.absent_namespaces = {"shpo"}
    daemon = start("--kubernetes", api.url, "--statsd", "none", "-n", "empty,shpo")
    daemon.wait_for_log('no namespace "shpo"')
    assert daemon.log.count("no namespace") == 1


def test_a_context_whose_user_is_not_listed(api, tmp_path):
    (tmp_path / "config").write_text(json.dumps({
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "gone"}}],
        "clusters": [{"name": "c", "cluster": {"server": api.url}}]}))
    done = run("status", "--context", "x", env={"KUBECONFIG": str(tmp_path / "config")})
    assert "ImagePullBackOff" in done.stdout and 'no user named "gone"' in done.stderr


@pytest.mark.parametrize("has_kubeconfig", [True, False])
def test_without_nomad_the_error_names_kubernetes(tmp_path, has_kubeconfig):
    # In a network of its own, nothing can be at Nomad's default address.
    alone = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*alone, "true"]).returncode:
        pytest.skip("no network namespaces")
    if has_kubeconfig:
        (tmp_path / "config").touch()
    done = subprocess.run([*alone, BINARY, "status"], capture_output=True, text=True,
                          env={"PATH": os.environ["PATH"], "KUBECONFIG": tmp_path / "config"})
    assert done.returncode == 1 and ("--kubernetes auto" in done.stderr) == has_kubeconfig
