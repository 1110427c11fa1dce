"""The counters and reasons of real Docker and exec tasks. The tests share a cluster for speed."""
import os
import signal
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness.docker import Docker
from harness.drivers import IsolatingNomad, make_root
from harness.registry import Registry
from harness.support import free_port, wait_for

pytestmark = pytest.mark.sandboxed
both_drivers = pytest.mark.parametrize("driver", ["docker", "exec"])

FILL_MEMORY = "dd if=/dev/zero of=/dev/null bs=200M count=1"
# A container's first process ignores every signal that it has no handler for.
SERVE = "trap 'exit 0' TERM INT; sleep 600 & wait"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return make_root(tmp_path_factory.mktemp("root"))


@pytest.fixture(scope="module")
def registry(root):
    with closing(Registry(root)) as server:
        yield server


@pytest.fixture(scope="module")
def docker():
    # pytest's own folders are too deep for a socket.
    with closing(Docker(Path(tempfile.mkdtemp()))) as engine:
        yield engine


@pytest.fixture(scope="module", params=["1.6.3", "1.11.3"])
def version(request):
    return request.param


@pytest.fixture(scope="module")
def nomad(version, root, docker):
    with closing(IsolatingNomad(version, root, docker)) as cluster:
        yield cluster


@pytest.fixture
def task(registry):
    def describe(driver, script, name="work", image=registry.image("busybox"), **more):
        config = {"command": "/bin/sh", "args": ["-c", f"echo {name} >>/alloc/ledger; {script}"]}
        if driver == "docker":
            config |= {"image": image, "network_mode": "none"}
        return {"Name": name, "Driver": driver, "Config": config, "KillTimeout": 5 * 10**9,
                "Resources": {"CPU": 500, "MemoryMB": 64},
                "LogConfig": {"MaxFiles": 1, "MaxFileSizeMB": 1, "Disabled": True}, **more}
    return describe


@pytest.fixture
def verify(nomad, start, collector, expect):
    """Starts tasktally. Gives a check of all that it counted for a job whose allocation ended."""
    start("--nomad", nomad.url, "--statsd", collector.url)

    def counted(job):
        totals = {name: collector.total(f"task.{name}", job=job)
                  for name in ("start", "oom", "lost")}
        totals |= {name: collector.by(f"task.{name}", "reason", job=job)
                   for name in ("restart", "complete", "failed")}
        return {name: total for name, total in totals.items() if total}

    def check(job, status, **expected):
        nomad.wait_for_status(job, status)
        expect(lambda: counted(job), expected)
        expect.confirm()
        assert len(nomad.starts(job)) == expected.get("start", 0)
    return check


def kill(nomad, job, name="work"):
    (process,) = wait_for(lambda: nomad.processes(job, name))
    os.kill(process, signal.SIGKILL)


def test_an_oom_kill_under_docker(nomad, task, verify):
    # Docker now and then misses the kill if the container ends in the same moment.
    script = f"{FILL_MEMORY}; status=$?; sleep 1; exit $status"
    nomad.run("oom-docker", task=task("docker", script), restarts=1)
    verify("oom-docker", "failed", start=2, oom=2, restart={"oom": 1}, failed={"oom": 1})


def test_an_oom_kill_under_exec(version, nomad, task, verify):
    # The pause lets Nomad begin to listen for the kill.
    nomad.run("oom-exec", task=task("exec", f"sleep 1; exec {FILL_MEMORY}"), restarts=1)
    if version == "1.6.3":  # it reports only the signal
        verify("oom-exec", "failed", start=2, restart={"signal": 1}, failed={"signal": 1})
    else:
        verify("oom-exec", "failed", start=2, oom=2, restart={"oom": 1}, failed={"oom": 1})


@both_drivers
def test_a_kill_from_outside(nomad, task, verify, driver):
    job = f"killed-{driver}"
    nomad.run(job, kind="service", task=task(driver, "exec sleep 600"), restarts=1)
    nomad.wait_for_starts(job, "work")
    kill(nomad, job)
    nomad.wait_for_starts(job, "work", "work")
    kill(nomad, job)
    verify(job, "failed", start=2, restart={"signal": 1}, failed={"signal": 1})


def test_a_failed_pull(nomad, task, verify, collector):
    nowhere = f"127.0.0.1:{free_port()}/absent:1"
    nomad.run("unpulled", kind="service", task=task("docker", SERVE, image=nowhere), restarts=2)
    verify("unpulled", "failed", restart={"driver": 2}, failed={"driver": 1})
    assert collector.by("task.failed", "started", job="unpulled") == {"false": 1}


@pytest.fixture
def stop_during_pull(version, nomad, registry, task):
    def play(job, granted, **options):
        name = f"{job}-{version}"  # Docker would not pull an image that it has
        pull = registry.hold(name)
        nomad.run(job, task=task("docker", SERVE, image=registry.image(name)), **options)
        assert pull.begun.wait(90)
        nomad.stop_job(job)
        wait_for(lambda: "Killing" in nomad.events(job))
        pull.decide(granted)
    return play


def test_a_stop_during_a_pull_that_succeeds(stop_during_pull, verify, collector):
    stop_during_pull("late", granted=True)
    verify("late", "complete", start=1, complete={"stopped": 1})
    assert collector.by("task.complete", "started", job="late") == {"true": 1}


def test_a_stop_during_a_pull_that_fails(stop_during_pull, verify, collector):
    # Nomad decides on a restart before it heeds the stop.
    stop_during_pull("never", granted=False, restarts=1)
    verify("never", "complete", restart={"driver": 1}, complete={"stopped": 1})
    assert collector.by("task.complete", "started", job="never") == {"false": 1}


def test_a_service_outlives_its_sidecar_under_the_default_policy(nomad, task, verify, collector):
    sidecar = task("docker", "exec sleep 600", "proxy", KillTimeout=10**9,
                   Lifecycle={"Hook": "prestart", "Sidecar": True})
    nomad.run("web", kind="service", group={
        "RestartPolicy": None, "Tasks": [task("docker", SERVE), sidecar]})
    nomad.wait_for_starts("web", "proxy", "work")
    kill(nomad, "web", "proxy")
    nomad.wait_for_starts("web", "proxy", "proxy", "work")
    nomad.stop_job("web")
    verify("web", "complete", start=3, restart={"signal": 1}, complete={"stopped": 2})
    assert collector.by("task.restart", "task", job="web") == {"proxy": 1}


# It comes last, since Nomad may take 30 s to notice that Docker is back.
def test_a_dead_dockerd(nomad, docker, task, verify, request):
    nomad.run("orphan", kind="service", task=task("docker", SERVE), restarts=1)
    nomad.wait_for_starts("orphan", "work")
    request.addfinalizer(docker.start)
    docker.dockerd.kill()
    verify("orphan", "failed", start=1, restart={"driver": 1}, failed={"driver": 1})
