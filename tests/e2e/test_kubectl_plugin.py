"""tasktally under the name kubectl-tasktally."""
import json
import os
import subprocess

import pytest

from harness.fake_kubernetes import FakeKubernetes, pod
from harness.kubernetes import PROGRAMS
from harness.support import BINARY, clean_environment, program


def write_kubeconfig(path, **servers):
    path.write_text(json.dumps({
        "current-context": next(iter(servers)),
        "contexts": [{"name": name, "context": {"cluster": name}} for name in servers],
        "clusters": [{"name": name, "cluster": {"server": server.url}}
                     for name, server in servers.items()]}))
    return path


@pytest.fixture
def clusters(own):
    found = {name: own(FakeKubernetes()) for name in ("usual", "other")}
    for name, api in found.items():
        api.put(pod(name, "shop"))
    found["usual"].put(pod("dns", "infra"))
    return found


@pytest.fixture
def kubectl(clusters, fake, tmp_path):
    """The real kubectl, for a user who works with Nomad too."""
    (tmp_path / "kubectl-tasktally").symlink_to(BINARY)
    environment = clean_environment(
        PATH=f"{tmp_path}:{os.environ['PATH']}", HOME=str(tmp_path), NOMAD_ADDR=fake.url,
        KUBECONFIG=str(write_kubeconfig(tmp_path / "config", **clusters)))
    return lambda *args: subprocess.run(
        [program("kubectl", PROGRAMS), "tasktally", *map(str, args)], env=environment, text=True,
        capture_output=True, timeout=60)


def status(kubectl, *options):
    done = kubectl("status", "-o", "json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.server
def test_it_looks_where_kubectl_would(kubectl, clusters, fake, tmp_path):
    def jobs(*options):
        return {job["job"] for job in status(kubectl, *options)["jobs"]}

    assert jobs() == jobs("-A") == {"usual", "dns"}
    assert jobs("-n", "shop") == {"usual"}
    assert jobs("--context", "other") == jobs("--kubernetes", clusters["other"].url) == {"other"}
    another = write_kubeconfig(tmp_path / "another", other=clusters["other"])
    assert jobs("--kubeconfig", another) == {"other"}
    assert fake.requests == []


@pytest.mark.server
def test_it_watches_nomad_too_if_asked(kubectl, fake):
    schedulers = status(kubectl, "--nomad", fake.url)["health"]["schedulers"]
    assert [each["scheduler"] for each in schedulers] == ["nomad", "kubernetes"]


@pytest.mark.server
def test_its_bare_name_starts_no_daemon(kubectl, clusters):
    done = kubectl()
    assert done.returncode == 0 and "it implies --kubernetes auto" in done.stdout
    assert clusters["usual"].requests == []
