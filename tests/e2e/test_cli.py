import json
import os
import pty
import re
import subprocess
import time

import pytest

from harness.allocations import allocation, frame
from harness.daemon import run
from harness.support import BINARY, ROOT, clean_environment, free_port


@pytest.mark.parametrize("arguments, message", [
    ("--flush-intervall 1s", 'did you mean "--flush-interval"'),
    ("--flush-interval 10", 'did you mean "10s"'),
    ("--dialect grafite", 'did you mean "graphite"'),
    ("--drop-tag nodeid", 'did you mean "node_id"'),
    ("repaly x", 'did you mean "replay"'),
    ("--statsd", "needs a value"), ("--statsd http://x", "should be udp://"),
    ("--statsd x:99999", "port"), ("--statsd - --statsd -", "twice"),
    ("--max-series 0", "whole number"), ("--tag job:x", "two tags"), ("--tag x", "KEY:VALUE"),
    ("--nomad ftp://me:pw@x", '"@x" is not'), ("--template <nope>", "<nope>"),
    ("--prefix a|b", "--prefix"), ("--ha --mesos x", "--ha"), ("--mesos-agent auto", "--mesos"),
    ("--influx http://x", "db="), ("--mesos-rewrite (=x", "--mesos-rewrite"), ("replay", "FILE"),
])
def test_bad_usage(arguments, message):
    done = run(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_a_flag_outranks_a_variable_which_outranks_the_file(tmp_path):
    config = tmp_path / "config.json"
    config.write_text('{"env": "file"}')
    ranks = [("flag", ["--env=flag"], {}), ("own", [], {"TASKTALLY_ENV": "own"}),
             ("foreign", [], {"DD_ENV": "foreign"}), ("file", ["--config", config], {})]
    while ranks:
        done = run("replay", "-", "--statsd", "-",
                   *(each for _, flags, _ in ranks for each in flags),
                   env={name: value for *_, env in ranks for name, value in env.items()},
                   stdin=frame(allocation()))
        assert set(re.findall(r"env:(\w+)", done.stdout)) == {ranks.pop(0)[0]}


@pytest.mark.parametrize("text, status, message", [
    ('{\n"prefx": "a"}', 2, ':2: unknown option "prefx"; did you mean "prefix"'),
    ('{\n\n"ha": 3}', 2, ':3: "ha": should be true or false'),
    ('{\n"token": "s3cret', 1, ":2: not a JSON object"), ("<html>", 1, "web page"),
    ('// ours\n{}', 1, ":1: not a JSON object of options: JSON allows no comments"),
    ('{\n"ha": true # for now\n}', 1, ":2: not a JSON object of options: JSON allows no comments"),
    ('{"token": "s3cret",\n}', 1, "no comma before"), ('{"tag": ["a:b",]}', 1, "no comma before"),
    ("[]", 1, "an array"), ("\n", 1, "the file is empty")])
def test_a_bad_config_file(tmp_path, text, status, message):
    (tmp_path / "c").write_text(text)
    done = run("metrics", "--config", tmp_path / "c")
    assert done.returncode == status and message in done.stderr and "s3cret" not in done.stderr


@pytest.mark.parametrize("env, destination", [
    ({"DD_AGENT_HOST": "localhost", "DD_DOGSTATSD_PORT": "{port}"}, "udp://localhost:{port}"),
    ({"DD_AGENT_HOST": "::1", "DD_DOGSTATSD_PORT": "{port}"}, "udp://[::1]:{port}"),
    ({"DD_AGENT_HOST": "127.0.0.1:{port}"}, "udp://127.0.0.1:{port}"),
    ({"DD_AGENT_HOST": "127.0.0.1", "DD_DOGSTATSD_URL": "unix://{path}"}, "unix://{path}"),
])
def test_check_finds_the_datadog_agent_missing(fake, tmp_path, env, destination):
    places = {"port": free_port(), "path": tmp_path / "s"}
    done = run("check", "--nomad", fake.url, env={"STATE_DIRECTORY": str(tmp_path)} | {
        name: value.format(**places) for name, value in env.items()})
    failure, = (line for line in done.stdout.splitlines() if line.startswith("FAIL"))
    assert done.returncode == 1 and destination.format(**places) in failure
    assert f"{tmp_path}/tasktally.db will be made" in done.stdout and not os.listdir(tmp_path)


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, "replay", "-"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                          stderr=theirs, env=clean_environment(), bufsize=0) as process:
        for _ in range(10):
            process.stdin.write(frame(allocation()))
            time.sleep(0.2)
    os.close(theirs)
    assert b"standard input: 0 MB" in os.read(ours, 1000)
    os.close(ours)


def test_help_and_version():
    assert "Examples:" in run("--help").stdout
    assert re.fullmatch(r"tasktally \d+\.\d+\.\d+\n", run("--version").stdout)


def test_the_docs_are_in_step_with_the_tables():
    assert (ROOT / "docs/options.md").read_text() == run("options", "--format", "markdown").stdout
    explained, catalogue = (ROOT / "docs/metrics.md").read_text().split("| Metric | Type |")
    assert "| Metric | Type |" + catalogue == run("metrics", "--format", "markdown").stdout
    for metric in json.loads(run("metrics", "--format", "json").stdout):
        if metric["type"] == "counter" and not metric["name"].startswith("self."):
            assert f"`{metric['name']}`" in explained


@pytest.mark.parametrize("arguments", ["--colour on", "--colour-scheme dark", "install",
                                       "--dialect json", "--drop-tag region_name"])
def test_nothing_is_suggested_when_nothing_is_near(arguments):
    done = run(*arguments.split())
    assert done.returncode == 2 and "did you mean" not in done.stderr
