"""The daemon freezes a problem's tags once its alert has fired, so it must know when that is.

test_datadog.py holds the monitors to these rules.
"""

import re

import pytest

from harness.support import ROOT
from shipped import RULES, damaged

PROBLEMS = ROOT / "src/core/judgement/problem_traits.c"
RULE = re.compile(r"tasktally:(\w+)_problem_age\{(.*)\}\)? > (\d+)")
KINDS_OF_PLACES = {"domain": {"bad_domain", "node_down"},
                   "node": {"bad_node", "node_down", "unhealthy"},
                   "cluster": {"shared_cause"}}
CAN_BE_OOM = {"crash_loop", "failed", "blocked"}


def daemon_waits(source):
    """For each subject, kind and reason that matters: its one wait."""
    wait = {name: [int(value)] for name, value in re.findall(r"(\w+)_WAIT = (\d+)", source)}
    kinds = set(re.findall(r'\[TT_PROBLEM_\w+\] = "(\w+)"', source))
    shortfalls = re.search(r"bool is_shortfall =[^;]*", source)[0].lower()
    waits = {(place, kind, ""): wait["CAUSE" if place == "cluster" else place.upper()]
             for place, own in KINDS_OF_PLACES.items() for kind in own}
    for kind in kinds - {"bad_domain", "bad_node", "node_down", "shared_cause"}:
        waits["job", kind, ""] = wait["SHORTFALL" if kind in shortfalls else "JOB"]
    return waits | {("job", kind, "oom"): wait["OOM"] for kind in CAN_BE_OOM}


def alert_waits(rules, subject, kind, reason):
    labels = {"kind": kind, "reason": reason}
    return [int(wait) for of, matchers, wait in RULE.findall(rules) if of == subject and all(
        (labels[key] == value) != bool(negation)
        for key, negation, value in re.findall(r'(\w+)(!?)="(\w+)"', matchers))]


def differences(source, rules):
    return [problem for problem, waits in daemon_waits(source).items()
            if alert_waits(rules, *problem) != waits]


def test_each_problem_has_one_alert_which_waits_as_long_as_the_daemon_thinks():
    assert differences(PROBLEMS.read_text(), RULES.read_text()) == []


@pytest.mark.parametrize("old, new, problem", [
    ('"unhealthy"} > 300', '"unhealthy"} > 240', ("job", "unhealthy", "")),
    ('node_problem_age{kind="unhealthy"', 'node_problem_age{kind="ill"', ("node", "unhealthy", "")),
    ('"blocked", reason!="oom"', '"blocked"', ("job", "blocked", "oom")),
], ids=["another wait", "no alert", "two alerts"])
def test_the_comparison_finds_damage_to_the_rules(old, new, problem):
    assert differences(PROBLEMS.read_text(), damaged(RULES, old, new)) == [problem]


def test_the_comparison_finds_damage_to_the_daemon():
    assert differences(damaged(PROBLEMS, "OOM_WAIT = ", "OOM_WAIT = 1"), RULES.read_text())
