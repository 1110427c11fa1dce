"""A bad deploy that the scheduler has forgotten, and what tasktally must still tell of it."""
import json
import re
from contextlib import closing

from .browser import Browser
from .daemon import run
from .support import wait_for


def told(command, *args, **env):
    done = run(command, *args, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def open_problems(daemon, **members):
    return [each for each in json.loads(daemon.get("/api/v1/status")[1])["problems"]
            if members.items() <= each.items()]


def entries(*args, **env):
    return json.loads(told("history", "--format", "json", *args, **env))["entries"]


def of_type(entries, type):
    return [entry for entry in entries if entry["type"] == type]


def wait_until_recorded(daemon, job, timeout):
    wait_for(lambda: of_type(entries("--from", f"127.0.0.1:{daemon.port}", job), "problem"),
             timeout=timeout)


def wait_until_over(daemon, job, timeout):
    wait_for(lambda: {"until" in each for each in of_type(
        entries("--from", f"127.0.0.1:{daemon.port}", job), "problem")}, {True}, timeout)


def assert_tells(source, job, units, images):
    """`units` are those of the bad version, which exits with 3. Gives the problem."""
    found = entries(*source, job)
    [problem] = of_type(found, "problem")
    unit = problem.get("alloc_name", problem["alloc_id"])
    # Kubernetes ends a rollout as a success if it sees the new pod run for a moment.
    assert problem["kind"] in ("failed_deployment", "crash_loop") and problem["ended"] == "mended"
    assert unit in units and problem["exit_code"] == 3
    assert problem["change"]["kind"] == "deployed" and images in problem["change"]["summary"]
    assert problem["change"]["time"][:19] <= problem["since"][:19] <= problem["until"][:19]
    assert [each["kind"] for each in of_type(found, "change")][:2] == ["reverted", "deployed"]
    text = " ".join(told("history", *source, job, TZ="UTC").split())
    for fact in (f"{problem['since'][11:19]} {problem['kind']}", problem["until"][11:19], "mended",
                 unit, "(exit code 3)", "exits with code 3", images):
        assert fact in text, text
    assert f"in {unit} " in text.partition("Latest failures")[2] + " ", text
    assert re.search(r"It began (just|\d+ s) after (version 1|revision 2)", text), text
    return problem


def assert_remembered(daemon, restart, state, job, units, images=""):
    """Kills the daemon, and asks the file alone, its successor, and that one's page."""
    daemon.kill()
    problem = assert_tells(["--state", state], job, units, images)
    daemon = restart()
    assert assert_tells(["--from", f"127.0.0.1:{daemon.port}"], job, units, images) == problem
    with closing(Browser()) as browser:
        browser.open(daemon, f"/?namespace={problem['namespace']}&job={problem['job']}")
        unit = problem["alloc_name"].split("/")[1] if "alloc_name" in problem \
            else problem["alloc_id"][:8]
        facts = [problem["summary"], problem["change"]["summary"], "mended", unit]

        def missing():
            shown = browser.run("return document.getElementById('past').textContent")
            return [fact for fact in facts if fact.lower() not in shown.lower()]
        wait_for(missing, [])
