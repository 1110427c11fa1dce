"""The `status` command, as someone at a terminal meets it."""
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import time
import unicodedata

import pytest

from harness.allocations import GIVEN_UP, RESTARTING, STARTED, allocation, exited
from harness.daemon import run
from harness.fake_mesos import cluster_state, launch
from harness.support import BINARY, clean_environment, free_port, wait_for

HOSTILE = "it's \x1b[2J\u202e$(touch x) 漢字;" + "w" * 90
LOOP = [STARTED, exited(3), RESTARTING] * 3


def status(*args, **env):
    done = run("status", *args, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def on_a_terminal(*args, columns=80, **env):
    """All that it writes there."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    with subprocess.Popen([BINARY, "status", *args], stdout=theirs, stderr=theirs,
                          env=clean_environment(**env)), open(ours, "rb", 0) as screen:
        os.close(theirs)
        written = b""
        try:
            while piece := screen.read(4096):
                written += piece
        except OSError:  # how a terminal says that its other end is closed
            pass
    return written.decode()


def columns_of(line):
    return sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line)


def test_it_leads_from_an_address_and_a_token_to_the_logs(version, start_nomad):
    nomad = start_nomad(version, acl=True)
    rules = 'namespace "*" { capabilities = ["read-job", "list-jobs"] }\nnode { policy = "read" }'
    access = {"NOMAD_ADDR": nomad.url, "NOMAD_TOKEN": nomad.new_token(rules)["SecretID"]}
    nomad.run("web", "exec sleep 600", kind="service", count=2)
    nomad.wait_for_status("web", "running", "running")
    assert status(**access) == (
        "No problems.\n1 job and 2 allocations on 1 node. 0 failures in the last hour.\n")

    nomad.run("api", "echo no database >&2; exit 3", kind="service", restarts=1000, task={
        "LogConfig": {"MaxFiles": 1, "MaxFileSizeMB": 1}})
    wait_for(lambda: "it exits with code 3" in status(**access))
    assert "1 problem. No node is to blame." in status(**access)
    [command] = re.findall(r"^ +nomad (.*)", status(**access), re.MULTILINE)
    logs = subprocess.run([nomad.binary, *command.split()], capture_output=True, text=True,
                          env={"NOMAD_ADDR": nomad.url, "NOMAD_TOKEN": nomad.token})
    assert "no database" in logs.stdout + logs.stderr

    of_job = status("api", **access)
    assert re.search(r"^main +work +\d +\d +0 +1$", of_job, re.MULTILINE)
    assert "work restarted on node-0 (exit)" in of_job and "Exit Code: 3" in of_job
    nomad.stop_job("api")
    wait_for(lambda: status(**access).startswith("No problems."))

    refused = run("status", env={"NOMAD_ADDR": nomad.url})
    assert (refused.returncode, refused.stdout) == (1, "") and "read-job" in refused.stderr


def test_it_sends_nothing_and_leaves_no_file(fake, collector, tmp_path):
    fake.put(allocation("web", "failed"))
    shown = status("--nomad", fake.url, "--statsd", collector.url, "--state", tmp_path / "state.db",
                   "--transitions", tmp_path / "lines", "--ha", "--listen", fake.url.split("//")[1])
    collector.drain()
    assert "web" in shown and not collector and not list(tmp_path.iterdir())


def test_it_shows_what_the_daemon_shows(fake, start):
    fake.put(allocation("web", "pending", LOOP), allocation("calm", "running"))
    daemon = start("--nomad", fake.url, "--statsd", "none", "--serve-messages")
    wait_for(lambda: "crash_loop" in daemon.get("/api/v1/status")[1])
    asked, looked = (json.loads(status("--format", "json", *source)) for source in (
        ["--from", f"127.0.0.1:{daemon.port}"], ["--nomad", fake.url]))
    looked["problems"][0]["id"] = asked["problems"][0]["id"]  # Each process names its own.
    for member in ("problems", "jobs", "nodes", "totals"):
        assert asked[member] == looked[member] == json.loads(
            daemon.get("/api/v1/status")[1])[member]
    assert "Exit Code: 3" in status("--from", f"http://127.0.0.1:{daemon.port}/", "web")
    assert 'No job "wbe"' in status("--from", f"127.0.0.1:{daemon.port}", "wbe")


def test_mesos_has_a_status_too(master):
    at = time.time() - 30
    master.snapshot = cluster_state(*(
        launch(f"app.{n}", "good", ("RUNNING", at + 5 * n), ("FAILED", at + 5 * n + 1))
        for n in range(3)))
    [problem] = json.loads(status("--mesos", master.url, "--format", "json"))["problems"]
    assert (problem["kind"], problem["job"], problem["node"]) == ("crash_loop", "app", "good")


@pytest.mark.parametrize("columns", [30, 47, 80])
@pytest.mark.parametrize("job", [[], [HOSTILE]])
def test_hostile_names_stay_text_and_fit(fake, columns, job):
    last = exited(1) | {"DisplayMessage": HOSTILE + "\r\n\x9b"}
    fake.put(allocation(HOSTILE, "pending", LOOP[:-2] + [last, RESTARTING], HOSTILE, HOSTILE))
    screen = on_a_terminal("--nomad", fake.url, *job, columns=columns, NO_COLOR="1")
    screen = re.sub(r"\r(Reading[^\r]*)?\x1b\[K", "", screen).replace("\r\n", "\n")
    assert "crash_loop" in screen and not re.search("[\x00-\x09\x0b-\x1f\x9b\u202e]", screen)
    prose = re.sub(r"(?m)^ +nomad .*", "", screen)  # A command stays on one line.
    assert max(map(columns_of, prose.splitlines())) <= columns


@pytest.mark.parametrize("columns", ["30", "200"])
def test_the_next_command_can_be_pasted(fake, columns):
    task = "it's $(false) a \\ \"task\" " + "w" * 40
    stored = fake.put(allocation("web", "pending", LOOP, task=task, Namespace="a b"))
    command = re.search(r"^ +nomad .*", status("--nomad", fake.url, COLUMNS=columns), re.M)[0]
    echo = "nomad() { printf '%s\\n' \"$@\"; }\n"
    words = subprocess.check_output(["sh", "-c", echo + command])
    assert words.decode().splitlines() == [
        "alloc", "logs", "-stderr", "-namespace", "a b", stored["ID"], task]


def test_colour_and_progress_are_only_for_a_terminal(fake):
    def slowly(exchange):
        time.sleep(0.6 if exchange.route == "/v1/jobs" else 0)
    fake.put(allocation("web", "failed", [STARTED, exited(1), GIVEN_UP]))
    fake.intercept = slowly
    coloured = on_a_terminal("--nomad", fake.url)
    assert "\x1b[1;32mNo problems." in coloured and "Reading: 0 allocations" in coloured
    assert not re.search(r"\x1b\[[\d;]+m", on_a_terminal("--nomad", fake.url, NO_COLOR="1"))
    piped = run("status", "--nomad", fake.url)
    assert "\x1b" not in piped.stdout and piped.stderr == ""


def test_a_job_that_cannot_be_read_is_no_clean_bill(fake):
    fake.jobs = [{"ID": "web", "Namespace": "default", "Type": "service", "ModifyIndex": 1,
                  "JobModifyIndex": 1}]
    fake.intercept = lambda exchange: exchange.route == "/v1/job/web" and exchange.reply(500)
    said = status("--nomad", fake.url)
    assert "problems may be missing" in said and "No problems are known" in said


def test_what_it_cannot_look_at_is_an_error(fake, tmp_path):
    usage_only = tmp_path / "usage.json"
    usage_only.write_text('{"node": "local"}')
    nowhere = f"127.0.0.1:{free_port()}"
    for args, code, cause in [(["--nomad", nowhere], 1, "cannot read Nomad"),
                              (["--from", nowhere], 1, "cannot get the status"),
                              (["--from", fake.url], 1, "HTTP 404"),
                              (["--from", "ftp://x"], 2, "--from"),
                              (["--nomad", fake.url, "--config", usage_only], 1, "needs a cluster"),
                              (["--format", "man"], 2, "text and json"),
                              (["one", "two"], 2, "one JOB")]:
        done = run("status", *args)
        assert (done.returncode, done.stdout) == (code, "") and cause in done.stderr, args
